//! A model's tokenizer, giving the ids that transformers gives.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Result, ensure};
use regex::Regex;

use super::families::{self, Loaded};
use super::moses::WORD_END;
use super::splitter::Splitter;
use super::vocabulary::{Spelling, Vocabulary, with_separators};
use super::{Role, SEPARATOR, Token, TokenId, Tokenized};
use crate::checkpoint::{Checkpoint, Config};

pub struct Tokenizer {
    source: Side,
    target: Side,
    pub framing: Framing,
    /// Such as `>>fra<<`, `__fi__` or `fin_Latn`.
    pub language_tags: Vec<String>,
    typed_special: Option<Regex>,
    end_token: TokenId,
}

/// Shared by source and target, unless the model keeps them apart.
#[derive(Clone)]
pub(super) struct Side {
    pub splitter: Arc<Splitter>,
    pub vocabulary: Arc<Vocabulary>,
}

/// What a model expects around a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    /// `text </s>`
    End,
    /// The same, where the text may begin with a tag for the target language.
    TypedTag,
    /// `<s> text </s>`
    Wrapped,
    /// `language text </s>`
    TagFirst,
    /// `text </s> language`; the decoder starts from the target language.
    TagLast,
}

impl Tokenizer {
    pub fn load(checkpoint: &Checkpoint, config: &Config) -> Result<Self> {
        let Loaded { source, target, framing, special, language_tags } = families::load(checkpoint, config)?;
        let mut patterns: Vec<_> = special.iter().map(|piece| regex::escape(piece)).collect();
        patterns.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        let typed_special = (!patterns.is_empty()).then(|| Regex::new(&patterns.join("|"))).transpose()?;
        Ok(Self { source, target, framing, language_tags, typed_special, end_token: config.end_token })
    }

    /// The source tokens that begin a word, and those that end one.
    pub fn word_marks(&self) -> [HashSet<TokenId>; 2] {
        let vocabulary = &self.source.vocabulary;
        [
            vocabulary.ids_where(|piece| piece.starts_with(SEPARATOR)).collect(),
            vocabulary.ids_where(|piece| piece.ends_with(WORD_END)).collect(),
        ]
    }

    /// Bytes count too.
    pub fn reads_characters(&self) -> bool {
        let vocabulary = &self.source.vocabulary;
        matches!(vocabulary.spelling, Spelling::Bytes)
            || vocabulary.ids_where(|piece| piece.chars().count() > 1 && !piece.starts_with(">>")).next().is_none()
    }

    pub fn target_id(&self, piece: &str) -> Option<TokenId> {
        self.target.vocabulary.ids.get(piece).copied()
    }

    pub fn target_piece(&self, id: TokenId) -> (&str, Role) {
        self.target.vocabulary.piece(id)
    }

    /// The model's input for `text` after `prefix`. `language` is the source's tag, in a model that takes one.
    pub fn encode_source(&self, prefix: &str, text: &str, language: Option<&str>) -> Result<Tokenized> {
        let mut tokens = self.encode(&self.source, &format!("{prefix}{text}"), language)?;
        for token in &mut tokens {
            // A space that ends the prefix belongs to it if it is a token of its own.
            let is_inside = token.span.start < prefix.trim_end().len()
                || (token.piece.starts_with(SEPARATOR) && token.span.start < token.span.end && self.is_bytes());
            if is_inside && token.span.end <= prefix.len() && token.role == Role::Text {
                token.role = Role::Prefix;
            }
            token.span = token.span.start.saturating_sub(prefix.len())..token.span.end.saturating_sub(prefix.len());
        }
        if let (Framing::TagLast, Some(tag)) = (self.framing, language) {
            tokens.push(self.source.vocabulary.token(tag, text.len()..text.len()));
        }
        Ok(finished(&self.source, Tokenized { text: text.to_owned(), tokens }))
    }

    /// The tokens that the model would have to produce to write `text`.
    pub fn encode_target(&self, text: &str, language: Option<&str>) -> Result<Tokenized> {
        Ok(finished(
            &self.target,
            Tokenized { text: text.to_owned(), tokens: self.encode(&self.target, text, language)? },
        ))
    }

    pub fn decode(&self, ids: &[TokenId]) -> Tokenized {
        self.target.vocabulary.decode(ids)
    }

    fn is_bytes(&self) -> bool {
        matches!(self.source.vocabulary.spelling, Spelling::Bytes)
    }

    fn encode(&self, side: &Side, text: &str, language: Option<&str>) -> Result<Vec<Token>> {
        let (vocabulary, mut tokens, mut at) = (&side.vocabulary, Vec::new(), 0);
        match (self.framing, language) {
            (Framing::Wrapped, _) => tokens.push(vocabulary.token("<s>", 0..0)),
            (Framing::TagFirst, Some(tag)) => tokens.push(vocabulary.token(tag, 0..0)),
            (Framing::TypedTag, _) if let Some(end) = text.find("<<").filter(|_| text.starts_with(">>")) => {
                at = end + 2;
                ensure!(vocabulary.ids.contains_key(&text[..at]), "this model has no language tag {}", &text[..at]);
                tokens.push(Token { role: Role::Special, ..vocabulary.token(&text[..at], 0..at) });
            }
            _ => {}
        }
        // As in transformers, a typed special token is that token.
        let typed: Vec<_> = self
            .typed_special
            .iter()
            .flat_map(|special| special.find_iter(text))
            .filter(|found| found.start() >= at)
            .collect();
        for special in typed.into_iter().map(Some).chain([None]) {
            let pieces = side.splitter.split(&text[at..special.map_or(text.len(), |found| found.start())])?.into_iter();
            tokens.extend(pieces.map(|(piece, span)| vocabulary.token(&piece, at + span.start..at + span.end)));
            if let Some(found) = special {
                tokens.push(vocabulary.token(found.as_str(), found.range()));
                at = found.end();
            }
        }
        tokens.push(vocabulary.token_of(self.end_token, text.len()..text.len()));
        Ok(tokens)
    }
}

fn finished(side: &Side, sentence: Tokenized) -> Tokenized {
    if matches!(side.vocabulary.spelling, Spelling::Moses(_)) { with_separators(sentence) } else { sentence }
}
