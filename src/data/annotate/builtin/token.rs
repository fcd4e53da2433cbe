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

/// What the dependency parsers learn from: a treebank's words, and their tokens with the tags that were guessed.
pub struct GoldTree<'a> {
    pub tokens: Vec<Token>,
    pub words: &'a [Word],
}

pub fn tokens(words: &[Word]) -> Vec<Token> {
    let mut tokens = Vec::with_capacity(words.len());
    let mut token = Token::default();
    for word in words {
        let text = spelling(&word.form);
        token.word = hash(&text);
        token.class = hash(&word.upos);
        token.tag = mix(token.class, hash(&word.xpos));
        let kinds = ["Case", "VerbForm", "PronType"].map(|key| word.feature(key).map_or(0, hash));
        token.form = kinds.into_iter().fold(token.tag, mix);
        token.suffix = hash(&text[text.char_indices().nth_back(2).map_or(0, |(at, _)| at)..]);
        token.bit = 1 << (token.class >> 58);
        tokens.push(token);
        token.verbs_before += u32::from(word.is_verb());
        token.marks_before += u32::from(word.upos == "PUNCT");
    }
    let mut ahead = 0;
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
