//! Where the heads look in the open sentence: the Attention tab, the card with the sentence, and `trace`.

mod command;
mod command_figures;
pub mod diff;
pub mod figures;
pub mod links;
mod request;
#[cfg(feature = "gui")]
pub mod sentence_view;
mod state;
#[cfg(feature = "gui")]
pub mod view;
#[cfg(feature = "gui")]
pub mod words_view;

use super::Registry;
use crate::app::Tab;
pub use request::{AttentionRequest, AttentionView, Side};
pub use state::{Attention, view_attention};

pub const TAB: Tab = Tab("Attention");

pub fn register(registry: &mut Registry) {
    registry.state::<Attention>();
    registry.command::<command_figures::Flags>();
    #[cfg(feature = "gui")]
    registry.page::<view::AttentionPanel>();
}
