//! What a small classifier can read from the encoder's states (Tang et al. 2020, sections 2 and 3).

mod command;
mod compose;
#[cfg(feature = "gui")]
mod confusion_view;
mod data;
pub mod figures;
mod fit;
mod morphology;
mod probe;
mod probed;
mod senses;
mod state;
mod states;
#[cfg(feature = "gui")]
mod view;

pub use compose::Inputs;
pub use data::{Example, FEWEST_EXAMPLES, MOST_WORDS, ProbeData, Split, Task};
pub use fit::{Fitted, fit};
pub use morphology::{PAPER_TASKS, task_name};
pub use probe::{Comparison, Encoder, Pooling, Probe};
pub use probed::{Effort, Probed, Score, StateCache};
pub use senses::{SENSE_TASKS, Senses};
pub use states::States;

use super::Registry;
use crate::app::Tab;
pub use state::{ProbeSource, ProbeView, Probes, set_started, view_probes};

pub const TAB: Tab = Tab("Probes");

pub fn register(registry: &mut Registry) {
    registry.state::<Probes>();
    #[cfg(feature = "gui")]
    registry.page::<view::ProbesPanel>();
    registry.command::<command::Flags>();
}
