//! Minimal pairs: whether the model prefers a correct translation to a wrong one, and which heads make it so.
//!
//! A pair's margin is the log-probability of its correct translation minus that of its likeliest wrong one. Each analysis
//! of the margins has a request, which `command` and `state` both build and run.

mod colouring;
mod command;
mod figures;
mod measure;
mod request;
mod results;
mod state;
#[cfg(feature = "gui")]
pub mod view;

pub use colouring::ByPairs;
pub use figures::*;
pub use measure::*;
pub use request::*;
pub use state::*;

use super::Registry;
use crate::app::Tab;
use crate::data::corpus::CorpusSource;

pub const TAB: Tab = Tab("Pairs");

pub fn register(registry: &mut Registry) {
    registry.state::<Pairs>();
    #[cfg(feature = "gui")]
    registry.page::<view::PairsPanel>();
    registry.at_start(|inputs| Ok(inputs.pairs.clone().map(|file| state::open_set(CorpusSource::files(&[file])))));
    registry.command::<command::Flags>();
}
