//! Starting a GPU, what Metal needs to stay sound, and telling when a device has failed.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, anyhow};
use candle_core::Device;

static IS_METAL_STARTED: AtomicBool = AtomicBool::new(false);

/// One for the whole process, since each would compile candle's kernels again.
pub(super) fn cuda() -> Result<Device> {
    static STARTED: OnceLock<Device> = OnceLock::new();
    if let Some(device) = STARTED.get() {
        return Ok(device.clone());
    }
    // By default each thread has a stream of its own, and could read a tensor that another has yet to fill.
    let device = Device::new_cuda_with_stream(0).context("CUDA failed to start")?;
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
    IS_METAL_STARTED.store(true, Ordering::Release);
    // candle panics on an older Mac, or on one without a Metal device.
    let started = std::panic::catch_unwind(|| Device::new_metal(0))
        .map_err(|_| anyhow!("Metal needs macOS 15 or later, and a GPU"));
    started?.context("Metal failed to start")
}

/// Whether only one job may use the device at a time. On Metal, candle's `synchronize` forgets the fences of every
/// thread, so another job could read a buffer that is still being written.
pub fn is_device_exclusive() -> bool {
    IS_METAL_STARTED.load(Ordering::Acquire)
}

/// Frees the objects that Metal's calls leave behind in `work`. candle never does, so a long run would keep growing.
pub fn with_autorelease_pool<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_os = "macos")]
    return objc2::rc::autoreleasepool(|_| work());
    #[cfg(not(target_os = "macos"))]
    work()
}

/// Whether the GPU or its driver was the cause, so that the CPU would succeed.
pub fn is_device_failure(error: &anyhow::Error) -> bool {
    let text = format!("{error:#}");
    is_out_of_memory(error)
        || ["CUDA_ERROR_", "CUBLAS_STATUS_", "CURAND_STATUS_", "Metal error"].iter().any(|words| text.contains(words))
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
