//! Cross-attention by character (Tang et al. 2020, section 4).

mod command;
pub mod figures;
mod picture;
mod scope;
mod tally;
mod units;

pub use picture::character_map;
pub use scope::Scope;
pub use tally::{BIN_EDGES, Choices, Exposure, Group, Tally, TopShare};
pub use units::{Class, Place, spans_of};

use super::Registry;

pub fn register(registry: &mut Registry) {
    registry.command::<command::Flags>();
}
