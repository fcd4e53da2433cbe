//! The command that trains a model. `crate::train` does the work.

mod command;

use super::Registry;

pub fn register(registry: &mut Registry) {
    registry.command::<command::Flags>();
}
