//! The one float32 matrix product, behind linear layers and both halves of attention.
//!
//! Every output is a single chain of fused multiply-adds in the order of the inner index. So the
//! shape of the tiles, and with it the batch, the threads and the vector width, cannot change a bit.
//!
//! A *group* is 16 columns of the output, and a *line* is one row of a group. A *strip* is one to four groups,
//! and a *tile* is up to six rows of a strip, which are held in registers. Weights may be kept in 16 bits, and are then
//! widened as they are loaded (`lines.rs`).

mod backward;
mod lines;
mod packed;
mod reading;
mod sparse;

pub use lines::{Line, Precision};
pub use packed::{Packed, Zeros, outer_sum, product};
pub use reading::ReadRows;

use std::array::from_fn;

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};

use self::lines::AnyLine;
use super::matrix::{Rows, even_ranges};
use super::simd;

/// The right-hand matrix is stored in groups of this many columns: one cache line of float32.
pub const GROUP: usize = 16;
const TILE_ROWS: usize = 6;
const CACHE_LINE: usize = 64;

/// A matrix whose row `k` of group `g` is `lines[g * group_stride + k * row_stride]`.
#[derive(Clone, Copy)]
pub struct Grouped<'a, L = Line> {
    pub lines: &'a [L],
    pub groups: usize,
    pub group_stride: usize,
    pub row_stride: usize,
}

/// What each sum starts from.
#[derive(Clone, Copy)]
pub enum Start<'a> {
    Zero,
    Bias(&'a [Line]),
    /// The output's present value, to continue a product that was cut along its inner index.
    Output,
}

/// `out = left * right`, into rows that begin `stride` apart.
pub fn multiply(left: Rows<'_>, right: Grouped<'_>, out: &mut [f32], stride: usize) {
    assert!(right.groups * GROUP <= stride && out.len() >= left.count * stride);
    // SAFETY: `out` is borrowed mutably and holds every row.
    unsafe { multiply_into(left, right, Start::Zero, out.as_mut_ptr(), stride) }
}

/// `out = start + left * right`, into a window of a wider matrix.
///
/// # Safety
/// For each row `r` of `left`, the `right.groups * GROUP` values at `out + r * out_stride` must be
/// writable, untouched by other threads, and initialised if `start` is [`Start::Output`].
pub unsafe fn multiply_into<L: AnyLine>(
    left: Rows<'_>,
    right: Grouped<'_, L>,
    start: Start<'_>,
    out: *mut f32,
    out_stride: usize,
) {
    if left.count == 0 || right.groups == 0 {
        return;
    }
    if left.width > 0 {
        assert!(left.data.len() >= (left.count - 1) * left.stride + left.width);
        assert!(right.lines.len() > (right.groups - 1) * right.group_stride + (left.width - 1) * right.row_stride);
    }
    assert!(!matches!(start, Start::Bias(bias) if bias.len() < right.groups));
    simd::run(Product { left, right, start, out, out_stride });
}

/// Built only by [`multiply_into`], after its bounds checks.
struct Product<'a, L> {
    left: Rows<'a>,
    right: Grouped<'a, L>,
    start: Start<'a>,
    out: *mut f32,
    out_stride: usize,
}

impl<L: AnyLine> SimdOp for Product<'_, L> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let lanes = isa.f32().len();
        // Six rows of four vectors fill AVX-512's registers; narrower machines have room for four only in two rows.
        let strip = if lanes == GROUP || self.left.count <= 2 { 4 * lanes / GROUP } else { 1 };
        for group in (0..self.right.groups).step_by(strip) {
            let vectors = strip.min(self.right.groups - group) * GROUP / lanes;
            for (number, rows) in even_ranges(self.left.count, TILE_ROWS).enumerate() {
                let upcoming = self.upcoming(group, strip, number);
                macro_rules! tile_of {
                    ($($rows:literal)*) => {
                        match (rows.len(), vectors) {
                            $(
                                ($rows, 1) => self.tile::<I, $rows, 1>(isa, rows.start, group, upcoming),
                                ($rows, 2) => self.tile::<I, $rows, 2>(isa, rows.start, group, upcoming),
                                ($rows, 3) => self.tile::<I, $rows, 3>(isa, rows.start, group, upcoming),
                                ($rows, 4) => self.tile::<I, $rows, 4>(isa, rows.start, group, upcoming),
                            )*
                            _ => unreachable!("vectors hold 4, 8 or 16 floats"),
                        }
                    };
                }
                // SAFETY: the tile lies inside the rows and groups that `multiply_into` checked.
                unsafe { tile_of!(1 2 3 4 5 6) }
            }
        }
    }
}

