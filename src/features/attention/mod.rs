//! Where the heads look in the open sentence: the attention picture, and the card with the sentence.

pub mod figures;
pub mod links;
mod request;
mod state;
#[cfg(feature = "gui")]
pub mod view;

use super::Registry;
pub use request::{AttentionRequest, AttentionView, Side};
pub use state::{Attention, traces, view_attention};

pub fn register(registry: &mut Registry) {
    registry.state::<Attention>();
}
