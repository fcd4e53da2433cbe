//! Head importance over a corpus (Zhou et al. 2024, section 3), and two other views of the heads.

mod budget;
mod curves;
mod loss_bound;
mod passes;
mod results;
mod roles;
mod subject;
mod summary;
mod sweep;

pub use budget::{FEWEST_CHECKED, Search, Verdict};
pub use curves::{Curves, Order, Point, Split, default_counts};
pub use loss_bound::{Loss, NEW_SENTENCES};
pub use passes::Pass;
pub use results::{Results, Shard};
pub use roles::HeadRole;
pub use subject::{Run, Subject};
pub use summary::{Ablation, Column, Summary};
pub use sweep::{Ranking, Sweep};
