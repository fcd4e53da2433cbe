//! The forward pass of an encoder or a decoder, over a batch of sequences with a mask each.
//!
//! The batch is one matrix, which grows on its way up: a segment that resumes from a recording joins it only at the
//! block where its mask first differs.

use std::ops::Range;

use anyhow::Result;

use super::block::{Block, Resume, Segment};
use crate::engine::heads::HeadMask;
use crate::engine::kernels::{Attended, Norm, consecutive, join_rows, rows_of};
use crate::engine::model::body::{BlockRecord, Embedding, Pass, Passed, StackRecord};

pub struct Stack {
    pub embedding: Embedding,
    pub blocks: Vec<Block>,
    pub final_norm: Option<Norm>,
}

impl Stack {
    /// Only segments that are not resumed can be captured.
    pub fn forward(&self, segments: Vec<Segment<'_>>, pass: Pass<'_>) -> Result<Passed> {
        let (mut segments, rows) = in_joining_order(segments);
        // `segments[..joined]` are in the batch so far. A resumed one joins at the block that it resumes at.
        let mut joined = segments.partition_point(|segment| segment.resume.is_none());
        let fresh = segments[..joined].iter().map(|segment| (segment.first_position, segment.tokens));
        let mut batch = (joined > 0).then(|| self.embedding.forward(fresh)).transpose()?;
        let mut captured = vec![Vec::new(); if pass.capture.is_some() { segments.len() } else { 0 }];
        for (index, block) in self.blocks.iter().enumerate() {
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
            while let Some(Segment { resume: Some(resume), tokens, .. }) = segments.get(joined)
                && resume.block == index
            {
                let recorded = &resume.record.blocks[index];
                inputs.push(recorded.input.narrow(0, 0, tokens.len())?);
                contexts.push(recorded.context.narrow(0, 0, tokens.len())?);
                joined += 1;
            }
            if joined > 0 {
                batch = Some(block.finish(&join_rows(&inputs)?, &contexts, &segments[..joined], pass)?);
            }
        }

        let mut outputs = Vec::new();
        if let Some(x) = batch {
            outputs.push(if let Some(norm) = &self.final_norm { norm.forward(&x)? } else { x });
        }
        // A segment that never joined has a mask that changes nothing in this stack.
        for Segment { resume, tokens, .. } in &segments[joined..] {
            outputs.extend(resume.map(|resume| resume.record.output.narrow(0, 0, tokens.len())).transpose()?);
        }
        let output = join_rows(&outputs)?;
        let record = |(blocks, rows)| Ok(StackRecord { blocks, output: rows_of(&output, rows)? });
        let records = captured.into_iter().zip(&rows).map(record).collect::<Result<_>>()?;
        Ok(Passed { output, rows, records })
    }

    /// The first block whose gates differ between two masks, or the number of blocks.
    pub fn first_difference(&self, one: &HeadMask, other: &HeadMask) -> usize {
        self.blocks.iter().take_while(|block| one.within(block.layer).eq(other.within(block.layer))).count()
    }

    pub fn resume<'a>(&self, record: &'a StackRecord, recorded_mask: &HeadMask, mask: &HeadMask) -> Resume<'a> {
        Resume { record, block: self.first_difference(recorded_mask, mask) }
    }
}

/// Sorts segments by the block at which they enter the batch, fresh ones first.
/// Also gives the rows that each will have there, by its position before the sort.
fn in_joining_order(segments: Vec<Segment<'_>>) -> (Vec<Segment<'_>>, Vec<Range<usize>>) {
    let mut numbered = Vec::from_iter(segments.into_iter().enumerate());
    numbered.sort_by_key(|(_, segment)| segment.resume.map(|resume| resume.block));
    let mut rows = vec![0..0; numbered.len()];
    for ((number, _), own) in numbered.iter().zip(consecutive(numbered.iter().map(|(_, segment)| segment.tokens.len())))
    {
        rows[*number] = own;
    }
    (numbered.into_iter().map(|(_, segment)| segment).collect(), rows)
}
