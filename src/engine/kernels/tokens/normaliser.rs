//! The log of the sum of a state's exponentiated logits, taken piece by piece as the product makes them.
//!
//! A piece is summed while it is still in cache, and then overwritten. The vocabulary is always cut in the same
//! places, and each of a group's 16 columns has a sum of its own, so no batch or thread count changes a bit.

use std::ops::Range;

use anyhow::Result;
use rayon::prelude::*;
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_vecmath::Exp;

use super::cap::Cap;
use super::leaders::Leaders;
use super::logits::{Candidate, ensure_finite};
use crate::engine::kernels::matrix::{Rows, even_ranges};
use crate::engine::kernels::product::{GROUP, Line, Packed};
use crate::engine::kernels::simd;

/// A piece is this many rows and groups. It stays in the level 2 cache beside its states and weights.
const PIECE_ROWS: usize = 96;
const PIECE_GROUPS: usize = 16;
/// A thread takes this many groups at a time. Their weights stay in the level 3 cache until all rows have had them.
const PART_GROUPS: usize = 8 * PIECE_GROUPS;

/// Of one state's logits.
pub struct Summary {
    pub log_normaliser: f64,
    leaders: Leaders,
}

impl Summary {
    pub fn log_prob(&self, logit: f32) -> f32 {
        (f64::from(logit) - self.log_normaliser) as f32
    }

    /// The likeliest tokens, best first. Of equals, the lower token wins.
    pub fn candidates(&self) -> Vec<Candidate> {
        self.leaders.best.iter().map(|&(token, logit)| Candidate { token, log_prob: self.log_prob(logit) }).collect()
    }
}

/// Each has `wanted` candidates.
pub fn summaries(
    layer: &Packed,
    cap: Cap,
    states: Rows<'_>,
    wanted: usize,
    proceed: &(dyn Fn() -> Result<()> + Sync),
) -> Result<Vec<Summary>> {
    let blocks = Vec::from_iter(even_ranges(states.count, PIECE_ROWS));
    let parts = Vec::from_iter(runs_of(0..layer.groups(), PART_GROUPS));
    let of_part = |groups: Range<usize>| {
        proceed()?;
        let of_block = |rows: &Range<usize>| summarise(layer, cap, states.slice(rows.clone()), groups.clone(), wanted);
        Ok(blocks.par_iter().flat_map_iter(of_block).collect())
    };
    let by_part: Vec<Vec<Summary>> = parts.into_par_iter().map(of_part).collect::<Result<_>>()?;
    let of_row = |row: usize| {
        let log_normaliser = log_sum_exp(by_part.iter().map(|part| part[row].log_normaliser));
        ensure_finite(log_normaliser as f32)?;
        let mut leaders = Leaders::new(wanted);
        for &(token, logit) in by_part.iter().flat_map(|part| &part[row].leaders.best) {
            leaders.offer(token, logit);
        }
        Ok(Summary { log_normaliser, leaders })
    };
    (0..states.count).map(of_row).collect()
}

fn runs_of(all: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> {
    let end = all.end;
    all.step_by(length).map(move |first| first..end.min(first + length))
}

/// For each state, over some groups of tokens.
fn summarise(layer: &Packed, cap: Cap, states: Rows<'_>, groups: Range<usize>, wanted: usize) -> Vec<Summary> {
    let mut sums = vec![RunningSums::EMPTY; states.count];
    let mut leaders = vec![Leaders::new(wanted); states.count];
    let mut scratch = vec![Line::default(); states.count * PIECE_GROUPS];
    for groups in runs_of(groups, PIECE_GROUPS) {
        let logits = &mut scratch[..states.count * groups.len()];
        layer.multiply_groups(states, groups.clone(), logits);
        cap.apply_in_place(bytemuck::cast_slice_mut(logits));
        // The last group may be padded.
        let padding = (groups.end * GROUP).saturating_sub(layer.outputs);
        for row in logits.chunks_exact_mut(groups.len()) {
            row[groups.len() - 1].0[GROUP - padding..].fill(f32::NEG_INFINITY);
        }
        simd::run(AddExponentials { sums: &mut sums, logits });
        for (leaders, row) in leaders.iter_mut().zip(logits.chunks_exact(groups.len())) {
            leaders.offer_all((groups.start * GROUP) as u32, bytemuck::cast_slice(row));
        }
    }
    sums.iter().zip(leaders).map(|(sums, leaders)| Summary { log_normaliser: sums.log_total(), leaders }).collect()
}

fn log_sum_exp(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let top = values.clone().fold(f64::MIN, f64::max);
    top + values.map(|value| (value - top).exp()).sum::<f64>().ln()
}

/// For each column of a group: the largest logit so far, and the sum of `exp(logit - top)`.
#[derive(Clone, Copy)]
struct RunningSums {
    tops: Line,
    sums: Line,
}

impl RunningSums {
    /// The tops are finite, so that a banned token, whose logit is minus infinity, adds 0.
    const EMPTY: Self = Self { tops: Line([f32::MIN; GROUP]), sums: Line([0.0; GROUP]) };

    fn log_total(&self) -> f64 {
        let top = self.tops.0.into_iter().fold(f32::MIN, f32::max);
        let columns = self.tops.0.into_iter().zip(self.sums.0);
        let total: f64 = columns.map(|(own_top, sum)| f64::from(sum * (own_top - top).exp())).sum();
        f64::from(top) + total.ln()
    }
}

/// `logits` has a row for each of `sums`.
struct AddExponentials<'a> {
    sums: &'a mut [RunningSums],
    logits: &'a [Line],
}

impl SimdOp for AddExponentials<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let ops = isa.f32();
        let rows = self.logits.chunks_exact(self.logits.len() / self.sums.len());
        for (RunningSums { tops, sums }, row) in self.sums.iter_mut().zip(rows) {
            for first in (0..GROUP / ops.len()).map(|vector| vector * ops.len()) {
                let old_top = ops.load(&tops.0[first..]);
                let mut top = old_top;
                for line in row {
                    top = ops.max(top, ops.load(&line.0[first..]));
                }
                let mut sum = ops.mul(ops.load(&sums.0[first..]), Exp::apply(isa, ops.sub(old_top, top)));
                for line in row {
                    sum = ops.add(sum, Exp::apply(isa, ops.sub(ops.load(&line.0[first..]), top)));
                }
                ops.store(top, &mut tops.0[first..]);
                ops.store(sum, &mut sums.0[first..]);
            }
        }
    }
}
