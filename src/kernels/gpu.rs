//! Starting a GPU, and telling when its memory has run out.

use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, ensure};
use candle_core::Device;

/// One for the whole process, since each would compile candle's kernels again.
pub(super) fn cuda() -> Result<Device> {
    static STARTED: OnceLock<Device> = OnceLock::new();
    ensure!(cfg!(feature = "cuda"), "this build has no CUDA support: build with --features cuda");
    if let Some(device) = STARTED.get() {
        return Ok(device.clone());
    }
    // By default each thread has a stream of its own, and could read a tensor that another has yet to fill.
    let device = Device::new_cuda_with_stream(0).context("CUDA failed to start (--device cpu needs no GPU)")?;
    #[cfg(feature = "cuda")]
    tune(device.as_cuda_device()?)?;
    Ok(STARTED.get_or_init(|| device).clone())
}

#[cfg(feature = "cuda")]
fn tune(device: &candle_core::CudaDevice) -> Result<()> {
    use candle_core::cuda::cudarc::driver::{result, sys};

    let card = device.cuda_stream().context().cu_device();
    // SAFETY: there is one stream, which orders all work without events. The threshold is a u64, as CUDA requires.
    unsafe {
        device.disable_event_tracking();
        // Otherwise freed memory goes back to the driver at every step, and is mapped again in the next.
        let mut kept = result::device::total_mem(card)? as u64 / 4;
        let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
        Ok(result::mem_pool::set_attribute(result::device::get_mem_pool(card)?, threshold, (&raw mut kept).cast())?)
    }
}

pub(super) fn metal() -> Result<Device> {
    ensure!(cfg!(target_os = "macos"), "Metal needs macOS");
    // candle panics on an older Mac, or on one without a Metal device.
    let started = std::panic::catch_unwind(|| Device::new_metal(0))
        .map_err(|_| anyhow!("Metal needs macOS 15 or later, and a GPU"));
    started?.context("Metal failed to start (--device cpu needs no GPU)")
}

/// candle passes on only the drivers' words.
pub fn is_out_of_memory(error: &anyhow::Error) -> bool {
    let text = format!("{error:#}");
    ["CUDA_ERROR_OUT_OF_MEMORY", "CUBLAS_STATUS_ALLOC_FAILED", "Failed to create metal resource", "Insufficient Memory"]
        .iter()
        .any(|words| text.contains(words))
}

/// Says what to do, if the GPU's memory was the cause.
pub fn advising<T>(outcome: Result<T>, advice: &str) -> Result<T> {
    outcome.map_err(|error| match is_out_of_memory(&error) {
        true => error.context(format!("the GPU has too little free memory: {advice}")),
        false => error,
    })
}
