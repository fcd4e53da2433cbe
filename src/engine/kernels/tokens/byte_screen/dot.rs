//! The steps of a product of bytes that rten-simd lacks, in each instruction set. All give the same results.

use rten_simd::ops::{BitOps, IntOps, NumOps};
use rten_simd::{Isa, Simd, SimdOp};

use crate::engine::kernels::simd;

/// As [`SimdOp`], with two more steps.
pub trait DotOp {
    type Output;

    /// `dot(sums, weights, inputs)` adds to each sum four products of a weight, from 0 to 127, and a signed input.
    /// If `IN_HALVES`, it adds two to each 16-bit half of the sum, which wraps around.
    /// `largest` gives a vector's largest value.
    fn eval<I: Isa, const IN_HALVES: bool>(
        self,
        isa: I,
        dot: impl Fn(I::I32, I::I32, I::I32) -> I::I32,
        largest: impl Fn(I::F32) -> f32,
    ) -> Self::Output;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dot {
    #[cfg(target_arch = "x86_64")]
    X86(x86::Instructions),
    Portable,
}

impl Dot {
    /// Those that this processor has, quickest first.
    pub fn available() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        let special = x86::Instructions::available().map(Self::X86);
        #[cfg(not(target_arch = "x86_64"))]
        let special = std::iter::empty();
        special.chain([Self::Portable])
    }

    pub fn quickest() -> Self {
        Self::available().next().unwrap_or(Self::Portable)
    }

    pub(super) fn run<Op: DotOp>(self, op: Op) -> Op::Output {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::X86(instructions) => instructions.run(op),
            Self::Portable => simd::run(Portable(op)),
        }
    }
}

struct Portable<Op>(Op);

impl<Op: DotOp> SimdOp for Portable<Op> {
    type Output = Op::Output;

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> Op::Output {
        let ops = isa.i16();
        self.0.eval::<I, true>(
            isa,
            #[inline(always)]
            |sums, weights, inputs| {
                let (weights, inputs): (I::I16, I::I16) = (weights.reinterpret_cast(), inputs.reinterpret_cast());
                let even_inputs = ops.shift_right::<8>(ops.shift_left::<8>(inputs));
                let sums = ops.mul_add(ops.and(weights, ops.splat(0xff)), even_inputs, sums.reinterpret_cast());
                ops.mul_add(ops.shift_right::<8>(weights), ops.shift_right::<8>(inputs), sums).reinterpret_cast()
            },
            #[inline(always)]
            |values| values.to_array().into_iter().fold(f32::NEG_INFINITY, f32::max),
        )
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use rten_simd::isa::{Avx2Isa, Avx512Isa};
    use rten_simd::{Isa, Simd};

    use super::DotOp;
    use crate::engine::kernels::simd::AVX2_ONLY;

    /// Made only for a processor that has them.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Instructions(Set);

    #[derive(Clone, Copy, Debug, PartialEq)]
    enum Set {
        Avx512Vnni,
        Avx512,
        AvxVnni,
        Avx2,
    }

    /// Runs `$op` with these features enabled, and with steps that are written on the vectors of `std::arch`.
    macro_rules! run_with {
        ($op:ident, $features:literal, $isa:ident, $bare:ty, in_halves: $halves:literal, $dot:expr, $max:ident) => {{
            #[target_feature(enable = $features)]
            fn run<Op: DotOp>(isa: $isa, op: Op) -> Op::Output {
                type Wrapped = <$isa as Isa>::I32;
                // SAFETY: each is one vector of integers, for which any bits are valid.
                let bare = |vector| unsafe { transmute::<Wrapped, $bare>(vector) };
                let wrapped = |vector| unsafe { transmute::<$bare, Wrapped>(vector) };
                let bare_dot = $dot;
                let dot = |sums, weights, inputs| wrapped(bare_dot(bare(sums), bare(weights), bare(inputs)));
                op.eval::<_, $halves>(isa, dot, |values| $max(bare(values.reinterpret_cast())))
            }
            let isa = $isa::new().expect("the instructions were found");
            // SAFETY: `Instructions::available` has found these features.
            unsafe { run(isa, $op) }
        }};
    }

    #[inline]
    #[target_feature(enable = "avx512f")]
    fn largest_of_16(bits: __m512i) -> f32 {
        _mm512_reduce_max_ps(_mm512_castsi512_ps(bits))
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn largest_of_8(bits: __m256i) -> f32 {
        let eight = _mm256_castsi256_ps(bits);
        let four = _mm_max_ps(_mm256_castps256_ps128(eight), _mm256_extractf128_ps::<1>(eight));
        let two = _mm_max_ps(four, _mm_movehl_ps(four, four));
        _mm_cvtss_f32(_mm_max_ss(two, _mm_movehdup_ps(two)))
    }

    impl Instructions {
        pub fn available() -> impl Iterator<Item = Self> {
            let has_avx2 = Avx2Isa::new().is_some();
            let has_avx512 = !*AVX2_ONLY && Avx512Isa::new().is_some();
            let sets = [
                (Set::Avx512Vnni, has_avx512 && is_x86_feature_detected!("avx512vnni")),
                (Set::Avx512, has_avx512),
                (Set::AvxVnni, !*AVX2_ONLY && has_avx2 && is_x86_feature_detected!("avxvnni")),
                (Set::Avx2, has_avx2),
            ];
            sets.into_iter().filter_map(|(set, is_there)| is_there.then_some(Self(set)))
        }

        pub fn run<Op: DotOp>(self, op: Op) -> Op::Output {
            match self.0 {
                Set::Avx512Vnni => run_with!(
                    op, "avx512f,avx512vl,avx512bw,avx512dq,avx512vnni", Avx512Isa, __m512i, in_halves: false,
                    |sums, weights, inputs| _mm512_dpbusd_epi32(sums, weights, inputs), largest_of_16
                ),
                Set::Avx512 => run_with!(
                    op, "avx512f,avx512vl,avx512bw,avx512dq", Avx512Isa, __m512i, in_halves: true,
                    |sums, weights, inputs| _mm512_add_epi16(sums, _mm512_maddubs_epi16(weights, inputs)), largest_of_16
                ),
                Set::AvxVnni => run_with!(
                    op, "avx2,fma,f16c,avxvnni", Avx2Isa, __m256i, in_halves: false,
                    |sums, weights, inputs| _mm256_dpbusd_avx_epi32(sums, weights, inputs), largest_of_8
                ),
                Set::Avx2 => run_with!(
                    op, "avx2,fma,f16c", Avx2Isa, __m256i, in_halves: true,
                    |sums, weights, inputs| _mm256_add_epi16(sums, _mm256_maddubs_epi16(weights, inputs)), largest_of_8
                ),
            }
        }
    }
}
