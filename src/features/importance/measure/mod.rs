//! The measuring, which knows of no window and no flags.

mod budget;
mod curves;
mod loss_bound;
mod passes;
mod race;
mod roles;
mod shortlist;
mod split;
mod summary;
mod sweep;

pub use budget::{Search, Verdict};
pub use curves::{Curves, Purpose};
pub use loss_bound::{Loss, NEW_SENTENCES};
pub use passes::Pass;
pub use roles::HeadRole;
pub use shortlist::Shortlist;
pub use split::{FEWEST_CHECKED, RankCorpus, RankedOn, Split};
pub use summary::{Column, Summary};
pub use sweep::{Order, Ranking, Sweep};
