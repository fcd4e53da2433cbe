//! The words that links count, each with its tokens.

use std::ops::Range;

use crate::engine::decode::Translator;
use crate::engine::text::{Role, SEPARATOR, Token, Tokenized};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Splitting {
    /// As in the window: at each of Unicode's word boundaries that lies between two tokens. So punctuation stands
    /// alone, and in a script without spaces a word is mostly one token.
    AsShown,
    /// At spaces only, whatever the model.
    AtSpaces,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LinkedWord {
    /// Bytes of the sentence.
    pub span: Range<usize>,
    /// Any space within it is written `▁`.
    pub label: String,
    pub(super) tokens: Vec<usize>,
}

/// To which word a token belongs that is only a space.
#[derive(Clone, Copy, PartialEq)]
enum SpaceOwner {
    Before,
    After,
}

pub(super) fn of_source(source: &Tokenized, splitting: Splitting, model: &Translator) -> Vec<LinkedWord> {
    // An encoder of characters gathers a word in the separator that ends it.
    let owner = if model.word_ends.reads_characters { SpaceOwner::Before } else { SpaceOwner::After };
    let mut words = words(source, splitting, owner);
    if model.is_language_model() {
        // Heads rest on a prompt's first token, whatever it is.
        words.iter_mut().for_each(|word| word.tokens.retain(|&token| token > 0));
    }
    words
}

pub(super) fn of_target(target: &Tokenized, splitting: Splitting) -> Vec<LinkedWord> {
    words(target, splitting, SpaceOwner::After)
}

fn words(sentence: &Tokenized, splitting: Splitting, owner: SpaceOwner) -> Vec<LinkedWord> {
    let places = Vec::from_iter((0..sentence.tokens.len()).map(|token| place_of(&sentence.tokens, token, owner)));
    let word = |span: Range<usize>| {
        let overlaps = |place: &Range<usize>| place.start.max(span.start) < place.end.min(span.end);
        let tokens = (0..places.len()).filter(|&token| places[token].is_some_and(overlaps)).collect();
        let label = sentence.text[span.clone()].trim().replace(char::is_whitespace, &SEPARATOR.to_string());
        LinkedWord { span, label, tokens }
    };
    spans(sentence, splitting).into_iter().map(word).filter(|word| !word.label.is_empty()).collect()
}

fn spans(sentence: &Tokenized, splitting: Splitting) -> Vec<Range<usize>> {
    match splitting {
        Splitting::AsShown => {
            let words = sentence.shown_words().into_iter().filter(|word| word.role != Role::Special);
            words.map(|word| word.span).collect()
        }
        Splitting::AtSpaces => {
            let mut start = 0;
            let span = |part: &str| {
                let span = start..start + part.trim_end().len();
                start += part.len();
                span
            };
            sentence.text.split_inclusive(char::is_whitespace).map(span).collect()
        }
    }
}

/// The bytes that a token stands for, unless it is special or of the prompt. A space stands for its owner's.
fn place_of(tokens: &[Token], position: usize, owner: SpaceOwner) -> Option<&Range<usize>> {
    let is_of_sentence = |token: &&Token| matches!(token.role, Role::Text | Role::Unknown);
    let is_written = |token: &&Token| !token.is_bare_separator();
    let standing_in = match owner {
        SpaceOwner::Before => tokens[..=position].iter().rfind(is_written),
        SpaceOwner::After => tokens[position..].iter().find(is_written),
    };
    standing_in.filter(is_of_sentence).map(|token| &token.span)
}
