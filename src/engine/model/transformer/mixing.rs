//! Takes a recorded block apart for ALTI+: into its residual, its keys' parts, and the norm that they go through.
//!
//! What does not depend on the tokens belongs to no part, and counts only in the block's output. That is so for the
//! projection's bias, a norm's shift, and a head that is replaced by its mean.

use anyhow::{Context, Result};
use candle_core::Device;

use super::block::{Block, BlockHeads, Residual};
use crate::common::control::Control;
use crate::engine::heads::{Edit, HeadKind, HeadMask};
use crate::engine::kernels::{Finish, Mixing, Parts, add};
use crate::engine::model::body::{BlockRecord, Gating};

impl Block {
    /// `None` if all heads were removed. `mask` is the one that the record was made under.
    pub fn mixing(&self, record: &BlockRecord, mask: &HeadMask, control: &dyn Control) -> Result<Option<Mixing>> {
        let BlockHeads::Some(attending) = &self.heads else { return Ok(None) };
        let (heads, input) = (&attending.heads, &record.input);
        let gating = Gating { positions: 0..input.dim(0)?, mask, donor: None };
        let context = heads.gate(record.context.clone(), [gating].into_iter(), None)?;
        let update = heads.output.forward(&context, Finish::Nothing)?;
        let mut residual = input.to_device(&Device::Cpu)?;
        let (output, norm) = match &self.residual {
            Residual::NormBefore(_) => (add(input, &update)?, None),
            Residual::Sandwich { after, .. } => (add(input, &after.forward(&update)?)?, Some(after.held_at(&update)?)),
            Residual::NormAfter(norm) => {
                let sum = add(input, &update)?;
                let held = norm.held_at(&sum)?;
                residual = held.forward(&residual)?;
                (norm.forward(&sum)?, Some(held))
            }
        };
        let factor = |&head: &usize| mask.get(self.layer.head(head)).map_or(1.0, Edit::factor);
        let parts = Parts {
            weights: record.weights.as_ref().context("attention was not recorded")?,
            values: &record.memory.values(&heads.attention)?,
            factors: &Vec::from_iter(heads.kept.iter().map(factor)),
            projection: &heads.output,
            norm: norm.as_ref(),
            residual: &residual,
            output: &output.to_device(&Device::Cpu)?,
            is_self_attention: self.layer.kind != HeadKind::Cross,
        };
        parts.mixing(control).map(Some)
    }
}
