//! The search for the largest mask that costs at most so much BLEU on new text.
//!
//! The BLEU of single heads is mostly noise, so heads are ranked by their gradients, on a few sentences. Ever larger
//! masks of that ranking are then checked on the other sentences, and the search stops at the first whose bound is
//! over the budget. It never skips a failure, so trying many masks gives luck no extra chances.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::curves::score_masks;
use super::{Column, FEWEST_CHECKED, Loss, Pass, RankedOn, Split, Summary, Sweep};
use crate::analysis::experiment::Experiment;
use crate::analysis::run_context::{Progress, RunContext};
use crate::common::wording::{counted, grouped};
use crate::data::metrics::{Counts, Scores};
use crate::engine::heads::{HeadId, HeadMask};

/// A pooled bound draws on masks up to this many times as large.
const POOL_REACH: usize = 4;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Search {
    pub budget: f64,
    /// Which sentences did what, for a caption.
    pub split: String,
    /// Older files lack it.
    pub ranked_on: Option<RankedOn>,
    /// False only for some searches of format 1.
    pub is_held_out: bool,
    /// With the baseline's mask.
    pub mask: HeadMask,
    /// Before and after, on the ranking sentences.
    pub searched: [Scores; 2],
    /// Before and after, on the checking sentences.
    pub held_out: [Scores; 2],
    #[serde(default)]
    pub verdict: Verdict,
    /// A larger mask may follow, or might have if the search had not been cancelled.
    #[serde(default)]
    pub is_partial: bool,
}

/// What a search can say about new text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The mask should lose at most `bound` BLEU, which is within the budget.
    Within { bound: f64 },
    /// No mask: even the first head might lose `bound` BLEU.
    NoHeadFits { bound: f64 },
    /// No mask: there were only so many sentences to check on.
    TooFewSentences { checked: usize },
    /// Nothing: the searches of format 1 fitted the mask to their ranking sentences.
    #[default]
    Unchecked,
}

impl Search {
    /// Ranks on `rank_corpus`, or else on a part of the experiment's corpus. `on_larger` gets each mask that passes.
    pub fn run(
        context: RunContext<'_>,
        experiment: &Experiment,
        rank_corpus: Option<&Experiment>,
        ranked_on: &RankedOn,
        budget: f64,
        mut on_larger: impl FnMut(Self),
    ) -> Result<Self> {
        ensure!(experiment.heads_in_use().next().is_some(), "every head is masked already");
        let Split { rank_rows, score_rows, description } = Split::for_budget(rank_corpus, experiment)?;
        let rank_corpus = rank_corpus.unwrap_or(experiment);
        let ranking_scores = |mask: &HeadMask| {
            let quiet = RunContext { report: &|_| {}, ..context };
            score_masks(quiet, "", rank_corpus, &rank_rows, vec![mask.clone()], |_, _| {}).map(|scores| scores[0])
        };
        let ranking = rank_by_gradient(context, rank_corpus, &rank_rows)?;
        let mut walk = Walk {
            context,
            experiment,
            rows: &score_rows,
            sizes: mask_sizes(ranking.len()),
            ranking,
            baseline: Vec::new(),
            losses: Vec::new(),
            heads_passed: 0,
            started: Instant::now(),
        };
        walk.baseline = walk.translate(0)?;
        let checked = walk.baseline.len();
        let mut best = Self {
            budget,
            split: format!("{description} and checked on {} that the ranking never saw.", grouped(checked)),
            ranked_on: Some(ranked_on.clone()),
            is_held_out: true,
            mask: experiment.base.clone(),
            searched: [ranking_scores(&experiment.base)?; 2],
            held_out: [walk.baseline.iter().sum::<Counts>().scores(); 2],
            verdict: Verdict::TooFewSentences { checked },
            is_partial: false,
        };
        if checked < FEWEST_CHECKED {
            return Ok(best);
        }
        for step in 0..walk.sizes.len() {
            let bound = walk.bound(step, budget)?;
            if bound > budget {
                if step == 0 {
                    best.verdict = Verdict::NoHeadFits { bound };
                }
                break;
            }
            walk.heads_passed = walk.sizes[step];
            best.mask = walk.mask(walk.sizes[step]);
            best.searched[1] = ranking_scores(&best.mask)?;
            best.held_out[1] = walk.losses[step].scores_left;
            best.verdict = Verdict::Within { bound };
            on_larger(Self { is_partial: true, ..best.clone() });
        }
        Ok(best)
    }

    /// Gives its mask the experiment's means. An older file tells what a search was ranked on only by its caption.
    pub fn restore(&mut self, experiment: &Experiment) {
        self.mask = self.mask.with_means(experiment.means());
        let is_its_split = |split: Split| self.split.starts_with(&format!("{} and checked", split.description));
        if self.ranked_on.is_none() && Split::for_budget(None, experiment).is_ok_and(is_its_split) {
            self.ranked_on = Some(RankedOn::OtherPart);
        }
    }

