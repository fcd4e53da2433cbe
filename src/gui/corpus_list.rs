//! The corpus, with each sentence's translation under the mask.

use egui::text::LayoutJob;
use egui::{Label, RichText, ScrollArea, Ui};

use super::dialogs::Dialog;
use super::list_row::{ListRow, marked, plain, pointing_at};
use super::theme::Palette;
use super::widgets::{centred_note, faint, from_right, long_list, text_field};
use super::{View, list_order, list_row};
use crate::analysis::batch::MANY_UNKNOWN;
use crate::analysis::suspicion::Sign;
use crate::app::{Action, Row, Table};
use crate::common::wording::{as_sentence, counted, grouped, percent, shortened};

/// In characters, so that the source keeps most of its line.
const LONGEST_BADGE_WORD: usize = 14;
const CAPPED_BADGE: &str = "cut off";
const CAPPED_HINT: &str = "Cut off: the translation reached the length cap before the model ended it";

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
            list_order::menu(ui, &mut filter.order, table);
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
        if let Some(obstacle) = list_order::obstacle(state.list.filter.order, table) {
            ui.add(Label::new(faint(obstacle)).wrap());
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
    if let Some(share) = table.unknown_share().filter(|&share| share > 0.0) {
        count += &format!(", {} of tokens unknown", percent(share));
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
    let row = table.row(index);
    let sign = view.state.list.filter.order.sign_in(table);
    let suspect = sign.and_then(|sign| RowText::of_sign(ui, table, index, sign));
    let RowText { source, translation, badge, hint } =
        suspect.unwrap_or_else(|| RowText::of_change(ui, table, index, sign.is_none()));
    let is_selected = view.state.sentence.row == Some(index);
    let list_row = ListRow { corpus: &table.corpus, index, badge, lines: vec![translation], is_selected };
    let response = list_row.show_as(ui, "Row", source);
    let full = table.full().row(index).filter(|_| row.is_some_and(|row| row.change > 0.0));
    let hints = Vec::from_iter(hint.into_iter().chain(full.map(|full| format!("Full model: {}", full.text))));
    if !hints.is_empty() {
        response.clone().on_hover_text(hints.join("\n"));
    }
    if response.clicked() {
        view.act(Action::SelectRow(index));
        view.act(Action::ShowSentence);
    }
}

struct RowText {
    source: LayoutJob,
    translation: LayoutJob,
    badge: String,
    hint: Option<String>,
}

impl RowText {
    /// With the words that the mask has brought in. Among the values of a sign, their share would pass for one.
    fn of_change(ui: &Ui, table: &Table, index: usize, shows_share: bool) -> Self {
        let palette = Palette::of(ui);
        let row = table.row(index);
        let (badge, hint) = match row {
            Some(row) if row.is_capped => (CAPPED_BADGE.to_owned(), Some(CAPPED_HINT.to_owned())),
            Some(row) if row.change > 0.0 && shows_share => {
                let share = percent(row.change.into());
                let hint = format!("The mask changes {share} of the words");
                (share, Some(hint))
            }
            _ => (String::new(), None),
        };
        let translation = match row {
            None => plain("…", palette.faint_ink),
            Some(Row { outcome: Err(cause), .. }) => plain(&format!("Not translated: {cause}"), palette.warning),
            Some(row) => marked(ui, &row.text, &row.new_words, false),
        };
        Self { source: plain(&table.corpus.pairs[index].source, palette.ink), translation, badge, hint }
    }

    /// With the sign's value and its word at fault, once they are measured.
    fn of_sign(ui: &Ui, table: &Table, index: usize, sign: Sign) -> Option<Self> {
        let palette = Palette::of(ui);
        let source = &table.corpus.pairs[index].source;
        let suspicion = table.suspicions.get(index)?;
        let finding = suspicion.finding(sign)?;
        let line = |text: &str, colour, is_blamed: bool| {
            pointing_at(ui, text, finding.at_fault.clone().filter(|_| is_blamed), colour)
        };
        let value = percent(finding.value.into());
        let word = suspicion.word_at_fault(sign, source);
        // The line may be cut off before its word, so the badge names it too.
        let parts = [
            suspicion.is_capped.then(|| CAPPED_BADGE.to_owned()),
            word.map(|word| shortened(word, LONGEST_BADGE_WORD)),
            Some(value.clone()),
        ];
        Some(Self {
            source: line(source, palette.ink, sign.blames_source()),
            translation: line(&suspicion.translation, palette.faint_ink, !sign.blames_source()),
            badge: Vec::from_iter(parts.into_iter().flatten()).join(" · "),
            hint: Some(list_order::spelled_out(sign, &value, word)),
        })
    }
}
