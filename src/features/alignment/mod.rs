//! Word alignment over a corpus: `align`, and each head's error rate against gold links, which colours the grid.
//!
//! The linking itself is in `analysis/alignment`, where any feature can call it on a trace.

mod colouring;
mod command;
mod figures;
mod measure;
mod request;
mod state;
#[cfg(feature = "gui")]
pub mod view;

use super::Registry;
pub use state::Alignment;
#[cfg(feature = "internals")]
pub use {colouring::ErrorRates, state::open_gold};

pub fn register(registry: &mut Registry) {
    registry.state::<Alignment>();
    registry.command::<command::Flags>();
}
