//! The probes of one model under one mask, filled in as they are trained.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{Encoder, Example, Fitted, Inputs, Probe, ProbeData, SENSE_TASKS, States, Task, fit};
use crate::analysis::experiment::Run;
use crate::analysis::run_context::{Progress, RunContext};
use crate::data::annotate::folded;
use crate::engine::decode::Setup;
use crate::engine::heads::{HeadKind, HeadMask};

/// The inputs of this many probes are in memory at a time. All of them get one seed before any gets its next.
const PROBES_AT_ONCE: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Effort {
    pub seeds: usize,
    /// Without a choice, the paper's: 100, and 180 for word sense.
    pub epochs: Option<usize>,
}

impl Default for Effort {
    fn default() -> Self {
        Self { seeds: 5, epochs: None }
    }
}

/// A seed, or none for the control task.
type Trial = Option<usize>;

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

/// The states that were computed last, so that later probes find them.
#[derive(Default)]
pub struct StateCache(Mutex<Vec<(String, Arc<States>)>>);

impl StateCache {
    /// Besides the newest.
    const KEPT_BYTES: usize = 1 << 30;

    fn get(&self, key: String, layers: &[usize], compute: impl FnOnce() -> Result<States>) -> Result<Arc<States>> {
        let kept = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_it = |known: &&(String, Arc<States>)| known.0 == key && layers.iter().all(|&layer| known.1.has(layer));
        if let Some(known) = kept().iter().find(is_it) {
            return Ok(known.1.clone());
        }
        let mut bytes = 0;
        kept().retain(|known| {
            bytes += known.1.bytes;
            bytes <= Self::KEPT_BYTES
        });
        let states = Arc::new(compute()?);
        kept().insert(0, (key, states.clone()));
        Ok(states)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Probed {
    pub run: Run,
    /// Only the encoder's heads.
    pub mask: HeadMask,
    pub encoder: Encoder,
    pub effort: Effort,
    /// By the task's hash, the probe and the trial, as one text.
    trials: BTreeMap<String, Arc<Fitted>>,
}

fn key(task: &Task, probe: &Probe, trial: Trial) -> String {
    serde_json::json!([task.hash, probe.canonical(), trial]).to_string()
}

impl Probed {
    pub fn new(setup: &Setup, mask: &HeadMask, effort: Effort) -> Self {
        let mask = mask.iter().filter(|head| head.layer.kind == HeadKind::Encoder).collect();
        Self { run: Run::of(setup), mask, encoder: Encoder::of(setup), effort, trials: BTreeMap::new() }
    }

    /// Whether the two would get the same results. What only the decoder uses does not count.
    pub fn is_same(&self, other: &Self) -> bool {
        self.experiment() == other.experiment() && self.effort == other.effort
    }

    fn experiment(&self) -> String {
        let source_language = self.run.decoding.languages.as_ref().map(|languages| &languages[0]);
        serde_json::json!([self.run.fingerprint, self.run.decoding.prefix, source_language, self.mask]).to_string()
    }

    /// `None` until a seed is done.
    pub fn score(&self, data: &ProbeData, probe: &Probe) -> Option<Score> {
        let task = data.task(&probe.task)?;
        let fits: Vec<_> =
            (0..self.effort.seeds).filter_map(|seed| self.trials.get(&key(task, probe, Some(seed)))).collect();
        let (majority, count) = (fits.first()?.majority, fits.len() as f64);
        let accuracy = fits.iter().map(|fit| fit.accuracy).sum::<f64>() / count;
        let sd = (fits.iter().map(|fit| (fit.accuracy - accuracy).powi(2)).sum::<f64>() / (count - 1.0)).sqrt();
        Some(Score {
            accuracy,
            sd,
            seeds: fits.len(),
            tested: fits[0].tested,
            majority,
            control: self.trials.get(&key(task, probe, None)).map(|fit| fit.accuracy),
        })
    }

    /// The first seed's, by the examples' places in the task.
    pub fn predictions(&self, task: &Task, probe: &Probe) -> Option<impl Iterator<Item = (usize, usize)>> {
        let (fitted, limits) = (self.trials.get(&key(task, probe, Some(0)))?, (task.examples.len(), task.labels.len()));
        Some(fitted.predictions.iter().copied().filter(move |&(example, label)| example < limits.0 && label < limits.1))
    }

    fn missing(&self, task: &Task, probe: &Probe, with_control: bool) -> Vec<Trial> {
        let trials = (0..self.effort.seeds).map(Some).chain(with_control.then_some(None));
        trials.filter(|&trial| !self.trials.contains_key(&key(task, probe, trial))).collect()
    }

    pub fn is_finished(&self, data: &ProbeData, probes: &[Probe], with_control: bool) -> bool {
        probes
            .iter()
            .all(|probe| data.task(&probe.task).is_none_or(|task| self.missing(task, probe, with_control).is_empty()))
    }

    /// Trains what neither it nor the store has. If states are needed, those of `layers` are computed.
    pub fn extend(
        &mut self,
        context: RunContext<'_>,
        data: &ProbeData,
        (probes, with_control): (&[Probe], bool),
        (cache, layers): (&StateCache, &[usize]),
        on_result: impl Fn(&Self) + Sync,
    ) -> Result<()> {
        let (mask, effort, mut waiting) = (self.mask.clone(), self.effort, Vec::<(&Task, Probe, Vec<Trial>)>::new());
        let stored_as = serde_json::json!(["probe", mask, effort.epochs]).to_string();
        for probe in probes.iter().map(Probe::canonical) {
            let task = data.task(&probe.task).with_context(|| format!("{} has no task {}", data.name, probe.task))?;
            let keys = self.missing(task, &probe, with_control).into_iter().map(|trial| key(task, &probe, trial));
            self.trials.extend(
                keys.filter_map(|key| Some((key.clone(), context.store.get(context.setup, &[&stored_as, &key])?))),
            );
            let trials = self.missing(task, &probe, with_control);
            if !trials.is_empty() && waiting.iter().all(|other| other.1 != probe) {
                waiting.push((task, probe, trials));
            }
        }
        on_result(self);
        if waiting.is_empty() {
            return Ok(());
        }
        let tasks = Vec::from_iter(data.tasks.iter().map(|task| &*task.hash)).concat();
        let states = cache.get(self.experiment() + &tasks, layers, || States::compute(context, data, &mask, layers))?;

        let work = |task: &Task| task.examples.len() as f64;
        let total_work: f64 = waiting.iter().map(|(task, _, trials)| work(task) * trials.len() as f64).sum();
        let (total, started) = (waiting.iter().map(|entry| entry.2.len()).sum(), Instant::now());
        let shared = Mutex::new((self, 0, 0.0));
        for group in waiting.chunks(PROBES_AT_ONCE.max(rayon::current_num_threads())) {
            let inputs: Vec<_> = group
                .par_iter()
                .map(|(task, probe, _)| Inputs::compose(context, data, task, &states, probe))
                .collect::<Result<_>>()?;
            let rounds = (0..=effort.seeds).flat_map(|round| {
                group.iter().zip(&inputs).filter_map(move |(entry, inputs)| Some((entry, inputs, *entry.2.get(round)?)))
            });
            rounds.par_bridge().try_for_each(|((task, probe, _), inputs, trial)| -> Result<()> {
                let (fitted, key) = (train(context, data, task, inputs, trial, effort)?, key(task, probe, trial));
                context.store.put(context.setup, &[&stored_as, &key], &fitted)?;
                let (probed, done, worked) = &mut *shared.lock().unwrap_or_else(PoisonError::into_inner);
                (*done, *worked) = (*done + 1, *worked + work(task));
                probed.trials.insert(key, Arc::new(fitted));
                (context.report)(Progress {
                    stage: "Probing".to_owned(),
                    done: *done,
                    total,
                    time_left: Some(started.elapsed().mul_f64((total_work / *worked - 1.0).max(0.0))),
                });
                on_result(probed);
                Ok(())
            })?;
        }
        Ok(())
    }
}

fn train(
    context: RunContext<'_>,
    data: &ProbeData,
    task: &Task,
    inputs: &Inputs,
    trial: Trial,
    effort: Effort,
) -> Result<Fitted> {
    let label = |example: &Example| {
        // The control task gives each word type the label of an example drawn at random (Hewitt and Liang 2019).
        let drawn = || {
            xxh3_64(format!("{} {:?}", folded(data.word(example)), example.candidate).as_bytes())
                % task.examples.len() as u64
        };
        if trial.is_some() { example.label } else { task.examples[drawn() as usize].label }
    };
    let taken = inputs.examples.iter().map(|&number| &task.examples[number]);
    let examples: Vec<_> =
        inputs.rows.iter().zip(taken).map(|(row, example)| (&row[..], label(example), example.split)).collect();
    let epochs = effort.epochs.unwrap_or(if SENSE_TASKS.contains(&&*task.name) { 180 } else { 100 });
    let mut fitted = fit(&examples, epochs, trial.unwrap_or(0) as u64, context.control)?;
    fitted.predictions = fitted
        .predictions
        .into_iter()
        .filter(|_| trial == Some(0))
        .map(|(place, label)| (inputs.examples[place], label))
        .collect();
    Ok(fitted)
}
