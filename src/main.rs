//! The binary: the bundled models' bytes, handed to the library.

mod host;

use std::process::ExitCode;

// The system allocator returns large buffers to the kernel, and every pass would fault them in again.
#[cfg(not(feature = "python"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // SAFETY: no other thread exists yet.
    unsafe { host::configure() };
    headscope::run(host::MODELS, host::ANNOTATORS)
}
