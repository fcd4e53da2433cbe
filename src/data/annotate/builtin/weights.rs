//! A linear model over hashed features, and the averaged perceptron that trains it.
//!
//! A feature's hash points into one table, where its weights for all outputs lie side by side.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

/// A feature never points into this many last places, so that its weights fit.
pub const MOST_OUTPUTS: usize = 4096;

pub fn hash(text: &str) -> u64 {
    xxhash_rust::xxh3::xxh3_64(text.as_bytes())
}

#[inline(always)]
pub fn mix(seed: u64, value: u64) -> u64 {
    (seed.rotate_left(29) ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// Conjunctions of values, such as `features![[word], [word, tag]]`. Each is told apart by its place.
macro_rules! features {
    ($([$($value:expr),*]),* $(,)?) => {{
        let mut seed = 0u64;
        [$({
            seed = seed.wrapping_add(0xd6e8_feb8_6659_fd93);
            let hash = $crate::data::annotate::builtin::weights::mix(seed, 0);
            $(let hash = $crate::data::annotate::builtin::weights::mix(hash, $value as u64);)*
            (hash >> 32) as u32
        }),*]
    }};
}
pub(super) use features;

#[derive(Serialize)]
pub struct Weights<W = i8>(Vec<W>);

impl<'de> Deserialize<'de> for Weights {
    fn deserialize<D: Deserializer<'de>>(file: D) -> Result<Self, D::Error> {
        let weights = Vec::deserialize(file)?;
        if weights.len() > MOST_OUTPUTS { Ok(Self(weights)) } else { Err(Error::custom("too few weights")) }
    }
}

impl<W: Copy + Into<i16>> Weights<W> {
    #[inline(always)]
    fn place(&self, feature: u32) -> usize {
        ((u64::from(feature) * (self.0.len() - MOST_OUTPUTS) as u64) >> 32) as usize
    }

    /// The scores of `N` outputs from `first` on.
    #[inline]
    pub fn scores<const N: usize>(&self, features: &[u32], first: usize) -> [i16; N] {
        let mut sums = [0i16; N];
        for &feature in features {
            let weights = &self.0[self.place(feature) + first..][..N];
            sums.iter_mut().zip(weights).for_each(|(sum, &weight)| *sum = sum.saturating_add(weight.into()));
        }
        sums
    }
}

pub struct Perceptron {
    pub weights: Weights<i16>,
    /// Each weight's changes, times when they were made.
    history: Vec<f32>,
    time: f64,
}

impl Perceptron {
    pub fn new(size: usize) -> Self {
        let length = size + MOST_OUTPUTS + 1;
        Self { weights: Weights(vec![0; length]), history: vec![0.0; length], time: 0.0 }
    }

    pub fn next_example(&mut self) {
        self.time += 1.0;
    }

    pub fn update(&mut self, features: &[u32], output: usize, change: i16) {
        for &feature in features {
            let place = self.weights.place(feature) + output;
            self.weights.0[place] = self.weights.0[place].saturating_add(change);
            self.history[place] += f32::from(change) * self.time as f32;
        }
    }

    /// The mean weights over all examples of some runs of one size, in a byte each.
    pub fn averaged(runs: &[Self]) -> Weights {
        let mean_at = |place: usize| {
            let means =
                runs.iter().map(|run| f32::from(run.weights.0[place]) - run.history[place] / run.time.max(1.0) as f32);
            means.sum::<f32>() / runs.len() as f32
        };
        let means = || (0..runs[0].history.len()).map(mean_at);
        // Finer steps than a quarter of an update gain nothing, and compress badly.
        let scale = (127.0 / means().fold(1.0, |largest, mean| mean.abs().max(largest))).min(4.0);
        Weights(means().map(|mean| (mean * scale).round() as i8).collect())
    }
}
