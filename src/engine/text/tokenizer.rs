//! A model's tokenizer, giving the ids that transformers gives.

use std::collections::HashSet;

use anyhow::{Result, ensure};

use super::moses::WORD_END;
use super::pipeline::Frame;
use super::side::Side;
use super::vocabulary::Spelling;
use super::{Causal, Role, SEPARATOR, Token, TokenId, Tokenized};

pub struct Tokenizer {
    pub(super) source: Side,
    pub(super) target: Side,
    pub framing: Framing,
    pub(super) frame: Frame,
    /// Such as `>>fra<<`, `__fi__`, `fin_Latn` or `<2de>`.
    pub language_tags: Vec<String>,
    pub(super) end_token: TokenId,
    /// Only a language model has it.
    pub causal: Option<Causal>,
}

/// Where a model expects a language's tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    /// `text </s>`, or whatever its own `tokenizer.json` puts around the text. A task may begin with a tag.
    End,
    /// The same, where the text may begin with a tag for the target language.
    TypedTag,
    /// `language text </s>`
    TagFirst,
    /// `text </s> language`; the decoder starts from the target language.
    TagLast,
}

impl Tokenizer {
    /// The source tokens that begin a word, and those that end one.
    pub fn word_marks(&self) -> [HashSet<TokenId>; 2] {
        let vocabulary = &self.source.vocabulary;
        [
            vocabulary.ids_where(|piece| piece.starts_with(SEPARATOR)).collect(),
            vocabulary.ids_where(|piece| piece.ends_with(WORD_END)).collect(),
        ]
    }

    /// Whether a source token is a single character or byte.
    pub fn reads_characters(&self) -> bool {
        let is_subword = |piece: &str| piece.chars().count() > 1 && !piece.starts_with(">>");
        self.is_bytes() || self.source.vocabulary.ids_where(is_subword).next().is_none()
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
        let end = text.len()..text.len();
        tokens.extend(self.frame.after.iter().map(|&id| self.source.vocabulary.token_of(id, end.clone())));
        if let (Framing::TagLast, Some(tag)) = (self.framing, language) {
            tokens.push(self.source.vocabulary.token(tag, end.clone()));
        }
        // Where nothing frames a sentence, a blank one would leave the encoder no token to read.
        if tokens.is_empty() {
            tokens.push(self.source.vocabulary.token_of(self.end_token, end));
        }
        Ok(self.source.vocabulary.sentence(text.to_owned(), tokens))
    }

    /// The tokens that the model would have to produce to write `text`.
    pub fn encode_target(&self, text: &str, language: Option<&str>) -> Result<Tokenized> {
        let mut tokens = self.encode(&self.target, text, language)?;
        tokens.push(self.target.vocabulary.token_of(self.end_token, text.len()..text.len()));
        Ok(self.target.vocabulary.sentence(text.to_owned(), tokens))
    }

    pub fn decode(&self, ids: &[TokenId]) -> Tokenized {
        self.causal.as_ref().map_or_else(|| self.target.vocabulary.decode(ids), |causal| causal.decode(ids))
    }

    fn is_bytes(&self) -> bool {
        matches!(self.source.vocabulary.spelling, Spelling::Bytes)
    }

    /// All but the tokens that follow the text.
    fn encode(&self, side: &Side, text: &str, language: Option<&str>) -> Result<Vec<Token>> {
        let vocabulary = &side.vocabulary;
        let mut tokens: Vec<_> = self.frame.before.iter().map(|&id| vocabulary.token_of(id, 0..0)).collect();
        let mut start = 0;
        match (self.framing, language) {
            (Framing::TagFirst, Some(tag)) => tokens.push(Token { role: Role::Special, ..vocabulary.token(tag, 0..0) }),
            (Framing::TypedTag, _) if let Some(end) = text.find("<<").filter(|_| text.starts_with(">>")) => {
                start = end + 2;
                let tag = &text[..start];
                ensure!(vocabulary.ids.contains_key(tag), "this model has no language tag {tag}");
                tokens.push(Token { role: Role::Special, ..vocabulary.token(tag, 0..start) });
            }
            _ => {}
        }
        tokens.extend(side.tokens(text, start)?);
        Ok(tokens)
    }
}
