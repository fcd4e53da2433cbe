//! The networks. A [`Network`] is an output layer on top of a *body*, which hides the architecture behind one trait.
//!
//! `body` has that trait, `transformer` and `lstm` implement it, and `families` builds them from checkpoints.

mod body;
mod families;
mod folding;
mod language_model;
mod lstm;
mod network;
mod pruned;
mod transformer;

pub use body::{Capture, DecoderState, Donor, Recording, Source, Step, ToScore, WordEnds, common_length};
pub use folding::ensure_foldable;
pub use lstm::Schedule;
pub use network::Network;
pub use pruned::{pruned_files, write_pruned, write_weights, zeroed_heads};
