//! The Characters tab: a header that chooses a page, and that page.

mod charts;
mod header;
mod sentence;
mod strip;

use egui::Ui;

use super::{Characters, Pane, TAB};
use crate::app::{State, Tab};
use crate::common::wording::out_of;
use crate::features::attention::view::Picture;
use crate::gui::widgets::{card, centred_note, faint, filling_card};
use crate::gui::{self, View};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Page {
    #[default]
    Sentence,
    Corpus,
    Separators,
    Character,
    Heads,
}

#[derive(Default)]
pub struct CharactersPanel {
    page: Page,
    picture: Picture,
    /// The character that the user asks about.
    typed: String,
}

impl gui::Page for CharactersPanel {
    fn tab(&self) -> Tab {
        TAB
    }

    fn purpose(&self) -> &'static str {
        "How does a model attend to single characters, and to the spaces between words?"
    }

    fn hint(&self, _: &State) -> &'static str {
        "Point at a letter to see where it looks."
    }

    fn status(&self, ui: &mut Ui, view: &mut View<'_>) {
        let characters = view.state.feature::<Characters>();
        let unfinished = characters.tally(view.state, Pane::Open).filter(|tally| !tally.is_finished());
        if let Some(tally) = unfinished.filter(|_| view.state.tab == TAB) {
            let rows = tally.request.basis.corpus.pairs.len();
            ui.label(faint(format!("Characters {}", out_of(tally.rows_done, rows))));
        }
    }

    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        if view.state.model.is_none() {
            return filling_card(ui, |ui| centred_note(ui, "This needs a model"));
        }
        let characters = view.state.feature::<Characters>();
        let has_picture = || characters.picture(view.state, Pane::Open).is_some_and(|picture| picture.value.is_ok());
        if !(view.is_enlarged && self.page == Page::Sentence && has_picture()) {
            card(ui, |ui| self.header(ui, view));
        }
        match self.page {
            Page::Sentence => filling_card(ui, |ui| self.sentence_page(ui, view)),
            _ => self.charts_page(ui, view),
        }
    }
}
