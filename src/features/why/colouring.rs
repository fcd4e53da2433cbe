//! Colours the grid by what toggling each head does to the open sentence.

use serde::Serialize;

use super::request::Measured;
use super::{EffectRequest, Why};
use crate::analysis::command_line::CommandLine;
use crate::analysis::figures::provenance;
use crate::app::{Approximations, ColouredGrid, Colouring, MeasuredOn, State, Toggles};
use crate::engine::text::Tokenized;

#[derive(Clone, Copy, Serialize)]
pub enum Effect {
    Sentence,
    Word,
    Contrast,
}

impl Effect {
    fn request(self, state: &State) -> Option<EffectRequest> {
        let why = state.feature::<Why>();
        Some(match self {
            Self::Sentence => EffectRequest::Sentence,
            Self::Word => EffectRequest::of_word(why.picked_word(state)?, &state.answer()?.words),
            Self::Contrast => EffectRequest::Contrast { rivals: why.rivals()?, is_at_fork: why.is_at_fork },
        })
    }

    fn approximations(self, state: &State) -> Option<&Approximations> {
        let why = state.feature::<Why>();
        match self {
            Self::Sentence => state.approximations(0..state.answer()?.translation.tokens.len()),
            Self::Word => state.approximations(why.picked_word(state)?.tokens.clone()),
            Self::Contrast => why.approximate_contrast(state),
        }
    }
}

impl Colouring for Effect {
    fn id(&self) -> serde_json::Value {
        serde_json::json!(self)
    }

    fn name(&self) -> &'static str {
        match self {
            Self::Sentence => "Effect on this sentence",
            Self::Word => "Effect on the picked word",
            Self::Contrast => "Effect on the comparison",
        }
    }

    fn explanation(&self) -> &'static str {
        match self {
            Self::Sentence => {
                "The change in the translation's log-probability when a head is toggled, as a click would. Orange: it becomes less likely."
            }
            Self::Word => {
                "The change in one word's log-probability when a head is toggled, as a click would. Click a word of the translation to pick it."
            }
            Self::Contrast => {
                "How toggling a head, as a click would, shifts the odds between the translations A and B under Compare. Orange: towards B."
            }
        }
    }

    fn measured_on(&self) -> MeasuredOn {
        MeasuredOn::Sentence
    }

    fn is_offered(&self, state: &State) -> bool {
        let are_same = matches!(self, Self::Contrast) && state.feature::<Why>().contrast(state) == Some(None);
        state.model.is_some() && self.request(state).is_some() && !are_same
    }

    fn grid(&self, state: &State) -> Option<ColouredGrid> {
        let setup = state.setup()?;
        let layout = setup.model.layout();
        let (no_translation, no_toggles) = (Tokenized::default(), Toggles::default());
        let ablation = state.bare_edit();
        let measured = Measured {
            translation: state.answer().map_or(&no_translation, |answer| &answer.translation),
            full_text: state.full_answer().map_or("", |full| &full.translation.text),
            ablation: &ablation,
            toggles: state.toggles().unwrap_or(&no_toggles),
            contrast: state.feature::<Why>().contrast(state).flatten(),
        };
        let measure = self.request(state)?.measure(&measured).ok()?;
        let head_count = layout.heads().count();
        let is_finished = measure.values.len() == head_count && measured.toggles.translations.len() == head_count;
        let provenance = provenance::of_setup(setup, &state.origin(), state.mask.get());
        let provenance = provenance::with_ablation(provenance, &ablation);
        let approximations = self.approximations(state).cloned().unwrap_or_default();
        let figure = measure.figure_so_far(approximations, layout, provenance, state.grid_options);
        Some(ColouredGrid { figure, is_finished })
    }

    fn command(&self, state: &State) -> CommandLine {
        let trace = state.sentence_command("trace").ablating(&state.bare_edit());
        self.request(state).unwrap_or(EffectRequest::Sentence).command(trace)
    }
}
