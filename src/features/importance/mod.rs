//! Head importance over a corpus (Zhou et al. 2024, section 3), and two other views of the heads.

mod budget;
mod changes;
#[cfg(feature = "gui")]
mod changes_view;
mod colouring;
mod curves;
mod export_command;
#[cfg(feature = "gui")]
mod export_dialog;
pub mod figures;
mod loss_bound;
mod passes;
mod prune_command;
pub mod pruned_model;
pub mod pruning_figures;
mod results;
mod roles;
mod state;
mod summary;
mod sweep;
pub mod sweep_command;
mod task;
#[cfg(feature = "gui")]
pub mod view;

pub use budget::{FEWEST_CHECKED, Search, Verdict};
pub use curves::{Curves, Order, Point, Split, default_counts, paper_counts};
pub use loss_bound::{Loss, NEW_SENTENCES};
pub use passes::Pass;
pub use results::{Results, Shard};
pub use roles::HeadRole;
pub use summary::{Ablation, Column, Summary};
pub use sweep::{Ranking, Sweep};

use super::Registry;
use crate::app::Tab;
pub use colouring::ByColumn;
pub use state::{Importance, cancel_tasks, queue, start};
pub use task::{Studied, Task};

pub const TAB: Tab = Tab("Importance");

pub fn register(registry: &mut Registry) {
    registry.state::<Importance>();
    #[cfg(feature = "gui")]
    registry.page::<view::ImportancePanel>();
    registry.command::<sweep_command::Flags>();
    registry.command::<prune_command::Flags>();
    registry.command::<export_command::Flags>();
}
