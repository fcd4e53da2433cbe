//! The part that all requests over a corpus share.
//!
//! A request is everything that decides an analysis's result: a [`Basis`], and the analysis's own choices.
//! The window and the command build the same request and run the same function on it, and the command that the
//! window offers for copying is printed from it. So they cannot disagree.

use super::command_line::CommandLine;
use super::experiment::Experiment;
use crate::common::by_address::ByAddress;
use crate::data::corpus::{Corpus, CorpusSource};
use crate::data::metrics::Tokenize;
use crate::engine::decode::Setup;
use crate::engine::heads::{Edit, HeadMask};

/// The open model, corpus and mask that a request is about.
#[derive(Clone, PartialEq)]
pub struct Basis {
    pub setup: Setup,
    pub mask: HeadMask,
    /// What an analysis does to the heads that it tries.
    pub ablation: Edit,
    pub corpus: ByAddress<Corpus>,
    /// `None` for a corpus that no file holds, such as one that came with results.
    pub source: Option<CorpusSource>,
    /// For BLEU, in place of the one that suits the target language.
    pub tokenize: Option<Tokenize>,
}

impl Basis {
    /// The same, described so that it can be stored with a result.
    pub fn experiment(&self) -> Experiment {
        Experiment::new(&self.setup, &self.corpus, &self.mask, self.tokenize).under(&self.ablation)
    }

    /// The same for a second model: unmasked, on the same columns, and scored in the same way. It has no means yet.
    pub fn beside(&self, setup: Setup) -> Self {
        let Self { corpus, source, .. } = self.clone();
        let source = source.map(|source| CorpusSource { columns: corpus.preview.chosen.clone(), ..source });
        let tokenize = self.tokenize.or_else(|| Some(self.experiment().tokenize));
        let ablation = if self.ablation.means().is_some() { Edit::Mean(None) } else { self.ablation.clone() };
        Self { setup, mask: HeadMask::default(), ablation, corpus, source, tokenize }
    }

    /// The command `name` with the flags that all commands share.
    pub fn command(&self, name: &str) -> CommandLine {
        let on_model = CommandLine::new(name, Some(&self.setup), &self.mask).ablating(&self.ablation);
        on_model.on_corpus_with_its_means(self.source.as_ref()).choosing("tokenize", self.tokenize)
    }
}
