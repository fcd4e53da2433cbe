//! A model's pieces and ids, and how pieces spell text.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::moses::{Moses, WORD_END, align};
use super::settings::Added;
use super::{Role, SEPARATOR, Token, TokenId, Tokenized};
use crate::wording::is_space;

pub(super) const UNKNOWN: &str = "<unk>";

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
    let valid = |c: char| {
        if c.is_control() {
            format!("<0x{:02X}>", u32::from(c))
        } else if c == ' ' {
            SEPARATOR.into()
        } else {
            c.into()
        }
    };
    bytes
        .utf8_chunks()
        .flat_map(|chunk| {
            chunk.valid().chars().map(valid).chain(chunk.invalid().iter().map(|byte| format!("<0x{byte:02X}>")))
        })
        .collect()
}

impl Vocabulary {
    /// A vocabulary of bytes may lack the piece `unknown`.
    pub fn new(ids: Ids, spelling: Spelling, added: &[Added], unknown: &str) -> Self {
        let unknown = ids.get(unknown).copied().unwrap_or(TokenId::MAX);
        let special: HashSet<_> = added.iter().filter(|token| token.special).map(|token| &token.content).collect();
        let added: HashSet<_> = added.iter().map(|token| token.content.clone()).collect();
        let entry = |(piece, &id): (&String, &TokenId)| {
            let as_written = |bytes: Vec<u8>, role| Entry { shown: piece.clone(), bytes, role };
            let of_bytes = |bytes: Vec<u8>| Entry { shown: shown(&bytes), bytes, role: Role::Text };
            let entry = match spelling {
                _ if id == unknown => as_written(Vec::new(), Role::Unknown),
                _ if special.contains(piece) => as_written(Vec::new(), Role::Special),
                Spelling::SeparatorsAndBytes if let Some(byte) = fallback_byte(piece) => of_bytes(vec![byte]),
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
        self.entries
            .iter()
            .filter(move |(_, entry)| entry.role == Role::Text && test(&entry.shown))
            .map(|entry| *entry.0)
    }

    /// The text leaves out special and unknown tokens and invalid UTF-8, and is trimmed.
    pub fn decode(&self, ids: &[TokenId]) -> Tokenized {
        let bytes_of = |id: &TokenId| self.entries.get(id).map_or(&[][..], |entry| &entry.bytes);
        let bytes: Vec<u8> = ids.iter().flat_map(bytes_of).copied().collect();
        if let Spelling::Moses(moses) = &self.spelling {
            let text = moses.text(&String::from_utf8_lossy(&bytes));
            let pieces: Vec<_> = ids
                .iter()
                .map(|&id| Some(self.piece(id)).filter(|piece| piece.1 == Role::Text).map_or("", |piece| piece.0))
                .collect();
            let tokens = ids.iter().zip(align(&pieces, &text)).map(|(&id, span)| self.token_of(id, span)).collect();
            return with_separators(Tokenized { text, tokens });
        }
        // For each byte, the character that it is part of.
        let (mut whole, mut places) = (String::new(), Vec::with_capacity(bytes.len()));
        for chunk in bytes.utf8_chunks() {
            places.extend(chunk.valid().char_indices().flat_map(|(at, c)| {
                std::iter::repeat_n((whole.len() + at, whole.len() + at + c.len_utf8()), c.len_utf8())
            }));
            whole += chunk.valid();
            places.extend(std::iter::repeat_n((whole.len(), whole.len()), chunk.invalid().len()));
        }
        let (text, lead) =
            (whole.trim_matches(is_space).to_owned(), whole.len() - whole.trim_start_matches(is_space).len());
        let (mut rest, mut end) = (&places[..], 0);
        let token = |id: &TokenId| {
            let own = rest.split_off(..bytes_of(id).len()).unwrap_or_default();
            let start = own.first().map_or(end, |first| first.0);
            end = own.last().map_or(end, |last| last.1);
            let token = self
                .token_of(*id, start.saturating_sub(lead).min(text.len())..end.saturating_sub(lead).min(text.len()));
            if start == end && !own.is_empty() { Token { role: Role::Unknown, ..token } } else { token }
        };
        Tokenized { tokens: ids.iter().map(token).collect(), text }
    }
}

/// Moses marks the ends of words. Everything that reads tokens expects a separator at their starts.
pub(super) fn with_separators(mut sentence: Tokenized) -> Tokenized {
    for token in sentence.tokens.iter_mut().filter(|token| token.role == Role::Text) {
        let follows_space = !token.span.is_empty() && sentence.text[..token.span.start].ends_with(char::is_whitespace);
        token.piece = format!("{}{}", if follows_space { "▁" } else { "" }, token.piece.trim_end_matches(WORD_END));
    }
    sentence
}
