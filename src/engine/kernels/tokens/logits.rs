//! Choosing and scoring tokens from rows of logits.

use anyhow::{Result, ensure};
use candle_core::Tensor;
use rayon::prelude::*;
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, Simd, SimdOp, SimdUnaryOp};
use rten_vecmath::Exp;

use super::leaders::Leaders;
use crate::engine::kernels::matrix::with_rows;
use crate::engine::kernels::simd;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Candidate {
    pub token: u32,
    pub log_prob: f32,
}

/// What one state says of the next token.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prediction {
    pub best: Candidate,
    /// Of the token that was asked about.
    pub log_prob: f32,
}

pub fn ensure_finite(value: f32) -> Result<f32> {
    ensure!(value.is_finite(), "the model's output is not a number (NaN or infinite): its weights are damaged");
    Ok(value)
}

/// The largest `count` logits of a row, best first. Of equals, the lower token wins.
fn largest(logits: &[f32], count: usize) -> Result<Vec<(u32, f32)>> {
    ensure_finite(simd::run(Maximum(logits)))?;
    let mut leaders = Leaders::new(count);
    leaders.offer_all(0, logits);
    Ok(leaders.best)
}

/// Maps a row's logits to log-probabilities.
pub fn log_softmax(logits: &[f32]) -> Result<impl Fn(f32) -> f32 + use<>> {
    let top = ensure_finite(simd::run(Maximum(logits)))?;
    let log_sum = simd::run(SumOfExponentials(logits, top)).ln();
    Ok(move |logit| logit - top - log_sum)
}

/// Not a number if any value is not, which a processor's own maximum would forget.
struct Maximum<'a>(&'a [f32]);

impl SimdOp for Maximum<'_> {
    type Output = f32;

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> f32 {
        let ops = isa.f32();
        let vectors = self.0.chunks_exact(ops.len());
        let rest = vectors.remainder().iter().copied();
        let mut tops = ops.splat(f32::NEG_INFINITY);
        let mut damage = tops;
        for vector in vectors {
            let values = ops.load(vector);
            tops = ops.max(tops, values);
            damage = ops.select(damage, values, ops.eq(values, values));
        }
        let all = tops.to_array().into_iter().chain(damage.to_array()).chain(rest);
        all.fold(f32::NEG_INFINITY, |top, value| if value > top || value.is_nan() { value } else { top })
    }
}

/// Of the values less an offset. rten-vecmath has this too, but there it is not inlined and runs ten times slower.
struct SumOfExponentials<'a>(&'a [f32], f32);

impl SimdOp for SumOfExponentials<'_> {
    type Output = f32;

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> f32 {
        let Self(values, offset) = self;
        let ops = isa.f32();
        let (whole, rest) = values.split_at(values.len() - values.len() % ops.len());
        let mut sums = ops.zero();
        for vector in whole.chunks_exact(ops.len()) {
            sums = ops.add(sums, Exp::apply(isa, ops.sub(ops.load(vector), ops.splat(offset))));
        }
        sums.to_array().into_iter().chain(rest.iter().map(|value| (value - offset).exp())).sum()
    }
}

/// One row a position. In the plain form only the answers leave the device.
pub struct Logits {
    pub values: Tensor,
    pub is_tuned: bool,
}

impl Logits {
    pub fn best_tokens(&self) -> Result<Vec<u32>> {
        if self.is_tuned {
            return self.map_rows(|_, row| Ok(largest(row, 1)?[0].0));
        }
        let best = self.values.argmax_keepdim(1)?;
        ensure_finite(self.values.gather(&best, 1)?.sum_all()?.to_scalar()?)?;
        Ok(best.flatten_all()?.to_vec1()?)
    }

    /// The log-probability of one given token in each row.
    pub fn log_probs_of(&self, tokens: &[u32]) -> Result<Vec<f32>> {
        if self.is_tuned {
            return self.map_rows(|index, row| Ok(log_softmax(row)?(row[tokens[index] as usize])));
        }
        let tokens = Tensor::new(tokens, self.values.device())?.unsqueeze(1)?;
        Ok(self.plain_log_probs()?.gather(&tokens, 1)?.flatten_all()?.to_vec1()?)
    }

    /// For each row, the log-probability of each of the same `tokens`.
    pub fn log_probs_among(&self, tokens: &[u32]) -> Result<Vec<Vec<f32>>> {
        if self.is_tuned {
            return self.map_rows(|_, row| {
                let log_prob = log_softmax(row)?;
                Ok(tokens.iter().map(|&token| log_prob(row[token as usize])).collect())
            });
        }
        Ok(self.plain_log_probs()?.index_select(&Tensor::new(tokens, self.values.device())?, 1)?.to_vec2()?)
    }

    /// Each row's likeliest token, and the log-probability of one given token.
    pub fn predictions(&self, tokens: &[u32]) -> Result<Vec<Prediction>> {
        let best = self.top_candidates(1)?.into_iter().flatten();
        Ok(best.zip(self.log_probs_of(tokens)?).map(|(best, log_prob)| Prediction { best, log_prob }).collect())
    }

    /// The `count` likeliest tokens of each row, best first.
    pub fn top_candidates(&self, count: usize) -> Result<Vec<Vec<Candidate>>> {
        if self.is_tuned {
            return self.map_rows(|_, row| {
                let log_prob = log_softmax(row)?;
                let candidate = |(token, logit)| Candidate { token, log_prob: log_prob(logit) };
                Ok(largest(row, count)?.into_iter().map(candidate).collect())
            });
        }
        // candle's sort keeps a row in a GPU's shared memory, which is too small for a vocabulary.
        let left = self.plain_log_probs()?;
        let (mut tokens, mut log_probs) = (Vec::new(), Vec::new());
        let struck_out = Tensor::full(f32::NEG_INFINITY, (left.dim(0)?, 1), left.device())?.contiguous()?;
        for rank in 0..count {
            tokens.push(left.argmax_keepdim(1)?);
            log_probs.push(left.gather(&tokens[rank], 1)?);
            left.scatter_set(&tokens[rank], &struck_out, 1)?;
        }
        let rows = Tensor::cat(&tokens, 1)?.to_vec2()?.into_iter().zip(Tensor::cat(&log_probs, 1)?.to_vec2()?);
        let candidates = |(tokens, log_probs): (Vec<u32>, Vec<f32>)| {
            let all = tokens.into_iter().zip(log_probs).map(|(token, log_prob)| Candidate { token, log_prob });
            all.take_while(|candidate| candidate.log_prob.is_finite()).collect()
        };
        Ok(rows.map(candidates).collect())
    }

    fn plain_log_probs(&self) -> Result<Tensor> {
        let shifted = self.values.broadcast_sub(&self.values.max_keepdim(1)?)?;
        let log_sums = shifted.exp()?.sum_keepdim(1)?.log()?;
        ensure_finite(log_sums.sum_all()?.to_scalar()?)?;
        Ok(shifted.broadcast_sub(&log_sums)?)
    }

    fn map_rows<T: Send>(&self, map: impl Fn(usize, &[f32]) -> Result<T> + Sync) -> Result<Vec<T>> {
        with_rows(&self.values, |rows| {
            (0..rows.count).into_par_iter().with_min_len(4).map(|index| map(index, rows.row(index))).collect()
        })?
    }
}
