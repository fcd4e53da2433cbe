//! Cross-attention by character (Tang et al. 2020, section 4).

mod colouring;
mod command;
pub mod figures;
mod picture;
mod scope;
mod state;
#[cfg(feature = "gui")]
mod strip_view;
mod tally;
mod units;
#[cfg(feature = "gui")]
mod view;

pub use picture::character_map;
pub use scope::Scope;
pub use tally::{BIN_EDGES, Choices, Exposure, Group, Tally, TopShare};
pub use units::{Class, Place, spans_of};

use super::Registry;
use crate::app::Tab;
pub use colouring::Separators;
pub use state::{
    CharacterCharts, CharacterView, Characters, Reach, Shown, cancel_opening, open_beside, view_characters,
};

pub const TAB: Tab = Tab("Characters");

pub fn register(registry: &mut Registry) {
    registry.state::<Characters>();
    #[cfg(feature = "gui")]
    registry.page::<view::CharactersPanel>();
    registry.command::<command::Flags>();
}
