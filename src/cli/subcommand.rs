//! What a feature implements to add a command.

use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgMatches, Parser};

use super::{Inputs, UsedEdits};
use crate::common::output::OutputFolder;
use crate::engine::checkpoint::Library;

/// A command's own flags. clap takes its name and its help from the struct.
pub trait Subcommand: Parser {
    /// Whether it writes into `--out`, which is then open as [`Inputs::folder`].
    const WRITES_FOLDER: bool = false;

    /// Whether `--ablation` and `--mask` may say `patch`.
    const TAKES_PATCH: bool = false;

    fn used_edits(&self, _: &Inputs) -> UsedEdits {
        UsedEdits::MaskAndAblation
    }

    /// The files that these flags name, which nothing in `--out` may replace.
    fn own_inputs(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    fn run(&self, inputs: &Inputs, library: &Library) -> Result<()>;
}

/// A [`Subcommand`] without its type, so that all fit in one list.
pub struct CommandEntry {
    pub definition: clap::Command,
    pub run: fn(&ArgMatches, Inputs, &Library) -> Result<()>,
}

impl CommandEntry {
    pub fn of<C: Subcommand>() -> Self {
        Self { definition: C::command(), run: run::<C> }
    }
}

fn run<C: Subcommand>(matches: &ArgMatches, mut inputs: Inputs, library: &Library) -> Result<()> {
    let command = C::from_arg_matches(matches)?;
    // A mistyped mask is told of before any model loads.
    inputs.edits.mask()?;
    if !C::TAKES_PATCH {
        inputs.edits.refuse_patch(C::command().get_name())?;
    }
    inputs.used_edits = command.used_edits(&inputs);
    if let Some(path) = inputs.out.as_ref().filter(|_| C::WRITES_FOLDER) {
        inputs.folder = Some(OutputFolder::open(path, inputs.files(command.own_inputs()))?);
    }
    command.run(&inputs, library)?;
    inputs.folder.iter().try_for_each(OutputFolder::finish)
}
