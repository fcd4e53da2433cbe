//! What training starts from: a design and a vocabulary, or a model.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Map, Value, json};

use super::Design;
use crate::checkpoint::{
    Architecture, BartConfig, CONFIG_FILE, Checkpoint, Config, Family, ORIGINAL_CARD, PRUNING_FIELD, SMALL_FILES,
    Weights,
};
use crate::heads::HeadMask;
use crate::kernels::Backend;
use crate::language::Languages;
use crate::model::{Network, write_pruned};
use crate::text::{Tokenizer, Unit, learn_vocabulary};

const TOKENIZER_FILE: &str = "tokenizer_config.json";

pub(super) type Files = Vec<(&'static str, Vec<u8>)>;

pub enum Vocabulary {
    /// With the most tokens that it may have.
    Learnt(Unit, usize),
    Of(Checkpoint),
}

pub enum Start {
    Scratch(Design, Vocabulary, Languages),
    /// The mask's heads are zeroed, and stay so. Word-level attention is as it was, unless it is chosen.
    Model(Checkpoint, HeadMask, Option<bool>, Languages),
}

pub(super) struct Started {
    /// All of the new model's but its weights.
    pub files: Files,
    pub config: Config,
    pub tokenizer: Tokenizer,
    pub stored: Option<Weights>,
    pub mask: HeadMask,
    /// For the record.
    pub described: Value,
}

fn copied(from: &Checkpoint, names: &[&'static str]) -> Result<Files> {
    names.iter().filter(|name| from.has(name)).map(|&name| Ok((name, from.bytes(name)?))).collect()
}

fn pretty(value: &Value) -> Vec<u8> {
    format!("{value:#}\n").into_bytes()
}

fn with_languages(
    mut settings: Map<String, Value>,
    Languages { source, target }: &Languages,
) -> (&'static str, Vec<u8>) {
    let known = [("source_lang", source), ("target_lang", target)]
        .into_iter()
        .filter_map(|(name, code)| Some((name.to_owned(), code.clone()?.into())));
    settings.extend(known);
    (TOKENIZER_FILE, pretty(&settings.into()))
}

/// Reads the files as any model's are read.
fn opened(files: &Files, scratch: &Path) -> Result<(Config, Tokenizer)> {
    files.iter().try_for_each(|(name, bytes)| std::fs::write(scratch.join(name), bytes))?;
    let checkpoint = Checkpoint::folder(scratch);
    let config = Config::read(&checkpoint)?;
    Tokenizer::load(&checkpoint, &config).map(|tokenizer| (config, tokenizer))
}

impl Start {
    pub(super) fn prepare(&self, pairs: &[[&str; 2]]) -> Result<Started> {
        let scratch = tempfile::tempdir()?;
        match self {
            Self::Scratch(design, vocabulary, languages) => {
                let mut files = match vocabulary {
                    Vocabulary::Learnt(unit, size) => learn_vocabulary(pairs, *unit, *size)?,
                    Vocabulary::Of(model) => copied(model, &["source.spm", "target.spm", "vocab.json"])?,
                };
                let ids: Map<_, _> =
                    files.get(2).and_then(|file| serde_json::from_slice(&file.1).ok()).unwrap_or_default();
                let is_at = |piece: &str, id: usize| ids.get(piece).is_some_and(|found| *found == id);
                ensure!(
                    is_at("</s>", 0) && is_at("<pad>", ids.len() - 1),
                    "the vocabulary must be in Opus-MT's layout, from </s> to <pad>"
                );
                let reads_characters = ids.keys().all(|piece| piece.chars().count() == 1 || piece.starts_with('<'));
                files.push(with_languages(Map::new(), languages));
                files.push((CONFIG_FILE, pretty(&design.config(ids.len(), reads_characters)?)));
                let (config, tokenizer) = opened(&files, scratch.path())?;
                Ok(Started {
                    files,
                    config,
                    tokenizer,
                    stored: None,
                    mask: HeadMask::default(),
                    described: json!(design),
                })
            }
            Self::Model(model, mask, word_level, languages) => {
                let config = Config::read(model)?;
                let is_trainable = matches!(
                    config.architecture,
                    Architecture::Lstm(_) | Architecture::Bart(BartConfig { model_type: Family::Marian, .. })
                );
                ensure!(is_trainable, "only a Marian model or the deep LSTM can be trained");
                let mut from = model.clone();
                // This also refuses weights that the model has no place for.
                let layout = Network::load(&config, &Weights::open(model)?, &Backend::Tuned)?.layout();
                if !mask.is_empty() {
                    layout.check_mask(mask)?;
                    write_pruned(model, layout, mask, !config.removed.is_empty(), scratch.path())?;
                    from = Checkpoint::folder(scratch.path());
                }
                let (mut files, mut settings) = (copied(&from, &SMALL_FILES)?, from.json::<Value>(CONFIG_FILE)?);
                word_level.iter().for_each(|&is_on| settings["word_attention"] = is_on.into());
                let zeroed = serde_json::from_value(
                    settings.get(PRUNING_FIELD).map(|pruning| pruning["zeroed_heads"].clone()).unwrap_or_default(),
                )
                .unwrap_or_default();
                files.retain(|file| file.0 != TOKENIZER_FILE);
                files.push(with_languages(from.optional_json(TOKENIZER_FILE)?, languages));
                files.push((CONFIG_FILE, pretty(&settings)));
                files.extend(model.card()?.map(|card| (ORIGINAL_CARD, card)));
                let (config, tokenizer) = opened(&files, scratch.path())?;
                let described = json!({"from": model.name, "fingerprint": model.fingerprint()?});
                Ok(Started { files, config, tokenizer, stored: Some(Weights::open(&from)?), mask: zeroed, described })
            }
        }
    }
}
