//! Dropout, which only training switches on.

use anyhow::Result;
use candle_core::Tensor;
use rand::{RngCore, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::engine::kernels::matrix::first_row;

#[derive(Clone, Copy, Debug, Default)]
pub struct Dropout {
    pub rate: f32,
    pub seed: u64,
}

impl Dropout {
    pub fn apply(self, x: Tensor) -> Result<Tensor> {
        if self.rate == 0.0 {
            return Ok(x);
        }
        // Seeded by its input, so that the order in which threads get here changes nothing.
        let seed = xxhash_rust::xxh3::xxh3_64_with_seed(bytemuck::cast_slice(&first_row(&x)?), self.seed);
        let mut draws = vec![0u16; x.elem_count()];
        ChaCha8Rng::seed_from_u64(seed).fill_bytes(bytemuck::cast_slice_mut(&mut draws));
        let least = (self.rate * 65536.0) as u16;
        let kept = (1.0 - self.rate).recip();
        let factors = draws.into_iter().map(|draw| if draw < least { 0.0 } else { kept }).collect();
        Ok((Tensor::from_vec(factors, x.shape(), x.device())? * x)?)
    }
}
