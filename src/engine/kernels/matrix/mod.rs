//! A batch is one matrix, with a row for each token. These reach its rows with as little copying as possible.

mod rows;

pub use rows::*;

use std::ops::Range;

use anyhow::Result;
use candle_core::Tensor;

/// Rows that stay in the matrix that they were computed in, until many are wanted together.
/// A GPU then copies a batch's rows in one launch, not in one for each sequence.
#[derive(Clone)]
pub struct Span {
    pub matrix: Tensor,
    pub rows: Range<usize>,
}

impl Span {
    pub fn joined<'a>(spans: impl IntoIterator<Item = &'a Self>) -> Result<Tensor> {
        gather(spans.into_iter().map(|span| (&span.matrix, span.rows.clone())))
    }
}

/// The named rows of each matrix, one after another. Neighbours from the same matrix are copied together.
pub fn gather<'a>(parts: impl Iterator<Item = (&'a Tensor, impl Iterator<Item = usize>)>) -> Result<Tensor> {
    let mut runs: Vec<(&Tensor, Vec<u32>)> = Vec::new();
    for (matrix, rows) in parts {
        let rows = rows.map(|row| row as u32);
        match runs.last_mut() {
            Some((last, run)) if last.id() == matrix.id() => run.extend(rows),
            _ => runs.push((matrix, rows.collect())),
        }
    }
    let picked = runs.into_iter().map(|(matrix, rows)| pick(matrix, rows));
    join_rows(&picked.collect::<Result<Vec<_>>>()?)
}

/// Consecutive rows are not copied at all.
pub fn pick(matrix: &Tensor, rows: Vec<u32>) -> Result<Tensor> {
    if rows.is_sorted_by(|row, next| row + 1 == *next) {
        return Ok(matrix.narrow(0, rows.first().map_or(0, |&first| first as usize), rows.len())?);
    }
    Ok(matrix.contiguous()?.index_select(&Tensor::new(rows, matrix.device())?, 0)?)
}

pub fn rows_of(matrix: &Tensor, rows: &Range<usize>) -> Result<Tensor> {
    Ok(matrix.narrow(0, rows.start, rows.len())?)
}

pub fn join_rows(matrices: &[Tensor]) -> Result<Tensor> {
    Ok(Tensor::cat(matrices, 0)?)
}

/// Ranges of these lengths, each starting where the last one ended.
pub fn consecutive(lengths: impl IntoIterator<Item = usize>) -> impl Iterator<Item = Range<usize>> {
    lengths.into_iter().scan(0, |end, length| Some(std::mem::replace(end, *end + length)..*end))
}

/// Reading a view would bring its whole matrix from the device.
pub fn first_row(matrix: &Tensor) -> Result<Vec<f32>> {
    Ok(matrix.detach().get(0)?.force_contiguous()?.to_vec1()?)
}
