//! The Characters tab's tallies and charts, for the open model and for one beside it.

use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::figures::Shown;
use super::request::{BothRequest, Charts, ChartsRequest, Choices, PictureRequest, TallyRequest};
use super::{Group, Scope, Separators, TAB, Tally};
use crate::analysis::basis::Basis;
use crate::app::{
    Action, BesideUse, Colouring, Exportable, Feature, Jobs, Latest, Replaced, Restoring, Saved, Slot, Snapshot, State,
    Tab, Urgency,
};
use crate::common::by_address::ByAddress;
use crate::engine::decode::Setup;
use crate::engine::heads::HeadMask;
use crate::features::importance::Importance;
use crate::plot::Figure;

#[derive(Default)]
pub struct Characters {
    pub view: CharacterView,
    /// The [`State::beside`] that the second pane's slots are of.
    pub beside: Option<Setup>,
    /// By [`Pane`].
    slots: [Slots; 2],
    both: Slot<BothRequest, Arc<Figure>>,
}

/// Whose results: the open model's, or those of the model beside it, which has no mask and all its heads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pane {
    Open,
    Beside,
}

#[derive(Default)]
struct Slots {
    tally: Slot<TallyRequest, Arc<Tally>>,
    charts: Slot<ChartsRequest, Charts>,
    picture: Slot<PictureRequest, Shown>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CharacterView {
    pub reach: Reach,
    pub choices: Choices,
    /// Whose weights and sentences are shown, in place of [`Tally::usual_group`].
    pub group: Option<Group>,
}

/// How many heads, around the pinned one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reach {
    Head,
    Layer,
    #[default]
    All,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Settings {
    characters: (Reach, Choices),
}

impl Saved for Settings {}

pub fn view_characters(view: CharacterView) -> Action {
    Action::on(|characters: &mut Characters| characters.view = view)
}

impl Characters {
    /// What there is so far of the current tally.
    pub fn tally(&self, state: &State, pane: Pane) -> Option<&Arc<Tally>> {
        self.slots[pane as usize].tally.current(self.tally_request(state, pane))
    }

    pub fn charts(&self, state: &State, pane: Pane) -> Option<Latest<'_, ChartsRequest, Charts>> {
        self.slots[pane as usize].charts.latest(self.charts_request(state, pane))
    }

