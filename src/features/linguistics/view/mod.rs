//! The Linguistics tab: a header, and one of five pages under it.

mod dialogs;
mod header;
mod mask;
mod parse;
mod sweep;

use std::sync::Arc;

use egui::Ui;

use super::{ByCategory, CategoryView, Linguistics, view_categories};
use crate::app::{Action, Colouring, Latest, State, Tab};
use crate::data::annotate::Category;
use crate::gui::View;
use crate::gui::dialogs::Dialog;
use crate::gui::folding::two_cards;
use crate::gui::offer::{Offer, Sketch};
use crate::gui::remedies::{Needs, dialog_button};
use crate::gui::table::RowName;
use crate::gui::widgets::{card, fade_unless, filling_card};
use crate::plot::{Cell, Figure, Scale, Table};
use dialogs::AnnotatorDialog;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Page {
    #[default]
    Mask,
    Parse,
    Curves,
    Losses,
    Correlation,
}

const CATEGORIES: Offer<'_> = Offer {
    title: "Which kinds of word come out right?",
    gives: "An annotator finds the grammar of each reference and translation. This tab then counts the nouns, verbs, \
            subjects and so on that the model gets right, and what masking loses of each.",
    sketch: Sketch::Rows,
};

#[derive(Default)]
pub struct LinguisticsPanel {
    page: Page,
    same_split: bool,
    shows_divergences: bool,
    parse: parse::ParsePage,
}

impl crate::gui::Page for LinguisticsPanel {
    fn tab(&self) -> Tab {
        super::TAB
    }

    fn purpose(&self) -> &'static str {
        "Which kinds of word and construction do the heads carry?"
    }

    fn hint(&self, _: &State) -> &'static str {
        "Mask a head to see which kinds of word are lost."
    }

    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let state = view.state;
        let linguistics = state.feature::<Linguistics>();
        card(ui, |ui| self.header(ui, view));
        let levels = match linguistics.linguist(state) {
            Some(Ok(linguist)) => &linguist.annotator.levels,
            Some(Err(reason)) => return filling_card(ui, |ui| annotator_failed(ui, view, reason)),
            None => return filling_card(ui, |ui| wait(ui, view, Needs::Corpus, "Opening the annotator…")),
        };
        if !levels.contains(&chosen(view).category.level) {
            return choose(view, &levels[0].first_category());
        }
        if state.can_lend_grid() && ByCategory.is_available(state) {
            view.act(Action::borrow_grid(Arc::new(ByCategory), |state| state.has_chosen(&ByCategory)));
        }
        match self.page {
            Page::Parse => filling_card(ui, |ui| self.parse.show(ui, view, levels)),
            Page::Mask => self.mask_page(ui, view),
            Page::Curves | Page::Losses | Page::Correlation => self.sweep_page(ui, view),
        }
    }
}

impl LinguisticsPanel {
    fn mask_page(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let state = view.state;
        match state.feature::<Linguistics>().under_mask(state).filter(|_| state.has_references()) {
            Some(Latest { value: Ok(found), is_current, .. }) => {
                two_cards(ui, 0.58, ["Categories", "Sentences"], |ui, is_left| {
                    fade_unless(ui, is_current);
                    if is_left { mask::categories(ui, view, found) } else { self.lost_in_sentences(ui, view, found) }
                })
            }
            Some(Latest { value: Err(reason), .. }) => filling_card(ui, |ui| annotator_failed(ui, view, reason)),
            None => filling_card(ui, |ui| wait(ui, view, Needs::References, "Annotating the corpus…")),
        }
    }
}

fn wait(ui: &mut Ui, view: &mut View<'_>, needs: Needs, for_what: &str) {
    if !CATEGORIES.is_lacking(ui, view, needs) {
        CATEGORIES.waiting(ui, for_what);
    }
}

fn annotator_failed(ui: &mut Ui, view: &mut View<'_>, reason: &str) {
    CATEGORIES.blocked(ui, reason, |ui| {
        let explanation = "One that you trained, a file of parsed text, or a CoreNLP server";
        dialog_button(ui, view, "Choose an annotator…", explanation, Dialog::of::<AnnotatorDialog>());
    });
}

fn row_names(categories: &[Category]) -> Vec<RowName> {
    let name =
        |category: &Category| RowName { name: category.plain_name(), meaning: category.explanation(), is_choice: true };
    categories.iter().map(name).collect()
}

fn chosen<'a>(view: &View<'a>) -> &'a CategoryView {
    &view.state.feature::<Linguistics>().view
}

fn choose(view: &mut View<'_>, category: &Category) {
    view.act(view_categories(CategoryView { category: category.clone(), loss: chosen(view).loss }));
}

/// Orange for a loss, over the numbers in some columns of a table's first `rows`.
fn loss_scale(figure: &Figure, rows: usize, is_loss: impl Fn(&str) -> bool) -> Option<Scale> {
    let columns = figure.picture::<Table>()?.columns().iter().filter(|(name, _)| is_loss(name));
    let size = |cell: &Cell<'_>| if let Cell::Number(value) = cell { value.abs() } else { 0.0 };
    let largest = columns.flat_map(|(_, cells)| cells.iter().take(rows)).map(size).fold(5.0, f64::max);
    Some(Scale { is_reversed: true, ..Scale::covering(1.3 * largest, true) })
}
