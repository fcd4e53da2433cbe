//! What a sweep is of.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::data::corpus::{Corpus, Pair};
use crate::data::metrics::{Tokenize, signatures};
use crate::engine::decode::{Decoding, Setup};
use crate::engine::heads::{HeadId, HeadLayout, HeadMask};

/// A model with its decoding, described so that it can be recognised on another machine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub model: String,
    pub fingerprint: String,
    pub device: String,
    #[serde(flatten)]
    pub decoding: Decoding,
    pub layout: HeadLayout,
}

impl Run {
    pub fn of(setup: &Setup) -> Self {
        let model = &setup.model;
        Self {
            model: model.checkpoint.name.clone(),
            fingerprint: model.fingerprint.clone(),
            device: model.backend.name().to_owned(),
            decoding: setup.decoding(),
            layout: model.layout(),
        }
    }

    /// On whatever device, and under whatever name.
    pub fn is_of(&self, setup: &Setup) -> bool {
        self.fingerprint == setup.model.fingerprint && self.decoding == setup.decoding()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Experiment {
    pub run: Run,
    /// Masked in the baseline, and beside every head that is tried.
    pub base: HeadMask,
    pub tokenize: Tokenize,
    pub corpus: Arc<Corpus>,
}

impl Experiment {
    pub fn new(setup: &Setup, corpus: &Arc<Corpus>, mask: &HeadMask, tokenize: Option<Tokenize>) -> Self {
        let tokenize = tokenize.unwrap_or_else(|| corpus.tokenize(setup.languages().target.as_deref()));
        Self { run: Run::of(setup), base: setup.model.with_removed(mask), tokenize, corpus: corpus.clone() }
    }

    /// Whether results for the two can be mixed. Names do not count.
    pub fn is_same(&self, other: &Self) -> bool {
        self.run == Run { model: self.run.model.clone(), ..other.run.clone() }
            && (&self.base, self.tokenize, &self.corpus.pairs) == (&other.base, other.tokenize, &other.corpus.pairs)
    }

    pub fn heads(&self) -> Vec<HeadId> {
        self.run.layout.heads().collect()
    }

    /// Those that the baseline leaves, each with its place in the grid.
    pub fn heads_in_use(&self) -> impl Iterator<Item = (usize, HeadId)> {
        self.run.layout.heads().enumerate().filter(|&(_, head)| !self.base.contains(head))
    }

    /// The baseline's mask, and then that with each head in turn.
    pub fn masks(&self) -> Vec<HeadMask> {
        [self.base.clone()].into_iter().chain(self.run.layout.heads().map(|head| self.base.with([head]))).collect()
    }

    pub fn all_rows(&self) -> Vec<usize> {
        (0..self.corpus.pairs.len()).collect()
    }

    pub fn rows_with_references(&self) -> Vec<usize> {
        let is_pair = |pair: &Pair| !pair.source.is_empty() && !pair.references.is_empty();
        self.all_rows().into_iter().filter(|&row| is_pair(&self.corpus.pairs[row])).collect()
    }

    pub fn pairs(&self, rows: &[usize]) -> Vec<&Pair> {
        rows.iter().map(|&row| &self.corpus.pairs[row]).collect()
    }

    pub fn signatures(&self) -> [String; 2] {
        signatures(self.tokenize, self.corpus.pairs.iter().map(|pair| pair.references.len()).filter(|&count| count > 0))
    }
}