/// What a tile fetches from memory while it computes: from `start` on, `step` bytes for each input.
#[derive(Clone, Copy)]
struct Upcoming {
    start: *const f32,
    step: usize,
}

impl<L: AnyLine> Product<'_, L> {
    /// The share of the next strip that falls to the tile with this `number`.
    #[inline(always)]
    fn upcoming(&self, group: usize, strip: usize, number: usize) -> Upcoming {
        let Grouped { lines, group_stride, row_stride, .. } = self.right;
        let start_of = |group: usize| lines.as_ptr().wrapping_add(group * group_stride).cast::<f32>();
        // 16-bit weights come from main memory, which is quickest when it is read straight through.
        if size_of::<L>() < CACHE_LINE && group_stride == self.left.width {
            let step = (strip * size_of::<L>()).div_ceil(self.left.count.div_ceil(TILE_ROWS));
            return Upcoming { start: start_of(group + strip).wrapping_byte_add(number * step * group_stride), step };
        }
        let own = if number < strip { group + strip + number } else { group };
        Upcoming { start: start_of(own), step: row_stride * size_of::<L>() }
    }

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "indices keep the sums in registers")]
    unsafe fn tile<I: Isa, const ROWS: usize, const VECTORS: usize>(
        &self,
        isa: I,
        row: usize,
        group: usize,
        upcoming: Upcoming,
    ) {
        let ops = isa.f32();
        let lanes = ops.len();
        let Grouped { group_stride, row_stride, .. } = self.right;
        let right = self.right.lines.as_ptr();
        let left: [_; ROWS] = from_fn(|r| self.left.data.as_ptr().wrapping_add((row + r) * self.left.stride));
        let columns: [_; VECTORS] = from_fn(|v| right.wrapping_add((group + v * lanes / GROUP) * group_stride));
        let out = self.out.wrapping_add(row * self.out_stride + group * GROUP);
        let start = match self.start {
            Start::Zero => None,
            Start::Bias(bias) => Some((bias[group..].as_ptr().cast::<f32>(), 0)),
            Start::Output => Some((out.cast_const(), self.out_stride)),
        };

        let mut sums = [[ops.zero(); VECTORS]; ROWS];
        // SAFETY: as the caller says; `upcoming` is only prefetched, which cannot fault.
        unsafe {
            if let Some((start, stride)) = start {
                for r in 0..ROWS {
                    for v in 0..VECTORS {
                        sums[r][v] = ops.load_ptr(start.add(r * stride + v * lanes));
                    }
                }
            }
            for k in 0..self.left.width {
                let ahead = upcoming.start.wrapping_byte_add(k * upcoming.step);
                ops.prefetch(ahead);
                if size_of::<L>() < CACHE_LINE && upcoming.step > CACHE_LINE {
                    ops.prefetch(ahead.wrapping_byte_add(CACHE_LINE));
                }
                let mut weights = [ops.zero(); VECTORS];
                for v in 0..VECTORS {
                    weights[v] = (*columns[v].add(k * row_stride)).load(isa, v * lanes % GROUP);
                }
                for r in 0..ROWS {
                    let input = ops.splat(*left[r].add(k));
                    for v in 0..VECTORS {
                        sums[r][v] = ops.mul_add(input, weights[v], sums[r][v]);
                    }
                }
            }
            for r in 0..ROWS {
                for v in 0..VECTORS {
                    ops.store_ptr(sums[r][v], out.add(r * self.out_stride + v * lanes));
                }
            }
        }
    }
}

/// Writes `values` down column `column` of a matrix stored group after group.
#[inline]
pub fn set_column(lines: &mut [Line], column: usize, values: &[f32]) {
    let group = &mut lines[column / GROUP * values.len()..][..values.len()];
    for (line, &value) in group.iter_mut().zip(values) {
        line.0[column % GROUP] = value;
    }
}
