//! `headscope suspects`

use anyhow::{Result, ensure};
use clap::Parser;

use crate::analysis::batch::{source_tokens, translate_all};
use crate::analysis::suspicion::{SuspectsRequest, Suspicions, TABLE_NAME};
use crate::cli::inputs::{Inputs, Opened};
use crate::cli::{Subcommand, UsedEdits, output, progress};
use crate::engine::checkpoint::Library;

/// Measure signs of a bad translation in each row: little from the source, an unused word, low confidence, repetition
#[derive(Parser)]
#[command(name = "suspects")]
pub struct Flags;

impl Subcommand for Flags {
    const WRITES_FOLDER: bool = true;

    fn used_edits(&self, _: &Inputs) -> UsedEdits {
        UsedEdits::Mask
    }

    fn run(&self, inputs: &Inputs, library: &Library) -> Result<()> {
        output::reserve(inputs.folder.as_ref(), [TABLE_NAME], [""; 0])?;
        inputs.open(library)?.run(|opened| run(opened, inputs))
    }
}

fn run(opened: &Opened, inputs: &Inputs) -> Result<()> {
    let Opened { setup, corpus, mask, .. } = opened;
    if !setup.model.network.has_contributions() {
        say!("note: ALTI+ needs a Transformer, so source_contribution is empty, and least_use is by attention");
    }
    let found = Suspicions::default();
    let table = progress::with_context(opened, inputs, |context| {
        SuspectsRequest { basis: opened.basis() }.run(context, &found, |rows| {
            let sentences = Vec::from_iter(rows.iter().map(|&row| (corpus.pairs[row].source.as_str(), &[][..])));
            translate_all(setup, &sentences, mask, context.control)
        })
    })?;
    let unmeasured = Vec::from_iter((0..corpus.pairs.len()).filter(|&row| found.get(row).is_none()));
    for &row in &unmeasured {
        if let Err(cause) = source_tokens(setup, &corpus.pairs[row].source) {
            say!("warning: row {}: {cause}", row + 1);
        }
    }
    ensure!(unmeasured.len() < corpus.pairs.len(), "no row could be translated");
    inputs.output().deliver([table])
}
