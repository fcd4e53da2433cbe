//! Finds the best token of a lone state by reading half of the output layer's bytes.
//!
//! A bfloat16 copy `r` of each row `w` gives a logit that is off by at most `|w − r| |h|`. Only the groups
//! of tokens that could then be best are computed, by the usual product, so the choice is the whole layer's.

use rayon::prelude::*;
use rten_simd::ops::{BitOps, IntOps, NumOps};
use rten_simd::{Isa, Simd, SimdOp};

use super::cap::{Cap, first_largest};
use crate::engine::kernels::product::{GROUP, Line, Packed};
use crate::engine::kernels::simd;

/// The copy pays only while the product waits for memory: with at most this many rows,
const FEW_ROWS: usize = 3;
/// and at least this many weights, which do not stay in cache.
const MANY_WEIGHTS: usize = 1 << 22;
const UPPER_HALF: u32 = 0xffff_0000;

pub struct Bf16Screen(Vec<Group>);

struct Group {
    /// Each value holds two inputs' weights: the first in its lower half.
    pairs: Vec<Line>,
    /// No logit is off by more than this times the state's length, plus `bias_error`.
    error: f32,
    bias_error: f32,
}

impl Bf16Screen {
    /// A layer that is kept in 16 bits is as quick to read as its copy would be.
    pub fn is_worth_it(layer: &Packed, rows: usize) -> bool {
        let is_slow_to_read = layer.is_float32() && layer.inputs * layer.outputs >= MANY_WEIGHTS;
        rows <= FEW_ROWS && is_slow_to_read && layer.inputs.is_multiple_of(2)
    }

    pub fn new(layer: &Packed) -> Self {
        let rounded = |weight: f32| weight.to_bits().wrapping_add(0x8000) & UPPER_HALF;
        // A float32 sum of n products is off by at most n ε / 2 of their magnitudes. This covers both sums twice.
        let rounding = 2.0 * (layer.inputs + 8) as f32 * f32::EPSILON;
        let group = |number: usize| {
            let lines = layer.group(number);
            let (mut squares, mut missed) = ([0f32; GROUP], [0f32; GROUP]);
            for line in lines.iter() {
                for ((square, missed), weight) in squares.iter_mut().zip(&mut missed).zip(line.0) {
                    *square += weight * weight;
                    *missed += (weight - f32::from_bits(rounded(weight))).powi(2);
                }
            }
            let [longest, error] = [squares, missed].map(|squares| squares.into_iter().fold(0.0, f32::max).sqrt());
            let pair = |[first, second]: &[Line; 2]| {
                Line(std::array::from_fn(|at| f32::from_bits(rounded(first.0[at]) >> 16 | rounded(second.0[at]))))
            };
            let biases = layer.bias[number].0.into_iter().filter(|&bias| bias != f32::NEG_INFINITY);
            Group {
                pairs: lines.as_chunks().0.iter().map(pair).collect(),
                error: error + rounding * longest,
                bias_error: rounding * biases.map(f32::abs).fold(0.0, f32::max),
            }
        };
        Self((0..layer.groups()).map(group).collect())
    }

    /// `None` for a state whose logits are not all numbers.
    pub fn best_tokens(&self, layer: &Packed, cap: Cap, states: &[&[f32]]) -> Vec<Option<u32>> {
        let lengths = Vec::from_iter(states.iter().map(|state| simd::run(rten_vecmath::SumSquare::new(state)).sqrt()));
        let bounds = |(group, bias): (&Group, &Line)| {
            let mut bounds = [0.0; FEW_ROWS];
            for ((bound, state), length) in bounds.iter_mut().zip(states).zip(&lengths) {
                *bound = simd::run(Peak { pairs: &group.pairs, bias, state }) + group.error * length + group.bias_error;
            }
            bounds
        };
        let bounds: Vec<_> = self.0.par_iter().zip(&layer.bias).with_min_len(64).map(bounds).collect();
        let best = |(row, state): (usize, &&[f32])| {
            let bound = |group: usize| bounds[group][row];
            let likeliest = (0..bounds.len()).max_by(|&a, &b| bound(a).total_cmp(&bound(b)))?;
            let (_, top) = cap.best_in_group(layer, state, likeliest);
            if !top.is_finite() || bounds.iter().any(|bounds| bounds[row].is_nan()) {
                return None;
            }
            let floor = *cap.origins(top).start();
            let rivals = (0..bounds.len()).filter(|&group| bound(group) >= floor);
            let (token, _) = rivals.map(|group| cap.best_in_group(layer, state, group)).reduce(first_largest)?;
            Some(token)
        };
        states.iter().enumerate().map(best).collect()
    }
}

/// The largest of a group's bfloat16 logits.
struct Peak<'a> {
    pairs: &'a [Line],
    bias: &'a Line,
    state: &'a [f32],
}

impl SimdOp for Peak<'_> {
    type Output = f32;

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> f32 {
        let (ops, bits) = (isa.f32(), isa.i32());
        let vectors = GROUP / ops.len();
        let mut sums = [[ops.zero(); 2]; 4];
        for (line, inputs) in self.pairs.iter().zip(self.state.as_chunks::<2>().0) {
            ops.prefetch(line.0.as_ptr().wrapping_add(32 * GROUP));
            for (sums, lanes) in sums.iter_mut().zip(line.0.chunks_exact(ops.len())) {
                let pair: I::I32 = ops.load(lanes).reinterpret_cast();
                let halves = [bits.shift_left::<16>(pair), bits.and(pair, bits.splat(UPPER_HALF.cast_signed()))];
                sums[0] = ops.mul_add(ops.splat(inputs[0]), halves[0].reinterpret_cast(), sums[0]);
                sums[1] = ops.mul_add(ops.splat(inputs[1]), halves[1].reinterpret_cast(), sums[1]);
            }
        }
        let mut logits = Line::default();
        for (vector, [even, odd]) in sums.into_iter().enumerate().take(vectors) {
            let first = vector * ops.len();
            ops.store(ops.add(ops.add(even, odd), ops.load(&self.bias.0[first..])), &mut logits.0[first..]);
        }
        let larger = |most: f32, logit: f32| if logit > most || logit.is_nan() { logit } else { most };
        logits.0.into_iter().fold(f32::NEG_INFINITY, larger)
    }
}
