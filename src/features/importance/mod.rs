//! Head importance over a corpus (Zhou et al. 2024, section 3), and two other views of the heads.

mod budget;
mod curves;
mod export_command;
pub mod figures;
mod loss_bound;
mod passes;
mod prune_command;
pub mod pruned_model;
pub mod pruning_figures;
mod results;
mod roles;
mod summary;
mod sweep;
pub mod sweep_command;

pub use budget::{FEWEST_CHECKED, Search, Verdict};
pub use curves::{Curves, Order, Point, Split, default_counts};
pub use loss_bound::{Loss, NEW_SENTENCES};
pub use passes::Pass;
pub use results::{Results, Shard};
pub use roles::HeadRole;
pub use summary::{Ablation, Column, Summary};
pub use sweep::{Ranking, Sweep};

use super::Registry;

pub fn register(registry: &mut Registry) {
    registry.command::<sweep_command::Flags>();
    registry.command::<prune_command::Flags>();
    registry.command::<export_command::Flags>();
}
