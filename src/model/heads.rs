//! The heads of one attention block, and where a checkpoint keeps their weights.

use anyhow::Result;
use candle_core::{DType, Tensor};

use crate::checkpoint::Weights;
use crate::heads::{HeadMask, LayerId};
use crate::kernels::{Attention, Backend, Finish, Linear, PositionBias};

/// A block's projections by their names, without `.weight` or `.bias`.
pub(super) struct Projections {
    pub queries: String,
    pub keys: String,
    pub values: String,
    pub output: String,
    pub has_biases: bool,
    pub width: usize,
    pub head_width: usize,
}

pub(super) enum Heads {
    Some(Box<Attending>),
    /// All have been removed, and only the output's bias is left.
    None(Tensor),
}

pub(super) struct Attending {
    /// The grid's number for each head that has weights.
    pub kept: Vec<usize>,
    pub queries: Linear,
    pub keys_and_values: Linear,
    pub attention: Attention,
    pub output: Linear,
}

/// The named layers as one, with their outputs side by side.
pub(super) fn joined_linear(
    weights: &Weights,
    names: &[&str],
    shape: [usize; 2],
    has_bias: bool,
    backend: &Backend,
) -> Result<Linear> {
    let joined =
        |part: &str, shape: &[usize]| weights.stacked(names.iter().map(|name| format!("{name}.{part}")), shape);
    Linear::new(
        &joined("weight", &shape)?,
        has_bias.then(|| joined("bias", &shape[..1])).transpose()?.as_ref(),
        backend,
    )
}

impl Projections {
    /// `attention` describes the block as it is with all of its heads.
    pub fn load(
        &self,
        layer: LayerId,
        attention: Attention,
        removed: &HeadMask,
        weights: &Weights,
        backend: &Backend,
    ) -> Result<Heads> {
        let kept: Vec<_> = (0..attention.heads).filter(|&head| !removed.contains(layer.head(head))).collect();
        if kept.is_empty() {
            let bias =
                self.has_biases.then(|| weights.get(&format!("{}.bias", self.output), &[self.width])).transpose()?;
            return Ok(Heads::None(bias.map_or_else(
                || Tensor::zeros(self.width, DType::F32, backend.device()),
                |bias| bias.to_device(backend.device()),
            )?));
        }
        let inner = kept.len().saturating_mul(self.head_width);
        let linear = |names: &[&str], shape| joined_linear(weights, names, shape, self.has_biases, backend);
        let bias = attention.bias.map(|bias| PositionBias {
            by_head: kept.iter().map(|&head| bias.by_head[head].clone()).collect(),
            ..bias
        });
        Ok(Heads::Some(Box::new(Attending {
            queries: linear(&[&self.queries], [inner, self.width])?,
            keys_and_values: linear(&[&self.keys, &self.values], [inner, self.width])?,
            output: linear(&[&self.output], [self.width, inner])?,
            attention: Attention { heads: kept.len(), bias, ..attention },
            kept,
        })))
    }
}

/// Heads x keys: the length of each value after its head's slice of the output projection.
pub(super) fn value_norms(values: &Tensor, head_width: usize, output: &Linear) -> Result<Tensor> {
    let width = values.dim(1)?;
    let bias = output.forward(&values.narrow(0, 0, 1)?.zeros_like()?, Finish::Nothing)?;
    let norms_of = |first: usize| -> Result<_> {
        let alone =
            values.narrow(1, first, head_width)?.pad_with_zeros(1, first, width - first - head_width)?.contiguous()?;
        Ok(output.forward(&alone, Finish::Nothing)?.broadcast_sub(&bias)?.sqr()?.sum(1)?.sqrt()?)
    };
    Ok(Tensor::stack(&(0..width).step_by(head_width).map(norms_of).collect::<Result<Vec<_>>>()?, 0)?)
}
