//! How sequences of different lengths go through an LSTM together.

use std::cmp::Reverse;

use anyhow::Result;
use candle_core::{DType, Tensor};

use crate::engine::kernels::{LstmCell, consecutive, pick};
use crate::engine::model::body::Passed;

/// Sequences laid out step after step, the longest first, so that those still going are the first rows of each step.
pub struct Schedule {
    /// The sequences' numbers, longest first.
    pub(super) order: Vec<usize>,
    /// How many take each step.
    pub(super) counts: Vec<usize>,
    /// For each sequence, the row of each of its steps.
    rows: Vec<Vec<u32>>,
}

impl Schedule {
    /// No length may be zero.
    pub fn new(lengths: &[usize]) -> Self {
        let mut order: Vec<_> = (0..lengths.len()).collect();
        order.sort_by_key(|&sequence| Reverse(lengths[sequence]));
        let steps = 0..lengths.iter().copied().max().unwrap_or(0);
        let counts: Vec<_> = steps.map(|step| order.partition_point(|&sequence| lengths[sequence] > step)).collect();
        let mut rows = vec![Vec::new(); lengths.len()];
        for (&sequence, row) in counts.iter().flat_map(|&count| &order[..count]).zip(0..) {
            rows[sequence].push(row);
        }
        Self { order, counts, rows }
    }

    /// `value` is given a sequence and a step.
    pub fn by_step<T>(&self, value: impl Fn(usize, usize) -> T) -> Vec<T> {
        let going = |step: usize| self.order[..self.counts[step]].iter().map(move |&sequence| (sequence, step));
        (0..self.counts.len()).flat_map(going).map(|(sequence, step)| value(sequence, step)).collect()
    }

    pub(super) fn by_sequence(&self, x: &Tensor) -> Result<Tensor> {
        pick(x, self.rows.concat())
    }

    pub(super) fn passed(&self, x: &Tensor) -> Result<Passed> {
        let rows = consecutive(self.rows.iter().map(Vec::len)).collect();
        Ok(Passed { output: self.by_sequence(x)?, rows, records: Vec::new() })
    }

    /// Each sequence backwards.
    pub fn mirrored(&self, x: &Tensor) -> Result<Tensor> {
        pick(x, self.by_step(|sequence, step| self.rows[sequence][self.rows[sequence].len() - 1 - step]))
    }

    /// The row of each sequence's last step.
    pub fn last_rows(&self, x: &Tensor) -> Result<Tensor> {
        pick(x, self.rows.iter().filter_map(|rows| rows.last().copied()).collect())
    }

    /// A cell's outputs, from a state of zeros.
    pub fn run(&self, cell: &LstmCell, x: &Tensor) -> Result<Tensor> {
        let zeros = Tensor::zeros((self.order.len(), 2 * cell.width()), DType::F32, x.device())?;
        cell.output(&cell.run(x, &self.counts, &zeros)?)
    }
}
