//! The workspace file: what is open, the masks, the settings and the results.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::opening::open_model;
use super::worker::Job;
use super::{Colouring, Event, ModelSource, ProbeSource, ProbeView, Reach, Sentence, State, Studied, Tab};
use crate::analysis::figures::GridOptions;
use crate::common::by_address::ByAddress;
use crate::common::checksummed;
use crate::common::files::{file_name, folder_of};
use crate::common::language::Languages;
use crate::data::annotate::{AnnotatorChoice, Category};
use crate::data::corpus::{Corpus, CorpusSource};
use crate::data::metrics::Tokenize;
use crate::data::metrics::bootstrap::RESAMPLES;
use crate::engine::checkpoint::Library;
use crate::engine::decode::{Decoding, Setup};
use crate::engine::heads::{HeadId, HeadMask};
use crate::features::attention::figures::AttentionView;
use crate::features::characters::Choices;
use crate::features::importance::{Results, Summary};
use crate::features::probes::Probed;

const VERSION: u32 = 2;
/// The most text that a corpus may have to be embedded unasked.
const SMALL_CORPUS_BYTES: usize = 2_000_000;
pub const EXTENSION: &str = "headscope";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SavedModel {
    /// A bundled model, a hub id, or a folder.
    pub name: String,
    pub(super) is_folder: bool,
    pub(super) fingerprint: String,
    pub(super) decoding: Decoding,
    pub(super) languages: Languages,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Settings {
    pub model: Option<SavedModel>,
    pub beside: Option<SavedModel>,
    pub corpus: Option<CorpusSource>,
    pub mask: HeadMask,
    pub named_masks: Vec<(String, HeadMask)>,
    pub sentence: Sentence,
    pub compared_with: String,
    #[serde(default)]
    pub compared_first: Option<String>,
    pub pinned: Option<HeadId>,
    pub tab: Tab,
    pub colouring: Colouring,
    pub grid: GridOptions,
    pub attention: AttentionView,
    pub characters: (Reach, Choices),
    pub tokenize: Option<Tokenize>,
    #[serde(default)]
    pub linguistics: (AnnotatorChoice, Category),
    pub probes: Option<ProbeView>,
}

#[derive(Serialize, Deserialize)]
struct File {
    version: u32,
    /// Its paths are relative to the file, so that a folder can be sent as it is.
    settings: Settings,
    results: Vec<Results>,
    /// Those of the results that are of the open corpus. They carry it.
    of_open_corpus: Option<usize>,
    /// The open corpus, if it is embedded and no results carry it.
    #[serde(default)]
    corpus: Option<Arc<Corpus>>,
    #[serde(default)]
    probes: Vec<Arc<Probed>>,
}

/// The workspace at one moment.
#[derive(Clone, PartialEq)]
pub struct Snapshot {
    pub(super) settings: Settings,
    pub(super) results: Vec<ByAddress<Studied>>,
    pub(super) probes: Vec<ByAddress<Probed>>,
    corpus: Option<ByAddress<Corpus>>,
    /// The user's choice, in place of [`Snapshot::embeds_corpus`]'s default.
    embeds_corpus: Option<bool>,
}

/// What a workspace names that could not be opened, with the cause. It is saved again until the user replaces it.
#[derive(Default)]
pub struct Missing {
    pub model: Option<(SavedModel, String)>,
    pub corpus: Option<(CorpusSource, String)>,
}

pub(super) struct Restored {
    pub settings: Settings,
    pub model: Option<Result<(ModelSource, Setup)>>,
    pub beside: Option<Result<(ModelSource, Setup)>>,
    pub corpus: Option<Result<Arc<Corpus>>>,
    pub results: Vec<Arc<Studied>>,
    pub probes: Vec<Arc<Probed>>,
    pub note: Option<String>,
}

impl Missing {
    /// A file of the missing corpus's name is read with that one's columns and limit.
    pub(super) fn completing(&self, found: CorpusSource) -> CorpusSource {
        let name = |source: &CorpusSource| source.file.as_deref().map(file_name);
        match self.corpus.as_ref().filter(|missing| name(&missing.0) == name(&found) && found.columns.is_empty()) {
            Some((missing, _)) => CorpusSource { columns: missing.columns.clone(), limit: missing.limit, ..found },
            None => found,
        }
    }
}

impl SavedModel {
    pub(super) fn of(setup: &Setup) -> Self {
        let model = &setup.model;
        Self {
            name: model.checkpoint.address(),
            is_folder: model.checkpoint.own_folder().is_some(),
            fingerprint: model.fingerprint.clone(),
            decoding: setup.decoding(),
            languages: setup.stated_languages.clone(),
        }
    }
}

impl State {
    pub fn snapshot(&self) -> Snapshot {
        let annotator =
            Some(self.linguistics.annotator.clone()).filter(|choice| !matches!(choice, AnnotatorChoice::Server(_)));
        let settings = Settings {
            model: self.setup().map(SavedModel::of).or_else(|| Some(self.missing.model.as_ref()?.0.clone())),
            beside: self.characters.beside.as_ref().map(SavedModel::of),
            corpus: self
                .corpus
                .as_ref()
                .and_then(|open| open.source.clone())
                .or_else(|| Some(self.missing.corpus.as_ref()?.0.clone())),
            mask: self.mask.get().clone(),
            named_masks: self.named_masks.clone(),
            sentence: self.sentence.clone(),
            compared_with: self.why.other.clone(),
            compared_first: self.why.first.clone(),
            pinned: self.pinned,
            tab: self.tab,
            colouring: self.chosen_colouring,
            grid: self.grid_options,
            attention: self.attention,
            characters: (self.characters.view.reach, self.characters.view.choices),
            tokenize: self.tokenize,
            linguistics: (annotator.unwrap_or_default(), self.linguistics.view.category.clone()),
            probes: Some(self.probes.view.clone()),
        };
        Snapshot {
            settings,
            results: self.study.found.iter().cloned().map(ByAddress).collect(),
            probes: self.probes.found.iter().cloned().map(ByAddress).collect(),
            corpus: self.corpus.as_ref().map(|open| ByAddress(open.corpus.clone())),
            embeds_corpus: None,
        }
    }
}

impl Settings {
    fn change_paths(&mut self, change: impl Fn(&Path) -> PathBuf) {
        for model in self.model.iter_mut().chain(&mut self.beside).filter(|model| model.is_folder) {
            model.name = change(Path::new(&model.name)).to_string_lossy().into_owned();
        }
        let files = self.corpus.iter_mut().flat_map(|corpus| corpus.file.iter_mut().chain(&mut corpus.references));
        files.for_each(|path| *path = change(path));
        if let Some(ProbeView { source: ProbeSource::Treebank(path) | ProbeSource::Senses(path), .. }) =
            &mut self.probes
        {
            *path = change(path);
        }
        if let AnnotatorChoice::Paths(paths) = &mut self.linguistics.0 {
            paths.iter_mut().for_each(|path| *path = change(path));
        }
    }
}

fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned())
}

