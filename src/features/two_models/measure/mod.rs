//! The measuring, which knows of no window and no flags.

mod heads;
mod translations;

pub use heads::{HeadsCompared, SweptModel};
pub use translations::{Compared, ComparedRow, METRICS, Scored, Translated, translate_corpus};
