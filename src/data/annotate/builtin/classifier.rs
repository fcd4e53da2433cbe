//! Chooses one of the labels seen in training. A label such as `Case=Ine|Number=Sing` scores the sum of its parts.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use rand::seq::SliceRandom;
use rand::{RngCore, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use serde::{Deserialize, Deserializer, Serialize};

use super::weights::{MOST_OUTPUTS, Perceptron, Weights};

const EPOCHS: usize = 8;
const FOLDS: usize = 5;
/// Each feature is left out of this share of the updates, so that rare words teach their endings too.
const DROPOUT: f64 = 0.2;
/// The right label must win by this much for each feature.
const MARGIN: i32 = 1;
const LANES: usize = 16;
const LARGEST_TABLE: usize = 1 << 22;

pub struct Example<const N: usize> {
    pub features: [u32; N],
    /// Only labels that were seen in its group compete.
    pub group: u64,
    pub label: String,
}

#[derive(Clone, Serialize, Deserialize)]
struct Labels {
    names: Vec<String>,
    parts: Vec<Vec<u16>>,
    outputs: usize,
    groups: BTreeMap<u64, Vec<u32>>,
}

impl Labels {
    fn of<const N: usize>(examples: &[Example<N>]) -> Result<Self> {
        let names = Vec::from_iter(BTreeSet::from_iter(examples.iter().map(|example| &*example.label)));
        let all_parts = Vec::from_iter(BTreeSet::from_iter(names.iter().flat_map(|name| name.split('|'))));
        ensure!(all_parts.len() <= MOST_OUTPUTS, "the treebank has more than {MOST_OUTPUTS} labels of one kind");
        let parts =
            |name: &&str| name.split('|').flat_map(|part| all_parts.binary_search(&part)).map(|at| at as u16).collect();
        let mut groups = BTreeMap::<_, BTreeSet<_>>::new();
        for example in examples {
            groups.entry(example.group).or_default().extend(names.binary_search(&&*example.label).map(|at| at as u32));
        }
        Ok(Self {
            parts: names.iter().map(parts).collect(),
            names: names.into_iter().map(str::to_owned).collect(),
            outputs: all_parts.len(),
            groups: groups.into_iter().map(|(group, labels)| (group, Vec::from_iter(labels))).collect(),
        })
    }

    /// Refuses numbers that point nowhere.
    fn read<'de, D: Deserializer<'de>>(file: D) -> Result<Self, D::Error> {
        let labels = Self::deserialize(file)?;
        let is_whole = labels.outputs <= MOST_OUTPUTS
            && labels.names.len() == labels.parts.len()
            && labels.parts.iter().flatten().all(|&part| usize::from(part) < labels.outputs)
            && labels.groups.values().flatten().all(|&label| (label as usize) < labels.names.len());
        is_whole.then_some(labels).ok_or_else(|| serde::de::Error::custom("broken labels"))
    }

    /// The best label of a group, once `handicap` has been taken from the score of the `right` one.
    fn best<W: Copy + Into<i16>>(
        &self,
        weights: &Weights<W>,
        features: &[u32],
        group: u64,
        (right, handicap): (usize, i32),
    ) -> Option<usize> {
        let candidates = self.groups.get(&group)?.iter().map(|&label| label as usize);
        if candidates.len() == 1 {
            return candidates.min();
        }
        let scores: Vec<_> =
            (0..self.outputs).step_by(LANES).map(|first| weights.scores::<LANES>(features, first)).collect();
        let scores = scores.as_flattened();
        candidates.max_by_key(|&label| {
            let sum: i32 = self.parts[label].iter().map(|&part| i32::from(scores[usize::from(part)])).sum();
            sum - if label == right { handicap } else { 0 }
        })
    }

    fn learn<'a, const N: usize>(&self, examples: impl Iterator<Item = &'a Example<N>>) -> Weights {
        let number = |example: &Example<N>| self.names.binary_search(&example.label).unwrap_or_default();
        let mut examples: Vec<_> = examples.map(|example| (example, number(example))).collect();
        let size = (examples.len() * self.outputs.clamp(8, 32)).clamp(1 << 16, LARGEST_TABLE);
        let mut perceptron = Perceptron::new(size);
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let mut kept = Vec::new();
        for _ in 0..EPOCHS {
            examples.shuffle(&mut random);
            for &(example, right) in &examples {
                let mut draws = [0; N];
                random.fill_bytes(&mut draws);
                kept.clear();
                let places = (0..N).filter(|&at| f64::from(draws[at]) >= 256.0 * DROPOUT);
                kept.extend(places.map(|at| example.features[at]));
                perceptron.next_example();
                let guess = self.best(&perceptron.weights, &kept, example.group, (right, MARGIN * N as i32));
                if let Some(wrong) = guess.filter(|&guess| guess != right) {
                    for (label, change) in [(right, 1), (wrong, -1)] {
                        for &part in &self.parts[label] {
                            perceptron.update(&kept, part.into(), change);
                        }
                    }
                }
            }
        }
        Perceptron::averaged(&[perceptron])
    }
}

#[derive(Serialize, Deserialize)]
pub struct Classifier {
    #[serde(deserialize_with = "Labels::read")]
    labels: Labels,
    weights: Weights,
}

impl Classifier {
    pub fn train<const N: usize>(examples: &[Example<N>]) -> Result<Self> {
        let labels = Labels::of(examples)?;
        Ok(Self { weights: labels.learn(examples.iter()), labels })
    }

    /// Also each example's label as guessed without its part of the data, so that a later stage learns from real mistakes.
    pub fn train_and_guess<const N: usize>(examples: &[Example<N>]) -> Result<(Self, Vec<String>)> {
        let labels = Labels::of(examples)?;
        let size = examples.len().div_ceil(FOLDS).max(1);
        let guess_fold = |(fold, held_out): (usize, &[Example<N>])| {
            let rest = examples[..fold * size].iter().chain(&examples[fold * size + held_out.len()..]);
            let classifier = Self { weights: labels.learn(rest), labels: labels.clone() };
            Vec::from_iter(held_out.iter().map(|example| classifier.label(&example.features, example.group).to_owned()))
        };
        let guess_all = || examples.par_chunks(size).enumerate().flat_map(guess_fold).collect();
        let (weights, guesses) = rayon::join(|| labels.learn(examples.iter()), guess_all);
        Ok((Self { labels, weights }, guesses))
    }

    /// Empty for a group that was never seen.
    pub fn label(&self, features: &[u32], group: u64) -> &str {
        self.labels.best(&self.weights, features, group, (0, 0)).map_or("", |label| &self.labels.names[label])
    }
}
