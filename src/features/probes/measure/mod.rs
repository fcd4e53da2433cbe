//! The probes of one model under one mask, filled in as they are trained.
//!
//! The encoder's `states` are `compose`d into one vector a word, on which `train` has a classifier `fit` for each seed.

mod compose;
mod fit;
mod states;
mod train;

use std::collections::BTreeMap;
use std::sync::Arc;

use clap::builder::RangedU64ValueParser;
use serde::{Deserialize, Serialize};

use super::probe::{Encoder, Probe};
use super::words::{Example, ProbeData, ProbeTask};
use crate::analysis::experiment::Run;
use crate::engine::decode::{Decoding, Setup};
use crate::engine::heads::{HeadKind, HeadMask};
pub use compose::compose;
use fit::Fitted;
#[cfg(feature = "internals")]
pub use fit::{Sample, fit};
pub use states::{StateCache, States};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::Args)]
pub struct Effort {
    #[arg(long, value_name = "N", default_value_t = Self::USUAL.seeds, value_parser = RangedU64ValueParser::<usize>::new().range(1..=100))]
    pub seeds: usize,
    /// The most epochs [default: 100, and 180 for word sense]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    pub epochs: Option<usize>,
}

impl Effort {
    pub const USUAL: Self = Self { seeds: 5, epochs: None };
}

/// One training of a probe.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(untagged)]
enum Trial {
    Seed(usize),
    /// With labels that can only be learnt by heart (Hewitt and Liang 2019).
    Control,
}

impl Trial {
    fn key(self, task: &ProbeTask, probe: &Probe) -> String {
        serde_json::json!([task.hash, probe.canonical(), self]).to_string()
    }
}

pub struct Wanted {
    pub probes: Vec<Probe>,
    pub with_control: bool,
}

struct Untrained<'a> {
    task: &'a ProbeTask,
    probe: Probe,
    trials: Vec<Trial>,
}

/// In percent.
#[derive(Clone, Copy, Debug)]
pub struct Score {
    pub accuracy: f64,
    /// Over the seeds; NaN for one.
    pub sd: f64,
    pub seeds: usize,
    pub tested: usize,
    pub majority: f64,
    pub control: Option<f64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Probed {
    pub run: Run,
    /// Of the [`probed_heads`] alone.
    pub mask: HeadMask,
    /// That of any means that the mask took. A saved mask has lost them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    means_id: Option<String>,
    pub encoder: Encoder,
    pub effort: Effort,
    /// By [`Trial::key`].
    pub trials: BTreeMap<String, Arc<Fitted>>,
}

/// Those of `mask` that change the source's states: the encoder's, or all of a language model's.
pub fn probed_heads(setup: &Setup, mask: &HeadMask) -> HeadMask {
    let kind = if setup.model.layout().is_decoder_only() { HeadKind::Decoder } else { HeadKind::Encoder };
    mask.edits().filter(|(head, _)| head.layer.kind == kind).map(|(head, edit)| (head, edit.clone())).collect()
}

impl Probed {
    pub fn new(setup: &Setup, mask: HeadMask, effort: Effort) -> Self {
        let means_id = mask.means().map(|means| means.origin.id.clone());
        Self { run: Run::of(setup), mask, means_id, encoder: Encoder::of(setup), effort, trials: BTreeMap::new() }
    }

    /// This one's mask, which has its means, with the results of `earlier`, which [is the same](Self::is_same).
    pub fn with_trials_of(self, earlier: &Self) -> Self {
        Self { trials: earlier.trials.clone(), ..self }
    }

    /// Whether the two would get the same results.
    pub fn is_same(&self, other: &Self) -> bool {
        self.states_key() == other.states_key() && self.effort == other.effort
    }

    /// What decides the encoder's states, without what only the decoder uses.
    fn states_key(&self) -> String {
        if self.encoder.is_causal {
            // All of a prompt counts, but not the search.
            let prompted = Decoding { beam: 1, length_penalty: 1.0, ..self.run.decoding.clone() };
            return serde_json::json!([self.run.fingerprint, prompted, self.mask_key()]).to_string();
        }
        let source_language = self.run.decoding.languages.as_ref().map(|[source, _]| source);
        serde_json::json!([self.run.fingerprint, self.run.decoding.prefix, source_language, self.mask_key()])
            .to_string()
    }

    /// The mask, with the id of any means that it takes.
    fn mask_key(&self) -> serde_json::Value {
        match &self.means_id {
            Some(id) => serde_json::json!([self.mask, id]),
            None => serde_json::json!(self.mask),
        }
    }

    /// `None` until a seed is done.
    pub fn score(&self, data: &ProbeData, probe: &Probe) -> Option<Score> {
        let task = data.task(&probe.task)?;
        let fitted = |trial: Trial| self.trials.get(&trial.key(task, probe));
        let fits: Vec<_> = (0..self.effort.seeds).map(Trial::Seed).filter_map(fitted).collect();
        let Fitted { majority, tested, .. } = ***fits.first()?;
        let count = fits.len() as f64;
        let accuracy = fits.iter().map(|fit| fit.accuracy).sum::<f64>() / count;
        let sd = (fits.iter().map(|fit| (fit.accuracy - accuracy).powi(2)).sum::<f64>() / (count - 1.0)).sqrt();
        let control = fitted(Trial::Control).map(|fit| fit.accuracy);
        Some(Score { accuracy, sd, seeds: fits.len(), tested, majority, control })
    }

    /// The test examples, each with the label that the first seed gave it. A damaged workspace may name others.
    pub fn predictions<'a>(&self, task: &'a ProbeTask, probe: &Probe) -> Option<Vec<(&'a Example, usize)>> {
        let predictions = &self.trials.get(&Trial::Seed(0).key(task, probe))?.predictions;
        let known = predictions.iter().filter(|(_, label)| *label < task.labels.len());
        Some(known.filter_map(|&(example, label)| Some((task.examples.get(example)?, label))).collect())
    }

    pub fn has(&self, data: &ProbeData, wanted: &Wanted) -> bool {
        self.untrained(data, wanted).is_empty()
    }

    /// Probes that read the same states count as one.
    fn untrained<'a>(&self, data: &'a ProbeData, wanted: &Wanted) -> Vec<Untrained<'a>> {
        let mut untrained = Vec::<Untrained<'_>>::new();
        for probe in wanted.probes.iter().map(Probe::canonical) {
            let Some(task) = data.task(&probe.task) else { continue };
            let all = (0..self.effort.seeds).map(Trial::Seed).chain(wanted.with_control.then_some(Trial::Control));
            let trials: Vec<_> = all.filter(|trial| !self.trials.contains_key(&trial.key(task, &probe))).collect();
            if !trials.is_empty() && untrained.iter().all(|other| other.probe != probe) {
                untrained.push(Untrained { task, probe, trials });
            }
        }
        untrained
    }
}
