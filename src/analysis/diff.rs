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
        let operations = capture_diff_slices(Algorithm::Myers, old, new);
        for kept in operations.iter().filter(|operation| matches!(operation, DiffOp::Equal { .. })) {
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
        let (old_spans, old_words): (Vec<_>, Vec<_>) = words_of(old).unzip();
        let (new_spans, new_words): (Vec<_>, Vec<_>) = words_of(new).unzip();
        let diff = WordDiff::of_labels(&old_words, &new_words);
        let changed = |spans: Vec<_>, marks: Vec<bool>| -> Vec<_> {
            spans.into_iter().zip(marks).filter_map(|(span, is_changed)| is_changed.then_some(span)).collect()
        };
        let removed = changed(old_spans, diff.removed);
        let added = changed(new_spans, diff.added);
        let share = (removed.len() + added.len()) as f32 / (old_words.len() + new_words.len()) as f32;
        Self { removed, added, share: share.max(0.01) }
    }
}

fn words_of(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    let words = text.split_word_bound_indices().filter(|(_, word)| !word.trim().is_empty());
    words.map(|(start, word)| (start..start + word.len(), word))
}

/// How often `text` has `phrase` as whole words, in any case.
pub fn occurrences(phrase: &str, text: &str) -> usize {
    let lowercase_words = |text| -> Vec<_> { words_of(text).map(|(_, word)| word.to_lowercase()).collect() };
    let phrase = lowercase_words(phrase);
    lowercase_words(text).windows(phrase.len().max(1)).filter(|words| **words == phrase).count()
}
