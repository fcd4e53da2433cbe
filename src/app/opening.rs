//! Opens models and corpora. What was open stays until everything asked for has loaded.

use std::cell::Cell;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::study::Studied;
use super::worker::{Job, Reporter};
use super::{Event, corpus_languages};
use crate::common::control::Control;
use crate::common::language::Languages;
use crate::data::corpus::{Ambiguous, CorpusSource};
use crate::data::metrics::bootstrap::RESAMPLES;
use crate::engine::checkpoint::{ADAPTER_CONFIG, CONFIG_FILE, Download, Hub, Library, as_typed};
use crate::engine::decode::{Decoding, Setup, Steering, Translator};
use crate::engine::heads::HeadMask;
use crate::engine::kernels::DeviceChoice;
use crate::features::importance::{Results, Summary};

#[derive(Clone, Debug, PartialEq)]
pub struct ModelSource {
    /// A bundled model, a folder or a hub id.
    pub name: String,
    pub device: DeviceChoice,
    /// Without one, a model with tasks takes that of its languages.
    pub prefix: Option<String>,
    pub beam: usize,
    pub length_penalty: f32,
    /// Takes the model's own beam and length penalty in place of those.
    pub uses_preset: bool,
    pub mask: HeadMask,
    /// Without a choice, as the model was trained.
    pub word_level: Option<bool>,
    pub languages: Languages,
    /// Where the user states no languages, a model with a choice takes those that this names.
    pub corpus: Option<CorpusSource>,
}

impl ModelSource {
    pub fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            device: DeviceChoice::Auto,
            prefix: None,
            beam: 1,
            length_penalty: 1.0,
            uses_preset: false,
            mask: HeadMask::default(),
            word_level: None,
            languages: Languages::default(),
            corpus: None,
        }
    }

    /// A model that runs as it once did, whatever the defaults are.
    pub(super) fn repeating(name: &str, decoding: &Decoding, stated: &Languages) -> Self {
        let Decoding { beam, length_penalty, prefix, word_level, languages: tags } = decoding.clone();
        let languages = match tags {
            Some([source, target]) => Languages { source: Some(source), target: Some(target) },
            None => stated.clone(),
        };
        Self { prefix: Some(prefix), beam, length_penalty, word_level, languages, ..Self::named(name) }
    }

    pub fn steering(&self, model: &Translator) -> Result<Steering> {
        model.steering(self.prefix.as_deref(), &self.languages, |settled| {
            self.corpus.as_ref().map(|corpus| corpus_languages::named_by(corpus, settled)).unwrap_or_default()
        })
    }

    pub fn applied_to(&self, setup: Setup) -> Result<Setup> {
        let model = &setup.model;
        model.layout().check_mask(&self.mask)?;
        let preset = model.generation.preset.filter(|_| self.uses_preset);
        let (beam, length_penalty) = preset.unwrap_or((self.beam, self.length_penalty));
        let Steering { prefix, tags } = self.steering(model)?;
        let decoded = setup.with_decoding(&Decoding {
            beam,
            length_penalty,
            prefix,
            word_level: self.word_level,
            languages: None,
        })?;
        Ok(Setup { stated_languages: self.languages.clone(), ..decoded.with_tags(&tags)? })
    }
}

/// A model that is being opened.
#[derive(Clone, Debug, PartialEq)]
pub struct Opening {
    pub message: String,
    pub progress: Option<f32>,
}

/// A corpus that opens once the user has chosen its columns.
pub struct Undecided {
    pub source: CorpusSource,
    pub ambiguous: Ambiguous,
}

pub struct Paths {
    pub model: Option<String>,
    pub corpus: Option<CorpusSource>,
    pub results: Option<PathBuf>,
    pub workspace: Option<PathBuf>,
}

