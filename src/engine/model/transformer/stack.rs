//! The forward pass of an encoder or a decoder, over a batch of sequences with a mask each.
//!
//! The batch is one matrix, which grows on its way up: a segment that resumes from a recording joins it only at the
//! block where its mask first differs. After the last self-attention it shrinks, to the rows whose output is wanted.

use std::ops::Range;

use anyhow::{Context, Result};
use candle_core::Tensor;

use super::block::{Block, BlockHeads, Resume, Segment};
use crate::engine::heads::{HeadKind, HeadMask, LayerId};
use crate::engine::kernels::{Attended, Norm, consecutive, join_rows, pick, rows_of};
use crate::engine::model::body::{BlockRecord, Embedding, Heads, Pass, Passed, StackRecord};

pub struct Stack {
    pub embedding: Embedding,
    pub blocks: Vec<Block>,
    pub final_norm: Option<Norm>,
}

impl Stack {
    /// Only segments that are not resumed can be captured.
    pub fn forward(&self, segments: Vec<Segment<'_>>, pass: Pass<'_>) -> Result<Passed> {
        self.forward_through(self.blocks.len(), segments, pass)
    }

    /// Through the first `depth` blocks and the final norm. A resumed segment's record must be of that depth.
    pub fn forward_through(&self, depth: usize, segments: Vec<Segment<'_>>, pass: Pass<'_>) -> Result<Passed> {
        let (numbers, mut segments) = in_joining_order(segments);
        let rows = rows_by_number(&numbers, &segments);
        // `segments[..joined]` are in the batch so far. A resumed one joins at the block that it resumes at.
        let mut joined = segments.partition_point(|segment| segment.resume.is_none());
        let fresh = segments[..joined].iter().map(|segment| (segment.first_position, segment.tokens));
        let mut batch = (joined > 0).then(|| self.embedding.forward(fresh)).transpose()?;
        let mut captured = vec![Vec::new(); if pass.capture.is_some() { segments.len() } else { 0 }];
        let first_positions = Vec::from_iter(segments.iter().map(|segment| segment.first_position));
        // A recording has every row in every block.
        let needs_all_rows = |block: &Block| pass.capture.is_some() || block.layer.kind != HeadKind::Cross;
        let last_with_all_rows = self.blocks.iter().rposition(needs_all_rows);
        for (index, block) in self.blocks[..depth].iter().enumerate() {
            pass.control.proceed()?;
            let mut inputs = Vec::new();
            let mut contexts = Vec::new();
            if let Some(x) = batch.take() {
                let Attended { context, weights } = block.attend(&x, index, &mut segments[..joined], pass)?;
                let mut weights = weights.into_iter();
                for ((blocks, segment), rows) in captured.iter_mut().zip(&segments).zip(&rows) {
                    blocks.push(BlockRecord {
                        layer: block.layer,
                        input: rows_of(&x, rows)?,
                        context: rows_of(&context, rows)?,
                        memory: segment.memories[index].clone(),
                        weights: weights.next(),
                    });
                }
                inputs.push(x);
                contexts.push(context);
            }
            if Some(index) == last_with_all_rows {
                drop_silent(&mut segments, joined, inputs.iter_mut().chain(&mut contexts))?;
            }
            while let Some(Segment { resume: Some(resume), tokens, first_position, .. }) = segments.get(joined)
                && resume.block == index
            {
                let recorded = &resume.record.blocks[index];
                let first_row = first_position - resume.record.first_position;
                inputs.push(recorded.input.narrow(0, first_row, tokens.len())?);
                contexts.push(recorded.context.narrow(0, first_row, tokens.len())?);
                joined += 1;
            }
            if joined > 0 {
                batch = Some(block.finish(&join_rows(&inputs)?, &contexts, &segments[..joined], pass)?);
            }
        }

        let mut outputs = Vec::new();
        if let Some(x) = batch {
            outputs.push(self.normed(x)?);
        }
        // A segment that never joined has a mask that changes nothing in this stack.
        for Segment { resume, tokens, first_position, .. } in &segments[joined..] {
            if let Some(Resume { record, .. }) = resume {
                outputs.push(record.output.narrow(0, first_position - record.first_position, tokens.len())?);
            }
        }
        let output = join_rows(&outputs)?;
        let rows = rows_by_number(&numbers, &segments);
        let mut records = Vec::new();
        for ((blocks, rows), first_position) in captured.into_iter().zip(&rows).zip(first_positions) {
            records.push(StackRecord { first_position, blocks, output: rows_of(&output, rows)? });
        }
        Ok(Passed { output, rows, records })
    }

