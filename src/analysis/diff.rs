//! Which words two translations do not share.

use std::ops::Range;

use similar::{Algorithm, DiffOp, capture_diff_slices};
use unicode_segmentation::UnicodeSegmentation;

use crate::engine::text::Word;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WordDiff {
    /// For each word of the old text.
    pub removed: Vec<bool>,
    /// For each word of the new text.
    pub added: Vec<bool>,
}

impl WordDiff {
    pub fn new(old: &[Word], new: &[Word]) -> Self {
        let [old, new] = [old, new].map(|words| words.iter().map(|word| word.label.as_str()).collect::<Vec<_>>());
        Self::of_labels(&old, &new)
    }

    fn of_labels(old: &[&str], new: &[&str]) -> Self {
        let mut diff = Self { removed: vec![true; old.len()], added: vec![true; new.len()] };
        for kept in
            capture_diff_slices(Algorithm::Myers, old, new).iter().filter(|op| matches!(op, DiffOp::Equal { .. }))
        {
            diff.removed[kept.old_range()].fill(false);
            diff.added[kept.new_range()].fill(false);
        }
        diff
    }
}

/// The same for plain texts.
#[derive(Default)]
pub struct TextDiff {
    /// Places in the old text.
    pub removed: Vec<Range<usize>>,
    /// Places in the new text.
    pub added: Vec<Range<usize>>,
    /// The share of both texts' words that the other lacks. A change of spacing alone counts for a little.
    pub share: f32,
}

impl TextDiff {
    pub fn new(old: &str, new: &str) -> Self {
        if old == new {
            return Self::default();
        }
        let [(old_starts, old_words), (new_starts, new_words)]: [(Vec<_>, Vec<_>); 2] =
            [old, new].map(|text| words_of(text).unzip());
        let diff = WordDiff::of_labels(&old_words, &new_words);
        let spans = |starts: &[usize], words: &[&str], changed: &[bool]| -> Vec<_> {
            (0..words.len())
                .filter(|&word| changed[word])
                .map(|word| starts[word]..starts[word] + words[word].len())
                .collect()
        };
        let (removed, added) =
            (spans(&old_starts, &old_words, &diff.removed), spans(&new_starts, &new_words, &diff.added));
        Self {
            share: f32::max((removed.len() + added.len()) as f32 / (old_words.len() + new_words.len()) as f32, 0.01),
            removed,
            added,
        }
    }
}

fn words_of(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_word_bound_indices().filter(|word| !word.1.trim().is_empty())
}

/// How often `text` has `phrase` as whole words, in any case.
pub fn occurrences(phrase: &str, text: &str) -> usize {
    let [phrase, text] =
        [phrase, text].map(|text| words_of(text).map(|word| word.1.to_lowercase()).collect::<Vec<_>>());
    text.windows(phrase.len().max(1)).filter(|words| **words == phrase).count()
}
