//! A model's pieces and ids, and how pieces spell text.

use std::collections::{HashMap, HashSet};
use std::iter::repeat_n;
use std::ops::Range;
use std::sync::Arc;

use super::moses::{Moses, WORD_END, align};
use super::settings::Added;
use super::{NEWLINE, Role, SEPARATOR, Token, TokenId, Tokenized};
use crate::common::wording::is_space;

const UNKNOWN: &str = "<unk>";

pub(super) type Ids = HashMap<String, TokenId>;

/// A piece's string is the only link between a splitter and the model: their ids differ.
pub(super) struct Vocabulary {
    pub ids: Ids,
    /// The pieces that were added to those that were learnt.
    pub added: HashSet<String>,
    entries: HashMap<TokenId, Entry>,
    unknown: TokenId,
    pub spelling: Spelling,
}

struct Entry {
    /// As the user sees it, with `▁` for a space.
    shown: String,
    bytes: Vec<u8>,
    role: Role,
    /// Whether it is written as `<0x41>`.
    is_fallback: bool,
}

pub(super) enum Spelling {
    Separators,
    /// The same, where a piece such as `<0x41>` stands for a byte.
    SeparatorsAndBytes,
    /// Each character of a piece stands for a byte: by its number, or as GPT-2 maps them.
    Bytes,
    MappedBytes,
    Moses(Arc<Moses>),
}

/// GPT-2 moves the bytes that do not print to U+0100 and on.
fn unmapped(character: char) -> u8 {
    let mut moved = (0..=255u8).filter(|byte| !matches!(byte, b'!'..=b'~' | 0xa1..=0xac | 0xae..));
    (character as usize).checked_sub(0x100).and_then(|place| moved.nth(place)).unwrap_or(character as u8)
}

fn fallback_byte(piece: &str) -> Option<u8> {
    u8::from_str_radix(piece.strip_prefix("<0x")?.strip_suffix('>')?, 16).ok()
}

fn shown(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.extend(chunk.valid().chars().map(|character| match character {
            ' ' => SEPARATOR.to_string(),
            _ if character.is_control() => format!("<0x{:02X}>", u32::from(character)),
            _ => character.to_string(),
        }));
        text.extend(chunk.invalid().iter().map(|byte| format!("<0x{byte:02X}>")));
    }
    text
}

impl Vocabulary {
    /// A vocabulary of bytes may lack the piece `unknown`.
    pub fn new(ids: Ids, spelling: Spelling, added: &[Added], unknown: &str) -> Self {
        let unknown = ids.get(unknown).copied().unwrap_or(TokenId::MAX);
        let special: HashSet<_> = added.iter().filter(|token| token.special).map(|token| &token.content).collect();
        let added: HashSet<_> = added.iter().map(|token| token.content.clone()).collect();
        let entry = |(piece, &id): (&String, &TokenId)| {
            let as_written = |bytes: Vec<u8>, role| Entry { shown: piece.clone(), bytes, role, is_fallback: false };
            let of_bytes = |bytes: Vec<u8>| Entry { shown: shown(&bytes), bytes, role: Role::Text, is_fallback: false };
            let entry = match spelling {
                _ if id == unknown => as_written(Vec::new(), Role::Unknown),
                _ if special.contains(piece) => as_written(Vec::new(), Role::Special),
                Spelling::SeparatorsAndBytes if let Some(byte) = fallback_byte(piece) => {
                    Entry { is_fallback: true, ..of_bytes(vec![byte]) }
                }
                Spelling::Separators | Spelling::SeparatorsAndBytes => {
                    as_written(piece.replace(SEPARATOR, " ").into(), Role::Text)
                }
                Spelling::Moses(_) => as_written(piece.replace(WORD_END, " ").into(), Role::Text),
                _ if added.contains(piece) => of_bytes(piece.as_bytes().to_vec()),
                Spelling::Bytes => of_bytes(piece.chars().map(|c| c as u8).collect()),
                Spelling::MappedBytes => of_bytes(piece.chars().map(unmapped).collect()),
            };
            (id, entry)
        };
        Self { entries: ids.iter().map(entry).collect(), ids, added, unknown, spelling }
    }

