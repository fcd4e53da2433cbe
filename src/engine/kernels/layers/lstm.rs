//! An LSTM layer over some steps, with PyTorch's order of gates.

use anyhow::Result;
use candle_core::Tensor;
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_vecmath::{Sigmoid, Tanh};

use super::linear::{Finish, Linear};
use crate::engine::kernels::matrix::{Rows, add_to, consecutive, cpu_matrix, join_rows, rows_of, with_both, with_rows};
use crate::engine::kernels::product::{GROUP, Packed, Zeros, outer_sum};
use crate::engine::kernels::simd;
use crate::engine::kernels::training::{Gradients, with_gradient};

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
        let projected = self.input.forward(x, Finish::Nothing)?;
        let width = self.width();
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
        let mut states = vec![initial.clone()];
        for rows in consecutive(counts.iter().copied()) {
            let state = states[states.len() - 1].narrow(0, 0, rows.len())?;
            let recurrent = self.recurrent.forward(&self.output(&state)?, Finish::Nothing)?;
            let gates = (recurrent + rows_of(projected, &rows)?)?.chunk(4, 1)?;
            let [input, forget, output] = [0, 1, 3].map(|gate| candle_nn::ops::sigmoid(&gates[gate].contiguous()?));
            let cells = ((forget? * state.narrow(1, self.width(), self.width())?)? + (input? * gates[2].tanh()?)?)?;
            states.push(Tensor::cat(&[(output? * cells.tanh()?)?, cells], 1)?.contiguous()?);
        }
        join_rows(&states[1..])
    }

    fn tuned(&self, recurrent: &Packed, projected: &Tensor, counts: &[usize], initial: &Tensor) -> Result<Tensor> {
        let (rows, width) = (projected.dim(0)?, self.width());
        let learning = self.recurrent.learning();
        let mut states = vec![0.0; rows * 2 * width];
        let mut tape = Tape::default();
        with_both(projected, initial, |projected, initial| {
            let mut previous_start = None;
            for step in consecutive(counts.iter().copied()) {
                let (done, free) = states.split_at_mut(step.start * 2 * width);
                let rows_from = |start: usize| Rows::dense(&done[start * 2 * width..], 2 * width);
                let last = previous_start.map_or(initial, rows_from).slice(0..step.len());
                let mut gates = recurrent.multiply(last.columns(0..width), Zeros::Few, |row, column, values| {
                    add_to(values, &projected.row(step.start + row)[column..]);
                });
                let mut squashed = vec![0.0; step.len() * width];
                let cells = last.columns(width..2 * width);
                simd::run(Update { gates: &mut gates, cells, states: free, squashed: &mut squashed });
                if learning.is_some() {
                    tape.gates.extend(gates);
                    tape.squashed.extend(squashed);
                    tape.before.extend(last.to_vec());
                }
                previous_start = Some(step.start);
            }
        })?;
        let Some(learning) = learning else { return cpu_matrix(states, rows) };
        let counts = counts.to_vec();
        let backward = learning.backward.clone();
        let initial_rows = initial.dim(0)?;
        let inputs = Vec::from_iter([projected, initial].into_iter().chain(&learning.parameters));
        with_gradient(states, (rows, 2 * width), &inputs, move |gradient| {
            with_rows(gradient, |gradient| tape.backward(gradient, &counts, initial_rows, &backward))?
        })
    }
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
        let ops = isa.f32();
        let width = self.cells.width;
        let gates = self.gates.chunks_exact_mut(4 * width);
        let rows = gates.zip(self.states.chunks_exact_mut(2 * width)).zip(self.squashed.chunks_exact_mut(width));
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
    /// The gradients of the projected inputs, the initial state and the recurrent weights.
    fn backward(
        &self,
        gradient: Rows<'_>,
        counts: &[usize],
        initial_rows: usize,
        recurrent: &Packed,
    ) -> Result<Gradients> {
        let width = gradient.width / 2;
        let mut of_gates = vec![0.0; self.gates.len()];
        let mut of_states = vec![0.0; initial_rows * 2 * width];
        let mut first = gradient.count;
        for &count in counts.iter().rev() {
            first -= count;
            let slopes = &mut of_gates[first * 4 * width..][..count * 4 * width];
            let rows = slopes.chunks_exact_mut(4 * width).zip(of_states.chunks_exact_mut(2 * width));
            for (row, (slopes, of_state)) in (first..).zip(rows) {
                add_to(of_state, gradient.row(row));
                self.undo_row(row, of_state, slopes);
            }
            let of_outputs = recurrent.product(Rows::dense(slopes, 4 * width));
            for (of_state, of_output) in of_states.chunks_exact_mut(2 * width).zip(of_outputs.chunks_exact(width)) {
                of_state[..width].copy_from_slice(of_output);
            }
        }
        let outputs_before = Rows::dense(&self.before, 2 * width).columns(0..width);
        let of_weights = outer_sum(Rows::dense(&of_gates, 4 * width), outputs_before);
        let all = [(of_gates, gradient.count), (of_states, initial_rows), (of_weights, 4 * width)];
        all.into_iter().map(|(values, rows)| cpu_matrix(values, rows).map(Some)).collect()
    }

    /// From the gradient of a state, those of its gates, and in its place that of the cell before.
    fn undo_row(&self, row: usize, of_state: &mut [f32], of_gates: &mut [f32]) {
        let width = of_state.len() / 2;
        let [input, forget, candidate, output] =
            [0, 1, 2, 3].map(|gate| &self.gates[(4 * row + gate) * width..][..width]);
        let squashed = &self.squashed[row * width..][..width];
        let before = &self.before[(2 * row + 1) * width..][..width];
        let (of_output, of_cell) = of_state.split_at_mut(width);
        let (first_two, last_two) = of_gates.split_at_mut(2 * width);
        let (to_input, to_forget) = first_two.split_at_mut(width);
        let (to_candidate, to_output) = last_two.split_at_mut(width);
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
