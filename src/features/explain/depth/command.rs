//! `headscope depth`

use std::sync::Arc;

use anyhow::{Result, ensure};
use clap::Parser;

use super::figures::{BLEU, TRANSLATIONS};
use super::{COMMAND, DepthRequest, Depths};
use crate::analysis::trace::Trace;
use crate::cli::inputs::{Inputs, Opened};
use crate::cli::{Subcommand, UsedEdits, output, progress};
use crate::common::wording::counted;
use crate::engine::checkpoint::Library;
use crate::features::attention::figures::Traces;
use crate::features::explain::work::SideBySide;
use crate::plot::Figure;

/// Decode from each depth of the encoder: the corpus's BLEU, or the translations of one --sentence
#[derive(Parser)]
#[command(name = COMMAND)]
pub struct Flags;

impl Subcommand for Flags {
    const WRITES_FOLDER: bool = true;

    fn used_edits(&self, _: &Inputs) -> UsedEdits {
        UsedEdits::Mask
    }

    fn run(&self, inputs: &Inputs, library: &Library) -> Result<()> {
        let folder = inputs.folder.as_ref();
        let name = if inputs.sentence.is_some() { TRANSLATIONS } else { BLEU };
        output::reserve(folder, [""; 0], [name])?;
        inputs.open(library)?.run(|opened| {
            let figure = match &inputs.sentence {
                Some(sentence) => translations(opened, sentence)?,
                None => bleu(opened, inputs)?.into(),
            };
            inputs.output().replace([name], [figure])
        })
    }
}

fn translations(Opened { setup, corpus, mask, console, .. }: &Opened, sentence: &str) -> Result<Arc<Figure>> {
    ensure!(!sentence.trim().is_empty(), "--sentence is blank");
    Depths::check(setup)?;
    let masked = Trace::translating(setup, sentence, mask, console)?;
    let traces = Traces::with_full_model(masked, corpus.name.clone(), console)?;
    Ok(SideBySide::of_depths(&traces, &[], console)?.figure)
}

fn bleu(opened: &Opened, inputs: &Inputs) -> Result<Figure> {
    let request = DepthRequest::new(opened.basis());
    let scores = progress::with_context(opened, inputs, |context| request.run(context))?;
    let left_out = opened.corpus.pairs.len() - scores.sentences;
    if left_out > 0 {
        say!("note: BLEU leaves out {}: blank, too long or without a reference", counted(left_out, "row"));
    }
    Ok(scores.figure())
}
