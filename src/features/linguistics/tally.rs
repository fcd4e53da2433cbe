//! Counts summed over sentences.

use super::Count;

/// Under one mask.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// By the linguist's numbers for the categories.
    pub(super) counts: Vec<Count>,
    pub sentences: usize,
    pub reference_words: usize,
    pub output_words: usize,
}

impl Tally {
    pub(super) fn add(&mut self, counts: &[(u32, Count)], reference_words: usize, output_words: usize) {
        for &(category, count) in counts {
            if self.counts.len() <= category as usize {
                self.counts.resize(category as usize + 1, Count::default());
            }
            self.counts[category as usize] += count;
        }
        self.sentences += 1;
        self.reference_words += reference_words;
        self.output_words += output_words;
    }

    /// Far above 1 where the output loops.
    pub fn length_ratio(&self) -> f64 {
        self.output_words as f64 / self.reference_words as f64
    }
}
