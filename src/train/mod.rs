//! Trains a Marian Transformer or the deep LSTM, on the forward passes that translate.

mod batches;
mod design;
mod folder;
mod optimiser;
mod parameters;
mod run;
mod start;

pub use design::{Architecture, Design};
pub use run::{Plan, Report, train};
pub use start::{Start, Vocabulary};
