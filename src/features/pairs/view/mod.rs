//! The Pairs tab: a header with the set, and a page for each analysis of it.

mod accuracy;
mod dialogs;
mod fewest;
mod header;
mod heads;
mod list;
mod positions;
mod waiting;

use egui::Ui;

use super::TAB;
use super::state::{Pairs, PairsPage, cancel_work};
use crate::app::{Stage, State, Tab};
use crate::gui::status_bar::long_run;
use crate::gui::widgets::{card, filling_card};
use crate::gui::{Page, View};
pub use dialogs::add_button;

#[derive(Default)]
pub struct PairsPanel {
    accuracy: accuracy::AccuracyPage,
    positions: positions::PositionsPage,
}

impl Page for PairsPanel {
    fn tab(&self) -> Tab {
        TAB
    }

    fn purpose(&self) -> &'static str {
        "Which heads make the model prefer a right translation to a wrong one?"
    }

    fn hint(&self, _: &State) -> &'static str {
        "Mask a head. Does the model still prefer what is right?"
    }

    fn status(&self, ui: &mut Ui, view: &mut View<'_>) {
        let shown = view.state.feature::<Pairs>().shown(view.state);
        // Scores that follow a click are done before a bar could be read.
        let long_scoring = shown.accuracy.findings.map(|_| shown.accuracy.stage);
        let stages = [shown.first_look.stage, shown.positions.stage, shown.fewest.stage, shown.heads.stage];
        let running = long_scoring.into_iter().chain(stages).find(|stage| matches!(stage, Stage::Running(_)));
        if let Some(Stage::Running(progress)) = running
            && long_run(ui, progress)
        {
            view.act(cancel_work());
        }
    }

    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let state = view.state;
        let pairs = state.feature::<Pairs>();
        let shown = pairs.shown(state);
        card(ui, |ui| header::show(ui, view, &shown));
        let basis = match (pairs.basis(state), pairs.sets.open(state)) {
            (Some(basis), _) => basis,
            (None, cause) => return filling_card(ui, |ui| waiting::for_set(ui, view, cause.err())),
        };
        match pairs.choices.page {
            PairsPage::Accuracy => self.accuracy.show(ui, view, &basis, &shown.accuracy),
            PairsPage::Heads => heads::show(ui, view, &basis, &shown),
            PairsPage::Positions => self.positions.show(ui, view, &basis, &shown.positions),
            PairsPage::Fewest => filling_card(ui, |ui| fewest::show(ui, view, &shown.fewest)),
        }
    }
}
