//! A sentence with its annotation.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use super::Tree;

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

    pub fn has_dependencies(&self) -> bool {
        !self.words.is_empty() && self.words.iter().all(|word| !word.relation.is_empty())
    }

    /// Sentences that were cut from `text`, joined again and placed in it.
    pub fn joined(text: &str, parts: &[&Self]) -> Self {
        let (mut words, mut cursor) = (Vec::<Word>::new(), 0);
        let mut tree = Some(Tree::default());
        for part in parts {
            let first = words.len();
            tree = tree.zip(part.tree.as_ref()).map(|(tree, more)| tree.followed_by(more, first));
            for (index, word) in part.words.iter().enumerate() {
                let written = &part.text[word.span.clone()];
                let span = match words.last().filter(|_| index > 0 && part.words[index - 1].span == word.span) {
                    Some(before) => before.span.clone(),
                    None => text[cursor..]
                        .find(written)
                        .map_or(cursor..cursor, |at| cursor + at..cursor + at + written.len()),
                };
                cursor = span.end;
                words.push(Word { span, head: word.head.map(|head| head + first), ..word.clone() });
            }
        }
        Self { text: text.to_owned(), words, tree }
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
