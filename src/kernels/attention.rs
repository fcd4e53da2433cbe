//! Attention over a batch of sequences of different lengths, with no padding.

use std::ops::Range;

use anyhow::{Result, bail};
use candle_core::{Device, Tensor};
use rayon::prelude::*;
use rten_simd::{Isa, SimdOp};
use rten_vecmath::Softmax;

use super::key_values::{Form, KeyValues, Packed};
use super::product::{GROUP, multiply};
use super::rows::{Rows, even_ranges, with_rows};
use super::{Backend, simd};

/// Queries are taken this many at a time, so that threads can share one long sentence.
const QUERIES_AT_ONCE: usize = 24;

/// What is added to a score for the distance from the query to the key.
#[derive(Clone)]
pub struct PositionBias {
    /// For each head, the distances `-reach..=reach`.
    pub by_head: Vec<Vec<f32>>,
    pub reach: usize,
}

impl PositionBias {
    /// The bias of each key, from key 0.
    pub(super) fn for_query(&self, head: usize, position: usize) -> &[f32] {
        &self.by_head[head][self.reach - position..]
    }
}

pub struct Attention {
    pub heads: usize,
    pub head_width: usize,
    pub scale: f32,
    pub is_causal: bool,
    pub bias: Option<PositionBias>,
    pub backend: Backend,
}

/// The next `count` rows of a batch, which belong to one sequence.
pub struct Queries<'a> {
    pub count: usize,
    pub first_position: usize,
    pub memory: &'a KeyValues,
}

pub struct Attended {
    /// One row a query, with the heads side by side.
    pub context: Tensor,
    /// If asked for: queries x heads x keys, for each sequence, on the CPU.
    pub weights: Vec<Tensor>,
}

/// Some queries of one sequence, and where their results go.
struct Task<'a> {
    rows: Range<usize>,
    first_position: usize,
    memory: &'a Packed,
    context: &'a mut [f32],
    weights: &'a mut [f32],
}

impl Attention {
    pub fn forward(&self, queries: &Tensor, sequences: &[Queries<'_>], keep_weights: bool) -> Result<Attended> {
        match self.backend {
            Backend::Tuned => self.tuned(queries, sequences, keep_weights),
            Backend::Differentiable(_) => {
                let attended = self.tuned(queries, sequences, true)?;
                let context = self.with_gradient(&attended, queries, sequences)?;
                Ok(Attended { context, weights: if keep_weights { attended.weights } else { Vec::new() } })
            }
            Backend::Plain(_) | Backend::PlainTraining(..) => self.plain(queries, sequences, keep_weights),
        }
    }

    fn tuned(&self, queries: &Tensor, sequences: &[Queries<'_>], keep_weights: bool) -> Result<Attended> {
        let width = self.heads * self.head_width;
        let mut context = vec![0.0; queries.elem_count()];
        let mut kept = vec![Vec::new(); if keep_weights { sequences.len() } else { 0 }];
        let (mut tasks, mut free_context, mut free_kept, mut row) = (Vec::new(), &mut context[..], kept.iter_mut(), 0);
        for sequence in sequences {
            let Form::Packed(memory) = &sequence.memory.0 else { bail!("attention has no keys") };
            let mut free_weights = free_kept.next().map_or(&mut [][..], |kept| {
                kept.resize(sequence.count * self.heads * memory.len, 0.0);
                kept
            });
            for part in even_ranges(sequence.count, QUERIES_AT_ONCE) {
                tasks.push(Task {
                    rows: row + part.start..row + part.end,
                    first_position: sequence.first_position + part.start,
                    memory,
                    context: free_context.split_off_mut(..part.len() * width).unwrap_or_default(),
                    weights: free_weights.split_off_mut(..part.len() * self.heads * memory.len).unwrap_or_default(),
                });
            }
            row += sequence.count;
        }
        with_rows(queries, |queries| {
            tasks.into_par_iter().for_each_init(Vec::new, |scratch, task| self.attend(queries, task, scratch));
        })?;
        let shaped = |(kept, sequence): (Vec<f32>, &Queries<'_>)| {
            Tensor::from_vec(kept, (sequence.count, self.heads, ()), &Device::Cpu)
        };
        Ok(Attended {
            context: Tensor::from_vec(context, queries.shape(), &Device::Cpu)?,
            weights: kept.into_iter().zip(sequences).map(shaped).collect::<Result<_, _>>()?,
        })
    }

    fn attend(&self, queries: Rows<'_>, task: Task<'_>, scratch: &mut Vec<f32>) {
        let Task { rows, first_position, memory, context, weights } = task;
        let (count, queries) = (rows.len(), queries.slice(rows));
        let visible = if self.is_causal { first_position + count } else { memory.len };
        let (stride, mixed_stride) = (visible.next_multiple_of(GROUP), self.head_width.next_multiple_of(GROUP));
        scratch.resize(count * (stride + mixed_stride), 0.0);
        let (scores, mixed) = scratch.split_at_mut(count * stride);
        for head in 0..self.heads {
            let columns = head * self.head_width..(head + 1) * self.head_width;
            multiply(queries.columns(columns.clone()), memory.keys_of(head, visible), scores);
            simd::run(Weigh { attention: self, head, first_position, visible, scores, stride });
            let shares = Rows { data: scores, stride, count, width: visible };
            multiply(shares, memory.values_of(head), mixed);
            for (context, mixed) in context.chunks_exact_mut(queries.width).zip(mixed.chunks_exact(mixed_stride)) {
                context[columns.clone()].copy_from_slice(&mixed[..self.head_width]);
            }
            for (row, kept) in weights.chunks_exact_mut(self.heads * memory.len).enumerate() {
                kept[head * memory.len..][..visible].copy_from_slice(shares.row(row));
            }
        }
    }
}

/// Turns one head's scores into weights.
struct Weigh<'a> {
    attention: &'a Attention,
    head: usize,
    first_position: usize,
    visible: usize,
    scores: &'a mut [f32],
    stride: usize,
}

impl SimdOp for Weigh<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let Attention { scale, is_causal, bias, .. } = self.attention;
        for (position, scores) in (self.first_position..).zip(self.scores.chunks_exact_mut(self.stride)) {
            let (seen, unseen) = scores.split_at_mut(if *is_causal { position + 1 } else { self.visible });
            seen.iter_mut().for_each(|score| *score *= scale);
            if let Some(bias) = bias {
                seen.iter_mut().zip(bias.for_query(self.head, position)).for_each(|(score, bias)| *score += bias);
            }
            Softmax::new_mut(seen).eval(isa);
            unseen.fill(0.0);
        }
    }
}
