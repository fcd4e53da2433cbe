//! The tuned form of the gains. A thread projects a run of keys, head by head, and then measures each key against four
//! queries at a time. A part exists only in registers, two vectors of it at once.

use std::array::from_fn;
use std::ops::Range;

use anyhow::Result;
use bytemuck::{cast_slice, cast_slice_mut};
use candle_core::Tensor;
use rayon::prelude::*;
use rten_simd::ops::{BitOps, FloatOps, NumOps};
use rten_simd::{Isa, SimdOp};

use super::Parts;
use crate::common::control::Control;
use crate::engine::kernels::matrix::{Rows, even_ranges, with_both, with_rows};
use crate::engine::kernels::product::{GROUP, Line, Packed};
use crate::engine::kernels::simd;

/// Their projections stay in the level 2 cache, and the projection's weights are read once for all of them.
const KEYS_AT_ONCE: usize = 36;
/// These fill the sixteen registers of AVX2.
const TILE_QUERIES: usize = 4;
const TILE_VECTORS: usize = 2;

/// Rows that are padded with zeros to whole tiles. Zeros add nothing to a gain.
struct Padded {
    lines: Vec<Line>,
    lines_per_row: usize,
}

impl Padded {
    fn zeros(rows: usize, width: usize) -> Self {
        let lines_per_row = width.div_ceil(GROUP).next_multiple_of(TILE_VECTORS);
        Self { lines: vec![Line::default(); rows * lines_per_row], lines_per_row }
    }

    fn of(matrix: &Tensor) -> Result<Self> {
        with_rows(matrix, |rows| {
            let mut padded = Self::zeros(rows.count, rows.width);
            for (index, row) in padded.rows_mut().enumerate() {
                row[..rows.width].copy_from_slice(rows.row(index));
            }
            padded
        })
    }

    fn rows(&self, rows: Range<usize>) -> &[f32] {
        cast_slice(&self.lines[rows.start * self.lines_per_row..rows.end * self.lines_per_row])
    }

    fn row(&self, row: usize) -> &[f32] {
        self.rows(row..row + 1)
    }

    fn rows_mut(&mut self) -> impl Iterator<Item = &mut [f32]> {
        self.lines.chunks_exact_mut(self.lines_per_row).map(cast_slice_mut)
    }
}

impl Parts<'_> {
    /// Keys x queries. A query's own key is measured against its row of `own_targets`, if there are any.
    pub(super) fn tuned_gains(
        &self,
        projection: &Packed,
        own_targets: Option<&Tensor>,
        control: &dyn Control,
    ) -> Result<Vec<f32>> {
        let (queries, heads, keys) = self.weights.dims3()?;
        let used_heads = Vec::from_iter((0..heads).filter(|&head| self.factors[head] != 0.0));
        if used_heads.is_empty() {
            return Ok(vec![0.0; keys * queries]);
        }
        let targets = Padded::of(self.output)?;
        let own_targets = own_targets.map(Padded::of).transpose()?;
        let weights = self.weights.flatten_to(1)?;
        let measure = |keys: Range<usize>| {
            control.proceed()?;
            with_both(&weights, self.values, |weights, values| {
                simd::run(KeyRun {
                    parts: self,
                    used_heads: &used_heads,
                    weights,
                    projected: &self.project(values.slice(keys.clone()), projection, &used_heads),
                    keys,
                    targets: &targets,
                    own_targets: own_targets.as_ref(),
                })
            })
        };
        let runs = Vec::from_iter(even_ranges(keys, KEYS_AT_ONCE));
        Ok(runs.into_par_iter().map(measure).collect::<Result<Vec<_>>>()?.concat())
    }

    /// For each key, a row for each used head: its value through that head's slice of the projection, and the norm.
    fn project(&self, values: Rows<'_>, projection: &Packed, used_heads: &[usize]) -> Padded {
        let head_width = values.width / self.factors.len();
        let mut projected = Padded::zeros(values.count * used_heads.len(), projection.outputs);
        let lines_per_row = projected.lines_per_row;
        for (place, head) in used_heads.iter().enumerate() {
            let inputs = head * head_width..(head + 1) * head_width;
            let out = &mut projected.lines[place * lines_per_row..];
            projection.multiply_inputs(values, inputs, out, used_heads.len() * lines_per_row);
        }
        if let Some(norm) = self.norm {
            projected.rows_mut().for_each(|row| norm.centre_and_scale(&mut row[..projection.outputs]));
        }
        projected
    }
}

