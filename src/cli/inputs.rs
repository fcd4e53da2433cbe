//! The flags that all commands share, and opening what they name.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use anyhow::{Context, Result, ensure};
use clap::Args;
use clap::builder::RangedU64ValueParser;

use super::console::Console;
use super::edits::{EditFlags, MeanRows, UsedEdits};
use super::output::Output;
use super::progress;
use crate::analysis::basis::Basis;
use crate::analysis::batch::{MANY_UNKNOWN, unknown_share};
use crate::analysis::beside;
use crate::analysis::doubts::Sample;
use crate::analysis::experiment::Experiment;
use crate::analysis::store::Store;
use crate::app::{Action, ModelSource, NewFeature, Paths, PromptChoice, sort_paths};
use crate::common::by_address::ByAddress;
use crate::common::language::{self, Languages};
use crate::common::output::{InputFiles, OutputFolder};
use crate::common::wording::{counted, percent, shortened};
use crate::data::annotate::AnnotatorChoice;
use crate::data::corpus::{Corpus, CorpusSource, Pair};
use crate::data::metrics::Tokenize;
use crate::engine::checkpoint::{Library, as_typed};
use crate::engine::decode::{Prompt, Setup, Translator};
use crate::engine::heads::{Edit, HeadMask};
use crate::engine::kernels::DeviceChoice;
use crate::plot::{Paper, Width};

#[derive(Args)]
pub struct Inputs {
    /// A bundled model, a folder, or a hub id such as google-t5/t5-small [default: zh-en]
    #[arg(long, global = true)]
    pub model: Option<String>,
    /// One sentence a line, TSV, CSV, xlsx, JSON Lines, Parquet, TMX, XLIFF, WMT's XML or SGML, CoNLL-U, ||| pairs or fairseq-generate's output, packed as .gz or .xz or not; - reads standard input [default: the demo corpus]
    #[arg(long, global = true, value_name = "FILE")]
    pub corpus: Option<PathBuf>,
    /// References, one a line or in any format of --corpus; repeat the flag for several
    #[arg(long, global = true, value_name = "FILE")]
    pub reference: Vec<PathBuf>,
    /// The source column, then the reference columns, counted from 1
    #[arg(long, global = true, value_delimiter = ',', value_name = "1,2")]
    pub columns: Vec<usize>,
    /// Use only the first N rows
    #[arg(long, global = true, value_name = "N")]
    pub limit: Option<NonZeroUsize>,
    /// One source, in place of a corpus
    #[arg(long, global = true, value_name = "TEXT", conflicts_with_all = ["corpus", "reference"])]
    pub sentence: Option<String>,
    /// That sentence's reference
    #[arg(long, global = true, value_name = "TEXT", requires = "sentence")]
    pub sentence_reference: Option<String>,
    #[command(flatten)]
    pub edits: EditFlags,
    /// The command's.
    #[arg(skip)]
    pub used_edits: UsedEdits,
    /// The width of the beam; 1 is greedy search
    #[arg(long, global = true, value_name = "N", default_value = "1")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=Setup::WIDEST_BEAM as u64))]
    pub beam: usize,
    /// The power of the length by which beam search divides its scores
    #[arg(long, global = true, value_name = "X", default_value = "1", allow_negative_numbers = true, value_parser = penalty)]
    pub length_penalty: f32,
    /// Use the model's own beam and length penalty
    #[arg(long, global = true, conflicts_with_all = ["beam", "length_penalty"])]
    pub preset: bool,
    /// Text to put before every source, such as "translate English to German: "; "" gives none [default: the task for the languages, else the model's first]
    #[arg(long, global = true, value_name = "TEXT")]
    pub prefix: Option<String>,
    /// A language model's prompt in your own words, with {source} and perhaps {source_lang} and {target_lang}; \n is a newline [default: "{source_lang}: {source}\n{target_lang}:"]
    #[arg(long, global = true, value_name = "TEMPLATE", allow_hyphen_values = true)]
    pub prompt: Option<String>,
    /// Examples for a language model's prompt: sources with their translations, in any format of --corpus
    #[arg(long, global = true, value_name = "FILE")]
    pub shots: Option<PathBuf>,
    /// Wrap a language model's prompt in its chat template
    #[arg(long, global = true)]
    pub chat: bool,
    /// Let cross-attention see only the end of each source word; =off undoes it [default: as trained]
    #[arg(long, global = true, value_name = "on|off", num_args = 0..=1, require_equals = true, default_missing_value = "on")]
    #[arg(value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    pub word_level: Option<bool>,
    /// The source language's code or English name [default: from the model, the prefix or the corpus]
    #[arg(long, global = true, value_name = "CODE", value_parser = language_code)]
    pub source_lang: Option<String>,
    /// The target language's code or English name, which chooses the model's task, tag or prompt [default: as for the source]
    #[arg(long, global = true, value_name = "CODE", value_parser = language_code)]
    pub target_lang: Option<String>,
    /// How BLEU splits words [default: from the target language]
    #[arg(long, global = true, value_enum, value_name = "NAME")]
    pub tokenize: Option<Tokenize>,
    /// A language, a trained annotator's folder, CoNLL-U files, or a CoreNLP server's address [default: by the language]
    #[arg(long, global = true, value_name = "NAME")]
    pub annotator: Vec<String>,
    /// Where the model runs; auto takes CUDA for a model of 30 million parameters or more
    #[arg(long, global = true, value_enum, default_value_t)]
    pub device: DeviceChoice,
    /// How many CPU threads to use [default: one a core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// The folder for tables and figures
    #[arg(long, global = true, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// That folder, once it is open.
    #[arg(skip)]
    pub folder: Option<OutputFolder>,
    /// Those that were registered, for a command that drives a workspace.
    #[arg(skip)]
    pub features: Vec<NewFeature>,
    /// The figures' width
    #[arg(long, global = true, value_enum, default_value_t)]
    pub figure_width: Width,
    /// Leave the title and the caption off the figures
    #[arg(long, global = true)]
    pub bare: bool,
    /// Neither read nor write stored results
    #[arg(long, global = true)]
    pub no_cache: bool,
    /// A contrastive set, to open in the window's Pairs tab
    #[arg(long, value_name = "FILE")]
    pub pairs: Option<PathBuf>,
    #[arg(skip)]
    pub console: Console,
    /// The model that these flags name, where a caller has it open already.
    #[arg(skip)]
    pub loaded: Option<Setup>,
    /// A caller's text, in place of `--corpus`.
    #[arg(skip)]
    pub pasted: Option<Arc<str>>,
}

