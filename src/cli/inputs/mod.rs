//! The flags that all commands share, and what they ask for.

mod opening;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::Args;
use clap::builder::RangedU64ValueParser;

use super::console::Console;
use super::edits::{EditFlags, UsedEdits};
use super::output::Output;
use crate::analysis::store::Store;
use crate::app::{Action, ModelSource, NewFeature, Paths, PromptChoice, sort_paths};
use crate::common::language::{self, Languages};
use crate::common::output::{InputFiles, OutputFolder};
use crate::data::annotate::AnnotatorChoice;
use crate::data::corpus::CorpusSource;
use crate::data::metrics::Tokenize;
use crate::engine::checkpoint::as_typed;
use crate::engine::decode::{Prompt, Setup};
use crate::engine::kernels::DeviceChoice;
use crate::plot::{Paper, Width};
pub(super) use opening::note_unknown_tokens;
pub use opening::{Opened, warn_of};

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

impl Inputs {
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
