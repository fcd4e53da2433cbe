//! The extension module `headscope._native`, under the package in `python/`.
//!
//! Python's keywords become a command's flags, and the command runs here as it does in a terminal. Only its
//! [`Audience`](crate::cli::console::Audience) differs, which keeps the results as values. So the two cannot disagree.

mod call;
mod errors;
mod figure;
mod flags;
mod threads;
mod values;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::LazyLock;

use pyo3::prelude::*;

use crate::cli::Program;
use crate::engine::checkpoint::Library;
use crate::host;

// As in the binary. Python's own memory does not go through it.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

static PROGRAM: LazyLock<Program> = LazyLock::new(|| crate::features::registry().program);

/// Made for each call, since a notebook may change the hub's settings between two.
fn library() -> Library {
    Library { annotators: host::ANNOTATORS, ..Library::new(host::MODELS) }
}

/// The `headscope` command, window included. Returns its exit status.
#[pyfunction]
fn main(py: Python<'_>, words: Vec<OsString>) -> u8 {
    py.detach(|| u8::from(crate::api::run_words(&words, library()) != ExitCode::SUCCESS))
}

#[pymodule(name = "_native")]
fn define_module(module: &Bound<'_, PyModule>) -> PyResult<()> {
    // SAFETY: none of our threads exists yet, and Python changes its environment under the lock that an import holds.
    unsafe { host::configure() };
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("Error", module.py().get_type::<errors::Error>())?;
    module.add_class::<call::Loaded>()?;
    module.add_class::<figure::Figure>()?;
    module.add_class::<values::Results>()?;
    module.add_function(wrap_pyfunction!(main, module)?)?;
    module.add_function(wrap_pyfunction!(call::load, module)?)?;
    module.add_function(wrap_pyfunction!(call::run, module)?)?;
    module.add_function(wrap_pyfunction!(flags::definitions, module)?)
}
