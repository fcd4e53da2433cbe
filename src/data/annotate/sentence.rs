//! A sentence with its annotation.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use super::{Phrase, Tree};

/// A label that is not known is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Word {
    pub form: String,
    /// In the sentence's text. The words of a contraction such as German `zum` share one.
    pub span: Range<usize>,
    pub upos: String,
    pub xpos: String,
    pub feats: String,
    /// `None` for the root.
    pub head: Option<usize>,
    pub relation: String,
}

impl Word {
    pub fn new(form: &str, span: Range<usize>) -> Self {
        Self { form: form.to_owned(), span, ..Self::default() }
    }

    pub fn feature(&self, key: &str) -> Option<&str> {
        self.feats.split('|').find_map(|feature| feature.strip_prefix(key)?.strip_prefix('='))
    }

    /// The treebank's own, or else the universal one.
    pub fn tag(&self) -> &str {
        if self.xpos.is_empty() { &self.upos } else { &self.xpos }
    }

    /// As CoNLL-U numbers it: from 1, with 0 for the root.
    pub fn head_id(&self) -> usize {
        self.head.map_or(0, |head| head + 1)
    }

    pub fn is_verb(&self) -> bool {
        matches!(&*self.upos, "VERB" | "AUX")
    }

    /// Without its subtype.
    pub fn base_relation(&self) -> &str {
        self.relation.split(':').next().unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sentence {
    pub text: String,
    pub words: Vec<Word>,
    pub tree: Option<Tree>,
}

impl Sentence {
    /// Split at spaces only.
    pub fn pretokenized(text: &str) -> Self {
        let words =
            text.split([' ', '\t']).filter(|word| !word.is_empty()).map(|word| Word::new(word, place_in(text, word)));
        Self { text: text.to_owned(), words: words.collect(), tree: None }
    }

    /// The same words, with no annotation.
    pub fn bare(&self) -> Self {
        let words = self.words.iter().map(|word| Word::new(&word.form, word.span.clone()));
        Self { text: self.text.clone(), words: words.collect(), tree: None }
    }

    /// Runs of words that are written as one.
    pub fn tokens(&self) -> impl Iterator<Item = &[Word]> {
        self.words.chunk_by(|a, b| a.span == b.span)
    }

    pub fn has_dependencies(&self) -> bool {
        !self.words.is_empty() && self.words.iter().all(|word| !word.relation.is_empty())
    }

    /// Sentences that were cut from `text`, joined again and placed in it.
    pub fn joined(text: &str, parts: &[&Self]) -> Self {
        let mut words = Vec::<Word>::new();
        let mut cursor = 0;
        let mut phrases = Vec::new();
        for part in parts {
            let first = words.len();
            let shifted = |Phrase { start, end, label }| Phrase { start: first + start, end: first + end, label };
            phrases.extend(part.tree.iter().flat_map(|tree| tree.0.clone()).map(shifted));
            for (index, word) in part.words.iter().enumerate() {
                let written = &part.text[word.span.clone()];
                let span = match words.last() {
                    Some(before) if index > 0 && part.words[index - 1].span == word.span => before.span.clone(),
                    _ if let Some(at) = text[cursor..].find(written) => cursor + at..cursor + at + written.len(),
                    _ => cursor..cursor,
                };
                cursor = span.end;
                words.push(Word { span, head: word.head.map(|head| head + first), ..word.clone() });
            }
        }
        let has_tree = parts.iter().all(|part| part.tree.is_some());
        Self { text: text.to_owned(), words, tree: has_tree.then_some(Tree(phrases)) }
    }
}

/// The stretches between spaces.
pub(super) fn chunks(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.split_whitespace().map(|chunk| place_in(text, chunk))
}

fn place_in(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr() as usize - text.as_ptr() as usize;
    start..start + part.len()
}

/// A word as it is compared: in lower case, composed, and with straight quotes.
pub fn folded(word: &str) -> String {
    if word.is_ascii() {
        return word.to_ascii_lowercase();
    }
    let straight = |character| match character {
        '‘' | '’' | 'ʼ' => '\'',
        '“' | '”' | '„' => '"',
        other => other,
    };
    word.to_lowercase().nfc().map(straight).collect()
}
