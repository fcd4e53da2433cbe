//! A linear layer's weights, laid out once for the tuned product, which threads share by blocks.

use std::ops::Range;

use anyhow::{Result, ensure};
use candle_core::{Device, Tensor};
use rayon::prelude::*;

use super::Finish;
use super::product::{GROUP, Grouped, Line, Start, multiply_into, set_column};
use super::rows::{Rows, WORTH_SHARING, even_ranges, with_rows};
use super::sparse::SparseRows;

/// A block of this many rows and inputs stays in the level 2 cache beside a strip of weights.
const BLOCK_ROWS: usize = 96;
const BLOCK_INPUTS: usize = 512;
/// Reading the weights from memory takes about as long as multiplying this many rows by them.
const ROWS_PER_READ: usize = 8;

pub(super) struct Packed {
    weights: Vec<Line>,
    pub bias: Vec<Line>,
    pub inputs: usize,
    pub outputs: usize,
}

/// Lets threads write blocks of one output that do not overlap.
struct SharedOutput(*mut f32);

// SAFETY: each block of rows and groups is given to one thread.
unsafe impl Sync for SharedOutput {}

impl Packed {
    pub fn new(weight: Rows<'_>, bias: &[f32]) -> Self {
        let (outputs, inputs) = (weight.count, weight.width);
        let groups = outputs.div_ceil(GROUP);
        let mut packed = Self {
            weights: vec![Line::default(); groups * inputs],
            bias: vec![Line::default(); groups],
            inputs,
            outputs,
        };
        (0..outputs).for_each(|output| set_column(&mut packed.weights, output, weight.row(output)));
        bias.chunks(1).enumerate().for_each(|(output, value)| set_column(&mut packed.bias, output, value));
        packed
    }

    /// From inputs by outputs, as the right side of a product is written.
    pub fn of_right_side(matrix: Rows<'_>) -> Self {
        let (inputs, outputs, groups) = (matrix.count, matrix.width, matrix.width.div_ceil(GROUP));
        let mut weights = vec![Line::default(); groups * inputs];
        for input in 0..inputs {
            let (whole, rest) = matrix.row(input).as_chunks();
            whole.iter().enumerate().for_each(|(group, &line)| weights[group * inputs + input] = Line(line));
            weights[(groups - 1) * inputs + input].0[..rest.len()].copy_from_slice(rest);
        }
        Self { weights, bias: vec![Line::default(); groups], inputs, outputs }
    }

    pub fn check_inputs(&self, x: &Tensor) -> Result<()> {
        ensure!(x.dim(1)? == self.inputs, "a layer of {} inputs was given {}", self.inputs, x.dim(1)?);
        Ok(())
    }

    /// Row after row, with no padding.
    pub fn product(&self, x: Rows<'_>) -> Vec<f32> {
        let padded = self.multiply(x, false, |_, _, _| {});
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
        let (left, mut line) = (Rows { data: row, stride: row.len(), count: 1, width: row.len() }, Line::default());
        // SAFETY: `line` holds the one group of the one row.
        unsafe {
            multiply_into(
                left,
                self.weights_of(&(group..group + 1), 0),
                Start::Bias(&self.bias[group..]),
                line.0.as_mut_ptr(),
                GROUP,
            )
        };
        let outputs = (group * GROUP..self.outputs).map(|output| output as u32).zip(line.0);
        outputs.reduce(|best, other| if other.1 > best.1 { other } else { best }).unwrap_or((0, f32::NAN))
    }

    pub fn forward(&self, x: &Tensor, finish: Finish<'_>, has_many_zeros: bool) -> Result<Tensor> {
        self.check_inputs(x)?;
        let values = with_rows(x, |x| match finish {
            Finish::Nothing => Ok(self.multiply(x, has_many_zeros, |_, _, _| {})),
            Finish::Activate(activation) => {
                Ok(self.multiply(x, has_many_zeros, |_, _, values| activation.apply(values)))
            }
            Finish::Add(other) => with_rows(other, |other| {
                self.multiply(x, has_many_zeros, |row, first, values| {
                    values.iter_mut().zip(&other.row(row)[first..]).for_each(|(value, added)| *value += added);
                })
            }),
        })??;
        Ok(Tensor::from_vec(values, (x.dim(0)?, self.bias.len() * GROUP), &Device::Cpu)?.narrow(1, 0, self.outputs)?)
    }

    /// Rows padded to whole groups. `finish` gets a row's number, a first column, and the values from there.
    pub fn multiply(
        &self,
        x: Rows<'_>,
        has_many_zeros: bool,
        finish: impl Fn(usize, usize, &mut [f32]) + Sync,
    ) -> Vec<f32> {
        let groups = self.bias.len();
        let stride = groups * GROUP;
        let mut values = Vec::with_capacity(x.count * stride);
        let out = &SharedOutput(values.as_mut_ptr());
        let fill = |(rows, groups): (Range<usize>, Range<usize>)| {
            let first = groups.start * GROUP;
            let corner = |row: usize| out.0.wrapping_add(row * stride + first);
            if let Some(sparse) = has_many_zeros.then(|| SparseRows::new(x.slice(rows.clone()))).flatten() {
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
        let shares = ((x.count + ROWS_PER_READ) * self.inputs * stride / WORTH_SHARING).clamp(1, threads);
        let blocks = even_ranges(x.count, BLOCK_ROWS)
            .flat_map(|rows| even_ranges(groups, groups.div_ceil(shares)).map(move |groups| (rows.clone(), groups)));
        if shares == 1 {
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
