//! The open model against a second one: two checkpoints, or a model and its pruned or fine-tuned copy.
//!
//! The open model is under the mask and the second is not. Every difference is the second's value minus the open one's.
//! Whatever comes in twos here has the open model's first.

mod command;
pub mod figures;
mod measure;
mod request;
mod state;
#[cfg(feature = "gui")]
mod view;
mod work;

use super::Registry;
use crate::app::Tab;
pub use state::{ComparisonPage, TwoModels, show_comparison};

pub const TAB: Tab = Tab("Two models");

/// What tables and pictures call the two.
const ROLES: [&str; 2] = ["Open model", "Second model"];

pub fn register(registry: &mut Registry) {
    registry.state::<TwoModels>();
    #[cfg(feature = "gui")]
    registry.page::<view::TwoModelsPanel>();
    registry.command::<command::Flags>();
}
