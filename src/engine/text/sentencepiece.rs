//! Splits text into pieces as a SentencePiece model file says.

use std::collections::HashMap;

use anyhow::{Result, anyhow, bail, ensure};
use prost::Message;
use tokenizers::models::unigram::Unigram;

use super::normalizer::Normalizer;
use super::{Pieces, Unit};

/// The fields of `sentencepiece_model.proto` that splitting needs.
#[derive(Message)]
struct ModelFile {
    #[prost(message, repeated, tag = "1")]
    pieces: Vec<PieceEntry>,
    #[prost(message, optional, tag = "2")]
    trainer: Option<TrainerSpec>,
    #[prost(message, optional, tag = "3")]
    normalizer: Option<NormalizerSpec>,
    #[prost(message, optional, tag = "5")]
    denormalizer: Option<NormalizerSpec>,
}

#[derive(Message)]
struct PieceEntry {
    #[prost(string, tag = "1")]
    piece: String,
    #[prost(float, tag = "2")]
    score: f32,
    #[prost(int32, optional, tag = "3", default = "1")]
    kind: Option<i32>,
}

#[derive(Message)]
struct TrainerSpec {
    #[prost(int32, optional, tag = "3", default = "1")]
    algorithm: Option<i32>,
    #[prost(bool, tag = "24")]
    treat_whitespace_as_suffix: bool,
    #[prost(bool, tag = "35")]
    byte_fallback: bool,
}

#[derive(Message)]
struct NormalizerSpec {
    #[prost(bytes, tag = "2")]
    character_map: Vec<u8>,
    #[prost(bool, optional, tag = "3", default = "true")]
    add_dummy_prefix: Option<bool>,
    #[prost(bool, optional, tag = "4", default = "true")]
    remove_extra_whitespaces: Option<bool>,
    #[prost(bool, optional, tag = "5", default = "true")]
    escape_whitespaces: Option<bool>,
}

const NORMAL_PIECE: i32 = 1;
const UNKNOWN_PIECE: i32 = 2;
const CONTROL_PIECE: i32 = 3;
const USER_DEFINED_PIECE: i32 = 4;
const UNIGRAM: i32 = 1;
const BPE: i32 = 2;
const CHARACTERS: i32 = 4;

pub(super) const CONTROL_PIECES: [&str; 2] = ["</s>", "<unk>"];

/// The pieces of a model that merges subwords and changes no character, each with whether it is a control piece.
pub(super) fn plain_merging_pieces(bytes: &[u8]) -> Result<Vec<(String, bool)>> {
    let file = ModelFile::decode(bytes)?;
    ensure!(file.trainer.is_some_and(|trainer| trainer.algorithm() == BPE), "only a BPE model is supported");
    ensure!(file.normalizer.is_none_or(|spec| spec.character_map.is_empty()), "a character map is not supported");
    let has_user_pieces = file.pieces.iter().any(|entry| entry.kind() == USER_DEFINED_PIECE);
    ensure!(!has_user_pieces, "user-defined pieces are not supported");
    Ok(file.pieces.iter().map(|entry| (entry.piece.clone(), entry.kind() == CONTROL_PIECE)).collect())
}

/// A model of characters, or of subwords in the order of their merges.
pub(super) fn model_file(pieces: &[String], unit: Unit, character_map: Vec<u8>) -> Vec<u8> {
    let control = CONTROL_PIECES.into_iter().zip([CONTROL_PIECE, UNKNOWN_PIECE]);
    let normal = pieces.iter().map(|piece| (piece.as_str(), NORMAL_PIECE));
    let mut file = ModelFile::default();
    for (rank, (piece, kind)) in control.chain(normal).enumerate() {
        file.pieces.push(PieceEntry { piece: piece.to_owned(), score: -(rank as f32), kind: Some(kind) });
    }
    let algorithm = if unit == Unit::Subword { BPE } else { CHARACTERS };
    file.trainer = Some(TrainerSpec { algorithm: Some(algorithm), ..TrainerSpec::default() });
    file.normalizer = Some(NormalizerSpec {
        character_map,
        add_dummy_prefix: Some(unit == Unit::Subword),
        remove_extra_whitespaces: Some(true),
        escape_whitespaces: None,
    });
    file.encode_to_vec()
}

pub(super) struct SentencePiece {
    normalizer: Normalizer,
    algorithm: Algorithm,
    /// In the file's order.
    pub pieces: Vec<String>,
    pub has_byte_fallback: bool,
}

enum Algorithm {
    Unigram(Box<Unigram>),
    Merges {
        scores: HashMap<String, f32>,
        /// The user's own symbols, longest first. Each is taken whole, and joins nothing.
        symbols: Vec<String>,
    },
}

