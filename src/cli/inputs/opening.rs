//! Opening the model and the corpus that the flags name, with notes on what was assumed.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use anyhow::{Result, ensure};

use super::Inputs;
use crate::analysis::basis::Basis;
use crate::analysis::batch::{MANY_UNKNOWN, unknown_share};
use crate::analysis::beside;
use crate::analysis::doubts::Sample;
use crate::analysis::experiment::Experiment;
use crate::analysis::store::Store;
use crate::app::ModelSource;
use crate::cli::console::Console;
use crate::cli::edits::{MeanRows, UsedEdits};
use crate::cli::progress;
use crate::common::by_address::ByAddress;
use crate::common::language::{self, Languages};
use crate::common::wording::{counted, percent, shortened};
use crate::data::corpus::{Corpus, CorpusSource, Pair};
use crate::data::metrics::Tokenize;
use crate::engine::checkpoint::{Library, as_typed};
use crate::engine::decode::{Setup, Translator};
use crate::engine::heads::{Edit, HeadMask};
use crate::engine::kernels::DeviceChoice;

/// What a command works on.
#[derive(Clone)]
pub struct Opened {
    pub setup: Setup,
    pub corpus: Arc<Corpus>,
    pub source: Option<CorpusSource>,
    pub mask: HeadMask,
    /// What the command does to the heads that it tries. Like the mask, it has its means if the command uses it.
    pub ablation: Edit,
    pub(in crate::cli) mean_rows: MeanRows,
    /// Where the means are kept, once they have been asked for.
    pub(in crate::cli) means_store: Option<Store>,
    pub tokenize: Option<Tokenize>,
    /// For any other model that the command opens.
    pub device: DeviceChoice,
    pub rows_printed: Arc<AtomicUsize>,
    pub console: Console,
}

impl Opened {
    /// Another model on the same corpus, unmasked, with no means yet, and [`beside::following`] this one.
    pub fn beside(&self, name: &str, library: &Library) -> Result<Self> {
        let other = open_model(library, &as_typed(name), self.device, &self.console)?;
        let setup = beside::following(&ModelSource::named(name).applied_to(other)?, &self.setup)?;
        note_unknown_tokens(&setup, &self.corpus);
        let ablation = if self.ablation.means().is_some() { Edit::Mean(None) } else { self.ablation.clone() };
        Ok(Self { setup, mask: HeadMask::default(), ablation, means_store: None, ..self.clone() })
    }

    pub fn basis(&self) -> Basis {
        let Self { setup, mask, ablation, corpus, source, tokenize, .. } = self.clone();
        Basis { setup, mask, ablation, corpus: ByAddress(corpus), source, tokenize }
    }

    pub fn experiment(&self) -> Experiment {
        self.basis().experiment()
    }
}

fn open_model(library: &Library, name: &str, device: DeviceChoice, console: &Console) -> Result<Setup> {
    let downloads = progress::Downloads::new(console);
    Ok(Setup::new(Translator::open(&library.find(name, &|download| downloads.show(download))?, device)?))
}

pub fn warn_of(sample: &Sample<'_>) {
    sample.warnings().into_iter().for_each(|warning| say!("warning: {warning}"));
}

pub(in crate::cli) fn note_unknown_tokens(setup: &Setup, corpus: &Corpus) {
    let unknown = unknown_share(setup, corpus);
    if unknown > MANY_UNKNOWN {
        say!(
            "note: {} of the source tokens are unknown to {}: is {} in its language?",
            percent(unknown),
            setup.model.checkpoint.name,
            corpus.name
        );
    }
}

impl Inputs {
    pub fn open(&self, library: &Library) -> Result<Opened> {
        self.complete(self.open_setup(library)?)
    }

    /// For a command that reads its own rows: `read` gives them as a corpus, whose first sources give the means.
    pub fn open_on(&self, library: &Library, read: impl FnOnce(&Languages) -> Result<Corpus>) -> Result<Opened> {
        let setup = self.open_setup(library)?;
        self.check_and_note(&setup)?;
        let corpus = read(&setup.languages())?;
        self.opened(setup, corpus, None)
    }

    /// The model with its decoding, for [`Inputs::complete`].
    pub fn open_setup(&self, library: &Library) -> Result<Setup> {
        let setup = self.load(library)?;
        self.model_source()?.ensure_languages_chosen(&setup.model)?;
        Ok(setup)
    }

