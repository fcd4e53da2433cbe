//! `headscope translate`

use std::io::Write;

use anyhow::Result;
use clap::Parser;

use crate::cli::inputs::{Inputs, Opened};
use crate::cli::rows::for_each_translation;
use crate::cli::{Subcommand, UsedEdits};
use crate::engine::checkpoint::Library;

/// Print one translation for each row of the corpus
#[derive(Parser)]
#[command(name = "translate")]
pub struct Flags;

impl Subcommand for Flags {
    fn used_edits(&self, _: &Inputs) -> UsedEdits {
        UsedEdits::Mask
    }

    fn run(&self, inputs: &Inputs, library: &Library) -> Result<()> {
        inputs.open(library)?.run(run)
    }
}

fn run(opened: &Opened) -> Result<()> {
    let mut out = std::io::stdout().lock();
    for_each_translation(opened, |_, tokens| {
        Ok(writeln!(out, "{}", opened.setup.model.tokenizer.decode(tokens).text.replace(['\n', '\r'], " "))?)
    })
}
