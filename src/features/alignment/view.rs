//! Gold links in the window: their part of the attention picture's Options, and the dialog that opens them.

use egui::{Button, Ui};
use rfd::FileDialog;

use super::Alignment;
use super::state::open_gold;
use crate::common::wording::{decimal, out_of};
use crate::data::links::{GoldSource, Order};
use crate::gui::View;
use crate::gui::dialogs::{Dialog, FeatureDialog, confirmed};
use crate::gui::path_field::{Entry, PathField};
use crate::gui::widgets::{choice, faint};

const FIRST_NUMBERS: [(Option<usize>, &str, &str); 3] = [
    (None, "Find out", "By which links fit the sentences"),
    (Some(0), "From 0", "A sentence's first word is 0, as with --gold-from 0"),
    (Some(1), "From 1", "A sentence's first word is 1, as with --gold-from 1"),
];
const ORDERS: [(Option<Order>, &str, &str); 3] = [
    (None, "Find out", "By which links fit the sentences"),
    (Some(Order::SourceFirst), "Source first", "As with --gold-order source-first"),
    (Some(Order::TargetFirst), "Reference first", "As with --gold-order target-first"),
];

pub fn gold_items(ui: &mut Ui, view: &mut View<'_>) {
    let state = view.state;
    let alignment = state.feature::<Alignment>();
    let gold = alignment.gold(state);
    if let Some(gold) = gold {
        ui.label(faint(gold.description()));
    }
    if let Some(scores) = alignment.scores(state)
        && let Some(error_rate) = scores.error_rate()
    {
        let rows = out_of(scores.rows_done, scores.rows);
        ui.label(format!("Error rate {} on {rows} rows", decimal(error_rate, 1)))
            .on_hover_text("Of the links that the align command writes, for which all heads vote without the gold");
    }
    ui.horizontal(|ui| {
        let open = ui.add_enabled(state.has_references(), Button::new("Open gold links…"));
        let open = open.on_hover_text("Colour the grid by how well each head aligns the corpus's words");
        if open.on_disabled_hover_text("Gold links need a corpus with references").clicked() {
            view.dialog = Some(Dialog::of::<GoldDialog>());
            ui.close();
        }
        if gold.is_some() && ui.button("Close them").clicked() {
            view.act(open_gold(None));
        }
    });
}

#[derive(Default)]
struct GoldDialog {
    file: PathField,
    first_number: Option<usize>,
    order: Option<Order>,
}

impl FeatureDialog for GoldDialog {
    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, is_new: bool) {
        ui.heading("Open gold links");
        ui.label(
            "A line for each row of the open corpus, with sure links as 1-2 and possible ones as 1p2 or 1?2. Words \
             are split at spaces.",
        );
        let entry = self.file.show(ui, "Gold file", "test.gold", is_new, || FileDialog::new().pick_file());
        ui.horizontal(|ui| {
            choice(ui, &mut self.first_number, &FIRST_NUMBERS);
            ui.weak("how words are counted");
        });
        ui.horizontal(|ui| {
            choice(ui, &mut self.order, &ORDERS);
            ui.weak("which word a link begins with");
        });
        if let Some(file) = confirmed(ui, "Open", self.file.path(), entry == Entry::Entered, |_| {}) {
            view.act(open_gold(Some(GoldSource { file, first_number: self.first_number, order: self.order })));
        }
    }
}
