//! How much larger than a CPU's a device's batches are.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use candle_core::Device;
use rayon::prelude::*;

use super::Backend;
use super::gpu::{advising, is_out_of_memory, with_autorelease_pool};

pub struct Batching {
    scale: AtomicUsize,
    backend: Backend,
}

impl Batching {
    pub fn new(backend: &Backend) -> Self {
        let scale = match backend.device() {
            Device::Cpu => 1,
            // A Mac swaps before it refuses memory.
            Device::Metal(_) => 16,
            Device::Cuda(_) => 128,
        };
        Self::scaled(backend, scale)
    }

    pub fn scaled(backend: &Backend, scale: usize) -> Self {
        Self { scale: scale.into(), backend: backend.clone() }
    }

    pub fn scale(&self) -> usize {
        self.scale.load(Ordering::Relaxed)
    }

    /// On the CPU, threads take a sentence each. A GPU takes several at once, one batch after another.
    pub fn map<T: Sync, R: Send>(
        &self,
        sentences: &[T],
        work: impl Fn(&[T]) -> Result<Vec<R>> + Sync,
    ) -> Result<Vec<R>> {
        let batches: Vec<_> = self.retrying_smaller(|| match self.backend.is_tuned() {
            true => sentences.par_chunks(1).map(&work).collect(),
            false => sentences.chunks(self.scale().div_ceil(8)).map(&work).collect(),
        })?;
        Ok(batches.into_iter().flatten().collect())
    }

    /// Whenever `work` exhausts the memory, halves the batches from then on and does it again.
    pub fn retrying_smaller<T>(&self, work: impl Fn() -> Result<T>) -> Result<T> {
        loop {
            let scale = self.scale();
            // Metal tells of a failure in earlier work only when it is asked to finish all.
            let finished = || work().and_then(|done| Ok(self.backend.device().synchronize().map(|()| done)?));
            match with_autorelease_pool(finished) {
                Err(error) if scale > 1 && is_out_of_memory(&error) => {
                    self.scale.fetch_min(scale / 2, Ordering::Relaxed)
                }
                outcome => return advising(outcome, "even the smallest batch does not fit"),
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use anyhow::{bail, ensure};

    use super::*;

    const EXHAUSTED: &str = "DriverError(CUDA_ERROR_OUT_OF_MEMORY, \"out of memory\")";

    #[test]
    fn batches_shrink_until_they_fit_and_only_for_want_of_memory() {
        let batching = Batching::scaled(&Backend::Tuned, 128);
        let fitting_in = |room: usize| {
            batching.retrying_smaller(|| {
                ensure!(batching.scale() <= room, EXHAUSTED);
                Ok(batching.scale())
            })
        };
        assert_eq!(fitting_in(20).unwrap(), 16);
        assert_eq!(batching.retrying_smaller::<()>(|| bail!("cancelled")).unwrap_err().to_string(), "cancelled");
        assert_eq!(batching.scale(), 16);
        assert!(fitting_in(0).unwrap_err().to_string().contains("too little free memory"));
    }
}
