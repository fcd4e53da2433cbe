//! Which words, relations and tree paths of the references a translation gets right (Zhou et al. 2024, section 4).

mod annotate_command;
#[cfg(feature = "gui")]
mod categories_view;
mod colouring;
mod command;
mod correlation;
mod counted;
#[cfg(feature = "gui")]
mod dialogs;
pub mod figures;
mod linguist;
mod matching;
mod state;
#[cfg(feature = "gui")]
mod syntax_view;
mod tally;
#[cfg(feature = "gui")]
mod view;

pub use correlation::Correlation;
pub use counted::{Counted, Example, texts_to_annotate};
pub use linguist::{Linguist, Loss};
pub use matching::Count;
pub use tally::Tally;

use super::Registry;
use crate::app::Tab;
pub use colouring::ByCategory;
pub use state::{CategoryCharts, CategoryView, Linguistics, UnderMask, choose_annotator, view_categories};

pub const TAB: Tab = Tab("Linguistics");

pub fn register(registry: &mut Registry) {
    registry.state::<Linguistics>();
    #[cfg(feature = "gui")]
    registry.page::<view::LinguisticsPanel>();
    registry.at_start(|inputs| Ok(choose_annotator(inputs.annotator()?)));
    registry.command::<command::Flags>();
    registry.command::<annotate_command::Flags>();
    registry.command::<annotate_command::TrainFlags>();
}
