//! What editing some heads costs in BLEU on a corpus.

use anyhow::Result;

use crate::analysis::basis::Basis;
use crate::analysis::experiment::Experiment;
use crate::analysis::mask_plan::MaskPlan;
use crate::analysis::run_context::RunContext;
use crate::data::metrics::Counts;
use crate::data::metrics::bootstrap::{Estimate, RESAMPLES, compare};
use crate::engine::heads::HeadMask;

#[derive(Clone)]
pub enum Cost {
    /// It is being measured, or there are no heads to have one.
    Pending,
    /// With the reason, as a sentence.
    Unknown(String),
    Measured(Box<BleuCost>),
}

#[derive(Clone)]
pub struct BleuCost {
    pub experiment: Experiment,
    pub sentences: usize,
    pub baseline: f64,
    pub change: Estimate,
}

impl Cost {
    /// Of going from the first mask to the second.
    pub(super) fn measure(context: RunContext<'_>, on: Option<&Basis>, masks: [HeadMask; 2]) -> Result<Self> {
        let unknown = |reason: &str| Ok(Self::Unknown(format!("No cost in BLEU: {reason}.")));
        if masks.iter().any(super::basis::has_patch) {
            return unknown("a patch needs a counterfactual, and a corpus has none");
        }
        let Some(experiment) = on.map(Basis::experiment) else { return unknown("no corpus was given") };
        let plan = MaskPlan::new(masks.into(), experiment.run.layout);
        let mut by_row = Vec::new();
        context.in_blocks("Measuring the cost in BLEU", &experiment.rows_with_references(), |block| {
            by_row.extend(plan.translate(context, &experiment.pairs(block), experiment.tokenize)?);
            Ok(())
        })?;
        by_row.retain(|outputs| outputs.is_scored());
        if by_row.is_empty() {
            return unknown(&format!("{} has no sentence with a reference", experiment.corpus.name));
        }
        let counts = |mask: usize, row: usize| by_row[row].counts(mask).0;
        let [changes] = compare([2, by_row.len()], RESAMPLES, counts, |sums| [Counts(sums).scores().bleu]);
        let baseline = by_row.iter().map(|outputs| outputs.counts(0)).sum::<Counts>().scores().bleu;
        Ok(Self::Measured(Box::new(BleuCost { experiment, sentences: by_row.len(), baseline, change: changes[0] })))
    }
}
