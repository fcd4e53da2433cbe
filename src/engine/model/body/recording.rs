//! What a pass leaves behind, for pictures and for later passes to resume from.

use std::ops::Range;

use anyhow::{Context, Result};
use candle_core::Tensor;

use super::state::ToScore;
use crate::engine::heads::{HeadKind, HeadMask, LayerId};
use crate::engine::kernels::{Anchors, KeyValues, join_rows, pick};

/// How much of a pass is kept, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Capture {
    /// Enough to resume under another mask.
    States,
    /// That, and the weights of the heads that read the source.
    CrossAttention,
    /// That, and every head's weights.
    Attention,
}

/// One sentence with a given translation, block by block.
pub struct Recording {
    pub mask: HeadMask,
    pub source: Vec<u32>,
    pub target: Vec<u32>,
    /// As in its source.
    pub(crate) encoder_layers: Option<usize>,
    /// An LSTM's encoder has no attention to record, and a language model has no encoder.
    pub(crate) encoder: Option<StackRecord>,
    pub(crate) decoder: StackRecord,
    pub(crate) anchors: Anchors,
    /// The first inputs are left out if they are another translation's too, whose recording has them.
    pub(crate) inputs_left_out: usize,
}

pub struct StackRecord {
    /// That of each block's first row.
    pub first_position: usize,
    pub blocks: Vec<BlockRecord>,
    /// In a language model, the blocks have rows for the prompt too, but this begins at the prompt's last token.
    pub output: Tensor,
}

#[derive(Clone)]
pub struct BlockRecord {
    pub layer: LayerId,
    pub input: Tensor,
    /// The heads' outputs before their gates.
    pub context: Tensor,
    pub memory: KeyValues,
    /// Queries x heads x keys.
    pub weights: Option<Tensor>,
}

impl Recording {
    pub(crate) fn new(sentence: &ToScore<'_>, encoder: Option<StackRecord>, decoder: StackRecord) -> Self {
        Self {
            mask: sentence.source.mask.clone(),
            source: sentence.source.tokens.to_vec(),
            target: sentence.target.to_vec(),
            encoder_layers: sentence.source.encoder_layers,
            encoder,
            decoder,
            anchors: Anchors::default(),
            inputs_left_out: 0,
        }
    }

    /// Whether it has rows for these inputs, after `earlier` others. Its inputs were the start token and its target.
    pub(crate) fn had_inputs(&self, earlier: usize, inputs: &[u32]) -> bool {
        let fits = earlier >= self.inputs_left_out && earlier + inputs.len() <= self.target.len();
        fits && match earlier {
            0 => self.target.starts_with(&inputs[1..]),
            _ => self.target[earlier - 1..].starts_with(inputs),
        }
    }

    pub(crate) fn side(&self, kind: HeadKind) -> Result<&StackRecord> {
        if kind == HeadKind::Encoder {
            self.encoder.as_ref().context("this encoder has no attention")
        } else {
            Ok(&self.decoder)
        }
    }
}

/// A batch after an encoder or a decoder.
pub struct Passed {
    pub output: Tensor,
    /// Each sequence's rows of `output`.
    pub rows: Vec<Range<usize>>,
    /// One for each sequence, if anything was captured.
    pub records: Vec<StackRecord>,
}

impl Passed {
    /// The output with the sequences in the order in which they were given.
    pub fn in_order(self) -> Result<Tensor> {
        pick(&self.output, self.rows.into_iter().flatten().map(|row| row as u32).collect())
    }

    /// Of a captured pass: each block's input, and then the output.
    pub fn states(self) -> Result<Vec<Tensor>> {
        let Self { output, records, .. } = self;
        let depth = records.first().map_or(0, |record| record.blocks.len());
        let input_of =
            |block: usize| join_rows(&Vec::from_iter(records.iter().map(|record| record.blocks[block].input.clone())));
        (0..depth).map(input_of).chain([Ok(output)]).collect()
    }
}
