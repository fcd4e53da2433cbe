//! The most important heads, found without translating under all of them.
//!
//! All heads start on the shortlist, and it shrinks by the rules of the [race](super::race) as the rows go by. Those
//! that last have met every row, so their scores are the full sweep's.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::budget::gradient_sizes;
use super::race::{Evidence, Race, Row};
use super::sweep::{Translations, check_translations};
use super::{Order, Ranking};
use crate::analysis::experiment::Experiment;
use crate::analysis::mask_plan::{MaskPlan, Outputs};
use crate::analysis::run_context::{Progress, RunContext, shuffled};
use crate::data::metrics::Counts;
use crate::engine::heads::HeadId;

/// The gradient is taken on an eighth of the corpus, within these limits. More sentences hardly improve its order.
const FEWEST_SAMPLED: usize = 16;
const MOST_SAMPLED: usize = 32;
const SAMPLE_SEED: u64 = 2024;

/// A sweep of some heads only.
#[derive(Clone, Serialize, Deserialize)]
pub struct Shortlist {
    /// How many heads are wanted.
    pub top: usize,
    pub heads: Vec<HeadId>,
    /// Mask 0 is the baseline, and mask `n + 1` adds `heads[n]`.
    pub(super) translations: Translations,
    /// Whether it has every row. Until then its rows are no fair sample, but those with most BLEU to lose.
    pub is_settled: bool,
}

impl Shortlist {
    pub fn ensure_possible(experiment: &Experiment) -> Result<()> {
        let name = &experiment.corpus.name;
        ensure!(experiment.corpus.has_references(), "{name} has no references, which --top needs to rank heads");
        Ok(())
    }

    /// Whether the search for `top` leaves any head out.
    pub fn saves_work(experiment: &Experiment, top: usize) -> bool {
        Race::is_worth_running(top, experiment.heads_in_use().count(), experiment.corpus.pairs.len())
    }

    /// `on_block` gets the shortlist so far.
    pub(super) fn settle(
        context: RunContext<'_>,
        experiment: &Experiment,
        top: usize,
        mut on_block: impl FnMut(&Self),
    ) -> Result<Self> {
        Self::ensure_possible(experiment)?;
        let gradients = gradient_sizes(context, experiment, &sample(experiment))?;
        let race = Race::new(baseline_rows(context, experiment)?, top);
        let heads = Vec::from_iter(experiment.heads_in_use().map(|(_, head)| head));

        // The pace of the rows so far would mislead, since the later ones meet fewer heads.
        let work = race.work_so_far(heads.len());
        let started = Instant::now();
        let report = |progress: Progress| {
            let [done, all] = [progress.done, progress.total].map(|rows| work[rows] as f64);
            let time_left = (done > 0.0).then(|| started.elapsed().mul_f64(all / done - 1.0));
            (context.report)(Progress { time_left, ..progress });
        };

        let mut shortlist = Self { top, heads, translations: Translations::new(), is_settled: false };
        RunContext { report: &report, ..context }.in_rounds("Finding the top", &race.rounds(), |block| {
            let outputs = translate(context, experiment, &shortlist.heads, block)?;
            shortlist.translations.extend(block.iter().copied().zip(outputs.into_iter().map(Arc::new)));
            let rows_done = shortlist.translations.len();
            if race.has_cut_after(rows_done) {
                let evidence = shortlist.masks().map(|(mask, head)| Evidence {
                    counts: shortlist.counts(mask),
                    changed: shortlist.changed(mask),
                    gradient: gradients.get(&head).copied().unwrap_or(0.0),
                });
                let survivors = race.survivors(rows_done, &Vec::from_iter(evidence));
                shortlist.keep(&survivors);
            }
            on_block(&shortlist);
            Ok(())
        })?;
        Ok(Self { is_settled: true, ..shortlist })
    }

    /// The `top` of its heads, by the loss in BLEU.
    pub fn most_important(&self) -> Vec<HeadId> {
        let ranking = Ranking(self.masks().map(|(mask, head)| (head, self.counts(mask).scores())).collect());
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

    fn counts(&self, mask: usize) -> Counts {
        self.translations.values().filter(|outputs| outputs.is_scored()).map(|outputs| outputs.counts(mask)).sum()
    }

    fn changed(&self, mask: usize) -> usize {
        self.translations.values().filter(|outputs| outputs.is_translated() && outputs.is_changed(mask)).count()
    }

    /// Drops all heads but those at these places.
    fn keep(&mut self, places: &[usize]) {
        self.heads = places.iter().map(|&place| self.heads[place]).collect();
        let masks = Vec::from_iter([0].into_iter().chain(places.iter().map(|place| place + 1)));
        for outputs in self.translations.values_mut().filter(|outputs| outputs.is_translated()) {
            *outputs = Arc::new(outputs.only_under(&masks));
        }
    }
}

fn sample(experiment: &Experiment) -> Vec<usize> {
    let mut rows = shuffled(experiment.rows_with_references(), SAMPLE_SEED);
    rows.truncate((rows.len() / 8).clamp(FEWEST_SAMPLED, MOST_SAMPLED));
    rows
}

fn baseline_rows(context: RunContext<'_>, experiment: &Experiment) -> Result<Vec<Row>> {
    // The time that this stage has left would pass for that of the whole search.
    let report = |progress| (context.report)(Progress { time_left: None, ..progress });
    let mut rows = Vec::new();
    RunContext { report: &report, ..context }.in_blocks("Translating", &experiment.all_rows(), |block| {
        for (&number, outputs) in block.iter().zip(translate(context, experiment, &[], block)?) {
            let length = if outputs.is_translated() { experiment.corpus.pairs[number].source.len() } else { 0 };
            let baseline = if outputs.is_scored() { *outputs.counts(0) } else { Counts::default() };
            rows.push(Row { number, length, baseline });
        }
        Ok(())
    })?;
    Ok(rows)
}

/// `rows` under the baseline and each of `heads`.
fn translate(
    context: RunContext<'_>,
    experiment: &Experiment,
    heads: &[HeadId],
    rows: &[usize],
) -> Result<Vec<Outputs>> {
    let ablated = heads.iter().map(|&head| experiment.mask_with([head]));
    let plan = MaskPlan::new([experiment.base.clone()].into_iter().chain(ablated).collect(), experiment.run.layout);
    plan.translate(context, &experiment.pairs(rows), experiment.tokenize)
}
