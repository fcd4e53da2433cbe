//! A classifier with one hidden layer, trained by Adam. It is small, so it stays on one core and allocates nothing in a step.

use rand::Rng;
use rten_simd::{Isa, SimdOp};

use super::activation::Activation;
use crate::engine::kernels::matrix::Rows;
use crate::engine::kernels::product::{GROUP, Grouped, Line, multiply};
use crate::engine::kernels::simd;

const RATE: f32 = 1e-3;
const BETAS: [f32; 2] = [0.9, 0.999];

/// Row after row. A row has an odd number of lines, so that a column is spread over the cache.
#[derive(Clone)]
struct Matrix {
    lines: Vec<Line>,
    stride: usize,
}

impl Matrix {
    fn zeros(rows: usize, columns: usize) -> Self {
        let lines = columns.div_ceil(GROUP) | 1;
        Self { lines: vec![Line::default(); rows * lines], stride: lines * GROUP }
    }

    fn values(&self) -> &[f32] {
        bytemuck::cast_slice(&self.lines)
    }

    fn values_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.lines)
    }

    fn rows_mut(&mut self) -> impl Iterator<Item = &mut [f32]> {
        let stride = self.stride;
        self.values_mut().chunks_exact_mut(stride)
    }

    /// The first `width` values of the first `count` rows.
    fn corner(&self, count: usize, width: usize) -> Rows<'_> {
        Rows { data: self.values(), stride: self.stride, count, width }
    }

    fn set_product(&mut self, left: Rows<'_>, right: &Self, columns: usize) {
        let groups = columns.div_ceil(GROUP);
        let right = Grouped { lines: &right.lines, groups, group_stride: 1, row_stride: right.stride / GROUP };
        multiply(left, right, bytemuck::cast_slice_mut(&mut self.lines), self.stride);
    }

    fn set_transposed(&mut self, from: Rows<'_>) {
        let stride = self.stride;
        from.transpose_into(self.values_mut(), stride);
    }
}

struct Learnt {
    weights: Matrix,
    gradient: Matrix,
    moments: [Matrix; 2],
}

impl Learnt {
    /// Uniform within one over the root of `inputs`, as PyTorch starts a linear layer.
    fn new(rows: usize, columns: usize, inputs: usize, random: &mut impl Rng) -> Self {
        let zeros = Matrix::zeros(rows, columns);
        let reach = (inputs as f32).sqrt().recip();
        let mut weights = zeros.clone();
        weights.rows_mut().for_each(|row| row[..columns].fill_with(|| random.random_range(-reach..reach)));
        Self { weights, gradient: zeros.clone(), moments: [zeros.clone(), zeros] }
    }
}

/// One step of Adam, with the number of that step.
struct Adam<'a>(&'a mut Learnt, i32);

impl SimdOp for Adam<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, _: I) {
        let Self(Learnt { weights, gradient, moments: [means, squares] }, step) = self;
        let [mean_bias, square_bias] = BETAS.map(|beta| 1.0 - beta.powi(step));
        let (rate, floor) = (RATE * square_bias.sqrt() / mean_bias, 1e-8 * square_bias.sqrt());
        let moments = means.values_mut().iter_mut().zip(squares.values_mut());
        for ((weight, gradient), (mean, square)) in weights.values_mut().iter_mut().zip(gradient.values()).zip(moments)
        {
            // The tiny terms keep a dead unit's moments from becoming denormal, which is slow.
            *mean = BETAS[0] * *mean + (1.0 - BETAS[0]) * (gradient + 1e-20);
            *square = BETAS[1] * *square + (1.0 - BETAS[1]) * (gradient * gradient + 1e-30);
            *weight -= rate * *mean / (square.sqrt() + floor);
        }
    }
}

