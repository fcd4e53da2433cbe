//! Colours the grid by what each head does to the pairs.

use super::HeadValue;
use super::state::{NoSet, Pairs, PairsPage, start};
use crate::analysis::command_line::CommandLine;
use crate::analysis::figures::{Meanings, provenance};
use crate::analysis::run_context::Progress;
use crate::app::{ColouredGrid, Colouring, MeasuredOn, Stage, State};
use crate::engine::heads::{Edit, HeadMask};

pub struct ByPairs(pub HeadValue);

impl ByPairs {
    pub(super) fn is_chosen(state: &State) -> bool {
        HeadValue::ALL.into_iter().any(|value| state.has_chosen(&Self(value)))
    }
}

impl Colouring for ByPairs {
    fn id(&self) -> serde_json::Value {
        let value = match self.0 {
            HeadValue::Margin => "Margin",
            HeadValue::Accuracy => "Accuracy",
            HeadValue::Recovered => "Recovered",
        };
        serde_json::json!({ "Pairs": value })
    }

    fn name(&self) -> &'static str {
        match self.0 {
            HeadValue::Margin => "Margin of the pairs",
            HeadValue::Accuracy => "Accuracy on the pairs",
            HeadValue::Recovered => "Share recovered by patching",
        }
    }

    fn explanation(&self) -> &'static str {
        match self.0 {
            HeadValue::Margin => {
                "How far each head, edited alone, moves the pairs towards their correct translations. Orange: towards the wrong ones."
            }
            HeadValue::Accuracy => {
                "The change in the percentage of pairs that the model gets right, for each head alone."
            }
            HeadValue::Recovered => {
                "How much of the counterfactual's effect on the margin comes about when one head is patched from it. The set needs counterfactuals."
            }
        }
    }

    fn measured_on(&self) -> MeasuredOn {
        MeasuredOn::Sweep
    }

    fn meanings(&self) -> Meanings {
        match self.0 {
            HeadValue::Recovered => Meanings { orange: ["Carries", "the change"], blue: ["Works", "against it"] },
            _ => Meanings { orange: ["Worse", "without it"], blue: ["Better", "without it"] },
        }
    }

    fn begins_group(&self) -> bool {
        self.0 == HeadValue::Margin
    }

    fn is_offered(&self, state: &State) -> bool {
        match state.feature::<Pairs>().sets.open(state) {
            Ok(set) => self.0 != HeadValue::Recovered || set.rows.iter().any(|row| row.counterfactual.is_some()),
            Err(cause) => matches!(cause, NoSet::Reading),
        }
    }

    fn is_available(&self, state: &State) -> bool {
        let shown = state.feature::<Pairs>().shown(state);
        let is_estimated = shown.first_look.findings.is_some() || matches!(shown.first_look.stage, Stage::Running(_));
        let is_expected = match shown.heads.stage {
            Stage::Idle => shown.heads.findings.is_some() || is_estimated,
            Stage::Failed(_) => false,
            Stage::Blocked | Stage::Running(_) | Stage::Finished => true,
        };
        is_expected && self.is_offered(state)
    }

    fn prepare(&self, state: &mut State) {
        state.feature_mut::<Pairs>().choices.is_patching |= self.0 == HeadValue::Recovered;
        start(PairsPage::Heads, state);
    }

    fn grid(&self, state: &State) -> Option<ColouredGrid> {
        let Self(value) = *self;
        let pairs = state.feature::<Pairs>();
        let setup = state.setup()?;
        let shown = pairs.shown(state);
        let (measure, provenance) = match shown.heads.findings {
            Some(swept) => (swept.heads.measure(value), swept.heads.provenance()),
            None => {
                let ablation = pairs.ablation(state).unwrap_or(Edit::Mean(None));
                (value.blank(&ablation), provenance::of_setup(setup, "", HeadMask::NONE))
            }
        };
        let first_look = shown.first_look.findings.filter(|_| value == HeadValue::Margin);
        let approximations = first_look.map(|look| look.values()).unwrap_or_default();
        let figure = measure.figure_so_far(approximations, setup.model.layout(), provenance, state.grid_options);
        let is_finished = shown.heads.finished().is_some_and(|swept| {
            // Counterfactuals that change nothing leave no share to take.
            value != HeadValue::Recovered || swept.heads.gap().is_some()
        });
        Some(ColouredGrid { figure, is_finished })
    }

    fn progress(&self, state: &State) -> Option<Progress> {
        let Stage::Running(reported) = state.feature::<Pairs>().shown(state).heads.stage else { return None };
        reported.cloned()
    }

    fn command(&self, state: &State) -> CommandLine {
        let request = state.feature::<Pairs>().requests(state).heads;
        request.map_or_else(|| CommandLine::new("contrast", None, HeadMask::NONE), |request| request.command())
    }
}
