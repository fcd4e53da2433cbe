//! Matches translations against their references, and counts the matches by category.

mod correlation;
mod counted;
mod linguist;
mod matching;
mod tally;

pub use correlation::Correlation;
pub use counted::{Counted, texts_to_annotate};
pub use linguist::{Comparison, Linguist};
pub use matching::Loss;
pub use tally::{Count, Tally};
