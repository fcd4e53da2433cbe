//! Attention as it is pictured: by token or word, raw or norm-weighted, or as a difference.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::matrix::Matrix;
use super::trace::Trace;
use crate::engine::heads::{HeadId, HeadKind, LayerId};
use crate::engine::text::{Role, Tokenized};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reading {
    pub by_word: bool,
    pub is_norm_weighted: bool,
    /// Leaves out `</s>`, the start token, tags and the task prefix, without rescaling the rest.
    pub hides_special: bool,
}

/// The queries or the keys of a picture.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Axis {
    pub title: &'static str,
    pub units: Vec<Unit>,
}

/// A token or a word.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unit {
    pub label: String,
    pub positions: Range<usize>,
    /// Among characters, where word boundaries are drawn.
    pub is_separator: bool,
    role: Role,
}

impl Unit {
    pub fn character(label: &str, index: usize, is_separator: bool) -> Self {
        Self { label: label.to_owned(), positions: index..index + 1, is_separator, role: Role::Text }
    }
}

#[derive(Clone, Debug)]
pub struct HeadMap {
    /// The head, or the heads of which this is the mean.
    pub name: String,
    pub head: HeadId,
    pub queries: Arc<Axis>,
    pub keys: Arc<Axis>,
    pub values: Matrix,
    /// The head's weights exist, but its output is not used.
    pub is_masked: bool,
    /// The share of the shown queries' attention that falls on hidden keys.
    pub hidden_share: f32,
}

/// Every head of one layer.
pub fn layer_maps(trace: &Trace, layer: LayerId, reading: Reading) -> Result<Vec<HeadMap>> {
    let network = &trace.setup.model.network;
    let (queries, keys) = axes(trace, layer.kind, reading);
    let recorded = network.attention(&trace.recording, layer)?;
    let (_, heads, key_count) = recorded.dims3()?;
    let weights: Vec<f32> = recorded.flatten_all()?.to_vec1()?;
    let norms = reading.is_norm_weighted.then(|| network.value_norms(&trace.recording, layer)).transpose()?;

    let map = |index: usize| {
        let head = layer.head(index);
        let mut total = 0.0;
        let is_masked = !trace.uses(head);
        let mut values = Matrix::zeros(queries.units.len(), keys.units.len());
        for (row, unit) in values.rows_mut().zip(&queries.units) {
            for query in unit.positions.clone() {
                let weights = &weights[(query * heads + index) * key_count..][..key_count];
                let value = |key: usize| match &norms {
                    Some(_) if is_masked => 0.0,
                    Some(norms) => weights[key] * norms[index][key],
                    None => weights[key],
                } / unit.positions.len() as f32;
                // Pieces of a key add up, and pieces of a query are averaged.
                for (cell, key) in row.iter_mut().zip(&keys.units) {
                    *cell += key.positions.clone().map(value).sum::<f32>();
                }
                if reading.hides_special {
                    total += f64::from((0..key_count).map(value).sum::<f32>());
                }
            }
        }
        let shown: f64 = values.cells().iter().copied().map(f64::from).sum();
        let hidden_share = if total > 0.0 { (1.0 - shown / total).max(0.0) as f32 } else { 0.0 };
        let name = head.to_string();
        HeadMap { name, head, queries: queries.clone(), keys: keys.clone(), values, is_masked, hidden_share }
    };
    Ok((0..heads).map(map).collect())
}

/// `masked` minus `full`, which must be traces of the same translation.
pub fn layer_differences(masked: &Trace, full: &Trace, layer: LayerId, reading: Reading) -> Result<Vec<HeadMap>> {
    anyhow::ensure!(masked.recording.target == full.recording.target, "a difference needs one translation");
    let mut maps = layer_maps(masked, layer, reading)?;
    for (map, full) in maps.iter_mut().zip(layer_maps(full, layer, reading)?) {
        map.values.add_scaled(&full.values, -1.0);
    }
    Ok(maps)
}

fn axes(trace: &Trace, kind: HeadKind, reading: Reading) -> (Arc<Axis>, Arc<Axis>) {
    let axis = |title, mut units: Vec<Unit>| {
        let is_special = |unit: &Unit| matches!(unit.role, Role::Special | Role::Prefix);
        // A picture keeps at least one row and column.
        if reading.hides_special && !units.iter().all(is_special) {
            units.retain(|unit| !is_special(unit));
        }
        Arc::new(Axis { title, units })
    };
    let source = units(&trace.source, reading.by_word);
    let target = units(&trace.target, reading.by_word);
    match kind {
        HeadKind::Encoder => (axis("Source, attending", source.clone()), axis("Source, attended to", source)),
        HeadKind::Cross => (axis("Translation, being predicted", target), axis("Source", source)),
        HeadKind::Decoder => {
            // The decoder reads the start token and then all of its output but the last token.
            let length = trace.target.tokens.len();
            let start = Unit { label: "<start>".to_owned(), positions: 0..1, is_separator: false, role: Role::Special };
            let shifted = target.iter().map(|unit| Unit {
                positions: unit.positions.start + 1..length.min(unit.positions.end + 1),
                ..unit.clone()
            });
            let inputs = [start].into_iter().chain(shifted.filter(|unit| !unit.positions.is_empty())).collect();
            (axis("Translation, being predicted", target), axis("Translation so far", inputs))
        }
    }
}

fn units(sentence: &Tokenized, by_word: bool) -> Vec<Unit> {
    let unit = |label, positions, role| Unit { label, positions, is_separator: false, role };
    if by_word {
        return sentence.words().into_iter().map(|word| unit(word.label, word.tokens, word.role)).collect();
    }
    let tokens = sentence.tokens.iter().enumerate();
    tokens.map(|(index, token)| unit(token.piece.clone(), index..index + 1, token.role)).collect()
}
