//! Where the heads look in the open sentence: the Attention tab, and the card with the sentence.

pub mod figures;
pub mod links;
mod request;
mod state;
#[cfg(feature = "gui")]
pub mod view;

use super::Registry;
use crate::app::Tab;
pub use request::{AttentionRequest, AttentionView, Side};
pub use state::{Attention, traces, view_attention};

pub const TAB: Tab = Tab("Attention");

pub fn register(registry: &mut Registry) {
    registry.state::<Attention>();
    #[cfg(feature = "gui")]
    registry.page::<view::AttentionPanel>();
}
