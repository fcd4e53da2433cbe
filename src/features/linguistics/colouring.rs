//! Colours the grid by each head's part in the category that the tab has chosen.

use super::Linguistics;
use super::figures::{Report, category_measure};
use super::jobs::Charts;
use crate::analysis::command_line::CommandLine;
use crate::analysis::figures::provenance;
use crate::analysis::run_context::Progress;
use crate::app::{ColouredGrid, Colouring, Latest, MeasuredOn, State};
use crate::features::importance::{Importance, Pass, Study, queue};

pub struct ByCategory;

impl Colouring for ByCategory {
    fn id(&self) -> serde_json::Value {
        "Category".into()
    }

    fn name(&self) -> &'static str {
        "Change in a category"
    }

    fn explanation(&self) -> &'static str {
        "How masking a head changes the accuracy of a part of speech, relation or tree path. The Linguistics tab chooses which."
    }

    fn measured_on(&self) -> MeasuredOn {
        MeasuredOn::Sweep
    }

    fn is_offered(&self, state: &State) -> bool {
        let has_failed = matches!(state.feature::<Linguistics>().linguist(state), Some(Err(_)));
        state.has_references() && state.layout().is_some() && !has_failed
    }

    fn is_available(&self, state: &State) -> bool {
        self.is_offered(state) && state.feature::<Importance>().expects_all_heads(state)
    }

    fn prepare(&self, state: &mut State) {
        queue(Study::Pass(Pass::Translations), state);
    }

    fn grid(&self, state: &State) -> Option<ColouredGrid> {
        let linguistics = state.feature::<Linguistics>();
        let category = &linguistics.view.category;
        if let Some(Latest { value: Ok(Charts { counted, .. }), .. }) = linguistics.charts(state) {
            let figure = Report { counted, categories: &[] }.grid(category, state.grid_options);
            return Some(ColouredGrid { figure, is_finished: counted.results.sweep.is_finished(Pass::Translations) });
        }
        let provenance = match state.feature::<Importance>().studied(state) {
            Some(studied) => provenance::of_experiment(studied.experiment(), None),
            None => provenance::of_setup(state.setup()?, "", state.mask.get()),
        };
        let figure = category_measure(category, None, &state.bare_edit()).figure(
            state.layout()?,
            provenance,
            state.grid_options,
        );
        Some(ColouredGrid { figure, is_finished: false })
    }

    fn progress(&self, state: &State) -> Option<Progress> {
        state.feature::<Importance>().progress().cloned()
    }

    fn command(&self, state: &State) -> CommandLine {
        state.feature::<Linguistics>().sweep_command(state)
    }
}
