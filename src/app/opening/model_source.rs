//! Which model to open, and how it is to decode.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};

use super::{PromptChoice, corpus_languages};
use crate::analysis::run_context::Progress;
use crate::app::Reporter;
use crate::common::control::Control;
use crate::common::language::Languages;
use crate::data::corpus::CorpusSource;
use crate::engine::checkpoint::{Download, Library};
use crate::engine::decode::{Decoding, Setup, Steering, Translator};
use crate::engine::heads::HeadMask;
use crate::engine::kernels::DeviceChoice;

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
    /// Without means, which are those of the model that opens.
    pub mask: HeadMask,
    /// Without a choice, as the model was trained.
    pub word_level: Option<bool>,
    pub languages: Languages,
    pub prompt: PromptChoice,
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
            prompt: PromptChoice::default(),
            corpus: None,
        }
    }

    /// A model that runs as it once did, whatever the defaults are.
    pub(in crate::app) fn repeating(name: &str, decoding: &Decoding, stated: &Languages) -> Self {
        let Decoding { beam, length_penalty, prefix, word_level, languages: tags, prompt, .. } = decoding.clone();
        let languages = match prompt.as_ref().map(|prompt| prompt.languages.clone()).or(tags) {
            Some([source, target]) => Languages { source: Some(source), target: Some(target) },
            None => stated.clone(),
        };
        let prefix = prompt.is_none().then_some(prefix);
        let prompt = prompt.map(|prompt| PromptChoice::repeating(&prompt, None)).unwrap_or_default();
        Self { prefix, beam, length_penalty, word_level, languages, prompt, ..Self::named(name) }
    }

    /// The window can start with any of a model's languages, since it shows which. A command must not guess.
    pub fn ensure_languages_chosen(&self, model: &Translator) -> Result<()> {
        let is_chosen = |tags: Languages| tags.source.is_some() && tags.target.is_some();
        let has_choice = model.is_language_model() || !model.language_choices().is_empty();
        ensure!(
            !has_choice || is_chosen(self.steering(model)?.tags),
            "this model translates between many languages: choose with --source-lang and --target-lang"
        );
        Ok(())
    }

    fn steering(&self, model: &Translator) -> Result<Steering> {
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
        let decoding = Decoding { beam, length_penalty, prefix, word_level: self.word_level, ..Decoding::default() };
        let decoded = setup.with_decoding(&decoding)?;
        let steered = match self.prompt.flag() {
            _ if model.is_language_model() => self.prompt.applied_to(&decoded, &tags)?,
            Some(flag) => bail!("{flag} is for language models, and {} is not one", model.checkpoint.name),
            None => decoded.with_tags(&tags)?,
        };
        Ok(Setup { stated_languages: self.languages.clone(), ..steered })
    }

    /// Finds or downloads the model, and loads it.
    pub fn open<T: Send>(&self, library: &Library, reporter: &Reporter<'_, T>) -> Result<Setup> {
        let last_report = Cell::new(Instant::now());
        let checkpoint = library.find(&self.name, &|download| {
            if download.bytes == 0 || last_report.get().elapsed() > Duration::from_millis(100) {
                last_report.set(Instant::now());
                reporter.report(progress_of(&download));
            }
            reporter.proceed()
        })?;
        reporter.report(Progress::of_stage(format!("Loading {}", checkpoint.name)));
        self.applied_to(Setup::new(Translator::open(&checkpoint, self.device)?))
    }
}

fn progress_of(download: &Download<'_>) -> Progress {
    let of_total = download.total.map_or_else(String::new, |total| format!(" of {}", total / 1_000_000));
    let stage = format!("Downloading {}: {}{of_total} MB", download.file, download.bytes / 1_000_000);
    Progress { done: download.bytes as usize, total: download.total.unwrap_or(0) as usize, ..Progress::of_stage(stage) }
}
