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
        let Self { head_width, scale, score_cap, .. } = *self;
        let sharing = self.sharing();
        let context = attended.context.flatten_all()?.to_vec1()?;
        with_gradient(context, queries.shape(), &[queries, memory], move |gradient| {
            let slopes = with_rows(gradient, |gradient| {
                with_both(&saved[0], &saved[1], |queries, memory| {
                    let (keys, weights) = (&keys, &weights);
                    simd::run(Backward {
                        gradient,
                        queries,
                        memory,
                        keys,
                        weights,
                        head_width,
                        sharing,
                        scale,
                        score_cap,
                    })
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
    sharing: usize,
    scale: f32,
    score_cap: Option<f32>,
}

impl Backward<'_> {
    /// The derivative of a score by the product of its query and its key.
    #[inline(always)]
    fn score_slope(&self, query: &[f32], key: &[f32]) -> f32 {
        let Some(cap) = self.score_cap else { return self.scale };
        let product: f32 = query.iter().zip(key).map(|(query, key)| query * key).sum();
        self.scale * (1.0 - (product * self.scale / cap).tanh().powi(2))
    }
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
        let (width, key_width) = (queries.width, memory.width / 2);
        let mut query = 0;
        let (mut of_queries, mut of_memory) =
            (vec![0.0; queries.count * width], vec![0.0; memory.count * memory.width]);
        for (keys, weights) in self.keys.iter().zip(self.weights) {
            let own = memory.slice(keys.clone());
            let count = keys.len();
            let values_by_column = own.columns(key_width..memory.width).transposed();
            let mut slopes = vec![0.0; count];
            for weights in weights.chunks_exact(width / head_width * count) {
                for (head, weights) in weights.chunks_exact(count).enumerate() {
                    let (first, first_of_key) = (head * head_width, head / self.sharing * head_width);
                    let gradient = &gradient.row(query)[first..][..head_width];
                    let asked = &queries.row(query)[first..][..head_width];
                    slopes.fill(0.0);
                    let columns = values_by_column[first_of_key * count..].chunks_exact(count);
                    for (&slope, column) in gradient.iter().zip(columns) {
                        add_scaled(&mut slopes, slope, column);
                    }
                    let mean: f32 = slopes.iter().zip(weights).map(|(slope, weight)| slope * weight).sum();
                    let of_query = &mut of_queries[query * width + first..][..head_width];
                    let pairs = weights.iter().zip(&slopes).enumerate();
                    for (key, (&weight, slope)) in pairs.filter(|(_, (weight, _))| **weight > 1e-20) {
                        let offered = &own.row(key)[first_of_key..][..head_width];
                        let slope = weight * (slope - mean) * self.score_slope(asked, offered);
                        let of_key = &mut of_memory[(keys.start + key) * memory.width + first_of_key..];
                        add_scaled(of_query, slope, offered);
                        add_scaled(&mut of_key[..head_width], slope, asked);
                        add_scaled(&mut of_key[key_width..][..head_width], weight, gradient);
                    }
                }
                query += 1;
            }
        }
        [of_queries, of_memory]
    }
}
