//! A sentence with its tokens, and the words that they form.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::moses::WORD_END;
use super::{NEWLINE, SEPARATOR, TokenId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Text,
    /// `<unk>`, or an id that the vocabulary has no piece for.
    Unknown,
    /// `</s>`, the start token, or a language tag.
    Special,
    /// Part of a task prefix, or of the wording of a language model's prompt.
    Prefix,
    /// Part of an example in a language model's prompt.
    Shot,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    pub id: TokenId,
    pub piece: String,
    /// Bytes of the sentence; empty for a token that the sentence does not show.
    pub span: Range<usize>,
    pub role: Role,
}

impl Token {
    pub fn is_bare_separator(&self) -> bool {
        self.piece.chars().all(|character| character == SEPARATOR)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tokenized {
    pub text: String,
    pub tokens: Vec<Token>,
    /// Whether it is a language model's.
    pub is_prompted: bool,
}

/// Neighbouring tokens that a reader sees as one word, punctuation mark or special token.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Word {
    pub label: String,
    pub tokens: Range<usize>,
    pub span: Range<usize>,
    pub role: Role,
    pub follows_space: bool,
}

impl Word {
    fn is_visible(&self) -> bool {
        self.role != Role::Special && !self.span.is_empty()
    }
}

/// A piece without its mark of a space. One that would show nothing is that mark.
pub fn piece_label(piece: &str) -> &str {
    let bare = piece.trim_start_matches(SEPARATOR).trim_end_matches(WORD_END);
    if bare.trim().is_empty() { "▁" } else { bare }
}

impl Tokenized {
    pub fn ids(&self) -> Vec<TokenId> {
        self.tokens.iter().map(|token| token.id).collect()
    }

    /// A name for each token. One that goes on with a word begins with a dot.
    pub fn token_labels(&self) -> Vec<String> {
        let mut labels = Vec::from_iter(self.tokens.iter().map(|token| piece_label(&token.piece).to_owned()));
        for word in self.words() {
            let pieces = word.tokens.filter(|&token| !self.tokens[token].is_bare_separator());
            pieces.skip(1).for_each(|token| labels[token].insert(0, '·'));
        }
        labels
    }

    /// The words that the text shows.
    pub fn shown_words(&self) -> Vec<Word> {
        self.words().into_iter().filter(|word| !word.span.is_empty()).collect()
    }

    /// Every token belongs to one word. A lone separator joins the word after it.
    pub fn words(&self) -> Vec<Word> {
        let boundaries: Vec<_> = self.text.split_word_bound_indices().map(|(start, _)| start).collect();
        let mut words: Vec<Word> = Vec::new();
        let mut first = 0;
        for (index, token) in self.tokens.iter().enumerate() {
            let has_space = token.piece.starts_with(SEPARATOR);
            if has_space && token.is_bare_separator() && index + 1 < self.tokens.len() {
                continue;
            }
            let shown = &self.text[token.span.clone()];
            let start = token.span.end - shown.trim_start().len();
            let label = if shown.trim().is_empty() { token.piece.trim_start_matches(SEPARATOR) } else { shown.trim() };
            let is_apart = has_space || first < index;
            let follows_space =
                if shown.is_empty() { is_apart } else { self.text[..start].ends_with(char::is_whitespace) };
            let is_inside_word = match token.role {
                Role::Text | Role::Unknown => !shown.is_empty() && boundaries.binary_search(&start).is_err(),
                Role::Prefix | Role::Shot => label.starts_with(char::is_alphanumeric),
                Role::Special => false,
            };
            let continues = |word: &Word| match token.role {
                Role::Prefix | Role::Shot if self.is_prompted => {
                    is_inside_word && word.role == token.role && !word.label.ends_with(NEWLINE)
                }
                Role::Prefix => is_inside_word,
                // The rest of a character that an earlier token began.
                Role::Text if self.is_prompted && !shown.is_empty() && start < word.span.end => word.is_visible(),
                _ => is_inside_word && word.is_visible(),
            };
            match words.last_mut() {
                Some(word) if !is_apart && continues(word) => {
                    // One character can become several tokens, as `½` does.
                    if self.is_prompted && !shown.is_empty() {
                        self.text[word.span.start..token.span.end.max(word.span.end)]
                            .trim()
                            .clone_into(&mut word.label);
                    } else if token.span.end > word.span.end || token.span.is_empty() {
                        word.label.push_str(label);
                    }
                    word.tokens.end = index + 1;
                    word.span.end = word.span.end.max(token.span.end);
                    word.role = if token.role == Role::Unknown { Role::Unknown } else { word.role };
                }
                _ => words.push(Word {
                    label: if label.is_empty() { token.piece.clone() } else { label.to_owned() },
                    tokens: first..index + 1,
                    span: start..token.span.end,
                    role: token.role,
                    follows_space,
                }),
            }
            first = index + 1;
        }
        words
    }
}
