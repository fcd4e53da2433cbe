//! The line of JSON that `trace` prints for one sentence.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use super::extras::{Extras, Values};
use crate::analysis::trace::Trace;
use crate::engine::heads::HeadKind;
use crate::engine::text::{TokenId, Tokenized};

/// Layers x heads x queries x keys.
type Weights = Vec<Vec<Vec<Vec<f32>>>>;

#[derive(Default, Serialize)]
pub struct Line<'a> {
    source: &'a str,
    source_ids: Vec<TokenId>,
    source_tokens: Vec<&'a str>,
    target_ids: Vec<TokenId>,
    target_tokens: Vec<&'a str>,
    translation: &'a str,
    capped: bool,
    log_probs: &'a [f32],
    attention: BTreeMap<&'static str, Weights>,
    #[serde(flatten)]
    extras: Values,
}

impl<'a> Line<'a> {
    /// For a row that is blank, or was refused.
    pub fn untranslated(source: &'a str, extras: Extras<'_>) -> Self {
        Self { source, extras: extras.empty_values(), ..Self::default() }
    }

    pub fn new(trace: &'a Trace, extras: Extras<'_>) -> Result<Self> {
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
            extras: extras.values(trace)?,
        })
    }
}
