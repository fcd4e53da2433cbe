//! The encoder lens (Langedijk et al. 2024): the translation from each depth of the encoder, and its BLEU on a corpus.

pub mod command;
mod corpus;
mod figures;
mod sentence;
mod table;
mod translating;

pub use corpus::{DepthRequest, DepthScores};
pub use figures::figure;
pub use sentence::Depths;
#[cfg(feature = "internals")]
pub use table::DepthTable;

/// The name of the command that gives both figures. For one sentence's, it takes `--sentence`.
pub const COMMAND: &str = "depth";
