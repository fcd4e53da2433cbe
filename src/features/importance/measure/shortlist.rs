//! The most important heads, found without translating under all of them.
//!
//! The gradient on a few sentences orders the heads, and the corpus is translated under the first of that order. If
//! one of the top lies near the end of this shortlist, others may lie just beyond it, so the shortlist widens. That is
//! a rule of thumb: nothing is known of a head that was left out.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::budget::rank_by_gradient;
use super::sweep::{Translations, check_translations};
use super::{Order, Ranking};
use crate::analysis::experiment::Experiment;
use crate::analysis::mask_plan::MaskPlan;
use crate::analysis::run_context::{RunContext, shuffled};
use crate::data::metrics::Counts;
use crate::engine::heads::HeadId;

/// The gradient is taken on a quarter of the corpus, within these limits. More sentences hardly improve its order.
const FEWEST_SAMPLED: usize = 32;
const MOST_SAMPLED: usize = 64;
const SAMPLE_SEED: u64 = 2024;
/// The first shortlist has one head in this many...
const HEADS_PER_SHORTLISTED: usize = 4;
/// ...and at least this many for each that is wanted.
const SHORTLISTED_PER_WANTED: usize = 3;
/// The end of a shortlist is this part of it, but never fewer heads than `SHORTEST_END`.
const HEADS_PER_END: usize = 6;
const SHORTEST_END: usize = 3;

/// A sweep of some heads only.
#[derive(Clone, Serialize, Deserialize)]
pub struct Shortlist {
    /// How many heads are wanted.
    pub top: usize,
    /// The largest gradient is first.
    pub heads: Vec<HeadId>,
    /// Mask 0 is the baseline, and mask `n + 1` adds `heads[n]`.
    pub(super) translations: Translations,
    /// Whether it has every row, and need not widen.
    pub is_settled: bool,
}

impl Shortlist {
    pub fn ensure_possible(experiment: &Experiment) -> Result<()> {
        let name = &experiment.corpus.name;
        ensure!(experiment.corpus.has_references(), "{name} has no references, which --top needs to rank heads");
        Ok(())
    }

    /// Whether the first shortlist for `top` leaves any head out.
    pub fn saves_work(experiment: &Experiment, top: usize) -> bool {
        let heads = experiment.heads_in_use().count();
        first_length(top, heads) < heads
    }

    /// `on_block` gets the shortlist so far.
    pub(super) fn settle(
        context: RunContext<'_>,
        experiment: &Experiment,
        top: usize,
        mut on_block: impl FnMut(&Self),
    ) -> Result<Self> {
        Self::ensure_possible(experiment)?;
        let mut waiting = rank_by_gradient(context, experiment, &sample(experiment))?;
        waiting.reverse();
        let first = first_length(top, waiting.len());
        let mut take = |count: usize| Vec::from_iter(waiting.drain(..count.min(waiting.len())));

        let mut shortlist = Self { top, heads: take(first), translations: Translations::new(), is_settled: false };
        translate(context, "Sweeping the shortlist", experiment, &shortlist.heads.clone(), |block| {
            shortlist.translations.extend(block);
            on_block(&shortlist);
        })?;
        while shortlist.has_top_head_at_end() {
            let added = take(end_length(shortlist.heads.len()));
            if added.is_empty() {
                break;
            }
            // All heads must have the same rows, so the new ones join only once they are done.
            let mut widened = Translations::new();
            translate(context, "Widening the shortlist", experiment, &added, |block| {
                for (row, outputs) in block {
                    widened.insert(row, Arc::new(shortlist.translations[&row].followed_by(&outputs)));
                }
                on_block(&shortlist);
            })?;
            shortlist.translations = widened;
            shortlist.heads.extend(added);
        }
        Ok(Self { is_settled: true, ..shortlist })
    }

    /// The `top` of its heads, by the loss in BLEU.
    pub fn most_important(&self) -> Vec<HeadId> {
        let scored = Vec::from_iter(self.translations.values().filter(|outputs| outputs.is_scored()));
        let scores = |mask: usize| scored.iter().map(|outputs| outputs.counts(mask)).sum::<Counts>().scores();
        let ranking = Ranking(self.masks().map(|(mask, head)| (head, scores(mask))).collect());
        ranking.order(Order::Important).into_iter().take(self.top).collect()
    }

    /// Each head, with the number of its mask.
    pub(super) fn masks(&self) -> impl Iterator<Item = (usize, HeadId)> {
        (1..).zip(self.heads.iter().copied())
    }

    /// Checks one that was read from a file.
    pub(super) fn check(&self, experiment: &Experiment) -> Result<()> {
        let mut unseen = BTreeSet::from_iter(experiment.heads_in_use().map(|(_, head)| head));
        ensure!(self.heads.iter().all(|head| unseen.remove(head)), "its shortlist has a head that it cannot have");
        let has_all_rows = self.translations.len() == experiment.corpus.pairs.len();
        ensure!(has_all_rows || !self.is_settled, "its shortlist lacks some rows");
        check_translations(&self.translations, self.heads.len() + 1, experiment)
    }

    fn has_top_head_at_end(&self) -> bool {
        let top = self.most_important();
        self.heads.iter().rev().take(end_length(self.heads.len())).any(|head| top.contains(head))
    }
}

fn first_length(top: usize, heads: usize) -> usize {
    let for_top = top.saturating_mul(SHORTLISTED_PER_WANTED).max(top.saturating_add(SHORTEST_END));
    for_top.max(heads.div_ceil(HEADS_PER_SHORTLISTED))
}

/// A shortlist also widens by this many heads.
fn end_length(shortlisted: usize) -> usize {
    shortlisted.div_ceil(HEADS_PER_END).max(SHORTEST_END)
}

fn sample(experiment: &Experiment) -> Vec<usize> {
    let mut rows = shuffled(experiment.rows_with_references(), SAMPLE_SEED);
    rows.truncate((rows.len() / 4).clamp(FEWEST_SAMPLED, MOST_SAMPLED));
    rows
}

/// The corpus under the baseline and each of `heads`. `on_block` gets the rows that have just been done.
fn translate(
    context: RunContext<'_>,
    stage: &str,
    experiment: &Experiment,
    heads: &[HeadId],
    mut on_block: impl FnMut(Translations),
) -> Result<()> {
    let ablated = heads.iter().map(|&head| experiment.mask_with([head]));
    let plan = MaskPlan::new([experiment.base.clone()].into_iter().chain(ablated).collect(), experiment.run.layout);
    context.in_blocks(stage, &experiment.all_rows(), |block| {
        let outputs = plan.translate(context, &experiment.pairs(block), experiment.tokenize)?;
        on_block(block.iter().copied().zip(outputs.into_iter().map(Arc::new)).collect());
        Ok(())
    })
}
