//! Where the heads look in the open sentence.

mod command;
mod command_figures;
pub mod diff;
pub mod figures;
pub mod links;

use super::Registry;

pub fn register(registry: &mut Registry) {
    registry.command::<command_figures::Flags>();
}
