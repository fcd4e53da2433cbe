//! `headscope likelihood`

use std::sync::atomic::Ordering;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use rayon::prelude::*;

use crate::cli::console::Printed;
use crate::cli::inputs::{Inputs, Opened};
use crate::cli::record::{Array, Record};
use crate::cli::{Subcommand, UsedEdits, progress, rows};
use crate::data::corpus::Pair;
use crate::engine::checkpoint::Library;
use crate::engine::decode::{Setup, ToTranslate};
use crate::engine::text::{TokenId, Tokenized};

/// Print the log-probability of each row's first reference, whole and token by token, as JSON lines
#[derive(Parser)]
#[command(name = "likelihood")]
pub struct Flags;

impl Subcommand for Flags {
    fn used_edits(&self, _: &Inputs) -> UsedEdits {
        UsedEdits::Mask
    }

    fn run(&self, inputs: &Inputs, library: &Library) -> Result<()> {
        inputs.open(library)?.run(run)
    }
}

/// A row as the model reads it.
struct Forced {
    source_ids: Vec<TokenId>,
    target_ids: Vec<TokenId>,
    target: Tokenized,
}

impl Forced {
    fn of(setup: &Setup, Pair { source, references }: &Pair) -> Result<Self> {
        ensure!(!source.trim().is_empty(), "it has no source");
        let reference = references.first().context("it has no reference")?;
        let source_ids = setup.source(source)?.ids();
        let target = setup.target(source, reference).context("its reference")?;
        Ok(Self { source_ids, target_ids: target.ids(), target })
    }
}

fn run(Opened { setup, corpus, mask, console, rows_printed, .. }: &Opened) -> Result<()> {
    ensure!(corpus.has_references(), "{} has no references to score", corpus.name);
    let bar = progress::bar(console, "Scoring", corpus.pairs.len());
    for pairs in corpus.pairs[rows_printed.load(Ordering::Relaxed)..].chunks(rows::at_once()) {
        let forced: Vec<_> = pairs.par_iter().map(|pair| Forced::of(setup, pair)).collect();
        let requests = forced.iter().flatten();
        let requests = requests.map(|row| ToTranslate::new(&row.source_ids, mask).scoring(&row.target_ids));
        let mut log_probs = setup.model.score(&Vec::from_iter(requests), console)?.into_iter();
        bar.suspend(|| {
            forced.iter().try_for_each(|row| {
                let number = rows_printed.fetch_add(1, Ordering::Relaxed) + 1;
                let row = row.as_ref().inspect_err(|cause| say!("warning: row {number}: {cause:#}")).ok();
                let scored = row.and_then(|row| Some((&row.target, log_probs.next()?)));
                console.print(Printed::Record(record(scored)))
            })
        })?;
        bar.inc(pairs.len() as u64);
    }
    Ok(())
}

/// A row that was refused has no total, so that it cannot pass for a certain one.
fn record(scored: Option<(&Tokenized, Vec<f32>)>) -> Record {
    let (target, log_probs) = scored.unzip();
    let total = log_probs.as_ref().map(|log_probs| log_probs.iter().copied().map(f64::from).sum::<f64>());
    let tokens = target.iter().flat_map(|target| &target.tokens);
    let mut record = Record::default();
    record.add("log_prob", total);
    record.add("target_tokens", Vec::from_iter(tokens.map(|token| token.piece.clone())));
    record.add_array("log_probs", Array::of_list(log_probs.unwrap_or_default()));
    record
}
