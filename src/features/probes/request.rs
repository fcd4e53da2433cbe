//! Everything that decides a set of probes, and the one way to train them.
//!
//! A *side* is one model under one mask. The sides come in this order: the full model if it is compared, the model
//! under its mask, and those beside it.

use std::sync::Arc;

use anyhow::Result;

use super::choice::ProbeChoice;
use super::measure::{Effort, Probed, StateCache, Wanted, probed_heads};
use super::probe::{Comparison, Encoder};
use super::words::{ProbeData, Words};
use crate::analysis::command_line::CommandLine;
use crate::analysis::run_context::RunContext;
use crate::engine::decode::Setup;
use crate::engine::heads::HeadMask;

#[derive(Clone, PartialEq)]
pub struct ProbeRequest {
    pub setup: Setup,
    pub mask: HeadMask,
    pub words: Words,
    pub choice: ProbeChoice,
    /// The window trains no more of the choice than the figure that it shows.
    pub only: Option<Comparison>,
    pub effort: Effort,
    pub with_full: bool,
    /// Other models, which are probed unmasked.
    pub beside: Vec<String>,
}

/// What earlier runs left in memory.
#[derive(Clone, Default)]
pub struct Kept {
    /// The newest is last.
    pub sides: Vec<Arc<Probed>>,
    pub states: Arc<StateCache>,
}

impl Kept {
    pub fn find(&self, like: &Probed) -> Option<&Arc<Probed>> {
        self.sides.iter().find(|side| side.is_same(like))
    }
}

impl ProbeRequest {
    /// Those of its own model's sides.
    pub fn masks(&self) -> Vec<HeadMask> {
        let masked = probed_heads(&self.setup, &self.mask);
        if self.with_full && !masked.is_empty() { vec![HeadMask::default(), masked] } else { vec![masked] }
    }

    /// What the side at `place` is to have trained.
    pub fn wanted(&self, data: &ProbeData, encoder: Encoder, place: usize) -> Wanted {
        let probes = self.choice.tasks_in(data).into_iter().flat_map(|task| match self.only {
            None => self.choice.all(encoder, task),
            Some(Comparison::Errors) => vec![self.choice.deepest(encoder, task)],
            Some(comparison) => self.choice.compared(comparison, encoder, task),
        });
        let draws_control = self.only == Some(Comparison::Layers) && place == 0;
        Wanted { probes: probes.collect(), with_control: draws_control || self.only.is_none() }
    }

    /// Trains every side on the `data` that its words gave. `beside` gives the other models, opened.
    pub fn run(
        &self,
        context: RunContext<'_>,
        data: &ProbeData,
        beside: impl Iterator<Item = Result<Setup>>,
        kept: Option<&Kept>,
        on_result: impl Fn(&Probed) + Sync,
    ) -> Result<Vec<Arc<Probed>>> {
        let own = self.masks().into_iter().map(|mask| (Ok(self.setup.clone()), mask));
        let mut sides = Vec::new();
        for (setup, mask) in own.chain(beside.map(|setup| (setup, HeadMask::default()))) {
            let setup = &setup?;
            let mut side = Probed::new(setup, mask, self.effort);
            if let Some(earlier) = kept.and_then(|kept| kept.find(&side)) {
                side = side.with_trials_of(earlier);
            }
            let wanted = self.wanted(data, side.encoder, sides.len());
            side.train(RunContext { setup, ..context }, data, &wanted, kept.map(|kept| &*kept.states), &on_result)?;
            sides.push(Arc::new(side));
        }
        Ok(sides)
    }

    /// It trains the whole choice, so the figure that the window shows is among its files.
    pub fn command(&self) -> CommandLine {
        let ProbeChoice { tasks, layers, poolings, usual, separator, positions } = self.choice.clone();
        self.words
            .add_flags(CommandLine::new("probe", Some(&self.setup), &self.mask).with("tasks", tasks))
            .with("poolings", poolings.iter().map(|pooling| pooling.name()))
            .switch("usual", usual)
            .with("separator", separator.map(|is_on| if is_on { "on" } else { "off" }))
            .with("layers", layers)
            .with("positions", positions.flatten())
            .switch("positions", positions == Some(None))
            .with("seeds", Some(self.effort.seeds).filter(|&seeds| seeds != Effort::USUAL.seeds))
            .with("epochs", self.effort.epochs)
            .switch("with-full", self.masks().len() > 1)
            .with("beside", &self.beside)
    }
}
