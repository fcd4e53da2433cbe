//! An LSTM layer over some steps, with PyTorch's order of gates.

use std::sync::Arc;

use anyhow::Result;
use candle_core::{Device, Tensor};
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_vecmath::{Sigmoid, Tanh};

use super::gradient::{matrix, outer_sum, with_gradient};
use super::packed::Packed;
use super::product::GROUP;
use super::rows::{Rows, with_rows};
use super::{Finish, Linear, simd};

pub struct LstmCell {
    /// With both of PyTorch's biases.
    pub input: Linear,
    pub recurrent: Linear,
}

impl LstmCell {
    pub fn width(&self) -> usize {
        self.input.outputs() / 4
    }

    /// `x` is laid out step after step, with `counts` rows each, which never grow: a step continues the first rows of the one before.
    /// Gives the state after every row. A row of state is the output and then the cell.
    pub fn run(&self, x: &Tensor, counts: &[usize], initial: &Tensor) -> Result<Tensor> {
        let (projected, width) = (self.input.forward(x, Finish::Nothing)?, self.width());
        // Whole groups are whole vectors on every machine.
        match self.recurrent.packed().filter(|_| width.is_multiple_of(GROUP)) {
            Some(recurrent) => self.tuned(recurrent, &projected, counts, initial),
            None => self.plain(&projected, counts, initial),
        }
    }

    pub fn output(&self, state: &Tensor) -> Result<Tensor> {
        Ok(state.narrow(1, 0, self.width())?)
    }

    fn plain(&self, projected: &Tensor, counts: &[usize], initial: &Tensor) -> Result<Tensor> {
        let (mut states, mut first) = (vec![initial.clone()], 0);
        for &count in counts {
            let state = states[states.len() - 1].narrow(0, 0, count)?;
            let gates = (self.recurrent.forward(&self.output(&state)?, Finish::Nothing)?
                + projected.narrow(0, first, count)?)?
            .chunk(4, 1)?;
            let open = |gate: usize| candle_nn::ops::sigmoid(&gates[gate].contiguous()?);
            let cells =
                ((open(1)? * state.narrow(1, self.width(), self.width())?)? + (open(0)? * gates[2].tanh()?)?)?;
            states.push(Tensor::cat(&[(open(3)? * cells.tanh()?)?, cells], 1)?.contiguous()?);
            first += count;
        }
        Ok(Tensor::cat(&states[1..], 0)?)
    }

    fn tuned(&self, recurrent: &Packed, projected: &Tensor, counts: &[usize], initial: &Tensor) -> Result<Tensor> {
        let (width, rows, learning) = (self.width(), projected.dim(0)?, self.recurrent.learning());
        let (mut states, mut tape) = (vec![0.0; rows * 2 * width], Tape::default());
        let mut pass = |projected: Rows<'_>, initial: Rows<'_>| {
            let (mut first, mut before) = (0, None);
            for &count in counts {
                let (done, free) = states.split_at_mut(first * 2 * width);
                let last = before
                    .map_or(initial, |before: usize| Rows::dense(&done[before * 2 * width..], 2 * width))
                    .slice(0..count);
                let mut gates = recurrent.multiply(last.columns(0..width), false, |row, column, values| {
                    values
                        .iter_mut()
                        .zip(&projected.row(first + row)[column..])
                        .for_each(|(value, added)| *value += added);
                });
                let mut squashed = vec![0.0; count * width];
                simd::run(Update {
                    gates: &mut gates,
                    cells: last.columns(width..2 * width),
                    states: free,
                    squashed: &mut squashed,
                });
                if learning.is_some() {
                    tape.gates.extend(gates);
                    tape.squashed.extend(squashed);
                    tape.before.extend(last.to_vec());
                }
                (first, before) = (first + count, Some(first));
            }
        };
        with_rows(projected, |projected| with_rows(initial, |initial| pass(projected, initial)))??;
        let Some(learning) = learning else { return matrix(states, rows) };
        let (counts, backward, initial_rows) = (counts.to_vec(), learning.backward.clone(), initial.dim(0)?);
        let inputs = Vec::from_iter([projected, initial].into_iter().chain(&learning.parameters));
        with_gradient(states, (rows, 2 * width), &inputs, move |gradient| {
            with_rows(gradient, |gradient| tape.backward(gradient, &counts, initial_rows, &backward))?
        })
    }
}

/// The tuned form reads views where they lie, and stays on this thread.
pub fn add(x: &Tensor, update: &Tensor) -> Result<Tensor> {
    if !x.device().is_cpu() || x.track_op() || update.track_op() {
        return Ok((x + update)?);
    }
    let mut sums = Vec::with_capacity(x.elem_count());
    with_rows(x, |x| {
        with_rows(update, |update| {
            (0..x.count).for_each(|row| sums.extend(x.row(row).iter().zip(update.row(row)).map(|(a, b)| a + b)))
        })
    })??;
    Ok(Tensor::from_vec(sums, x.shape(), &Device::Cpu)?)
}

