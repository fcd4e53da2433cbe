//! What patched heads give in place of their own outputs: those of the full model's pass over another source.
//!
//! Where the two sources differ in length, their common start and end are matched one to one. Each position between
//! them gets the mean of the other source's part, and is left alone if that part is empty.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::recording::Recording;
use crate::engine::heads::{HeadKind, LayerId};

/// It serves one source with one translation.
pub struct Donor {
    by_layer: BTreeMap<LayerId, Outputs>,
    /// How many tokens both sources begin with.
    pub(crate) common_start: usize,
}

struct Outputs {
    first_position: usize,
    /// For each position, the heads side by side.
    rows: Vec<Option<Vec<f32>>>,
}

impl Donor {
    /// `recording` is the pass over the other source, and `source` is the one to patch. Only `layers` are kept.
    pub fn new(
        recording: &Recording,
        source: &[u32],
        layers: &BTreeSet<LayerId>,
        is_decoder_only: bool,
    ) -> Result<Self> {
        let other = &recording.source;
        let mut by_layer = BTreeMap::new();
        for record in recording.encoder.iter().chain([&recording.decoder]) {
            for block in record.blocks.iter().filter(|block| layers.contains(&block.layer)) {
                // Reading a view would bring its whole matrix from a GPU.
                let rows = block.context.force_contiguous()?.to_vec2()?;
                let begins_with_source = is_decoder_only || block.layer.kind == HeadKind::Encoder;
                let outputs = match record.first_position {
                    first_position if !begins_with_source => Outputs::unchanged(first_position, rows),
                    0 => Outputs { first_position: 0, rows: aligned(rows, other, source) },
                    // These rows follow the prompt.
                    first_position => Outputs::unchanged(first_position + source.len() - other.len(), rows),
                };
                by_layer.insert(block.layer, outputs);
            }
        }
        Ok(Self { by_layer, common_start: common_length(other, source) })
    }

    /// A layer's heads side by side, or `None` where they are left alone.
    pub(super) fn outputs(&self, layer: LayerId, position: usize) -> Option<&[f32]> {
        let Outputs { first_position, rows } = self.by_layer.get(&layer)?;
        rows.get(position.checked_sub(*first_position)?)?.as_deref()
    }
}

impl Outputs {
    fn unchanged(first_position: usize, rows: Vec<Vec<f32>>) -> Self {
        Self { first_position, rows: rows.into_iter().map(Some).collect() }
    }
}

/// Moves `rows` from the positions of `other` to those of `own`. They may go on past its end.
fn aligned(rows: Vec<Vec<f32>>, other: &[u32], own: &[u32]) -> Vec<Option<Vec<f32>>> {
    let mut rows = Vec::from_iter(rows.into_iter().map(Some));
    if other.len() != own.len() {
        let start = common_length(other, own);
        let from_the_end = other[start..].iter().rev().zip(own[start..].iter().rev());
        let end = from_the_end.take_while(|(other, own)| other == own).count();
        let middle = start..other.len() - end;
        let mean = mean_of(&Vec::from_iter(rows[middle.clone()].iter().flatten()));
        rows.splice(middle, std::iter::repeat_n(mean, own.len() - end - start));
    }
    rows
}

fn mean_of(rows: &[&Vec<f32>]) -> Option<Vec<f32>> {
    let mean = |column: usize| rows.iter().map(|row| row[column]).sum::<f32>() / rows.len() as f32;
    Some((0..rows.first()?.len()).map(mean).collect())
}

/// How many tokens both begin with.
pub fn common_length(one: &[u32], other: &[u32]) -> usize {
    one.iter().zip(other).take_while(|(one, other)| one == other).count()
}
