//! Reads a workspace file, opens what it names, and puts it in the place of the open workspace.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Saved, SavedModel, Settings, VERSION, resolved};
use crate::app::history::History;
use crate::app::state::OpenModel;
use crate::app::{Feature, ModelSource, Options, Reporter, State};
use crate::common::checksummed;
use crate::common::files::{file_name, folder_of, parse_versioned};
use crate::data::corpus::{Corpus, CorpusSource};
use crate::engine::checkpoint::Library;
use crate::engine::decode::Setup;

/// What a workspace names that could not be opened. It is saved again until the user replaces it.
#[derive(Default)]
pub struct Missing {
    pub model: Option<Lost<SavedModel>>,
    pub beside: Option<Lost<SavedModel>>,
    pub corpus: Option<Lost<CorpusSource>>,
}

pub struct Lost<T> {
    pub saved: T,
    pub cause: String,
}

impl Missing {
    /// A file of the missing corpus's name is read with that one's columns and limit.
    pub(in crate::app) fn completing(&self, found: CorpusSource) -> CorpusSource {
        let name = |source: &CorpusSource| source.file.as_deref().map(file_name);
        match &self.corpus {
            Some(Lost { saved, .. }) if name(saved) == name(&found) && found.columns.is_empty() => {
                CorpusSource { columns: saved.columns.clone(), limit: saved.limit, ..found }
            }
            _ => found,
        }
    }
}

/// The file without the features' results.
#[derive(Deserialize)]
struct Head {
    settings: Value,
    #[serde(default)]
    corpus: Option<Arc<Corpus>>,
}

/// A file that is being read. Each feature takes its own fields from it.
pub struct Restoring<'a> {
    json: Vec<u8>,
    settings: Value,
    folder: PathBuf,
    library: &'a Library,
    reporter: &'a Reporter<'a, Restored>,
    corpus: Option<Result<Arc<Corpus>>>,
    note: Option<&'static str>,
}

impl Restoring<'_> {
    pub fn settings<T: Saved + DeserializeOwned>(&self) -> Result<T> {
        let mut settings = T::deserialize(&self.settings).context("it is damaged")?;
        settings.change_paths(&|saved| {
            // Files that were sent along often lie beside the workspace.
            let places = [self.folder.join(saved), self.folder.join(saved.file_name().unwrap_or_default())];
            resolved(places.iter().find(|place| place.exists()).unwrap_or(&places[0]))
        });
        Ok(settings)
    }

    pub fn results<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.json).context("it is damaged")
    }

    fn open_model(&self, saved: &SavedModel) -> Result<OpenModel> {
        ensure!(!saved.is_folder || Path::new(&saved.name).exists(), "{} is not there", saved.name);
        let source = ModelSource::repeating(&saved.name, &saved.decoding, &saved.languages);
        let setup = Setup { stated_languages: saved.languages.clone(), ..source.open(self.library, self.reporter)? };
        Ok(OpenModel { source, setup })
    }

    pub fn corpus(&self) -> Option<&Arc<Corpus>> {
        self.corpus.as_ref()?.as_ref().ok()
    }

    /// Uses the file's own copy of the corpus, unless the corpus was read and is the same.
    pub fn fall_back_on(&mut self, copy: Arc<Corpus>) {
        if self.corpus().is_none_or(|read| read.pairs != copy.pairs) && self.corpus.replace(Ok(copy)).is_some() {
            self.note = Some("The corpus has moved or changed, so the copy that was saved in the workspace is used");
        }
    }
}

pub struct Restored {
    settings: Settings,
    model: Option<Result<OpenModel>>,
    beside: Option<Result<OpenModel>>,
    corpus: Option<Result<Arc<Corpus>>>,
    features: Vec<Box<dyn Feature>>,
    note: Option<&'static str>,
}

