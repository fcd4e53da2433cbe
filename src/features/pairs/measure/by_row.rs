//! Results that are filled in row by row, and their sums.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

/// What was measured of a row, or why it is left out.
pub type Outcome<T> = Result<T, String>;

/// By each row's place in the set.
#[derive(Clone, Serialize, Deserialize)]
pub struct ByRow<T> {
    /// How many rows there are to do.
    pub total: usize,
    outcomes: BTreeMap<usize, Outcome<T>>,
}

impl<T> ByRow<T> {
    pub(super) fn new(total: usize) -> Self {
        Self { total, outcomes: BTreeMap::new() }
    }

    pub fn get(&self, row: usize) -> Option<&Outcome<T>> {
        self.outcomes.get(&row)
    }

    pub fn scored(&self) -> impl Iterator<Item = (usize, &T)> + Clone {
        self.outcomes.iter().filter_map(|(&row, outcome)| Some((row, outcome.as_ref().ok()?)))
    }

    /// Each with the reason.
    pub fn left_out(&self) -> impl Iterator<Item = (usize, &str)> {
        self.outcomes.iter().filter_map(|(&row, outcome)| Some((row, outcome.as_ref().err()?.as_str())))
    }

    /// Scored or left out.
    pub fn done(&self) -> usize {
        self.outcomes.len()
    }

    pub fn is_finished(&self) -> bool {
        self.done() >= self.total
    }

    pub(super) fn add(&mut self, rows: &[usize], outcomes: impl IntoIterator<Item = Outcome<T>>) {
        self.outcomes.extend(rows.iter().copied().zip(outcomes));
    }

    /// Fills its gaps from another part of the same run.
    pub fn absorb(&mut self, mut other: Self) {
        other.outcomes.append(&mut self.outcomes);
        self.outcomes = other.outcomes;
    }

    /// Whether all its rows are among the first `total`, which those read from a file may not be.
    pub fn is_within(&self, total: usize) -> bool {
        self.outcomes.keys().all(|&row| row < total)
    }

    /// Fails if it is finished and has left out every row.
    pub fn ensure_any_scored(&self) -> Result<()> {
        if !self.is_finished() || self.scored().next().is_some() {
            return Ok(());
        }
        match self.left_out().next() {
            Some((_, reason)) if self.total == 1 => bail!("this pair cannot be scored: {reason}"),
            Some((_, reason)) => bail!("no pair can be scored. Of the first: {reason}"),
            None => bail!("the set has no pairs"),
        }
    }
}

/// What some margins add up to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tally {
    pub rows: usize,
    /// The percentage of the rows whose margin is positive.
    pub accuracy: f64,
    /// Their mean, in nats.
    pub margin: f64,
}

impl Tally {
    pub fn of(margins: impl IntoIterator<Item = f32>) -> Self {
        let add = |sums: [f64; 3], margin| {
            let counts = Self::counts(margin);
            std::array::from_fn(|place| sums[place] + counts[place])
        };
        let sums = margins.into_iter().fold([0.0; 3], add);
        let [accuracy, margin] = Self::scores(sums);
        Self { rows: sums[2] as usize, accuracy, margin }
    }

    /// A row's additive statistics: whether it is right, its margin, and 1.
    pub(super) fn counts(margin: f32) -> [f64; 3] {
        [f64::from(margin > 0.0), f64::from(margin), 1.0]
    }

    /// The accuracy and the mean margin, from sums of [`Self::counts`].
    pub(super) fn scores([right, margin, rows]: [f64; 3]) -> [f64; 2] {
        [100.0 * right / rows, margin / rows]
    }
}
