//! A linear layer's weights, laid out once for the tuned product, which threads share by blocks.

use std::borrow::Cow;
use std::ops::Range;

use anyhow::{Result, ensure};
use candle_core::{Device, Tensor};
use rayon::prelude::*;

use super::lines::{AnyLine, Bf16Line, F16Line, widen};
use super::sparse::SparseRows;
use super::{GROUP, Grouped, Line, Start, multiply_into, set_column};
use crate::engine::kernels::matrix::{Rows, WORTH_SHARING, cpu_matrix, even_ranges, with_rows};

/// A block of this many rows and inputs stays in the level 2 cache beside a strip of weights.
const BLOCK_ROWS: usize = 96;
const BLOCK_INPUTS: usize = 512;
/// This many rows stay there whole, so that 16-bit weights can be read in the order that they lie in.
const FEW_ROWS: usize = 32;
/// Reading the weights from memory takes about as long as multiplying this many rows by them.
const ROWS_PER_READ: usize = 8;

pub struct Packed {
    pub(super) weights: Lines,
    pub bias: Vec<Line>,
    pub inputs: usize,
    pub outputs: usize,
}

/// Group after group, with a line for each input.
pub(super) enum Lines {
    F32(Vec<Line>),
    F16(Vec<F16Line>),
    Bf16(Vec<Bf16Line>),
}

