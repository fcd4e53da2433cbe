//! The Linguistics tab: a header, and one of five pages under it.

mod dialogs;
mod header;
mod mask;
mod parse;
mod sweep;

use egui::Ui;

use super::{CategoryView, Linguistics, view_categories};
use crate::app::{Latest, State, Tab};
use crate::data::annotate::Category;
use crate::gui::View;
use crate::gui::folding::two_cards;
use crate::gui::table::Shown;
use crate::gui::widgets::{card, centred_note, fade_unless, filling_card};
use crate::plot::{Cell, Figure, Scale, Table};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Page {
    #[default]
    Mask,
    Parse,
    Curves,
    Losses,
    Correlation,
}

const CATEGORY: Shown<'_> = Shown::new("category", "", "");

#[derive(Default)]
pub struct LinguisticsPanel {
    page: Page,
    same_split: bool,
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
        "Which words the heads carry."
    }

    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let state = view.state;
        let linguistics = state.feature::<Linguistics>();
        card(ui, |ui| self.header(ui, view));
        let note = |ui: &mut Ui, text: &str| filling_card(ui, |ui| centred_note(ui, text));
        let levels = match linguistics.linguist(state) {
            Some(Ok(linguist)) => &linguist.annotator.levels,
            Some(Err(reason)) => return note(ui, reason),
            None => return note(ui, "Opening the annotator…"),
        };
        if !levels.contains(&chosen(view).category.level) {
            return choose(view, &levels[0].first_category());
        }
        match self.page {
            Page::Parse => filling_card(ui, |ui| self.parse.show(ui, view, levels)),
            _ if !state.has_references() => note(ui, "This needs a corpus with references"),
            Page::Mask if state.model.is_none() => note(ui, "This needs a model"),
            Page::Mask => match linguistics.under_mask(state) {
                Some(Latest { value: Ok(found), is_current, .. }) => {
                    two_cards(ui, 0.5, ["Categories", "Sentences"], |ui, is_left| {
                        fade_unless(ui, is_current);
                        if is_left {
                            mask::categories(ui, view, found)
                        } else {
                            self.lost_in_sentences(ui, view, found)
                        }
                    })
                }
                Some(Latest { value: Err(reason), .. }) => note(ui, reason),
                None => note(ui, "Annotating the corpus…"),
            },
            _ => match linguistics.charts(state) {
                Some(Latest { value: Ok(charts), is_current, .. }) => {
                    fade_unless(ui, is_current);
                    self.sweep_page(ui, view, charts);
                }
                Some(Latest { value: Err(reason), .. }) => note(ui, reason),
                None => note(ui, sweep::waiting_note(state)),
            },
        }
    }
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
