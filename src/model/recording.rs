//! What a teacher-forced pass leaves behind, for pictures and for later passes to resume from.

use anyhow::{Context, Result};
use candle_core::Tensor;

use crate::heads::{HeadKind, HeadMask};
use crate::kernels::{Anchors, KeyValues};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    /// Enough to resume under another mask.
    States,
    /// That, and the weights of cross-attention.
    CrossAttention,
    /// That, and every head's weights.
    Attention,
}

pub struct Recording {
    pub mask: HeadMask,
    pub source: Vec<u32>,
    pub target: Vec<u32>,
    /// An LSTM's encoder has no attention to record.
    pub(super) encoder: Option<StackRecord>,
    pub(super) decoder: StackRecord,
    pub(super) anchors: Anchors,
}

pub(super) struct StackRecord {
    pub blocks: Vec<BlockRecord>,
    pub output: Tensor,
}

#[derive(Clone)]
pub(super) struct BlockRecord {
    pub input: Tensor,
    /// The heads' outputs before their gates.
    pub context: Tensor,
    pub memory: KeyValues,
    /// Queries x heads x keys.
    pub weights: Option<Tensor>,
}

impl Recording {
    pub(super) fn side(&self, kind: HeadKind) -> Result<&StackRecord> {
        if kind == HeadKind::Encoder {
            self.encoder.as_ref().context("this encoder has no attention")
        } else {
            Ok(&self.decoder)
        }
    }
}
