//! From a model's files to its translations, with any of its heads masked.

pub mod checkpoint;
pub mod decode;
pub mod heads;
pub mod kernels;
pub mod model;
pub mod text;
