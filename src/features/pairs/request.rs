//! Everything that decides each analysis of a contrastive set, and the command that gives it again.
//!
//! Every `run` takes what the store has, and hands its result so far to `on_block`.

use anyhow::Result;
use clap::ValueEnum;

use super::{Fewest, FirstLook, HeadSweep, PairsBasis, Positions, Preferences};
use crate::analysis::basis::Basis;
use crate::analysis::command_line::CommandLine;
use crate::analysis::run_context::RunContext;
use crate::engine::heads::{Edit, HeadId};

/// The analyses, as `contrast --measures` names them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Analysis {
    /// Each head's effect on the margin and the accuracy
    Heads,
    /// The full model and the mask, by category and by row
    Accuracy,
    /// A quick first look at the heads, from backward passes over a few rows
    Estimate,
    /// Patch --head at one position at a time
    Positions,
    /// The fewest heads that flip the pairs
    Fewest,
}

/// Accuracy and margins, of the full model and under the mask.
#[derive(Clone, PartialEq)]
pub struct AccuracyRequest {
    pub basis: PairsBasis,
}

/// Each head's effect, when it alone gets the `ablation` beside the mask.
#[derive(Clone, PartialEq)]
pub struct HeadsRequest {
    pub basis: PairsBasis,
    pub ablation: Edit,
}

/// One head, patched at one position at a time.
#[derive(Clone, PartialEq)]
pub struct PositionsRequest {
    pub basis: PairsBasis,
    pub head: HeadId,
    /// A place in the set's rows, or `None` for all of them.
    pub row: Option<usize>,
}

/// The fewest heads whose `ablation` flips the pairs.
#[derive(Clone, PartialEq)]
pub struct FewestRequest {
    pub basis: PairsBasis,
    pub ablation: Edit,
    /// The pairs count as flipped once the accuracy is at most this percentage.
    pub goal: f64,
    /// The corpus on which to measure the cost in BLEU. Its own mask and ablation are not used.
    pub cost_on: Option<Basis>,
}

impl AccuracyRequest {
    pub fn run(&self, context: RunContext<'_>, on_block: impl FnMut(&Preferences)) -> Result<Preferences> {
        Preferences::measure(context, &self.basis, on_block)
    }

    pub fn command(&self) -> CommandLine {
        command(&self.basis, &Edit::Zero, Analysis::Accuracy)
    }
}

impl HeadsRequest {
    pub fn run(&self, context: RunContext<'_>, on_block: impl FnMut(&HeadSweep)) -> Result<HeadSweep> {
        let mut sweep = HeadSweep::new(&self.basis, &self.ablation);
        sweep.extend(context, &self.basis.all_rows(), on_block)?;
        Ok(sweep)
    }

    /// Whether [`Self::run`] takes so long to show anything that [`Self::first_look`] should go first.
    pub fn needs_first_look(&self) -> bool {
        self.basis.is_model_large()
    }

    pub fn first_look(&self, context: RunContext<'_>, on_row: impl FnMut(&FirstLook)) -> Result<FirstLook> {
        FirstLook::measure(context, &self.basis, &self.ablation, on_row)
    }

    pub fn command(&self) -> CommandLine {
        command(&self.basis, &self.ablation, Analysis::Heads)
    }

    pub fn first_look_command(&self) -> CommandLine {
        command(&self.basis, &self.ablation, Analysis::Estimate)
    }
}

impl PositionsRequest {
    pub fn run(&self, context: RunContext<'_>, on_block: impl FnMut(&Positions)) -> Result<Positions> {
        Positions::measure(context, &self.basis, self.head, self.row, on_block)
    }

    pub fn command(&self) -> CommandLine {
        let row = self.row.map(|row| self.basis.row_number(row));
        command(&self.basis, &Edit::Zero, Analysis::Positions).with("head", [self.head]).with("pair", row)
    }
}

impl FewestRequest {
    /// Chance, for a pair. A set of mirrored pairs falls to this when the model no longer sees what tells them apart.
    pub const USUAL_GOAL: f64 = 50.0;

    /// `on_found` gets the result once it lacks only its cost.
    pub fn run(&self, context: RunContext<'_>, on_found: impl FnOnce(&Fewest)) -> Result<Fewest> {
        let mut fewest = Fewest::search(context, &self.basis, &self.ablation, self.goal)?;
        on_found(&fewest);
        fewest.measure_cost(context, self.cost_on.as_ref())?;
        Ok(fewest)
    }

    pub fn command(&self) -> CommandLine {
        let goal = Some(self.goal).filter(|&goal| goal != Self::USUAL_GOAL);
        let command = command(&self.basis, &self.ablation, Analysis::Fewest).with("flip-to", goal);
        let Some(cost_on) = &self.cost_on else { return command.switch("no-bleu", true) };
        command.on_corpus_as("bleu-", cost_on.source.as_ref()).choosing("tokenize", cost_on.tokenize)
    }
}

fn command(basis: &PairsBasis, ablation: &Edit, analysis: Analysis) -> CommandLine {
    basis.command(ablation).choosing("measures", [analysis])
}
