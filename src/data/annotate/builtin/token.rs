//! A tagged word as the parsers see it.

use super::tagger::spelling;
use super::weights::{hash, mix};
use crate::data::annotate::Word;

#[derive(Clone, Copy, Default)]
pub struct Token {
    pub word: u64,
    pub tag: u64,
    pub class: u64,
    /// The tag with the word's case and the kind of its verb form or pronoun.
    pub form: u64,
    pub suffix: u64,
    /// One of 64 bits for its class, to make sets of.
    pub bit: u64,
    /// How many verbs, and how many punctuation marks, come before it.
    pub verbs_before: u32,
    pub marks_before: u32,
    /// The first verb after it, unless punctuation comes first.
    pub verb_ahead: u64,
}

pub fn tokens(words: &[Word]) -> Vec<Token> {
    let (mut verbs_before, mut marks_before) = (0, 0);

    let describe = |word: &Word| {
        let (text, class) = (spelling(&word.form), hash(&word.upos));
        let tag = mix(class, hash(&word.xpos));
        let form =
            ["Case", "VerbForm", "PronType"].iter().fold(tag, |sum, key| mix(sum, word.feature(key).map_or(0, hash)));
        let suffix = hash(&text[text.char_indices().nth_back(2).map_or(0, |letter| letter.0)..]);
        let token = Token {
            word: hash(&text),
            tag,
            class,
            form,
            suffix,
            bit: 1 << (class >> 58),
            verbs_before,
            marks_before,
            verb_ahead: 0,
        };
        verbs_before += u32::from(word.is_verb());
        marks_before += u32::from(word.upos == "PUNCT");
        token
    };
    let (mut tokens, mut ahead): (Vec<_>, _) = (words.iter().map(describe).collect(), 0);
    for (token, word) in tokens.iter_mut().zip(words).rev() {
        token.verb_ahead = ahead;
        if word.is_verb() {
            ahead = token.form;
        } else if matches!(&*word.upos, "PUNCT" | "CCONJ" | "SCONJ") {
            ahead = token.class;
        }
    }
    tokens
}

/// Small distances exactly, and larger ones roughly.
pub fn bucket(distance: usize) -> usize {
    if distance < 6 { distance } else { 4 + distance.ilog2().min(5) as usize }
}
