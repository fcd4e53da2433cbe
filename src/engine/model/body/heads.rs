//! The heads of one attention block, and the one place where a mask acts on them.

use std::ops::Range;

use anyhow::{Context, Result};
use candle_core::Tensor;

use super::donor::Donor;
use crate::engine::heads::{Edit, HeadMask, LayerId};
use crate::engine::kernels::{Attention, Change, Finish, Gate, Linear};

/// Changes the heads' outputs further, after the masks have.
pub type Hook<'a> = dyn Fn(&Heads, Tensor) -> Result<Tensor> + 'a;

pub struct Heads {
    pub layer: LayerId,
    /// The grid's number for each head that has weights.
    pub kept: Vec<usize>,
    pub attention: Attention,
    pub output: Linear,
}

/// The next rows of a batch, which belong to one sequence, and what edits them.
pub struct Gating<'a> {
    pub positions: Range<usize>,
    pub mask: &'a HeadMask,
    pub donor: Option<&'a Donor>,
}

impl Heads {
    /// `context` has the heads' outputs side by side.
    pub fn gate<'m>(
        &self,
        context: Tensor,
        sequences: impl Iterator<Item = Gating<'m>>,
        hook: Option<&Hook<'_>>,
    ) -> Result<Tensor> {
        let mut gates = Vec::new();
        let mut first = 0;
        for sequence in sequences {
            let rows = first..first + sequence.positions.len();
            first = rows.end;
            for (head, edit) in sequence.mask.within(self.layer) {
                // A removed head has nothing to edit.
                if let Ok(place) = self.kept.binary_search(&head) {
                    self.add_gates(&mut gates, edit, place, rows.clone(), &sequence)?;
                }
            }
        }
        let context = self.attention.gate(context, &gates)?;
        if let Some(hook) = hook { hook(self, context) } else { Ok(context) }
    }

    /// The places of the heads whose output [`Heads::gate`] overwrites in every row.
    pub fn overwritten_by(&self, mask: &HeadMask) -> Vec<usize> {
        let overwritten = mask.within(self.layer).filter(|(_, edit)| matches!(edit, Edit::Zero | Edit::Mean(_)));
        overwritten.filter_map(|(head, _)| self.kept.binary_search(&head).ok()).collect()
    }

    /// `place` is the head's among those that have weights, and `rows` are the sequence's in the batch.
    fn add_gates<'m>(
        &self,
        gates: &mut Vec<Gate<'m>>,
        edit: &'m Edit,
        place: usize,
        rows: Range<usize>,
        sequence: &Gating<'m>,
    ) -> Result<()> {
        let own_part = |of_layer: &'m [f32]| of_layer.chunks_exact(self.attention.head_width).nth(place);
        match edit {
            Edit::Zero => gates.push(Gate { rows, place, change: Change::Zero }),
            Edit::Scale(factor) => gates.push(Gate { rows, place, change: Change::Scale(factor.get()) }),
            Edit::Mean(means) => {
                let mean = means.as_ref().and_then(|means| own_part(means.by_layer.get(&self.layer)?));
                let change = Change::Replace(mean.context("the heads' means have not been measured")?);
                gates.push(Gate { rows, place, change });
            }
            Edit::Patch(patch) => {
                let donor = sequence.donor;
                let donor =
                    donor.context("a head can be patched only in a contrastive set, from a counterfactual source")?;
                for (row, position) in rows.zip(sequence.positions.clone()) {
                    let is_patched = patch.position.is_none_or(|only| only == position);
                    if is_patched && let Some(output) = donor.outputs(self.layer, position).and_then(own_part) {
                        gates.push(Gate { rows: row..row + 1, place, change: Change::Replace(output) });
                    }
                }
            }
        }
        Ok(())
    }

    /// Heads x keys: the length of each value after its head's slice of the output projection.
    pub fn value_norms(&self, values: &Tensor) -> Result<Tensor> {
        let (width, head_width) = (values.dim(1)?, self.attention.head_width);
        let bias = self.output.forward(&values.narrow(0, 0, 1)?.zeros_like()?, Finish::Nothing)?;
        let mut norms = Vec::new();
        for first in (0..width).step_by(head_width) {
            let alone = values.narrow(1, first, head_width)?.pad_with_zeros(1, first, width - first - head_width)?;
            let projected = self.output.forward(&alone.contiguous()?, Finish::Nothing)?;
            norms.push(projected.broadcast_sub(&bias)?.sqr()?.sum(1)?.sqrt()?);
        }
        Ok(Tensor::stack(&norms, 0)?)
    }
}
