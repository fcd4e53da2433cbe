//! What training starts from: a design and a vocabulary, or a model.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use serde_json::{Map, Value, json};

use super::design::Design;
use crate::common::language::Languages;
use crate::engine::checkpoint::{
    Architecture, BartConfig, CONFIG_FILE, Checkpoint, Config, Family, ORIGINAL_CARD, SMALL_FILES, Weights,
};
use crate::engine::heads::HeadMask;
use crate::engine::kernels::Backend;
use crate::engine::model::{Network, write_pruned, zeroed_heads};
use crate::engine::text::{Tokenizer, Unit, learn_vocabulary};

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

/// The tokenizer's file, with the languages that are known.
fn with_languages(mut settings: Map<String, Value>, languages: &Languages) -> (&'static str, Vec<u8>) {
    for (name, code) in [("source_lang", &languages.source), ("target_lang", &languages.target)] {
        settings.extend(code.clone().map(|code| (name.to_owned(), code.into())));
    }
    (TOKENIZER_FILE, pretty(&settings.into()))
}

impl Start {
    pub(super) fn prepare(&self, pairs: &[[&str; 2]]) -> Result<Started> {
        match self {
            Self::Scratch(design, vocabulary, languages) => Started::afresh(design, vocabulary, languages, pairs),
            Self::Model(model, mask, word_level, languages) => Started::from_model(model, mask, *word_level, languages),
        }
    }
}

impl Started {
    /// Reads the files as any model's are read, by way of a scratch folder.
    fn reading(files: Files, scratch: &Path, described: Value) -> Result<Self> {
        files.iter().try_for_each(|(name, bytes)| std::fs::write(scratch.join(name), bytes))?;
        let checkpoint = Checkpoint::folder(scratch);
        let config = Config::read(&checkpoint)?;
        let tokenizer = Tokenizer::load(&checkpoint, &config)?;
        Ok(Self { files, config, tokenizer, stored: None, mask: HeadMask::default(), described })
    }

    fn afresh(design: &Design, vocabulary: &Vocabulary, languages: &Languages, pairs: &[[&str; 2]]) -> Result<Self> {
        let mut files = match vocabulary {
            Vocabulary::Learnt(unit, size) => learn_vocabulary(pairs, *unit, *size)?,
            Vocabulary::Of(model) => copied(model, &["source.spm", "target.spm", "vocab.json"])?,
        };
        let ids: Map<_, _> = files.get(2).and_then(|(_, json)| serde_json::from_slice(json).ok()).unwrap_or_default();
        let is_at = |piece: &str, id: usize| ids.get(piece).is_some_and(|found| *found == id);
        let is_laid_out = is_at("</s>", 0) && is_at("<pad>", ids.len() - 1);
        ensure!(is_laid_out, "the vocabulary must be in Opus-MT's layout, from </s> to <pad>");
        let reads_characters = ids.keys().all(|piece| piece.chars().count() == 1 || piece.starts_with('<'));
        files.push(with_languages(Map::new(), languages));
        files.push((CONFIG_FILE, pretty(&design.config(ids.len(), reads_characters)?)));
        Self::reading(files, tempfile::tempdir()?.path(), json!(design))
    }

    fn from_model(
        model: &Checkpoint,
        mask: &HeadMask,
        word_level: Option<bool>,
        languages: &Languages,
    ) -> Result<Self> {
        // Training would undo a factor, and leave a mean behind.
        if let Some((head, edit)) = mask.edits().find(|(_, edit)| !edit.is_zero()) {
            bail!(
                "train takes only zeroed heads, which stay so, and not {head}={edit}: export-model can write that edit into a model to go on from"
            );
        }
        let config = Config::read(model)?;
        ensure!(
            !config.is_language_model(),
            "{} is a language model, and train takes only a Marian model or the deep LSTM",
            model.name
        );
        let is_trainable = matches!(
            config.architecture,
            Architecture::Lstm(_) | Architecture::Bart(BartConfig { model_type: Family::Marian, .. })
        );
        ensure!(is_trainable, "only a Marian model or the deep LSTM can be trained");
        // This also refuses weights that the model has no place for.
        let layout = Network::load(&config, &Weights::open(model)?, &Backend::Tuned)?.layout();
        let scratch = tempfile::tempdir()?;
        let mut from = model.clone();
        if !mask.is_empty() {
            layout.check_mask(mask)?;
            write_pruned(model, layout, mask, !config.removed.is_empty(), scratch.path())?;
            from = Checkpoint::folder(scratch.path());
        }
        let mut files = copied(&from, &SMALL_FILES)?;
        let mut settings: Value = from.json(CONFIG_FILE)?;
        if let Some(is_on) = word_level {
            settings["word_attention"] = is_on.into();
        }
        files.retain(|(name, _)| *name != TOKENIZER_FILE);
        files.push(with_languages(from.optional_json(TOKENIZER_FILE)?, languages));
        files.push((CONFIG_FILE, pretty(&settings)));
        files.extend(model.card()?.map(|card| (ORIGINAL_CARD, card)));
        let described = json!({"from": model.name, "fingerprint": model.fingerprint()?});
        let started = Self::reading(files, scratch.path(), described)?;
        Ok(Self { stored: Some(Weights::open(&from)?), mask: zeroed_heads(&settings), ..started })
    }
}
