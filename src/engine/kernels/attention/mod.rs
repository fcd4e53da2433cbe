//! Attention over a batch of sequences of different lengths.
//!
//! A sequence keeps its keys and values in a [`KeyValues`], so each pass adds only those of its new tokens.

mod gradient;
mod key_values;
mod plain;
mod tuned;

pub use key_values::{Addition, KeyValues};

use std::ops::Range;

use anyhow::Result;
use candle_core::Tensor;

use super::device::Backend;

/// What is added to a score for the distance from the query to the key.
#[derive(Clone)]
pub struct PositionBias {
    /// For each head, the distances `-reach..=reach`.
    pub by_head: Vec<Vec<f32>>,
    pub reach: usize,
}

impl PositionBias {
    /// The bias of each key, from key 0.
    fn for_query(&self, head: usize, position: usize) -> &[f32] {
        &self.by_head[head][self.reach - position..]
    }
}

pub struct Attention {
    pub heads: usize,
    pub head_width: usize,
    pub scale: f32,
    pub is_causal: bool,
    pub bias: Option<PositionBias>,
    pub backend: Backend,
}

/// The next `count` rows of a batch, which belong to one sequence.
pub struct Queries<'a> {
    pub count: usize,
    pub first_position: usize,
    pub memory: &'a KeyValues,
}

pub struct Attended {
    /// One row a query, with the heads side by side.
    pub context: Tensor,
    /// If asked for: queries x heads x keys, for each sequence, on the CPU.
    pub weights: Vec<Tensor>,
}

impl Attention {
    pub fn forward(&self, queries: &Tensor, sequences: &[Queries<'_>], keep_weights: bool) -> Result<Attended> {
        match self.backend {
            Backend::Tuned => self.tuned(queries, sequences, keep_weights),
            Backend::Differentiable(_) => {
                let attended = self.tuned(queries, sequences, true)?;
                let context = self.with_gradient(&attended, queries, sequences)?;
                Ok(Attended { context, weights: if keep_weights { attended.weights } else { Vec::new() } })
            }
            Backend::Plain(_) | Backend::PlainTraining(..) => self.plain(queries, sequences, keep_weights),
        }
    }

    /// Sets masked heads' outputs to zero. Each of `closed` is some rows of `context`, and the head to zero in them.
    pub fn gate(&self, context: Tensor, closed: &[(Range<usize>, usize)]) -> Result<Tensor> {
        if closed.is_empty() {
            return Ok(context);
        }
        // A GPU, or a pass with gradients, multiplies by a factor for each row and head instead.
        let is_in_place = matches!(self.backend, Backend::Tuned);
        let (mut values, width) = match is_in_place {
            true => (context.flatten_all()?.to_vec1()?, self.head_width),
            false => (vec![1f32; context.dim(0)? * self.heads], 1),
        };
        for (rows, head) in closed {
            for row in rows.clone() {
                values[(row * self.heads + head) * width..][..width].fill(0.0);
            }
        }
        let shape = (context.dim(0)?, self.heads, ());
        let values = Tensor::from_vec(values, shape, context.device())?;
        let gated = if is_in_place { values } else { context.reshape(shape)?.broadcast_mul(&values)? };
        Ok(gated.flatten_from(1)?)
    }
}
