//! The corpus, with each sentence's translation under the mask.

use egui::{Label, RichText, ScrollArea, Ui};

use super::dialogs::Dialog;
use super::list_row::{ListRow, marked, plain};
use super::theme::Palette;
use super::widgets::{centred_note, choice, faint, from_right, long_list, text_field};
use super::{View, list_row};
use crate::analysis::batch::MANY_UNKNOWN;
use crate::app::{Action, Row, Table};
use crate::common::wording::{as_sentence, counted, grouped, percent};

const ORDERS: [(bool, &str, &str); 2] =
    [(false, "In order", "As in the file"), (true, "By change", "Those that the mask changes most come first")];

#[derive(Default)]
pub struct CorpusList {
    /// The selected row when the list was last drawn.
    selected: Option<usize>,
}

impl CorpusList {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let state = view.state;
        let Some(table) = state.table() else {
            let is_waiting = state.corpus.is_some() && state.means_wait().is_some();
            return centred_note(
                ui,
                if is_waiting { "The list waits for the means" } else { "The list needs a model and a corpus" },
            );
        };
        let mut filter = state.list.filter.clone();
        from_right(ui, |ui| {
            choice(ui, &mut filter.most_changed_first, &ORDERS);
            text_field(ui, &mut filter.search, "Search", "Search the corpus");
        });
        ui.add_space(-4.0);
        from_right(ui, |ui| {
            let lost = ui.checkbox(&mut filter.is_lost, faint("Lost word"));
            lost.on_hover_text("List only the sentences whose translation loses the searched word under the mask");
            ui.with_layout(egui::Layout::left_to_right(egui::Align::Center), |ui| {
                ui.add(Label::new(faint(summary(table, state.listed_count()))).truncate())
            });
        });
        ui.add_space(-4.0);

        // The demo's columns are no news, and its list keeps the room.
        let is_own = state.corpus_source().is_some_and(|source| !source.is_demo());
        if is_own && !table.corpus.taken.is_empty() {
            let taken = Label::new(faint(format!("Read: {}", table.corpus.taken))).truncate();
            if ui.add(taken.sense(egui::Sense::click())).clicked() {
                view.dialog = Some(Dialog::Columns);
            }
        }
        let unknown = table.unknown_share().filter(|&share| share > MANY_UNKNOWN).map(|share| {
            let question = "Is this the model's language, or the wrong column?";
            format!("{} of the source tokens are unknown. {question}", percent(share))
        });
        for warning in unknown.iter().chain(table.warnings()) {
            let text = RichText::new(as_sentence(warning)).small().color(Palette::of(ui).warning);
            if ui.add(Label::new(text).wrap().sense(egui::Sense::click())).clicked() {
                view.dialog = Some(Dialog::Columns);
            }
        }
        let mut list = ScrollArea::vertical();
        if filter != state.list.filter {
            list = list.vertical_scroll_offset(0.0);
            view.act(Action::SetFilter(filter));
        } else if std::mem::replace(&mut self.selected, state.sentence.row) != state.sentence.row
            && let Some(place) = state.selected_place().filter(|place| !state.list.visible.contains(place))
        {
            list = list.vertical_scroll_offset(place.saturating_sub(1) as f32 * list_row::height(1));
        }
        long_list(ui, list, list_row::height(1), state.listed_count(), |ui, places| {
            for row in state.listed_rows(places.clone()) {
                show_row(ui, view, table, row);
            }
            if state.list.visible != places {
                view.act(Action::ShowRows(places));
            }
        });
    }
}

fn summary(table: &Table, listed: usize) -> String {
    let total = table.corpus.pairs.len();
    let mut count = counted(total, "sentence");
    if listed != total {
        count = format!("{} of {count}", grouped(listed));
    }
    if let Some(share) = table.unknown_share() {
        count += &format!(", {} <unk>", percent(share));
    }
    if table.refused() > 0 {
        count += &format!(", {} not translated", grouped(table.refused()));
    }
    match table.done() {
        _ if table.mask.is_empty() => count,
        done if done == total => format!("{} changed; {count}", grouped(table.changed())),
        done => format!("{} changed of {} so far; {count}", grouped(table.changed()), grouped(done)),
    }
}

fn show_row(ui: &mut Ui, view: &mut View<'_>, table: &Table, index: usize) {
    let palette = Palette::of(ui);
    let row = table.row(index);
    let badge = match row {
        Some(row) if row.is_capped => "capped".to_owned(),
        Some(row) if row.change > 0.0 => percent(row.change.into()),
        _ => String::new(),
    };
    let line = match row {
        None => plain("…", palette.faint_ink),
        Some(Row { outcome: Err(cause), .. }) => plain(&format!("Not translated: {cause}"), palette.warning),
        Some(row) => marked(ui, &row.text, &row.new_words, false),
    };
    let is_selected = view.state.sentence.row == Some(index);
    let response = ListRow { corpus: &table.corpus, index, badge, lines: vec![line], is_selected }.show(ui, "Row");
    if let Some(full) = table.full().row(index).filter(|_| row.is_some_and(|row| row.change > 0.0)) {
        response.clone().on_hover_text(format!("Full model: {}", full.text));
    }
    if response.clicked() {
        view.act(Action::SelectRow(index));
        view.act(Action::ShowSentence);
    }
}
