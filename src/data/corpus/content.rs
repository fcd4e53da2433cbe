//! What a column's cells say of it. Numbers, ids and repeated codes are no sentences, whatever their heading.

use std::collections::HashSet;

use super::table::Row;
use crate::common::language;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Content {
    Empty,
    /// Dates too.
    Numbers,
    /// Ids, addresses, language codes, or a few labels over and over.
    Codes,
    Sentences,
}

pub(super) fn filled_cells(rows: &[Row], column: usize) -> impl Iterator<Item = &str> {
    rows.iter().map(move |row| row.cell(column)).filter(|cell| !cell.is_empty())
}

pub(super) fn ends_like_a_sentence(text: &str) -> bool {
    text.trim_end_matches(['"', '\'', '”', '»', '」', ' ']).ends_with(['.', '!', '?', '。', '！', '？', '…', '।', '؟'])
}

/// Too short and bare for a sentence, as a name or a label is.
pub(super) fn is_label(text: &str) -> bool {
    text.len() <= 40 && text.split_whitespace().count() <= 3 && !ends_like_a_sentence(text)
}

pub(super) fn is_number(text: &str) -> bool {
    let without_exponent = text.replacen(['e', 'E', 'T'], "", 1);
    text.contains(char::is_numeric) && !without_exponent.contains(char::is_alphabetic)
}

/// `3 1 4` is a sentence of a toy task, where `3 141` is one number with its thousands set apart.
fn is_sequence(text: &str) -> bool {
    let is_all_digits = text.chars().all(|character| character.is_ascii_digit() || character == ' ');
    is_all_digits && text.split_whitespace().skip(1).any(|group| group.len() != 3)
}

fn is_id(text: &str) -> bool {
    let is_one_word = text.chars().all(|character| character.is_ascii_graphic()) && !ends_like_a_sentence(text);
    is_one_word && text.contains(|character: char| character.is_ascii_digit() || "_/#@".contains(character))
}

/// Of each of the first `width` columns.
pub(super) fn contents(rows: &[Row], width: usize) -> Vec<Content> {
    let distinct: Vec<HashSet<_>> = (0..width).map(|column| filled_cells(rows, column).collect()).collect();
    let most_distinct = distinct.iter().map(HashSet::len).max().unwrap_or(0);
    // In a list of word pairs, words repeat, and many are also the code of some language.
    let has_spare_columns = distinct.iter().filter(|values| !values.is_empty()).count() > 2;
    let is_word_list = distinct.iter().flatten().all(|value| is_label(value));
    let content = |(column, values): (usize, &HashSet<&str>)| {
        let count = filled_cells(rows, column).count();
        // One "n/a" does not make a column of numbers into sentences.
        let mostly =
            |is: fn(&str) -> bool| 10 * filled_cells(rows, column).filter(|cell| is(cell)).count() >= 8 * count;
        let repeats = 2 * values.len() <= most_distinct.min(count) && (has_spare_columns || values.len() == 1);
        // Beside a whole pair, a sequence of numbers is an id.
        let is_toy_text = !has_spare_columns && mostly(is_sequence);
        if values.is_empty() {
            Content::Empty
        } else if mostly(is_number) && !is_toy_text {
            Content::Numbers
        } else if mostly(is_id)
            || repeats && mostly(is_label)
            || has_spare_columns && !is_word_list && values.iter().all(|value| language::from_code(value).is_some())
        {
            Content::Codes
        } else {
            Content::Sentences
        }
    };
    distinct.iter().enumerate().map(content).collect()
}

/// Whether two columns share so much of their text that they are versions of the same sentences in one language.
pub(super) fn are_versions(rows: &[Row], one: usize, other: usize) -> bool {
    overlap(rows, one, other) > 1.0 / 3.0
}

/// The share of their text that two columns have in common, row by row, from 0 to 1.
pub(super) fn overlap(rows: &[Row], one: usize, other: usize) -> f64 {
    let trigrams = |cell: &str| -> HashSet<Vec<char>> {
        cell.chars().take(200).collect::<Vec<_>>().windows(3).map(<[char]>::to_vec).collect()
    };
    let mut shared = 0;
    let mut all = 0;
    for row in rows.iter().filter(|row| !row.cell(other).is_empty()) {
        let [first, second] = [one, other].map(|column| trigrams(row.cell(column)));
        shared += first.intersection(&second).count();
        all += first.len().max(second.len());
    }
    shared as f64 / all.max(1) as f64
}
