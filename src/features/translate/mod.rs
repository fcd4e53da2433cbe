//! Translating and scoring: the first tab, and the commands that need no analysis.

mod bench_command;
mod command;
mod score_command;
mod tokenize_command;

use super::Registry;

pub fn register(registry: &mut Registry) {
    registry.command::<command::Flags>();
    registry.command::<tokenize_command::Flags>();
    registry.command::<score_command::Flags>();
    registry.command::<bench_command::Flags>();
}
