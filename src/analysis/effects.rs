//! What toggling each head alone does to one sentence: an edited head is restored, and any other gets the ablation.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;

use super::trace::Trace;
use crate::common::control::Control;
use crate::engine::decode::ToTranslate;
use crate::engine::heads::{Edit, HeadId, HeadMask};
use crate::engine::model::Recording;
use crate::engine::text::TokenId;

/// For each head, the change in each token's log-probability when the head is toggled from the
/// current mask and the translation is held fixed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Effects(pub BTreeMap<HeadId, Vec<f32>>);

impl Effects {
    pub fn measure(trace: &Trace, heads: &[HeadId], ablation: &Edit, control: &dyn Control) -> Result<Self> {
        let toggled = with_each_toggled(&trace.recording, heads, ablation, |sentences| {
            let held_fixed = sentences.iter().map(|sentence| sentence.scoring(&trace.recording.target));
            trace.setup.model.score(&Vec::from_iter(held_fixed), control)
        })?;
        let changes =
            |after: Vec<f32>| after.iter().zip(&trace.log_probs).map(|(after, before)| after - before).collect();
        Ok(Self(toggled.into_iter().map(|(head, after)| (head, changes(after))).collect()))
    }

    /// The change in the summed log-probability of `tokens`.
    pub fn on(&self, tokens: Range<usize>) -> BTreeMap<HeadId, f64> {
        let sum = |changes: &[f32]| changes[tokens.clone()].iter().copied().map(f64::from).sum();
        self.0.iter().map(|(&head, changes)| (head, sum(changes))).collect()
    }
}

/// [`Effects::on`] for every head to first order, from one backward pass.
pub fn approximate_effects(
    trace: &Trace,
    tokens: Range<usize>,
    ablation: &Edit,
    control: &dyn Control,
) -> Result<BTreeMap<HeadId, f64>> {
    let (network, Recording { source, target, mask, .. }) = (&trace.setup.model.network, &trace.recording);
    let effects = network.gate_effects(source, target, mask, tokens, ablation, control)?;
    Ok(network.layout().heads().zip(effects.into_iter().map(f64::from)).collect())
}

/// The translation that toggling each head would give.
pub fn toggled_translations(
    trace: &Trace,
    heads: &[HeadId],
    ablation: &Edit,
    control: &dyn Control,
) -> Result<BTreeMap<HeadId, Vec<TokenId>>> {
    with_each_toggled(&trace.recording, heads, ablation, |sentences| trace.setup.translate(sentences, control))
}

fn with_each_toggled<T>(
    base: &Recording,
    heads: &[HeadId],
    ablation: &Edit,
    run: impl FnOnce(&[ToTranslate<'_>]) -> Result<Vec<T>>,
) -> Result<BTreeMap<HeadId, T>> {
    let masks: Vec<HeadMask> = heads.iter().map(|&head| base.mask.toggled(&[head], ablation)).collect();
    let answers = run(&masks.iter().map(|mask| ToTranslate::varying(base, mask)).collect::<Vec<_>>())?;
    Ok(heads.iter().copied().zip(answers).collect())
}