/// Sorts paths that were dropped or given at start-up.
pub fn sort_paths(paths: &[PathBuf]) -> Paths {
    let (results, paths): (Vec<_>, Vec<_>) = paths.iter().cloned().partition(|path| Results::are_at(path));
    let (workspaces, paths): (Vec<_>, Vec<_>) =
        paths.into_iter().partition(|path| path.extension().is_some_and(|found| found == super::saved::EXTENSION));
    let is_model = |path: &&PathBuf| {
        let is_model_file = ["safetensors", "spm", "bin", "model", "pt", "npz"]
            .iter()
            .any(|kind| path.extension().is_some_and(|found| found == *kind));
        // An id may have a dot, as in nllb-200-1.3B.
        let has_no_ending =
            path.extension().is_none_or(|ending| ending.to_string_lossy().starts_with(|c: char| c.is_ascii_digit()));
        let is_hub_id = !path.exists() && (has_no_ending || path.to_string_lossy().contains('@'));
        path.is_dir() || is_model_file || is_hub_id || path.ends_with(CONFIG_FILE) || path.ends_with(ADAPTER_CONFIG)
    };
    let (models, texts): (Vec<_>, Vec<_>) = paths.iter().partition(is_model);
    let texts: Vec<_> = texts.into_iter().cloned().collect();
    Paths {
        model: models.first().map(|path| as_typed(&path.to_string_lossy())),
        corpus: (!texts.is_empty()).then(|| CorpusSource::files(&texts)),
        results: results.into_iter().next(),
        workspace: workspaces.into_iter().next(),
    }
}

pub(super) fn model_job(library: Library, source: ModelSource, opened: fn(ModelSource, Setup) -> Event) -> Job {
    Box::new(move |reporter| {
        let setup = open_model(&library, &source, reporter)?;
        reporter.send(opened(source, setup));
        Ok(())
    })
}

pub(super) fn open_model(library: &Library, source: &ModelSource, reporter: &Reporter) -> Result<Setup> {
    let last_report = Cell::new(Instant::now());
    let checkpoint = library.find(&source.name, &|download| report_download(download, &last_report, reporter))?;
    reporter.send(Event::Opening(Opening { message: format!("Loading {}", checkpoint.name), progress: None }));
    source.applied_to(Setup::new(Translator::open(&checkpoint, source.device)?))
}

fn report_download(download: Download<'_>, last_report: &Cell<Instant>, reporter: &Reporter) -> Result<()> {
    if download.bytes == 0 || last_report.get().elapsed() > Duration::from_millis(100) {
        last_report.set(Instant::now());
        let total = download.total.map_or_else(String::new, |total| format!(" of {}", total / 1_000_000));
        reporter.send(Event::Opening(Opening {
            message: format!("Downloading {}: {}{total} MB", download.file, download.bytes / 1_000_000),
            progress: download.total.map(|total| download.bytes as f32 / total.max(1) as f32),
        }));
    }
    reporter.proceed()
}

pub(super) fn corpus_job(source: CorpusSource, languages: Languages) -> Job {
    Box::new(move |reporter| {
        reporter.send(match source.load(&languages) {
            Ok(corpus) => Event::CorpusOpened(source, languages, Arc::new(corpus)),
            Err(error) => Event::ColumnsAmbiguous(Undecided { ambiguous: error.downcast()?, source }),
        });
        Ok(())
    })
}

/// Also finds the results' model, if the user `named` none and it is on this machine.
pub(super) fn results_job(library: Library, path: PathBuf, named: Option<ModelSource>) -> Job {
    Box::new(move |reporter| {
        let results = Results::open(&path)?;
        let run = &results.sweep.experiment.run;
        let offline = Library { hub: Hub { is_offline: true, ..library.hub.clone() }, ..library };
        let is_here = || {
            offline
                .find(&run.model, &|_| Ok(()))
                .and_then(|found| found.fingerprint())
                .is_ok_and(|found| found == run.fingerprint)
        };
        let model = named.or_else(|| is_here().then(|| ModelSource::named(&run.model)));
        let summary = Summary::of(&results.sweep, RESAMPLES);
        reporter.send(Event::ResultsOpened(Studied::new(results, summary), model));
        Ok(())
    })
}
