//! How far the heads' importance goes with their part in one category (Zhou et al., Table 3).

use crate::data::metrics::{pearson, spearman};

/// Each is undefined if either side is constant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Correlation {
    pub pearson: f64,
    pub spearman: f64,
    /// In nats.
    pub kl_norm: f64,
    pub kl_softmax: f64,
}

impl Correlation {
    pub fn of(importance: &[f64], contribution: &[f64]) -> Option<Self> {
        let divergence = |weight| {
            let [p, q] = [importance, contribution].map(|values| distribution(values, weight));
            p.zip(q).map(|(p, q)| p * (p / q).ln()).sum()
        };
        Some(Self {
            // Ranks come first, since they tell a constant side exactly.
            spearman: spearman(importance, contribution)?,
            pearson: pearson(importance, contribution)?,
            kl_norm: divergence(|value, least, most| (value - least) / (most - least) + 1e-9),
            kl_softmax: divergence(|value, _, most| (value - most).exp()),
        })
    }
}

/// Shares that sum to 1. `weight` gets each value, with the least and the greatest.
fn distribution(values: &[f64], weight: fn(f64, f64, f64) -> f64) -> impl Iterator<Item = f64> {
    let least = values.iter().copied().fold(f64::INFINITY, f64::min);
    let most = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let weights = values.iter().map(move |&value| weight(value, least, most));
    let sum: f64 = weights.clone().sum();
    weights.map(move |weight| weight / sum)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_divergences_match_a_worked_case() {
        // Min-max gives (0, 1, 2)/3 against (0, 2, 1)/3: a third of ln(1/2) and two thirds of ln 2.
        let found = Correlation::of(&[-2.0, -1.0, 0.0], &[-4.0, 0.0, -2.0]).unwrap();
        assert!((found.kl_norm - 2f64.ln() / 3.0).abs() < 1e-7);
        assert_eq!((found.pearson, found.spearman), (0.5, 0.5));
        // The softmaxes are (1/4, 3/4) and (1/2, 1/2) in the limit, and the direction matters.
        let found = Correlation::of(&[0.0, 3f64.ln()], &[0.0, 1e-9]).unwrap();
        assert!((found.kl_softmax - (0.25 * 0.5f64.ln() + 0.75 * 1.5f64.ln())).abs() < 1e-7);
        assert_eq!(Correlation::of(&[1.0, 2.0, 4.0], &[0.1; 3]), None);
    }
}
