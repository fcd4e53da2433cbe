//! What a pass leaves behind, for pictures and for later passes to resume from.

use std::ops::Range;

use anyhow::{Context, Result};
use candle_core::Tensor;

use crate::engine::heads::{HeadKind, HeadMask, LayerId};
use crate::engine::kernels::{Anchors, KeyValues, pick};

/// How much of a pass is kept, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Capture {
    /// Enough to resume under another mask.
    States,
    /// That, and the weights of cross-attention.
    CrossAttention,
    /// That, and every head's weights.
    Attention,
}

/// One sentence with a given translation, block by block.
pub struct Recording {
    pub mask: HeadMask,
    pub source: Vec<u32>,
    pub target: Vec<u32>,
    /// An LSTM's encoder has no attention to record.
    pub(crate) encoder: Option<StackRecord>,
    pub(crate) decoder: StackRecord,
    pub(crate) anchors: Anchors,
}

pub struct StackRecord {
    pub blocks: Vec<BlockRecord>,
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
}
