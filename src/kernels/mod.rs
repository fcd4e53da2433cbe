//! The few operations that decide speed.
//!
//! Each has a tuned CPU form and a plain candle form. The plain form runs on any device,
//! and is the oracle that the tuned form is tested against. In the tuned form a row's
//! result never depends on the other rows of its batch or on the number of threads.

mod activation;
mod attention;
mod attention_gradient;
mod backend;
mod batching;
mod dropout;
mod gate;
mod gpu;
mod gradient;
mod key_values;
mod learning;
mod linear;
mod logits;
mod loss;
mod lstm;
mod norm;
mod packed;
mod padded;
mod perceptron;
mod product;
mod rough;
mod rows;
mod screen;
mod simd;
mod span;
mod sparse;
#[cfg(test)]
mod tests;

pub use activation::Activation;
pub use attention::{Attended, Attention, PositionBias, Queries};
pub use backend::{Backend, DeviceChoice};
pub use batching::Batching;
pub use dropout::Dropout;
pub use gpu::{advising, draining, is_device_failure, needs_turns};
pub use gradient::{product, transposed};
pub use key_values::{Additions, KeyValues};
pub use linear::{Finish, Linear};
pub use logits::{Candidate, Logits};
pub use loss::cross_entropy;
pub use lstm::{LstmCell, add};
pub use norm::Norm;
pub use perceptron::Perceptron;
pub use screen::Anchors;
pub use simd::instruction_set;
pub use span::{Span, pick};
