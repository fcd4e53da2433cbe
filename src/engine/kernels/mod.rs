//! The few operations that decide speed. Each folder uses only those above it:
//!
//! - `matrix`: views of a tensor's rows
//! - `product`: the one matrix product
//! - `training`: gradients and dropout
//! - `device`: the CPU or a GPU, and the size of its batches
//! - `layers` and `attention`: what a network is built from
//! - `parts`: what each key gives to an attention block's output
//! - `tokens`: from a state to the next token
//!
//! Each kernel has a *tuned* CPU form and a *plain* candle form. The plain form runs on any device, and is the oracle
//! for the tuned one, in which a row's result never depends on the rest of its batch or on the number of threads.

mod attention;
mod device;
mod layers;
mod matrix;
mod parts;
mod product;
mod simd;
#[cfg(test)]
mod tests;
mod tokens;
mod training;

pub use attention::{Addition, Attended, Attention, Change, Gate, KeyValues, PositionBias, Queries, Rotary};
pub use device::{
    Backend, Batching, DeviceChoice, advising, is_device_exclusive, is_device_failure, with_autorelease_pool,
};
pub use layers::{Activation, Finish, Linear, LstmCell, Norm, Perceptron};
pub use matrix::{Span, add, consecutive, gather, join_rows, pick, rows_of, transposed};
pub use parts::{Mixing, Parts};
pub use product::{Precision, product};
pub use simd::instruction_set;
pub use tokens::{Anchors, Candidate, Logits, OutputLayer, Prediction, cross_entropy};
pub use training::Dropout;
