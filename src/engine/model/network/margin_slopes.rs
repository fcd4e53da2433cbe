//! Every head's effect on a margin, to first order, from one backward pass.

use anyhow::{Context, Result};

use super::Network;
use super::gradient::Direction;
use crate::common::control::Control;
use crate::engine::heads::{Edit, HeadMask};
use crate::engine::model::body::ToScore;

impl Network {
    /// For each head in grid order, the effect of giving it `edit`. A donor must have been recorded whole.
    pub fn margin_slopes(
        &self,
        [correct, rival]: [ToScore<'_>; 2],
        edit: &Edit,
        control: &dyn Control,
    ) -> Result<Vec<f32>> {
        let all_edited = HeadMask::NONE.with(self.layout.heads(), edit);
        let editing = Direction { from: correct.source.mask, to: &all_edited };
        let steps = self.no_steps()?;
        let loss = |sentence| self.moved_loss(sentence, 0, &editing, &steps, control);
        let margin = (loss(rival)? - loss(correct)?)?;
        control.proceed()?;
        Ok(margin.backward()?.get(&steps).context("the margin does not depend on any head")?.to_vec1()?)
    }
}
