//! Gemma 2's soft cap on the logits: `cap * tanh(logit / cap)`.
//!
//! The screens bound logits as they are before the cap, but tokens are ranked after it, where rounding can tie two or
//! swap them. So a screen asks which uncapped logits could have given a capped one.

use std::ops::RangeInclusive;

use anyhow::Result;
use candle_core::Tensor;
use rten_simd::functional::simd_map;
use rten_simd::ops::{BitOps, FloatOps, NumOps};
use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_vecmath::Tanh;

use crate::engine::kernels::matrix::{cpu_matrix, with_rows};
use crate::engine::kernels::product::{GROUP, Packed};
use crate::engine::kernels::simd;

/// As a share of the cap, over ten times what a capped logit can be off by.
const ROUNDING: f64 = 1e-5;

/// `None` leaves the logits as they are.
#[derive(Clone, Copy)]
pub struct Cap(pub Option<f32>);

impl Cap {
    pub fn apply(self, logits: Tensor, is_tuned: bool) -> Result<Tensor> {
        let Some(cap) = self.0 else { return Ok(logits) };
        if !is_tuned || logits.track_op() {
            return Ok(((logits / f64::from(cap))?.tanh()? * f64::from(cap))?);
        }
        let mut values = with_rows(&logits, |rows| rows.to_vec())?;
        simd::run(Squash(&mut values, cap));
        cpu_matrix(values, logits.dim(0)?)
    }

    /// Every logit that the cap may have turned into `capped` lies in this range.
    pub fn origins(self, capped: f32) -> RangeInclusive<f32> {
        let Some(cap) = self.0.filter(|_| capped.is_finite()).map(f64::from) else { return capped..=capped };
        let undone = |error: f64| (cap * (f64::from(capped) / cap + error).clamp(-1.0, 1.0).atanh()) as f32;
        undone(-ROUNDING)..=undone(ROUNDING)
    }

    pub fn apply_in_place(self, logits: &mut [f32]) {
        if let Some(cap) = self.0 {
            simd::run(Squash(logits, cap));
        }
    }

    /// Those of one group of tokens after one state, capped.
    pub fn logits_of_group(self, layer: &Packed, state: &[f32], group: usize) -> [f32; GROUP] {
        let mut logits = layer.multiply_group(state, group).0;
        self.apply_in_place(&mut logits);
        logits
    }

    /// The first of a group's likeliest tokens after one state, with its capped logit.
    pub fn best_in_group(self, layer: &Packed, state: &[f32], group: usize) -> (u32, f32) {
        let logits = self.logits_of_group(layer, state, group);
        let tokens = (group * GROUP..layer.outputs).map(|token| token as u32);
        tokens.zip(logits).reduce(first_largest).unwrap_or((0, f32::NAN))
    }
}

/// Of two tokens, each with its logit.
pub fn first_largest(first @ (_, top): (u32, f32), second @ (_, value): (u32, f32)) -> (u32, f32) {
    if value > top { second } else { first }
}

/// Logits that are not finite stay so, since that is how damaged weights are found.
struct Squash<'a>(&'a mut [f32], f32);

impl SimdOp for Squash<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let ops = isa.f32();
        let cap = ops.splat(self.1);
        simd_map(
            ops,
            self.0,
            #[inline(always)]
            |logits| {
                let capped = ops.mul(cap, Tanh {}.eval(isa, ops.div(logits, cap)));
                ops.select(capped, logits, ops.lt(ops.abs(logits), ops.splat(f32::INFINITY)))
            },
        );
    }
}
