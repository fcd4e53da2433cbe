//! The mean and spread of each column of an output layer, by which both screens tighten their bounds.
//!
//! The bounds hold whatever these are, so a sample of the tokens is enough.

use crate::engine::kernels::product::{GROUP, Packed};

const SAMPLED_GROUPS: usize = 256;
const LEAST_VARIANCE: f64 = 1e-12;

pub struct Columns {
    pub means: Vec<f32>,
    /// Standard deviations, all above zero.
    pub spreads: Vec<f32>,
}

impl Columns {
    pub fn of(layer: &Packed) -> Self {
        let sample = (0..layer.groups()).step_by(layer.groups().div_ceil(SAMPLED_GROUPS).max(1));
        let count = (sample.len() * GROUP) as f64;
        let (mut sums, mut squares) = (vec![0f64; layer.inputs], vec![0f64; layer.inputs]);
        for group in sample {
            for ((line, sum), square) in layer.group(group).iter().zip(&mut sums).zip(&mut squares) {
                *sum += f64::from(line.0.iter().sum::<f32>());
                *square += f64::from(line.0.iter().map(|weight| weight * weight).sum::<f32>());
            }
        }
        let variance = |(sum, square): (&f64, &f64)| (square / count - (sum / count).powi(2)).max(LEAST_VARIANCE);
        Self {
            means: sums.iter().map(|sum| (sum / count) as f32).collect(),
            spreads: sums.iter().zip(&squares).map(variance).map(|variance| variance.sqrt() as f32).collect(),
        }
    }
}
