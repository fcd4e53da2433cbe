//! Layer normalisation, and T5's form of it that subtracts no mean.

use anyhow::Result;
use candle_core::{Device, Tensor};
use rten_simd::{Isa, SimdOp};
use rten_vecmath::{Normalize, NormalizeOptions, Sum, SumSquareSub};

use crate::engine::kernels::device::Backend;
use crate::engine::kernels::matrix::{Rows, cpu_matrix, with_both, with_rows};
use crate::engine::kernels::simd;
use crate::engine::kernels::training::{Gradients, with_gradient};

pub struct Norm {
    scale: Tensor,
    shift: Option<Tensor>,
    /// The scale and the shift again, for the tuned form.
    tuned: Option<(Vec<f32>, Option<Vec<f32>>)>,
    epsilon: f32,
}

impl Norm {
    /// Without a `shift`, this is root-mean-square normalisation.
    pub fn new(scale: &Tensor, shift: Option<&Tensor>, epsilon: f32, backend: &Backend) -> Result<Self> {
        let tuned =
            if backend.is_tuned() { Some((scale.to_vec1()?, shift.map(Tensor::to_vec1).transpose()?)) } else { None };
        let shift = shift.map(|shift| shift.to_device(backend.device())).transpose()?;
        Ok(Self { scale: scale.to_device(backend.device())?, shift, tuned, epsilon })
    }

    pub fn forward(&self, x: &Tensor) -> Result<Tensor> {
        let epsilon = self.epsilon;
        let learns = x.track_op() || self.scale.track_op();
        let Some((scale, shift)) = &self.tuned else {
            // candle's fused norms cut gradients.
            return Ok(match (&self.shift, learns) {
                (Some(shift), true) => candle_nn::ops::layer_norm_slow(x, &self.scale, shift, epsilon)?,
                (Some(shift), false) => candle_nn::ops::layer_norm(&x.contiguous()?, &self.scale, shift, epsilon)?,
                (None, true) => candle_nn::ops::rms_norm_slow(x, &self.scale, epsilon)?,
                (None, false) => candle_nn::ops::rms_norm(&x.contiguous()?, &self.scale, epsilon)?,
            });
        };
        let (values, moments) =
            with_rows(x, |rows| simd::run(NormRows { rows, scale, shift: shift.as_deref(), epsilon }))?;
        if !learns {
            return Ok(Tensor::from_vec(values, x.shape(), &Device::Cpu)?);
        }
        let inputs = Vec::from_iter([x, &self.scale].into_iter().chain(&self.shift));
        let saved = x.detach();
        let scale = scale.clone();
        let is_centred = shift.is_some();
        with_gradient(values, x.shape(), &inputs, move |gradient| {
            with_both(gradient, &saved, |gradient, x| backward(gradient, x, &moments, &scale, is_centred))?
        })
    }

    pub fn held_at(&self, x: &Tensor) -> Result<HeldNorm> {
        let scale = self.scale.to_vec1()?;
        let shift = self.shift.as_ref().map(Tensor::to_vec1).transpose()?;
        let (_, moments) = with_rows(&x.to_device(&Device::Cpu)?, |rows| {
            simd::run(NormRows { rows, scale: &scale, shift: shift.as_deref(), epsilon: self.epsilon })
        })?;
        let inverse_spreads = moments.into_iter().map(|(_, inverse)| inverse).collect();
        Ok(HeldNorm { scale, is_centred: shift.is_some(), inverse_spreads })
    }
}

/// A norm without its shift, that keeps the spreads of some rows whatever it is given. So it is linear, and the parts
/// of those rows can go through it one by one. It works on the CPU.
pub struct HeldNorm {
    pub scale: Vec<f32>,
    pub is_centred: bool,
    pub inverse_spreads: Vec<f32>,
}

impl HeldNorm {
    /// `parts` has one part of each row.
    pub fn forward(&self, parts: &Tensor) -> Result<Tensor> {
        let mut values = with_rows(parts, |rows| rows.to_vec())?;
        for (part, inverse) in values.chunks_exact_mut(self.scale.len()).zip(&self.inverse_spreads) {
            self.centre_and_scale(part);
            part.iter_mut().for_each(|value| *value *= inverse);
        }
        cpu_matrix(values, self.inverse_spreads.len())
    }

    /// The steps that are the same for every row.
    pub fn centre_and_scale(&self, part: &mut [f32]) {
        let mean = if self.is_centred { simd::run(Sum::new(part)) / part.len() as f32 } else { 0.0 };
        let options = NormalizeOptions { pre_scale_bias: mean, element_scale: Some(&self.scale), ..Default::default() };
        simd::run(Normalize::new_mut(part, options));
    }
}

/// The gradients of the input, the scale and the shift.
fn backward(
    gradient: Rows<'_>,
    x: Rows<'_>,
    moments: &[(f32, f32)],
    scale: &[f32],
    is_centred: bool,
) -> Result<Gradients> {
    let (mut of_input, mut of_scale) = (Vec::with_capacity(x.count * x.width), vec![0.0; x.width]);
    let [mut normal, mut scaled, mut products] = std::array::from_fn(|_| vec![0.0; x.width]);
    for (row, &(mean, inverse)) in moments.iter().enumerate() {
        let (gradient, values) = (gradient.row(row), x.row(row));
        for at in 0..x.width {
            normal[at] = (values[at] - mean) * inverse;
            scaled[at] = gradient[at] * scale[at];
            of_scale[at] += gradient[at] * normal[at];
            products[at] = scaled[at] * normal[at];
        }
        let [offset, tilt] = [&scaled, &products].map(|terms| simd::run(Sum::new(terms)) / x.width as f32);
        let offset = if is_centred { offset } else { 0.0 };
        of_input.extend(scaled.iter().zip(&normal).map(|(scaled, normal)| inverse * (scaled - offset - normal * tilt)));
    }
    let of_shift = is_centred.then(|| Tensor::new(gradient.column_sums(), &Device::Cpu)).transpose()?;
    Ok(vec![Some(cpu_matrix(of_input, x.count)?), Some(Tensor::new(of_scale, &Device::Cpu)?), of_shift])
}

struct NormRows<'a> {
    rows: Rows<'a>,
    scale: &'a [f32],
    shift: Option<&'a [f32]>,
    epsilon: f32,
}

impl SimdOp for NormRows<'_> {
    /// Also each row's mean, and the inverse of its spread.
    type Output = (Vec<f32>, Vec<(f32, f32)>);

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> Self::Output {
        let width = self.rows.width;
        let mut moments = Vec::with_capacity(self.rows.count);
        let mut values = Vec::with_capacity(self.rows.count * width);
        for index in 0..self.rows.count {
            let row = self.rows.row(index);
            let mean = if self.shift.is_some() { Sum::new(row).eval(isa) / width as f32 } else { 0.0 };
            let variance = SumSquareSub::new(row, mean).eval(isa) / width as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: (variance + self.epsilon).sqrt().recip(),
                element_scale: Some(self.scale),
                element_bias: self.shift,
                ..Default::default()
            };
            moments.push((mean, options.scale));
            values.extend_from_slice(row);
            Normalize::new_mut(&mut values[index * width..], options).eval(isa);
        }
        (values, moments)
    }
}
