//! One side of a comparison is mostly the model's own translation, whose trace and effects the grid has already.

use std::sync::Arc;

use anyhow::Result;

use crate::analysis::effects::Effects;
use crate::analysis::trace::Trace;
use crate::common::control::Control;
use crate::engine::heads::{Edit, HeadId, HeadMask};
use crate::engine::text::TokenId;

/// It must be of the comparison's setup, source and ablation. It saves time, and changes no result.
#[derive(Clone, Default)]
pub struct Known {
    pub trace: Option<Arc<Trace>>,
    /// On that trace, of as many heads as have been measured.
    pub effects: Effects,
}

impl Known {
    /// Of `tokens` as a translation of the source of `other`.
    pub(super) fn trace_of(
        &self,
        other: &Trace,
        tokens: &[TokenId],
        mask: &HeadMask,
        control: &dyn Control,
    ) -> Result<Arc<Trace>> {
        match self.matching(tokens, mask) {
            Some(trace) => Ok(trace.clone()),
            None => Trace::new(&other.setup, other.source.clone(), tokens, mask, control).map(Arc::new),
        }
    }

    /// As [`Effects::measure`], which it calls only for the heads that it lacks.
    pub(super) fn effects_on(
        &self,
        trace: &Trace,
        heads: &[HeadId],
        ablation: &Edit,
        control: &dyn Control,
    ) -> Result<Effects> {
        if self.matching(&trace.recording.target, trace.mask()).is_none() {
            return Effects::measure(trace, heads, ablation, control);
        }
        let (known, missing): (Vec<_>, Vec<_>) = heads.iter().partition(|&head| self.effects.0.contains_key(head));
        let mut effects = Effects::measure(trace, &missing, ablation, control)?;
        effects.0.extend(known.into_iter().map(|head: HeadId| (head, self.effects.0[&head].clone())));
        Ok(effects)
    }

    fn matching(&self, tokens: &[TokenId], mask: &HeadMask) -> Option<&Arc<Trace>> {
        self.trace.as_ref().filter(|trace| trace.recording.target == tokens && trace.mask() == mask)
    }
}
