//! Rounds tokens and states to bytes, and measures what that loses. Four inputs' bytes make one 32-bit *quad*.
//!
//! Without VNNI, a *run* of 16 quads is summed in two 16-bit halves: one for the first two bytes of each quad, and one
//! for the others. Steps are so large that no half-run is longer than 145 steps in a token or 225 in a state, so by
//! Cauchy-Schwarz its sum fits. That costs little precision.

use std::iter::Sum;

use rten_simd::ops::{BitOps, FloatOps, IntOps, NumOps};
use rten_simd::{Isa, Simd, SimdOp};

use crate::engine::kernels::product::{GROUP, Line, Packed};
use crate::engine::kernels::simd;
use crate::engine::kernels::tokens::columns::Columns;
use crate::engine::kernels::tokens::contest::maximum;

const QUAD: usize = 4;
pub const RUN: usize = 16;
const RUN_INPUTS: usize = RUN * QUAD;
/// Weights have 7 bits, since AVX2 saturates the sum of each two products at 16 bits.
const WEIGHT_LIMITS: Limits = Limits { value: 63.0, half_run: 142.0 };
const STATE_LIMITS: Limits = Limits { value: 127.0, half_run: 222.0 };
/// The instructions want one side unsigned, so this is added to each weight.
const WEIGHT_OFFSET: i32 = 64;
/// Added to each measured length, this covers the squares that underflow. It also keeps steps above zero.
const TINY: f32 = 1e-15;

/// The most steps in a value, and in the length of a half-run before rounding, which adds less than 3.
struct Limits {
    value: f32,
    half_run: f32,
}

impl Limits {
    fn step(&self, largest_value: f32, largest_half_run_square: f32) -> f32 {
        (largest_value.max(TINY) / self.value).max(largest_half_run_square.sqrt() / self.half_run)
    }
}

/// Sixteen tokens, with one in each column of each line.
pub struct RoundedGroup {
    /// The values are the bits of quads, not floats.
    pub quads: Vec<Line>,
    pub steps: Line,
    /// `|V|`
    pub lengths: Line,
    /// `|v − V|`
    pub errors: Line,
    /// Minus infinity for the padding after the last token.
    pub biases: Line,
}

impl RoundedGroup {
    pub fn new(layer: &Packed, group: usize, columns: &Columns) -> Self {
        let mut biases = layer.bias[group];
        biases.0[GROUP.min(layer.outputs - group * GROUP)..].fill(f32::NEG_INFINITY);
        simd::run(RoundGroup { lines: &layer.group(group), columns, biases })
    }
}

struct RoundGroup<'a> {
    lines: &'a [Line],
    columns: &'a Columns,
    biases: Line,
}

impl SimdOp for RoundGroup<'_> {
    type Output = RoundedGroup;

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> RoundedGroup {
        let Self { lines, columns, biases } = self;
        let (ops, integers) = (isa.f32(), isa.i32());
        let mut scaled = vec![ops.zero(); lines.len().next_multiple_of(RUN_INPUTS)];
        let mut quads = vec![Line::default(); scaled.len() / QUAD];
        let [mut steps, mut lengths, mut errors] = [Line::default(); 3];
        for first in (0..GROUP).step_by(ops.len()) {
            for (((value, line), &mean), spread) in
                scaled.iter_mut().zip(lines).zip(&columns.means).zip(&columns.spreads)
            {
                let centred = ops.sub(ops.load(&line.0[first..]), ops.splat(mean));
                *value = ops.mul(centred, ops.splat(spread.recip()));
            }
            let (mut most, mut longest) = (ops.zero(), ops.zero());
            for run in scaled.as_chunks::<RUN_INPUTS>().0 {
                let (mut lower, mut upper) = (ops.zero(), ops.zero());
                for &[a, b, c, d] in run.as_chunks().0 {
                    most = ops.max(most, ops.max(ops.max(ops.abs(a), ops.abs(b)), ops.max(ops.abs(c), ops.abs(d))));
                    lower = ops.mul_add(a, a, ops.mul_add(b, b, lower));
                    upper = ops.mul_add(c, c, ops.mul_add(d, d, upper));
                }
                longest = ops.max(longest, ops.max(lower, upper));
            }
            for (step, (most, longest)) in
                steps.0[first..].iter_mut().zip(most.to_array().into_iter().zip(longest.to_array()))
            {
                *step = WEIGHT_LIMITS.step(most, longest);
            }
            let step = ops.load(&steps.0[first..]);
            let per_step = ops.div(ops.one(), step);
            let (mut length, mut error) = (ops.zero(), ops.zero());
            for (values, quad) in scaled.as_chunks::<QUAD>().0.iter().zip(&mut quads) {
                let mut bytes = integers.zero();
                for &value in values.iter().rev() {
                    let count = ops.round_ties_even(ops.mul(value, per_step));
                    let rounded = ops.mul(count, step);
                    let missed = ops.sub(value, rounded);
                    length = ops.mul_add(rounded, rounded, length);
                    error = ops.mul_add(missed, missed, error);
                    let byte = integers.add(ops.to_int_trunc(count), integers.splat(WEIGHT_OFFSET));
                    bytes = integers.or(integers.shift_left::<8>(bytes), byte);
                }
                ops.store(bytes.reinterpret_cast(), &mut quad.0[first..]);
            }
            ops.store(length, &mut lengths.0[first..]);
            ops.store(error, &mut errors.0[first..]);
        }
        let [lengths, errors] = [lengths, errors].map(|squares| Line(squares.0.map(length_from)));
        RoundedGroup { quads, steps, lengths, errors, biases }
    }
}

