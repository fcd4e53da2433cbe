//! Where a word came from: the Explain tab, with ALTI+, the model's confidence and the two lenses.

pub mod confidence;
pub mod depth;
pub mod lens;
pub mod sources;
mod state;
#[cfg(feature = "gui")]
mod view;
mod work;

use super::Registry;
use crate::app::Tab;
pub use state::{Choices, Explain, ExplainPage, view_explain};

pub const TAB: Tab = Tab("Explain");

pub fn register(registry: &mut Registry) {
    registry.state::<Explain>();
    registry.command::<depth::command::Flags>();
    #[cfg(feature = "gui")]
    registry.page::<view::ExplainPanel>();
}
