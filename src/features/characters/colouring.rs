//! Colours the grid by each cross head's attention on separators.

use super::Characters;
use crate::analysis::command_line::CommandLine;
use crate::analysis::figures::{Measure, provenance};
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
        "The share of each cross head's attention that falls on separators, under the mask. The Characters tab can weight it by norms."
    }

    fn measured_on(&self) -> MeasuredOn {
        MeasuredOn::Corpus
    }

    fn is_offered(&self, state: &State) -> bool {
        state.table().is_some()
            && state.feature::<Characters>().tally(state, 0).is_none_or(|tally| tally.has_separators)
    }

    fn grid(&self, state: &State) -> Option<ColouredGrid> {
        let characters = state.feature::<Characters>();
        let tally = characters.tally(state, 0).map(|tally| &**tally);
        let provenance = provenance::of_setup(state.setup()?, &state.table()?.corpus.name, state.mask.get());
        let measure = Measure::separators(tally, characters.view.choices.is_norm_weighted);
        let figure = measure.figure(state.layout()?, provenance, state.grid_options);
        Some(ColouredGrid { figure, is_finished: tally.is_some_and(|tally| tally.is_finished()) })
    }

    fn command(&self, state: &State) -> CommandLine {
        state.feature::<Characters>().tally_command(state, 0)
    }
}
