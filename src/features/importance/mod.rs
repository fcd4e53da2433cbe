//! Which heads matter over a corpus (Zhou et al. 2024, section 3), and how many can go.
//!
//! There are three analyses: the sweep tries each head alone, the curves mask more and more heads, and the search
//! finds the largest mask within a budget. Each has a request, which `command` and `state` both build and run.
//! A sweep for the top heads alone finishes only a shortlist.
//! To mask a head here is to give it the ablation: to zero it, or to replace it by its mean.

mod changes;
mod colouring;
pub mod command;
mod comparison;
mod errand;
pub mod figures;
mod marked_curves;
mod measure;
pub mod pruned_model;
mod request;
mod results;
mod state;
mod study;
#[cfg(feature = "gui")]
pub mod view;

pub use colouring::ByColumn;
pub use errand::Errand;
pub use measure::*;
pub use request::{CurvesRequest, SearchRequest, Shard, SweepRequest, Update};
pub use results::Results;
pub use state::{Importance, cancel_studies, compare_ablations, queue, start};
pub use study::{Studied, Study};

use super::Registry;
use crate::app::Tab;

pub const TAB: Tab = Tab("Importance");

pub fn register(registry: &mut Registry) {
    registry.state::<Importance>();
    #[cfg(feature = "gui")]
    registry.page::<view::ImportancePanel>();
    registry.command::<command::sweep::Flags>();
    registry.command::<command::prune::Flags>();
    registry.command::<command::export::Flags>();
}
