//! The heads of one attention block, and the one place where a mask acts on them.

use anyhow::Result;
use candle_core::Tensor;

use crate::engine::heads::{HeadMask, LayerId};
use crate::engine::kernels::{Attention, Finish, Linear};

/// Changes the heads' outputs further, after the masks have.
pub type Edit<'a> = dyn Fn(&Heads, Tensor) -> Result<Tensor> + 'a;

pub struct Heads {
    pub layer: LayerId,
    /// The grid's number for each head that has weights.
    pub kept: Vec<usize>,
    pub attention: Attention,
    pub output: Linear,
}

impl Heads {
    /// `context` has the heads' outputs side by side. `masks` gives each sequence's number of rows, and its mask.
    pub fn gate<'m>(
        &self,
        context: Tensor,
        masks: impl Iterator<Item = (usize, &'m HeadMask)>,
        edit: Option<&Edit<'_>>,
    ) -> Result<Tensor> {
        let mut closed = Vec::new();
        let mut first = 0;
        for (rows, mask) in masks {
            let places = mask.within(self.layer).filter_map(|head| self.kept.binary_search(&head).ok());
            closed.extend(places.map(|place| (first..first + rows, place)));
            first += rows;
        }
        let context = self.attention.gate(context, &closed)?;
        if let Some(edit) = edit { edit(self, context) } else { Ok(context) }
    }

    /// Heads x keys: the length of each value after its head's slice of the output projection.
    pub fn value_norms(&self, values: &Tensor) -> Result<Tensor> {
        let (width, head_width) = (values.dim(1)?, self.attention.head_width);
        let bias = self.output.forward(&values.narrow(0, 0, 1)?.zeros_like()?, Finish::Nothing)?;
        let mut norms = Vec::new();
        for first in (0..width).step_by(head_width) {
            let alone = values.narrow(1, first, head_width)?.pad_with_zeros(1, first, width - first - head_width)?;
            let projected = self.output.forward(&alone.contiguous()?, Finish::Nothing)?;
            norms.push(projected.broadcast_sub(&bias)?.sqr()?.sum(1)?.sqrt()?);
        }
        Ok(Tensor::stack(&norms, 0)?)
    }
}
