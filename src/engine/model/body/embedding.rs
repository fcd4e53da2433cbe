//! Token and position embeddings.

use std::sync::Arc;

use anyhow::Result;
use candle_core::Tensor;

use crate::engine::kernels::{Dropout, Linear, Norm};

pub struct Embedding {
    /// As a layer, so that a tied output layer is the same memory.
    pub tokens: Arc<Linear>,
    pub scale: f64,
    /// T5 has none: it biases attention by distance.
    pub positions: Option<Tensor>,
    pub norm: Option<Norm>,
    pub dropout: Dropout,
}

impl Embedding {
    /// One row a token, for runs of tokens given with the position of their first.
    pub fn forward<'a>(&self, runs: impl Iterator<Item = (usize, &'a [u32])>) -> Result<Tensor> {
        let (positions, tokens): (Vec<u32>, Vec<u32>) =
            runs.flat_map(|(first, run)| (first as u32..).zip(run.iter().copied())).unzip();
        let x = self.of_tokens(&tokens)?;
        let x = match &self.positions {
            Some(table) => (x + table.index_select(&Tensor::new(positions, table.device())?, 0)?)?,
            None => x,
        };
        self.dropout.apply(self.norm.as_ref().map_or(Ok(x.clone()), |norm| norm.forward(&x))?)
    }

    pub fn of_tokens(&self, tokens: &[u32]) -> Result<Tensor> {
        Ok((self.tokens.rows(tokens)? * self.scale)?)
    }
}
