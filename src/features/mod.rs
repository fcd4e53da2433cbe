//! One folder for each feature.

pub mod alignment;
pub mod attention;
pub mod characters;
pub mod explain;
pub mod importance;
pub mod linguistics;
pub mod pairs;
pub mod probes;
mod registry;
mod trace;
mod training;
pub mod translate;
pub mod two_models;
pub mod why;

pub use registry::Registry;

/// Every feature, in the order of its tab, its colourings, and its commands in `--help`.
const ALL: &[fn(&mut Registry)] = &[
    translate::register,
    attention::register,
    trace::register,
    why::register,
    explain::register,
    importance::register,
    pairs::register,
    characters::register,
    alignment::register,
    linguistics::register,
    probes::register,
    two_models::register,
    training::register,
];

pub fn registry() -> Registry {
    let mut registry = Registry::default();
    for register in ALL {
        register(&mut registry);
    }
    registry
}