/// Opens the gates where they lie, and writes the new states and the tanh of their cells.
struct Update<'a> {
    gates: &'a mut [f32],
    cells: Rows<'a>,
    states: &'a mut [f32],
    squashed: &'a mut [f32],
}

impl SimdOp for Update<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let (ops, width) = (isa.f32(), self.cells.width);
        let rows = self
            .gates
            .chunks_exact_mut(4 * width)
            .zip(self.states.chunks_exact_mut(2 * width))
            .zip(self.squashed.chunks_exact_mut(width));
        for (row, ((gates, state), squashed)) in rows.enumerate() {
            for at in (0..width).step_by(ops.len()) {
                let input = Sigmoid {}.eval(isa, ops.load(&gates[at..]));
                let forget = Sigmoid {}.eval(isa, ops.load(&gates[width + at..]));
                let candidate = Tanh {}.eval(isa, ops.load(&gates[2 * width + at..]));
                let output = Sigmoid {}.eval(isa, ops.load(&gates[3 * width + at..]));
                let cell = ops.mul_add(forget, ops.load(&self.cells.row(row)[at..]), ops.mul(input, candidate));
                let tanh = Tanh {}.eval(isa, cell);
                ops.store(ops.mul(output, tanh), &mut state[at..]);
                ops.store(cell, &mut state[width + at..]);
                ops.store(tanh, &mut squashed[at..]);
                for (gate, opened) in [input, forget, candidate, output].into_iter().enumerate() {
                    ops.store(opened, &mut gates[gate * width + at..]);
                }
            }
        }
    }
}

/// What the backward pass needs of each row: the opened gates, the tanh of the cell, and the state before.
#[derive(Default)]
struct Tape {
    gates: Vec<f32>,
    squashed: Vec<f32>,
    before: Vec<f32>,
}

impl Tape {
    /// For the projected inputs, the initial state and the recurrent weights.
    fn backward(
        &self,
        gradient: Rows<'_>,
        counts: &[usize],
        initial_rows: usize,
        recurrent: &Arc<Packed>,
    ) -> Result<Vec<Option<Tensor>>> {
        let width = gradient.width / 2;
        let (mut of_gates, mut carried, mut first) =
            (vec![0.0; self.gates.len()], vec![0.0; initial_rows * 2 * width], gradient.count);
        for &count in counts.iter().rev() {
            first -= count;
            let slopes = &mut of_gates[first * 4 * width..][..count * 4 * width];
            for ((row, slopes), carried) in
                (first..).zip(slopes.chunks_exact_mut(4 * width)).zip(carried.chunks_exact_mut(2 * width))
            {
                carried.iter_mut().zip(gradient.row(row)).for_each(|(carried, own)| *carried += own);
                self.undo_row(row, carried, slopes);
            }
            let of_outputs = recurrent.product(Rows::dense(slopes, 4 * width));
            carried
                .chunks_exact_mut(2 * width)
                .zip(of_outputs.chunks_exact(width))
                .for_each(|(carried, output)| carried[..width].copy_from_slice(output));
        }
        let of_weights =
            outer_sum(Rows::dense(&of_gates, 4 * width), Rows::dense(&self.before, 2 * width).columns(0..width));
        [(of_gates, gradient.count), (carried, initial_rows), (of_weights, 4 * width)]
            .into_iter()
            .map(|(values, rows)| matrix(values, rows).map(Some))
            .collect()
    }

    /// From the gradient of a state, those of its gates, and in its place that of the cell before.
    fn undo_row(&self, row: usize, of_state: &mut [f32], of_gates: &mut [f32]) {
        let width = of_state.len() / 2;
        let [input, forget, candidate, output] =
            [0, 1, 2, 3].map(|gate| &self.gates[(4 * row + gate) * width..][..width]);
        let (squashed, before) =
            (&self.squashed[row * width..][..width], &self.before[(2 * row + 1) * width..][..width]);
        let (of_output, of_cell) = of_state.split_at_mut(width);
        let (first_two, last_two) = of_gates.split_at_mut(2 * width);
        let ((to_input, to_forget), (to_candidate, to_output)) =
            (first_two.split_at_mut(width), last_two.split_at_mut(width));
        let (of_cell, to_forget, to_output) = (&mut of_cell[..width], &mut to_forget[..width], &mut to_output[..width]);
        for at in 0..width {
            let cell = of_cell[at] + of_output[at] * output[at] * (1.0 - squashed[at] * squashed[at]);
            to_input[at] = cell * candidate[at] * input[at] * (1.0 - input[at]);
            to_forget[at] = cell * before[at] * forget[at] * (1.0 - forget[at]);
            to_candidate[at] = cell * input[at] * (1.0 - candidate[at] * candidate[at]);
            to_output[at] = of_output[at] * squashed[at] * output[at] * (1.0 - output[at]);
            of_cell[at] = cell * forget[at];
        }
    }
}
