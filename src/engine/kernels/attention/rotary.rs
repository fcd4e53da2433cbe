//! Rotary positions: a query or a key is turned by angles that grow with its position, so that a score depends on the
//! distance between the two. Each dimension in the first half of a head turns with its like in the second half.

use anyhow::{Result, ensure};
use candle_core::{Device, Tensor};
use candle_nn::rotary_emb::{rope_slow, rope_thd};

use crate::engine::kernels::device::Backend;
use crate::engine::kernels::matrix::{Rows, cpu_matrix, with_both};
use crate::engine::kernels::training::with_gradient;

pub struct Rotary {
    /// One row a position: the cosine of each pair's angle, and then the sines.
    table: Tensor,
    is_tuned: bool,
}

impl Rotary {
    /// `rates` are in radians a token, for each pair. `amplitude` multiplies what is turned.
    pub fn new(rates: &[f32], amplitude: f64, positions: usize, backend: &Backend) -> Result<Self> {
        let rows = (0..positions).flat_map(|position| {
            // In float32, as in transformers, where the rounding of a large angle shows.
            let angles = rates.iter().map(move |rate| f64::from(position as f32 * rate));
            angles.clone().map(f64::cos).chain(angles.map(f64::sin)).map(|value| (value * amplitude) as f32)
        });
        let table = Tensor::from_iter(rows, &Device::Cpu)?.reshape((positions, 2 * rates.len()))?;
        Ok(Self { table: table.to_device(backend.device())?, is_tuned: backend.is_tuned() })
    }

    pub fn head_width(&self) -> usize {
        self.table.dims()[1]
    }

    /// `x` has a row for each of `positions`, with the heads side by side.
    pub fn forward(&self, x: &Tensor, positions: Vec<usize>) -> Result<Tensor> {
        let most = self.table.dim(0)?;
        ensure!(positions.iter().all(|&position| position < most), "a text may have at most {most} tokens");
        if !self.is_tuned {
            return self.plain(x, &positions);
        }
        let values = with_both(x, &self.table, |x, table| turned(x, table, &positions, 1.0))?;
        if !x.track_op() {
            return cpu_matrix(values, positions.len());
        }
        let table = self.table.clone();
        with_gradient(values, x.shape(), &[x], move |gradient| {
            let turned_back = with_both(gradient, &table, |gradient, table| turned(gradient, table, &positions, -1.0))?;
            Ok(vec![Some(cpu_matrix(turned_back, positions.len())?)])
        })
    }

    fn plain(&self, x: &Tensor, positions: &[usize]) -> Result<Tensor> {
        let wanted = Tensor::from_iter(positions.iter().map(|&position| position as u32), x.device())?;
        let halves = self.table.index_select(&wanted, 0)?.chunk(2, 1)?;
        let (cosines, sines) = (halves[0].contiguous()?, halves[1].contiguous()?);
        let by_head = x.reshape((1, positions.len(), (), self.head_width()))?;
        // candle's fused kernel cuts gradients.
        let turned = match x.track_op() {
            true => rope_slow(&by_head.transpose(1, 2)?, &cosines, &sines)?.transpose(1, 2)?,
            false => rope_thd(&by_head, &cosines, &sines)?,
        };
        Ok(turned.reshape(x.shape())?)
    }
}

/// Forwards if `direction` is 1, and back if it is -1.
fn turned(x: Rows<'_>, table: Rows<'_>, positions: &[usize], direction: f32) -> Vec<f32> {
    let half = table.width / 2;
    let mut values = x.to_vec();
    for (row, &position) in values.chunks_exact_mut(x.width).zip(positions) {
        let (cosines, sines) = table.row(position).split_at(half);
        for head in row.chunks_exact_mut(table.width) {
            let (firsts, seconds) = head.split_at_mut(half);
            for ((first, second), (cosine, sine)) in firsts.iter_mut().zip(seconds).zip(cosines.iter().zip(sines)) {
                let sine = direction * sine;
                (*first, *second) = (*first * cosine - *second * sine, *second * cosine + *first * sine);
            }
        }
    }
    values
}
