//! A tuned linear layer that passes gradients to its input and, if they are being learnt, to its weights.

use std::sync::Arc;

use anyhow::Result;
use candle_core::Tensor;

use super::graph::with_gradient;
use crate::engine::kernels::matrix::{cpu_matrix, with_both, with_rows};
use crate::engine::kernels::product::{Packed, outer_sum};

pub struct Learning {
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
        let x = x.contiguous()?;
        self.forward.check_inputs(&x)?;
        let values = with_rows(&x, |x| self.forward.product(x))?;
        let inputs = Vec::from_iter([&x].into_iter().chain(&self.parameters));
        let saved = x.detach();
        let backward = self.backward.clone();
        let learnt = self.parameters.len();
        with_gradient(values, (x.dim(0)?, self.forward.outputs), &inputs, move |gradient| {
            with_both(gradient, &saved, |gradient, x| {
                let of_input = cpu_matrix(backward.product(gradient), gradient.count)?;
                let of_weights = (learnt > 0).then(|| cpu_matrix(outer_sum(gradient, x), gradient.width));
                let of_bias = (learnt > 1).then(|| Tensor::new(gradient.column_sums(), saved.device()));
                Ok(vec![Some(of_input), of_weights.transpose()?, of_bias.transpose()?])
            })?
        })
    }
}
