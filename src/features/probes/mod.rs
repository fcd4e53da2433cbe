//! What a small classifier can read from the encoder's states (Tang et al. 2020, sections 2 and 3).

mod choice;
mod command;
mod figures;
mod measure;
mod probe;
mod request;
mod settings;
mod state;
#[cfg(feature = "gui")]
mod view;
mod words;
mod workload;

use super::Registry;
use crate::app::Tab;
pub use state::Probes;
#[cfg(feature = "internals")]
pub use {
    measure::Sample, measure::fit, probe::Comparison, probe::Pooling, settings::ProbeSource, settings::ProbeView,
    state::set_started, state::view_probes, words::ProbeData, words::Split, words::task_name,
};

pub const TAB: Tab = Tab("Probes");

pub fn register(registry: &mut Registry) {
    registry.state::<Probes>();
    #[cfg(feature = "gui")]
    registry.page::<view::ProbesPanel>();
    registry.command::<command::Flags>();
}
