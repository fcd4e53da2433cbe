//! Colours the grid by what toggling each head does to the open sentence.

use serde::Serialize;

use super::request::Measured;
use super::{EffectRequest, Why};
use crate::analysis::command_line::CommandLine;
use crate::analysis::figures::{Meanings, provenance};
use crate::analysis::run_context::Progress;
use crate::app::{Approximations, ColouredGrid, Colouring, MeansWait, MeasuredOn, State, Toggles};
use crate::common::wording::{decimal, grouped};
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
                "What a click on each head would do to this translation. Orange: it would become less likely, so the head supports it."
            }
            Self::Word => {
                "What a click on each head would do to one word. Orange: it would become less likely. Click a word of the translation to pick it."
            }
            Self::Contrast => {
                "Which of the two translations under Compare each head favours. Orange: it favours A, so masking it shifts the odds towards B."
            }
        }
    }

    fn measured_on(&self) -> MeasuredOn {
        MeasuredOn::Sentence
    }

    fn meanings(&self) -> Meanings {
        match self {
            Self::Sentence => Meanings { orange: ["Supports", "this text"], blue: ["Opposes", "this text"] },
            Self::Word => Meanings { orange: ["Supports", "the word"], blue: ["Opposes", "the word"] },
            Self::Contrast => Meanings { orange: ["Favours", "text A"], blue: ["Favours", "text B"] },
        }
    }

    fn consequence(&self, value: f64) -> Option<String> {
        let (what, against) = match self {
            Self::Sentence => ("the current text", ""),
            Self::Word => ("the picked word", ""),
            Self::Contrast => ("A", ", compared with B"),
        };
        Some(format!("makes {what} {}{against}", likelihood_after(value)))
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

    fn progress(&self, state: &State) -> Option<Progress> {
        if let Some(MeansWait::Measuring(reported)) = state.means_wait() {
            return reported.cloned().or_else(|| Some(Progress::of_stage("Measuring the means".to_owned())));
        }
        if state.question().is_none() || state.refusal().is_some() {
            return None;
        }
        if state.trace().is_none() {
            return Some(Progress::of_stage("Translating".to_owned()));
        }
        let total = state.layout()?.heads().count();
        let why = state.feature::<Why>();
        let measured = match self {
            Self::Contrast => why.contrast(state).flatten().map(|found| found.margin(why.is_at_fork).changes.len()),
            Self::Sentence | Self::Word => state.toggles().map(|toggles| toggles.effects.0.len()),
        };
        let (stage, done) = match measured.unwrap_or(0) {
            measured if measured < total => ("Measuring the heads", measured),
            _ => ("Trying each head's click", state.toggles().map_or(0, |toggles| toggles.translations.len())),
        };
        Some(Progress { stage: stage.to_owned(), done, total, time_left: None })
    }

    fn command(&self, state: &State) -> CommandLine {
        let trace = state.sentence_command("trace").ablating(&state.bare_edit());
        self.request(state).unwrap_or(EffectRequest::Sentence).command(trace)
    }
}

/// A `change` of log-probability, for a reader who knows no logarithms.
fn likelihood_after(change: f64) -> String {
    let factor = change.abs().exp();
    let direction = if change < 0.0 { "less likely" } else { "as likely" };
    match factor {
        ..1.01 => "about as likely as it is now".to_owned(),
        ..2.0 if change < 0.0 => format!("{:.0}% less likely", 100.0 * (1.0 - factor.recip())),
        ..2.0 => format!("{:.0}% likelier", 100.0 * (factor - 1.0)),
        ..10.0 => format!("{} times {direction}", decimal(factor, 1)),
        ..1e6 => format!("{} times {direction}", grouped(factor.round() as usize)),
        _ => format!("over a million times {direction}"),
    }
}