impl Restored {
    pub(super) fn read(path: &Path, options: &Options, reporter: &Reporter<'_, Self>) -> Result<Self> {
        let read = || {
            let json = checksummed::read_intact(path, VERSION)?;
            let Head { settings, corpus: embedded } = parse_versioned(&json, VERSION)?;
            let folder = resolved(folder_of(path));
            let library = &options.library;
            let mut file = Restoring { json, settings, folder, library, reporter, corpus: None, note: None };

            let mut settings: Settings = file.settings()?;
            let model = settings.model.as_ref().map(|saved| file.open_model(saved));
            let beside = settings.beside.as_ref().map(|saved| file.open_model(saved));
            let languages = model.iter().flatten().next().map(|model| model.setup.languages()).unwrap_or_default();
            file.corpus = settings.corpus.as_mut().map(|source| source.reload(&languages).map(Arc::new));
            if let Some(embedded) = embedded {
                file.fall_back_on(embedded);
            }
            let mut features: Vec<_> = options.features.iter().map(|new| new()).collect();
            for feature in &mut features {
                feature.restore(&mut file)?;
            }
            anyhow::Ok(Self { settings, model, beside, corpus: file.corpus, features, note: file.note })
        };
        read().with_context(|| format!("cannot open the workspace {}", file_name(path)))
    }
}

impl State {
    pub(super) fn adopt_workspace(&mut self, restored: Restored) {
        let Restored { mut settings, model, beside, corpus, features, note } = restored;
        let old = std::mem::replace(self, Self::new(self.options.clone()));
        self.recent_models = old.recent_models;
        self.exports = old.exports;
        self.list.visible = old.list.visible;

        self.named_masks = settings.named_masks;
        self.tokenize = settings.tokenize;
        self.set_ablation(settings.ablation);
        self.mean_corpus = self.options.mean_corpus.clone().or(settings.mean_corpus);
        self.mask = History::new(settings.mask);
        if let Some(note) = note {
            self.inform(note.to_owned());
        }
        if let Some((saved, opened)) = settings.model.zip(model) {
            // Even a model that opens is awaited first, which compares it with the saved one.
            let cause = opened.as_ref().err().map(|error| format!("{error:#}")).unwrap_or_default();
            self.missing.model = Some(Lost { saved, cause });
            if let Ok(OpenModel { source, setup }) = opened {
                self.adopt_model(source, setup);
            }
        }
        match settings.beside.zip(beside) {
            Some((_, Ok(opened))) => self.adopt_beside(Some(opened.setup)),
            Some((saved, Err(error))) => self.missing.beside = Some(Lost { saved, cause: format!("{error:#}") }),
            None => {}
        }
        // One that the user has asked for meanwhile, as with --beside, takes its place.
        self.wanted.beside = old.wanted.beside;
        let languages = self.setup().map(Setup::languages).unwrap_or_default();
        match corpus {
            Some(Ok(corpus)) => self.adopt_corpus(settings.corpus, languages, corpus),
            Some(Err(error)) => {
                self.missing.corpus = settings.corpus.map(|saved| Lost { saved, cause: format!("{error:#}") })
            }
            None => {}
        }

        // The features come after the model and the corpus, which would make them forget what they have read.
        self.features = features;
        let saved_tab = self.features.iter().find_map(|feature| feature.tab_named(&settings.tab));
        self.tab = saved_tab.filter(|tab| self.tabs().contains(tab)).unwrap_or(self.tab);
        if let Some(colouring) = self.colourings().into_iter().find(|colouring| colouring.id() == settings.colouring) {
            self.chosen_colouring = colouring;
            self.grid_loan = None;
        }
        settings.grid.limit.take_if(|limit| !limit.is_normal() || *limit < 0.0);
        self.grid_options = settings.grid;
        let pair = settings.sentence.row.and_then(|row| self.corpus.as_ref()?.corpus.pairs.get(row));
        if pair.is_none_or(|pair| pair.source != settings.sentence.source) {
            settings.sentence.row = None;
        }
        self.sentence = settings.sentence;
        self.pinned = settings.pinned.filter(|&head| self.has_head(head)).or(self.pinned);
    }
}
