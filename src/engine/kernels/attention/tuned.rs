//! The tuned form of attention: no padding, and each thread takes a run of queries of one sequence.

use std::ops::Range;

use anyhow::Result;
use candle_core::{Device, Tensor};
use rayon::prelude::*;
use rten_simd::functional::simd_map;
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_vecmath::{Softmax, Tanh};

use super::key_values::Packed;
use super::{Attended, Attention, Queries};
use crate::engine::kernels::matrix::{Rows, add_to, even_ranges, with_rows};
use crate::engine::kernels::product::{GROUP, multiply};
use crate::engine::kernels::simd;

/// Queries are taken this many at a time, so that threads can share one long sentence.
const QUERIES_AT_ONCE: usize = 24;

/// Some queries of one sequence, and where their results go.
struct QueryRun<'a> {
    rows: Range<usize>,
    first_position: usize,
    memory: &'a Packed,
    skipped_heads: &'a [usize],
    context: &'a mut [f32],
    weights: &'a mut [f32],
}

impl Attention {
    pub(super) fn tuned(&self, queries: &Tensor, sequences: &[Queries<'_>], keep_weights: bool) -> Result<Attended> {
        let width = self.heads * self.head_width;
        let mut context = vec![0.0; queries.elem_count()];
        let mut kept = vec![Vec::new(); if keep_weights { sequences.len() } else { 0 }];
        // Each run is cut its own part of the outputs, so that threads write without a lock.
        let (mut free_context, mut free_kept) = (&mut context[..], kept.iter_mut());
        let mut runs = Vec::new();
        let mut row = 0;
        for sequence in sequences {
            let memory = sequence.memory.packed()?;
            let mut free_weights = free_kept.next().map_or(&mut [][..], |kept| {
                kept.resize(sequence.count * self.heads * memory.len, 0.0);
                kept
            });
            for part in even_ranges(sequence.count, QUERIES_AT_ONCE) {
                runs.push(QueryRun {
                    rows: row + part.start..row + part.end,
                    first_position: sequence.first_position + part.start,
                    memory,
                    skipped_heads: if keep_weights { &[] } else { sequence.unread_heads },
                    context: free_context.split_off_mut(..part.len() * width).unwrap_or_default(),
                    weights: free_weights.split_off_mut(..part.len() * self.heads * memory.len).unwrap_or_default(),
                });
            }
            row += sequence.count;
        }
        with_rows(queries, |queries| {
            runs.into_par_iter().for_each_init(Vec::new, |scratch, run| self.attend(queries, run, scratch));
        })?;
        let shaped = |(kept, sequence): (Vec<f32>, &Queries<'_>)| {
            Tensor::from_vec(kept, (sequence.count, self.heads, ()), &Device::Cpu)
        };
        Ok(Attended {
            context: Tensor::from_vec(context, queries.shape(), &Device::Cpu)?,
            weights: kept.into_iter().zip(sequences).map(shaped).collect::<Result<_, _>>()?,
        })
    }

    fn attend(&self, queries: Rows<'_>, run: QueryRun<'_>, scratch: &mut Vec<f32>) {
        let QueryRun { rows, first_position, memory, skipped_heads, context, weights } = run;
        let count = rows.len();
        let queries = queries.slice(rows);
        let visible = if self.is_causal { first_position + count } else { memory.len };
        let (stride, mixed_stride) = (visible.next_multiple_of(GROUP), self.head_width.next_multiple_of(GROUP));
        scratch.resize(count * (stride + mixed_stride), 0.0);
        let (scores, mixed) = scratch.split_at_mut(count * stride);
        for head in (0..self.heads).filter(|head| !skipped_heads.contains(head)) {
            let columns = head * self.head_width..(head + 1) * self.head_width;
            let key_head = head / self.sharing();
            multiply(queries.columns(columns.clone()), memory.keys_of(key_head, visible), scores, stride);
            simd::run(Weigh { attention: self, head, first_position, visible, scores, stride });
            let shares = Rows { data: scores, stride, count, width: visible };
            multiply(shares, memory.values_of(key_head), mixed, mixed_stride);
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
        let Attention { scale, score_cap, bias, .. } = self.attention;
        for (position, scores) in (self.first_position..).zip(self.scores.chunks_exact_mut(self.stride)) {
            let keys = self.attention.seen_keys(position, self.visible);
            scores[..keys.start].fill(0.0);
            scores[keys.end..].fill(0.0);
            let seen = &mut scores[keys.clone()];
            seen.iter_mut().for_each(|score| *score *= scale);
            if let Some(cap) = *score_cap {
                cap_softly(isa, seen, cap);
            }
            if let Some(bias) = bias {
                add_to(seen, &bias.for_query(self.head, position)[keys.start..]);
            }
            Softmax::new_mut(seen).eval(isa);
        }
    }
}

#[inline(always)]
fn cap_softly<I: Isa>(isa: I, scores: &mut [f32], cap: f32) {
    let ops = isa.f32();
    let (inverse, cap) = (ops.splat(cap.recip()), ops.splat(cap));
    simd_map(
        ops,
        scores,
        #[inline(always)]
        |score| ops.mul(Tanh {}.eval(isa, ops.mul(score, inverse)), cap),
    );
}
