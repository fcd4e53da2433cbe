//! One block of a stack, in two halves: `attend` gives each head's output, and `finish` gates it and does the rest.
//!
//! A mask acts only in the second half, so a pass under a new mask can take the first from a recording.

use anyhow::Result;
use candle_core::Tensor;

use crate::engine::heads::{HeadKind, HeadMask, LayerId};
use crate::engine::kernels::{Activation, Addition, Attended, Finish, KeyValues, Linear, Norm, Queries, join_rows};
use crate::engine::model::body::{Capture, Heads, Pass, StackRecord};

/// One row of the grid, with the feed-forward block that follows it, if any.
pub struct Block {
    pub layer: LayerId,
    pub residual: Residual,
    pub heads: BlockHeads,
    pub feed_forward: Option<FeedForward>,
}

pub enum BlockHeads {
    Some(Box<Attending>),
    /// All have been removed, and only the output's bias is left.
    OnlyBias(Tensor),
}

pub struct Attending {
    pub queries: Linear,
    pub keys_and_values: Linear,
    pub heads: Heads,
}

pub struct FeedForward {
    pub residual: Residual,
    pub up: Linear,
    pub activation: Activation,
    /// Multiplies the activations, in gated models.
    pub linear_up: Option<Linear>,
    pub down: Linear,
}

/// Where a residual connection normalises.
pub enum Residual {
    NormBefore(Norm),
    NormAfter(Norm),
}

/// The tokens that one sequence adds in a pass.
pub struct Segment<'a> {
    pub tokens: &'a [u32],
    pub first_position: usize,
    pub mask: &'a HeadMask,
    /// One for each block. Those of cross-attention hold the source.
    pub memories: &'a mut [KeyValues],
    pub resume: Option<Resume<'a>>,
}

/// An earlier pass that began with the same tokens and agrees up to the gates of `block`.
#[derive(Clone, Copy)]
pub struct Resume<'a> {
    pub record: &'a StackRecord,
    pub block: usize,
}

impl Block {
    /// `index` is this block's place in its stack, and so among each segment's memories.
    pub fn attend(&self, x: &Tensor, index: usize, segments: &mut [Segment<'_>], pass: Pass<'_>) -> Result<Attended> {
        let BlockHeads::Some(attending) = &self.heads else {
            return Ok(Attended { context: x.clone(), weights: Vec::new() });
        };
        let is_cross = self.layer.kind == HeadKind::Cross;
        let x = self.residual.enter(x)?;
        if !is_cross {
            let additions = segments.iter_mut().map(|Segment { memories, first_position, tokens, .. }| Addition {
                store: &mut memories[index],
                kept: *first_position,
                count: tokens.len(),
            });
            self.remember(&x, additions.collect())?;
        }
        let sequences = segments.iter().map(|Segment { memories, first_position, tokens, .. }| Queries {
            count: tokens.len(),
            first_position: *first_position,
            memory: &memories[index],
        });
        let queries = attending.queries.forward(&x, Finish::Nothing)?;
        let keeps_weights = pass.capture >= Some(if is_cross { Capture::CrossAttention } else { Capture::Attention });
        let attended = attending.heads.attention.forward(&queries, &Vec::from_iter(sequences), keeps_weights)?;
        if self.layer.kind == HeadKind::Encoder && pass.capture.is_none() {
            // Nothing attends to these again, and the next block can reuse their memory.
            for segment in segments {
                segment.memories[index] = KeyValues::default();
            }
        }
        Ok(attended)
    }

    /// Computes the keys and values of the rows of `x`, and hands them out.
    pub fn remember(&self, x: &Tensor, additions: Vec<Addition<'_>>) -> Result<()> {
        let BlockHeads::Some(attending) = &self.heads else { return Ok(()) };
        KeyValues::extend(
            &attending.heads.attention,
            additions,
            &attending.keys_and_values.forward(x, Finish::Nothing)?,
        )
    }

    /// The block's output, from its input and the `contexts` that [`Block::attend`] gave for those rows.
    pub fn finish(
        &self,
        input: &Tensor,
        contexts: &[Tensor],
        segments: &[Segment<'_>],
        pass: Pass<'_>,
    ) -> Result<Tensor> {
        let x = self.residual.leave(match &self.heads {
            BlockHeads::Some(attending) => {
                let masks = segments.iter().map(|segment| (segment.tokens.len(), segment.mask));
                let context = attending.heads.gate(join_rows(contexts)?, masks, pass.edit)?;
                attending.heads.output.forward(&context, Finish::Add(input))?
            }
            BlockHeads::OnlyBias(bias) => input.broadcast_add(bias)?,
        })?;
        let Some(FeedForward { residual, up, activation, linear_up, down }) = &self.feed_forward else { return Ok(x) };
        let input = residual.enter(&x)?;
        let mut hidden = up.forward(&input, Finish::Activate(*activation))?;
        if let Some(linear_up) = linear_up {
            hidden = (hidden * linear_up.forward(&input, Finish::Nothing)?)?;
        }
        residual.leave(down.forward_from(&hidden, Some(*activation), Finish::Add(&x))?)
    }
}

impl Residual {
    fn enter(&self, x: &Tensor) -> Result<Tensor> {
        if let Self::NormBefore(norm) = self { norm.forward(x) } else { Ok(x.clone()) }
    }

    fn leave(&self, sum: Tensor) -> Result<Tensor> {
        if let Self::NormAfter(norm) = self { norm.forward(&sum) } else { Ok(sum) }
    }
}