/// Gives the gains of some keys, each for all queries.
struct KeyRun<'a> {
    parts: &'a Parts<'a>,
    used_heads: &'a [usize],
    /// A row for each query and head.
    weights: Rows<'a>,
    projected: &'a Padded,
    keys: Range<usize>,
    targets: &'a Padded,
    own_targets: Option<&'a Padded>,
}

impl SimdOp for KeyRun<'_> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> Vec<f32> {
        let heads = self.used_heads.len();
        let queries = self.weights.count / self.parts.factors.len();
        let mut gains = vec![0.0; self.keys.len() * queries];
        let mut tile_weights = vec![[0.0; TILE_QUERIES]; heads];
        let mut own_weights = vec![[0.0]; heads];
        for (place, (key, gains)) in self.keys.clone().zip(gains.chunks_exact_mut(queries)).enumerate() {
            let projected = self.projected.rows(place * heads..(place + 1) * heads);
            for (tile, gains) in gains.chunks_mut(TILE_QUERIES).enumerate() {
                // The last tile repeats its last query.
                let tile = from_fn(|row| (tile * TILE_QUERIES + row).min(queries - 1));
                if self.gather(tile, key, &mut tile_weights) {
                    let measured = gains_of(isa, tile.map(|query| self.targets.row(query)), &tile_weights, projected);
                    gains.copy_from_slice(&measured[..gains.len()]);
                }
            }
            if let Some(targets) = self.own_targets {
                self.gather([key], key, &mut own_weights);
                [gains[key]] = gains_of(isa, [targets.row(key)], &own_weights, projected);
            }
        }
        gains
    }
}

impl KeyRun<'_> {
    /// Writes what each query multiplies each used head's projection of `key` by. Says whether any query sees the key.
    #[inline(always)]
    fn gather<const ROWS: usize>(&self, queries: [usize; ROWS], key: usize, by_head: &mut [[f32; ROWS]]) -> bool {
        let factors = self.parts.factors;
        let mut is_seen = false;
        for (row, query) in queries.into_iter().enumerate() {
            let stretch = self.parts.stretch(query);
            for (of_head, &head) in by_head.iter_mut().zip(self.used_heads) {
                let weight = self.weights.data[(query * factors.len() + head) * self.weights.stride + key];
                of_head[row] = weight * factors[head] * stretch;
                is_seen |= weight != 0.0;
            }
        }
        is_seen
    }
}

/// One key's gains on some `targets`. `projected` has a padded row for each head, and `by_head` its weights.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "indices keep the sums in registers")]
fn gains_of<I: Isa, const ROWS: usize>(
    isa: I,
    targets: [&[f32]; ROWS],
    by_head: &[[f32; ROWS]],
    projected: &[f32],
) -> [f32; ROWS] {
    let ops = isa.f32();
    let (lanes, width) = (ops.len(), targets[0].len());
    assert!(width.is_multiple_of(TILE_VECTORS * lanes) && projected.len() == by_head.len() * width);
    assert!(targets.iter().all(|target| target.len() == width));
    let mut sums = [ops.zero(); ROWS];
    for first in (0..width).step_by(TILE_VECTORS * lanes) {
        let mut parts = [[ops.zero(); TILE_VECTORS]; ROWS];
        for (head, weights) in by_head.iter().enumerate() {
            let mut values = [ops.zero(); TILE_VECTORS];
            for v in 0..TILE_VECTORS {
                // SAFETY: each head's row has `width` values, which are whole tiles.
                values[v] = unsafe { ops.load_ptr(projected.as_ptr().add(head * width + first + v * lanes)) };
            }
            for r in 0..ROWS {
                let weight = ops.splat(weights[r]);
                for v in 0..TILE_VECTORS {
                    parts[r][v] = ops.mul_add(weight, values[v], parts[r][v]);
                }
            }
        }
        for r in 0..ROWS {
            for v in 0..TILE_VECTORS {
                // SAFETY: so has each target.
                let target = unsafe { ops.load_ptr(targets[r].as_ptr().add(first + v * lanes)) };
                // Two whole lengths are nearly equal, and their difference would lose a small part's digits.
                sums[r] = ops.add(sums[r], ops.sub(ops.abs(target), ops.abs(ops.sub(target, parts[r][v]))));
            }
        }
    }
    let mut gains = [0.0; ROWS];
    for r in 0..ROWS {
        gains[r] = ops.sum(sums[r]);
    }
    gains
}