    pub fn picture(&self, state: &State, pane: Pane) -> Option<Latest<'_, PictureRequest, Shown>> {
        self.slots[pane as usize].picture.latest(Some(self.picture_request(state, pane)?))
    }

    /// Both models' pictures as one. There is none while either model has a reason to show nothing.
    pub fn both_pictures(&self, state: &State) -> Option<Latest<'_, BothRequest, Arc<Figure>>> {
        let has_picture = |pane| self.picture(state, pane).is_some_and(|picture| picture.value.is_ok());
        self.both.latest(self.both_request(state)).filter(|_| has_picture(Pane::Open) && has_picture(Pane::Beside))
    }

    fn both_request(&self, state: &State) -> Option<BothRequest> {
        let current = |pane| self.picture(state, pane).filter(|picture| picture.is_current);
        let pictures = [current(Pane::Open)?, current(Pane::Beside)?];
        BothRequest::new(pictures.map(|picture| (picture.key, picture.value)))
    }

    fn setup(&self, state: &State, pane: Pane) -> Option<Setup> {
        if pane == Pane::Open { state.setup() } else { state.beside() }.cloned()
    }

    fn scope(&self, state: &State, pane: Pane) -> Option<Scope> {
        let layout = state.layout()?;
        // While the pinned head does not read the source, one that does stands in.
        let head = state.pinned.filter(|&head| Scope::All.contains(head, layout)).unwrap_or(layout.first_pinned());
        Some(match (pane, self.view.reach) {
            (Pane::Open, Reach::Head) => Scope::Head(head),
            (Pane::Open, Reach::Layer) => Scope::Layer(head.layer),
            _ => Scope::All,
        })
    }

    pub(super) fn tally_request(&self, state: &State, pane: Pane) -> Option<TallyRequest> {
        // Its BLEU is to be that of the corpus's table, which follows any results that were opened.
        let basis = Basis { tokenize: Some(state.table()?.tokenize), ..state.basis_under(state.mask.get())? };
        let mut request = TallyRequest { basis, choices: self.view.choices };
        if pane == Pane::Beside {
            request = request.beside(self.setup(state, pane)?);
        }
        request.choices.short_only &= request.basis.setup.model.longest_trained.is_some();
        Some(request)
    }

    fn charts_request(&self, state: &State, pane: Pane) -> Option<ChartsRequest> {
        let tally = ByAddress::of(self.tally(state, pane).filter(|_| state.tab == TAB)?);
        let studied = state.feature::<Importance>().studied(state).filter(|_| pane == Pane::Open).map(ByAddress::of);
        Some(ChartsRequest { tally, scope: self.scope(state, pane)?, group: self.view.group.clone(), studied })
    }

    fn picture_request(&self, state: &State, pane: Pane) -> Option<PictureRequest> {
        let question = state.question().filter(|_| state.tab == TAB)?;
        Some(PictureRequest {
            setup: self.setup(state, pane)?,
            mask: if pane == Pane::Open { question.mask } else { HeadMask::default() },
            source: question.source,
            origin: state.origin(),
            scope: self.scope(state, pane)?,
            is_norm_weighted: self.view.choices.is_norm_weighted,
        })
    }

    fn follow_pane(&mut self, state: &State, jobs: &Jobs, pane: Pane) {
        let is_in_view = state.tab == TAB || (pane == Pane::Open && state.has_chosen(&Separators));
        let begun = self.tally(state, pane).cloned();
        let is_finished = begun.as_ref().is_some_and(|tally| tally.is_finished());
        let wanted = self.tally_request(state, pane).filter(|_| is_in_view && !is_finished);
        self.slots[pane as usize].tally.follow(jobs, Urgency::Corpus, wanted, move |request, reporter| {
            request.run(begun.as_deref(), reporter, |tally| reporter.send(Arc::new(tally.clone()))).map(Arc::new)
        });
        let wanted = self.charts_request(state, pane);
        self.slots[pane as usize].charts.follow(jobs, Urgency::View, wanted, |request, _| Ok(request.run()));
        let wanted = self.picture_request(state, pane);
        self.slots[pane as usize].picture.follow(jobs, Urgency::View, wanted, |request, control| request.run(control));
    }

    fn figures(&self, state: &State, pane: Pane) -> Vec<Exportable> {
        let mut found = Vec::new();
        if let Some(Latest { key: request, value: picture, is_current: true }) = self.picture(state, pane) {
            found.extend(Exportable::all(picture.clone(), &request.command(&state.sentence.reference)));
        }
        if let Some(Latest { key: request, value: charts, is_current: true }) = self.charts(state, pane)
            && request.tally.is_finished()
        {
            let usual = [&charts.totals, &charts.means, &charts.top_shares, &charts.places];
            found.extend(Exportable::all(usual.into_iter().flatten().cloned(), &request.command()));
            found.extend(Exportable::all(charts.distribution.clone(), &request.distribution_command(&charts.group)));
            found.extend(Exportable::all(charts.against_importance.clone(), &request.importance_command()));
        }
        found
    }
}

impl Feature for Characters {
    fn tab(&self) -> Option<Tab> {
        Some(TAB)
    }

    fn beside_use(&self) -> BesideUse {
        BesideUse::Shown
    }

    fn follow(&mut self, state: &State, jobs: &Jobs) -> Vec<Action> {
        if self.beside.as_ref() != state.beside() {
            self.beside = state.beside().cloned();
            self.slots[Pane::Beside as usize] = Slots::default();
            self.both = Slot::default();
        }
        self.follow_pane(state, jobs, Pane::Open);
        self.follow_pane(state, jobs, Pane::Beside);
        let wanted = self.both_request(state);
        self.both.follow(jobs, Urgency::View, wanted, |request, _| request.run());
        Vec::new()
    }

    fn forget(&mut self, replaced: Replaced) {
        if replaced == Replaced::Model {
            self.slots[Pane::Open as usize] = Slots::default();
            self.both = Slot::default();
        }
    }

    fn colourings(&self) -> Vec<Arc<dyn Colouring>> {
        vec![Arc::new(Separators)]
    }

    fn exportable(&self, state: &State, grid: Vec<Exportable>) -> Vec<Exportable> {
        let both = self.both_pictures(state).filter(|both| both.is_current);
        let both = both.map(|both| Exportable::all([both.value.clone()], &both.key.command(&state.sentence.reference)));
        [grid, both.unwrap_or_default(), self.figures(state, Pane::Open), self.figures(state, Pane::Beside)].concat()
    }

    fn save(&self, _: &State, snapshot: &mut Snapshot) {
        snapshot.add_settings(Settings { characters: (self.view.reach, self.view.choices) });
    }

    fn restore(&mut self, file: &mut Restoring<'_>) -> Result<()> {
        let Settings { characters: (reach, choices) } = file.settings()?;
        self.view = CharacterView { reach, choices, group: None };
        Ok(())
    }
}
