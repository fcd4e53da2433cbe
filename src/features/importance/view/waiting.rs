//! A page whose results need a run over the corpus: it starts that if it is quick, and else offers it.

use std::sync::Arc;

use egui::Ui;

use crate::app::Colouring;
use crate::features::importance::{Errand, Importance, cancel_studies};
use crate::gui::View;
use crate::gui::offer::{Offer, start_button};
use crate::gui::remedies::{Needs, other_model_buttons};

pub struct Wanted<'a> {
    pub errand: Errand,
    pub offer: Offer<'a>,
    pub button: &'a str,
    /// What a sweep that the user asks for colours the grid by, in place of its BLEU.
    pub colouring: Option<Arc<dyn Colouring>>,
}

impl Wanted<'_> {
    pub fn start_if_quick(&self, view: &mut View<'_>) {
        view.actions.extend(self.errand.start_unasked(view.state).into_iter().flatten());
    }

    /// In place of the results. `more` adds to the offer, under its button.
    pub fn stand_in(&self, ui: &mut Ui, view: &mut View<'_>, more: impl FnOnce(&mut Ui, &mut View<'_>)) {
        let Self { errand, offer, .. } = self;
        let state = view.state;
        let importance = state.feature::<Importance>();
        let needs = if errand.needs_references() { Needs::References } else { Needs::Corpus };
        if errand.lacks_heads(state) {
            let obstacle = "This model has only one head, so there is nothing to rank.";
            return offer.blocked(ui, obstacle, |ui| other_model_buttons(ui, view));
        }
        if errand.is_done(state) && (state.has_references() || needs < Needs::References) {
            offer.waiting(ui, "The run has finished. If nothing appears, none of its sentences could be scored.");
            return;
        }
        if offer.is_lacking(ui, view, needs) {
            return;
        }
        if !errand.is_under_way(state) {
            offer.show(ui, |ui| {
                self.button(ui, view);
                more(ui, view);
            });
        } else if importance.is_idle() {
            offer.waiting_for_means(ui, view);
        } else if offer.running(ui, importance.progress()) {
            view.act(cancel_studies());
        }
    }

    /// Above results that are not whole, or not those that the page's choices ask for.
    pub fn offer_the_rest(&self, ui: &mut Ui, view: &mut View<'_>) {
        let state = view.state;
        let is_possible = state.table().is_some() && (state.has_references() || !self.errand.needs_references());
        let is_missing = !self.errand.is_done(state) && !self.errand.is_under_way(state);
        if is_possible && is_missing && !self.errand.lacks_heads(state) {
            self.button(ui, view);
        }
    }

    fn button(&self, ui: &mut Ui, view: &mut View<'_>) {
        if start_button(ui, self.button, view.state.time_for(self.errand.workload(view.state))) {
            view.actions.extend(self.errand.start(self.colouring.clone()));
        }
    }
}

/// The choice, for a menu, between held-out sentences and the paper's way.
pub fn split_checkbox(ui: &mut Ui, same_split: &mut bool) {
    ui.checkbox(same_split, "Rank and score on the same sentences").on_hover_text(
        "As Zhou et al. do. It flatters the ranking, which has seen the test. \
         Without this, one half of the corpus ranks the heads and the other half scores the masks",
    );
}
