//! Muon (Jordan et al. 2024) for the inner matrices, and AdamW for the embeddings and the vectors.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use candle_core::{DType, Tensor, Var};
use rayon::prelude::*;

use super::parameters::{Parameters, is_embedding};
use crate::engine::kernels::{product, transposed};

const WEIGHT_DECAY: f32 = 0.1;
const MOMENTUM: f32 = 0.95;
const BETAS: [f32; 2] = [0.9, 0.98];
const NEWTON_SCHULZ: [f64; 3] = [3.4445, -4.7750, 2.0315];
const LARGEST_GRADIENT: f64 = 1.0;

pub(super) struct Optimiser {
    /// For each parameter, its momentum and then, for Adam, its mean square.
    pub moments: BTreeMap<String, Vec<f32>>,
}

fn is_matrix(name: &str, var: &Var) -> bool {
    !is_embedding(name) && var.rank() == 2 && !name.ends_with("bias")
}

impl Optimiser {
    pub fn new(parameters: &Parameters) -> Self {
        let zeros = |name: &str, var: &Var| vec![0.0; var.elem_count() * if is_matrix(name, var) { 1 } else { 2 }];
        Self { moments: parameters.learnt.iter().map(|(name, var)| (name.clone(), zeros(name, var))).collect() }
    }

    /// `gradients` are in the parameters' order, and `step` counts from 1.
    pub fn step(&mut self, parameters: &Parameters, gradients: Vec<Vec<f32>>, rate: f32, step: usize) -> Result<()> {
        let squares: Vec<f64> =
            gradients.par_iter().map(|gradient| gradient.iter().map(|&value| f64::from(value * value)).sum()).collect();
        let length = squares.iter().sum::<f64>().sqrt();
        ensure!(
            length.is_finite(),
            "the gradient is not a number at step {step}: try a lower --rate, in another folder"
        );
        let clip = (LARGEST_GRADIENT / (length + 1e-6)).min(1.0) as f32;
        let work: Vec<_> = parameters.learnt.iter().zip(self.moments.values_mut()).zip(gradients).collect();
        work.into_par_iter().with_max_len(1).try_for_each(|(((name, var), moments), mut update)| {
            update.iter_mut().for_each(|gradient| *gradient *= clip);
            let update =
                if is_matrix(name, var) { muon(moments, update, var.dims2()?)? } else { adam(moments, update, step) };
            let decay = if is_matrix(name, var) || is_embedding(name) { WEIGHT_DECAY } else { 0.0 };
            let mut values: Vec<f32> = var.flatten_all()?.to_vec1()?;
            values.iter_mut().zip(update).for_each(|(value, update)| *value -= rate * (update + decay * *value));
            Ok(var.set(&Tensor::from_vec(values, var.shape(), var.device())?)?)
        })
    }
}

fn adam(moments: &mut [f32], mut gradient: Vec<f32>, step: usize) -> Vec<f32> {
    let (means, squares) = moments.split_at_mut(gradient.len());
    let [mean_bias, square_bias] = BETAS.map(|beta| 1.0 - beta.powf(step as f32));
    for ((gradient, mean), square) in gradient.iter_mut().zip(means).zip(squares) {
        *mean = BETAS[0] * *mean + (1.0 - BETAS[0]) * *gradient;
        *square = BETAS[1] * *square + (1.0 - BETAS[1]) * *gradient * *gradient;
        *gradient = *mean / mean_bias / ((*square / square_bias).sqrt() + 1e-8);
    }
    gradient
}

/// The momentum with its singular values all brought near 1, and scaled to Adam's usual size so that both share a rate.
fn muon(momentum: &mut [f32], mut gradient: Vec<f32>, (rows, columns): (usize, usize)) -> Result<Vec<f32>> {
    for (gradient, momentum) in gradient.iter_mut().zip(momentum) {
        *momentum = MOMENTUM * *momentum + *gradient;
        *gradient += MOMENTUM * *momentum;
    }
    let upright = |x: Tensor| if rows > columns { transposed(&x) } else { Ok(x) };
    let x = upright(Tensor::from_vec(gradient, (rows, columns), &candle_core::Device::Cpu)?)?;
    let mut x = (&x / (f64::from(x.sqr()?.sum_all()?.to_scalar::<f32>()?).sqrt() + 1e-7))?;
    let [a, b, c] = NEWTON_SCHULZ;
    let identity = Tensor::eye(rows.min(columns), DType::F32, x.device())?;
    for _ in 0..5 {
        let gram = product(&x, &x.t()?)?;
        let inner = ((&identity * b)? + (&gram * c)?)?;
        let polynomial = ((&identity * a)? + product(&gram, &inner)?)?;
        x = product(&polynomial, &x)?;
    }
    Ok((upright(x)? * (0.2 * (rows.max(columns) as f64).sqrt()))?.flatten_all()?.to_vec1()?)
}
