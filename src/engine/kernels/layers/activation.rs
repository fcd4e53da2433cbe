//! The non-linearity of a feed-forward block.

use anyhow::{Result, bail};
use candle_core::Tensor;
use rten_simd::functional::simd_map;
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_vecmath::{ApproxGelu, Gelu, Sigmoid, Silu};

use crate::engine::kernels::simd;
use crate::engine::kernels::training::with_gradient;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    Relu,
    Swish,
    Gelu,
    TanhGelu,
}

impl TryFrom<candle_nn::Activation> for Activation {
    type Error = anyhow::Error;

    fn try_from(named: candle_nn::Activation) -> Result<Self> {
        use candle_nn::Activation as Named;
        Ok(match named {
            Named::Relu => Self::Relu,
            Named::Silu | Named::Swish => Self::Swish,
            Named::Gelu => Self::Gelu,
            Named::NewGelu | Named::GeluPytorchTanh => Self::TanhGelu,
            other => bail!("the activation {other:?} is not supported"),
        })
    }
}

impl Activation {
    pub(crate) fn plain(self, x: &Tensor) -> candle_core::Result<Tensor> {
        match self {
            Self::Relu => x.relu(),
            Self::Swish => x.silu(),
            Self::Gelu => x.gelu_erf(),
            // candle's own gradient takes powers of negative numbers, which Metal's fast arithmetic does not promise.
            Self::TanhGelu if x.track_op() => {
                let inner = (x * x.sqr()?.affine(0.044_715, 1.0)?)? * std::f64::consts::FRAC_2_PI.sqrt();
                x * inner?.tanh()?.affine(0.5, 0.5)?
            }
            Self::TanhGelu => x.gelu(),
        }
    }

    pub(super) fn apply(self, values: &mut [f32]) {
        simd::run(Apply(self, values));
    }
}

/// With its gradient. candle's takes the exponential of one value at a time, twice.
pub fn swish(x: &Tensor) -> Result<Tensor> {
    let mut values: Vec<f32> = x.flatten_all()?.to_vec1()?;
    let mut slopes = values.clone();
    Sigmoid {}.map_mut(&mut slopes);
    for (value, slope) in values.iter_mut().zip(&mut slopes) {
        *value *= *slope;
        *slope += *value * (1.0 - *slope);
    }
    let slopes = Tensor::from_vec(slopes, x.shape(), x.device())?;
    with_gradient(values, x.shape(), &[x], move |gradient| Ok(vec![Some((gradient * &slopes)?)]))
}

struct Apply<'a>(Activation, &'a mut [f32]);

impl SimdOp for Apply<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let Self(activation, values) = self;
        let ops = isa.f32();
        simd_map(
            ops,
            values,
            #[inline(always)]
            |x| match activation {
                // This order of operands lets a NaN through, so that it is reported.
                Activation::Relu => ops.max(ops.zero(), x),
                Activation::Swish => Silu {}.eval(isa, x),
                Activation::Gelu => Gelu {}.eval(isa, x),
                Activation::TanhGelu => ApproxGelu {}.eval(isa, x),
            },
        );
    }
}
