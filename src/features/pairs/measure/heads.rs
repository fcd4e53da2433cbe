//! What each head does to each pair's margin, and whether that is more than noise.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::by_row::Outcome;
use super::scorer::Scorer;
use super::{ByRow, PairsBasis, Tally};
use crate::analysis::run_context::RunContext;
use crate::data::metrics::bootstrap::{Estimate, FEWEST_TO_TEST, compare};
use crate::engine::heads::{Edit, HeadId};

/// Counterfactuals that move the mean margin by less than this, in nats, leave nothing to take a share of.
const SMALLEST_GAP: f64 = 1e-3;

/// Cheap to clone, so that a running job can hand out copies.
#[derive(Clone)]
pub struct HeadSweep {
    pub basis: PairsBasis,
    pub ablation: Edit,
    pub rows: ByRow<HeadMargins>,
}

/// One row's margins.
#[derive(Clone, Serialize, Deserialize)]
pub struct HeadMargins {
    pub baseline: f32,
    /// For each of [`PairsBasis::heads_to_try`].
    pub by_head: Arc<[f32]>,
    /// With the counterfactual as the source. Only patching has it.
    pub counterfactual: Option<f32>,
}

/// A sweep with its sums, from which its figures are made.
#[derive(Clone)]
pub struct HeadFindings {
    pub sweep: HeadSweep,
    pub baseline: Tally,
    /// With the counterfactuals as the sources.
    pub counterfactual: Option<Tally>,
    /// For every head, once a row is scored. One that the mask already has changes nothing.
    pub effects: BTreeMap<HeadId, HeadEffect>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HeadEffect {
    /// In percentage points.
    pub accuracy: Estimate,
    pub margin: Estimate,
}

impl HeadSweep {
    pub fn new(basis: &PairsBasis, ablation: &Edit) -> Self {
        Self { basis: basis.clone(), ablation: ablation.clone(), rows: ByRow::new(basis.set.rows.len()) }
    }

    /// Measures those of `rows` that it lacks, and calls `on_block` as they come in.
    pub fn extend(&mut self, context: RunContext<'_>, rows: &[usize], mut on_block: impl FnMut(&Self)) -> Result<()> {
        let basis = self.basis.clone();
        let scorer = Scorer::new(context, &basis, &self.ablation)?;
        let base = basis.base();
        let mut masks = vec![base.clone()];
        masks.extend(basis.heads_to_try().into_iter().map(|head| base.with([head], &self.ablation)));
        let missing = Vec::from_iter(rows.iter().copied().filter(|&row| self.rows.get(row).is_none()));
        context.in_blocks("Trying each head", &missing, |block| {
            let margins = scorer.margins(block, &base, &masks)?;
            let counterfactuals: Vec<Outcome<Option<f32>>> = match self.ablation {
                Edit::Patch(_) => scorer.counterfactual_margins(block)?.into_iter().map(|one| one.map(Some)).collect(),
                _ => vec![Ok(None); block.len()],
            };
            let outcomes = margins.into_iter().zip(counterfactuals).map(|(margins, counterfactual)| {
                let margins = margins?;
                Ok(HeadMargins { baseline: margins[0], by_head: margins[1..].into(), counterfactual: counterfactual? })
            });
            self.rows.add(block, outcomes);
            on_block(self);
            Ok(())
        })?;
        self.rows.ensure_any_scored()
    }
}

impl HeadFindings {
    /// `resamples` is `bootstrap::RESAMPLES` for a finished sweep. Fewer are quicker for one that is not.
    pub fn of(sweep: &HeadSweep, resamples: usize) -> Self {
        let rows = Vec::from_iter(sweep.rows.scored().map(|(_, margins)| margins));
        let counterfactuals: Option<Vec<_>> = rows.iter().map(|row| row.counterfactual).collect();
        Self {
            sweep: sweep.clone(),
            baseline: Tally::of(rows.iter().map(|row| row.baseline)),
            counterfactual: counterfactuals.filter(|margins| !margins.is_empty()).map(Tally::of),
            effects: if rows.is_empty() { BTreeMap::new() } else { effects(&sweep.basis, &rows, resamples) },
        }
    }

    /// Whether there are enough rows for the intervals and the p-values to mean anything.
    pub fn is_tested(&self) -> bool {
        self.baseline.rows >= FEWEST_TO_TEST
    }

    /// What translating the counterfactual sources does to the mean margin, if it does anything.
    pub fn gap(&self) -> Option<f64> {
        Some(self.counterfactual?.margin - self.baseline.margin).filter(|gap| gap.abs() >= SMALLEST_GAP)
    }

    /// The share of [`Self::gap`] that patching the head brings about.
    pub fn recovered(&self, head: HeadId) -> Option<f64> {
        // Adding zero turns -0 into 0.
        Some(self.effects.get(&head)?.margin.change / self.gap()? + 0.0)
    }
}

fn effects(basis: &PairsBasis, rows: &[&HeadMargins], resamples: usize) -> BTreeMap<HeadId, HeadEffect> {
    let tried = basis.heads_to_try();
    let counts = |system: usize, row: usize| match system {
        0 => Tally::counts(rows[row].baseline),
        _ => Tally::counts(rows[row].by_head[system - 1]),
    };
    let [accuracies, margins] = compare([1 + tried.len(), rows.len()], resamples, counts, Tally::scores);
    let unchanged = HeadEffect { accuracy: Estimate::UNCHANGED, margin: Estimate::UNCHANGED };
    let mut effects = BTreeMap::from_iter(basis.setup.model.layout().heads().map(|head| (head, unchanged)));
    let measured = accuracies.into_iter().zip(margins).map(|(accuracy, margin)| HeadEffect { accuracy, margin });
    effects.extend(tried.into_iter().zip(measured));
    effects
}
