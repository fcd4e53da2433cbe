//! Failures as Python's exceptions.

use pyo3::exceptions::PyValueError;
use pyo3::{PyErr, create_exception};

create_exception!(headscope, Error, PyValueError, "Headscope refused a model, a corpus or an option, and says why.");

/// A failure of the file system keeps its class, such as `FileNotFoundError`.
pub fn of_work(error: anyhow::Error) -> PyErr {
    let message = format!("{error:#}");
    let of_system = error.chain().filter_map(|cause| cause.downcast_ref::<std::io::Error>());
    match of_system.into_iter().find(|cause| cause.raw_os_error().is_some()) {
        Some(cause) => std::io::Error::new(cause.kind(), message).into(),
        None => Error::new_err(message),
    }
}

/// Without clap's advice on usage, which is for a terminal.
pub fn of_flags(error: clap::Error) -> PyErr {
    let message = error.render().to_string();
    let cause = message.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    Error::new_err(Vec::from_iter(cause.lines().map(str::trim)).join(" "))
}
