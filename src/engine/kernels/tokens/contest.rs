//! From upper bounds on each group's logits to the best token.
//!
//! Only the groups whose bound reaches the best logit so far are computed, by the usual product. So the choice is the
//! very one that the whole layer gives.

use super::cap::Cap;
use crate::engine::kernels::product::Packed;

/// If more than one group in this many could win, the whole layer costs less, since it is shared with other rows.
pub const FEW_GROUPS: usize = 8;
/// The rivals are counted after this many, by when the best logit is usually known.
const FIRST_RIVALS: usize = 8;

/// For each group of tokens, a number that none of its logits exceeds before any cap. None is NaN.
pub struct Peaks {
    pub values: Vec<f32>,
    pub likeliest: usize,
}

impl Peaks {
    pub fn new(values: Vec<f32>) -> Self {
        let top = maximum(&values);
        Self { likeliest: values.iter().position(|&peak| peak == top).unwrap_or(0), values }
    }

    /// Each group's bound is its peak plus its `rise`. `None` if more than `most_rivals` groups could win.
    pub fn best_token(
        &self,
        layer: &Packed,
        cap: Cap,
        state: &[f32],
        rise: impl Fn(usize) -> f32,
        most_rivals: usize,
    ) -> Option<u32> {
        let (mut best, mut top) = cap.best_in_group(layer, state, self.likeliest);
        if !top.is_finite() {
            return None;
        }
        let mut floor = *cap.origins(top).start();
        let bound = |group: usize| self.values[group] + rise(group);
        let mut rivals: Vec<_> =
            (0..self.values.len()).filter(|&group| bound(group) >= floor && group != self.likeliest).collect();
        // The likeliest go first, since a better token among them rules out more of the rest.
        if rivals.len() > FIRST_RIVALS {
            rivals.select_nth_unstable_by(FIRST_RIVALS, |&a, &b| self.values[b].total_cmp(&self.values[a]));
        }
        for (done, &group) in rivals.iter().enumerate() {
            let still_open = || rivals[done..].iter().filter(|&&group| bound(group) >= floor).count();
            if done == FIRST_RIVALS && still_open() > most_rivals {
                return None;
            }
            if bound(group) >= floor {
                let (token, logit) = cap.best_in_group(layer, state, group);
                if logit > top || (logit == top && token < best) {
                    (best, top) = (token, logit);
                    floor = *cap.origins(top).start();
                }
            }
        }
        Some(best)
    }
}

/// NaN is passed over.
pub fn maximum(values: &[f32]) -> f32 {
    values.iter().copied().fold(f32::NEG_INFINITY, f32::max)
}
