//! The Pairs tab's choices, the requests that follow from them, and when each runs.
//!
//! Accuracy follows the mask. The heads, the positions and the search are of the full model, so that a click on a head
//! can be held against them.

mod findings;
mod sets;
mod workloads;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{
    AccuracyRequest, ByPairs, FewestRequest, FirstLook, HeadValue, HeadsRequest, PairsBasis, PositionsRequest, TAB,
};
use crate::app::{
    Action, Colouring, Exportable, Feature, Jobs, Replaced, Restoring, Saved, Seen, Snapshot, State, Study, Tab,
    Urgency,
};
use crate::common::by_address::ByAddress;
use crate::data::contrastive::ContrastiveSet;
use crate::data::corpus::CorpusSource;
use crate::engine::heads::{Edit, HeadMask, Patch};
use findings::FirstLookRequest;
pub use findings::{Patched, Scored, Searched, Swept};
use sets::SavedSets;
pub use sets::{NoSet, OWN_NAME, Sets, add_pair, open_own_set, open_set, remove_pair, save_own_set};

/// The scores of a set of up to so many rows go before thinking ahead about the next click.
const MOST_URGENT_ROWS: usize = 200;

#[derive(Default)]
pub struct Pairs {
    pub sets: Sets,
    pub choices: Choices,
    /// The one row whose positions are shown, with its set.
    picked: Option<(ByAddress<ContrastiveSet>, usize)>,
    was_shown: bool,
    studies: Studies,
}

#[derive(Default)]
struct Studies {
    accuracy: Study<AccuracyRequest>,
    first_look: Study<FirstLookRequest>,
    heads: Study<HeadsRequest>,
    positions: Study<PositionsRequest>,
    fewest: Study<FewestRequest>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    pub page: PairsPage,
    /// Heads are patched from the counterfactual, and not masked as the shared switch says.
    pub is_patching: bool,
    /// As [`FewestRequest::goal`].
    pub goal: f64,
}

impl Default for Choices {
    fn default() -> Self {
        Self { page: PairsPage::Accuracy, is_patching: false, goal: FewestRequest::USUAL_GOAL }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PairsPage {
    Accuracy,
    Heads,
    Positions,
    Fewest,
}

pub fn view_pairs(choices: Choices) -> Action {
    Action::new(move |state| {
        state.feature_mut::<Pairs>().choices = choices;
        if !choices.is_patching && state.has_chosen(&ByPairs(HeadValue::Recovered)) {
            state.chosen_colouring = Arc::new(ByPairs(HeadValue::Margin));
        }
    })
}

/// Shows the positions of one row of the open set, or of all.
pub fn pick_pair(row: Option<usize>) -> Action {
    Action::new(move |state| {
        let set = state.feature::<Pairs>().sets.open(state).ok();
        state.feature_mut::<Pairs>().picked = set.zip(row);
    })
}

/// Starts the work behind a page, which then goes on whatever tab is open.
pub fn start_page(page: PairsPage) -> Action {
    Action::new(move |state| {
        start(page, state);
        if page == PairsPage::Heads && !ByPairs::is_chosen(state) {
            state.chosen_colouring = Arc::new(ByPairs(HeadValue::Margin));
        }
    })
}

pub(super) fn start(page: PairsPage, state: &mut State) {
    let Requests { accuracy, heads, positions, fewest, .. } = state.feature::<Pairs>().requests(state);
    let studies = &mut state.feature_mut::<Pairs>().studies;
    match page {
        PairsPage::Accuracy => studies.accuracy.start(accuracy),
        PairsPage::Heads => studies.heads.start(heads),
        PairsPage::Positions => studies.positions.start(positions),
        PairsPage::Fewest => studies.fewest.start(fewest),
    }
}

pub fn cancel_work() -> Action {
    Action::on(|Pairs { studies, .. }: &mut Pairs| {
        studies.accuracy.cancel();
        studies.first_look.cancel();
        studies.heads.cancel();
        studies.positions.cancel();
        studies.fewest.cancel();
    })
}

/// What the state asks for now.
#[derive(Default)]
pub struct Requests {
    pub accuracy: Option<AccuracyRequest>,
    first_look: Option<FirstLookRequest>,
    pub heads: Option<HeadsRequest>,
    pub positions: Option<PositionsRequest>,
    pub fewest: Option<FewestRequest>,
}

/// What there is of each of those.
pub struct Shown<'a> {
    pub accuracy: Seen<'a, Scored>,
    pub first_look: Seen<'a, FirstLook>,
    pub heads: Seen<'a, Swept>,
    pub positions: Seen<'a, Patched>,
    pub fewest: Seen<'a, Searched>,
}

impl Pairs {
    /// What is done to the heads that are tried. `None` while means are awaited.
    pub fn ablation(&self, state: &State) -> Option<Edit> {
        if self.choices.is_patching { Some(Edit::Patch(Patch::default())) } else { state.ablation() }
    }

