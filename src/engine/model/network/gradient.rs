//! The loss of translations, as a function of the weights or of the heads' gates.

use anyhow::{Context, Result};
use candle_core::{Tensor, Var};

use super::Network;
use crate::common::control::Control;
use crate::engine::heads::HeadMask;
use crate::engine::kernels::cross_entropy;
use crate::engine::model::body::{Heads, Pass, Source, ToScore};

impl Network {
    /// The derivative of the summed loss of `target` by each head's gate, in grid order. The backend must carry gradients.
    pub fn gate_gradients(
        &self,
        source: &[u32],
        target: &[u32],
        mask: &HeadMask,
        control: &dyn Control,
    ) -> Result<Vec<f32>> {
        let gates: Vec<_> = self.layout().heads().map(|head| f32::from(!mask.contains(head))).collect();
        let gates = Var::new(gates, self.output.linear.device())?;
        let gradients = self.gated_loss(source, target, &gates, control)?.backward()?;
        Ok(gradients.get(&gates).context("the loss does not depend on any head")?.to_vec1()?)
    }

    /// With each head's output multiplied by its entry of `gates`.
    pub fn gated_loss(&self, source: &[u32], target: &[u32], gates: &Tensor, control: &dyn Control) -> Result<Tensor> {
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
        cross_entropy(&self.output.logits(&decoded.output)?, target, 0.0)
    }

    /// The summed loss of some targets after their sources, for training.
    pub fn loss(&self, sentences: &[ToScore<'_>], smoothing: f32, control: &dyn Control) -> Result<Tensor> {
        let targets = Vec::from_iter(sentences.iter().flat_map(|sentence| sentence.target).copied());
        cross_entropy(&self.output.logits(&self.force(sentences, control)?)?, &targets, smoothing)
    }
}
