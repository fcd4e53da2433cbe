//! Which words, relations and tree paths of the references a translation gets right (Zhou et al. 2024, section 4).

mod annotate_command;
mod command;
mod correlation;
mod counted;
pub mod figures;
mod linguist;
mod matching;
mod tally;

pub use correlation::Correlation;
pub use counted::{Counted, Example, paper_counts, texts_to_annotate};
pub use linguist::{Linguist, Loss};
pub use matching::Count;
pub use tally::Tally;

use super::Registry;

pub fn register(registry: &mut Registry) {
    registry.command::<command::Flags>();
    registry.command::<annotate_command::Flags>();
    registry.command::<annotate_command::TrainFlags>();
}