    /// As [`Self::open_setup`], but its languages may be chosen later.
    pub fn load(&self, library: &Library) -> Result<Setup> {
        let setup = match self.loaded.clone() {
            Some(loaded) => loaded,
            None => open_model(library, &self.model_name(), self.device, &self.console)?,
        };
        ensure!(!self.preset || setup.model.generation.preset.is_some(), "this model names no beam of its own");
        self.model_source()?.applied_to(setup)
    }

    /// For a command that scores translations. It warns of a doubtful baseline before the long run starts.
    pub fn open_to_score(&self, library: &Library) -> Result<Opened> {
        let opened = self.open(library)?;
        let sample =
            Sample::translated(&opened.setup, &opened.corpus.pairs, opened.experiment().tokenize, &self.console)?;
        warn_of(&sample);
        Ok(opened)
    }

    /// Says what the model is told, where the flags do not spell it out.
    fn note_steering(&self, setup: &Setup) {
        if self.prefix.is_none() && !setup.prefix.is_empty() {
            say!("note: the task is {:?}; --target-lang or --prefix names another", setup.prefix);
        }
        let flags = [("source", &self.source_lang), ("target", &self.target_lang)];
        let told = setup.prompt().map(|prompt| &prompt.languages).or(setup.model.tags.as_ref());
        for ((side, stated), tag) in flags.into_iter().zip(told.into_iter().flatten()) {
            if stated.as_deref().map(language::bare) != Some(language::bare(tag)) {
                say!(
                    "note: the {side} language is taken to be {}; --{side}-lang names another",
                    language::described(tag)
                );
            }
        }
        let shots = setup.prompt().map_or(&[][..], |prompt| &prompt.shots);
        if let Some(first) = shots.first() {
            let [source, translation] = first.each_ref().map(|text| shortened(text, 60));
            say!("note: the prompt has {}; first \"{source}\" → \"{translation}\"", counted(shots.len(), "shot"));
        }
        setup.label_note().into_iter().for_each(|note| say!("note: {note}"));
    }

    fn check_and_note(&self, setup: &Setup) -> Result<()> {
        setup.model.layout().check_mask(&self.edits.mask()?)?;
        setup.model.notes.iter().for_each(|note| say!("note: {note}"));
        self.note_steering(setup);
        if let Some(note) = setup.model.word_level_note().filter(|_| setup.model.switched_word_level().is_some()) {
            say!("note: {note}");
        }
        Ok(())
    }

    /// Adds the corpus, the mask and its means to an opened model.
    pub fn complete(&self, setup: Setup) -> Result<Opened> {
        self.check_and_note(&setup)?;
        let corpus = match self.sentence.clone() {
            Some(source) => {
                let pair = Pair { source, references: self.sentence_reference.iter().cloned().collect() };
                Corpus { name: "typed sentence".to_owned(), pairs: vec![pair], ..Corpus::default() }
            }
            None => self.corpus_source().load(&setup.languages())?,
        };
        self.opened(setup, corpus, self.sentence.is_none().then(|| self.corpus_source()))
    }

    fn opened(&self, setup: Setup, corpus: Corpus, source: Option<CorpusSource>) -> Result<Opened> {
        corpus.report().for_each(|line| say!("{line}"));
        note_unknown_tokens(&setup, &corpus);
        let opened = Opened {
            setup,
            corpus: corpus.into(),
            source,
            mask: self.edits.mask()?,
            ablation: self.edits.ablation.edit(None),
            mean_rows: self.mean_rows()?,
            means_store: None,
            tokenize: self.tokenize,
            device: self.device,
            rows_printed: Arc::default(),
            console: self.console.clone(),
        };
        if self.used_edits.need_means(&opened) {
            return opened.with_means(&self.store());
        }
        if self.edits.mean_corpus.is_some() && !UsedEdits::MaskAndAblation.need_means(&opened) {
            say!("note: --mean-corpus is not read, since no head takes its mean; --ablation mean asks for that");
        }
        Ok(opened)
    }

    fn mean_rows(&self) -> Result<MeanRows> {
        let is_piped = |file: &Option<PathBuf>| file.as_deref() == Some(Path::new("-"));
        let are_both_piped = is_piped(&self.corpus) && is_piped(&self.edits.mean_corpus);
        ensure!(!are_both_piped, "--corpus and --mean-corpus cannot both read standard input");
        Ok(match self.edits.mean_source() {
            Some(source) => MeanRows::Named(source),
            None if self.sentence.is_some() => MeanRows::FirstOfDemo,
            None => MeanRows::FirstOfCorpus,
        })
    }
}
