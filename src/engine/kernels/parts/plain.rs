//! The plain form of the gains, which makes the parts of a few keys at a time.

use anyhow::Result;
use candle_core::{D, Tensor};

use super::Parts;
use crate::common::control::Control;
use crate::engine::kernels::matrix::even_ranges;

/// The parts that are held at once have about this many values.
const VALUES_AT_ONCE: usize = 1 << 24;

impl Parts<'_> {
    /// Keys x queries. A query's own key is measured against its row of `own_targets`, if there are any.
    pub(super) fn plain_gains(&self, own_targets: Option<&Tensor>, control: &dyn Control) -> Result<Vec<f32>> {
        let (queries, heads, keys) = self.weights.dims3()?;
        let (device, width) = (self.projection.device(), self.projection.outputs());
        let stretches = Tensor::from_iter((0..queries).map(|query| self.stretch(query)), device)?;
        let factors = stretches.unsqueeze(1)?.broadcast_mul(&Tensor::new(self.factors, device)?)?;
        // Keys x queries x heads.
        let weights = self.weights.to_device(device)?.permute((2, 0, 1))?.broadcast_mul(&factors)?;
        let slices = self.slices_by_head(heads)?;
        let values = self.values.reshape((keys, heads, ()))?.transpose(0, 1)?;
        let output = self.output.to_device(device)?;
        let own_targets = own_targets.map(|targets| targets.to_device(device)).transpose()?;

        let mut gains = Vec::with_capacity(keys * queries);
        for run in even_ranges(keys, (VALUES_AT_ONCE / (queries.max(heads) * width)).max(1)) {
            control.proceed()?;
            let projected = values.narrow(1, run.start, run.len())?.contiguous()?.matmul(&slices)?;
            let projected = projected.transpose(0, 1)?.contiguous()?;
            let parts = weights.narrow(0, run.start, run.len())?.contiguous()?.matmul(&projected)?;
            gains.extend(gains_of(&parts, &output)?);
            if let Some(targets) = &own_targets {
                let diagonal = run.clone().enumerate().map(|(place, key)| (place * queries + key) as u32);
                let own_parts = parts.flatten_to(1)?.index_select(&Tensor::from_iter(diagonal, device)?, 0)?;
                for (key, gain) in run.clone().zip(gains_of(&own_parts, &targets.narrow(0, run.start, run.len())?)?) {
                    gains[key * queries + key] = gain;
                }
            }
        }
        Ok(gains)
    }

    /// Heads x a head's width x the model's width, centred and scaled as the norm does.
    fn slices_by_head(&self, heads: usize) -> Result<Tensor> {
        let width = self.projection.outputs();
        let mut slices = self.projection.rows(&Vec::from_iter(0..width as u32))?.t()?.contiguous()?;
        if let Some(norm) = self.norm {
            if norm.is_centred {
                slices = slices.broadcast_sub(&slices.mean_keepdim(1)?)?;
            }
            slices = slices.broadcast_mul(&Tensor::new(&norm.scale[..], slices.device())?)?;
        }
        Ok(slices.reshape((heads, (), width))?)
    }
}

fn gains_of(parts: &Tensor, targets: &Tensor) -> Result<Vec<f32>> {
    let nearer = targets.abs()?.broadcast_sub(&targets.broadcast_sub(parts)?.abs()?)?;
    Ok(nearer.sum(D::Minus1)?.flatten_all()?.to_vec1()?)
}