    pub fn block(&self, layer: LayerId) -> Result<&Block> {
        self.blocks.iter().find(|block| block.layer == layer).context("the model has no such layer")
    }

    /// A decoder's output after each layer but the last, for the rows that the record has an output for.
    pub fn early_outputs(&self, record: &StackRecord) -> Result<Vec<Tensor>> {
        let steps = record.output.dim(0)?;
        // A layer begins with its self-attention, whose input is what the layer below gave.
        let later_layers = record.blocks.iter().filter(|block| block.layer.kind == HeadKind::Decoder).skip(1);
        let output_below = |BlockRecord { input, .. }: &BlockRecord| {
            // A language model's rows begin in the prompt.
            self.normed(input.narrow(0, input.dim(0)? - steps, steps)?)
        };
        later_layers.map(output_below).collect()
    }

    fn normed(&self, x: Tensor) -> Result<Tensor> {
        if let Some(norm) = &self.final_norm { norm.forward(&x) } else { Ok(x) }
    }

    /// `None` if all of the layer's heads were removed.
    pub fn heads(&self, layer: LayerId) -> Option<&Heads> {
        match &self.block(layer).ok()?.heads {
            BlockHeads::Some(attending) => Some(&attending.heads),
            BlockHeads::OnlyBias(_) => None,
        }
    }

    /// The first block whose gates differ between two masks, or the number of blocks.
    pub fn first_difference(&self, one: &HeadMask, other: &HeadMask) -> usize {
        self.blocks.iter().take_while(|block| one.within(block.layer).eq(other.within(block.layer))).count()
    }

    pub fn resume<'a>(&self, record: &'a StackRecord, recorded_mask: &HeadMask, mask: &HeadMask) -> Resume<'a> {
        Resume { record, block: self.first_difference(recorded_mask, mask) }
    }
}

/// Sorts segments by the block at which they enter the batch, fresh ones first. Also gives each one's place before that.
fn in_joining_order(segments: Vec<Segment<'_>>) -> (Vec<usize>, Vec<Segment<'_>>) {
    let mut numbered = Vec::from_iter(segments.into_iter().enumerate());
    numbered.sort_by_key(|(_, segment)| segment.resume.map(|resume| resume.block));
    numbered.into_iter().unzip()
}

/// Each segment's rows of the batch, in the order in which the segments were given.
fn rows_by_number(numbers: &[usize], segments: &[Segment<'_>]) -> Vec<Range<usize>> {
    let mut rows = vec![0..0; numbers.len()];
    for (&number, own) in numbers.iter().zip(consecutive(segments.iter().map(|segment| segment.tokens.len()))) {
        rows[number] = own;
    }
    rows
}

/// Takes the silent tokens out of all `segments`, and out of `matrices`, which have the rows of the first `joined`.
fn drop_silent<'m>(
    segments: &mut [Segment<'_>],
    joined: usize,
    matrices: impl Iterator<Item = &'m mut Tensor>,
) -> Result<()> {
    if segments.iter().all(|segment| segment.silent == 0) {
        return Ok(());
    }
    let rows = consecutive(segments[..joined].iter().map(|segment| segment.tokens.len()));
    let wanted = rows.zip(&*segments).flat_map(|(rows, segment)| rows.skip(segment.silent));
    let wanted = Vec::from_iter(wanted.map(|row| row as u32));
    for matrix in matrices {
        *matrix = pick(matrix, wanted.clone())?;
    }
    for segment in segments {
        let silent = std::mem::take(&mut segment.silent);
        segment.tokens = &segment.tokens[silent..];
        segment.first_position += silent;
    }
    Ok(())
}
