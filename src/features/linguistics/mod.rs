//! Which words, relations and tree paths of the references a translation gets right (Zhou et al. 2024, section 4).

mod colouring;
mod command;
pub mod figures;
mod jobs;
pub mod measure;
mod request;
mod state;
#[cfg(feature = "gui")]
mod view;

use super::Registry;
use crate::app::Tab;
pub use colouring::ByCategory;
pub use state::{CategoryView, Linguistics, choose_annotator, view_categories};

pub const TAB: Tab = Tab("Linguistics");

pub fn register(registry: &mut Registry) {
    registry.state::<Linguistics>();
    #[cfg(feature = "gui")]
    registry.page::<view::LinguisticsPanel>();
    registry.at_start(|inputs| Ok(Some(choose_annotator(inputs.annotator()?))));
    registry.command::<command::Flags>();
    registry.command::<command::annotate::Flags>();
    registry.command::<command::train_annotator::Flags>();
}
