//! A paired bootstrap over sentences, of many systems against one baseline.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::quantile;

pub const RESAMPLES: usize = 10_000;
/// For the rough intervals that are shown while a run goes on.
pub const LIVE_RESAMPLES: usize = 1000;
/// Resampling fewer sentences than this gives intervals that are far too narrow.
pub const FEWEST_TO_TEST: usize = 30;
const FALSE_DISCOVERY_RATE: f64 = 0.05;
/// Resamples are summed this many side by side.
const LANES: usize = 50;

/// How much a system's statistic of one sentence exceeds the baseline's. The baseline's own exceed zero.
struct Term {
    sentence: u32,
    place: u32,
    count: f64,
}

/// A system's score minus the baseline's.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    pub change: f64,
    /// The 95% interval.
    pub low: f64,
    pub high: f64,
    /// Two-sided.
    pub p: f64,
    /// After Benjamini and Hochberg's correction over all the systems.
    pub corrected_p: f64,
}

impl Estimate {
    /// Of a system that is the baseline again.
    pub const UNCHANGED: Self = Self { change: 0.0, low: 0.0, high: 0.0, p: 1.0, corrected_p: 1.0 };

    pub fn is_significant(&self) -> bool {
        self.corrected_p <= FALSE_DISCOVERY_RATE
    }
}

/// `counts` gives a system's additive statistics for a sentence, where system 0 is the baseline, and
/// `score` turns their sums into scores. For each of those, the result has the estimates of systems 1 on.
pub fn compare<const COUNTS: usize, const SCORES: usize>(
    [systems, sentences]: [usize; 2],
    resamples: usize,
    counts: impl Fn(usize, usize) -> [f64; COUNTS] + Sync,
    score: impl Fn([f64; COUNTS]) -> [f64; SCORES] + Sync,
) -> [Vec<Estimate>; SCORES] {
    // Most systems differ from the baseline in few sentences, so only the differences are summed.
    let terms_of = |system: usize| -> Vec<Term> {
        let terms = (0..sentences).flat_map(|sentence| {
            let below = if system == 0 { [0.0; COUNTS] } else { counts(0, sentence) };
            let differences = counts(system, sentence).into_iter().zip(below).map(|(count, below)| count - below);
            differences.zip(0..).map(move |(count, place)| Term { sentence: sentence as u32, place, count })
        });
        terms.filter(|term| term.count != 0.0).collect()
    };
    let terms: Vec<_> = (0..systems).into_par_iter().map(terms_of).collect();
    let changes_under = |weights: &[[f64; LANES]]| -> Vec<[[f64; SCORES]; LANES]> {
        let sums = |mut sums: [[f64; LANES]; COUNTS], terms: &[Term]| {
            for &Term { sentence, place, count } in terms {
                for (sum, weight) in sums[place as usize].iter_mut().zip(&weights[sentence as usize]) {
                    *sum += count * weight;
                }
            }
            sums
        };
        let scores = |sums: [[f64; LANES]; COUNTS]| -> [_; LANES] {
            std::array::from_fn(|lane| score(std::array::from_fn(|place| sums[place][lane])))
        };
        let baseline = sums([[0.0; LANES]; COUNTS], &terms[0]);
        let before = scores(baseline);
        let less_before = |after: [[f64; SCORES]; LANES]| {
            std::array::from_fn(|lane| std::array::from_fn(|which| after[lane][which] - before[lane][which]))
        };
        terms[1..].iter().map(|terms| less_before(scores(sums(baseline, terms)))).collect()
    };
    let observed = changes_under(&vec![[1.0; LANES]; sentences]);
    let resampled: Vec<_> =
        (0..resamples.div_ceil(LANES)).into_par_iter().map(|round| changes_under(&draw(round, sentences))).collect();

    std::array::from_fn(|which| {
        let estimate = |system: usize| {
            let changes: Vec<_> =
                resampled.iter().flat_map(|round| round[system].map(|scores| scores[which])).collect();
            let losses = changes.iter().filter(|&&change| change <= 0.0).count();
            let gains = changes.iter().filter(|&&change| change >= 0.0).count();
            let p = (2.0 * (losses.min(gains) + 1) as f64 / (changes.len() + 1) as f64).min(1.0);
            let [low, high] = [0.025, 0.975].map(|share| quantile(&changes, share));
            Estimate { change: observed[system][0][which], low, high, p, corrected_p: p }
        };
        let mut estimates: Vec<_> = (0..systems - 1).into_par_iter().map(estimate).collect();
        correct(&mut estimates, systems - 1);
        estimates
    })
}

/// How often each sentence is drawn in each of one round's resamples.
fn draw(round: usize, sentences: usize) -> Vec<[f64; LANES]> {
    let mut random = ChaCha8Rng::seed_from_u64(round as u64);
    let mut weights = vec![[0.0; LANES]; sentences];
    for draw in 0..sentences * LANES {
        weights[random.random_range(0..sentences as u32) as usize][draw % LANES] += 1.0;
    }
    weights
}

/// Corrects over a `family` of systems. Those that have no estimate count as p = 1, so however these were chosen,
/// none gets a smaller corrected p than if all had been measured.
pub fn correct(estimates: &mut [Estimate], family: usize) {
    let count = family as f64;
    let mut ranked: Vec<_> = estimates.iter_mut().collect();
    ranked.sort_by(|a, b| a.p.total_cmp(&b.p));
    let mut least = 1.0;
    for (rank, estimate) in ranked.into_iter().enumerate().rev() {
        least = f64::min(least, estimate.p * count / (rank + 1) as f64);
        estimate.corrected_p = least;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_correction_is_benjamini_and_hochbergs() {
        let mut estimates = [0.04, 0.005, 0.03, 0.8].map(|p| Estimate { p, ..Estimate::default() });
        correct(&mut estimates, 4);
        // Ranked: 0.005 x 4/1, 0.03 x 4/2, 0.04 x 4/3 and 0.8, each capped by the next.
        for (estimate, expected) in estimates.iter().zip([0.16 / 3.0, 0.02, 0.16 / 3.0, 0.8]) {
            assert!((estimate.corrected_p - expected).abs() < 1e-12);
        }
        assert_eq!(estimates.map(|estimate| estimate.is_significant()), [false, true, false, false]);
    }

    #[test]
    fn a_mean_gets_the_interval_of_the_normal_approximation() {
        // System 1 is the baseline again. System 2 adds 1.1 or -0.9: a mean of 0.1 with a standard error of 0.05.
        let added = |system, sentence: usize| if system == 2 { [1.1, -0.9][sentence % 2] } else { 0.0 };
        let counts = |system, sentence| [sentence as f64 + added(system, sentence), 1.0];
        let [estimates] = compare([3, 400], RESAMPLES, counts, |[sum, count]| [sum / count]);
        assert_eq!(estimates[0], Estimate { change: 0.0, low: 0.0, high: 0.0, p: 1.0, corrected_p: 1.0 });
        let Estimate { change, low, high, p, .. } = estimates[1];
        assert!((change - 0.1).abs() < 1e-9, "{change}");
        assert!((low - 0.002).abs() < 0.006 && (high - 0.198).abs() < 0.006, "{low} to {high}");
        assert!((p - 0.0455).abs() < 0.01, "{p}");
    }
}
