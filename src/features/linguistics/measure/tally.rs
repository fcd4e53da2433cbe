//! Counts of matches, for one sentence or summed over many.

use std::ops::AddAssign;

/// Of one category.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Count {
    /// In the references, and how many of those the outputs have.
    pub total: usize,
    pub correct: usize,
    /// As the paper counts relations and paths: every one in an output that its reference has at all.
    pub unclipped: usize,
    /// In the outputs, and how many of those the references have.
    pub produced: usize,
    pub precise: usize,
}

impl Count {
    /// In percent, as is the precision. NaN where there is nothing to count.
    pub fn accuracy(self) -> f64 {
        100.0 * self.correct as f64 / self.total as f64
    }

    pub fn precision(self) -> f64 {
        100.0 * self.precise as f64 / self.produced as f64
    }
}

impl AddAssign for Count {
    fn add_assign(&mut self, other: Self) {
        self.total += other.total;
        self.correct += other.correct;
        self.unclipped += other.unclipped;
        self.produced += other.produced;
        self.precise += other.precise;
    }
}

/// One output against its reference.
pub(super) struct Matched {
    /// With the linguist's numbers for the categories, which may repeat.
    pub counts: Vec<(u32, Count)>,
    pub reference_words: usize,
    pub output_words: usize,
}

/// The outputs under one mask against their references.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// By the linguist's numbers for the categories.
    pub(super) counts: Vec<Count>,
    pub sentences: usize,
    reference_words: usize,
    output_words: usize,
}

impl Tally {
    pub(super) fn add(&mut self, sentence: &Matched) {
        for &(category, count) in &sentence.counts {
            if self.counts.len() <= category as usize {
                self.counts.resize(category as usize + 1, Count::default());
            }
            self.counts[category as usize] += count;
        }
        self.sentences += 1;
        self.reference_words += sentence.reference_words;
        self.output_words += sentence.output_words;
    }

    /// Far above 1 where the output loops.
    pub fn length_ratio(&self) -> f64 {
        self.output_words as f64 / self.reference_words as f64
    }
}
