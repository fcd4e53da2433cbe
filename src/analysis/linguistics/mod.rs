//! Which words, relations and tree paths of the references a translation gets right (Zhou et al. 2024, section 4).

mod correlation;
mod counted;
mod linguist;
mod matching;
mod tally;

pub use correlation::Correlation;
pub use counted::{Counted, Example, paper_counts, texts_to_annotate};
pub use linguist::{Linguist, Loss};
pub use matching::Count;
pub use tally::Tally;
