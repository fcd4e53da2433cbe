//! The measuring, which knows of no window and no flags.

mod basis;
mod by_row;
mod cost;
mod fewest;
mod first_look;
mod halves;
mod heads;
mod positions;
mod preferences;
mod scorer;

pub use basis::PairsBasis;
pub use by_row::{ByRow, Tally};
pub use cost::{BleuCost, Cost};
pub use fewest::{Fewest, Flip, Step};
pub use first_look::FirstLook;
pub use heads::{HeadEffect, HeadFindings, HeadMargins, HeadSweep};
pub use positions::{Part, Position, Positions};
pub use preferences::{Group, Preference, Preferences};
