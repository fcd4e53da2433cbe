//! The rows or the columns of a picture: characters, tokens or words, each with the word that it is part of.

use super::Part;
use crate::engine::text::{Role, Token, Tokenized, Word};

/// The queries or the keys of a picture.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Axis {
    pub title: &'static str,
    pub units: Vec<Unit>,
}

/// A character, a token, a word, or a whole part of a prompt.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unit {
    pub label: String,
    pub positions: Vec<usize>,
    /// A letter, a mark or a separator, in a sentence that is spelled out.
    pub is_character: bool,
    /// Among characters, the space that ends a word.
    pub is_separator: bool,
    /// Neighbours that belong to one word have the same.
    pub word: SpeltWord,
    /// Only in a language model.
    pub part: Option<Part>,
    pub(super) role: Role,
}

/// A word as a reader sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SpeltWord {
    /// Its place in its sentence, if it is of one.
    pub number: Option<usize>,
    pub text: String,
    pub follows_space: bool,
}

/// What a unit of a spelled-out sentence is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Character {
    StartsWord,
    InsideWord,
    Separator,
    /// Such as `</s>`.
    SpecialToken,
}

impl Axis {
    pub fn of_characters(title: &'static str, characters: &[(&str, Character)]) -> Self {
        let mut units: Vec<Unit> = Vec::new();
        let words = characters.chunk_by(|_, (_, next)| matches!(next, Character::InsideWord | Character::Separator));
        for (number, word) in words.enumerate() {
            let letters = word.iter().filter(|(_, kind)| *kind != Character::Separator);
            let follows_space =
                word[0].1 == Character::SpecialToken || units.last().is_some_and(|unit| unit.is_separator);
            let spelling =
                SpeltWord { number: Some(number), text: letters.map(|(label, _)| *label).collect(), follows_space };
            for &(label, kind) in word {
                units.push(Unit {
                    is_character: kind != Character::SpecialToken,
                    is_separator: kind == Character::Separator,
                    word: spelling.clone(),
                    ..Unit::new(label.to_owned(), [units.len()], Role::Text)
                });
            }
        }
        Self { title, units }
    }

    pub fn is_of_characters(&self) -> bool {
        self.units.iter().any(|unit| unit.is_character)
    }
}

impl Unit {
    /// One that is a word by itself.
    pub(super) fn new(label: String, positions: impl IntoIterator<Item = usize>, role: Role) -> Self {
        let word = SpeltWord { number: None, text: label.clone(), follows_space: true };
        let positions = Vec::from_iter(positions);
        Self { label, positions, is_character: false, is_separator: false, word, part: None, role }
    }

    /// As the input of the next steps, with the first output token at `first`. The last of the `count` is never read.
    pub(super) fn read_back(&self, first: usize, count: usize) -> Option<Self> {
        let read = self.positions.iter().filter(|&position| position + 1 < count);
        let positions = Vec::from_iter(read.map(|position| first + position));
        (!positions.is_empty()).then(|| Self { positions, ..self.clone() })
    }
}

/// The words of a sentence, or its tokens.
pub fn units(sentence: &Tokenized, by_word: bool) -> Vec<Unit> {
    let is_spelled_out = is_spelled_out(sentence);
    let mut units: Vec<Unit> = Vec::new();
    for (number, Word { label, tokens, role, follows_space, .. }) in sentence.words().into_iter().enumerate() {
        let follows_space = follows_space || role == Role::Special;
        let word = SpeltWord { number: Some(number), text: label.clone(), follows_space };
        if by_word {
            units.push(Unit { word, ..Unit::new(label, tokens, role) });
            continue;
        }
        for index in tokens {
            let token = &sentence.tokens[index];
            let is_character = is_spelled_out && matches!(token.role, Role::Text | Role::Unknown);
            let is_separator = is_character && token.is_bare_separator();
            // A separator ends the word before it, which is the word that a character model sums up there.
            let ended = units.last().filter(|last| is_separator && last.is_character);
            let word = ended.map_or(&word, |last| &last.word).clone();
            units.push(Unit {
                is_character,
                is_separator,
                word,
                ..Unit::new(token.piece.clone(), [index], token.role)
            });
        }
    }
    units
}

/// Whether each token of the text is one character, or one byte.
fn is_spelled_out(sentence: &Tokenized) -> bool {
    let is_single = |token: &Token| token.piece.chars().count() == 1 || token.piece.starts_with("<0x");
    sentence.tokens.iter().filter(|token| token.role == Role::Text).all(is_single)
}
