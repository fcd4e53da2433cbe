//! One block of a stack, in two halves: `attend` gives each head's output, and `finish` gates it and does the rest.
//!
//! A mask acts only in the second half, so a pass under a new mask can take the first from a recording.

use std::sync::Arc;

use anyhow::Result;
use candle_core::Tensor;

use crate::engine::heads::{HeadKind, HeadMask, LayerId};
use crate::engine::kernels::{
    Activation, Addition, Attended, Finish, KeyValues, Linear, Norm, Queries, Rotary, add, join_rows,
};
use crate::engine::model::body::{Capture, Donor, Gating, Heads, Pass, StackRecord};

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
    pub query_placing: Option<Placing>,
    pub key_placing: Option<Placing>,
    pub heads: Heads,
}

/// How a language model marks its queries, or its keys, with their positions.
pub struct Placing {
    /// Of each head apart, before it is turned.
    pub norm: Option<Norm>,
    pub rotary: Arc<Rotary>,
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
    /// Before the block, and on its output before that is added.
    Sandwich {
        before: Norm,
        after: Norm,
    },
}

/// The tokens that one sequence adds in a pass.
pub struct Segment<'a> {
    pub tokens: &'a [u32],
    pub first_position: usize,
    /// How many of the first tokens are read only for their keys and values, as a prompt's are. They get no output.
    pub silent: usize,
    pub mask: &'a HeadMask,
    pub donor: Option<&'a Donor>,
    /// One for each block. Those of cross-attention hold the source.
    pub memories: &'a mut [KeyValues],
    pub resume: Option<Resume<'a>>,
}

/// An earlier pass that had the same tokens at these positions and agrees up to the gates of `block`.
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
        // A recording needs every head's output, since a pass under another mask may resume from it.
        let unread_in = |segment: &Segment<'_>| match pass.capture {
            None => attending.heads.overwritten_by(segment.mask),
            Some(_) => Vec::new(),
        };
        let unread_heads = Vec::from_iter(segments.iter().map(unread_in));
        let sequences = segments.iter().zip(&unread_heads).map(|(segment, unread_heads)| Queries {
            count: segment.tokens.len(),
            first_position: segment.first_position,
            memory: &segment.memories[index],
            unread_heads,
        });
        let mut queries = attending.queries.forward(&x, Finish::Nothing)?;
        if let Some(placing) = &attending.query_placing {
            let runs = segments.iter().map(|segment| (segment.first_position, segment.tokens.len()));
            queries = placing.forward(&queries, runs)?;
        }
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
        let mut rows = attending.keys_and_values.forward(x, Finish::Nothing)?;
        if let Some(placing) = &attending.key_placing {
            let halves = rows.chunk(2, 1)?;
            let keys = placing.forward(&halves[0], additions.iter().map(|added| (added.kept, added.count)))?;
            rows = Tensor::cat(&[keys, halves[1].contiguous()?], 1)?;
        }
        KeyValues::extend(&attending.heads.attention, additions, &rows)
    }

    /// The block's output, from its input and the `contexts` that [`Block::attend`] gave for those rows.
    pub fn finish(
        &self,
        input: &Tensor,
        contexts: &[Tensor],
        segments: &[Segment<'_>],
        pass: Pass<'_>,
    ) -> Result<Tensor> {
        let x =
            match &self.heads {
                BlockHeads::Some(attending) => {
                    let sequences = segments.iter().map(|&Segment { tokens, first_position, mask, donor, .. }| {
                        Gating { positions: first_position..first_position + tokens.len(), mask, donor }
                    });
                    let context = attending.heads.gate(join_rows(contexts)?, sequences, pass.hook)?;
                    self.residual.leave(input, |finish| attending.heads.output.forward(&context, finish))?
                }
                BlockHeads::OnlyBias(bias) => self.residual.after_sum(input.broadcast_add(bias)?)?,
            };
        let Some(FeedForward { residual, up, activation, linear_up, down }) = &self.feed_forward else { return Ok(x) };
        let input = residual.enter(&x)?;
        let mut hidden = up.forward(&input, Finish::Activate(*activation))?;
        if let Some(linear_up) = linear_up {
            hidden = (hidden * linear_up.forward(&input, Finish::Nothing)?)?;
        }
        residual.leave(&x, |finish| down.forward_from(&hidden, Some(*activation), finish))
    }
}

impl Placing {
    /// `runs` gives each sequence's first position and its number of rows.
    fn forward(&self, x: &Tensor, runs: impl Iterator<Item = (usize, usize)>) -> Result<Tensor> {
        let positions = Vec::from_iter(runs.flat_map(|(first, count)| first..first + count));
        let Some(norm) = &self.norm else { return self.rotary.forward(x, positions) };
        let by_head = norm.forward(&x.reshape(((), self.rotary.head_width()))?)?;
        self.rotary.forward(&by_head.reshape(x.shape())?, positions)
    }
}

impl Residual {
    fn enter(&self, x: &Tensor) -> Result<Tensor> {
        match self {
            Self::NormBefore(before) | Self::Sandwich { before, .. } => before.forward(x),
            Self::NormAfter(_) => Ok(x.clone()),
        }
    }

    /// Adds the result of the block's `last_layer` to the block's `input`.
    fn leave(&self, input: &Tensor, last_layer: impl FnOnce(Finish<'_>) -> Result<Tensor>) -> Result<Tensor> {
        match self {
            Self::Sandwich { after, .. } => add(input, &after.forward(&last_layer(Finish::Nothing)?)?),
            Self::NormBefore(_) | Self::NormAfter(_) => self.after_sum(last_layer(Finish::Add(input))?),
        }
    }

    fn after_sum(&self, sum: Tensor) -> Result<Tensor> {
        if let Self::NormAfter(norm) = self { norm.forward(&sum) } else { Ok(sum) }
    }
}
