//! Trains one classifier, and tests it at its best epoch.

use anyhow::{Result, ensure};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::common::control::Control;
use crate::engine::kernels::Perceptron;
use crate::features::probes::words::Split;

const UNITS: usize = 512;
/// Training stops once the development set has gained nothing for this many epochs, and for this many steps.
const PATIENCE_EPOCHS: usize = 10;
const PATIENCE_STEPS: usize = 200;

pub struct Sample<'a> {
    /// Its place in the task.
    pub example: usize,
    pub inputs: &'a [f32],
    pub label: usize,
    pub split: Split,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fitted {
    /// In percent of the test examples, as is `majority`.
    pub accuracy: f64,
    /// That of always giving the commonest label of the training examples.
    pub majority: f64,
    pub best_epoch: usize,
    pub tested: usize,
    /// Each test example's place in the task, with the label that it was given.
    pub predictions: Vec<(usize, usize)>,
}

#[derive(Default)]
struct Outcome {
    predictions: Vec<(usize, usize)>,
    correct: usize,
    loss: f32,
}

fn evaluate(perceptron: &mut Perceptron, samples: &[&Sample<'_>]) -> Outcome {
    let mut outcome = Outcome::default();
    for batch in samples.chunks(Perceptron::BATCH) {
        let rows = perceptron.predict(batch.len(), |place, row| row.copy_from_slice(batch[place].inputs));
        for (chances, sample) in rows.zip(batch) {
            let likeliest = (0..chances.len()).rev().max_by(|&a, &b| chances[a].total_cmp(&chances[b])).unwrap_or(0);
            outcome.predictions.push((sample.example, likeliest));
            outcome.correct += usize::from(likeliest == sample.label);
            outcome.loss -= chances[sample.label].ln();
        }
    }
    outcome
}

pub fn fit(samples: &[Sample<'_>], epochs: usize, seed: u64, control: &dyn Control) -> Result<Fitted> {
    let part = |split| Vec::from_iter(samples.iter().filter(|sample| sample.split == split));
    let [mut train, dev, test] = [Split::Train, Split::Dev, Split::Test].map(part);
    ensure!([&train, &dev, &test].iter().all(|part| !part.is_empty()), "this model can take too few of the sentences");
    let classes = samples.iter().map(|sample| sample.label + 1).max().unwrap_or(1);
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut perceptron = Perceptron::new(samples[0].inputs.len(), UNITS, classes, &mut random);

    let count = |part: &[&Sample<'_>], label| part.iter().filter(|sample| sample.label == label).count();
    let percent = |correct: usize| 100.0 * correct as f64 / test.len() as f64;
    let commonest = (0..classes).rev().max_by_key(|&label| count(&train, label)).unwrap_or(0);
    let majority = percent(count(&test, commonest));
    let mut fitted = Fitted { accuracy: 0.0, majority, best_epoch: 0, tested: test.len(), predictions: Vec::new() };

    let patience = PATIENCE_EPOCHS.max(PATIENCE_STEPS.div_ceil(train.len().div_ceil(Perceptron::BATCH)));
    let mut best = Outcome { loss: f32::INFINITY, ..Outcome::default() };
    let mut least_loss = f32::INFINITY;
    let mut last_gain = 0;
    for epoch in 1..=epochs {
        train.shuffle(&mut random);
        for batch in train.chunks(Perceptron::BATCH) {
            control.proceed()?;
            let labels: Vec<_> = batch.iter().map(|sample| sample.label).collect();
            perceptron.learn(&labels, |place, row| row.copy_from_slice(batch[place].inputs));
        }
        let reached = evaluate(&mut perceptron, &dev);
        ensure!(reached.loss.is_finite(), "the source's states are not numbers");
        if reached.correct > best.correct || reached.loss < 0.99 * least_loss {
            last_gain = epoch;
            least_loss = least_loss.min(reached.loss);
        }
        if reached.correct > best.correct || reached.correct == best.correct && reached.loss < best.loss {
            best = reached;
            let Outcome { predictions, correct, .. } = evaluate(&mut perceptron, &test);
            fitted = Fitted { accuracy: percent(correct), best_epoch: epoch, predictions, ..fitted };
        }
        if epoch >= last_gain + patience {
            break;
        }
    }
    Ok(fitted)
}
