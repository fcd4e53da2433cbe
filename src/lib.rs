//! Headscope looks inside translation models. As a library, it translates with attention heads masked:
//!
//! ```
//! let model = headscope::Model::open("models/zh-en")?;
//! let source = ["她给母亲写了一封长信。"];
//! assert_eq!(model.heads().len(), 144);
//! assert_eq!(model.translate(&source, "")?, ["She wrote a long letter to her mother."]);
//! assert_eq!(model.translate(&source, "cross.5.3")?, ["She wrote a long letter to his mother."]);
//! # anyhow::Ok(())
//! ```
//!
//! `docs/architecture.md` explains how the rest fits together.

// Messages go through `say!`.
#![deny(clippy::print_stderr)]

#[macro_use]
pub mod common;

pub mod analysis;
mod api;
pub mod app;
pub mod cli;
pub mod data;
pub mod engine;
pub mod features;
#[cfg(feature = "gui")]
pub mod gui;
pub mod plot;
pub mod train;

pub use api::{Model, run};
pub use engine::checkpoint::BundledModel;
