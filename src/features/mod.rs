//! One folder for each feature.

pub mod attention;
pub mod characters;
pub mod explain;
pub mod importance;
pub mod linguistics;
pub mod probes;
mod registry;
mod training;
mod translate;

pub use registry::Registry;

/// Every feature, in the order of its tab and of its commands in `--help`.
const ALL: &[fn(&mut Registry)] = &[
    translate::register,
    attention::register,
    importance::register,
    characters::register,
    linguistics::register,
    probes::register,
    training::register,
];
