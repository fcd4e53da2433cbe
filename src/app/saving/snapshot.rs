//! The workspace at one moment, and writing it to a file.

use std::any::Any;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::{Map, Value};

use super::{EXTENSION, Saved, SavedModel, Settings, VERSION, resolved};
use crate::app::State;
use crate::common::by_address::ByAddress;
use crate::common::checksummed;
use crate::common::files::{file_name, folder_of};
use crate::data::corpus::Corpus;

/// The most text that a corpus may have to be embedded unasked.
const SMALL_CORPUS_BYTES: usize = 2_000_000;

/// It is cheap to take and to compare, so that the copy for a crash is written only after a change.
#[derive(Clone, PartialEq)]
pub struct Snapshot {
    pub(super) settings: Settings,
    feature_settings: Vec<Part>,
    feature_results: Vec<Part>,
    corpus: Option<ByAddress<Corpus>>,
    /// The user's choice, in place of [`Snapshot::embeds_corpus`]'s default.
    embeds_corpus: Option<bool>,
    /// A feature sets this if its results hold the open corpus, which is then not written again.
    pub is_corpus_carried: bool,
    /// Whether this is the copy for a crash, which leaves out results that are still changing. The store has those.
    pub is_autosave: bool,
}

/// A [`Saved`] of any type.
#[derive(Clone)]
struct Part(Arc<dyn AnySaved>);

trait AnySaved: Any + Send + Sync {
    fn equals(&self, other: &dyn Any) -> bool;

    /// With its paths relative to `folder`.
    fn to_json(&self, folder: &Path) -> Result<Vec<u8>>;
}

impl<T: Saved> AnySaved for T {
    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }

    fn to_json(&self, folder: &Path) -> Result<Vec<u8>> {
        let mut moved = self.clone();
        moved.change_paths(&|path| relative(path, folder));
        Ok(serde_json::to_vec(&moved)?)
    }
}

impl PartialEq for Part {
    fn eq(&self, other: &Self) -> bool {
        self.0.equals(&*other.0)
    }
}

/// The file without the features' results.
#[derive(Serialize)]
struct Head<'a> {
    version: u32,
    settings: Map<String, Value>,
    corpus: Option<&'a Corpus>,
}

impl State {
    pub fn snapshot(&self) -> Snapshot {
        self.with_features(self.shared_snapshot())
    }

    pub(super) fn autosave_snapshot(&self) -> Snapshot {
        self.with_features(Snapshot { is_autosave: true, ..self.shared_snapshot() })
    }

    fn shared_snapshot(&self) -> Snapshot {
        let missing_model = self.missing.model.as_ref().map(|missing| missing.saved.clone());
        let missing_corpus = self.missing.corpus.as_ref().map(|missing| &missing.saved);
        let settings = Settings {
            model: self.setup().map(SavedModel::of).or(missing_model),
            beside: self.saved_beside(),
            corpus: self.corpus_source().or(missing_corpus).cloned(),
            ablation: self.switch,
            mean_corpus: self.mean_corpus.clone(),
            mask: self.mask.get().with_means(None),
            named_masks: self.named_masks.clone(),
            sentence: self.sentence.clone(),
            pinned: self.pinned,
            tab: self.tab.0.to_owned(),
            colouring: self.chosen_colouring.id(),
            grid: self.grid_options,
            tokenize: self.tokenize,
        };
        Snapshot {
            settings,
            feature_settings: Vec::new(),
            feature_results: Vec::new(),
            corpus: self.corpus.as_ref().map(|open| ByAddress::of(&open.corpus)),
            embeds_corpus: None,
            is_corpus_carried: false,
            is_autosave: false,
        }
    }

    fn with_features(&self, mut snapshot: Snapshot) -> Snapshot {
        for feature in &self.features {
            feature.save(self, &mut snapshot);
        }
        snapshot
    }
}

impl Snapshot {
    pub fn add_settings(&mut self, settings: impl Saved) {
        self.feature_settings.push(Part(Arc::new(settings)));
    }

    pub fn add_results(&mut self, results: impl Saved) {
        self.feature_results.push(Part(Arc::new(results)));
    }

    pub(super) fn is_blank(&self) -> bool {
        self.settings.model.is_none() && self.corpus.is_none() && self.settings.named_masks.is_empty()
    }

    #[must_use]
    pub fn embedding_corpus(self, embeds: bool) -> Self {
        Self { embeds_corpus: Some(embeds), ..self }
    }

    /// By default a small corpus is embedded, and so is one that came embedded and has no file to be read from.
    pub fn embeds_corpus(&self) -> bool {
        let Some(corpus) = &self.corpus else { return false };
        let mut texts = corpus.pairs.iter().flat_map(|pair| pair.references.iter().chain([&pair.source]));
        let is_small = texts.try_fold(SMALL_CORPUS_BYTES, |room, text| room.checked_sub(text.len() + 1)).is_some();
        self.embeds_corpus.unwrap_or(is_small || corpus.taken.is_empty())
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let has_extension = path.extension().is_some_and(|found| found == EXTENSION);
        ensure!(has_extension, "{} must end in .{EXTENSION}", file_name(path));
        let folder = resolved(folder_of(path));
        let mut settings: Map<_, _> = serde_json::from_slice(&self.settings.to_json(&folder)?)?;
        for Part(part) in &self.feature_settings {
            settings.append(&mut serde_json::from_slice(&part.to_json(&folder)?)?);
        }
        // The demo comes with the program, and the settings hold pasted text.
        let needs_no_file = self.settings.corpus.as_ref().is_some_and(|source| source.file.is_none());
        let embeds = !self.is_corpus_carried && !needs_no_file && self.embeds_corpus();
        let corpus = self.corpus.as_ref().filter(|_| embeds).map(|corpus| corpus.as_ref());
        let mut objects = vec![serde_json::to_vec(&Head { version: VERSION, settings, corpus })?];
        for Part(part) in &self.feature_results {
            objects.push(part.to_json(&folder)?);
        }
        checksummed::write_merged(path, &objects)
    }
}

/// With forward slashes, which every system reads. A path on another drive stays as it is.
fn relative(path: &Path, folder: &Path) -> PathBuf {
    let path = resolved(path);
    let shared = path.components().zip(folder.components()).take_while(|(a, b)| a == b).count();
    let parts = folder.components().skip(shared).map(|_| Component::ParentDir).chain(path.components().skip(shared));
    let joined = parts.map(|part| part.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/");
    if shared == 0 { path } else { format!("./{joined}").into() }
}
