//! Changes some heads' outputs in some rows of a batch.

use std::ops::Range;

use anyhow::Result;
use candle_core::Tensor;

use super::Attention;

pub struct Gate<'a> {
    pub rows: Range<usize>,
    /// Among the heads that have weights.
    pub place: usize,
    pub change: Change<'a>,
}

#[derive(Clone, Copy)]
pub enum Change<'a> {
    Zero,
    Scale(f32),
    /// Each row gets these values.
    Replace(&'a [f32]),
}

impl Attention {
    /// `context` has the heads' outputs side by side.
    pub fn gate(&self, context: Tensor, gates: &[Gate<'_>]) -> Result<Tensor> {
        if gates.is_empty() {
            Ok(context)
        } else if self.backend.is_tuned() && !self.carries_gradient(&context) {
            self.gate_values(&context, gates)
        } else {
            self.gate_by_arithmetic(&context, gates)
        }
    }

    fn gate_values(&self, context: &Tensor, gates: &[Gate<'_>]) -> Result<Tensor> {
        let mut values = context.flatten_all()?.to_vec1::<f32>()?;
        for gate in gates {
            for cell in self.cells_of(gate) {
                let output = &mut values[cell * self.head_width..][..self.head_width];
                match gate.change {
                    Change::Zero => output.fill(0.0),
                    Change::Scale(factor) => output.iter_mut().for_each(|value| *value *= factor),
                    Change::Replace(replacement) => output.copy_from_slice(replacement),
                }
            }
        }
        Ok(Tensor::from_vec(values, context.shape(), context.device())?)
    }

    /// For a GPU, or a pass with gradients: a factor for each row and head, and then any replacements added.
    fn gate_by_arithmetic(&self, context: &Tensor, gates: &[Gate<'_>]) -> Result<Tensor> {
        let mut factors = vec![1f32; context.dim(0)? * self.heads];
        let mut replacements = Vec::new();
        for gate in gates {
            for cell in self.cells_of(gate) {
                factors[cell] = if let Change::Scale(factor) = gate.change { factor } else { 0.0 };
                if let Change::Replace(replacement) = gate.change {
                    replacements.resize(context.elem_count(), 0.0);
                    replacements[cell * self.head_width..][..self.head_width].copy_from_slice(replacement);
                }
            }
        }
        let by_head = (context.dim(0)?, self.heads, ());
        let factors = Tensor::from_vec(factors, by_head, context.device())?;
        let scaled = context.reshape(by_head)?.broadcast_mul(&factors)?.flatten_from(1)?;
        if replacements.is_empty() {
            return Ok(scaled);
        }
        Ok((scaled + Tensor::from_vec(replacements, context.shape(), context.device())?)?)
    }

    /// A cell is one head's output in one row.
    fn cells_of(&self, gate: &Gate<'_>) -> impl Iterator<Item = usize> {
        gate.rows.clone().map(|row| row * self.heads + gate.place)
    }
}
