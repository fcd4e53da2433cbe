//! What is measured from a model's translations.

pub mod attention;
pub mod batch;
pub mod characters;
pub mod diff;
pub mod doubts;
pub mod effects;
pub mod importance;
pub mod lab;
pub mod linguistics;
pub mod links;
pub mod matrix;
pub mod probes;
pub mod pruned;
pub mod store;
pub mod trace;
pub mod variants;
pub mod why;
