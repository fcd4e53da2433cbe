//! A line of weights in each precision that checkpoints store. Every 16-bit float is a float32 too, so widening is exact.

use bytemuck::{Pod, Zeroable};
use rten_simd::ops::{BitOps, Extend, IntOps};
use rten_simd::{Isa, Simd, SimdOp};

use super::GROUP;
use crate::engine::kernels::simd;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Precision {
    F32,
    F16,
    Bf16,
}

/// One row of one group of columns.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Line(pub [f32; GROUP]);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(32))]
pub struct F16Line([u16; GROUP]);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(32))]
pub struct Bf16Line([u16; GROUP]);

pub trait AnyLine: Pod + Send + Sync {
    type Value: Pod + Send;

    /// One vector of float32, from the column `first` on.
    fn load<I: Isa>(&self, isa: I, first: usize) -> I::F32;

    fn value(&self, column: usize) -> f32;
}

impl AnyLine for Line {
    type Value = f32;

    #[inline(always)]
    fn load<I: Isa>(&self, isa: I, first: usize) -> I::F32 {
        isa.f32().load(&self.0[first..])
    }

    fn value(&self, column: usize) -> f32 {
        self.0[column]
    }
}

impl AnyLine for F16Line {
    type Value = u16;

    #[inline(always)]
    fn load<I: Isa>(&self, isa: I, first: usize) -> I::F32 {
        isa.f16().extend_low(lower_half(&self.0, first))
    }

    fn value(&self, column: usize) -> f32 {
        half::f16::from_bits(self.0[column]).to_f32()
    }
}

impl AnyLine for Bf16Line {
    type Value = u16;

    /// A bfloat16 is the upper half of a float32.
    #[inline(always)]
    fn load<I: Isa>(&self, isa: I, first: usize) -> I::F32 {
        let bits = lower_half(&self.0, first);
        isa.i32().shift_left::<16>(isa.i16().extend_low(bits)).reinterpret_cast()
    }

    fn value(&self, column: usize) -> f32 {
        half::bf16::from_bits(self.0[column]).to_f32()
    }
}

/// A vector of 16-bit values whose lower half is a line's from the column `first` on. It compiles to one load.
#[inline(always)]
fn lower_half<V: Simd>(line: &[u16; GROUP], first: usize) -> V {
    // A copy through slices would stay in memory under debug assertions, which makes the product five times slower.
    #[repr(C)]
    union Register<V: Copy> {
        whole: [u16; 2 * GROUP],
        sixteen: [u16; 16],
        eight: [u16; 8],
        four: [u16; 4],
        vector: V,
    }
    const { assert!(size_of::<V>() <= size_of::<[u16; 2 * GROUP]>()) };
    let mut register = Register { whole: [0; 2 * GROUP] };
    match size_of::<V>() / size_of::<f32>() {
        16 => register.sixteen = *line,
        8 => register.eight = line.as_chunks().0[first / 8],
        _ => register.four = line.as_chunks().0[first / 4],
    }
    // SAFETY: `whole` has set all of its bytes, and any bytes make a vector.
    unsafe { register.vector }
}

/// Writes `lines` in float32 to every `stride`-th line of `out`.
pub fn widen<L: AnyLine>(lines: &[L], out: &mut [Line], stride: usize) {
    simd::run(Widen { lines, out, stride });
}

struct Widen<'a, L> {
    lines: &'a [L],
    out: &'a mut [Line],
    stride: usize,
}

impl<L: AnyLine> SimdOp for Widen<'_, L> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let ops = isa.f32();
        for (line, wide) in self.lines.iter().zip(self.out.iter_mut().step_by(self.stride)) {
            for vector in 0..GROUP / ops.len() {
                let first = vector * ops.len();
                ops.store(line.load(isa, first), &mut wide.0[first..]);
            }
        }
    }
}
