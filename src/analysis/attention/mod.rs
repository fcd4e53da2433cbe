//! Attention as it is pictured: by token or word, raw or norm-weighted, or as a difference.

mod axis;
mod prompt;

use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use axis::{Axis, Character, Unit, units};
pub use prompt::{Part, word_axes};

use super::matrix::Matrix;
use super::trace::Trace;
use crate::engine::heads::{HeadId, HeadKind, LayerId};
use crate::engine::text::Role;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reading {
    pub by_word: bool,
    pub is_norm_weighted: bool,
    /// Leaves out `</s>`, the start token, tags and the task prefix, without rescaling the rest.
    pub hides_special: bool,
    /// In a language model: every token against every token, in place of the output against the source.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shows_whole_prompt: bool,
    /// The trace is of the forced reference, in place of the model's own translation.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_of_reference: bool,
    #[serde(default, skip_serializing_if = "RowLabel::is_default")]
    pub rows: RowLabel,
}

impl Reading {
    /// Of the axis of the decoder's steps.
    fn steps_title(self) -> &'static str {
        match (self.is_of_reference, self.rows) {
            (false, RowLabel::Predicted) => "Translation, being predicted",
            (false, RowLabel::Input) => "Translation, as input",
            (true, RowLabel::Predicted) => "Reference, being predicted",
            (true, RowLabel::Input) => "Reference, as input",
        }
    }
}

/// A step of the decoder reads one token and predicts the next. Its row of attention can stand for either.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
pub enum RowLabel {
    /// The token that the step predicts
    #[default]
    Predicted,
    /// The token that the step reads
    Input,
}

impl RowLabel {
    pub const ALL: [Self; 2] = [Self::Predicted, Self::Input];

    pub fn name(self) -> &'static str {
        match self {
            Self::Predicted => "predicted",
            Self::Input => "input",
        }
    }

    /// The step whose row stands for this token of the output.
    pub fn step_of(self, token: usize) -> usize {
        token + usize::from(self == Self::Input)
    }

    pub fn is_default(&self) -> bool {
        *self == Self::default()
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
    /// The head's weights exist, but its output is zeroed or replaced.
    pub is_masked: bool,
    /// The share of the shown queries' attention that falls on hidden keys.
    pub hidden_share: f32,
    /// In a language model, the weight that all steps of the output give to each [`Part`], whatever is shown.
    pub weight_by_part: [f32; Part::ALL.len()],
}

impl HeadMap {
    /// The largest magnitude that the colours have to reach. In a language model only the source's columns count,
    /// since the first token draws most of the weight.
    pub fn largest_to_colour(&self) -> f32 {
        let counts = |key: &Unit| key.part.is_none_or(|part| part == Part::Source && !key.positions.contains(&0));
        let rows = (0..self.values.rows).map(|row| self.values.row(row));
        let cells = rows.flat_map(|row| row.iter().zip(&self.keys.units).filter(|(_, key)| counts(key)));
        cells.fold(0.0, |largest, (cell, _)| largest.max(cell.abs()))
    }

    pub fn is_of_language_model(&self) -> bool {
        self.keys.units.iter().any(|key| key.part.is_some())
    }
}

/// Every head of one layer.
pub fn layer_maps(trace: &Trace, layer: LayerId, reading: Reading) -> Result<Vec<HeadMap>> {
    let is_language_model = trace.setup.model.layout().is_decoder_only();
    let axes = if is_language_model { prompt::axes(trace, reading) } else { axes(trace, layer.kind, reading) };
    layer_maps_on(trace, layer, reading, axes)
}

/// On given queries and keys.
pub fn layer_maps_on(
    trace: &Trace,
    layer: LayerId,
    reading: Reading,
    (queries, keys): (Arc<Axis>, Arc<Axis>),
) -> Result<Vec<HeadMap>> {
    let network = &trace.setup.model.network;
    let recorded = network.attention(&trace.recording, layer)?;
    let (_, heads, key_count) = recorded.dims3()?;
    let weights: Vec<f32> = recorded.flatten_all()?.to_vec1()?;
    let norms = reading.is_norm_weighted.then(|| network.value_norms(&trace.recording, layer)).transpose()?;

    let map = |index: usize| {
        let head = layer.head(index);
        let mut total = 0.0;
        let is_masked = !trace.uses(head);
        let stretch = trace.factor(head).abs();
        let weight = |query: usize, key: usize| {
            let raw = weights[(query * heads + index) * key_count + key];
            match &norms {
                Some(norms) => raw * norms[index][key] * stretch,
                None => raw,
            }
        };
        let mut values = Matrix::zeros(queries.units.len(), keys.units.len());
        for (row, unit) in values.rows_mut().zip(&queries.units) {
            for &query in &unit.positions {
                let value = |key: usize| weight(query, key) / unit.positions.len() as f32;
                // Pieces of a key add up, and pieces of a query are averaged.
                for (cell, key) in row.iter_mut().zip(&keys.units) {
                    *cell += key.positions.iter().copied().map(value).sum::<f32>();
                }
                if reading.hides_special {
                    total += f64::from((0..key_count).map(value).sum::<f32>());
                }
            }
        }
        let weight_by_part = prompt::weight_by_part(trace, weight);
        let shown: f64 = values.cells().iter().copied().map(f64::from).sum();
        let hidden_share = if total > 0.0 { (1.0 - shown / total).max(0.0) as f32 } else { 0.0 };
        let name = head.to_string();
        let (queries, keys) = (queries.clone(), keys.clone());
        HeadMap { name, head, queries, keys, values, is_masked, hidden_share, weight_by_part }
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
    // The decoder reads the start token and then all of its output but the last token.
    let start = Unit::new("<start>".to_owned(), [0], Role::Special);
    let read_back = target.iter().filter_map(|unit| unit.read_back(1, trace.target.tokens.len()));
    let inputs = Vec::from_iter([start].into_iter().chain(read_back));
    let steps = axis(reading.steps_title(), if reading.rows == RowLabel::Input { inputs.clone() } else { target });
    match kind {
        HeadKind::Encoder => (axis("Source, attending", source.clone()), axis("Source, attended to", source)),
        HeadKind::Cross => (steps, axis("Source", source)),
        HeadKind::Decoder if reading.is_of_reference => (steps, axis("Reference so far", inputs)),
        HeadKind::Decoder => (steps, axis("Translation so far", inputs)),
    }
}
