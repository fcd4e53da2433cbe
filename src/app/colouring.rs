//! What the colours of the head grid stand for. The features bring the choices.

use std::sync::Arc;

use super::State;
use crate::analysis::command_line::CommandLine;
use crate::analysis::figures::Meanings;
use crate::analysis::run_context::Progress;
use crate::plot::Figure;

pub trait Colouring: Send + Sync {
    /// What tells it from the others, and stands for it in a workspace file.
    fn id(&self) -> serde_json::Value;

    fn name(&self) -> &'static str;

    fn explanation(&self) -> &'static str;

    fn measured_on(&self) -> MeasuredOn;

    /// What orange and blue say of a head, if it is a change that is measured.
    fn meanings(&self) -> Meanings {
        Meanings { orange: ["Worse", "without it"], blue: ["Better", "without it"] }
    }

    /// What a head's `value` means, as the rest of a sentence that begins like "Masking it".
    fn consequence(&self, _value: f64) -> Option<String> {
        None
    }

    /// Whether the menu has a line above it.
    fn begins_group(&self) -> bool {
        false
    }

    /// Whether the menu has it, which it need not if it belongs to another kind of model.
    fn is_listed(&self, _state: &State) -> bool {
        true
    }

    /// Whether the user can choose it.
    fn is_offered(&self, state: &State) -> bool;

    /// Whether there is something to colour by, or that is on its way.
    fn is_available(&self, state: &State) -> bool {
        self.is_offered(state)
    }

    /// Starts any long run that it needs, when the user chooses it.
    fn prepare(&self, _state: &mut State) {}

    /// The grid with what has been measured so far.
    fn grid(&self, state: &State) -> Option<ColouredGrid>;

    /// How far the work on an unfinished grid is. `None` if none is going on.
    fn progress(&self, _state: &State) -> Option<Progress> {
        None
    }

    /// The command that writes that grid.
    fn command(&self, state: &State) -> CommandLine;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MeasuredOn {
    /// The open sentence, under the mask.
    Sentence,
    /// The corpus, under the mask.
    Corpus,
    /// The corpus under each head in turn, so that a click leaves the colours as they are.
    Sweep,
}

pub struct ColouredGrid {
    pub figure: Figure,
    pub is_finished: bool,
}

impl State {
    /// In the order of the menu. The first is the default.
    pub fn colourings(&self) -> Vec<Arc<dyn Colouring>> {
        self.features.iter().flat_map(|feature| feature.colourings()).collect()
    }

    /// The chosen one while that is available, and otherwise the default.
    pub fn colouring(&self) -> &dyn Colouring {
        if self.is_chosen_available { &*self.chosen_colouring } else { &*self.default_colouring }
    }

    pub fn is_coloured_by(&self, colouring: &dyn Colouring) -> bool {
        self.colouring().id() == colouring.id()
    }

    /// Unlike [`State::is_coloured_by`], this holds before there is anything to show.
    pub fn has_chosen(&self, colouring: &dyn Colouring) -> bool {
        self.chosen_colouring.id() == colouring.id()
    }

    pub fn grid(&self) -> Option<ColouredGrid> {
        self.colouring().grid(self)
    }
}
