//! The measure behind ALTI+: how much of an attention block's output each key's part makes up.
//!
//! The *part* `T` that a key gives to a query is a sum over the heads: the weight, times the key's value through that
//! head's slice of the output projection. With `y` the block's output, the part's *gain* is `|y|₁ − |y − T|₁`.
//! All parts together would be queries x keys x width, so neither form ever holds them.

mod plain;
mod tuned;

use anyhow::{Result, ensure};
use candle_core::{Device, Tensor};

use super::layers::{HeldNorm, Linear};
use super::matrix::{Rows, cpu_matrix, with_both};
use crate::common::control::Control;

/// One attention block, as it ran on one sequence.
pub struct Parts<'a> {
    /// Queries x heads x keys, on the CPU.
    pub weights: &'a Tensor,
    /// One row a key, with the heads side by side.
    pub values: &'a Tensor,
    /// By which each head's own output is multiplied.
    pub factors: &'a [f32],
    pub projection: &'a Linear,
    /// The norm that follows the projection, if any.
    pub norm: Option<&'a HeldNorm>,
    /// The residual's part, and the block's output. Each has a row for each query, on the CPU.
    pub residual: &'a Tensor,
    pub output: &'a Tensor,
    /// Whether the keys are the queries themselves, so that the residual belongs to the query's own key.
    pub is_self_attention: bool,
}

/// The shares of a block's output. For each query they sum to 1.
pub struct Mixing {
    /// Queries x keys, on the CPU.
    pub of_keys: Tensor,
    /// For each query. In self-attention it is 0, since the query's own key has it.
    pub of_residual: Vec<f32>,
}

impl Parts<'_> {
    pub fn mixing(&self, control: &dyn Control) -> Result<Mixing> {
        let (queries, _, keys) = self.weights.dims3()?;
        ensure!(queries > 0 && keys > 0, "a block without tokens mixes nothing");
        ensure!(!self.is_self_attention || keys == queries, "the recording lacks some of its tokens");
        let (rest, mut of_residual) = with_both(self.output, self.residual, take_away)?;
        // The gain of two parts together is that of one, plus the other's on what the first leaves.
        let rest = cpu_matrix(rest, queries)?;
        let own_targets = self.is_self_attention.then_some(&rest);
        let by_key = match self.projection.packed() {
            Some(packed) => self.tuned_gains(packed, own_targets, control)?,
            None => self.plain_gains(own_targets, control)?,
        };
        let mut of_keys = Rows::dense(&by_key, queries).transposed();
        for (query, (row, residual)) in of_keys.chunks_exact_mut(keys).zip(&mut of_residual).enumerate() {
            if self.is_self_attention {
                row[query] += std::mem::take(residual);
            }
            if !normalise(row, residual) {
                // No part comes nearer to the output than nothing does, so the position stays as it was.
                *(if self.is_self_attention { &mut row[query] } else { residual }) = 1.0;
            }
        }
        Ok(Mixing { of_keys: Tensor::from_vec(of_keys, (queries, keys), &Device::Cpu)?, of_residual })
    }

    /// What the norm multiplies a query's parts by.
    fn stretch(&self, query: usize) -> f32 {
        self.norm.map_or(1.0, |norm| norm.inverse_spreads[query])
    }
}

/// What is left of each row of `whole` without its `part`, and that part's gain.
fn take_away(whole: Rows<'_>, part: Rows<'_>) -> (Vec<f32>, Vec<f32>) {
    let mut rest = Vec::with_capacity(whole.count * whole.width);
    let mut gains = Vec::with_capacity(whole.count);
    for row in 0..whole.count {
        rest.extend(whole.row(row).iter().zip(part.row(row)).map(|(whole, part)| whole - part));
        let nearer = whole.row(row).iter().zip(&rest[row * whole.width..]).map(|(all, left)| all.abs() - left.abs());
        gains.push(nearer.map(f64::from).sum::<f64>() as f32);
    }
    (rest, gains)
}

/// Turns one query's gains into shares, of which a negative gain has none. Says whether any was positive.
fn normalise(of_keys: &mut [f32], of_residual: &mut f32) -> bool {
    let total: f32 = of_keys.iter().chain([&*of_residual]).map(|gain| gain.max(0.0)).sum();
    for gain in of_keys.iter_mut().chain([of_residual]) {
        *gain = if total > 0.0 { gain.max(0.0) / total } else { 0.0 };
    }
    total > 0.0
}
