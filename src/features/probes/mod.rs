//! What a small classifier can read from the encoder's states (Tang et al. 2020, sections 2 and 3).

mod command;
mod compose;
mod data;
pub mod figures;
mod fit;
mod morphology;
mod probe;
mod probed;
mod senses;
mod states;

pub use compose::Inputs;
pub use data::{Example, FEWEST_EXAMPLES, MOST_WORDS, ProbeData, Split, Task};
pub use fit::{Fitted, fit};
pub use morphology::{PAPER_TASKS, task_name};
pub use probe::{Comparison, Encoder, Pooling, Probe};
pub use probed::{Effort, Probed, Score, StateCache};
pub use senses::{SENSE_TASKS, Senses};
pub use states::States;

use super::Registry;

pub fn register(registry: &mut Registry) {
    registry.command::<command::Flags>();
}
