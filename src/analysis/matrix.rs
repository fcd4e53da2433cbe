//! A small dense table of numbers.

use std::ops::Range;

use anyhow::Result;
use candle_core::Tensor;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Matrix {
    pub rows: usize,
    pub columns: usize,
    cells: Vec<f32>,
}

impl Matrix {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self { rows, columns, cells: vec![0.0; rows * columns] }
    }

    pub fn of_tensor(matrix: &Tensor) -> Result<Self> {
        let (rows, columns) = matrix.dims2()?;
        Ok(Self { rows, columns, cells: matrix.flatten_all()?.to_vec1()? })
    }

    /// Row after row.
    pub fn cells(&self) -> &[f32] {
        &self.cells
    }

    pub fn row(&self, row: usize) -> &[f32] {
        &self.cells[row * self.columns..][..self.columns]
    }

    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut [f32]> {
        self.cells.chunks_mut(self.columns.max(1))
    }

    pub fn add_scaled(&mut self, other: &Self, factor: f32) {
        self.cells.iter_mut().zip(&other.cells).for_each(|(cell, other)| *cell += factor * other);
    }

    pub fn largest_magnitude(&self) -> f32 {
        self.cells.iter().fold(0.0, |largest, cell| largest.max(cell.abs()))
    }

    pub fn part(&self, rows: Range<usize>, columns: Range<usize>) -> Self {
        let cells = rows.clone().flat_map(|row| &self.row(row)[columns.clone()]).copied().collect();
        Self { rows: rows.len(), columns: columns.len(), cells }
    }

    /// A part of the matrix in at most `[rows, columns]` cells. Each keeps the strongest value
    /// that it covers, so that a lone peak stays visible.
    pub fn pooled(&self, rows: Range<usize>, columns: Range<usize>, most: [usize; 2]) -> Self {
        let mut pooled = Self::zeros(rows.len().min(most[0].max(1)), columns.len().min(most[1].max(1)));
        let places: Vec<_> = (0..columns.len()).map(|column| column * pooled.columns / columns.len()).collect();
        for (number, row) in rows.clone().enumerate() {
            let cells = &mut pooled.cells[number * pooled.rows / rows.len() * pooled.columns..];
            for (&place, &value) in places.iter().zip(&self.row(row)[columns.clone()]) {
                cells[place] = if value.abs() > cells[place].abs() { value } else { cells[place] };
            }
        }
        pooled
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pooling_keeps_lone_peaks_with_their_sign() {
        let mut matrix = Matrix::zeros(4, 6);
        (matrix.cells[1], matrix.cells[6], matrix.cells[23]) = (0.5, -0.9, 0.2);
        assert_eq!(matrix.pooled(0..4, 0..6, [2, 2]).cells(), [-0.9, 0.0, 0.0, 0.2]);
        assert_eq!(matrix.pooled(0..2, 0..2, [9, 9]).cells(), [0.0, 0.5, -0.9, 0.0]);
    }
}
