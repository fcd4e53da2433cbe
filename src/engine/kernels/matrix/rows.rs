//! The rows of a CPU tensor as plain slices, which is how the tuned kernels read it.

use std::ops::Range;

use anyhow::{Result, bail};
use candle_core::{Device, Storage, Tensor};

/// Work of fewer multiply-adds than this is done before another thread would wake.
pub const WORTH_SHARING: usize = 1 << 20;

#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub data: &'a [f32],
    pub stride: usize,
    pub count: usize,
    pub width: usize,
}

impl<'a> Rows<'a> {
    pub fn dense(data: &'a [f32], width: usize) -> Self {
        Self { data, stride: width, count: data.len() / width, width }
    }

    pub fn row(&self, index: usize) -> &'a [f32] {
        &self.data[index * self.stride..][..self.width]
    }

    pub fn slice(self, rows: Range<usize>) -> Self {
        Self { data: &self.data[rows.start * self.stride..], count: rows.len(), ..self }
    }

    pub fn columns(self, columns: Range<usize>) -> Self {
        Self { data: &self.data[columns.start..], width: columns.len(), ..self }
    }

    pub fn to_vec(self) -> Vec<f32> {
        Vec::from_iter((0..self.count).map(|row| self.row(row))).concat()
    }

    pub fn column_sums(self) -> Vec<f32> {
        let mut sums = vec![0.0; self.width];
        for row in 0..self.count {
            add_to(&mut sums, self.row(row));
        }
        sums
    }

    pub fn transposed(self) -> Vec<f32> {
        let mut values = vec![0.0; self.count * self.width];
        self.transpose_into(&mut values, self.count);
        values
    }

    /// Eight rows at a time, so that each write fills half a cache line.
    pub fn transpose_into(self, out: &mut [f32], stride: usize) {
        let whole = self.count - self.count % 8;
        for first in (0..whole).step_by(8) {
            let rows: [_; 8] = std::array::from_fn(|row| self.row(first + row));
            for (column, out) in out.chunks_mut(stride).take(self.width).enumerate() {
                out[first..first + 8].copy_from_slice(&rows.map(|row| row[column]));
            }
        }
        for row in whole..self.count {
            out.chunks_mut(stride).zip(self.row(row)).for_each(|(out, &value)| out[row] = value);
        }
    }
}

/// Lends the rows of a float32 CPU matrix, which may be a view of a wider one.
pub fn with_rows<T>(matrix: &Tensor, read: impl FnOnce(Rows<'_>) -> T) -> Result<T> {
    let (count, width) = matrix.dims2()?;
    let (storage, layout) = matrix.storage_and_layout();
    match (&*storage, layout.stride()) {
        (Storage::Cpu(cpu), &[stride, step]) if step == 1 || width == 1 => {
            Ok(read(Rows { data: &cpu.as_slice::<f32>()?[layout.start_offset()..], stride, count, width }))
        }
        _ => bail!("a tuned kernel needs a row-major CPU matrix"),
    }
}

pub fn with_both<T>(one: &Tensor, other: &Tensor, read: impl FnOnce(Rows<'_>, Rows<'_>) -> T) -> Result<T> {
    with_rows(one, |one| with_rows(other, |other| read(one, other)))?
}

pub fn cpu_matrix(values: Vec<f32>, rows: usize) -> Result<Tensor> {
    Ok(Tensor::from_vec(values, (rows, ()), &Device::Cpu)?)
}

/// A contiguous copy of a CPU matrix, turned over.
pub fn transposed(x: &Tensor) -> Result<Tensor> {
    cpu_matrix(with_rows(x, |rows| rows.transposed())?, x.dim(1)?)
}

/// Unlike candle's sum, on the CPU this reads views where they lie, and stays on this thread.
pub fn add(x: &Tensor, update: &Tensor) -> Result<Tensor> {
    if !x.device().is_cpu() || x.track_op() || update.track_op() {
        return Ok((x + update)?);
    }
    let mut sums = Vec::with_capacity(x.elem_count());
    with_both(x, update, |x, update| {
        for row in 0..x.count {
            sums.extend(x.row(row).iter().zip(update.row(row)).map(|(a, b)| a + b));
        }
    })?;
    cpu_matrix(sums, x.dim(0)?)
}

#[inline(always)]
pub fn add_to(sums: &mut [f32], values: &[f32]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += value;
    }
}

/// Cuts `0..total` into the fewest near-equal ranges of at most `longest`.
pub fn even_ranges(total: usize, longest: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    let parts = total.div_ceil(longest);
    let (short, longer_parts) = if parts <= 1 { (total, 0) } else { (total / parts, total % parts) };
    let start = move |part: usize| part * short + part.min(longer_parts);
    (0..parts).map(move |part| start(part)..start(part + 1))
}