pub struct RoundedState {
    pub quads: Vec<i32>,
    /// What a sum starts from, to take the weights' offset off again.
    pub whole_start: i32,
    /// The same for the two halves of each run.
    pub starts: Vec<i32>,
    pub step: f32,
    /// `|x|`
    pub length: f32,
    /// `|x − X|`
    pub error: f32,
    /// `m·h`, and the sum of its terms' magnitudes.
    pub shift: f32,
    pub shift_magnitude: f32,
}

impl RoundedState {
    pub fn new(state: &[f32], columns: &Columns) -> Self {
        simd::run(RoundState { state, columns })
    }
}

struct RoundState<'a> {
    state: &'a [f32],
    columns: &'a Columns,
}

impl SimdOp for RoundState<'_> {
    type Output = RoundedState;

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> RoundedState {
        let Self { state, columns } = self;
        let ops = isa.f32();
        let mut scaled = vec![0.0; state.len().next_multiple_of(RUN_INPUTS)];
        let (mut most, mut shift, mut shift_magnitude) = (ops.zero(), ops.zero(), ops.zero());
        for first in (0..state.len()).step_by(ops.len()) {
            let (values, _) = ops.load_pad(&state[first..]);
            let terms = ops.mul(values, ops.load_pad(&columns.means[first..]).0);
            shift = ops.add(shift, terms);
            shift_magnitude = ops.add(shift_magnitude, ops.abs(terms));
            let values = ops.mul(values, ops.load_pad(&columns.spreads[first..]).0);
            most = ops.max(most, ops.abs(values));
            ops.store(values, &mut scaled[first..]);
        }
        let half_runs = scaled.as_chunks().0.iter().flat_map(|run| sums_of_halves(run, |value| value * value));
        let step = STATE_LIMITS.step(maximum(most.to_array().as_ref()), half_runs.fold(0.0, f32::max));
        let mut counts = vec![0; scaled.len()];
        let (mut length, mut error) = (ops.zero(), ops.zero());
        for (values, counts) in scaled.chunks_exact(ops.len()).zip(counts.chunks_exact_mut(ops.len())) {
            let values = ops.load(values);
            let count = ops.round_ties_even(ops.div(values, ops.splat(step)));
            let missed = ops.sub(values, ops.mul(count, ops.splat(step)));
            length = ops.mul_add(values, values, length);
            error = ops.mul_add(missed, missed, error);
            isa.i32().store(ops.to_int_trunc(count), counts);
        }
        // Only a state that is not a number, and is refused later, has counts that are no bytes.
        let bytes = Vec::from_iter(counts.into_iter().map(|count| count as i8));
        let start = |run| {
            let [lower, upper] = sums_of_halves(run, |byte| -WEIGHT_OFFSET * i32::from(byte));
            upper << 16 | lower & 0xffff
        };
        RoundedState {
            quads: bytes.as_chunks().0.iter().map(|quad| i32::from_le_bytes(quad.map(i8::cast_unsigned))).collect(),
            whole_start: -WEIGHT_OFFSET * bytes.iter().copied().map(i32::from).sum::<i32>(),
            starts: bytes.as_chunks().0.iter().map(start).collect(),
            step,
            length: length_from(ops.sum(length)),
            error: length_from(ops.sum(error)),
            shift: ops.sum(shift),
            shift_magnitude: ops.sum(shift_magnitude),
        }
    }
}

#[inline(always)]
fn sums_of_halves<T: Copy, S: Sum>(run: &[T; RUN_INPUTS], term: impl Fn(T) -> S) -> [S; 2] {
    [0, 2]
        .map(|first| run.as_chunks::<QUAD>().0.iter().flat_map(|quad| [quad[first], quad[first + 1]]).map(&term).sum())
}

fn length_from(squares: f32) -> f32 {
    squares.sqrt() + TINY
}
