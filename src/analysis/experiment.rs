//! What a sweep is of.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::data::corpus::{Corpus, Pair};
use crate::data::metrics::{Tokenize, signatures};
use crate::engine::decode::{Decoding, Setup};
use crate::engine::heads::{Edit, HeadId, HeadLayout, HeadMask, Means, MeansOrigin};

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
#[serde(into = "StoredExperiment", try_from = "StoredExperiment")]
pub struct Experiment {
    pub run: Run,
    /// Masked in the baseline, and beside every head that is tried.
    pub base: HeadMask,
    /// What is done to each head that is tried.
    pub ablation: Edit,
    pub tokenize: Tokenize,
    pub corpus: Arc<Corpus>,
}

impl Experiment {
    /// Its heads are tried by zeroing.
    pub fn new(setup: &Setup, corpus: &Arc<Corpus>, mask: &HeadMask, tokenize: Option<Tokenize>) -> Self {
        let tokenize = tokenize.unwrap_or_else(|| corpus.tokenize(setup.languages().target.as_deref()));
        let base = setup.model.with_removed(mask);
        Self { run: Run::of(setup), base, ablation: Edit::Zero, tokenize, corpus: corpus.clone() }
    }

    #[must_use]
    pub fn under(self, ablation: &Edit) -> Self {
        Self { ablation: ablation.clone(), ..self }
    }

    /// Those that the baseline or the ablation takes, if either takes any.
    pub fn means(&self) -> Option<&Arc<Means>> {
        self.ablation.means().or(self.base.means())
    }

    /// Whether results for the two can be mixed. Names do not count.
    pub fn is_same(&self, other: &Self) -> bool {
        self.ablation == other.ablation && self.has_same_baseline(other)
    }

    /// Whether the two differ in their ablation at most.
    pub fn has_same_baseline(&self, other: &Self) -> bool {
        self.run == Run { model: self.run.model.clone(), ..other.run.clone() }
            && (&self.base, self.tokenize) == (&other.base, other.tokenize)
            && (Arc::ptr_eq(&self.corpus, &other.corpus) || self.corpus.pairs == other.corpus.pairs)
    }

    pub fn heads(&self) -> Vec<HeadId> {
        self.run.layout.heads().collect()
    }

    /// A head that the baseline only scales still gives something of its own, and so can be tried.
    pub fn is_in_use(&self, head: HeadId) -> bool {
        self.base.get(head).is_none_or(|edit| matches!(edit, Edit::Scale(_)))
    }

    /// Each with its place in the grid.
    pub fn heads_in_use(&self) -> impl Iterator<Item = (usize, HeadId)> {
        self.run.layout.heads().enumerate().filter(|&(_, head)| self.is_in_use(head))
    }

    /// The baseline's mask with `heads` ablated. One that is out of use stays as it is: a mean would revive a zeroed head.
    pub fn mask_with(&self, heads: impl IntoIterator<Item = HeadId>) -> HeadMask {
        self.base.with(heads.into_iter().filter(|&head| self.is_in_use(head)), &self.ablation)
    }

    /// The baseline's mask, and then that with each head in turn.
    pub fn masks(&self) -> Vec<HeadMask> {
        [self.base.clone()].into_iter().chain(self.run.layout.heads().map(|head| self.mask_with([head]))).collect()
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

/// An edit is written by its name alone, so the means that it takes are written beside it.
#[derive(Serialize, Deserialize)]
struct StoredExperiment {
    run: Run,
    base: HeadMask,
    #[serde(default, skip_serializing_if = "Edit::is_zero")]
    ablation: Edit,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    means: Option<StoredMeans>,
    tokenize: Tokenize,
    corpus: Arc<Corpus>,
}

/// With their values, so that a run can go on where the corpus of its means is not at hand.
#[derive(Serialize, Deserialize)]
struct StoredMeans {
    origin: MeansOrigin,
    /// In grid order.
    layers: Vec<Vec<f32>>,
}

impl From<Experiment> for StoredExperiment {
    fn from(experiment: Experiment) -> Self {
        let means = experiment.means().map(|means| {
            // Serde would refuse a path that is not UTF-8, and the results would be lost.
            let file = means.origin.file.as_ref().map(|file| PathBuf::from(file.display().to_string()));
            let of_layer = |layer| means.by_layer.get(&layer).cloned().unwrap_or_default();
            let layers = experiment.run.layout.layers().map(of_layer).collect();
            StoredMeans { origin: MeansOrigin { file, ..means.origin.clone() }, layers }
        });
        let Experiment { run, base, ablation, tokenize, corpus } = experiment;
        Self { run, base, ablation, means, tokenize, corpus }
    }
}

impl TryFrom<StoredExperiment> for Experiment {
    type Error = anyhow::Error;

    fn try_from(StoredExperiment { run, base, ablation, means, tokenize, corpus }: StoredExperiment) -> Result<Self> {
        let means = means.map(|StoredMeans { origin, layers }| {
            Arc::new(Means { origin, by_layer: run.layout.layers().zip(layers).collect() })
        });
        let base = base.with_means(means.as_ref());
        let ablation = if ablation == Edit::Mean(None) { Edit::Mean(means) } else { ablation };
        ensure!(!base.lacks_means() && ablation != Edit::Mean(None), "it does not say which means its heads took");
        Ok(Self { run, base, ablation, tokenize, corpus })
    }
}
