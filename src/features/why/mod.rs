//! Which heads are behind a translation, behind one word of it, or behind the choice between two.

mod colouring;
mod comparing;
pub mod figures;
mod known;
pub mod measure;
mod request;
mod state;
#[cfg(feature = "gui")]
pub mod view;

use super::Registry;
pub use colouring::Effect;
pub use known::Known;
pub use request::{EffectRequest, Measured};
pub use state::{Why, compare, compare_at_fork, pick_word};

pub fn register(registry: &mut Registry) {
    registry.state::<Why>();
}
