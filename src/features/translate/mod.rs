//! Translating and scoring: the first tab, and the commands that need no analysis.

mod bench_command;
mod bench_explain;
mod command;
mod likelihood_command;
mod score_command;
mod suspects_command;
mod tokenize_command;
#[cfg(feature = "gui")]
mod view;

use super::Registry;
use super::alignment::Alignment;
use super::attention::Attention;
use crate::app::{Exportable, Feature, State, Tab};

pub const TAB: Tab = Tab("Translate");

pub fn register(registry: &mut Registry) {
    registry.state::<Translate>();
    registry.command::<command::Flags>();
    registry.command::<tokenize_command::Flags>();
    registry.command::<likelihood_command::Flags>();
    registry.command::<score_command::Flags>();
    registry.command::<suspects_command::Flags>();
    registry.command::<bench_command::Flags>();
    #[cfg(feature = "gui")]
    registry.page::<view::TranslatePanel>();
}

/// It shows only what is shared, and the attention picture.
#[derive(Default)]
struct Translate;

impl Feature for Translate {
    fn tab(&self) -> Option<Tab> {
        Some(TAB)
    }

    fn other_tab_names(&self) -> &'static [&'static str] {
        &["Attention"]
    }

    fn exportable(&self, state: &State, grid: Vec<Exportable>) -> Vec<Exportable> {
        let of_sentence = state.feature::<Attention>().sentence_figures(state);
        let error_rates = state.feature::<Alignment>().figures(state);
        grid.into_iter().chain(of_sentence).chain(state.suspects()).chain(error_rates).collect()
    }
}