    pub fn picked_row(&self, set: &ByAddress<ContrastiveSet>) -> Option<usize> {
        self.picked.as_ref().filter(|(of_set, _)| of_set == set).map(|&(_, row)| row)
    }

    /// The open set in the full model.
    pub fn basis(&self, state: &State) -> Option<PairsBasis> {
        let set = self.sets.open(state).ok()?;
        let source = self.sets.source().cloned();
        Some(PairsBasis { setup: state.setup()?.clone(), mask: HeadMask::default(), set, source })
    }

    pub fn requests(&self, state: &State) -> Requests {
        let Some(basis) = self.basis(state) else { return Requests::default() };
        let mask = state.ready_mask();
        let heads = self.ablation(state).map(|ablation| HeadsRequest { basis: basis.clone(), ablation });
        let row = self.picked_row(&basis.set);
        let cost_on = state.basis_under(HeadMask::NONE);
        let goal = self.choices.goal;
        Requests {
            accuracy: mask.map(|mask| AccuracyRequest { basis: PairsBasis { mask: mask.clone(), ..basis.clone() } }),
            first_look: heads.clone().filter(HeadsRequest::needs_first_look).map(FirstLookRequest),
            positions: state.pinned.map(|head| PositionsRequest { basis: basis.clone(), head, row }),
            fewest: self.ablation(state).map(|ablation| FewestRequest { basis, ablation, goal, cost_on }),
            heads,
        }
    }

    pub fn shown(&self, state: &State) -> Shown<'_> {
        let Requests { accuracy, first_look, heads, positions, fewest } = self.requests(state);
        Shown {
            accuracy: self.studies.accuracy.seen(accuracy.as_ref()),
            first_look: self.studies.first_look.seen(first_look.as_ref()),
            heads: self.studies.heads.seen(heads.as_ref()),
            positions: self.studies.positions.seen(positions.as_ref()),
            fewest: self.studies.fewest.seen(fewest.as_ref()),
        }
    }

    /// Those of the same model and set under an earlier mask, to stay up faintly after a click.
    pub fn earlier_scores(&self, state: &State) -> Option<&Scored> {
        let basis = self.basis(state)?;
        self.studies.accuracy.earlier(|old| old.basis.setup == basis.setup && old.basis.set == basis.set)
    }

    fn follow_studies(&mut self, state: &State, jobs: &Jobs) {
        let Requests { accuracy, first_look, heads, positions, fewest } = self.requests(state);
        let is_on = |page| state.tab == TAB && self.choices.page == page;
        let shows_heads = state.tab == TAB || ByPairs::is_chosen(state);
        let rows = self.sets.open(state).map_or(0, |set| set.rows.len());
        let is_quick = |page| state.is_quick(self.workload(page, state));
        let are_heads_quick = first_look.is_none() && is_quick(PairsPage::Heads);
        let is_one_row = positions.as_ref().is_some_and(|request| request.row.is_some());
        let are_positions_quick = is_one_row || is_quick(PairsPage::Positions);
        let is_search_quick = are_heads_quick && is_quick(PairsPage::Fewest);

        let studies = &mut self.studies;
        let urgency = if rows <= MOST_URGENT_ROWS { Urgency::Rows } else { Urgency::Corpus };
        studies.accuracy.follow(state, jobs, urgency, accuracy, state.tab == TAB);
        let lacks_heads = studies.heads.seen(heads.as_ref()).findings.is_none();
        studies.first_look.follow(state, jobs, Urgency::Ahead, first_look, shows_heads && lacks_heads);
        studies.heads.follow(state, jobs, Urgency::Corpus, heads, shows_heads && are_heads_quick);
        let urgency = if are_positions_quick { Urgency::Ahead } else { Urgency::Corpus };
        studies.positions.follow(state, jobs, urgency, positions, is_on(PairsPage::Positions) && are_positions_quick);
        studies.fewest.follow(state, jobs, Urgency::Corpus, fewest, is_on(PairsPage::Fewest) && is_search_quick);
    }

