//! A sentence as the characters that a reader sees, and how its tokens divide among them.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::{Class, Group, Place};
use crate::engine::text::{Role, SEPARATOR, Tokenized};

/// A character, a separator or a special token.
#[derive(Clone)]
pub struct Unit {
    pub class: Class,
    place: Option<Place>,
    /// In the text. It is empty for all but characters.
    span: Range<usize>,
}

impl Unit {
    /// Punctuation and a Chinese character count as words.
    pub fn starts_word(&self) -> bool {
        matches!(self.place, Some(Place::First | Place::Alone))
    }

    pub fn groups(&self) -> impl Iterator<Item = Group> {
        [Group::Class(self.class.clone())].into_iter().chain(self.place.map(Group::Place))
    }
}

/// The share of a token that goes to one of its units.
pub struct Part {
    pub token: usize,
    pub unit: usize,
    pub share: f32,
}

#[derive(Default)]
pub struct Units {
    pub all: Vec<Unit>,
    pub parts: Vec<Part>,
}

impl Units {
    /// A token is spread evenly over its characters, and a character sums its tokens.
    pub fn new(sentence: &Tokenized) -> Self {
        let characters = characters(&sentence.text);
        let mut units = Self::default();
        // A character gets its number from the first token that covers it.
        let mut numbers = vec![None; characters.len()];
        for (index, token) in sentence.tokens.iter().enumerate() {
            let mut own = Vec::new();
            if matches!(token.role, Role::Text | Role::Unknown) {
                let first = characters.partition_point(|unit| unit.span.end <= token.span.start);
                let end = characters.partition_point(|unit| unit.span.start < token.span.end);
                let mut covered = if token.is_bare_separator() || token.span.is_empty() { 0..0 } else { first..end };
                if token.piece.starts_with(SEPARATOR) && matches!(numbers.first(), Some(Some(_))) {
                    own.push(units.add(Unit { class: Class::Separator, place: Some(Place::Separator), span: 0..0 }));
                } else if token.is_bare_separator() {
                    // Before the first word it separates nothing, so it counts toward the first character.
                    covered = 0..characters.len().min(1);
                }
                for character in covered {
                    own.push(*numbers[character].get_or_insert_with(|| units.add(characters[character].clone())));
                }
            }
            if own.is_empty() {
                let name = if token.role == Role::Prefix { "<prefix>" } else { &token.piece };
                own.push(units.add(Unit { class: Class::Special(name.to_owned()), place: None, span: 0..0 }));
            }
            units.parts.extend(own.iter().map(|&unit| Part { token: index, unit, share: 1.0 / own.len() as f32 }));
        }
        units
    }

    /// Returns its number.
    fn add(&mut self, unit: Unit) -> usize {
        self.all.push(unit);
        self.all.len() - 1
    }

    /// From weights on tokens to weights on units, for which `buffer` has room.
    pub fn spread<'a>(&self, on_tokens: &'a [f32], buffer: &'a mut [f32]) -> &'a [f32] {
        let is_one_to_one = self.parts.len() == on_tokens.len() && self.all.len() == on_tokens.len();
        if is_one_to_one {
            return on_tokens;
        }
        buffer.fill(0.0);
        for part in &self.parts {
            buffer[part.unit] += part.share * on_tokens[part.token];
        }
        buffer
    }
}

/// Those other than spaces.
fn characters(text: &str) -> Vec<Unit> {
    let mut found = Vec::new();
    for (word_start, word) in text.split_word_bound_indices() {
        let graphemes: Vec<_> = word.grapheme_indices(true).filter(|(_, text)| !text.trim().is_empty()).collect();
        for (index, &(start, grapheme)) in graphemes.iter().enumerate() {
            let place = match index {
                _ if graphemes.len() == 1 => Place::Alone,
                0 => Place::First,
                _ if index + 1 == graphemes.len() => Place::Last,
                _ => Place::Inner,
            };
            let span = word_start + start..word_start + start + grapheme.len();
            found.push(Unit { class: Class::typed(grapheme), place: Some(place), span });
        }
    }
    found
}

impl Group {
    /// Where `text` shows its members.
    pub fn spans_in(&self, text: &str) -> Vec<Range<usize>> {
        if self.is_separator() {
            return text.match_indices(char::is_whitespace).map(|(start, space)| start..start + space.len()).collect();
        }
        let members = characters(text).into_iter().filter(|unit| unit.groups().any(|group| group == *self));
        members.map(|unit| unit.span).collect()
    }
}
