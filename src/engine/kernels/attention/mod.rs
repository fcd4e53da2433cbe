//! Attention over a batch of sequences of different lengths.
//!
//! A sequence keeps its keys and values in a [`KeyValues`], so each pass adds only those of its new tokens.

mod gate;
mod gradient;
mod key_values;
mod plain;
mod rotary;
mod tuned;

pub use gate::{Change, Gate};
pub use key_values::{Addition, KeyValues};
pub use rotary::Rotary;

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
    /// Those of the queries.
    pub heads: usize,
    /// Those of the keys and values, each of which serves an equal run of `heads`.
    pub key_heads: usize,
    pub head_width: usize,
    pub scale: f32,
    /// A scaled score `s` becomes `cap * tanh(s / cap)`.
    pub score_cap: Option<f32>,
    pub is_causal: bool,
    /// If causal: how many of the latest keys a query sees, with its own.
    pub window: Option<usize>,
    pub bias: Option<PositionBias>,
    pub backend: Backend,
}

/// The next `count` rows of a batch, which belong to one sequence.
pub struct Queries<'a> {
    pub count: usize,
    pub first_position: usize,
    pub memory: &'a KeyValues,
    /// The heads whose output will be overwritten unread. Their part of the context may be anything.
    pub unread_heads: &'a [usize],
}

pub struct Attended {
    /// One row a query, with the heads side by side.
    pub context: Tensor,
    /// If asked for: queries x heads x keys, for each sequence, on the CPU.
    pub weights: Vec<Tensor>,
}

impl Attention {
    /// Each head has keys of its own, and sees them all.
    pub fn new(heads: usize, head_width: usize, scale: f32, backend: &Backend) -> Self {
        let backend = backend.clone();
        Self {
            heads,
            key_heads: heads,
            head_width,
            scale,
            score_cap: None,
            is_causal: false,
            window: None,
            bias: None,
            backend,
        }
    }

    /// How many query heads share each head of keys and values.
    fn sharing(&self) -> usize {
        self.heads / self.key_heads
    }

    /// Those that the query at `position` sees, among `count` keys.
    #[inline(always)]
    fn seen_keys(&self, position: usize, count: usize) -> Range<usize> {
        if !self.is_causal {
            return 0..count;
        }
        let end = position + 1;
        self.window.map_or(0, |window| end.saturating_sub(window))..end
    }

    /// Whether the tuned form must pass gradients back to `input`.
    fn carries_gradient(&self, input: &Tensor) -> bool {
        input.track_op() || matches!(self.backend, Backend::Differentiable(_))
    }

    pub fn forward(&self, queries: &Tensor, sequences: &[Queries<'_>], keep_weights: bool) -> Result<Attended> {
        match self.backend {
            Backend::Tuned if !self.carries_gradient(queries) => self.tuned(queries, sequences, keep_weights),
            Backend::Tuned | Backend::Differentiable(_) => {
                let attended = self.tuned(queries, sequences, true)?;
                let context = self.with_gradient(&attended, queries, sequences)?;
                Ok(Attended { context, weights: if keep_weights { attended.weights } else { Vec::new() } })
            }
            Backend::Plain(_) | Backend::PlainTraining(..) => self.plain(queries, sequences, keep_weights),
        }
    }
}
