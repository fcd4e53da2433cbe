//! Llama 2 and its descendants may come with only a SentencePiece file. This converts it as transformers does.

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow, ensure};
use tokenizers::AddedToken;
use tokenizers::models::bpe::{BPE, Vocab};

use crate::engine::checkpoint::{CONFIG_FILE, Checkpoint};
use crate::engine::text::pipeline::{Frame, Pipeline};
use crate::engine::text::sentencepiece::plain_merging_pieces;
use crate::engine::text::settings::{JSON_FILE, Settings};

const MODEL_FILE: &str = "tokenizer.model";

/// Its vocabulary and merges. The tokenizer's class brings the other steps.
pub(super) fn pipeline(checkpoint: &Checkpoint) -> Result<Pipeline> {
    let config: serde_json::Value = checkpoint.json(CONFIG_FILE)?;
    let is_llama = config["model_type"] == "llama" && checkpoint.tokenizer_class()?.starts_with("LlamaTokenizer");
    ensure!(
        is_llama && checkpoint.has(MODEL_FILE),
        "{JSON_FILE} is missing, which a language model needs: transformers' save_pretrained writes one"
    );
    let pieces =
        plain_merging_pieces(&checkpoint.bytes(MODEL_FILE)?).with_context(|| format!("cannot use {MODEL_FILE}"))?;
    let ids: HashMap<&str, u32> = pieces.iter().map(|(piece, _)| piece.as_str()).zip(0..).collect();
    // Every way to join two pieces into a third is a merge, and an earlier piece is made first.
    let mut merges = Vec::new();
    for (piece, _) in &pieces {
        let halves = piece.char_indices().skip(1).map(|(cut, _)| piece.split_at(cut));
        let known = halves.filter(|(left, right)| ids.contains_key(left) && ids.contains_key(right));
        merges.extend(known.map(|(left, right)| (left.to_owned(), right.to_owned())));
    }
    let vocabulary: Vocab = ids.iter().map(|(&piece, &id)| (piece.to_owned(), id)).collect();
    let model = BPE::builder().vocab_and_merges(vocabulary, merges).byte_fallback(true).fuse_unk(true).build();
    let mut tokenizer = tokenizers::Tokenizer::new(model.map_err(|error| anyhow!("{MODEL_FILE} is damaged: {error}"))?);
    let control = pieces.iter().filter(|(_, is_control)| *is_control);
    let control = Vec::from_iter(control.map(|(piece, _)| AddedToken::from(piece.as_str(), true)));
    tokenizer.add_special_tokens(control).map_err(|error| anyhow!(error))?;
    Ok(Pipeline(tokenizer))
}

/// With no `tokenizer.json` to say what goes around a text, the settings do.
pub(super) fn frame(pipeline: &Pipeline, settings: &Settings) -> Frame {
    let added = |flag: &str, token: &str| {
        let piece = settings.named(token).filter(|_| settings.fields[flag] == true);
        Vec::from_iter(piece.and_then(|piece| pipeline.0.token_to_id(piece)))
    };
    Frame { before: added("add_bos_token", "bos_token"), after: added("add_eos_token", "eos_token") }
}
