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

#![cfg_attr(not(feature = "internals"), warn(missing_docs))]
// Messages go through `say!`.
#![deny(clippy::print_stderr)]
// Much of the state is there for the window.
#![cfg_attr(not(feature = "gui"), allow(dead_code, unused_imports))]

// `host` is also part of the binary, which knows the library by this name.
#[cfg(feature = "python")]
extern crate self as headscope;

#[macro_use]
mod common;

mod analysis;
mod api;
mod app;
mod cli;
mod data;
mod engine;
mod features;
#[cfg(feature = "gui")]
mod gui;
#[cfg(feature = "python")]
mod host;
mod plot;
#[cfg(feature = "python")]
mod python;
mod train;

pub use api::{Model, run};
pub use engine::checkpoint::BundledModel;

/// Every layer, for this repository's own tests and benchmark.
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals {
    macro_rules! open {
        ($($layer:ident)*) => { $(pub mod $layer { pub use crate::$layer::*; })* };
    }
    open!(analysis app cli common data engine features plot train);
    #[cfg(feature = "gui")]
    open!(gui);
}
