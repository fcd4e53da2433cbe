//! The product of rounded states and tokens, in tiles of which only each group's largest bound is kept.

use std::array::from_fn;

use rten_simd::Isa;
use rten_simd::ops::{BitOps, IntOps, NumOps, ToFloat};

use super::dot::DotOp;
use super::rounding::{RUN, RoundedGroup, RoundedState};
use crate::engine::kernels::matrix::even_ranges;
use crate::engine::kernels::product::GROUP;

/// The most groups in a tile.
pub const STRIP: usize = 4;

/// Gives each group's largest bound, state after state, without the state's shift and slack.
pub struct Bounds<'a> {
    pub groups: &'a [RoundedGroup],
    pub states: &'a [RoundedState],
}

impl DotOp for Bounds<'_> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn eval<I: Isa, const IN_HALVES: bool>(
        self,
        isa: I,
        dot: impl Fn(I::I32, I::I32, I::I32) -> I::I32,
        largest: impl Fn(I::F32) -> f32,
    ) -> Vec<f32> {
        let quads = self.groups[0].quads.len();
        assert!(self.groups.iter().all(|group| group.quads.len() == quads));
        assert!(self.states.iter().all(|state| state.quads.len() == quads && state.starts.len() * RUN == quads));
        let mut peaks = vec![0.0; self.states.len() * self.groups.len()];
        let steps = (&dot, &largest);
        macro_rules! in_tiles {
            ($groups:literal groups of $vectors:literal vectors, $($rows:literal)* rows) => {
                for group in (0..self.groups.len()).step_by($groups) {
                    for (number, rows) in even_ranges(self.states.len(), [$($rows),*].len()).enumerate() {
                        let corner = Corner { row: rows.start, group, number };
                        // SAFETY: all groups and states have as many quads.
                        match rows.len() {
                            $($rows => unsafe {
                                self.tile::<I, IN_HALVES, $rows, $groups, $vectors>(isa, steps, corner, &mut peaks)
                            },)*
                            _ => unreachable!("no range is longer"),
                        }
                    }
                }
            };
        }
        // Each shape fills its machine's registers.
        match isa.i32().len() {
            16 => in_tiles!(4 groups of 1 vectors, 1 2 3 4 5 6 rows),
            8 => in_tiles!(1 groups of 2 vectors, 1 2 3 4 5 6 rows),
            4 => in_tiles!(1 groups of 4 vectors, 1 2 3 rows),
            _ => unreachable!("vectors hold 4, 8 or 16 integers"),
        }
        peaks
    }
}

/// Where a tile begins, and its number among the tiles of those groups.
#[derive(Clone, Copy)]
struct Corner {
    row: usize,
    group: usize,
    number: usize,
}

impl Bounds<'_> {
    /// # Safety
    /// All groups and states must have as many quads, in whole runs, and `VECTORS` vectors must make a line.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "indices keep the sums in registers")]
    unsafe fn tile<I: Isa, const IN_HALVES: bool, const ROWS: usize, const GROUPS: usize, const VECTORS: usize>(
        &self,
        isa: I,
        (dot, largest): (&impl Fn(I::I32, I::I32, I::I32) -> I::I32, &impl Fn(I::F32) -> f32),
        corner: Corner,
        peaks: &mut [f32],
    ) {
        let ops = isa.i32();
        // Past the end, the last group is computed again.
        let place = |ahead: usize| (corner.group + ahead).min(self.groups.len() - 1);
        let weights: [_; GROUPS] = from_fn(|g| self.groups[place(g)].quads.as_ptr().cast::<i32>());
        let states = &self.states[corner.row..][..ROWS];
        let inputs: [_; ROWS] = from_fn(|r| states[r].quads.as_ptr());
        let upcoming = self.groups[place(GROUPS + corner.number % GROUPS)].quads.as_ptr().cast::<i32>();

        let mut totals = [[[ops.zero(); VECTORS]; GROUPS]; ROWS];
        // Whole sums cannot overflow, so they take all quads as one run.
        let quads = states[0].quads.len();
        let (runs, run_length) = if IN_HALVES { (quads / RUN, RUN) } else { (1, quads) };
        for run in 0..runs {
            let mut sums = [[[ops.zero(); VECTORS]; GROUPS]; ROWS];
            for r in 0..ROWS {
                let start = if IN_HALVES { states[r].starts[run] } else { states[r].whole_start };
                sums[r] = [[ops.splat(start); VECTORS]; GROUPS];
            }
            for quad in run * run_length..(run + 1) * run_length {
                ops.prefetch(upcoming.wrapping_add(quad * GROUP));
                let mut loaded = [[ops.zero(); VECTORS]; GROUPS];
                for g in 0..GROUPS {
                    for v in 0..VECTORS {
                        // SAFETY: as the caller says.
                        loaded[g][v] = unsafe { ops.load_ptr(weights[g].add(quad * GROUP + v * ops.len())) };
                    }
                }
                for r in 0..ROWS {
                    // SAFETY: as the caller says.
                    let input = ops.splat(unsafe { *inputs[r].add(quad) });
                    for g in 0..GROUPS {
                        for v in 0..VECTORS {
                            sums[r][g][v] = dot(sums[r][g][v], loaded[g][v], input);
                        }
                    }
                }
            }
            for r in 0..ROWS {
                for g in 0..GROUPS {
                    for v in 0..VECTORS {
                        let sum = if IN_HALVES { add_halves(isa, sums[r][g][v]) } else { sums[r][g][v] };
                        totals[r][g][v] = ops.add(totals[r][g][v], sum);
                    }
                }
            }
        }
        for g in 0..GROUPS {
            let group = &self.groups[place(g)];
            for r in 0..ROWS {
                let peak = largest(bounds(isa, &totals[r][g], group, &states[r]));
                peaks[(corner.row + r) * self.groups.len() + place(g)] = peak;
            }
        }
    }
}

#[inline(always)]
fn add_halves<I: Isa>(isa: I, sums: I::I32) -> I::I32 {
    let ops = isa.i32();
    ops.add(ops.shift_right::<16>(ops.shift_left::<16>(sums)), ops.shift_right::<16>(sums))
}

/// A group's bounds from its sums. Where they fill several vectors, the largest in each lane.
#[inline(always)]
fn bounds<I: Isa>(isa: I, sums: &[I::I32], group: &RoundedGroup, state: &RoundedState) -> I::F32 {
    let (ops, integers) = (isa.f32(), isa.i32());
    let mut most = ops.splat(f32::NEG_INFINITY);
    for (vector, &sum) in sums.iter().enumerate() {
        let first = vector * ops.len();
        let product = integers.to_float(sum);
        let steps = ops.mul(ops.load(&group.steps.0[first..]), ops.splat(state.step));
        let estimate = ops.mul_add(product, steps, ops.load(&group.biases.0[first..]));
        let bound = ops.mul_add(ops.load(&group.errors.0[first..]), ops.splat(state.length), estimate);
        let bound = ops.mul_add(ops.load(&group.lengths.0[first..]), ops.splat(state.error), bound);
        most = ops.max(most, bound);
    }
    most
}
