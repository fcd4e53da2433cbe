//! Colours the grid by a column of the sweep.

use super::figures::column_text;
use super::{Column, HeadRole, Importance, Pass, Study, queue};
use crate::analysis::command_line::CommandLine;
use crate::analysis::figures::{Measure, provenance};
use crate::analysis::run_context::Progress;
use crate::app::{ColouredGrid, Colouring, MeasuredOn, State};
use crate::engine::heads::HeadLayout;

pub struct ByColumn(pub Column);

/// What a sweep is read by.
pub(super) fn main_column(state: &State) -> Column {
    if state.has_references() { Column::Bleu } else { Column::Changed }
}

pub(super) fn is_coloured_by_main_column(state: &State) -> bool {
    state.has_chosen(&ByColumn(main_column(state)))
}

impl Colouring for ByColumn {
    fn id(&self) -> serde_json::Value {
        serde_json::json!({ "Corpus": self.0 })
    }

    fn name(&self) -> &'static str {
        column_text(self.0).name
    }

    fn explanation(&self) -> &'static str {
        column_text(self.0).explanation
    }

    fn measured_on(&self) -> MeasuredOn {
        MeasuredOn::Sweep
    }

    fn begins_group(&self) -> bool {
        matches!(self.0, Column::Bleu | Column::Role(HeadRole::Confidence | HeadRole::SourceConfidence))
    }

    fn is_listed(&self, state: &State) -> bool {
        self.0.is_in(state.layout().unwrap_or(HeadLayout::ONE_HEAD))
    }

    fn is_offered(&self, state: &State) -> bool {
        let can_measure = state.table().is_some() && (state.has_references() || !self.0.needs_references());
        self.is_listed(state) && (can_measure || state.feature::<Importance>().has_measured(state, self.0))
    }

    fn is_available(&self, state: &State) -> bool {
        self.is_offered(state) && state.feature::<Importance>().expects(state, self.0)
    }

    fn prepare(&self, state: &mut State) {
        // A shortlist has all the columns of its pass, so choosing another of them starts no sweep of all heads.
        let pass = self.0.pass();
        let importance = state.feature::<Importance>();
        let has_settled =
            importance.studied(state).is_some_and(|studied| studied.results.sweep.settled_top().is_some());
        if pass != Pass::Translations || !(has_settled || importance.is_finding_top(state)) {
            queue(Study::Pass(pass), state);
        }
    }

    fn grid(&self, state: &State) -> Option<ColouredGrid> {
        let Self(column) = *self;
        let importance = state.feature::<Importance>();
        let (measure, provenance) = match importance.studied(state) {
            Some(studied) => {
                (studied.findings().measure(column), provenance::of_experiment(studied.experiment(), column.score()))
            }
            None => {
                let blank = Measure::blank(column, &state.bare_edit());
                (blank, provenance::of_setup(state.setup()?, "", state.mask.get()))
            }
        };
        let figure = measure.figure(state.layout()?, provenance, state.grid_options);
        let is_finished =
            importance.studied(state).is_some_and(|studied| studied.results.sweep.is_final(column.pass()));
        Some(ColouredGrid { figure, is_finished })
    }

    fn progress(&self, state: &State) -> Option<Progress> {
        state.feature::<Importance>().progress().cloned()
    }

    fn command(&self, state: &State) -> CommandLine {
        state.feature::<Importance>().sweep_command(state, vec![self.0.pass()])
    }
}
