//! The loss of translations, as a function of the weights or of the heads' gates.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use candle_core::{Tensor, Var};

use super::Network;
use crate::common::control::Control;
use crate::engine::heads::HeadMask;
use crate::engine::kernels::{cross_entropy, rows_of};
use crate::engine::model::body::{Heads, Pass, Source, ToScore};

impl Network {
    /// The derivative of the summed loss of `target` by each head's gate, in grid order.
    pub fn gate_gradients(
        &self,
        source: &[u32],
        target: &[u32],
        mask: &HeadMask,
        control: &dyn Control,
    ) -> Result<Vec<f32>> {
        self.gate_gradients_after(source, target, 0, mask, control)
    }

    /// For each head in grid order: to first order, how toggling it changes the summed log-probability of `target[tokens]`.
    pub fn gate_effects(
        &self,
        source: &[u32],
        target: &[u32],
        mask: &HeadMask,
        tokens: Range<usize>,
        control: &dyn Control,
    ) -> Result<Vec<f32>> {
        ensure!(!self.layout.is_cross_only, "the effect of an LSTM's one head is measured, not estimated");
        ensure!(tokens.end <= target.len(), "the translation has only {} tokens", target.len());
        if tokens.is_empty() {
            return Ok(vec![0.0; self.layout.heads().count()]);
        }
        // Later tokens cannot affect these.
        let slopes = self.gate_gradients_after(source, &target[..tokens.end], tokens.start, mask, control)?;
        // The log-probability is minus the loss. Masking moves a gate by -1, and unmasking by +1.
        let effect = |(head, slope): (_, f32)| if mask.contains(head) { -slope } else { slope };
        Ok(self.layout.heads().zip(slopes).map(effect).collect())
    }

    /// The loss leaves out the first `skipped` tokens.
    fn gate_gradients_after(
        &self,
        source: &[u32],
        target: &[u32],
        skipped: usize,
        mask: &HeadMask,
        control: &dyn Control,
    ) -> Result<Vec<f32>> {
        let gates: Vec<_> = self.layout().heads().map(|head| f32::from(!mask.contains(head))).collect();
        let gates = Var::new(gates, self.output.linear.device())?;
        let loss = self.gated_loss(source, target, skipped, &gates, control)?;
        control.proceed()?;
        Ok(loss.backward()?.get(&gates).context("the loss does not depend on any head")?.to_vec1()?)
    }

    /// Of all but the first `skipped` tokens of `target`, with each head's output multiplied by its entry of `gates`.
    pub fn gated_loss(
        &self,
        source: &[u32],
        target: &[u32],
        skipped: usize,
        gates: &Tensor,
        control: &dyn Control,
    ) -> Result<Tensor> {
        let scale = |heads: &Heads, context: Tensor| {
            if gates.elem_count() == 1 {
                return Ok(context.broadcast_mul(gates)?);
            }
            let first = self.layout.heads().take_while(|head| head.layer != heads.layer).count();
            let own_gates = heads.kept.iter().map(|head| (first + head) as u32);
            let by_column = own_gates.flat_map(|gate| std::iter::repeat_n(gate, heads.attention.head_width));
            Ok(context.broadcast_mul(&gates.index_select(&Tensor::from_iter(by_column, gates.device())?, 0)?)?)
        };
        let sentence = ToScore { source: Source::new(source, HeadMask::NONE), target };
        let (_, decoded) = self.teacher_forced(&[sentence], Pass { edit: Some(&scale), ..self.pass(control) })?;
        let states = rows_of(&decoded.output, &(skipped..target.len()))?;
        cross_entropy(&self.output.logits(&states)?, &target[skipped..], 0.0)
    }

    /// The summed loss of some targets after their sources, for training.
    pub fn loss(&self, sentences: &[ToScore<'_>], smoothing: f32, control: &dyn Control) -> Result<Tensor> {
        let targets = Vec::from_iter(sentences.iter().flat_map(|sentence| sentence.target).copied());
        cross_entropy(&self.output.logits(&self.force(sentences, control)?)?, &targets, smoothing)
    }
}
