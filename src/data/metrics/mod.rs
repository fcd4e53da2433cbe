//! Translation scores and statistics.

pub mod bootstrap;
mod scores;
mod tokenize;

pub use scores::{Counts, Scores, signatures};
pub use tokenize::Tokenize;

/// With linear interpolation between the values around it; NaN if there are none.
pub fn quantile(values: &[f64], share: f64) -> f64 {
    if values.is_empty() {
        return f64::NAN;
    }
    let place = share * (values.len() - 1) as f64;
    let mut values = values.to_vec();
    let (_, below, larger) = values.select_nth_unstable_by(place as usize, f64::total_cmp);
    let above = larger.iter().copied().reduce(f64::min).unwrap_or(*below);
    *below + place.fract() * (above - *below)
}

/// `None` if either side is constant.
pub fn pearson(xs: &[f64], ys: &[f64]) -> Option<f64> {
    let [xs, ys] = [xs, ys].map(|values| {
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        values.iter().map(|value| value - mean).collect::<Vec<_>>()
    });
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    Some(dot(&xs, &ys) / (dot(&xs, &xs) * dot(&ys, &ys)).sqrt()).filter(|correlation| correlation.is_finite())
}

/// Equal values share their mean rank.
pub fn spearman(xs: &[f64], ys: &[f64]) -> Option<f64> {
    let ranks = |values: &[f64]| -> Vec<f64> {
        let rank = |value: &f64| {
            values.iter().map(|other| if other < value { 1.0 } else { 0.5 * f64::from(other == value) }).sum()
        };
        values.iter().map(rank).collect()
    };
    pearson(&ranks(xs), &ranks(ys))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_and_correlations_match_worked_cases() {
        assert_eq!([0.0, 0.5, 0.75, 1.0].map(|share| quantile(&[4.0, 1.0, 8.0, 2.0], share)), [1.0, 3.0, 5.0, 8.0]);
        assert_eq!(pearson(&[1.0, 2.0, 3.0], &[1.0, 3.0, 2.0]), Some(0.5));
        // Ranks 1, 2.5, 2.5, 4 against 1, 2, 3, 4: 4.5 / sqrt(4.5 x 5).
        assert!((spearman(&[1.0, 5.0, 5.0, 90.0], &[1.0, 2.0, 3.0, 4.0]).unwrap() - 0.9f64.sqrt()).abs() < 1e-12);
        assert_eq!(spearman(&[1.0, 1.0], &[1.0, 2.0]), None);
    }
}
