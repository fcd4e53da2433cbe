//! Cross-entropy, as a loss that carries gradients.

use anyhow::Result;
use candle_core::{D, Tensor};
use rten_vecmath::Softmax;

use super::logits::{Logits, log_softmax};
use crate::engine::kernels::matrix::{cpu_matrix, first_row, with_rows};
use crate::engine::kernels::simd;
use crate::engine::kernels::training::with_gradient;

/// Summed over rows. A share `smoothing` of each target is spread over the tokens that are not banned.
pub fn cross_entropy(Logits { values: logits, is_tuned }: &Logits, targets: &[u32], smoothing: f32) -> Result<Tensor> {
    let first_row = first_row(logits)?;
    let allowed = first_row.iter().filter(|&&logit| logit != f32::NEG_INFINITY).count() as f32;
    let spread: Vec<_> =
        first_row.iter().map(|&logit| if logit == f32::NEG_INFINITY { 0.0 } else { smoothing / allowed }).collect();
    if !is_tuned {
        let log_probs = candle_nn::ops::log_softmax(&logits.maximum(-1e30f32)?, D::Minus1)?;
        let chosen = log_probs.gather(&Tensor::new(targets, logits.device())?.unsqueeze(1)?, 1)?.sum_all()?;
        let others = log_probs.broadcast_mul(&Tensor::new(spread, logits.device())?)?.sum_all()?;
        return Ok(((chosen * f64::from(smoothing - 1.0))? - others)?);
    }
    let mut slopes = with_rows(logits, |rows| rows.to_vec())?;
    let mut loss = 0.0;
    for (row, &target) in slopes.chunks_exact_mut(spread.len()).zip(targets) {
        let others: f32 =
            row.iter().zip(&spread).filter(|_| smoothing > 0.0).map(|(logit, share)| logit.max(-1e30) * share).sum();
        loss -= f64::from(log_softmax(row)?((1.0 - smoothing) * row[target as usize] + others));
        simd::run(Softmax::new_mut(row));
        row.iter_mut().zip(&spread).for_each(|(slope, share)| *slope -= share);
        row[target as usize] -= 1.0 - smoothing;
    }
    let slopes = cpu_matrix(slopes, targets.len())?;
    with_gradient(vec![loss as f32], (), &[logits], move |gradient| {
        Ok(vec![Some((&slopes * f64::from(gradient.to_scalar::<f32>()?))?)])
    })
}
