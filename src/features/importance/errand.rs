//! What a page needs to have run, how much work that is, and whether it may start without being asked for.

use std::sync::Arc;

use super::{Curves, Importance, Pass, Study, compare_ablations, queue, start};
use crate::app::{Action, Colouring, State, Workload};
use crate::engine::heads::{Edit, HeadLayout};

// In passes over the corpus, from the times of the commands in docs/performance.md.
/// Most of a translation under one masked head is the full model's, and is only checked.
const PASSES_PER_HEAD: f64 = 0.42;
/// The masks of a curve are too far apart for that.
const PASSES_PER_POINT: f64 = 1.2;
const GRADIENT_PASSES: f64 = 5.0;
/// Seven orders of the heads, with up to so many counts each.
const PRUNING_POINTS: usize = 7 * 18;
const CATEGORY_POINTS: usize = 7 * 6;
/// A search tries up to so many sizes of mask.
const SEARCH_POINTS: usize = 22;
/// Of the work of a sweep.
const TOP_SHARE: f64 = 0.4;
/// Curves need two halves of the corpus.
const FEWEST_UNASKED_ROWS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Errand {
    Sweep,
    Curves {
        same_split: bool,
    },
    /// The sweep and the curves of the linguistic analysis.
    Categories {
        same_split: bool,
    },
    /// The sweep and the gradients.
    Gradient,
    /// The pass by zeroing and under means.
    Means(Pass),
}

/// What has started by itself on the open model and corpus.
#[derive(Default)]
pub(super) struct Unasked {
    /// Each with its ablation. None starts by itself twice.
    tried: Vec<(Errand, Edit)>,
    /// After a run was cancelled or has failed, all wait to be asked for.
    pub is_stopped: bool,
}

impl Study {
    /// From nothing, in passes over the corpus.
    pub fn passes(self, state: &State) -> f64 {
        let heads = state.layout().map_or(0, |layout| layout.heads().count());
        // A beam has no draft to check.
        let has_beam = state.setup().is_some_and(|setup| setup.beam > 1);
        let passes_per_head = if has_beam { 1.0 } else { PASSES_PER_HEAD };
        let sweep = 1.0 + passes_per_head * heads as f64;
        let points = |most: usize| PASSES_PER_POINT * most.min(7 * heads) as f64;
        let share = |same_split| if same_split { 1.0 } else { 0.5 };
        match self {
            Self::Pass(Pass::Translations | Pass::Loss) => sweep,
            Self::Pass(Pass::Gradient | Pass::Roles) => GRADIENT_PASSES,
            Self::Top(_) => TOP_SHARE * sweep,
            Self::Curves { same_split } => share(same_split) * points(PRUNING_POINTS),
            Self::CategoryCurves { same_split } => share(same_split) * points(CATEGORY_POINTS),
            Self::Search { .. } => GRADIENT_PASSES + points(SEARCH_POINTS),
        }
    }
}

impl Errand {
    /// The last runs first.
    fn studies(self) -> Vec<Study> {
        let sweep = Study::Pass(Pass::Translations);
        match self {
            Self::Sweep => vec![sweep],
            Self::Curves { same_split } => vec![Study::Curves { same_split }],
            Self::Categories { same_split } => vec![Study::CategoryCurves { same_split }, sweep],
            Self::Gradient => vec![Study::Pass(Pass::Gradient), sweep],
            Self::Means(pass) => vec![Study::Pass(pass)],
        }
    }

    /// The curves that it would replace.
    fn shown_curves(self, state: &State) -> Option<&Curves> {
        let results = &state.feature::<Importance>().studied(state)?.results;
        match self {
            Self::Curves { .. } => results.curves.as_ref(),
            Self::Categories { .. } => results.category_curves.as_ref(),
            _ => None,
        }
    }

    fn has_curves(self, state: &State, same_split: bool) -> bool {
        self.shown_curves(state).is_some_and(|curves| curves.is_finished && curves.is_held_out != same_split)
    }

    pub fn is_done(self, state: &State) -> bool {
        let importance = state.feature::<Importance>();
        let is_swept = importance.has_finished(state, Pass::Translations);
        match self {
            Self::Sweep => is_swept,
            Self::Curves { same_split } => self.has_curves(state, same_split),
            Self::Categories { same_split } => is_swept && self.has_curves(state, same_split),
            Self::Gradient => is_swept && importance.has_finished(state, Pass::Gradient),
            Self::Means(pass) => importance.has_compared(state, pass),
        }
    }

