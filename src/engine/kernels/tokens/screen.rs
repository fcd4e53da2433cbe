//! Finds a state's best token without computing most of its logits.
//!
//! An anchor is a nearby state `a` whose logits are known, or bounded from above. With `m` the mean row of the
//! weights and any positive scales `s`, a token with the row `w` has, by Cauchy-Schwarz,
//!
//! `logit(h) <= logit(a) + m·(h − a) + |(w − m) s| |(h − a) / s|`.

use std::sync::{PoisonError, RwLock};

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, Simd, SimdIterable, SimdOp};

use super::cap::Cap;
use super::columns::Columns;
use super::contest::{Peaks, maximum};
use crate::engine::kernels::product::{GROUP, Packed};
use crate::engine::kernels::simd;

/// Searching more anchors than this would cost more than they save.
const MOST_ANCHORS: usize = 512;

/// What the bound needs to know of an output layer.
pub struct Screen {
    cap: Cap,
    mean: Vec<f32>,
    /// Columns that vary much count little, which makes the bound far tighter for T5.
    scales: Vec<f32>,
    /// For each group, its largest `|(w − m) s|`.
    reaches: Vec<f32>,
    longest_row: f32,
    largest_bias: f32,
}

/// States of one sentence whose logits have been computed or bounded. They save time and change no result.
#[derive(Default)]
pub struct Anchors(RwLock<Vec<Anchor>>);

struct Anchor {
    point: Point,
    peaks: Peaks,
}

/// A state as the bound sees it.
struct Point {
    /// `h / s`
    scaled: Vec<f32>,
    length: f32,
    /// `m·h`
    shift: f32,
}

impl Screen {
    pub fn new(layer: &Packed, cap: Cap) -> Self {
        let Columns { means: mean, spreads } = Columns::of(layer);
        let scales: Vec<_> = spreads.iter().map(|spread| spread.sqrt().recip()).collect();
        let reach = |group: usize| {
            let mut squares = [0f32; GROUP];
            for ((line, mean), scale) in layer.group(group).iter().zip(&mean).zip(&scales) {
                for (square, weight) in squares.iter_mut().zip(line.0) {
                    *square += ((weight - mean) * scale).powi(2);
                }
            }
            maximum(&squares).sqrt()
        };
        let reaches: Vec<_> = (0..layer.groups()).map(reach).collect();
        let mean_length = mean.iter().zip(&scales).map(|(mean, scale)| (mean * scale).powi(2)).sum::<f32>().sqrt();
        // A banned token's bias is minus infinity, and its logit is that exactly.
        let biases = layer.bias.iter().flat_map(|line| line.0).filter(|&bias| bias != f32::NEG_INFINITY);
        let largest_bias = biases.map(f32::abs).fold(0.0, f32::max);
        Self { cap, longest_row: maximum(&reaches) + mean_length, largest_bias, mean, scales, reaches }
    }

    fn point(&self, state: &[f32]) -> Point {
        let scaled: Vec<_> = state.iter().zip(&self.scales).map(|(value, scale)| value / scale).collect();
        let length = simd::run(rten_vecmath::SumSquare::new(&scaled)).sqrt();
        Point { scaled, length, shift: state.iter().zip(&self.mean).map(|(value, mean)| value * mean).sum() }
    }

    /// `None` if the anchors are so far away that more than `most_rivals` groups could win.
    pub fn best_token(&self, layer: &Packed, state: &[f32], anchors: &Anchors, most_rivals: usize) -> Option<u32> {
        let anchors = anchors.0.read().unwrap_or_else(PoisonError::into_inner);
        let point = self.point(state);
        let (anchor, distance) = simd::run(Nearest(&point, &anchors))?;
        // A float32 sum of n products is off by at most n ε / 2 of their magnitudes. That holds for both
        // states' logits and shifts, and for the bound itself, which this covers twice over.
        let magnitude = self.longest_row * (point.length + anchor.point.length) + 2.0 * self.largest_bias;
        let slack = 3.0 * (layer.inputs + 8) as f32 * f32::EPSILON * magnitude + (point.shift - anchor.point.shift);
        if !(slack + distance).is_finite() {
            return None;
        }
        anchor.peaks.best_token(layer, self.cap, state, |group| self.reaches[group] * distance + slack, most_rivals)
    }

    /// Those of a row of logits, which may have been capped.
    pub fn peaks_of(&self, logits: &[f32]) -> Peaks {
        Peaks::new(logits.chunks(GROUP).map(|group| *self.cap.origins(maximum(group)).end()).collect())
    }

    pub fn anchor(&self, state: &[f32], peaks: Peaks, Anchors(anchors): &Anchors) {
        let mut anchors = anchors.write().unwrap_or_else(PoisonError::into_inner);
        if anchors.len() < MOST_ANCHORS {
            anchors.push(Anchor { point: self.point(state), peaks });
        }
    }
}

/// The anchor nearest to a point, and its distance.
struct Nearest<'a>(&'a Point, &'a [Anchor]);

impl<'a> SimdOp for Nearest<'a> {
    type Output = Option<(&'a Anchor, f32)>;

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> Self::Output {
        let Self(point, anchors) = self;
        let ops = isa.f32();
        let mut nearest = None;
        let mut least = f32::INFINITY;
        for anchor in anchors {
            let mut sums = ops.zero();
            for (a, b) in point.scaled.simd_iter_pad(ops).zip(anchor.point.scaled.simd_iter_pad(ops)) {
                let difference = ops.sub(a, b);
                sums = ops.mul_add(difference, difference, sums);
            }
            let square: f32 = sums.to_array().into_iter().sum();
            if square < least {
                (nearest, least) = (Some(anchor), square);
            }
        }
        nearest.map(|anchor| (anchor, least.sqrt()))
    }
}
