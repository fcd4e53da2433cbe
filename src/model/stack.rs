//! The forward pass of an encoder or a decoder, over a batch of sequences with a mask each.

use std::ops::Range;

use anyhow::Result;
use candle_core::Tensor;

use super::embedding::Embedding;
use super::heads::{Attending, Heads};
use super::recording::{BlockRecord, Keep, StackRecord};
use crate::control::Control;
use crate::heads::{HeadKind, HeadMask, LayerId};
use crate::kernels::{Activation, Additions, Finish, KeyValues, Linear, Norm, Queries};

pub(super) struct Stack {
    pub embedding: Embedding,
    pub blocks: Vec<Block>,
    pub final_norm: Option<Norm>,
}

/// One row of the grid, with the feed-forward block that follows it, if any.
pub(super) struct Block {
    pub layer: LayerId,
    pub residual: Residual,
    pub heads: Heads,
    pub feed_forward: Option<FeedForward>,
}

pub(super) struct FeedForward {
    pub residual: Residual,
    pub up: Linear,
    pub activation: Activation,
    /// Multiplies the activations, in gated models.
    pub linear_up: Option<Linear>,
    pub down: Linear,
}

/// Where a residual connection normalises.
pub(super) enum Residual {
    NormBefore(Norm),
    NormAfter(Norm),
}

/// The tokens that one sequence adds in a pass.
pub(super) struct Segment<'a> {
    pub tokens: &'a [u32],
    pub first_position: usize,
    pub mask: &'a HeadMask,
    /// One for each block. Those of cross-attention hold the source.
    pub memories: &'a mut [KeyValues],
    pub resume: Option<Resume<'a>>,
}

/// An earlier pass that began with the same tokens and agrees up to the gates of `block`.
#[derive(Clone, Copy)]
pub(super) struct Resume<'a> {
    pub record: &'a StackRecord,
    pub block: usize,
}

pub(super) type Gate<'a> = dyn Fn(LayerId, &Attending, Tensor) -> Result<Tensor> + 'a;

pub(super) struct Passed {
    pub output: Tensor,
    /// Each segment's rows of `output`.
    pub rows: Vec<Range<usize>>,
    /// One for each segment, if asked for.
    pub records: Vec<StackRecord>,
}

impl Stack {
    /// Only segments that are not resumed can be recorded.
    pub fn forward(&self, segments: Vec<Segment<'_>>, keep: Option<Keep>, control: &dyn Control) -> Result<Passed> {
        self.forward_gated(segments, keep, &|_, _, context| Ok(context), control)
    }

    /// `gate` may change the heads' outputs further, after the masks have.
    pub fn forward_gated(
        &self,
        segments: Vec<Segment<'_>>,
        keep: Option<Keep>,
        gate: &Gate<'_>,
        control: &dyn Control,
    ) -> Result<Passed> {
        // Segments join the batch at the block that they resume from, so the earliest come first.
        let mut numbered: Vec<_> = segments.into_iter().enumerate().collect();
        numbered.sort_by_key(|(_, segment)| segment.resume.map(|resume| resume.block));
        let (mut rows, mut next) = (vec![0..0; numbered.len()], 0);
        for (number, segment) in &numbered {
            rows[*number] = next..next + segment.tokens.len();
            next += segment.tokens.len();
        }
        let mut segments: Vec<_> = numbered.into_iter().map(|(_, segment)| segment).collect();

        let mut joined = segments.partition_point(|segment| segment.resume.is_none());
        let fresh = segments[..joined].iter().map(|segment| (segment.first_position, segment.tokens));
        let mut x = (joined > 0).then(|| self.embedding.forward(fresh)).transpose()?;
        let mut records = vec![Vec::new(); if keep.is_some() { segments.len() } else { 0 }];
        for (index, block) in self.blocks.iter().enumerate() {
            control.proceed()?;
            let (mut inputs, mut contexts) = (Vec::new(), Vec::new());
            if let Some(x) = x.take() {
                let (context, mut weights) = block.attend(&x, index, &mut segments[..joined], keep)?;
                for ((record, segment), rows) in records.iter_mut().zip(&segments).zip(&rows) {
                    let (input, context) = (rows_of(&x, rows)?, rows_of(&context, rows)?);
                    record.push(BlockRecord {
                        input,
                        context,
                        memory: segment.memories[index].clone(),
                        weights: weights.next(),
                    });
                }
                inputs.push(x);
                contexts.push(context);
            }
            while let Some(Segment { resume: Some(resume), tokens, .. }) = segments.get(joined)
                && resume.block == index
            {
                let recorded = &resume.record.blocks[index];
                inputs.push(recorded.input.narrow(0, 0, tokens.len())?);
                contexts.push(recorded.context.narrow(0, 0, tokens.len())?);
                joined += 1;
            }
            if joined > 0 {
                let input = join_rows(&inputs)?;
                let sum = match &block.heads {
                    Heads::Some(heads) => {
                        let context = gate(
                            block.layer,
                            heads,
                            masked(block.layer, heads, join_rows(&contexts)?, &segments[..joined])?,
                        )?;
                        heads.output.forward(&context, Finish::Add(&input))?
                    }
                    Heads::None(bias) => input.broadcast_add(bias)?,
                };
                x = Some(block.finish(sum)?);
            }
        }

        let mut outputs = Vec::new();
        if let Some(x) = x {
            outputs.push(self.final_norm.as_ref().map_or(Ok(x.clone()), |norm| norm.forward(&x))?);
        }
        // What is left resumes past the last block: its mask changes nothing in this stack.
        for segment in &segments[joined..] {
            outputs.extend(
                segment.resume.map(|resume| resume.record.output.narrow(0, 0, segment.tokens.len())).transpose()?,
            );
        }
        let output = join_rows(&outputs)?;
        let records = records
            .into_iter()
            .zip(&rows)
            .map(|(blocks, rows)| Ok(StackRecord { blocks, output: rows_of(&output, rows)? }));
        let records = records.collect::<Result<_>>()?;
        Ok(Passed { output, rows, records })
    }