    /// A prompt has several lines, and some vocabularies hold the newline itself in their pieces.
    pub fn showing_newlines(mut self) -> Self {
        let has_control = |entry: &&mut Entry| entry.bytes.iter().any(u8::is_ascii_control);
        for entry in self.entries.values_mut().filter(has_control) {
            entry.shown = shown(&entry.bytes).replace("<0x0A>", NEWLINE);
        }
        self
    }

    /// What the token writes: nothing, if it is special or unknown.
    pub fn bytes(&self, id: TokenId) -> &[u8] {
        self.entries.get(&id).map_or(&[], |entry| &entry.bytes)
    }

    pub fn is_fallback(&self, id: TokenId) -> bool {
        self.entries.get(&id).is_some_and(|entry| entry.is_fallback)
    }

    pub fn piece(&self, id: TokenId) -> (&str, Role) {
        self.entries.get(&id).map_or((UNKNOWN, Role::Unknown), |entry| (&entry.shown, entry.role))
    }

    pub fn token(&self, piece: &str, span: Range<usize>) -> Token {
        self.token_of(self.ids.get(piece).copied().unwrap_or(self.unknown), span)
    }

    pub fn token_of(&self, id: TokenId, span: Range<usize>) -> Token {
        let (piece, role) = self.piece(id);
        Token { id, piece: piece.to_owned(), span, role }
    }

    pub fn ids_where(&self, test: impl Fn(&str) -> bool) -> impl Iterator<Item = TokenId> {
        let texts = self.entries.iter().filter(|(_, entry)| entry.role == Role::Text);
        texts.filter(move |(_, entry)| test(&entry.shown)).map(|(&id, _)| id)
    }

    /// The text leaves out special and unknown tokens and invalid UTF-8, and is trimmed.
    pub fn decode(&self, ids: &[TokenId]) -> Tokenized {
        let bytes_of = |id: &TokenId| self.bytes(*id);
        let bytes: Vec<u8> = ids.iter().flat_map(bytes_of).copied().collect();
        if let Spelling::Moses(moses) = &self.spelling {
            let text = moses.text(&String::from_utf8_lossy(&bytes));
            let pieces = ids.iter().map(|&id| self.piece(id));
            let pieces: Vec<_> = pieces.map(|(piece, role)| if role == Role::Text { piece } else { "" }).collect();
            let tokens = ids.iter().zip(align(&pieces, &text)).map(|(&id, span)| self.token_of(id, span)).collect();
            return self.sentence(text, tokens);
        }
        // For each byte, where its character lies in `whole`.
        let mut places = Vec::with_capacity(bytes.len());
        let mut whole = String::new();
        for chunk in bytes.utf8_chunks() {
            for character in chunk.valid().chars() {
                places.extend(repeat_n(whole.len()..whole.len() + character.len_utf8(), character.len_utf8()));
                whole.push(character);
            }
            places.extend(repeat_n(whole.len()..whole.len(), chunk.invalid().len()));
        }
        let text = whole.trim_matches(is_space).to_owned();
        let leading_spaces = whole.len() - whole.trim_start_matches(is_space).len();
        let in_text = |place: usize| place.saturating_sub(leading_spaces).min(text.len());
        let mut rest = &places[..];
        let mut end = 0;
        let token = |id: &TokenId| {
            let own = rest.split_off(..bytes_of(id).len()).unwrap_or_default();
            let start = own.first().map_or(end, |first| first.start);
            end = own.last().map_or(end, |last| last.end);
            let token = self.token_of(*id, in_text(start)..in_text(end));
            if start == end && !own.is_empty() { Token { role: Role::Unknown, ..token } } else { token }
        };
        Tokenized { tokens: ids.iter().map(token).collect(), text, is_prompted: false }
    }

    /// Moses marks the ends of words, but everything that reads tokens expects a separator at their starts.
    pub fn sentence(&self, text: String, mut tokens: Vec<Token>) -> Tokenized {
        if matches!(self.spelling, Spelling::Moses(_)) {
            for Token { piece, span, .. } in tokens.iter_mut().filter(|token| token.role == Role::Text) {
                let follows_space = span.start < span.end && text[..span.start].ends_with(char::is_whitespace);
                *piece = format!("{}{}", if follows_space { "▁" } else { "" }, piece.trim_end_matches(WORD_END));
            }
        }
        Tokenized { text, tokens, is_prompted: false }
    }
}
