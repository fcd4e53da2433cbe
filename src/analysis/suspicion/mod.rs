//! Signs that a translation has gone wrong, which need no reference.
//!
//! `signs` reads them from one trace, and `request` does so for every row of a corpus.

mod repetition;
mod request;
mod signs;

pub use request::{SuspectsRequest, Suspicions, TABLE_NAME};
pub use signs::{Finding, Sign, Suspicion};
