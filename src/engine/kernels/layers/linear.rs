//! A linear layer, with what follows it done while its output is still in cache.

use std::sync::Arc;

use anyhow::{Result, ensure};
use candle_core::{Device, Tensor};

use super::activation::{Activation, swish};
use crate::engine::kernels::device::Backend;
use crate::engine::kernels::matrix::{add_to, cpu_matrix, with_both, with_rows};
use crate::engine::kernels::product::{GROUP, Packed, Precision, ReadRows, Zeros};
use crate::engine::kernels::training::{Dropout, Learning, with_gradient};

/// What is done to the product.
#[derive(Clone, Copy)]
pub enum Finish<'a> {
    Nothing,
    Activate(Activation),
    /// A residual connection, so that in training the output drops out first.
    Add(&'a Tensor),
}

pub struct Linear {
    form: Form,
    dropout: Dropout,
}

enum Form {
    Packed(Arc<Packed>),
    Learning(Learning),
    Plain { weight: Tensor, bias: Option<Tensor> },
}

impl Linear {
    /// `weight` is outputs by inputs, as checkpoints store it.
    pub fn new(weight: &Tensor, bias: Option<&Tensor>, backend: &Backend) -> Result<Self> {
        let pack = || -> Result<_> {
            let bias = bias.map(Tensor::to_vec1).transpose()?.unwrap_or_default();
            with_rows(weight, |weight| Packed::new(weight, &bias))
        };
        let form = match backend {
            Backend::Tuned => Form::Packed(Arc::new(pack()?)),
            Backend::Differentiable(_) => Form::Learning(Learning::new(weight, bias, pack()?)?),
            Backend::Plain(device) | Backend::PlainTraining(device, _) => Form::Plain {
                weight: weight.to_device(device)?,
                bias: bias.map(|bias| bias.to_device(device)).transpose()?,
            },
        };
        Ok(Self { form, dropout: backend.dropout() })
    }

    /// A tuned layer of outputs by inputs, whose weights keep the precision that they are read in.
    pub fn read(precision: Precision, shape: [usize; 2], read: ReadRows<'_>, bias: Option<&Tensor>) -> Result<Self> {
        let bias = bias.map(Tensor::to_vec1).transpose()?.unwrap_or_default();
        let packed = Packed::read(precision, shape, read, &bias)?;
        Ok(Self { form: Form::Packed(Arc::new(packed)), dropout: Dropout::default() })
    }

    pub(crate) fn packed(&self) -> Option<&Packed> {
        match &self.form {
            Form::Packed(packed) => Some(packed),
            Form::Learning(learning) => Some(&learning.forward),
            Form::Plain { .. } => None,
        }
    }

    pub(super) fn learning(&self) -> Option<&Learning> {
        if let Form::Learning(learning) = &self.form { Some(learning) } else { None }
    }

    pub fn is_tuned(&self) -> bool {
        self.packed().is_some()
    }

    pub fn device(&self) -> &Device {
        if let Form::Plain { weight, .. } = &self.form { weight.device() } else { &Device::Cpu }
    }

    pub fn outputs(&self) -> usize {
        match &self.form {
            Form::Packed(packed) => packed.outputs,
            Form::Learning(learning) => learning.forward.outputs,
            Form::Plain { weight, .. } => weight.dims()[0],
        }
    }

    /// The weights of some outputs, one row each: the embeddings of tokens, if this is a table of them.
    pub fn rows(&self, outputs: &[u32]) -> Result<Tensor> {
        let known = self.outputs();
        ensure!(
            outputs.iter().all(|&output| (output as usize) < known),
            "the tokenizer has more tokens than the model's {known}"
        );
        let weight = match &self.form {
            Form::Learning(Learning { parameters, .. }) if !parameters.is_empty() => &parameters[0],
            Form::Learning(learning) => return learning.forward.rows(outputs),
            Form::Packed(packed) => return packed.rows(outputs),
            Form::Plain { weight, .. } => weight,
        };
        Ok(weight.index_select(&Tensor::new(outputs, weight.device())?, 0)?)
    }

    pub fn forward(&self, x: &Tensor, finish: Finish<'_>) -> Result<Tensor> {
        self.forward_from(x, None, finish)
    }

    /// The same result as [`Linear::forward`], but sooner if the activation that made `x` leaves many zeros.
    pub fn forward_from(&self, x: &Tensor, activation: Option<Activation>, finish: Finish<'_>) -> Result<Tensor> {
        let zeros = if activation == Some(Activation::Relu) { Zeros::Many } else { Zeros::Few };
        let y = match &self.form {
            Form::Packed(packed) if x.track_op() => passing_gradient(packed, x)?,
            Form::Packed(packed) => match finish {
                Finish::Add(other) if other.track_op() => fused(packed, x, zeros, Finish::Nothing)?,
                _ => return fused(packed, x, zeros, finish),
            },
            Form::Learning(learning) => learning.apply(x)?,
            Form::Plain { weight, bias } => {
                bias.iter().try_fold(x.contiguous()?.matmul(&weight.t()?)?, |y, bias| y.broadcast_add(bias))?
            }
        };
        Ok(match finish {
            Finish::Nothing => y,
            Finish::Activate(Activation::Swish) if self.is_tuned() => swish(&y)?,
            Finish::Activate(activation) => activation.plain(&y)?,
            Finish::Add(other) => (self.dropout.apply(y)? + other)?,
        })
    }
}

/// The tuned product as a part of candle's graph, in which the weights are constants.
fn passing_gradient(layer: &Arc<Packed>, x: &Tensor) -> Result<Tensor> {
    let x = x.contiguous()?;
    layer.check_inputs(&x)?;
    let values = with_rows(&x, |x| layer.product(x))?;
    let layer = layer.clone();
    with_gradient(values, (x.dim(0)?, layer.outputs), &[&x], move |gradient| {
        let of_input = with_rows(gradient, |gradient| layer.input_gradient(gradient))?;
        Ok(vec![Some(cpu_matrix(of_input, gradient.dim(0)?)?)])
    })
}

/// The tuned product, each block of which is finished by the thread that computed it.
fn fused(layer: &Packed, x: &Tensor, zeros: Zeros, finish: Finish<'_>) -> Result<Tensor> {
    layer.check_inputs(x)?;
    let padded = match finish {
        Finish::Nothing => with_rows(x, |x| layer.multiply(x, zeros, |_, _, _| {})),
        Finish::Activate(activation) => {
            with_rows(x, |x| layer.multiply(x, zeros, |_, _, values| activation.apply(values)))
        }
        Finish::Add(other) => with_both(x, other, |x, other| {
            layer.multiply(x, zeros, |row, first, values| add_to(values, &other.row(row)[first..]))
        }),
    }?;
    Ok(Tensor::from_vec(padded, (x.dim(0)?, layer.groups() * GROUP), &Device::Cpu)?.narrow(1, 0, layer.outputs)?)
}
