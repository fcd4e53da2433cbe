//! The backward pass of tuned attention.

use std::ops::Range;

use anyhow::{Result, ensure};
use candle_core::Tensor;
use rten_simd::{Isa, SimdOp};

use super::{Attended, Attention, Queries};
use crate::engine::kernels::matrix::{Rows, cpu_matrix, with_both, with_rows};
use crate::engine::kernels::simd;
use crate::engine::kernels::training::with_gradient;

impl Attention {
    /// Ties the context to the queries, and to the rows that the keys and values came from. `attended` has the weights.
    pub(super) fn with_gradient(
        &self,
        attended: &Attended,
        queries: &Tensor,
        sequences: &[Queries<'_>],
    ) -> Result<Tensor> {
        let origins =
            Vec::from_iter(sequences.iter().filter_map(|sequence| sequence.memory.packed().ok()?.origin.as_ref()));
        ensure!(
            origins.len() == sequences.len() && origins.iter().all(|span| span.matrix.id() == origins[0].matrix.id()),
            "gradients need all keys from one pass"
        );
        let memory = &origins[0].matrix;
        let keys = Vec::from_iter(origins.iter().map(|span| span.rows.clone()));
        let weights: Vec<_> =
            attended.weights.iter().map(|weights| weights.flatten_all()?.to_vec1()).collect::<Result<_, _>>()?;
        let saved = [queries.detach(), memory.detach()];
        let Self { head_width, scale, .. } = *self;
        let context = attended.context.flatten_all()?.to_vec1()?;
        with_gradient(context, queries.shape(), &[queries, memory], move |gradient| {
            let slopes = with_rows(gradient, |gradient| {
                with_both(&saved[0], &saved[1], |queries, memory| {
                    simd::run(Backward { gradient, queries, memory, keys: &keys, weights: &weights, head_width, scale })
                })
            })??;
            slopes.into_iter().zip(&saved).map(|(slopes, of)| cpu_matrix(slopes, of.dim(0)?).map(Some)).collect()
        })
    }
}

struct Backward<'a> {
    gradient: Rows<'a>,
    queries: Rows<'a>,
    memory: Rows<'a>,
    /// For each sequence: its rows of `memory`, and its weights as queries x heads x keys.
    keys: &'a [Range<usize>],
    weights: &'a [Vec<f32>],
    head_width: usize,
    scale: f32,
}

#[inline(always)]
fn add_scaled(sums: &mut [f32], factor: f32, values: &[f32]) {
    let (sums, sums_left) = sums.as_chunks_mut::<8>();
    let (values, values_left) = values.as_chunks::<8>();
    for (sums, values) in sums.iter_mut().zip(values) {
        *sums = std::array::from_fn(|lane| sums[lane] + factor * values[lane]);
    }
    sums_left.iter_mut().zip(values_left).for_each(|(sum, value)| *sum += factor * value);
}

impl SimdOp for Backward<'_> {
    /// The gradients of the queries and of the memory.
    type Output = [Vec<f32>; 2];

    #[inline(always)]
    fn eval<I: Isa>(self, _: I) -> Self::Output {
        let Self { gradient, queries, memory, head_width, .. } = self;
        let width = queries.width;
        let mut query = 0;
        let (mut of_queries, mut of_memory) = (vec![0.0; queries.count * width], vec![0.0; memory.count * 2 * width]);
        for (keys, weights) in self.keys.iter().zip(self.weights) {
            let own = memory.slice(keys.clone());
            let count = keys.len();
            let values_by_column = own.columns(width..2 * width).transposed();
            let mut slopes = vec![0.0; count];
            for weights in weights.chunks_exact(width / head_width * count) {
                for (first, weights) in (0..).step_by(head_width).zip(weights.chunks_exact(count)) {
                    let gradient = &gradient.row(query)[first..][..head_width];
                    let asked = &queries.row(query)[first..][..head_width];
                    slopes.fill(0.0);
                    for (&slope, column) in gradient.iter().zip(values_by_column[first * count..].chunks_exact(count)) {
                        add_scaled(&mut slopes, slope, column);
                    }
                    let mean: f32 = slopes.iter().zip(weights).map(|(slope, weight)| slope * weight).sum();
                    let of_query = &mut of_queries[query * width + first..][..head_width];
                    let pairs = weights.iter().zip(&slopes).enumerate();
                    for (key, (&weight, slope)) in pairs.filter(|(_, (weight, _))| **weight > 1e-20) {
                        let slope = weight * (slope - mean) * self.scale;
                        let of_key = &mut of_memory[(keys.start + key) * 2 * width + first..];
                        add_scaled(of_query, slope, &own.row(key)[first..][..head_width]);
                        add_scaled(&mut of_key[..head_width], slope, asked);
                        add_scaled(&mut of_key[width..][..head_width], weight, gradient);
                    }
                }
                query += 1;
            }
        }
        [of_queries, of_memory]
    }
}
