//! Trains one classifier, and tests it at its best epoch.

use anyhow::{Result, ensure};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use super::Split;
use crate::common::control::Control;
use crate::engine::kernels::Perceptron;

const UNITS: usize = 512;
/// Training stops once the development set has gained nothing for this many epochs, and for this many steps.
const PATIENCE: [usize; 2] = [10, 200];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fitted {
    /// In percent of the test examples, as is `majority`.
    pub accuracy: f64,
    /// That of always giving the commonest label of the training examples.
    pub majority: f64,
    pub best_epoch: usize,
    pub tested: usize,
    /// Each test example's number, with the label that it was given.
    pub predictions: Vec<(usize, usize)>,
}

/// Each example has its inputs, its label and its split.
pub fn fit(examples: &[(&[f32], usize, Split)], epochs: usize, seed: u64, control: &dyn Control) -> Result<Fitted> {
    let [mut train, dev, test] = [Split::Train, Split::Dev, Split::Test]
        .map(|split| Vec::from_iter((0..examples.len()).filter(|&number| examples[number].2 == split)));
    ensure!([&train, &dev, &test].iter().all(|part| !part.is_empty()), "this model can take too few of the sentences");
    let (classes, mut random) =
        (examples.iter().map(|example| example.1 + 1).max().unwrap_or(1), ChaCha8Rng::seed_from_u64(seed));
    let mut perceptron = Perceptron::new(examples[0].0.len(), UNITS, classes, &mut random);
    // Each example's likeliest label, and the summed loss.
    let predict = |perceptron: &mut Perceptron, numbers: &[usize]| {
        let (mut labels, mut loss) = (Vec::new(), 0.0);
        for batch in numbers.chunks(Perceptron::BATCH) {
            for (chances, &number) in
                perceptron.predict(batch.len(), |place, row| row.copy_from_slice(examples[batch[place]].0)).zip(batch)
            {
                labels
                    .push((number, (0..classes).rev().max_by(|&a, &b| chances[a].total_cmp(&chances[b])).unwrap_or(0)));
                loss -= chances[examples[number].1].ln();
            }
        }
        (labels, loss)
    };
    let correct =
        |labels: &[(usize, usize)]| labels.iter().filter(|(number, label)| examples[*number].1 == *label).count();

    let patience = PATIENCE[0].max(PATIENCE[1].div_ceil(train.len().div_ceil(Perceptron::BATCH)));
    let (mut best, mut least_loss, mut last_gain) = ((0, f32::NEG_INFINITY), f32::INFINITY, 0);
    let (mut best_epoch, mut predictions) = (0, Vec::new());
    for epoch in 1..=epochs {
        train.shuffle(&mut random);
        for batch in train.chunks(Perceptron::BATCH) {
            control.proceed()?;
            perceptron.learn(&Vec::from_iter(batch.iter().map(|&number| examples[number].1)), |place, row| {
                row.copy_from_slice(examples[batch[place]].0)
            });
        }
        let (labels, loss) = predict(&mut perceptron, &dev);
        ensure!(loss.is_finite(), "the encoder's states are not numbers");
        // Of two epochs that are right as often, the one with less loss is better.
        let reached = (correct(&labels), -loss);
        if reached.0 > best.0 || loss < 0.99 * least_loss {
            (last_gain, least_loss) = (epoch, least_loss.min(loss));
        }
        if reached > best {
            (best, best_epoch, predictions) = (reached, epoch, predict(&mut perceptron, &test).0);
        }
        if epoch >= last_gain + patience {
            break;
        }
    }
    let commonest = (0..classes)
        .rev()
        .max_by_key(|&label| train.iter().filter(|&&number| examples[number].1 == label).count())
        .unwrap_or(0);
    let percent = |labels: &[_]| 100.0 * correct(labels) as f64 / test.len() as f64;
    Ok(Fitted {
        accuracy: percent(&predictions),
        majority: percent(&Vec::from_iter(test.iter().map(|&number| (number, commonest)))),
        best_epoch,
        tested: test.len(),
        predictions,
    })
}
