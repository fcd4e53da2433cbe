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

use super::cap::{Cap, first_largest};
use super::logits::ensure_finite;
use crate::engine::kernels::matrix::{Rows, even_ranges};
use crate::engine::kernels::product::{GROUP, Line, Packed};
use crate::engine::kernels::simd;

/// A piece is this many rows and groups. It stays in the level 2 cache beside its states and weights.
const PIECE_ROWS: usize = 96;
const PIECE_GROUPS: usize = 16;
/// A thread takes this many groups at a time. Their weights stay in the level 3 cache until all rows have had them.
const PART_GROUPS: usize = 8 * PIECE_GROUPS;

const NO_TOKEN: (u32, f32) = (0, f32::MIN);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Normaliser,
    AlsoBest,
}

/// Of one state's logits.
#[derive(Clone, Copy)]
pub struct Summary {
    pub log_normaliser: f64,
    /// The first of the likeliest tokens with its logit, if that was wanted.
    pub best: (u32, f32),
}

pub fn summaries(
    layer: &Packed,
    cap: Cap,
    states: Rows<'_>,
    wanted: Wanted,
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
        Ok(Summary { log_normaliser, best: by_part.iter().map(|part| part[row].best).fold(NO_TOKEN, first_largest) })
    };
    (0..states.count).map(of_row).collect()
}

fn runs_of(all: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> {
    let end = all.end;
    all.step_by(length).map(move |first| first..end.min(first + length))
}

/// For each state, over some groups of tokens.
fn summarise(layer: &Packed, cap: Cap, states: Rows<'_>, groups: Range<usize>, wanted: Wanted) -> Vec<Summary> {
    let mut sums = vec![RunningSums::EMPTY; states.count];
    let mut best = vec![NO_TOKEN; states.count];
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
        if wanted == Wanted::AlsoBest {
            for ((best, sums), row) in best.iter_mut().zip(&sums).zip(logits.chunks_exact(groups.len())) {
                // The sums know the largest logit, so only a piece that raises it is searched.
                if sums.top() > best.1 {
                    let tokens = (groups.start * GROUP) as u32..;
                    *best = tokens.zip(row.iter().flat_map(|line| line.0)).fold(*best, first_largest);
                }
            }
        }
    }
    sums.iter().zip(best).map(|(sums, best)| Summary { log_normaliser: sums.log_total(), best }).collect()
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

    fn top(&self) -> f32 {
        self.tops.0.into_iter().fold(f32::MIN, f32::max)
    }

    fn log_total(&self) -> f64 {
        let top = self.top();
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
