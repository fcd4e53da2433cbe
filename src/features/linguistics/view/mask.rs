//! The page "This mask": what each category loses, and the sentences where the chosen one does.

use egui::{Label, ScrollArea, Ui};

use super::{LinguisticsPanel, Page, choose, loss_scale, row_names};
use crate::app::Action;
use crate::common::wording::{counted, grouped};
use crate::features::linguistics::jobs::UnderMask;
use crate::gui::explaining::with_terms;
use crate::gui::list_row::{ListRow, marked, plain};
use crate::gui::table::Shown;
use crate::gui::theme::Palette;
use crate::gui::widgets::{faint, long_list, strong};
use crate::gui::{View, list_row, table};

const COLUMNS: [Shown<'_>; 5] = [
    Shown::new("total", "Count", "How many of them the references have (Zhou et al., Table 4)"),
    Shown::new(
        "full_accuracy",
        "Full\nmodel",
        "Accuracy: the percentage of them that the full model's translations have",
    ),
    Shown::new(
        "loss",
        "Lost to\nthe mask",
        "Percentage points of that accuracy that the mask loses, after what it gains",
    ),
    Shown::new("precision", "Precision", "Of those in the translations, the percentage that the references have too"),
    Shown::new(
        "annotator_f1",
        "Annotator's\nscore",
        "How well the annotator finds them in text whose grammar is known, from 0 to 100 (its F1). \
         Where this is low, trust the row less",
    ),
];

pub fn categories(ui: &mut Ui, view: &mut View<'_>, UnderMask { table, figure, categories, category, .. }: &UnderMask) {
    let scale = loss_scale(figure, categories.len(), |name| name == "loss");
    let mut columns = COLUMNS.map(|column| Shown { scale: scale.filter(|_| column.name == "loss"), ..column }).to_vec();
    columns.retain(|column| column.name != "loss" || !table.mask.is_empty());
    let selected = categories.iter().position(|other| other == category);
    if let Some((row, _)) = table::show(ui, figure, &row_names(categories), &columns, selected) {
        choose(view, &categories[row]);
    }
}

impl LinguisticsPanel {
    pub(super) fn lost_in_sentences(&mut self, ui: &mut Ui, view: &mut View<'_>, found: &UnderMask) {
        let UnderMask { table, losses, category, .. } = found;
        let is_masked = !table.mask.is_empty();
        let verb = if is_masked { "Lost" } else { "Missed" };
        let lost = grouped(losses.iter().map(|loss| loss.count).sum());
        let lines = if is_masked { "the full model and the masked one" } else { "and the translation" };
        let note = format!("In {}: the reference, {lines}.", counted(losses.len(), "sentence"));
        ui.spacing_mut().item_spacing.y = 3.0;
        ui.add(Label::new(strong(format!("{verb} {}: {lost}", category.described()))).wrap())
            .on_hover_text("Those of the references, struck through. Click a sentence to see its grammar");
        with_terms(ui.add(Label::new(faint(&note)).wrap()), &note);
        ui.spacing_mut().item_spacing.y = 0.0;
        let height = list_row::height(2 + usize::from(is_masked));
        long_list(ui, ScrollArea::vertical().id_salt(category), height, losses.len(), |ui, places| {
            for loss in &losses[places] {
                let full = table.full().row(loss.row).filter(|_| is_masked);
                let mut lines = vec![marked(ui, &table.corpus.pairs[loss.row].references[0], &loss.spans, true)];
                lines.extend(full.map(|row| plain(&row.text, Palette::of(ui).faint_ink)));
                lines.extend(table.row(loss.row).map(|row| marked(ui, &row.text, &row.new_words, false)));
                let badge = loss.count.to_string();
                let is_selected = view.state.sentence.row == Some(loss.row);
                let row = ListRow { corpus: &table.corpus, index: loss.row, badge, lines, is_selected };
                if row.show(ui, "Loss in row").clicked() {
                    view.act(Action::SelectRow(loss.row));
                    self.page = Page::Parse;
                }
            }
        });
    }
}
