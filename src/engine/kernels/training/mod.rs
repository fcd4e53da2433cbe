//! What the tuned kernels need in order to learn. candle derives the gradients of the plain ones itself.

mod dropout;
mod graph;
mod learning;

pub use dropout::Dropout;
pub use graph::{Gradients, with_gradient};
pub use learning::Learning;
