//! Headscope looks inside translation models. `docs/architecture.md` explains how the modules fit.

// Messages go through `say!`.
#![deny(clippy::print_stderr)]

#[macro_use]
pub mod common;

pub mod analysis;
pub mod app;
pub mod cli;
pub mod data;
pub mod engine;
pub mod features;
#[cfg(feature = "gui")]
pub mod gui;
pub mod plot;
pub mod train;

/// The whole program: runs the command in this process's arguments or, without one, opens the window.
pub fn run(library: engine::checkpoint::Library) -> std::process::ExitCode {
    let registry = features::registry();
    #[cfg(feature = "gui")]
    let open_window = Some(&(|options, actions| gui::open_window(options, &registry.pages, actions)) as _);
    #[cfg(not(feature = "gui"))]
    let open_window = None;
    cli::run(library, registry.program, open_window)
}