    /// The first block whose gates differ between two masks, or the number of blocks.
    pub fn first_difference(&self, one: &HeadMask, other: &HeadMask) -> usize {
        self.blocks.iter().take_while(|block| one.within(block.layer).eq(other.within(block.layer))).count()
    }
}

impl Block {
    /// Each head's output before its gate, and each segment's weights if they are to be kept.
    fn attend(
        &self,
        x: &Tensor,
        index: usize,
        segments: &mut [Segment<'_>],
        keep: Option<Keep>,
    ) -> Result<(Tensor, impl Iterator<Item = Tensor> + use<>)> {
        let Heads::Some(heads) = &self.heads else { return Ok((x.clone(), Vec::new().into_iter())) };
        let x = self.residual.enter(x)?;
        if self.layer.kind != HeadKind::Cross {
            let targets = segments
                .iter_mut()
                .map(|segment| (&mut segment.memories[index], segment.first_position, segment.tokens.len()));
            self.remember(&x, targets.collect())?;
        }
        let sequences: Vec<_> = segments
            .iter()
            .map(|segment| Queries {
                count: segment.tokens.len(),
                first_position: segment.first_position,
                memory: &segment.memories[index],
            })
            .collect();
        let attended = heads.attention.forward(
            &heads.queries.forward(&x, Finish::Nothing)?,
            &sequences,
            keep == Some(Keep::Attention) || (keep == Some(Keep::CrossAttention) && self.layer.kind == HeadKind::Cross),
        )?;
        if self.layer.kind == HeadKind::Encoder && keep.is_none() {
            // Nothing attends to these again, and the next block can reuse their memory.
            segments.iter_mut().for_each(|segment| segment.memories[index] = KeyValues::default());
        }
        Ok((attended.context, attended.weights.into_iter()))
    }

    /// Adds the keys and values of the rows of `x` to `targets`, as [`KeyValues::extend`] takes them.
    pub fn remember(&self, x: &Tensor, targets: Additions<'_>) -> Result<()> {
        let Heads::Some(heads) = &self.heads else { return Ok(()) };
        KeyValues::extend(&heads.attention, targets, &heads.keys_and_values.forward(x, Finish::Nothing)?)
    }

    /// From the sum of the block's input and its attention.
    fn finish(&self, sum: Tensor) -> Result<Tensor> {
        let x = self.residual.leave(sum)?;
        let Some(feed_forward) = &self.feed_forward else { return Ok(x) };
        let input = feed_forward.residual.enter(&x)?;
        let mut hidden = feed_forward.up.forward(&input, Finish::Activate(feed_forward.activation))?;
        if let Some(linear_up) = &feed_forward.linear_up {
            hidden = (hidden * linear_up.forward(&input, Finish::Nothing)?)?;
        }
        feed_forward.residual.leave(feed_forward.down.forward_from(
            &hidden,
            Some(feed_forward.activation),
            Finish::Add(&x),
        )?)
    }
}

fn masked(layer: LayerId, heads: &Attending, context: Tensor, segments: &[Segment<'_>]) -> Result<Tensor> {
    let (mut closed, mut first) = (Vec::new(), 0);
    for segment in segments {
        let rows = first..first + segment.tokens.len();
        first = rows.end;
        closed.extend(
            segment.mask.within(layer).filter_map(|head| Some((rows.clone(), heads.kept.binary_search(&head).ok()?))),
        );
    }
    heads.attention.gate(context, &closed)
}

impl Residual {
    fn enter(&self, x: &Tensor) -> Result<Tensor> {
        if let Self::NormBefore(norm) = self { norm.forward(x) } else { Ok(x.clone()) }
    }

    fn leave(&self, sum: Tensor) -> Result<Tensor> {
        if let Self::NormAfter(norm) = self { norm.forward(&sum) } else { Ok(sum) }
    }
}

pub(super) fn rows_of(matrix: &Tensor, rows: &Range<usize>) -> Result<Tensor> {
    Ok(matrix.narrow(0, rows.start, rows.len())?)
}

pub(super) fn join_rows(matrices: &[Tensor]) -> Result<Tensor> {
    Ok(Tensor::cat(matrices, 0)?)
}
