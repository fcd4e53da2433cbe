//! Reads a language model's output: where it ends, and the translation in it.

use std::iter::repeat_n;
use std::ops::Range;

use super::Causal;
use crate::common::wording::is_space;
use crate::engine::text::{Role, Token, TokenId, Tokenized};

/// Reads as one U+FFFD wherever it stands.
const INVALID_BYTE: &[u8] = &[0xFF];

/// All that was written, without the special tokens.
struct Written {
    text: String,
    /// For each token, all the characters that it has a part in.
    spans: Vec<Range<usize>>,
}

impl Written {
    fn start(&self) -> usize {
        self.text.len() - self.text.trim_start_matches(is_space).len()
    }

    /// The first that follows some text.
    fn newline(&self) -> Option<usize> {
        let start = self.start();
        self.text[start..].find('\n').map(|place| start + place)
    }
}

impl Causal {
    /// Whether the last token is an end token, or brings a newline after some text.
    pub fn has_ended(&self, output: &[TokenId]) -> bool {
        let Some(&last) = output.last() else { return false };
        self.end_tokens.contains(&last) || (self.can_end(last) && self.written(output).newline().is_some())
    }

    /// Whether it ends an output that has some text.
    pub fn can_end(&self, token: TokenId) -> bool {
        self.end_tokens.contains(&token) || self.side.vocabulary.bytes(token).contains(&b'\n')
    }

    /// The text is what stands before the newline, trimmed. A token that only brings that newline counts as special.
    pub(in crate::engine::text) fn decode(&self, output: &[TokenId]) -> Tokenized {
        let written = self.written(output);
        let start = written.start();
        let line_end = written.newline().unwrap_or(written.text.len());
        let text = written.text[start..line_end].trim_end_matches(is_space).to_owned();
        let in_text = |place: usize| place.saturating_sub(start).min(text.len());
        let token = |(&id, span): (&TokenId, &Range<usize>)| {
            let token = self.side.vocabulary.token_of(id, in_text(span.start)..in_text(span.end));
            let is_only_an_end = token.span.is_empty() && span.end > line_end;
            if is_only_an_end { Token { role: Role::Special, ..token } } else { token }
        };
        Tokenized { tokens: output.iter().zip(&written.spans).map(token).collect(), text, is_prompted: true }
    }

    /// As in transformers, bytes that are not UTF-8 become U+FFFD.
    fn written(&self, output: &[TokenId]) -> Written {
        let parts = self.bytes_by_token(output);
        let mut text = String::new();
        // For each byte, where its character lies in the text.
        let mut places = Vec::new();
        let mut push = |character: char, bytes: usize| {
            places.extend(repeat_n(text.len()..text.len() + character.len_utf8(), bytes));
            text.push(character);
        };
        for chunk in parts.concat().utf8_chunks() {
            chunk.valid().chars().for_each(|character| push(character, character.len_utf8()));
            if !chunk.invalid().is_empty() {
                push(char::REPLACEMENT_CHARACTER, chunk.invalid().len());
            }
        }
        let mut unread = &places[..];
        let mut end = 0;
        let span = |part: &&[u8]| {
            let own = unread.split_off(..part.len()).unwrap_or_default();
            let start = own.first().map_or(end, |first| first.start);
            end = own.last().map_or(end, |last| last.end);
            start..end
        };
        Written { spans: parts.iter().map(span).collect(), text }
    }

    /// SentencePiece's fallback gives up on a whole run of byte tokens if any part of it is not UTF-8.
    fn bytes_by_token(&self, output: &[TokenId]) -> Vec<&[u8]> {
        let vocabulary = &self.side.vocabulary;
        let continues_run = |id: &TokenId| vocabulary.is_fallback(*id) || vocabulary.bytes(*id).is_empty();
        let mut parts = Vec::with_capacity(output.len());
        for run in output.chunk_by(|one, next| continues_run(one) && continues_run(next)) {
            let own: Vec<_> = run.iter().map(|&id| vocabulary.bytes(id)).collect();
            let is_spoilt = continues_run(&run[0]) && str::from_utf8(&own.concat()).is_err();
            parts.extend(own.into_iter().map(|part| if is_spoilt && !part.is_empty() { INVALID_BYTE } else { part }));
        }
        parts
    }
}
