//! Chooses vector instructions at run time, so that one binary suits every CPU.

use rten_simd::ops::BitOps;
use rten_simd::{Isa, SimdOp};

/// `HEADSCOPE_SIMD=avx2` lets one machine test and time both x86 paths.
#[cfg(target_arch = "x86_64")]
pub(super) static AVX2_ONLY: std::sync::LazyLock<bool> =
    std::sync::LazyLock::new(|| std::env::var_os("HEADSCOPE_SIMD").is_some_and(|value| value == "avx2"));

#[inline]
pub(super) fn run<Op: SimdOp>(op: Op) -> Op::Output {
    #[cfg(target_arch = "x86_64")]
    if *AVX2_ONLY && let Some(isa) = rten_simd::isa::Avx2Isa::new() {
        #[target_feature(enable = "avx2,fma,f16c")]
        fn with_avx2<Op: SimdOp>(isa: impl Isa, op: Op) -> Op::Output {
            op.eval(isa)
        }
        // SAFETY: an `Avx2Isa` exists only where these features do.
        return unsafe { with_avx2(isa, op) };
    }
    op.dispatch()
}

/// The vector instructions in use.
pub fn instruction_set() -> &'static str {
    struct Lanes;
    impl SimdOp for Lanes {
        type Output = usize;
        fn eval<I: Isa>(self, isa: I) -> usize {
            isa.f32().len()
        }
    }
    match run(Lanes) {
        16 => "AVX-512",
        8 => "AVX2",
        _ if cfg!(target_arch = "aarch64") => "NEON",
        _ => "generic",
    }
}
