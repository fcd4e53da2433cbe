//! `headscope export-model`

use anyhow::{Context, Result};
use clap::Parser;

use crate::cli::inputs::{Inputs, Opened};
use crate::cli::{Subcommand, UsedEdits};
use crate::engine::checkpoint::Library;
use crate::features::importance::pruned_model;

/// Write the model to --out, with the edits of --mask in its weights
#[derive(Parser)]
#[command(name = "export-model")]
pub struct Flags {
    /// Delete the weights of the heads that are zeroed or take their mean. Only Headscope opens such a model. Not for a language model
    #[arg(long)]
    remove: bool,
}

impl Subcommand for Flags {
    const WRITES_FOLDER: bool = true;

    fn used_edits(&self, _: &Inputs) -> UsedEdits {
        UsedEdits::Mask
    }

    fn run(&self, inputs: &Inputs, library: &Library) -> Result<()> {
        inputs.open(library)?.run(|Opened { setup, corpus, mask, .. }| {
            let folder = inputs.out.as_deref().context("name the new model's folder with --out")?;
            let report = pruned_model::export(setup, corpus, mask, self.remove, folder, &inputs.console)?;
            inputs.console.print_report(&report)
        })
    }
}