/// Each layer's bias is its weights for a last input of 1.
pub struct Perceptron {
    inputs: usize,
    units: usize,
    classes: usize,
    /// Inputs by units, and classes by units.
    layers: [Learnt; 2],
    /// The second layer, as units by classes.
    upward: Matrix,
    x: Matrix,
    hidden: Matrix,
    scores: Matrix,
    hidden_gradient: Matrix,
    transposed: Matrix,
    steps: i32,
}

impl Perceptron {
    /// The most examples that a call may have.
    pub const BATCH: usize = 128;

    /// `units` must be a multiple of 16.
    pub fn new(inputs: usize, units: usize, classes: usize, random: &mut impl Rng) -> Self {
        assert!(units.is_multiple_of(GROUP));
        let mut made = Self {
            inputs,
            units,
            classes,
            layers: [Learnt::new(inputs + 1, units, inputs, random), Learnt::new(classes, units + 1, units, random)],
            upward: Matrix::zeros(units + 1, classes),
            x: Matrix::zeros(Self::BATCH, inputs + 1),
            hidden: Matrix::zeros(Self::BATCH, units + 1),
            scores: Matrix::zeros(Self::BATCH, classes),
            hidden_gradient: Matrix::zeros(Self::BATCH, units),
            transposed: Matrix::zeros(classes.max(inputs + 1), Self::BATCH),
            steps: 0,
        };
        made.x.rows_mut().for_each(|row| row[inputs] = 1.0);
        made.hidden.rows_mut().for_each(|row| row[units] = 1.0);
        made.upward.set_transposed(made.layers[1].weights.corner(classes, units + 1));
        made
    }

    /// Each example's probabilities. `fill` writes the inputs of the example with a given number.
    pub fn predict(&mut self, count: usize, fill: impl Fn(usize, &mut [f32])) -> impl Iterator<Item = &mut [f32]> {
        let Self { inputs, units, classes, .. } = *self;
        self.x.rows_mut().take(count).enumerate().for_each(|(example, row)| fill(example, &mut row[..inputs]));
        self.hidden.set_product(self.x.corner(count, inputs + 1), &self.layers[0].weights, units);
        Activation::Relu.apply(self.hidden.values_mut());
        self.scores.set_product(self.hidden.corner(count, units + 1), &self.upward, classes);
        self.scores.rows_mut().take(count).map(move |row| {
            let row = &mut row[..classes];
            let top = row.iter().copied().fold(f32::NEG_INFINITY, f32::max);
            row.iter_mut().for_each(|score| *score = (*score - top).max(-30.0).exp());
            let total: f32 = row.iter().sum();
            row.iter_mut().for_each(|score| *score /= total);
            row
        })
    }

    /// One step on the mean cross-entropy.
    pub fn learn(&mut self, labels: &[usize], fill: impl Fn(usize, &mut [f32])) {
        let Self { inputs, units, classes, .. } = *self;
        let count = labels.len();
        for (row, &label) in self.predict(count, fill).zip(labels) {
            row[label] -= 1.0;
            row.iter_mut().for_each(|value| *value /= count as f32);
        }
        let [first, second] = &mut self.layers;
        self.transposed.set_transposed(self.scores.corner(count, classes));
        second.gradient.set_product(self.transposed.corner(classes, count), &self.hidden, units + 1);
        self.hidden_gradient.set_product(self.scores.corner(count, classes), &second.weights, units);
        for (gradients, hidden) in self.hidden_gradient.rows_mut().zip(self.hidden.rows_mut()) {
            for (gradient, hidden) in gradients.iter_mut().zip(hidden) {
                *gradient = if *hidden > 0.0 { *gradient } else { 0.0 };
            }
        }
        self.transposed.set_transposed(self.x.corner(count, inputs + 1));
        first.gradient.set_product(self.transposed.corner(inputs + 1, count), &self.hidden_gradient, units);
        self.steps += 1;
        simd::run(Adam(first, self.steps));
        simd::run(Adam(second, self.steps));
        self.upward.set_transposed(second.weights.corner(classes, units + 1));
    }
}
