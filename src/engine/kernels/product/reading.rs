//! Packs a layer as it is read, a few rows at a time, so that its weights are never held twice.

use std::ops::Range;

use anyhow::Result;
use bytemuck::Zeroable;
use rayon::prelude::*;

use super::GROUP;
use super::lines::{AnyLine, Precision};
use super::packed::{Lines, Packed};

/// Few enough to stay in cache between being read and being packed.
const GROUPS_AT_ONCE: usize = 4;

/// Fills a buffer with the bytes of some outputs' weights, row after row.
pub type ReadRows<'a> = &'a (dyn Fn(Range<usize>, &mut [u8]) -> Result<()> + Sync);

impl Packed {
    /// `shape` is outputs by inputs. The weights keep their precision.
    pub fn read(precision: Precision, shape: [usize; 2], read: ReadRows<'_>, bias: &[f32]) -> Result<Self> {
        let lines = match precision {
            Precision::F32 => Lines::F32(read_lines(shape, read)?),
            Precision::F16 => Lines::F16(read_lines(shape, read)?),
            Precision::Bf16 => Lines::Bf16(read_lines(shape, read)?),
        };
        Ok(Self::of_lines(lines, shape, bias))
    }
}

fn read_lines<L: AnyLine>([outputs, inputs]: [usize; 2], read: ReadRows<'_>) -> Result<Vec<L>> {
    let mut lines = vec![L::zeroed(); outputs.div_ceil(GROUP) * inputs];
    let fill = |(piece, lines): (usize, &mut [L])| {
        let first = piece * GROUPS_AT_ONCE * GROUP;
        let rows = first..outputs.min(first + GROUPS_AT_ONCE * GROUP);
        let mut values = vec![L::Value::zeroed(); lines.len() * GROUP];
        read(rows.clone(), bytemuck::cast_slice_mut(&mut values[..rows.len() * inputs]))?;
        for (group, rows) in lines.chunks_exact_mut(inputs).zip(values.chunks_exact(GROUP * inputs)) {
            let rows: [_; GROUP] = std::array::from_fn(|row| &rows[row * inputs..][..inputs]);
            for (input, line) in group.iter_mut().enumerate() {
                let line: &mut [L::Value; GROUP] = bytemuck::cast_mut(line);
                line.iter_mut().zip(&rows).for_each(|(value, row)| *value = row[input]);
            }
        }
        Ok(())
    };
    lines.par_chunks_mut(GROUPS_AT_ONCE * inputs).enumerate().try_for_each::<_, Result<()>>(fill)?;
    Ok(lines)
}