    /// Whether it is running, or waits for its turn.
    pub fn is_under_way(self, state: &State) -> bool {
        let importance = state.feature::<Importance>();
        match self {
            Self::Means(pass) => importance.is_comparing(state, pass),
            _ => importance.has_started(state, self.studies()[0]),
        }
    }

    /// What is left of it.
    pub fn workload(self, state: &State) -> Workload {
        let share_done = |pass| {
            let sweep = &state.feature::<Importance>().studied(state)?.results.sweep;
            Some(sweep.done(pass) as f64 / sweep.experiment.corpus.pairs.len().max(1) as f64)
        };
        let left_of = |pass| (1.0 - share_done(pass).unwrap_or(0.0)) * Study::Pass(pass).passes(state);
        let sweep = left_of(Pass::Translations);
        state.passes(match self {
            Self::Sweep => sweep,
            Self::Curves { same_split: true } => sweep + self.studies()[0].passes(state),
            Self::Curves { same_split: false } => sweep / 2.0 + self.studies()[0].passes(state),
            Self::Categories { .. } => sweep + self.studies()[0].passes(state),
            Self::Gradient => sweep + left_of(Pass::Gradient),
            Self::Means(pass) => left_of(pass) + Study::Pass(pass).passes(state),
        })
    }

    /// As the user has asked. A sweep then takes over the grid, by `colouring` if there is one.
    pub fn start(self, colouring: Option<Arc<dyn Colouring>>) -> Vec<Action> {
        match self {
            Self::Means(pass) => vec![compare_ablations(pass)],
            _ => self.studies().into_iter().map(|study| start(study, colouring.clone())).collect(),
        }
    }

    /// For a page that is in view. There is an action only if the work is quick, and can take nothing from the user.
    pub fn start_unasked(self, state: &State) -> Option<Vec<Action>> {
        let importance = state.feature::<Importance>();
        let attempt = (self, state.ablation()?);
        let is_welcome = !importance.unasked.is_stopped && !importance.unasked.tried.contains(&attempt);
        let is_missing = !self.is_done(state) && !self.is_under_way(state);
        if !(is_welcome && is_missing && self.is_possible(state) && self.replaces_nothing(state)) {
            return None;
        }
        let note = Action::on(|importance: &mut Importance| importance.unasked.tried.push(attempt));
        let begin = match self {
            Self::Means(pass) => compare_ablations(pass),
            _ => Action::new(move |state| self.studies().into_iter().for_each(|study| queue(study, state))),
        };
        state.is_quick(self.workload(state)).then(|| vec![note, begin])
    }

    pub fn needs_references(self) -> bool {
        !matches!(self, Self::Sweep | Self::Means(Pass::Translations))
    }

    /// All but a sweep put the heads in order, which takes more than one.
    pub fn lacks_heads(self, state: &State) -> bool {
        self != Self::Sweep && state.layout() == Some(HeadLayout::ONE_HEAD)
    }

    fn is_possible(self, state: &State) -> bool {
        let wanted = &state.wanted;
        let is_opening =
            wanted.model.is_some() || wanted.corpus.is_some() || wanted.results.is_some() || wanted.workspace.is_some();
        let fewest_rows =
            if matches!(self, Self::Curves { .. } | Self::Categories { .. }) { FEWEST_UNASKED_ROWS } else { 1 };
        let has_rows = state.table().is_some_and(|table| table.corpus.pairs.len() >= fewest_rows);
        let lacks_references = self.needs_references() && !state.has_references();
        !is_opening && has_rows && !lacks_references && !self.lacks_heads(state)
    }

    fn replaces_nothing(self, state: &State) -> bool {
        let importance = state.feature::<Importance>();
        let other_ablation = usize::from(matches!(self, Self::Means(_)));
        let Some(studied) = importance.studied(state) else { return importance.has_room_for(1 + other_ablation) };
        let sweep = &studied.results.sweep;
        // A part of a sweep that did not start by itself here was opened, or was left so on purpose.
        let is_part = sweep.done(Pass::Translations) > 0 && !sweep.is_finished(Pass::Translations);
        let is_users_part = is_part && importance.unasked.tried.is_empty();
        let has_own_results = sweep.shortlist().is_some() || self.shown_curves(state).is_some() || is_users_part;
        let is_finding_top = importance.is_finding_top(state);
        !has_own_results
            && !is_finding_top
            && importance.can_add_to_shown(state)
            && importance.has_room_for(other_ablation)
    }
}
