//! A linear layer, with what follows it done while its output is still in cache.

use std::sync::OnceLock;

use anyhow::{Result, ensure};
use candle_core::{Device, Tensor};
use rayon::prelude::*;

use super::learning::Learning;
use super::packed::Packed;
use super::rough::Rough;

use super::rows::with_rows;
use super::screen::{Anchors, Screen};
use super::{Activation, Backend, Dropout};

#[derive(Clone, Copy)]
pub enum Finish<'a> {
    Nothing,
    Activate(Activation),
    /// A residual connection, so that in training the output drops out first.
    Add(&'a Tensor),
}

pub struct Linear(Form, Dropout);

enum Form {
    /// Only an output layer comes to have a screen, or a rough copy.
    Packed(Packed, OnceLock<Screen>, OnceLock<Rough>),
    Learning(Learning),
    Plain {
        weight: Tensor,
        bias: Option<Tensor>,
    },
}

impl Linear {
    /// `weight` is outputs by inputs, as checkpoints store it.
    pub fn new(weight: &Tensor, bias: Option<&Tensor>, backend: &Backend) -> Result<Self> {
        let pack = |weight: &Tensor, bias: Option<&Tensor>| -> Result<_> {
            let bias = bias.map(Tensor::to_vec1).transpose()?.unwrap_or_default();
            with_rows(weight, |weight| Packed::new(weight, &bias))
        };
        Ok(Self(
            match backend {
                Backend::Tuned => Form::Packed(pack(weight, bias)?, OnceLock::new(), OnceLock::new()),
                Backend::Differentiable(_) => Form::Learning(Learning::new(weight, bias, pack(weight, bias)?)?),
                Backend::Plain(device) | Backend::PlainTraining(device, _) => Form::Plain {
                    weight: weight.to_device(device)?,
                    bias: bias.map(|b| b.to_device(device)).transpose()?,
                },
            },
            backend.dropout(),
        ))
    }

    pub(super) fn packed(&self) -> Option<&Packed> {
        match &self.0 {
            Form::Packed(packed, ..) | Form::Learning(Learning { forward: packed, .. }) => Some(packed),
            Form::Plain { .. } => None,
        }
    }

    pub(super) fn learning(&self) -> Option<&Learning> {
        if let Form::Learning(learning) = &self.0 { Some(learning) } else { None }
    }

    pub fn is_tuned(&self) -> bool {
        self.packed().is_some()
    }

    pub fn device(&self) -> &Device {
        if let Form::Plain { weight, .. } = &self.0 { weight.device() } else { &Device::Cpu }
    }

    pub fn outputs(&self) -> usize {
        match &self.0 {
            Form::Packed(packed, ..) | Form::Learning(Learning { forward: packed, .. }) => packed.outputs,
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
        let weight = match &self.0 {
            Form::Learning(Learning { parameters, .. }) if !parameters.is_empty() => &parameters[0],
            Form::Packed(packed, ..) | Form::Learning(Learning { forward: packed, .. }) => return packed.rows(outputs),
            Form::Plain { weight, .. } => weight,
        };
        Ok(weight.index_select(&Tensor::new(outputs, weight.device())?, 0)?)
    }

    /// The largest output of each row of `x` for which that can be told cheaply: from near anchors, or from a rough copy.
    pub fn screened_best(&self, x: &Tensor, anchors: &[Option<&Anchors>]) -> Result<Vec<Option<u32>>> {
        let Some((packed, screen)) = self.screen(anchors) else { return self.roughly_best(x) };
        with_rows(x, |x| {
            let best = |(row, anchors): (usize, &Option<&Anchors>)| screen.best_token(packed, x.row(row), (*anchors)?);
            anchors.par_iter().enumerate().with_min_len(8).map(best).collect()
        })
    }

    fn roughly_best(&self, x: &Tensor) -> Result<Vec<Option<u32>>> {
        let rows = x.dim(0)?;
        match &self.0 {
            Form::Packed(packed, _, rough) if Rough::is_worth_it(packed, rows) => with_rows(x, |x| {
                let states = Vec::from_iter((0..rows).map(|row| x.row(row)));
                rough.get_or_init(|| Rough::new(packed)).best_tokens(packed, &states)
            }),
            _ => Ok(vec![None; rows]),
        }
    }

    /// Adds each row of `x`, whose `outputs` have been computed, to its anchors.
    pub fn anchor(&self, x: &Tensor, outputs: &Tensor, anchors: &[Option<&Anchors>]) -> Result<()> {
        self.screen(anchors).map_or(Ok(()), |(_, screen)| screen.anchor(x, outputs, anchors))
    }

    fn screen(&self, anchors: &[Option<&Anchors>]) -> Option<(&Packed, &Screen)> {
        let Form::Packed(packed, screen, _) = &self.0 else { return None };
        anchors.iter().any(Option::is_some).then(|| (packed, screen.get_or_init(|| Screen::new(packed))))
    }

    pub fn forward(&self, x: &Tensor, finish: Finish<'_>) -> Result<Tensor> {
        self.forward_from(x, None, finish)
    }

    /// The same result as [`Linear::forward`], but sooner if the activation that made `x` leaves many zeros.
    pub fn forward_from(&self, x: &Tensor, activation: Option<Activation>, finish: Finish<'_>) -> Result<Tensor> {
        let y = match &self.0 {
            Form::Packed(packed, ..) => return packed.forward(x, finish, activation == Some(Activation::Relu)),
            Form::Learning(learning) => learning.apply(x)?,
            Form::Plain { weight, bias } => {
                bias.iter().try_fold(x.contiguous()?.matmul(&weight.t()?)?, |y, bias| y.broadcast_add(bias))?
            }
        };
        Ok(match finish {
            Finish::Nothing => y,
            Finish::Activate(Activation::Swish) if self.is_tuned() => super::activation::swish(&y)?,
            Finish::Activate(activation) => activation.plain(&y)?,
            Finish::Add(other) => (self.1.apply(y)? + other)?,
        })
    }
}
