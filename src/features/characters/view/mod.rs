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
use crate::gui::offer::{Offer, Sketch};
use crate::gui::remedies::Needs;
use crate::gui::widgets::{card, faint, filling_card};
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

impl Page {
    /// What it says of itself while it has nothing to show.
    fn offer(self) -> Offer<'static> {
        let (title, gives, sketch) = match self {
            Self::Sentence => (
                "Attention by character",
                "Which letters of the source the model looks at, as it writes each letter of the translation.",
                Sketch::Grid,
            ),
            Self::Corpus => (
                "Which characters draw attention?",
                "The attention that each character gets over the whole corpus, against how often it occurs.",
                Sketch::Scatter,
            ),
            Self::Separators => (
                "Does the model look at the spaces?",
                "How often a separator draws the most attention, and which part of a word does.",
                Sketch::Bars,
            ),
            Self::Character => (
                "The attention on one character",
                "How strongly it is looked at, and the sentences where it draws the most.",
                Sketch::Bars,
            ),
            Self::Heads => (
                "Do the heads that look at separators matter?",
                "Each head's attention on separators, against the BLEU that is lost when it is masked.",
                Sketch::Scatter,
            ),
        };
        Offer { title, gives, sketch }
    }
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
            return filling_card(ui, |ui| _ = self.page.offer().is_lacking(ui, view, Needs::Model));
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
