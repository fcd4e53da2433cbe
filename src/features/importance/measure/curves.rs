//! Scores as more and more heads are masked, in three orders (Zhou et al., Fig. 2).

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Order, RankedOn, Ranking, Split};
use crate::analysis::experiment::Experiment;
use crate::analysis::mask_plan::{MaskPlan, Outputs};
use crate::analysis::run_context::RunContext;
use crate::common::wording::counted;
use crate::data::metrics::{Counts, Scores};
use crate::engine::heads::{HeadId, HeadMask};

const RANDOM_ORDERS: u64 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Pruning,
    /// The linguistic analysis, which needs the whole sweep and the curves' translations.
    Categories,
}

impl Purpose {
    pub fn usual_counts(self, experiment: &Experiment) -> Vec<usize> {
        let heads = experiment.heads_in_use().count();
        if self == Self::Categories {
            // The paper's 0, 5, ... 30, or as many steps as a smaller model has room for.
            return (0..=heads).step_by((heads / 6).clamp(1, 5)).take(7).collect();
        }
        // Wider steps where little is left to lose.
        let step = |count| match count {
            _ if heads <= 24 => 1,
            ..50 => 5,
            _ => count / 40 * 10,
        };
        let counts = std::iter::successors(Some(0), |&count| Some(count + step(count)));
        counts.take_while(|&count| count < heads).chain([heads]).collect()
    }

    /// Those that were `chosen`, or else the usual ones. They always start at 0.
    pub fn checked_counts(self, experiment: &Experiment, chosen: &[usize]) -> Result<BTreeSet<usize>> {
        let in_use = experiment.heads_in_use().count();
        ensure!(chosen.iter().all(|&count| count <= in_use), "there are only {} to mask", counted(in_use, "head"));
        let counts = if chosen.is_empty() { self.usual_counts(experiment) } else { chosen.to_vec() };
        Ok(counts.into_iter().chain([0]).collect())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Point {
    pub order: Order,
    /// Besides the baseline's mask.
    pub heads: Vec<HeadId>,
    pub scores: Scores,
}

impl Point {
    pub fn mask(&self, experiment: &Experiment) -> HeadMask {
        experiment.mask_with(self.heads.iter().copied())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Curves {
    /// Which sentences did what, for a caption.
    pub split: String,
    /// Older files lack it.
    pub ranked_on: Option<RankedOn>,
    pub sentences: usize,
    pub is_finished: bool,
    pub is_held_out: bool,
    /// One order after another, each from the fewest heads to the most.
    pub points: Vec<Point>,
    /// By row, with a text for each point, where they were kept.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) translations: BTreeMap<usize, Arc<Outputs>>,
}

impl Curves {
    pub fn unscored(ranked_on: &RankedOn, split: &Split, ranking: &Ranking, counts: &BTreeSet<usize>) -> Self {
        let orders = [Order::Important, Order::Unimportant].into_iter().chain((1..=RANDOM_ORDERS).map(Order::Random));
        let points = orders.flat_map(|order| {
            let heads = ranking.order(order);
            counts.iter().map(move |&count| Point { order, heads: heads[..count].to_vec(), scores: Scores::default() })
        });
        Self {
            split: split.description.clone(),
            ranked_on: Some(ranked_on.clone()),
            sentences: 0,
            is_finished: false,
            is_held_out: *ranked_on != RankedOn::SameSentences,
            points: points.collect(),
            translations: BTreeMap::new(),
        }
    }

    /// `on_block` gets the curves of the sentences done so far.
    pub fn measure(
        &mut self,
        context: RunContext<'_>,
        experiment: &Experiment,
        rows: &[usize],
        purpose: Purpose,
        mut on_block: impl FnMut(&Self),
    ) -> Result<()> {
        let masks = self.points.iter().map(|point| point.mask(experiment)).collect();
        score_masks(context, "Pruning", experiment, rows, masks, |scores, block| {
            for (point, scores) in self.points.iter_mut().zip(scores) {
                point.scores = *scores;
            }
            self.sentences += block.len();
            if purpose == Purpose::Categories {
                self.translations.extend(block.into_iter().map(|(row, outputs)| (row, Arc::new(outputs.unscored()))));
            }
            on_block(self);
        })?;
        self.is_finished = true;
        Ok(())
    }

    /// How many heads are masked at each point of a curve.
    pub fn counts(&self) -> Vec<usize> {
        self.points.iter().filter(|point| point.order == Order::Important).map(|point| point.heads.len()).collect()
    }

    /// Checks curves that were read from a file. An older one tells what they were ranked on only by its caption.
    pub fn restore(&mut self, experiment: &Experiment) -> Result<()> {
        ensure!(self.points.first().is_some_and(|point| point.heads.is_empty()), "its curves have no baseline");
        for (&row, outputs) in &self.translations {
            ensure!(row < experiment.corpus.pairs.len(), "it has results for a row that its corpus lacks");
            outputs.check(self.points.len())?;
        }
        let is_of_halves = || Split::halves(experiment).is_ok_and(|halves| halves.description == self.split);
        if self.ranked_on.is_none() && (!self.is_held_out || is_of_halves()) {
            self.ranked_on = Some(RankedOn::one_corpus(!self.is_held_out));
        }
        Ok(())
    }
}

/// Each mask's scores on `rows`. `on_block` gets them so far, with the rows that have just been added.
pub(super) fn score_masks(
    context: RunContext<'_>,
    stage: &str,
    experiment: &Experiment,
    rows: &[usize],
    masks: Vec<HeadMask>,
    mut on_block: impl FnMut(&[Scores], Vec<(usize, Outputs)>),
) -> Result<Vec<Scores>> {
    let mut sums = vec![Counts::default(); masks.len()];
    let mut sentences = 0;
    let plan = MaskPlan::new(masks, experiment.run.layout);
    context.in_blocks(stage, rows, |block| {
        let translated = plan.translate(context, &experiment.pairs(block), experiment.tokenize)?;
        let scored: Vec<_> = block.iter().copied().zip(translated).filter(|(_, outputs)| outputs.is_scored()).collect();
        sentences += scored.len();
        for (mask, sum) in sums.iter_mut().enumerate() {
            *sum += &scored.iter().map(|(_, outputs)| outputs.counts(mask)).sum::<Counts>();
        }
        on_block(&sums.iter().map(Counts::scores).collect::<Vec<_>>(), scored);
        Ok(())
    })?;
    ensure!(sentences > 0, "none of the sentences to score could be translated");
    Ok(sums.iter().map(Counts::scores).collect())
}
