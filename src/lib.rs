//! Headscope looks inside translation models. `docs/architecture.md` explains how the modules fit.

// Messages go through `say!`.
#![deny(clippy::print_stderr)]

#[macro_use]
mod say;

pub mod analysis;
pub mod annotate;
pub mod checkpoint;
mod checksummed;
pub mod cli;
pub mod control;
pub mod corpus;
pub mod decode;
pub mod figure;
pub mod files;
#[cfg(feature = "gui")]
pub mod gui;
pub mod heads;
pub mod kernels;
pub mod language;
pub mod metrics;
pub mod model;
pub mod output;
mod same;
pub mod text;
pub mod train;
pub mod wording;
pub mod workspace;