impl SentencePiece {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let file = ModelFile::decode(bytes).unwrap_or_default();
        ensure!(!file.pieces.is_empty(), "it is not a SentencePiece model");
        let trainer = file.trainer.unwrap_or_default();
        let spec = file.normalizer.unwrap_or_default();
        ensure!(!trainer.treat_whitespace_as_suffix, "it sets treat_whitespace_as_suffix, which is not supported");
        ensure!(spec.escape_whitespaces(), "it switches escape_whitespaces off, which is not supported");
        let has_denormalizer = file.denormalizer.is_some_and(|spec| !spec.character_map.is_empty());
        ensure!(!has_denormalizer, "it has denormalization rules, which are not supported");
        let usable = file.pieces.iter().filter(|entry| [NORMAL_PIECE, USER_DEFINED_PIECE].contains(&entry.kind()));
        let scored = usable.map(|entry| (entry.piece.clone(), entry.score));
        let algorithm = match trainer.algorithm() {
            // With single characters for pieces, the likeliest split is the only one.
            UNIGRAM | CHARACTERS => {
                // No text matches this stand-in for `<unk>`, since spaces have become separators.
                let pieces =
                    [(" ".to_owned(), 0.0)].into_iter().chain(scored.map(|(piece, score)| (piece, score.into())));
                let mut unigram = Unigram::from(pieces.collect(), Some(0), false).map_err(|error| anyhow!(error))?;
                unigram.resize_cache(0);
                Algorithm::Unigram(Box::new(unigram))
            }
            BPE => {
                let symbols = file.pieces.iter().filter(|entry| entry.kind() == USER_DEFINED_PIECE);
                let mut symbols: Vec<_> = symbols.map(|entry| entry.piece.clone()).collect();
                symbols.retain(|symbol| !symbol.is_empty());
                symbols.sort_by_key(|symbol| std::cmp::Reverse(symbol.len()));
                Algorithm::Merges { scores: scored.collect(), symbols }
            }
            _ => bail!("it splits text into whole words, which is not supported"),
        };
        Ok(Self {
            normalizer: Normalizer::new(&spec.character_map, spec.add_dummy_prefix(), spec.remove_extra_whitespaces())?,
            algorithm,
            has_byte_fallback: trainer.byte_fallback,
            pieces: file.pieces.into_iter().map(|entry| entry.piece).collect(),
        })
    }

    /// A run of unknown characters is one piece.
    pub fn split(&self, text: &str) -> Result<Pieces> {
        let normalized = self.normalizer.normalize(text);
        let pieces = match &self.algorithm {
            Algorithm::Unigram(unigram) => unigram.encode(&normalized.text).map_err(|error| anyhow!(error))?,
            Algorithm::Merges { scores, symbols } => merge_between_symbols(&normalized.text, symbols, scores),
        };
        let mut end = 0;
        let placed = pieces.into_iter().map(|piece| {
            end += piece.len();
            let origin = normalized.origin(end - piece.len()..end);
            (piece, origin)
        });
        Ok(placed.collect())
    }
}

fn merge_between_symbols(mut text: &str, symbols: &[String], scores: &HashMap<String, f32>) -> Vec<String> {
    let mut pieces = Vec::new();
    let first_in = |text: &str| {
        let found = symbols.iter().filter_map(|symbol| Some((text.find(symbol)?, symbol)));
        found.min_by_key(|&(start, _)| start)
    };
    while let Some((start, symbol)) = first_in(text) {
        pieces.extend(merge_pairs(&text[..start], scores));
        pieces.push(symbol.clone());
        text = &text[start + symbol.len()..];
    }
    pieces.extend(merge_pairs(text, scores));
    pieces
}

/// Byte-pair encoding: joins the best-scoring neighbours, leftmost first, while any form a piece.
fn merge_pairs(text: &str, scores: &HashMap<String, f32>) -> Vec<String> {
    let mut cuts: Vec<_> = text.char_indices().map(|(start, _)| start).chain([text.len()]).collect();
    let score_without =
        |cuts: &[usize], cut: usize| scores.get(&text[cuts[cut.checked_sub(1)?]..*cuts.get(cut + 1)?]).copied();
    let mut gains: Vec<_> = (0..cuts.len()).map(|cut| score_without(&cuts, cut)).collect();
    loop {
        let joinable = gains.iter().enumerate().filter_map(|(cut, gain)| Some((cut, (*gain)?)));
        let Some((cut, _)) = joinable.rev().max_by(|(_, a), (_, b)| a.total_cmp(b)) else { break };
        cuts.remove(cut);
        gains.remove(cut);
        gains[cut - 1] = score_without(&cuts, cut - 1);
        gains[cut] = score_without(&cuts, cut);
    }
    let pieces: Vec<_> = cuts.windows(2).map(|ends| &text[ends[0]..ends[1]]).collect();
    pieces.chunk_by(|a, b| !scores.contains_key(*a) && !scores.contains_key(*b)).map(<[_]>::concat).collect()
}