fn penalty(text: &str) -> Result<f32> {
    text.parse().ok().filter(|penalty| (-10.0..=10.0).contains(penalty)).context("it must be from -10 to 10")
}

fn language_code(text: &str) -> Result<String> {
    ensure!(!text.trim().is_empty(), "name a language, such as fi or Finnish");
    Ok(language::as_code(text.trim()).to_owned())
}

/// What a command works on.
#[derive(Clone)]
pub struct Opened {
    pub setup: Setup,
    pub corpus: Arc<Corpus>,
    pub source: Option<CorpusSource>,
    pub mask: HeadMask,
    /// What the command does to the heads that it tries. Like the mask, it has its means if the command uses it.
    pub ablation: Edit,
    pub(super) mean_rows: MeanRows,
    /// Where the means are kept, once they have been asked for.
    pub(super) means_store: Option<Store>,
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

pub(super) fn note_unknown_tokens(setup: &Setup, corpus: &Corpus) {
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

    fn model_name(&self) -> String {
        self.model.as_deref().map_or("zh-en".to_owned(), as_typed)
    }

    pub fn languages(&self) -> Languages {
        Languages { source: self.source_lang.clone(), target: self.target_lang.clone() }
    }

    pub fn annotator(&self) -> Result<AnnotatorChoice> {
        AnnotatorChoice::typed(&self.annotator)
    }

    /// The files that these flags name, with a command's `own`.
    pub fn files(&self, own: Vec<PathBuf>) -> InputFiles {
        let named = self.model.iter().chain(&self.annotator).map(PathBuf::from);
        let corpora = self.corpus.iter().chain(&self.reference).chain(&self.shots).chain(&self.edits.mean_corpus);
        InputFiles::new(corpora.cloned().chain(named).chain(own))
    }

    pub fn paper(&self) -> Paper {
        Paper { width: self.figure_width, is_bare: self.bare }
    }

    pub fn output(&self) -> Output {
        Output {
            console: self.console.clone(),
            paper: self.paper(),
            folder: self.folder.clone(),
            prefix: String::new(),
        }
    }

    pub fn store(&self) -> Store {
        if self.no_cache { Store::default() } else { Store::from_environment() }
    }

    pub fn corpus_source(&self) -> CorpusSource {
        let (references, columns) = (self.reference.clone(), self.columns.clone());
        CorpusSource {
            file: self.corpus.clone(),
            pasted: self.pasted.clone(),
            references,
            columns,
            limit: self.limit.map(usize::from),
        }
    }

    pub fn model_source(&self) -> Result<ModelSource> {
        let (prefix, mask) = (self.prefix.clone(), self.edits.mask()?);
        Ok(ModelSource {
            device: self.device,
            prefix,
            beam: self.beam,
            length_penalty: self.length_penalty,
            uses_preset: self.preset,
            mask,
            word_level: self.word_level,
            languages: self.languages(),
            prompt: PromptChoice {
                wording: self.prompt.as_deref().map(Prompt::wording_from_typed),
                shots: Vec::new(),
                shots_file: self.shots.clone(),
                is_chat: self.chat,
            },
            corpus: Some(self.corpus_source()),
            name: self.model_name(),
        })
    }

    /// What the window does first.
    pub fn opening_actions(&self, paths: &[PathBuf]) -> Result<Vec<Action>> {
        ensure!(self.sentence.is_none(), "--sentence is for the commands: in the window, type it under Source");
        let Paths { model, corpus: files, results, workspace } = sort_paths(paths);
        if let Some(workspace) = workspace {
            return Ok(vec![Action::OpenWorkspace(workspace)]);
        }
        let flagged = self.model_source()?;
        if let Some(results) = results {
            let model = model.or_else(|| self.model.clone()).map(|name| ModelSource { name, ..flagged });
            return Ok(vec![Action::OpenResults(results, model)]);
        }
        anyhow::ensure!(
            files.is_none() || self.corpus.is_none(),
            "the corpus is named twice: as a path and with --corpus"
        );
        let mut corpus = self.corpus_source();
        if let Some(files) = files {
            corpus.file = files.file;
            corpus.references.extend(files.references);
        }
        let model =
            ModelSource { name: model.unwrap_or_else(|| self.model_name()), corpus: Some(corpus.clone()), ..flagged };
        Ok(vec![Action::OpenModel(model), Action::OpenCorpus(corpus)])
    }
}
