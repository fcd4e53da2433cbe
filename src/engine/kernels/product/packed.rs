//! A linear layer's weights, laid out once for the tuned product, which threads share by blocks.

use std::ops::Range;

use anyhow::{Result, ensure};
use candle_core::{Device, Tensor};
use rayon::prelude::*;

use super::sparse::SparseRows;
use super::{GROUP, Grouped, Line, Start, multiply_into, set_column};
use crate::engine::kernels::matrix::{Rows, WORTH_SHARING, cpu_matrix, even_ranges, with_rows};

/// A block of this many rows and inputs stays in the level 2 cache beside a strip of weights.
const BLOCK_ROWS: usize = 96;
const BLOCK_INPUTS: usize = 512;
/// Reading the weights from memory takes about as long as multiplying this many rows by them.
const ROWS_PER_READ: usize = 8;

pub struct Packed {
    weights: Vec<Line>,
    pub bias: Vec<Line>,
    pub inputs: usize,
    pub outputs: usize,
}

/// How many of the left side's values are expected to be zero.
#[derive(Clone, Copy, PartialEq)]
pub enum Zeros {
    Few,
    Many,
}

/// Lets threads write blocks of one output that do not overlap.
struct SharedOutput(*mut f32);

// SAFETY: each block of rows and groups is given to one thread.
unsafe impl Sync for SharedOutput {}

impl Packed {
    /// From outputs by inputs, as checkpoints store a layer.
    pub fn new(weight: Rows<'_>, bias: &[f32]) -> Self {
        let mut packed = Self::zeros(weight.width, weight.count);
        for output in 0..packed.outputs {
            set_column(&mut packed.weights, output, weight.row(output));
        }
        for (output, value) in bias.chunks(1).enumerate() {
            set_column(&mut packed.bias, output, value);
        }
        packed
    }

    /// From inputs by outputs, as the right side of a product is written.
    pub fn of_right_side(matrix: Rows<'_>) -> Self {
        let mut packed = Self::zeros(matrix.count, matrix.width);
        let (inputs, groups) = (packed.inputs, packed.groups());
        for input in 0..inputs {
            let (whole, rest) = matrix.row(input).as_chunks();
            for (group, &line) in whole.iter().enumerate() {
                packed.weights[group * inputs + input] = Line(line);
            }
            packed.weights[(groups - 1) * inputs + input].0[..rest.len()].copy_from_slice(rest);
        }
        packed
    }

    fn zeros(inputs: usize, outputs: usize) -> Self {
        let groups = outputs.div_ceil(GROUP);
        Self { weights: vec![Line::default(); groups * inputs], bias: vec![Line::default(); groups], inputs, outputs }
    }

    pub fn check_inputs(&self, x: &Tensor) -> Result<()> {
        ensure!(x.dim(1)? == self.inputs, "a layer of {} inputs was given {}", self.inputs, x.dim(1)?);
        Ok(())
    }

    /// Row after row, with no padding.
    pub fn product(&self, x: Rows<'_>) -> Vec<f32> {
        let padded = self.multiply(x, Zeros::Few, |_, _, _| {});
        if self.outputs.is_multiple_of(GROUP) {
            padded
        } else {
            Rows::dense(&padded, self.groups() * GROUP).columns(0..self.outputs).to_vec()
        }
    }

    pub fn groups(&self) -> usize {
        self.bias.len()
    }

    /// One line for each input.
    pub fn group(&self, group: usize) -> &[Line] {
        &self.weights[group * self.inputs..][..self.inputs]
    }

    pub fn rows(&self, outputs: &[u32]) -> Result<Tensor> {
        let mut values = Vec::with_capacity(outputs.len() * self.inputs);
        for output in outputs.iter().map(|&output| output as usize) {
            values.extend(self.group(output / GROUP).iter().map(|line| line.0[output % GROUP]));
        }
        Ok(Tensor::from_vec(values, (outputs.len(), self.inputs), &Device::Cpu)?)
    }

