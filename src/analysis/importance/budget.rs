//! The search for the largest mask that costs at most so much BLEU.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::curves::{Split, score_masks};
use super::subject::Subject;
use super::sweep::Sweep;
use crate::analysis::lab::{Lab, Progress};
use crate::heads::HeadMask;
use crate::metrics::Scores;
use crate::wording::counted;

/// At most one head in this many is masked before the rest are ranked again.
const HEADS_PER_STEP: usize = 12;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Search {
    pub budget: f64,
    pub split: String,
    pub is_held_out: bool,
    pub mask: HeadMask,
    /// Before and after, on the sentences that the search saw.
    pub searched: [Scores; 2],
    /// Before and after, on the scoring sentences.
    pub held_out: [Scores; 2],
}

impl Search {
    /// Whether the mask costs more than the budget on the scoring sentences.
    pub fn is_over_budget(&self) -> bool {
        self.held_out[0].bleu - self.held_out[1].bleu > self.budget
    }

    /// Masks the least important heads a few at a time, until even the cheapest one would break the budget.
    pub fn run(lab: Lab<'_>, ranked_on: &mut Sweep, scored_on: &Subject, split: &Split, budget: f64) -> Result<Self> {
        let (baseline, mut ranking) = split.rank(lab, ranked_on)?;
        let (subject, step) = (&*ranked_on.subject, ranking.0.len().div_ceil(HEADS_PER_STEP));
        let (mut mask, mut reached) = (subject.base.clone(), baseline);
        let is_within = |scores: &Scores| scores.bleu >= baseline.bleu - budget;
        while ranking.0.iter().any(|entry| is_within(&entry.1)) {
            let so_far = counted(mask.len(), "head");
            let report =
                |progress: Progress| (lab.report)(Progress { stage: format!("Searching past {so_far}"), ..progress });
            let (lab, order) = (Lab { report: &report, ..lab }, ranking.order(false));
            let tried: Vec<_> =
                (0..=step.min(order.len())).map(|count| mask.with(order[..count].iter().copied())).collect();
            let scores = score_masks(lab, "", subject, &split.rank_rows, tried.clone(), |_, _| {})?;
            let Some(most) = scores.iter().rposition(is_within).filter(|&most| most > 0) else { break };
            (mask, reached) = (tried[most].clone(), scores[most]);
            ranking = split.rank(lab, &mut Sweep::new(Subject { base: mask.clone(), ..subject.clone() }))?.1;
        }
        let held_out = score_masks(
            lab,
            "Checking the mask",
            scored_on,
            &split.score_rows,
            vec![subject.base.clone(), mask.clone()],
            |_, _| {},
        )?;
        Ok(Self {
            budget,
            split: split.description.clone(),
            is_held_out: split.is_held_out,
            mask,
            searched: [baseline, reached],
            held_out: [held_out[0], held_out[1]],
        })
    }
}
