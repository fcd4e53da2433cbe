//! What `trace` prints for one sentence.

use anyhow::Result;
use candle_core::Tensor;

use super::extras::Extras;
use crate::analysis::trace::Trace;
use crate::cli::record::{Array, Record};
use crate::common::control::Control;
use crate::engine::heads::HeadKind;
use crate::engine::text::Tokenized;

/// Without a trace, the row is blank or was refused, and all its lists are empty.
pub fn record(source: &str, trace: Option<&Trace>, extras: Extras<'_>, control: &dyn Control) -> Result<Record> {
    let ids = |side: Option<&Tokenized>| side.map(Tokenized::ids).unwrap_or_default();
    let pieces = |side: Option<&Tokenized>| {
        Vec::from_iter(side.iter().flat_map(|side| &side.tokens).map(|token| token.piece.clone()))
    };
    let source_side = trace.map(|trace| &trace.source);
    let target_side = trace.map(|trace| &trace.target);

    let mut record = Record::default();
    record.add("source", source_side.map_or(source, |side| &side.text));
    record.add("source_ids", ids(source_side));
    record.add("source_tokens", pieces(source_side));
    record.add("target_ids", ids(target_side));
    record.add("target_tokens", pieces(target_side));
    record.add("translation", target_side.map_or("", |side| &side.text));
    record.add("capped", trace.is_some_and(|trace| trace.setup.model.is_capped(&trace.recording.target)));
    record.add_array("log_probs", Array::of_list(trace.map(|trace| trace.log_probs.clone()).unwrap_or_default()));
    record.add_record("attention", trace.map(attention).transpose()?.unwrap_or_default());
    extras.add_values(trace, &mut record, control)?;
    Ok(record)
}

fn attention(trace: &Trace) -> Result<Record> {
    let mut kinds = Vec::from_iter(trace.setup.model.layout().kinds());
    kinds.sort_by_key(|kind| kind.code());
    let mut by_kind = Record::default();
    for kind in kinds {
        by_kind.add_array(kind.code(), weights(trace, kind)?);
    }
    Ok(by_kind)
}

/// Layers x heads x queries x keys.
fn weights(trace: &Trace, kind: HeadKind) -> Result<Array> {
    let model = &trace.setup.model;
    let by_head = |layer| Ok(model.network.attention(&trace.recording, layer)?.transpose(0, 1)?);
    let layers: Vec<_> = model.layout().layers_of(kind).map(by_head).collect::<Result<_>>()?;
    Array::of_tensor(&Tensor::stack(&layers, 0)?)
}
