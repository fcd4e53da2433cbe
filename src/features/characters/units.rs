//! A sentence as the characters that a reader sees, and how its tokens divide among them.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

use super::Group;
use crate::engine::text::{Role, SEPARATOR, Tokenized};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    Separator,
    /// One grapheme, composed.
    Character(String),
    /// `</s>`, a language tag, a task prefix, or a token that the text does not show.
    Special(String),
}

impl Class {
    /// As the user typed it; a space is the separator.
    pub fn typed(text: &str) -> Self {
        match text.trim() {
            "" | "▁" => Self::Separator,
            name if name.graphemes(true).count() > 1 => Self::Special(name.to_owned()),
            character => Self::Character(character.nfc().collect()),
        }
    }

    pub fn label(&self) -> &str {
        match self {
            Self::Separator => "▁",
            Self::Character(text) | Self::Special(text) => text,
        }
    }
}

/// Where a character stands in its word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Place {
    First,
    Inner,
    Last,
    Separator,
    /// A punctuation mark, or a word of one character.
    Alone,
}

impl Place {
    pub const ALL: [Self; 5] = [Self::First, Self::Inner, Self::Last, Self::Separator, Self::Alone];

    pub fn name(self) -> &'static str {
        ["first", "inner", "last", "separator", "alone"][self as usize]
    }
}

pub(super) struct Unit {
    pub class: Class,
    pub place: Option<Place>,
}

#[derive(Default)]
pub(super) struct Units {
    pub units: Vec<Unit>,
    /// A token, one of its units, and the share of the token that goes to it.
    pub parts: Vec<(usize, usize, f32)>,
}

/// The characters other than spaces, with their places in the text.
fn characters(text: &str) -> Vec<(Range<usize>, Unit)> {
    let mut found = Vec::new();
    for (word_start, word) in text.split_word_bound_indices() {
        let graphemes: Vec<_> = word.grapheme_indices(true).filter(|grapheme| !grapheme.1.trim().is_empty()).collect();
        for (index, &(start, grapheme)) in graphemes.iter().enumerate() {
            let place = match (index == 0, index + 1 == graphemes.len()) {
                (true, true) => Place::Alone,
                (true, false) => Place::First,
                (false, false) => Place::Inner,
                (false, true) => Place::Last,
            };
            found.push((
                word_start + start..word_start + start + grapheme.len(),
                Unit { class: Class::typed(grapheme), place: Some(place) },
            ));
        }
    }
    found
}

/// Where `text` shows the members of a group.
pub fn spans_of(group: &Group, text: &str) -> Vec<Range<usize>> {
    if [Group::Class(Class::Separator), Group::Place(Place::Separator)].contains(group) {
        return text.match_indices(char::is_whitespace).map(|(start, space)| start..start + space.len()).collect();
    }
    characters(text)
        .into_iter()
        .filter(|(_, unit)| unit.groups().any(|own| own == *group))
        .map(|character| character.0)
        .collect()
}

impl Unit {
    pub fn groups(&self) -> impl Iterator<Item = Group> {
        [Group::Class(self.class.clone())].into_iter().chain(self.place.map(Group::Place))
    }
}

impl Units {
    /// A token is spread evenly over its characters, and a character sums its tokens.
    pub fn new(sentence: &Tokenized) -> Self {
        let (spans, mut unplaced): (Vec<_>, Vec<_>) =
            characters(&sentence.text).into_iter().map(|(span, unit)| (span, Some(unit))).unzip();
        let (mut all, mut numbers) = (Self::default(), vec![0; spans.len()]);
        for (index, token) in sentence.tokens.iter().enumerate() {
            let mut own = Vec::new();
            let mut add = |unit: Unit| {
                all.units.push(unit);
                all.units.len() - 1
            };
            if matches!(token.role, Role::Text | Role::Unknown) {
                let (first, is_bare) =
                    (spans.partition_point(|span| span.end <= token.span.start), token.is_bare_separator());
                let mut covered = first..if is_bare || token.span.is_empty() {
                    first
                } else {
                    spans.partition_point(|span| span.start < token.span.end)
                };
                // The separator that a tokenizer puts before the first word separates nothing.
                if token.piece.starts_with(SEPARATOR) && unplaced.first().is_some_and(Option::is_none) {
                    own.push(add(Unit { class: Class::Separator, place: Some(Place::Separator) }));
                } else if is_bare {
                    covered = 0..spans.len().min(1);
                }
                for character in covered {
                    numbers[character] = unplaced[character].take().map_or(numbers[character], &mut add);
                    own.push(numbers[character]);
                }
            }
            if own.is_empty() {
                let name = if token.role == Role::Prefix { "<prefix>" } else { &token.piece };
                own.push(add(Unit { class: Class::Special(name.to_owned()), place: None }));
            }
            all.parts.extend(own.iter().map(|&unit| (index, unit, 1.0 / own.len() as f32)));
        }
        all
    }

    /// From weights on tokens to weights on units.
    pub fn spread(&self, on_tokens: &[f32], on_units: &mut [f32]) {
        on_units.fill(0.0);
        self.parts.iter().for_each(|&(token, unit, share)| on_units[unit] += share * on_tokens[token]);
    }
}
