//! Sets the outputs of masked heads to zero.

use std::ops::Range;

use anyhow::Result;
use candle_core::Tensor;

use super::{Attention, Backend};

impl Attention {
    /// `closed` has rows of `context`, each time with the number of a head to silence in them.
    pub fn gate(&self, context: Tensor, closed: &[(Range<usize>, usize)]) -> Result<Tensor> {
        if closed.is_empty() {
            return Ok(context);
        }
        let (is_in_place, shape) = (matches!(self.backend, Backend::Tuned), (context.dim(0)?, self.heads, ()));
        let (mut values, width) = match is_in_place {
            true => (context.flatten_all()?.to_vec1()?, self.head_width),
            false => (vec![1f32; shape.0 * self.heads], 1),
        };
        for (rows, head) in closed {
            rows.clone().for_each(|row| values[(row * self.heads + head) * width..][..width].fill(0.0));
        }
        let values = Tensor::from_vec(values, shape, context.device())?;
        let gated = if is_in_place { values } else { context.reshape(shape)?.broadcast_mul(&values)? };
        Ok(gated.flatten_from(1)?)
    }
}
