//! What every layer needs: files, wording, languages, and the control of work that is under way.

#[macro_use]
pub mod say;

pub mod by_address;
pub mod checksummed;
pub mod control;
pub mod files;
pub mod language;
pub mod output;
pub mod terms;
pub mod wording;
