//! Where the labelled words come from: tagged sentences for morphology, and MuCoW's files for word sense.

mod data;
mod morphology;
pub mod senses;
mod tasks;

use std::path::PathBuf;

use anyhow::{Error, Result};

use crate::analysis::command_line::CommandLine;
use crate::common::by_address::ByAddress;
use crate::common::control::Control;
use crate::data::annotate::{Annotator, AnnotatorChoice, Treebank};
use crate::data::corpus::{Corpus, CorpusSource};
use crate::engine::checkpoint::Library;
pub use data::{Example, LeftOut, ProbeData, ProbeTask, Split};
pub use tasks::{is_in_paper, is_sense, task_name, task_title};

/// Every layer's state of every token is kept, so more words than this are sampled.
pub const MOST_WORDS: usize = 25_000;

#[derive(Clone, PartialEq)]
pub struct Words {
    pub tagged: Option<Tagged>,
    /// The prefix of MuCoW's files, or [`senses::SAMPLE`].
    pub senses: Option<PathBuf>,
    /// Only this many of a file's first sentences are read. A corpus has a limit of its own.
    pub limit: Option<usize>,
    pub most_words: usize,
}

#[derive(Clone, PartialEq)]
pub enum Tagged {
    Treebank(PathBuf),
    Corpus {
        rows: ByAddress<Corpus>,
        source: Option<CorpusSource>,
        annotator: AnnotatorChoice,
        language: Option<String>,
    },
}

impl Words {
    /// `advise` adds the caller's advice to the failure to find an annotator.
    pub fn read(&self, library: &Library, control: &dyn Control, advise: fn(Error) -> Error) -> Result<ProbeData> {
        let limit = self.limit.unwrap_or(usize::MAX);
        let mut data = match &self.tagged {
            None => ProbeData::default(),
            Some(Tagged::Treebank(path)) => {
                let Treebank { name, mut sentences, .. } = Treebank::read(path)?;
                sentences.truncate(limit);
                ProbeData::of_morphology(&name, &sentences, self.most_words)
            }
            Some(Tagged::Corpus { rows, annotator, language, .. }) => {
                let annotator = Annotator::open(annotator, language.as_deref(), library.annotators).map_err(advise)?;
                ProbeData::of_corpus(rows, &annotator, self.most_words, control)?
            }
        };
        if let Some(prefix) = &self.senses {
            data.join(ProbeData::of_senses(prefix, limit)?);
        }
        Ok(data)
    }

    pub fn add_flags(&self, command: CommandLine) -> CommandLine {
        let command = match &self.tagged {
            None => command.with("limit", self.limit),
            Some(Tagged::Treebank(path)) => command.with("treebank", [path.display()]).with("limit", self.limit),
            Some(Tagged::Corpus { source, annotator, .. }) => {
                command.on_corpus(source.as_ref()).annotated_by(annotator)
            }
        };
        command
            .with("mucow", self.senses.iter().map(|prefix| prefix.display()))
            .with("words", Some(self.most_words).filter(|&most| most != MOST_WORDS))
    }
}
