//! Trains the probes that are missing, side by side, and stores each trial as it ends.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use anyhow::Result;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::compose::{Input, compose};
use super::fit::{Sample, fit};
use super::states::{StateCache, States};
use super::{Probed, Trial, Untrained, Wanted};
use crate::analysis::run_context::{Progress, RunContext};
use crate::data::annotate::folded;
use crate::features::probes::words::{ProbeData, ProbeTask, is_sense};

/// The inputs of this many probes are in memory at a time. All of them get one seed before any gets its next.
const PROBES_AT_ONCE: usize = 8;

/// What the threads add their results to.
struct Tally<'a> {
    probed: &'a mut Probed,
    trials: usize,
    examples: usize,
}

impl Probed {
    /// Trains what neither it nor the store has. A `cache` gets the states of every layer, for the probes to come.
    pub fn train(
        &mut self,
        context: RunContext<'_>,
        data: &ProbeData,
        wanted: &Wanted,
        cache: Option<&StateCache>,
        on_result: impl Fn(&Self) + Sync,
    ) -> Result<()> {
        let effort = self.effort;
        let stored_as = serde_json::json!(["probe-2", self.mask_key(), effort.epochs]).to_string();
        for Untrained { task, probe, trials } in self.untrained(data, wanted) {
            for key in trials.into_iter().map(|trial| trial.key(task, &probe)) {
                self.trials.extend(context.store.get(context.setup, &[&stored_as, &key]).map(|fitted| (key, fitted)));
            }
        }
        on_result(self);
        let waiting = self.untrained(data, wanted);
        if waiting.is_empty() {
            return Ok(());
        }
        let compute = |layers| States::compute(context, data, &self.mask, &layers);
        let tasks: String = data.tasks.iter().map(|task| &*task.hash).collect();
        let states = match cache {
            Some(cache) => cache.get(self.states_key() + &tasks, || compute((0..=self.encoder.depth).collect()))?,
            None => Arc::new(compute(waiting.iter().map(|next| next.probe.layer).collect())?),
        };

        let total = waiting.iter().map(|next| next.trials.len()).sum();
        let all_examples: usize = waiting.iter().map(|next| next.trials.len() * next.task.examples.len()).sum();
        let started = Instant::now();
        let tally = Mutex::new(Tally { probed: self, trials: 0, examples: 0 });
        let run = |Untrained { task, probe, .. }: &Untrained<'_>, inputs: &[Input], trial| -> Result<()> {
            let samples: Vec<_> = inputs.iter().map(|input| sample(data, task, input, trial)).collect();
            let epochs = effort.epochs.unwrap_or(if is_sense(&task.name) { 180 } else { 100 });
            let seed = if let Trial::Seed(seed) = trial { seed as u64 } else { 0 };
            let mut fitted = fit(&samples, epochs, seed, context.control)?;
            if trial != Trial::Seed(0) {
                fitted.predictions = Vec::new();
            }
            let key = trial.key(task, probe);
            context.store.put(context.setup, &[&stored_as, &key], &fitted)?;

            let mut tally = tally.lock().unwrap_or_else(PoisonError::into_inner);
            tally.probed.trials.insert(key, Arc::new(fitted));
            tally.trials += 1;
            tally.examples += task.examples.len();
            let time_left = Some(started.elapsed().mul_f64(all_examples as f64 / tally.examples as f64 - 1.0));
            (context.report)(Progress { stage: "Probing".to_owned(), done: tally.trials, total, time_left });
            on_result(tally.probed);
            Ok(())
        };
        for group in waiting.chunks(PROBES_AT_ONCE.max(rayon::current_num_threads())) {
            let composed = group.par_iter().map(|next| compose(context, data, next.task, &states, &next.probe));
            let inputs: Vec<_> = composed.collect::<Result<_>>()?;
            let by_round = (0..=effort.seeds).flat_map(|round| {
                group
                    .iter()
                    .zip(&inputs)
                    .filter_map(move |(next, inputs)| Some((next, inputs, *next.trials.get(round)?)))
            });
            by_round.par_bridge().try_for_each(|(next, inputs, trial)| run(next, inputs, trial))?;
        }
        Ok(())
    }
}

fn sample<'a>(data: &ProbeData, task: &ProbeTask, input: &'a Input, trial: Trial) -> Sample<'a> {
    let example = &task.examples[input.example];
    let mut label = example.label;
    if trial == Trial::Control {
        // Each word type gets the label of an example drawn at random.
        let word_type = format!("{} {:?}", folded(data.word(example)), example.candidate);
        let drawn = xxh3_64(word_type.as_bytes()) % task.examples.len() as u64;
        label = task.examples[drawn as usize].label;
    }
    Sample { example: input.example, inputs: &input.values, label, split: example.split }
}
