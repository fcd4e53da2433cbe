//! Where the heads look in the open sentence: the Attention tab, the card with the sentence, and `trace`.

mod command;
pub mod figures;
pub mod links;
mod request;
mod state;
#[cfg(feature = "gui")]
pub mod view;

use super::Registry;
use crate::app::Tab;
#[cfg(feature = "internals")]
pub use request::AttentionRequest;
pub use request::{AttentionView, Side};
pub use state::{Attention, view_attention};

pub const TAB: Tab = Tab("Attention");

pub fn register(registry: &mut Registry) {
    registry.state::<Attention>();
    registry.command::<command::Flags>();
    #[cfg(feature = "gui")]
    registry.page::<view::AttentionPanel>();
}
