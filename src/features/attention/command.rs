//! `headscope trace`

use std::collections::BTreeMap;
use std::io::{BufWriter, Write};

use anyhow::Result;
use serde::Serialize;

use super::command_figures::Flags;
use crate::analysis::trace::Trace;
use crate::cli::Subcommand;
use crate::cli::inputs::{Inputs, Opened};
use crate::cli::rows::for_each_translation;
use crate::common::control::Uninterrupted;
use crate::engine::checkpoint::Library;

use crate::engine::heads::{HeadKind, HeadMask};
use crate::engine::text::{TokenId, Tokenized};
use crate::features::attention::figures::Traces;

/// Layers x heads x queries x keys.
type Weights = Vec<Vec<Vec<Vec<f32>>>>;

#[derive(Default, Serialize)]
struct Line<'a> {
    source: &'a str,
    source_ids: Vec<TokenId>,
    source_tokens: Vec<&'a str>,
    target_ids: Vec<TokenId>,
    target_tokens: Vec<&'a str>,
    translation: &'a str,
    capped: bool,
    log_probs: &'a [f32],
    attention: BTreeMap<&'static str, Weights>,
}

impl Subcommand for Flags {
    const WRITES_FOLDER: bool = true;

    fn run(&self, inputs: &Inputs, library: &Library) -> Result<()> {
        inputs.open(library)?.run(|opened| run(opened, self, inputs))
    }
}

fn run(opened: &Opened, flags: &Flags, inputs: &Inputs) -> Result<()> {
    flags.head.into_iter().try_for_each(|head| opened.setup.model.layout().check(head))?;
    let mut out = BufWriter::new(std::io::stdout().lock());
    for_each_translation(opened, |row, tokens| {
        let source = &opened.corpus.pairs[row].source;
        if tokens.is_empty() {
            serde_json::to_writer(&mut out, &Line { source, ..Line::default() })?;
        } else {
            let trace = Trace::new(&opened.setup, opened.setup.source(source)?, tokens, &opened.mask, &Uninterrupted)?;
            serde_json::to_writer(&mut out, &Line::new(&trace)?)?;
            write_figures(opened, row, &trace, flags, inputs)?;
        }
        writeln!(out)?;
        Ok(out.flush()?)
    })
}

fn write_figures(opened: &Opened, row: usize, masked: &Trace, flags: &Flags, inputs: &Inputs) -> Result<()> {
    let Some(folder) = &inputs.folder else { return Ok(()) };
    let Opened { setup, corpus, .. } = opened;
    let unmasked = || Trace::translating(setup, &masked.source.text, HeadMask::NONE, &Uninterrupted);
    let full = (!opened.mask.is_empty()).then(unmasked).transpose()?;
    let traces = Traces { full: full.as_ref().unwrap_or(masked), masked, origin: &corpus.row_name(row) };
    flags.write(
        traces,
        corpus.pairs[row].references.first().map_or("", String::as_str),
        inputs.paper(),
        &folder.subfolder(&format!("row-{}", row + 1))?,
    )
}

impl<'a> Line<'a> {
    fn new(trace: &'a Trace) -> Result<Self> {
        let model = &trace.setup.model;
        let pieces = |side: &'a Tokenized| side.tokens.iter().map(|token| token.piece.as_str()).collect();
        let weights = |kind: HeadKind| -> Result<_> {
            let layer = |layer| Ok(model.network.attention(&trace.recording, layer)?.transpose(0, 1)?.to_vec3()?);
            Ok((kind.code(), model.layout().layers_of(kind).map(layer).collect::<Result<_>>()?))
        };
        Ok(Self {
            source: &trace.source.text,
            source_ids: trace.source.ids(),
            source_tokens: pieces(&trace.source),
            target_ids: trace.target.ids(),
            target_tokens: pieces(&trace.target),
            translation: &trace.target.text,
            capped: model.is_capped(&trace.recording.target),
            log_probs: &trace.log_probs,
            attention: model.layout().kinds().map(weights).collect::<Result<_>>()?,
        })
    }
}
