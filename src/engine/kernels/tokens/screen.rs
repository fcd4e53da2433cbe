//! Finds a state's best token without computing most of its logits.
//!
//! An anchor is a nearby state `a` whose logits are known. With `m` the mean row of the weights and
//! any positive scales `s`, a token with the row `w` has, by Cauchy-Schwarz,
//!
//! `logit(h) <= logit(a) + m·(h − a) + |(w − m) s| |(h − a) / s|`.
//!
//! Only the groups of tokens whose bound reaches the best logit so far are computed, by the usual
//! product. So the choice is the very one that the whole layer gives.

use std::sync::{PoisonError, RwLock};

use anyhow::Result;
use candle_core::Tensor;
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, Simd, SimdIterable, SimdOp};

use super::cap::Cap;
use crate::engine::kernels::matrix::with_both;
use crate::engine::kernels::product::{GROUP, Packed};
use crate::engine::kernels::simd;

/// Past one group in this many, the whole layer costs less, since it is shared with other rows.
const FEW_GROUPS: usize = 8;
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

/// States of one sentence whose logits have been computed. They save time and change no result.
#[derive(Default)]
pub struct Anchors(RwLock<Vec<Anchor>>);

struct Anchor {
    point: Point,
    /// The largest logit of each group, before any cap.
    peaks: Vec<f32>,
    best_group: usize,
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
        let count = layer.outputs as f64;
        let (mut sums, mut squares) = (vec![0f64; layer.inputs], vec![0f64; layer.inputs]);
        for group in 0..layer.groups() {
            for ((line, sum), square) in layer.group(group).iter().zip(&mut sums).zip(&mut squares) {
                *sum += f64::from(line.0.iter().sum::<f32>());
                *square += f64::from(line.0.iter().map(|weight| weight * weight).sum::<f32>());
            }
        }
        let mean: Vec<_> = sums.iter().map(|sum| (sum / count) as f32).collect();
        let scale =
            |(sum, square): (&f64, &f64)| (square / count - (sum / count).powi(2)).max(1e-12).powf(-0.25) as f32;
        let scales: Vec<_> = sums.iter().zip(&squares).map(scale).collect();
        let reach = |group: usize| {
            let mut squares = [0f32; GROUP];
            for ((line, mean), scale) in layer.group(group).iter().zip(&mean).zip(&scales) {
                for (square, weight) in squares.iter_mut().zip(line.0) {
                    *square += ((weight - mean) * scale).powi(2);
                }
            }
            largest(&squares).sqrt()
        };
        let reaches: Vec<_> = (0..layer.groups()).map(reach).collect();
        let mean_length = mean.iter().zip(&scales).map(|(mean, scale)| (mean * scale).powi(2)).sum::<f32>().sqrt();
        // A banned token's bias is minus infinity, and its logit is that exactly.
        let biases = layer.bias.iter().flat_map(|line| line.0).filter(|&bias| bias != f32::NEG_INFINITY);
        let largest_bias = biases.map(f32::abs).fold(0.0, f32::max);
        Self { cap, longest_row: largest(&reaches) + mean_length, largest_bias, mean, scales, reaches }
    }

    fn point(&self, state: &[f32]) -> Point {
        let scaled: Vec<_> = state.iter().zip(&self.scales).map(|(value, scale)| value / scale).collect();
        let length = simd::run(rten_vecmath::SumSquare::new(&scaled)).sqrt();
        Point { scaled, length, shift: state.iter().zip(&self.mean).map(|(value, mean)| value * mean).sum() }
    }

    /// `None` if the anchors are too far away to tell.
    pub fn best_token(&self, layer: &Packed, state: &[f32], anchors: &Anchors) -> Option<u32> {
        let anchors = anchors.0.read().unwrap_or_else(PoisonError::into_inner);
        let point = self.point(state);
        let (anchor, distance) = simd::run(Nearest(&point, &anchors))?;
        // A float32 sum of n products is off by at most n ε / 2 of their magnitudes. That holds for both
        // states' logits and shifts, and for the bound itself, which this covers twice over.
        let magnitude = self.longest_row * (point.length + anchor.point.length) + 2.0 * self.largest_bias;
        let slack = 3.0 * (layer.inputs + 8) as f32 * f32::EPSILON * magnitude + (point.shift - anchor.point.shift);

        let (mut best, mut top) = self.cap.best_in_group(layer, state, anchor.best_group);
        if !(top + slack + distance).is_finite() {
            return None;
        }
        let mut floor = *self.cap.origins(top).start();
        let bound = |group: usize| anchor.peaks[group] + self.reaches[group] * distance + slack;
        let mut rivals: Vec<_> =
            (0..self.reaches.len()).filter(|&group| bound(group) >= floor && group != anchor.best_group).collect();
        // The likeliest go first, since a better token among them rules out more of the rest.
        rivals.sort_unstable_by(|&a, &b| anchor.peaks[b].total_cmp(&anchor.peaks[a]));
        for (done, &group) in rivals.iter().enumerate() {
            let still_open = || rivals.iter().filter(|&&group| bound(group) >= floor).count();
            if done == 8 && still_open() > self.reaches.len() / FEW_GROUPS {
                return None;
            }
            if bound(group) >= floor {
                let (token, logit) = self.cap.best_in_group(layer, state, group);
                if logit > top || (logit == top && token < best) {
                    (best, top) = (token, logit);
                    floor = *self.cap.origins(top).start();
                }
            }
        }
        Some(best)
    }

    /// Keeps each row of `states`, with its `logits`, among that row's anchors.
    pub fn anchor(&self, states: &Tensor, logits: &Tensor, owners: &[Option<&Anchors>]) -> Result<()> {
        with_both(states, logits, |states, logits| {
            for (row, owner) in owners.iter().enumerate() {
                let Some(Anchors(anchors)) = owner else { continue };
                let peak = |group: &[f32]| *self.cap.origins(largest(group)).end();
                let peaks: Vec<_> = logits.row(row).chunks(GROUP).map(peak).collect();
                let best_group = (0..peaks.len()).max_by(|&a, &b| peaks[a].total_cmp(&peaks[b])).unwrap_or(0);
                let mut anchors = anchors.write().unwrap_or_else(PoisonError::into_inner);
                if anchors.len() < MOST_ANCHORS {
                    anchors.push(Anchor { point: self.point(states.row(row)), peaks, best_group });
                }
            }
        })
    }
}

fn largest(values: &[f32]) -> f32 {
    values.iter().fold(f32::NEG_INFINITY, |most, &value| if value > most { value } else { most })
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
