//! The loss of translations, as a function of the weights or of the heads' outputs.
//!
//! Each head's output is given a direction to move in, and a step of length 0 along it. The loss's derivative by that
//! step is, to first order, what the whole move would cost. So one backward pass tries every head.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use candle_core::{DType, Tensor, Var};

use super::Network;
use crate::common::control::Control;
use crate::engine::heads::{Edit, HeadKind, HeadMask};
use crate::engine::kernels::{cross_entropy, rows_of};
use crate::engine::model::body::{Gating, Heads, Pass, Source, ToScore};

/// For each head: from its output under one mask to its output under another.
pub(super) struct Direction<'a> {
    pub from: &'a HeadMask,
    pub to: &'a HeadMask,
}

impl Network {
    /// In grid order, the derivative of the summed loss of `target` by each head's gate, which is 0 where the head has
    /// the `ablation`, and 1 where it gives its own output, as `mask` scales it.
    pub fn gate_gradients(
        &self,
        source: &[u32],
        target: &[u32],
        mask: &HeadMask,
        ablation: &Edit,
        control: &dyn Control,
    ) -> Result<Vec<f32>> {
        let scaled = mask.edits().filter(|(_, edit)| matches!(edit, Edit::Scale(_)));
        let open = HeadMask::from_iter(scaled.map(|(head, edit)| (head, edit.clone())));
        let opening = Direction { from: &HeadMask::NONE.with(self.layout.heads(), ablation), to: &open };
        self.slopes(ToScore { source: Source::new(source, mask), target }, 0, &opening, control)
    }

    /// For each head in grid order: to first order, how toggling it changes the summed log-probability of `target[tokens]`.
    /// A head that `mask` edits is restored, and any other gets the `ablation`.
    pub fn gate_effects(
        &self,
        source: &[u32],
        target: &[u32],
        mask: &HeadMask,
        tokens: Range<usize>,
        ablation: &Edit,
        control: &dyn Control,
    ) -> Result<Vec<f32>> {
        ensure!(!self.layout.is_cross_only, "the effect of an LSTM's one head is measured, not estimated");
        ensure!(tokens.end <= target.len(), "the translation has only {} tokens", target.len());
        if tokens.is_empty() {
            return Ok(vec![0.0; self.layout.heads().count()]);
        }
        let unedited = self.layout.heads().filter(|&head| !mask.contains(head));
        let toggling = Direction { from: mask, to: &HeadMask::NONE.with(unedited, ablation) };
        // Later tokens cannot affect these.
        let sentence = ToScore { source: Source::new(source, mask), target: &target[..tokens.end] };
        let slopes = self.slopes(sentence, tokens.start, &toggling, control)?;
        // The log-probability is minus the loss.
        Ok(slopes.into_iter().map(|slope| -slope).collect())
    }

    /// The derivative of the loss along `direction`, for each head. The loss leaves out the first `skipped` tokens.
    fn slopes(
        &self,
        sentence: ToScore<'_>,
        skipped: usize,
        direction: &Direction<'_>,
        control: &dyn Control,
    ) -> Result<Vec<f32>> {
        let steps = self.no_steps()?;
        let loss = self.moved_loss(sentence, skipped, direction, &steps, control)?;
        control.proceed()?;
        Ok(loss.backward()?.get(&steps).context("the loss does not depend on any head")?.to_vec1()?)
    }

    /// A step of 0 for each head, in grid order.
    pub(super) fn no_steps(&self) -> Result<Var> {
        Ok(Var::zeros(self.layout.heads().count(), DType::F32, self.output.linear.device())?)
    }

    /// With each head's output, as the sentence's mask leaves it, moved along `direction` by its entry of `steps`.
    pub(super) fn moved_loss(
        &self,
        ToScore { source, target }: ToScore<'_>,
        skipped: usize,
        direction: &Direction<'_>,
        steps: &Tensor,
        control: &dyn Control,
    ) -> Result<Tensor> {
        let moved = |heads: &Heads, context: Tensor| {
            let end = match heads.layer.kind {
                HeadKind::Encoder => source.tokens.len(),
                HeadKind::Decoder | HeadKind::Cross => self.prompt_rows(source.tokens) + target.len(),
            };
            // A language model's last block has no rows for the prompt.
            let positions = end - context.dim(0)?..end;
            let gating = |mask| Gating { positions: positions.clone(), mask, donor: source.donor };
            let under = |mask, context| heads.gate(context, std::iter::once(gating(mask)), None);
            let way = (under(direction.to, context.detach())? - under(direction.from, context.detach())?)?;
            Ok((under(source.mask, context)? + way.broadcast_mul(&self.by_column(heads, steps)?)?)?)
        };
        // The hook needs the outputs as they were before the mask, so it applies that itself.
        let unmasked = ToScore { source: Source::new(source.tokens, HeadMask::NONE), target };
        let (_, decoded) = self.teacher_forced(&[unmasked], Pass { hook: Some(&moved), ..self.pass(control) })?;
        let states = rows_of(&decoded.output, &(skipped..target.len()))?;
        cross_entropy(&self.output.logits(&states)?, &target[skipped..], 0.0)
    }

    /// From a number for each head of the grid, one for each column of these heads' outputs.
    fn by_column(&self, heads: &Heads, by_head: &Tensor) -> Result<Tensor> {
        if by_head.elem_count() == 1 {
            return Ok(by_head.clone());
        }
        let first = self.layout.heads().take_while(|head| head.layer != heads.layer).count();
        let places = heads.kept.iter().map(|head| (first + head) as u32);
        let repeated = places.flat_map(|place| std::iter::repeat_n(place, heads.attention.head_width));
        Ok(by_head.index_select(&Tensor::from_iter(repeated, by_head.device())?, 0)?)
    }

    /// The summed loss of some targets after their sources, for training.
    pub fn loss(&self, sentences: &[ToScore<'_>], smoothing: f32, control: &dyn Control) -> Result<Tensor> {
        let targets = Vec::from_iter(sentences.iter().flat_map(|sentence| sentence.target).copied());
        cross_entropy(&self.output.logits(&self.force(sentences, control)?)?, &targets, smoothing)
    }
}
