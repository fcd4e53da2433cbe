//! The layers that networks are built from, other than attention, and the small classifier that probes train.

mod activation;
mod linear;
mod lstm;
mod norm;
mod perceptron;

pub use activation::Activation;
pub use linear::{Finish, Linear};
pub use lstm::LstmCell;
pub use norm::{HeldNorm, Norm};
pub use perceptron::Perceptron;
