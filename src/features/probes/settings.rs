//! What the user has chosen in the Probes tab, as workspaces store it, and the request that it comes to.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::choice::ProbeChoice;
use super::measure::Effort;
use super::probe::{Comparison, Encoder, Pooling, Probe};
use super::request::ProbeRequest;
use super::words::{MOST_WORDS, Tagged, Words, senses};
use crate::app::State;
use crate::common::by_address::ByAddress;
use crate::data::annotate::AnnotatorChoice;
use crate::engine::decode::Setup;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ProbeSource {
    /// Its sources, tagged by the built-in annotator.
    #[default]
    Corpus,
    Treebank(PathBuf),
    Senses(PathBuf),
    SampleSenses,
}

impl ProbeSource {
    pub fn file(path: PathBuf) -> Self {
        if senses::are_in(&path) { Self::Senses(path) } else { Self::Treebank(path) }
    }

    pub(super) fn words(&self, state: &State) -> Option<Words> {
        let mut words = Words { tagged: None, senses: None, limit: None, most_words: MOST_WORDS };
        match self {
            Self::Corpus => {
                let rows = ByAddress::of(&state.corpus.as_ref()?.corpus);
                let source = state.corpus_source().cloned();
                let language = state.setup()?.languages().source;
                words.tagged = Some(Tagged::Corpus { rows, source, annotator: AnnotatorChoice::Automatic, language });
            }
            Self::Treebank(path) => words.tagged = Some(Tagged::Treebank(path.clone())),
            Self::Senses(prefix) => words.senses = Some(prefix.clone()),
            Self::SampleSenses => words.senses = Some(senses::SAMPLE.into()),
        }
        Some(words)
    }
}

/// What is not chosen is as in the paper, for each model.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProbeView {
    pub source: ProbeSource,
    pub task: Option<String>,
    pub comparison: Comparison,
    pub pooling: Option<Pooling>,
    pub separator: Option<bool>,
    pub layer: Option<usize>,
    /// Bundled models to compare with.
    pub others: Vec<String>,
}

impl ProbeView {
    pub fn probe(&self, encoder: Encoder, task: &str) -> Probe {
        encoder.probe(task, self.pooling, self.separator, self.layer)
    }

    /// What is as in the paper stays unchosen, so that other tasks and models keep their own.
    pub fn choose(&mut self, encoder: Encoder, probe: &Probe) {
        let usual = encoder.usual_probe(&probe.task);
        self.pooling = Some(probe.pooling).filter(|&pooling| pooling != usual.pooling);
        self.separator = Some(probe.separator).filter(|&separator| separator != usual.separator);
    }

    pub(super) fn request(&self, state: &State, task: &str) -> Option<ProbeRequest> {
        let setup = state.setup()?;
        let is_compared = self.comparison.is_across_models();
        Some(ProbeRequest {
            setup: setup.clone(),
            mask: state.ready_mask()?.clone(),
            words: self.source.words(state)?,
            choice: self.choice(self.probe(Encoder::of(setup), task)),
            only: Some(self.comparison),
            effort: Effort::USUAL,
            with_full: is_compared,
            beside: if is_compared { self.beside(state, setup) } else { Vec::new() },
        })
    }

    /// The window's second model, and then the chosen bundled ones. None is probed twice.
    fn beside(&self, state: &State, open: &Setup) -> Vec<String> {
        let second = state.beside().filter(|second| second.model.fingerprint != open.model.fingerprint);
        let second = second.map(|second| second.model.checkpoint.address());
        let is_new = |name: &&String| **name != open.model.checkpoint.name && Some(*name) != second.as_ref();
        second.iter().chain(self.others.iter().filter(is_new)).cloned().collect()
    }

    /// Leaves open what the comparison varies in the `probe` of the open model.
    fn choice(&self, probe: Probe) -> ProbeChoice {
        let mut choice = ProbeChoice { tasks: vec![probe.task], ..ProbeChoice::default() };
        match self.comparison {
            Comparison::Poolings => choice.separator = Some(probe.separator),
            Comparison::Separator => choice.poolings.push(probe.pooling.reaching_separator()),
            page => {
                choice.poolings.extend(self.pooling);
                choice.usual = self.pooling.is_none();
                choice.separator = self.separator;
                choice.layers.extend((page != Comparison::Layers).then_some(probe.layer));
                choice.positions = (page == Comparison::Positions).then_some(self.layer.and(Some(probe.layer)));
            }
        }
        choice
    }
}