    /// The grid is coloured by the pairs while the tab is open.
    fn borrow_grid(&mut self, state: &State) -> Option<Action> {
        let is_shown = state.tab == TAB;
        let was_shown = std::mem::replace(&mut self.was_shown, is_shown);
        let is_needed = is_shown && !was_shown && !ByPairs::is_chosen(state);
        is_needed.then(|| Action::borrow_grid(Arc::new(ByPairs(HeadValue::Margin)), ByPairs::is_chosen))
    }

    fn figures_of(&self, page: PairsPage, state: &State) -> Option<Vec<Exportable>> {
        let requests = self.requests(state);
        let shown = self.shown(state);
        let options = state.grid_options;
        Some(match page {
            PairsPage::Accuracy => {
                Exportable::all(shown.accuracy.finished()?.preferences.figures(), &requests.accuracy?.command())
            }
            PairsPage::Heads => match shown.heads.finished() {
                Some(swept) => {
                    Exportable::all(swept.heads.figures(options), &requests.heads?.command().with_grid(options))
                }
                None => {
                    let command = requests.heads?.first_look_command().with_grid(options);
                    Exportable::all([shown.first_look.finished()?.figure(options)], &command)
                }
            },
            PairsPage::Positions => {
                Exportable::all(shown.positions.finished()?.positions.figures(), &requests.positions?.command())
            }
            PairsPage::Fewest => {
                Exportable::all(shown.fewest.finished()?.fewest.figures(), &requests.fewest?.command())
            }
        })
    }
}

impl Feature for Pairs {
    fn tab(&self) -> Option<Tab> {
        Some(TAB)
    }

    fn follow(&mut self, state: &State, jobs: &Jobs) -> Vec<Action> {
        let failure = self.sets.follow(state, jobs, state.tab == TAB || ByPairs::is_chosen(state));
        self.follow_studies(state, jobs);
        let report = failure.map(|cause| Action::new(|state| state.report(cause)));
        report.into_iter().chain(self.borrow_grid(state)).collect()
    }

    fn forget(&mut self, replaced: Replaced) {
        // The findings would keep the old model in memory.
        if replaced == Replaced::Model {
            self.studies = Studies::default();
        }
    }

    fn colourings(&self) -> Vec<Arc<dyn Colouring>> {
        HeadValue::ALL.map(|value| Arc::new(ByPairs(value)) as Arc<dyn Colouring>).into()
    }

    fn exportable(&self, state: &State, grid: Vec<Exportable>) -> Vec<Exportable> {
        let mut pages = [PairsPage::Accuracy, PairsPage::Heads, PairsPage::Positions, PairsPage::Fewest];
        pages.sort_by_key(|&page| page != self.choices.page);
        let own = pages.into_iter().filter_map(|page| self.figures_of(page, state)).flatten().collect();
        if self.choices.page == PairsPage::Heads { [grid, own].concat() } else { [own, grid].concat() }
    }

    fn own_source(&self) -> Option<&CorpusSource> {
        self.sets.source()
    }

    fn save(&self, _: &State, snapshot: &mut Snapshot) {
        snapshot.add_settings(Settings { pairs: self.choices, pair_sets: self.sets.saved() });
    }

    fn restore(&mut self, file: &mut Restoring<'_>) -> Result<()> {
        let Settings { pairs, pair_sets } = file.settings()?;
        self.choices = Choices { goal: pairs.goal.clamp(0.0, 100.0), ..pairs };
        self.sets = Sets::restored(pair_sets);
        // The workspace says what colours the grid.
        self.was_shown = true;
        Ok(())
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Settings {
    pairs: Choices,
    pair_sets: SavedSets,
}

impl Saved for Settings {
    fn change_paths(&mut self, change: &dyn Fn(&Path) -> PathBuf) {
        self.pair_sets.change_paths(change);
    }
}
