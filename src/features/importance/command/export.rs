//! `headscope export-model`

use anyhow::{Context, Result};
use clap::Parser;

use crate::cli::Subcommand;
use crate::cli::inputs::{Inputs, Opened};
use crate::common::control::Uninterrupted;
use crate::engine::checkpoint::Library;
use crate::features::importance::pruned_model;

/// Write the model to --out, with the heads of --mask zeroed or removed
#[derive(Parser)]
#[command(name = "export-model")]
pub struct Flags {
    /// Delete the masked heads' weights. Only Headscope opens such a model. Not for a language model
    #[arg(long)]
    remove: bool,
}

impl Subcommand for Flags {
    const WRITES_FOLDER: bool = true;

    fn run(&self, inputs: &Inputs, library: &Library) -> Result<()> {
        inputs.open(library)?.run(|Opened { setup, corpus, mask, .. }| {
            let folder = inputs.out.as_deref().context("name the new model's folder with --out")?;
            let report = pruned_model::export(setup, corpus, mask, self.remove, folder, &Uninterrupted)?;
            crate::cli::print(serde_json::to_string_pretty(&report)?)
        })
    }
}
