//! A model's files, wherever they lie: in a folder, on the hub, or inside the program.

mod config;
mod generation;
mod hub;
mod index;
mod pickle;
mod task;
mod weights;

use std::collections::BTreeSet;
use std::io::{ErrorKind, Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;

pub use config::{Architecture, BartConfig, Config, Family, LstmConfig, PRUNING_FIELD, PRUNING_VERSION, T5Config};
pub use generation::Generation;
pub use hub::{Download, Hub};
pub use task::Task;
pub use weights::Weights;

pub const CONFIG_FILE: &str = "config.json";
pub const WEIGHTS_FILE: &str = "model.safetensors";
/// Where a model that was made from another keeps that one's card, whose scores are not its own.
pub const ORIGINAL_CARD: &str = "ORIGINAL-README.md";
/// The first of these that a model has holds its weights, or lists the shards that do.
const WEIGHT_ENTRIES: [&str; 4] =
    [WEIGHTS_FILE, "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json"];
/// The other files that a model may have.
pub const SMALL_FILES: [&str; 14] = [
    "special_tokens_map.json",
    "added_tokens.json",
    "sentencepiece.bpe.model",
    "merges.txt",
    "vocab-src.json",
    "vocab-tgt.json",
    "generation_config.json",
    "tokenizer_config.json",
    "tokenizer.json",
    "spiece.model",
    "source.spm",
    "target.spm",
    "vocab.json",
    "target_vocab.json",
];

/// A model compiled into the binary.
#[derive(Debug, PartialEq, Eq)]
pub struct BundledModel {
    pub name: &'static str,
    pub description: &'static str,
    pub files: &'static [(&'static str, &'static [u8])],
}

/// A name that the user typed means their own folder of that name, if there is one, before a bundled model.
pub fn as_typed(name: &str) -> String {
    if Path::new(name).join(CONFIG_FILE).is_file() {
        Path::new(".").join(name).to_string_lossy().into_owned()
    } else {
        name.to_owned()
    }
}

/// Finds a model by what the user called it.
#[derive(Clone, Debug)]
pub struct Library {
    pub bundled: &'static [BundledModel],
    /// Each is named by its language.
    pub annotators: &'static [BundledModel],
    pub hub: Hub,
}

impl Library {
    pub fn new(bundled: &'static [BundledModel]) -> Self {
        Self { bundled, annotators: &[], hub: Hub::from_environment() }
    }

    /// `name` is a bundled model, a folder or a file in it, or a hub id. `report` can stop a download by failing.
    pub fn find(&self, name: &str, report: &dyn Fn(Download<'_>) -> Result<()>) -> Result<Checkpoint> {
        let path = Path::new(name);
        if let Some(model) = self.bundled.iter().find(|model| model.name == name) {
            return Ok(Checkpoint { name: name.to_owned(), place: Place::Bundled(model), is_users_folder: false });
        }
        if path.exists() {
            let path = std::path::absolute(path)?;
            return Ok(Checkpoint::folder(if path.is_dir() { &path } else { path.parent().unwrap_or(&path) }));
        }
        // A mistyped local path must not be sent to the hub.
        let is_local = path.parent().is_some_and(Path::is_dir);
        if is_local || !hub::is_model_id(name) {
            bail!(
                "there is no model {name}: it is not a folder, a bundled model or a hub id such as google-t5/t5-small"
            );
        }
        let folder = self.hub.fetch(name, report).with_context(|| format!("cannot download {name}"))?;
        Ok(Checkpoint { name: name.to_owned(), place: Place::Folder(folder), is_users_folder: false })
    }
}

#[derive(Clone, Debug)]
pub struct Checkpoint {
    /// Short enough for a menu or a caption, and free of local paths.
    pub name: String,
    place: Place,
    /// As opposed to a bundled model or one from the hub.
    is_users_folder: bool,
}

#[derive(Clone, Debug)]
enum Place {
    Folder(PathBuf),
    Bundled(&'static BundledModel),
}

trait Stream: Read + Seek + Send {}
impl<T: Read + Seek + Send> Stream for T {}

impl Checkpoint {
    pub fn folder(path: &Path) -> Self {
        let resolved = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        Self { name: crate::files::file_name(&resolved), place: Place::Folder(resolved), is_users_folder: true }
    }

    /// Where it lies, unless its name alone finds it.
    pub fn own_folder(&self) -> Option<&Path> {
        if let (Place::Folder(folder), true) = (&self.place, self.is_users_folder) { Some(folder) } else { None }
    }

    pub fn is_same_folder(&self, other: &Self) -> bool {
        matches!((&self.place, &other.place), (Place::Folder(one), Place::Folder(other)) if one == other)
    }

    /// The one file, or an index and its shards.
    pub fn weight_files(&self) -> Result<Vec<String>> {
        let entry = WEIGHT_ENTRIES
            .into_iter()
            .find(|file| self.has(file))
            .with_context(|| format!("{WEIGHTS_FILE} is missing, and so is pytorch_model.bin"))?;
        let index: serde_json::Value = if entry.ends_with(".json") { self.json(entry)? } else { Default::default() };
        let shards: BTreeSet<_> =
            index["weight_map"].as_object().into_iter().flatten().filter_map(|entry| entry.1.as_str()).collect();
        let is_beside = |shard: &&str| {
            shard.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) && !shard.starts_with('.')
        };
        ensure!(shards.iter().all(is_beside), "{entry} names a file outside the model's folder");
        Ok([entry].into_iter().chain(shards).map(str::to_owned).collect())
    }

    /// Tells how to convert the checkpoints of other toolkits.
    fn ensure_converted(&self) -> Result<()> {
        let Place::Folder(folder) = &self.place else { return Ok(()) };
        let names: Vec<_> = folder
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.file_name().to_string_lossy().into_owned())
            .collect();
        let has = |test: fn(&str) -> bool| !self.has(CONFIG_FILE) && names.iter().any(|name| test(name));
        ensure!(
            !has(|name| name.ends_with(".npz")),
            "it is a raw Marian checkpoint: convert it with convert_marian_to_pytorch.py, from the source of transformers"
        );
        ensure!(
            !has(|name| name.starts_with("params.")),
            "it is a Sockeye checkpoint, which cannot be converted to a form that Headscope opens"
        );
        ensure!(
            !has(|name| name.ends_with(".pt")),
            "it looks like a raw fairseq checkpoint: convert it with convert_fsmt_original_pytorch_checkpoint_to_pytorch.py, from the source of transformers"
        );
        Ok(())
    }

    /// A hash of every file that can decide a translation. Saved results hold it, so for the same files it must never change.
    pub fn fingerprint(&self) -> Result<String> {
        let (mut hash, mut buffer) = (xxhash_rust::xxh3::Xxh3::new(), vec![0; 1 << 18]);
        let weights = self.weight_files()?;
        for file in [CONFIG_FILE].into_iter().chain(weights.iter().map(String::as_str)).chain(SMALL_FILES) {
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
        self.weight_files().is_ok() || [CONFIG_FILE].into_iter().chain(SMALL_FILES).any(|file| self.has(file))
    }

    /// It has the credits and the licence, which go with the weights.
    pub fn card(&self) -> Result<Option<Vec<u8>>> {
        [ORIGINAL_CARD, "README.md"].into_iter().find(|file| self.has(file)).map(|file| self.bytes(file)).transpose()
    }

    /// Empty if its files name none.
    pub fn tokenizer_class(&self) -> Result<String> {
        let files: [serde_json::Value; 2] = [self.optional_json("tokenizer_config.json")?, self.json(CONFIG_FILE)?];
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
        match &self.place {
            Place::Bundled(model) => {
                let found = model.files.iter().find(|entry| entry.0 == file);
                Ok(found.map(|entry| Box::new(std::io::Cursor::new(entry.1)) as _))
            }
            Place::Folder(folder) => match std::fs::File::open(folder.join(file)) {
                Ok(opened) => Ok(Some(Box::new(opened))),
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
                Err(error) => Err(error).with_context(|| format!("cannot read {file}")),
            },
        }
    }
}
