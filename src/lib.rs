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