/// Evaluates `$body` with the layer's lines, whatever their precision.
macro_rules! with_lines {
    ($layer:expr, |$lines:ident| $body:expr) => {
        match &$layer.weights {
            Lines::F32($lines) => $body,
            Lines::F16($lines) => $body,
            Lines::Bf16($lines) => $body,
        }
    };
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
        let mut lines = vec![Line::default(); weight.count.div_ceil(GROUP) * weight.width];
        for output in 0..weight.count {
            set_column(&mut lines, output, weight.row(output));
        }
        Self::of_lines(Lines::F32(lines), [weight.count, weight.width], bias)
    }

    /// From inputs by outputs, as the right side of a product is written.
    pub fn of_right_side(matrix: Rows<'_>) -> Self {
        let (inputs, groups) = (matrix.count, matrix.width.div_ceil(GROUP));
        let mut lines = vec![Line::default(); groups * inputs];
        for input in 0..inputs {
            let (whole, rest) = matrix.row(input).as_chunks();
            for (group, &line) in whole.iter().enumerate() {
                lines[group * inputs + input] = Line(line);
            }
            lines[(groups - 1) * inputs + input].0[..rest.len()].copy_from_slice(rest);
        }
        Self::of_lines(Lines::F32(lines), [matrix.width, inputs], &[])
    }

    pub(super) fn of_lines(weights: Lines, [outputs, inputs]: [usize; 2], biases: &[f32]) -> Self {
        let mut bias = vec![Line::default(); outputs.div_ceil(GROUP)];
        bytemuck::cast_slice_mut(&mut bias)[..biases.len()].copy_from_slice(biases);
        Self { weights, bias, inputs, outputs }
    }

    pub fn is_float32(&self) -> bool {
        matches!(self.weights, Lines::F32(_))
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
    pub fn group(&self, group: usize) -> Cow<'_, [Line]> {
        if let Lines::F32(lines) = &self.weights {
            return Cow::Borrowed(&lines[group * self.inputs..][..self.inputs]);
        }
        let mut lines = vec![Line::default(); self.inputs];
        self.widen(group, 0..self.inputs, &mut lines, 1);
        Cow::Owned(lines)
    }

    /// Writes a group's lines for some inputs to every `stride`-th line of `out`.
    pub(super) fn widen(&self, group: usize, inputs: Range<usize>, out: &mut [Line], stride: usize) {
        with_lines!(self, |lines| widen(&lines[group * self.inputs..][inputs], out, stride));
    }

    pub fn rows(&self, outputs: &[u32]) -> Result<Tensor> {
        let mut values = Vec::with_capacity(outputs.len() * self.inputs);
        for output in outputs.iter().map(|&output| output as usize) {
            let group = output / GROUP * self.inputs..(output / GROUP + 1) * self.inputs;
            with_lines!(self, |lines| values.extend(lines[group].iter().map(|line| line.value(output % GROUP))));
        }
        Ok(Tensor::from_vec(values, (outputs.len(), self.inputs), &Device::Cpu)?)
    }

    fn part<'a, L>(&self, lines: &'a [L], groups: &Range<usize>, first_input: usize) -> Grouped<'a, L> {
        let lines = &lines[groups.start * self.inputs + first_input..];
        Grouped { lines, groups: groups.len(), group_stride: self.inputs, row_stride: 1 }
    }

    /// One group of one row's outputs.
    pub fn multiply_group(&self, row: &[f32], group: usize) -> Line {
        let mut line = Line::default();
        let (row, groups) = (Rows::dense(row, row.len()), group..group + 1);
        let (start, out) = (Start::Bias(&self.bias[group..]), line.0.as_mut_ptr());
        // SAFETY: `line` holds the one group of the one row.
        with_lines!(self, |lines| unsafe { multiply_into(row, self.part(lines, &groups, 0), start, out, GROUP) });
        line
    }

    /// Some groups of each row's outputs, row after row, on this thread.
    pub fn multiply_groups(&self, x: Rows<'_>, groups: Range<usize>, out: &mut [Line]) {
        assert!(out.len() >= x.count * groups.len());
        let (out, stride) = (out.as_mut_ptr().cast(), groups.len() * GROUP);
        // SAFETY: `out` is borrowed mutably and holds every row.
        with_lines!(self, |lines| unsafe { self.multiply_block(lines, x, &groups, BLOCK_INPUTS, out, stride) });
    }

    /// What some `inputs` alone give to each row's outputs, without the bias. The rows of `out` begin `stride` apart.
    pub fn multiply_inputs(&self, x: Rows<'_>, inputs: Range<usize>, out: &mut [Line], stride: usize) {
        let groups = 0..self.groups();
        assert!(stride >= groups.len() && out.len() + stride >= x.count * stride + groups.len());
        let (x, out) = (x.columns(inputs.clone()), out.as_mut_ptr().cast());
        // SAFETY: `out` is borrowed mutably and holds every row.
        with_lines!(self, |lines| unsafe {
            multiply_into(x, self.part(lines, &groups, inputs.start), Start::Zero, out, stride * GROUP)
        });
    }

    /// # Safety
    /// As for [`multiply_into`], though the output need not be initialised.
    unsafe fn multiply_block<L: AnyLine>(
        &self,
        lines: &[L],
        x: Rows<'_>,
        groups: &Range<usize>,
        inputs_at_once: usize,
        out: *mut f32,
        stride: usize,
    ) {
        for inputs in even_ranges(self.inputs, inputs_at_once) {
            let weights = self.part(lines, groups, inputs.start);
            let start = if inputs.start == 0 { Start::Bias(&self.bias[groups.clone()]) } else { Start::Output };
            // SAFETY: as the caller says, and the first round initialises the output.
            unsafe { multiply_into(x.columns(inputs), weights, start, out, stride) };
        }
    }

    /// Rows padded to whole groups. `finish` gets a row's number, a first column, and the values from there.
    pub fn multiply(&self, x: Rows<'_>, zeros: Zeros, finish: impl Fn(usize, usize, &mut [f32]) + Sync) -> Vec<f32> {
        with_lines!(self, |lines| self.multiply_by(lines, x, zeros, &finish))
    }

    fn multiply_by<L: AnyLine>(
        &self,
        lines: &[L],
        x: Rows<'_>,
        zeros: Zeros,
        finish: &(impl Fn(usize, usize, &mut [f32]) + Sync),
    ) -> Vec<f32> {
        let groups = self.groups();
        let stride = groups * GROUP;
        let mut values = Vec::with_capacity(x.count * stride);
        let out = &SharedOutput(values.as_mut_ptr());
        let reads_straight_through = !self.is_float32() && x.count <= FEW_ROWS;
        let inputs_at_once = if reads_straight_through { self.inputs } else { BLOCK_INPUTS };
        let fill = &|(rows, groups): (Range<usize>, Range<usize>)| {
            let first = groups.start * GROUP;
            let corner = |row: usize| out.0.wrapping_add(row * stride + first);
            if let Some(sparse) = (zeros == Zeros::Many).then(|| SparseRows::new(x.slice(rows.clone()))).flatten() {
                sparse.multiply(self.part(lines, &groups, 0), &self.bias[groups.clone()], |row, group, line| {
                    // SAFETY: the group lies inside this block of `values`.
                    unsafe { corner(rows.start + row).add(group * GROUP).cast::<[f32; GROUP]>().write(line.0) }
                });
            } else {
                let x = x.slice(rows.clone());
                // SAFETY: the block lies inside `values`.
                unsafe { self.multiply_block(lines, x, &groups, inputs_at_once, corner(rows.start), stride) };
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
        } else if reads_straight_through {
            // The product is so short that this thread takes a block itself, and does not sleep while others wake.
            let mut blocks = blocks;
            rayon::in_place_scope(|scope| {
                let own = blocks.next();
                blocks.for_each(|block| scope.spawn(move |_| fill(block)));
                own.into_iter().for_each(fill);
            });
        } else {
            blocks.collect::<Vec<_>>().into_par_iter().for_each(fill);
        }
        assert!(self.inputs > 0, "a layer without inputs leaves its output unwritten");
        // SAFETY: the blocks cover every row and group.
        unsafe { values.set_len(x.count * stride) };
        values
    }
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
