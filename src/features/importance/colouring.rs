//! Colours the grid by a column of the sweep.

use super::figures::column_text;
use super::{Column, HeadRole, Importance, Study, SweepRequest, queue};
use crate::analysis::command_line::CommandLine;
use crate::analysis::figures::{Measure, provenance};
use crate::app::{ColouredGrid, Colouring, MeasuredOn, State};
use crate::engine::heads::HeadLayout;

pub struct ByColumn(pub Column);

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
        queue(Study::Pass(self.0.pass()), state);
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
        Some(ColouredGrid { figure, is_finished: importance.has_finished(state, column.pass()) })
    }

    fn command(&self, state: &State) -> CommandLine {
        let request = |basis| SweepRequest { basis, passes: vec![self.0.pass()], shard: None };
        state.feature::<Importance>().command_from(state, |basis| request(basis).command())
    }
}
