//! The Two models tab: a header that names both models, and a page of translations, scores or heads.

mod heads;
mod scores;
mod sentence;
mod sentences;
mod waiting;

use egui::{Label, Ui};

use super::state::{Part, cancel};
use super::{ComparisonPage, TAB, TwoModels, show_comparison};
use crate::app::{Stage, State, Tab, open_beside};
use crate::gui::offer::{Offer, Sketch};
use crate::gui::status_bar::long_run;
use crate::gui::widgets::{card, centred_note, choice, faint, filling_card, is_low};
use crate::gui::{self, View, beside_menu};

const TRANSLATIONS: (ComparisonPage, &str, &str) =
    (ComparisonPage::Translations, "Translations", "What each model writes, and the sentences where they differ most");
const SCORES: (ComparisonPage, &str, &str) =
    (ComparisonPage::Scores, "Scores", "Which model translates the corpus better, and whether that is more than noise");
const HEADS: (ComparisonPage, &str, &str) =
    (ComparisonPage::Heads, "Heads compared", "How much each head matters in one model and in the other");

#[derive(Default)]
pub struct TwoModelsPanel {
    scores: scores::Scores,
    sentences: sentences::Sentences,
    grids: heads::Grids,
}

impl gui::Page for TwoModelsPanel {
    fn tab(&self) -> Tab {
        TAB
    }

    fn purpose(&self) -> &'static str {
        "How does the second model differ from the open one, and is it better?"
    }

    fn hint(&self, _: &State) -> &'static str {
        "Your mask applies to the open model only."
    }

    fn status(&self, ui: &mut Ui, view: &mut View<'_>) {
        let two = view.state.feature::<TwoModels>();
        for (part, stage) in [(Part::Corpus, two.corpus(view.state).stage), (Part::Heads, two.heads(view.state).stage)]
        {
            if let Stage::Running(progress @ Some(_)) = stage
                && long_run(ui, progress)
            {
                view.act(cancel(part));
            }
        }
    }

    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let state = view.state;
        if let Some(obstacle) = state.beside_obstacle() {
            return filling_card(ui, |ui| refusal(ui, view, obstacle));
        }
        let Some(labels) = state.model_labels() else {
            let note = if state.wanted.beside.is_some() { "Opening the second model…" } else { "This needs a model" };
            return filling_card(ui, |ui| centred_note(ui, note));
        };
        // A low window has no room for the scores above the translations.
        let has_page_of_scores = is_low(ui);
        let mut page = match state.feature::<TwoModels>().page {
            ComparisonPage::Scores if !has_page_of_scores => ComparisonPage::Translations,
            page => page,
        };
        card(ui, |ui| {
            let pages: &[_] = if has_page_of_scores { &[TRANSLATIONS, SCORES, HEADS] } else { &[TRANSLATIONS, HEADS] };
            ui.horizontal(|ui| {
                if choice(ui, &mut page, pages) {
                    view.act(show_comparison(page));
                }
                model_names(ui, &labels);
            });
            if page == ComparisonPage::Translations && !has_page_of_scores {
                self.scores.show_if_known(ui, view);
            }
        });
        match page {
            ComparisonPage::Translations => {
                card(ui, |ui| sentence::show(ui, view, &labels));
                filling_card(ui, |ui| self.sentences.show(ui, view));
            }
            ComparisonPage::Scores => filling_card(ui, |ui| self.scores.show(ui, view)),
            ComparisonPage::Heads => filling_card(ui, |ui| self.grids.show(ui, view)),
        }
    }
}

fn model_names(ui: &mut Ui, [open, second]: &[String; 2]) {
    let meaning = "The open model is the one in the Model menu, and your mask applies to it. \
        The second is the one in the Beside menu, and is never masked";
    if is_low(ui) {
        ui.vertical(|ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            for line in [format!("Open: {open}"), format!("Second: {second}")] {
                ui.add(Label::new(faint(line)).truncate()).on_hover_text(meaning);
            }
        });
    } else {
        let line = format!("Open model: {open}   ·   Second model: {second}");
        ui.add(Label::new(line).truncate()).on_hover_text(meaning);
    }
}

fn refusal(ui: &mut Ui, view: &mut View<'_>, obstacle: &str) {
    let offer = Offer {
        title: "Compare two models",
        gives: "Both translate the same sentences, so they must read one language and write one language.",
        sketch: Sketch::Rows,
    };
    offer.blocked(ui, obstacle, |ui| {
        if ui.button("Choose another…").on_hover_text("Open a folder or a hub id as the second model").clicked() {
            view.dialog = Some(beside_menu::dialog());
        }
        if ui.button("Close the second model").on_hover_text("Go on with one model").clicked() {
            view.act(open_beside(None));
        }
    });
}
