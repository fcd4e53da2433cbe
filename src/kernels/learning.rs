//! A tuned linear layer that passes gradients to its input and, if they are being learnt, to its weights.

use std::sync::Arc;

use anyhow::Result;
use candle_core::Tensor;

use super::gradient::{matrix, outer_sum, with_gradient};
use super::packed::Packed;
use super::rows::with_rows;

pub(super) struct Learning {
    pub forward: Packed,
    /// The same weights, transposed.
    pub backward: Arc<Packed>,
    /// The weights and any bias, unless they are frozen.
    pub parameters: Vec<Tensor>,
}

impl Learning {
    pub fn new(weight: &Tensor, bias: Option<&Tensor>, forward: Packed) -> Result<Self> {
        let parameters = [weight].into_iter().chain(bias).filter(|_| weight.track_op()).cloned().collect();
        Ok(Self { forward, backward: Arc::new(with_rows(weight, Packed::of_right_side)?), parameters })
    }

    pub fn apply(&self, x: &Tensor) -> Result<Tensor> {
        let (x, backward, learnt) = (x.contiguous()?, self.backward.clone(), self.parameters.len());
        self.forward.check_inputs(&x)?;
        let (values, shape, input) =
            (with_rows(&x, |x| self.forward.product(x))?, (x.dim(0)?, self.forward.outputs), x.detach());
        with_gradient(values, shape, &Vec::from_iter([&x].into_iter().chain(&self.parameters)), move |gradient| {
            with_rows(gradient, |gradient| {
                let of_weights =
                    (learnt > 0).then(|| matrix(with_rows(&input, |x| outer_sum(gradient, x))?, gradient.width));
                let of_bias = (learnt > 1).then(|| Tensor::new(gradient.column_sums(), input.device()));
                Ok(vec![
                    Some(matrix(backward.product(gradient), gradient.count)?),
                    of_weights.transpose()?,
                    of_bias.transpose()?,
                ])
            })?
        })
    }
}
