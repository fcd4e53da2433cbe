//! Attention on the source, by character (Tang et al. 2020, section 4).

mod colouring;
mod command;
mod figures;
mod measure;
mod request;
mod state;
#[cfg(feature = "gui")]
mod view;

use super::Registry;
use crate::app::Tab;
pub use colouring::Separators;
pub use measure::{Class, Group, Place, Scope, Tally};
pub use request::{BothRequest, Choices, PictureRequest, TallyRequest};
pub use state::{Characters, Pane, Reach, view_characters};
#[cfg(feature = "internals")]
pub use {crate::app::open_beside, request::ChartsRequest, state::CharacterView};

pub const TAB: Tab = Tab("Characters");

pub fn register(registry: &mut Registry) {
    registry.state::<Characters>();
    #[cfg(feature = "gui")]
    registry.page::<view::CharactersPanel>();
    registry.command::<command::Flags>();
}
