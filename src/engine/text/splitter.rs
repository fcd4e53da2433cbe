//! From text to pieces, in the way of each family.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, anyhow};

use super::Pieces;
use super::moses::{Moses, WORD_END, align};
use super::sentencepiece::SentencePiece;

pub(super) type Ranks = HashMap<(String, String), usize>;

pub(super) enum Splitter {
    SentencePiece(SentencePiece),
    Json(Box<tokenizers::Tokenizer>),
    Bytes,
    Moses { moses: Arc<Moses>, ranks: Arc<Ranks>, lowers: bool },
}

impl Splitter {
    pub fn split(&self, text: &str) -> Result<Pieces> {
        let whole = |start: usize, end: usize| {
            text.floor_char_boundary(start)..text.ceil_char_boundary(end.max(start).min(text.len()))
        };
        Ok(match self {
            Self::SentencePiece(model) => model.split(text)?,
            Self::Json(tokenizer) => {
                let encoding = tokenizer.encode(text, false).map_err(|error| anyhow!(error))?;
                // An added token's own text may hold the spaces that it took in, so its piece is looked up.
                let pieces = encoding.get_ids().iter().map(|&id| tokenizer.id_to_token(id).unwrap_or_default());
                pieces.zip(encoding.get_offsets().iter().map(|&(start, end)| whole(start, end))).collect()
            }
            Self::Bytes => {
                text.bytes().enumerate().map(|(at, byte)| (char::from(byte).to_string(), whole(at, at + 1))).collect()
            }
            Self::Moses { moses, ranks, lowers } => {
                let words = moses.words(&if *lowers { text.to_lowercase() } else { text.to_owned() });
                let pieces: Vec<_> = words.iter().flat_map(|word| merged(word, ranks)).collect();
                let spans = align(&pieces.iter().map(String::as_str).collect::<Vec<_>>(), text);
                pieces.into_iter().zip(spans).collect()
            }
        })
    }
}

/// Byte-pair encoding as fastBPE does it: every occurrence of the earliest rule that applies, again and again.
fn merged(word: &str, ranks: &Ranks) -> Vec<String> {
    let mut pieces: Vec<_> = word.chars().map(String::from).collect();
    if let Some(last) = pieces.last_mut() {
        last.push_str(WORD_END);
    }
    let ranked = |pair: &[String]| ranks.get_key_value(&(pair[0].clone(), pair[1].clone()));
    while let Some(((left, right), _)) = pieces.windows(2).filter_map(ranked).min_by_key(|&(_, rank)| rank) {
        pieces.dedup_by(|next, last| {
            let joins = last == left && next == right;
            last.push_str(if joins { next } else { "" });
            joins
        });
    }
    pieces
}