    pub fn has_mask(&self) -> bool {
        matches!(self.verdict, Verdict::Within { .. } | Verdict::Unchecked)
    }
}

/// The heads in use, by the mean size of their gradient, least first.
fn rank_by_gradient(context: RunContext<'_>, experiment: &Experiment, rows: &[usize]) -> Result<Vec<HeadId>> {
    let sizes = gradient_sizes(context, experiment, rows)?;
    let mut heads: Vec<_> = sizes.keys().copied().collect();
    heads.sort_by(|a, b| sizes[a].total_cmp(&sizes[b]));
    Ok(heads)
}

/// The mean size of each head's gradient on `rows`.
pub(super) fn gradient_sizes(
    context: RunContext<'_>,
    experiment: &Experiment,
    rows: &[usize],
) -> Result<BTreeMap<HeadId, f64>> {
    // The time that this stage has left would pass for that of the whole search.
    let report = |progress| (context.report)(Progress { time_left: None, ..progress });
    let mut sweep = Sweep::new(experiment.clone());
    sweep.extend(RunContext { report: &report, ..context }, Pass::Gradient, rows, |_| {})?;
    let sizes = Summary::of(&sweep, 0).values(Column::Gradient);
    ensure!(!sizes.is_empty(), "none of the sentences to rank on could be measured");
    Ok(sizes)
}

/// 1, 2, 4, 6 ... 16, 20, 24 ... and at last all: finer steps would be lost in the noise.
fn mask_sizes(heads: usize) -> Vec<usize> {
    let next = |&size: &usize| Some(size + usize::max(2, (1 << size.ilog2()) / 4).min(size));
    std::iter::successors(Some(1), next).take_while(|&size| size < heads).chain([heads]).collect()
}

/// The nested masks of a ranking, each translated on the checking sentences once it is needed.
struct Walk<'a> {
    context: RunContext<'a>,
    experiment: &'a Experiment,
    rows: &'a [usize],
    ranking: Vec<HeadId>,
    /// How many heads each step masks.
    sizes: Vec<usize>,
    /// Of each sentence that can be translated.
    baseline: Vec<Counts>,
    /// Of the steps that are translated so far.
    losses: Vec<Loss>,
    heads_passed: usize,
    started: Instant,
}

impl Walk<'_> {
    fn mask(&self, size: usize) -> HeadMask {
        self.experiment.mask_with(self.ranking[..size].iter().copied())
    }

    /// The most that a step's mask should lose on new text. Larger masks are translated only if they might save it.
    fn bound(&mut self, step: usize, budget: f64) -> Result<f64> {
        self.measure_through(step)?;
        let alone = self.losses[step].bound();
        let reach = POOL_REACH * self.sizes[step];
        // Past half of its heads a model collapses, which says nothing about a small mask.
        let can_pool = reach <= self.ranking.len() / 2;
        if alone <= budget || self.losses[step].bleu > budget || !can_pool {
            return Ok(alone);
        }
        let last = self.sizes.partition_point(|&size| size <= reach) - 1;
        self.measure_through(last)?;
        Ok(self.losses[step].pooled_bound(&self.losses[step..=last]).map_or(alone, |pooled| pooled.min(alone)))
    }

    fn measure_through(&mut self, last: usize) -> Result<()> {
        for step in self.losses.len()..=last {
            let counts = self.translate(self.sizes[step])?;
            self.losses.push(Loss::between(&self.baseline, &counts, self.sizes[step]));
        }
        Ok(())
    }

    /// Each sentence's counts with so many heads masked, always in the same order.
    fn translate(&self, size: usize) -> Result<Vec<Counts>> {
        let report = |pass: Progress| (self.context.report)(self.progress(pass.done));
        let context = RunContext { report: &report, ..self.context };
        // The baseline's translations are the drafts.
        let masks = vec![self.experiment.base.clone(), self.mask(size)];
        let mut counts = Vec::new();
        score_masks(context, "", self.experiment, self.rows, masks, |_, block| {
            counts.extend(block.iter().map(|(_, outputs)| *outputs.counts(1)));
        })?;
        Ok(counts)
    }

    /// Of the whole search, as if it had to translate under every mask.
    fn progress(&self, rows_of_this_pass: usize) -> Progress {
        let passes_done = usize::from(!self.baseline.is_empty()) + self.losses.len();
        let done = passes_done * self.rows.len() + rows_of_this_pass;
        let total = (1 + self.sizes.len()) * self.rows.len();
        // The baseline's pass is often in the store, and so says little about the pace.
        let has_pace = passes_done > 1;
        Progress {
            stage: format!("Searching, {} so far", counted(self.heads_passed, "head")),
            done,
            total,
            time_left: has_pace.then(|| self.started.elapsed().mul_f64((total - done) as f64 / done as f64)),
        }
    }
}
