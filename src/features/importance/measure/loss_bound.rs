//! How much BLEU a mask may lose on new text, judged from sentences that had no part in choosing it.
//!
//! A bound is the measured loss plus room for two kinds of noise: that of the sentences measured, which a paired
//! bootstrap gives, and that of the new test set, which is the same noise scaled to its size.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::data::metrics::{Counts, Scores};

/// A bound is for a new test set of at least this many sentences.
pub const NEW_SENTENCES: usize = 1500;
const RESAMPLES: usize = 2000;
/// In standard errors: one-sided 95% for a mask alone, and 90% for the pooled bound, which errs high anyway.
const ROOM_ALONE: f64 = 1.645;
const ROOM_POOLED: f64 = 1.282;
/// A mask that loses this many standard errors more than its share is not like the larger ones.
const MISFIT: f64 = 2.0;

/// What masking so many heads cost on the checking sentences.
pub struct Loss {
    pub heads: usize,
    pub bleu: f64,
    pub scores_left: Scores,
    /// In each resample. They are the same resamples for every mask.
    resampled: Vec<f64>,
    sentences: usize,
    /// What losing one whole sentence would cost. It keeps some doubt where no sentence happened to change.
    one_sentence: f64,
}

impl Loss {
    /// From each sentence's counts without the mask and with it.
    pub fn between(before: &[Counts], after: &[Counts], heads: usize) -> Self {
        let sentences = before.len();
        let bleu =
            |counts: &[Counts], rows: &[usize]| rows.iter().map(|&row| &counts[row]).sum::<Counts>().scores().bleu;
        let loss = |rows: &[usize]| bleu(before, rows) - bleu(after, rows);
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let mut draw = || Vec::from_iter((0..sentences).map(|_| random.random_range(0..sentences as u32) as usize));
        let all_rows = Vec::from_iter(0..sentences);
        Self {
            heads,
            bleu: loss(&all_rows),
            scores_left: after.iter().sum::<Counts>().scores(),
            resampled: (0..RESAMPLES).map(|_| loss(&draw())).collect(),
            sentences,
            one_sentence: bleu(before, &all_rows) / sentences as f64,
        }
    }

    /// From this mask's translations alone.
    pub fn bound(&self) -> f64 {
        self.bleu + ROOM_ALONE * self.error_on_new_text(&self.resampled)
    }

    /// From the loss per head over `pool`, which is this mask and larger ones of the same ranking.
    ///
    /// A small mask's loss is mostly noise, while a larger one's is not. Later heads are ranked as more important, so
    /// this mask should cost no more per head than those. `None` if the measurements say otherwise.
    pub fn pooled_bound(&self, pool: &[Self]) -> Option<f64> {
        let share = self.heads as f64 / pool.iter().map(|loss| loss.heads).sum::<usize>() as f64;
        let expected = share * pool.iter().map(|loss| loss.bleu).sum::<f64>();
        let expected_in = |resample: usize| share * pool.iter().map(|loss| loss.resampled[resample]).sum::<f64>();
        let resampled: Vec<_> = (0..RESAMPLES).map(expected_in).collect();
        let gaps: Vec<_> = self.resampled.iter().zip(&resampled).map(|(own, expected)| own - expected).collect();
        let fits = self.bleu - expected <= MISFIT * variance(&gaps).sqrt();
        fits.then(|| f64::max(self.bleu, expected + ROOM_POOLED * self.error_on_new_text(&resampled)))
    }

    /// The standard error of an estimate, given in each resample, as a forecast of the loss on a new test set.
    fn error_on_new_text(&self, estimates: &[f64]) -> f64 {
        let of_new_text = variance(&self.resampled) * self.sentences as f64 / NEW_SENTENCES as f64;
        (variance(estimates) + of_new_text + self.one_sentence.powi(2)).sqrt()
    }
}

fn variance(values: &[f64]) -> f64 {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (values.len() - 1) as f64
}