/// With forward slashes, which every system reads. A path on another drive stays as it is.
fn relative(path: &Path, folder: &Path) -> PathBuf {
    let path = resolved(path);
    let shared = path.components().zip(folder.components()).take_while(|(a, b)| a == b).count();
    let parts = folder.components().skip(shared).map(|_| Component::ParentDir).chain(path.components().skip(shared));
    let joined = parts.map(|part| part.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/");
    if shared == 0 { path } else { format!("./{joined}").into() }
}

impl Snapshot {
    pub(super) fn is_blank(&self) -> bool {
        self.settings.model.is_none() && self.corpus.is_none() && self.settings.named_masks.is_empty()
    }

    #[must_use]
    pub fn embedding_corpus(self, embeds: bool) -> Self {
        Self { embeds_corpus: Some(embeds), ..self }
    }

    /// By default a small corpus is embedded, and so is one that came embedded and has no file to be read from.
    pub fn embeds_corpus(&self) -> bool {
        let Some(ByAddress(corpus)) = &self.corpus else { return false };
        let mut texts = corpus.pairs.iter().flat_map(|pair| pair.references.iter().chain([&pair.source]));
        let is_small = texts.try_fold(SMALL_CORPUS_BYTES, |room, text| room.checked_sub(text.len() + 1)).is_some();
        self.embeds_corpus.unwrap_or(is_small || corpus.taken.is_empty())
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        ensure!(
            path.extension().is_some_and(|found| found == EXTENSION),
            "{} must end in .{EXTENSION}",
            file_name(path)
        );
        let (mut settings, folder) = (self.settings.clone(), resolved(folder_of(path)));
        settings.change_paths(|path| relative(path, &folder));
        let of_open_corpus = self
            .results
            .iter()
            .position(|studied| self.corpus == Some(ByAddress(studied.0.experiment().corpus.clone())));
        let results = self.results.iter().map(|studied| studied.0.results.clone()).collect();
        let probes = self.probes.iter().map(|probed| probed.0.clone()).collect();
        // The demo comes with the program, and the settings hold pasted text.
        let needs_no_file = settings.corpus.as_ref().is_some_and(|source| source.file.is_none());
        let embeds = of_open_corpus.is_none() && !needs_no_file && self.embeds_corpus();
        let corpus = self.corpus.clone().filter(|_| embeds).map(|corpus| corpus.0);
        checksummed::write(path, &File { version: VERSION, settings, results, of_open_corpus, corpus, probes })
    }
}

pub(super) fn restore_job(library: Library, path: PathBuf) -> Job {
    Box::new(move |reporter| {
        let failed = || format!("cannot open the workspace {}", file_name(&path));
        let File { mut settings, results, of_open_corpus, corpus: embedded, probes, .. } =
            checksummed::read(&path, VERSION).with_context(failed)?;
        let folder = resolved(folder_of(&path));
        // Files that were sent along often lie beside the workspace.
        settings.change_paths(|saved| {
            let places = [folder.join(saved), folder.join(saved.file_name().unwrap_or_default())];
            resolved(places.iter().find(|place| place.exists()).unwrap_or(&places[0]))
        });
        let open = |saved: &SavedModel| {
            ensure!(!saved.is_folder || Path::new(&saved.name).exists(), "{} is not there", saved.name);
            let source = ModelSource::repeating(&saved.name, &saved.decoding, &saved.languages);
            let setup = open_model(&library, &source, reporter)?;
            Ok((source, Setup { stated_languages: saved.languages.clone(), ..setup }))
        };
        let (model, beside) = (settings.model.as_ref().map(open), settings.beside.as_ref().map(open));
        let languages = model.iter().flatten().next().map(|model| model.1.languages()).unwrap_or_default();
        let mut corpus = settings.corpus.as_mut().map(|source| source.reload(&languages).map(Arc::new));

        let results: Vec<_> = results.into_iter().map(Results::restored).collect::<Result<_>>().with_context(failed)?;
        let carried = of_open_corpus.and_then(|number| Some(results.get(number)?.sweep.experiment.corpus.clone()));
        let mut note = None;
        if let Some(carried) =
            carried.or(embedded).filter(|carried| !matches!(&corpus, Some(Ok(read)) if read.pairs == carried.pairs))
        {
            note = corpus.replace(Ok(carried)).map(|_| {
                "The corpus has moved or changed, so the copy that was saved in the workspace is used".to_owned()
            });
        }
        let study = |results: Results| {
            let results = corpus.iter().flatten().fold(results, Results::sharing);
            let summary = Summary::of(&results.sweep, RESAMPLES);
            Studied::new(results, summary)
        };
        let results = results.into_iter().map(study).collect();
        reporter.send(Event::Restored(Box::new(Restored { settings, model, beside, corpus, results, probes, note })));
        Ok(())
    })
}
