//! The matrix product for a left side that is mostly zeros, as after a ReLU.
//!
//! A zero adds nothing to its chain of multiply-adds, so leaving it out gives the same sums as the dense product.

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};

use super::lines::AnyLine;
use super::{GROUP, Grouped, Line};
use crate::engine::kernels::matrix::Rows;
use crate::engine::kernels::simd;

/// With more than one value in this many, the dense product is faster.
const SPARSE_ENOUGH: usize = 4;
/// Enough independent sums to keep a core's multipliers busy.
const VECTORS: usize = 8;
/// So many values are tested at once, with a bit for each.
const RUN: usize = u64::BITS as usize;

pub struct SparseRows {
    /// Each value with its column.
    entries: Vec<(u32, f32)>,
    /// Where each row's entries end.
    ends: Vec<usize>,
}

impl SparseRows {
    /// `None` if the rows are too full.
    pub fn new(rows: Rows<'_>) -> Option<Self> {
        simd::run(Gather(rows))
    }

    /// Calls `store` with a row's number, a group's, and that group's `bias + row * right`.
    pub fn multiply<L: AnyLine>(&self, right: Grouped<'_, L>, bias: &[Line], store: impl FnMut(usize, usize, &Line)) {
        simd::run(Product { left: self, right, bias, store });
    }
}

/// Plain loops, which the compiler gives the widest comparisons there are.
struct Gather<'a>(Rows<'a>);

impl SimdOp for Gather<'_> {
    type Output = Option<SparseRows>;

    #[inline(always)]
    fn eval<I: Isa>(self, _: I) -> Option<SparseRows> {
        let Self(rows) = self;
        let most = rows.count * rows.width / SPARSE_ENOUGH;
        let mut entries = Vec::with_capacity(most / 2);
        let mut ends = Vec::with_capacity(rows.count);
        for row in 0..rows.count {
            let (runs, rest) = rows.row(row).as_chunks::<RUN>();
            for (number, run) in runs.iter().enumerate() {
                let mut filled = 0u64;
                for (place, &value) in run.iter().enumerate() {
                    filled |= u64::from(value != 0.0) << place;
                }
                while filled != 0 {
                    let place = filled.trailing_zeros();
                    entries.push(((number * RUN) as u32 + place, run[place as usize]));
                    filled &= filled - 1;
                }
            }
            let columns = (runs.len() * RUN) as u32..;
            entries.extend(columns.zip(rest.iter().copied()).filter(|&(_, value)| value != 0.0));
            ends.push(entries.len());
        }
        (entries.len() <= most).then_some(SparseRows { entries, ends })
    }
}

struct Product<'a, L, F> {
    left: &'a SparseRows,
    right: Grouped<'a, L>,
    bias: &'a [Line],
    store: F,
}

impl<L: AnyLine, F: FnMut(usize, usize, &Line)> SimdOp for Product<'_, L, F> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(mut self, isa: I) {
        let Grouped { lines, groups, group_stride, row_stride } = self.right;
        let ops = isa.f32();
        let lanes = ops.len();
        let reach = self.left.entries.iter().map(|&(column, _)| column as usize).max().unwrap_or(0);
        assert!(lines.len() > (groups - 1) * group_stride + reach * row_stride);
        let strip = VECTORS * lanes / GROUP;
        for first in (0..groups).step_by(strip) {
            // Past the last group, that group is computed again and not stored.
            let places: [_; VECTORS] =
                std::array::from_fn(|v| ((first + v * lanes / GROUP).min(groups - 1), v * lanes % GROUP));
            let columns = places.map(|(group, _)| lines[group * group_stride..].as_ptr());
            let mut start = 0;
            for (row, &end) in self.left.ends.iter().enumerate() {
                let mut sums = [ops.zero(); VECTORS];
                for v in 0..VECTORS {
                    sums[v] = ops.load(&self.bias[places[v].0].0[places[v].1..]);
                }
                for &(column, value) in &self.left.entries[start..end] {
                    let (input, offset) = (ops.splat(value), column as usize * row_stride);
                    for v in 0..VECTORS {
                        // SAFETY: the assertion above covers the last group and the largest column.
                        let line = unsafe { &*columns[v].add(offset) };
                        sums[v] = ops.mul_add(input, line.load(isa, v * lanes % GROUP), sums[v]);
                    }
                }
                let mut done = [Line::default(); VECTORS];
                for v in 0..VECTORS {
                    ops.store(sums[v], &mut done[v * lanes / GROUP].0[places[v].1..]);
                }
                (first..groups.min(first + strip)).zip(&done).for_each(|(group, line)| (self.store)(row, group, line));
                start = end;
            }
        }
    }
}