    fn weights_of(&self, groups: &Range<usize>, first_input: usize) -> Grouped<'_> {
        let lines = &self.weights[groups.start * self.inputs + first_input..];
        Grouped { lines, groups: groups.len(), group_stride: self.inputs, row_stride: 1 }
    }

    /// The first of a group's largest outputs for one row, with its value.
    pub fn best_in_group(&self, row: &[f32], group: usize) -> (u32, f32) {
        let weights = self.weights_of(&(group..group + 1), 0);
        let start = Start::Bias(&self.bias[group..]);
        let mut line = Line::default();
        // SAFETY: `line` holds the one group of the one row.
        unsafe { multiply_into(Rows::dense(row, row.len()), weights, start, line.0.as_mut_ptr(), GROUP) };
        let outputs = (group * GROUP..self.outputs).map(|output| output as u32).zip(line.0);
        outputs.reduce(first_largest).unwrap_or((0, f32::NAN))
    }

    /// Rows padded to whole groups. `finish` gets a row's number, a first column, and the values from there.
    pub fn multiply(&self, x: Rows<'_>, zeros: Zeros, finish: impl Fn(usize, usize, &mut [f32]) + Sync) -> Vec<f32> {
        let groups = self.groups();
        let stride = groups * GROUP;
        let mut values = Vec::with_capacity(x.count * stride);
        let out = &SharedOutput(values.as_mut_ptr());
        let fill = |(rows, groups): (Range<usize>, Range<usize>)| {
            let first = groups.start * GROUP;
            let corner = |row: usize| out.0.wrapping_add(row * stride + first);
            if let Some(sparse) = (zeros == Zeros::Many).then(|| SparseRows::new(x.slice(rows.clone()))).flatten() {
                sparse.multiply(self.weights_of(&groups, 0), &self.bias[groups.clone()], |row, group, line| {
                    // SAFETY: the group lies inside this block of `values`.
                    unsafe { corner(rows.start + row).add(group * GROUP).cast::<[f32; GROUP]>().write(line.0) }
                });
            } else {
                for inputs in even_ranges(self.inputs, BLOCK_INPUTS) {
                    let weights = self.weights_of(&groups, inputs.start);
                    let start = if inputs.start == 0 { Start::Bias(&self.bias[groups.clone()]) } else { Start::Output };
                    // SAFETY: the block lies inside `values`, and the first round initialises it.
                    unsafe {
                        multiply_into(x.slice(rows.clone()).columns(inputs), weights, start, corner(rows.start), stride)
                    };
                }
            }
            for row in rows {
                // SAFETY: this thread has just written these values.
                finish(row, first, unsafe { std::slice::from_raw_parts_mut(corner(row), groups.len() * GROUP) });
            }
        };

        let threads = rayon::current_num_threads();
        let threads_worth_using = ((x.count + ROWS_PER_READ) * self.inputs * stride / WORTH_SHARING).clamp(1, threads);
        let blocks = even_ranges(x.count, BLOCK_ROWS).flat_map(|rows| {
            even_ranges(groups, groups.div_ceil(threads_worth_using)).map(move |groups| (rows.clone(), groups))
        });
        if threads_worth_using == 1 {
            blocks.for_each(fill);
        } else {
            blocks.collect::<Vec<_>>().into_par_iter().for_each(fill);
        }
        assert!(self.inputs > 0, "a layer without inputs leaves its output unwritten");
        // SAFETY: the blocks cover every row and group.
        unsafe { values.set_len(x.count * stride) };
        values
    }
}

/// Of two outputs, each with its value.
pub fn first_largest(first @ (_, top): (u32, f32), second @ (_, value): (u32, f32)) -> (u32, f32) {
    if value > top { second } else { first }
}

/// The sum of the outer products of the rows of `a` and `b`, which is the gradient of a layer's weights.
pub fn outer_sum(a: Rows<'_>, b: Rows<'_>) -> Vec<f32> {
    if a.width > b.width {
        return Rows::dense(&outer_sum(b, a), a.width).transposed();
    }
    Packed::of_right_side(b).product(Rows::dense(&a.transposed(), a.count))
}

/// The product of two CPU matrices, with no gradient. `b` may be the transposed view of one.
pub fn product(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    let packed = if b.is_contiguous() {
        with_rows(b, Packed::of_right_side)?
    } else {
        with_rows(&b.t()?, |rows| Packed::new(rows, &[]))?
    };
    cpu_matrix(with_rows(a, |a| packed.product(a))?, a.dim(0)?)
}
