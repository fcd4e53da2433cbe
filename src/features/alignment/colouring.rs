//! Colours the grid by each head's alignment error rate.

use super::{Alignment, figures};
use crate::analysis::command_line::CommandLine;
use crate::analysis::run_context::Progress;
use crate::app::{ColouredGrid, Colouring, MeasuredOn, State};

pub struct ErrorRates;

impl Colouring for ErrorRates {
    fn id(&self) -> serde_json::Value {
        "Alignment".into()
    }

    fn name(&self) -> &'static str {
        "Alignment error rate"
    }

    fn explanation(&self) -> &'static str {
        "How badly each head that reads the source aligns words, under the mask: lower is better. It needs gold links, which the Options of the attention picture open, under Translate."
    }

    fn measured_on(&self) -> MeasuredOn {
        MeasuredOn::Corpus
    }

    fn is_offered(&self, state: &State) -> bool {
        state.feature::<Alignment>().request(state).is_some()
    }

    fn grid(&self, state: &State) -> Option<ColouredGrid> {
        let alignment = state.feature::<Alignment>();
        let scores = alignment.scores(state);
        let figure = figures::grid(&alignment.request(state)?, scores, state.grid_options);
        Some(ColouredGrid { figure, is_finished: scores.is_some_and(|scores| scores.is_finished()) })
    }

    fn progress(&self, state: &State) -> Option<Progress> {
        let scores = state.feature::<Alignment>().scores(state);
        let (done, total) = scores.map_or((0, 0), |scores| (scores.rows_done, scores.rows));
        Some(Progress { stage: "Aligning the corpus".to_owned(), done, total, time_left: None })
    }

    fn command(&self, state: &State) -> CommandLine {
        let request = state.feature::<Alignment>().request(state);
        request.map_or_else(|| state.corpus_command("align", state.mask.get()), |request| request.command())
    }
}
