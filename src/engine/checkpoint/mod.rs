//! A model's files, wherever they lie: in a folder, on the hub, or inside the program.
//!
//! A [`Library`] finds a [`Checkpoint`] by name, and [`Config`] and [`Weights`] read what it holds.

mod adapter;
mod causal;
mod config;
mod generation;
mod hub;
mod index;
mod library;
mod memory;
mod pickle;
mod stored;
mod tables;
mod task;
mod weights;

use std::collections::BTreeSet;
use std::fs::DirEntry;
use std::io::{ErrorKind, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::common::files::file_name;

pub use adapter::ADAPTER_CONFIG;
use adapter::ADAPTER_WEIGHTS;
pub use causal::{CausalConfig, Rope};
pub use config::{Architecture, BartConfig, Config, Family, LstmConfig, PRUNING_FIELD, PRUNING_VERSION, T5Config};
pub use generation::Generation;
pub use hub::{Download, Hub};
pub use library::{BundledModel, Library, as_typed};
pub use memory::ensure_room_for;
pub use task::PrefixTask;
pub use weights::Weights;

pub const CONFIG_FILE: &str = "config.json";
pub const WEIGHTS_FILE: &str = "model.safetensors";
/// Where a model that was made from another keeps that one's card, whose scores are not its own.
pub const ORIGINAL_CARD: &str = "ORIGINAL-README.md";
/// The first of these that a model has holds its weights, or lists the shards that do.
const WEIGHT_ENTRIES: [&str; 4] =
    [WEIGHTS_FILE, "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json"];
const GENERATION_FILE: &str = "generation_config.json";
pub const CHAT_TEMPLATE_FILE: &str = "chat_template.jinja";
/// The code that SMaLL-100 comes with. It is never run, but tells that model from M2M100.
pub const SMALL100_MARK: &str = "tokenization_small100.py";
/// A tokenizer has the files of one of these sets, unless it is ByT5's.
const VOCABULARY_FILES: [&[&str]; 6] = [
    &["tokenizer.json"],
    &["spiece.model"],
    &["source.spm", "target.spm", "vocab.json"],
    &["sentencepiece.bpe.model"],
    &["merges.txt", "vocab.json"],
    &["merges.txt", "vocab-src.json", "vocab-tgt.json"],
];
/// The other files that a model may have. Their order is part of its fingerprint.
pub const SMALL_FILES: [&str; 17] = [
    "special_tokens_map.json",
    "added_tokens.json",
    "sentencepiece.bpe.model",
    "merges.txt",
    "vocab-src.json",
    "vocab-tgt.json",
    GENERATION_FILE,
    "tokenizer_config.json",
    "tokenizer.json",
    "spiece.model",
    "tokenizer.model",
    "source.spm",
    "target.spm",
    "vocab.json",
    "target_vocab.json",
    SMALL100_MARK,
    CHAT_TEMPLATE_FILE,
];

#[derive(Clone, Debug)]
pub struct Checkpoint {
    /// Short enough for a menu or a caption, and free of local paths.
    pub name: String,
    place: Place,
    /// As opposed to a bundled model or one from the hub.
    is_users_folder: bool,
    /// An adapter's base model, which has the files that the adapter lacks.
    base: Option<Arc<Checkpoint>>,
}

#[derive(Clone, Debug)]
enum Place {
    Folder(PathBuf),
    Bundled(&'static BundledModel),
}

trait Stream: Read + Seek + Send {}
impl<T: Read + Seek + Send> Stream for T {}

/// None if the folder cannot be read.
fn entries(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    folder.read_dir().into_iter().flatten().flatten()
}

fn is_plain_name(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

impl Checkpoint {
    pub fn folder(path: &Path) -> Self {
        let resolved = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        Self { is_users_folder: true, ..Self::named(&file_name(&resolved), Place::Folder(resolved)) }
    }

    fn named(name: &str, place: Place) -> Self {
        Self { name: name.to_owned(), place, is_users_folder: false, base: None }
    }

    /// What opens it again: its folder, or else its name.
    pub fn address(&self) -> String {
        self.own_folder().map_or(self.name.clone(), |folder| folder.to_string_lossy().into_owned())
    }

    /// Where it lies, unless its name alone finds it.
    pub fn own_folder(&self) -> Option<&Path> {
        if let (Place::Folder(folder), true) = (&self.place, self.is_users_folder) { Some(folder) } else { None }
    }

    /// Whether it, or its base model, lies in the folder of `other`.
    pub fn reads_from(&self, other: &Self) -> bool {
        matches!((&self.place, &other.place), (Place::Folder(one), Place::Folder(other)) if one == other)
            || self.base.as_ref().is_some_and(|base| base.reads_from(other))
    }

    /// The one file, or an index and its shards.
    pub fn weight_files(&self) -> Result<Vec<String>> {
        let entry = WEIGHT_ENTRIES
            .into_iter()
            .find(|file| self.has(file))
            .with_context(|| format!("{WEIGHTS_FILE} is missing, and so is pytorch_model.bin"))?;
        let index: Value = if entry.ends_with(".json") { self.json(entry)? } else { Value::Null };
        let listed = index["weight_map"].as_object().into_iter().flat_map(Map::values);
        let shards: BTreeSet<_> = listed.filter_map(Value::as_str).collect();
        let is_beside = |shard: &&str| is_plain_name(shard) && !shard.starts_with('.');
        ensure!(shards.iter().all(is_beside), "{entry} names a file outside the model's folder");
        Ok([entry].into_iter().chain(shards).map(str::to_owned).collect())
    }

    /// Tells how to convert the checkpoints of other toolkits.
    fn ensure_converted(&self) -> Result<()> {
        let Place::Folder(folder) = &self.place else { return Ok(()) };
        let names: Vec<_> = entries(folder).map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        let has = |test: fn(&str) -> bool| !self.has(CONFIG_FILE) && names.iter().any(|name| test(name));
        ensure!(
            !has(|name| name.ends_with(".npz")),
            "it is a raw Marian checkpoint: convert it with convert_marian_to_pytorch.py, from the source of transformers"
        );
        ensure!(
            !has(|name| name.starts_with("params.")),
            "it is a Sockeye checkpoint, which cannot be converted to a form that Headscope opens"
        );
        ensure!(!has(|name| name == ADAPTER_CONFIG), "it is an adapter, and its base model has no {CONFIG_FILE}");
        ensure!(
            !has(|name| name.strip_prefix("checkpoint-").is_some_and(|step| step.parse::<u64>().is_ok())),
            "it holds a Trainer's checkpoints: open one of its checkpoint-N folders"
        );
        // A Trainer saves its own state under these names.
        ensure!(
            !has(|name| name.ends_with(".pt") && !["optimizer.pt", "scheduler.pt", "scaler.pt"].contains(&name)),
            "it looks like a raw fairseq checkpoint: convert it with convert_fsmt_original_pytorch_checkpoint_to_pytorch.py, from the source of transformers"
        );
        Ok(())
    }

    /// A hash of every file that can decide a translation. Saved results hold it, so for the same files it must never change.
    pub fn fingerprint(&self) -> Result<String> {
        let mut hash = xxhash_rust::xxh3::Xxh3::new();
        let mut buffer = vec![0; 1 << 18];
        let weights = self.weight_files()?;
        // Only a Llama reads `tokenizer.model`. Beside any other model it decides nothing.
        let is_llama =
            || self.json::<serde_json::Value>(CONFIG_FILE).is_ok_and(|config| config["model_type"] == "llama");
        let small = SMALL_FILES.into_iter().filter(|&file| file != "tokenizer.model" || (self.has(file) && is_llama()));
        let files = [CONFIG_FILE].into_iter().chain(weights.iter().map(String::as_str)).chain(small);
        for file in files.chain([ADAPTER_CONFIG]).chain(ADAPTER_WEIGHTS) {
            let Some(mut stream) = self.open(file)? else { continue };
            hash.update(file.as_bytes());
            while let count @ 1.. = stream.read(&mut buffer).with_context(|| format!("cannot read {file}"))? {
                hash.update(&buffer[..count]);
            }
        }
        Ok(format!("{:032x}", hash.digest128()))
    }

    /// Whether any of a model's files is there, so that writing another would lose it.
    pub fn holds_model(&self) -> bool {
        self.weight_files().is_ok()
            || [CONFIG_FILE, ADAPTER_CONFIG].into_iter().chain(SMALL_FILES).any(|file| self.has(file))
    }

    /// Its README, whose credits and licence must go with the weights.
    pub fn card(&self) -> Result<Option<Vec<u8>>> {
        let file = [ORIGINAL_CARD, "README.md"].into_iter().find(|file| self.has_own(file));
        let mut cards = Vec::from_iter(file.map(|file| self.bytes(file)).transpose()?);
        if let Some(base) = &self.base {
            cards.extend(base.card()?);
        }
        Ok((!cards.is_empty()).then(|| cards.join(&b'\n')))
    }

    fn has_own_vocabulary(&self) -> bool {
        VOCABULARY_FILES.iter().any(|files| files.iter().all(|file| self.has_own(file)))
    }

    fn has_own(&self, file: &str) -> bool {
        !matches!(self.open_own(file), Ok(None))
    }

    /// Empty if its files name none.
    pub fn tokenizer_class(&self) -> Result<String> {
        let files: [Value; 2] = [self.optional_json("tokenizer_config.json")?, self.json(CONFIG_FILE)?];
        Ok(files.iter().find_map(|file| file["tokenizer_class"].as_str()).unwrap_or_default().to_owned())
    }

    pub fn has(&self, file: &str) -> bool {
        !matches!(self.open(file), Ok(None))
    }

    pub fn bytes(&self, file: &str) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.require(file)?.read_to_end(&mut bytes).with_context(|| format!("cannot read {file}"))?;
        Ok(bytes)
    }

    pub fn json<T: DeserializeOwned>(&self, file: &str) -> Result<T> {
        let bytes = self.bytes(file)?;
        serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).with_context(|| format!("{file} is damaged"))
    }

    pub fn optional_json<T: DeserializeOwned + Default>(&self, file: &str) -> Result<T> {
        if self.has(file) { self.json(file) } else { Ok(T::default()) }
    }

    fn require(&self, file: &str) -> Result<Box<dyn Stream>> {
        self.open(file)?.with_context(|| format!("{file} is missing"))
    }

    fn open(&self, file: &str) -> Result<Option<Box<dyn Stream>>> {
        let own = self.open_own(file)?;
        let (None, Some(base)) = (&own, &self.base) else { return Ok(own) };
        // An adapter's tokenizer may differ from its base model's, so their files are never mixed.
        let is_tokenizer_file = SMALL_FILES.contains(&file) && ![GENERATION_FILE, SMALL100_MARK].contains(&file);
        if is_tokenizer_file && self.has_own_vocabulary() { Ok(None) } else { base.open(file) }
    }

    fn open_own(&self, file: &str) -> Result<Option<Box<dyn Stream>>> {
        match &self.place {
            Place::Bundled(model) => {
                let found = model.files.iter().find(|(name, _)| *name == file);
                Ok(found.map(|&(_, bytes)| Box::new(std::io::Cursor::new(bytes)) as _))
            }
            Place::Folder(folder) => match std::fs::File::open(folder.join(file)) {
                Ok(opened) => Ok(Some(Box::new(opened))),
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
                Err(error) => Err(error).with_context(|| format!("cannot read {file}")),
            },
        }
    }
}
