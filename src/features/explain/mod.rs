//! Which heads are behind a translation, behind one word of it, or behind the choice between two.

mod colouring;
mod comparing;
pub mod figures;
mod request;
mod state;
#[cfg(feature = "gui")]
pub mod view;
pub mod why;

use super::Registry;
pub use colouring::Effect;
pub use request::{EffectRequest, Measured};
pub use state::{Explain, compare, compare_at_fork, pick_word};

pub fn register(registry: &mut Registry) {
    registry.state::<Explain>();
}
