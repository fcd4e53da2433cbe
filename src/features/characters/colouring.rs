//! Colours the grid by each head's attention on separators.

use super::figures::separator_grid;
use super::{Characters, Pane};
use crate::analysis::command_line::CommandLine;
use crate::analysis::run_context::Progress;
use crate::app::{ColouredGrid, Colouring, MeasuredOn, State};

pub struct Separators;

impl Colouring for Separators {
    fn id(&self) -> serde_json::Value {
        "Separators".into()
    }

    fn name(&self) -> &'static str {
        "Attention on separators"
    }

    fn explanation(&self) -> &'static str {
        "The share of each head's attention on the source that falls on separators, under the mask. The Characters tab can weight it by norms."
    }

    fn measured_on(&self) -> MeasuredOn {
        MeasuredOn::Corpus
    }

    fn is_offered(&self, state: &State) -> bool {
        let tally = state.feature::<Characters>().tally(state, Pane::Open);
        state.table().is_some() && tally.is_none_or(|tally| tally.has_separators)
    }

    fn grid(&self, state: &State) -> Option<ColouredGrid> {
        let characters = state.feature::<Characters>();
        let tally = characters.tally(state, Pane::Open).map(|tally| &**tally);
        let figure = separator_grid(&characters.tally_request(state, Pane::Open)?, tally, state.grid_options);
        Some(ColouredGrid { figure, is_finished: tally.is_some_and(|tally| tally.is_finished()) })
    }

    fn progress(&self, state: &State) -> Option<Progress> {
        let done = state.feature::<Characters>().tally(state, Pane::Open).map_or(0, |tally| tally.rows_done);
        let total = state.table()?.corpus.pairs.len();
        Some(Progress { stage: "Reading the corpus".to_owned(), done, total, time_left: None })
    }

    fn command(&self, state: &State) -> CommandLine {
        let request = state.feature::<Characters>().tally_request(state, Pane::Open);
        request.map_or_else(|| state.corpus_command("characters", state.mask.get()), |request| request.command())
    }
}
