//! The dialogs that open a set, add a pair to the user's own, and save those.

use egui::{Align, Button, DragValue, Key, Layout, Response, Ui, vec2};
use rfd::FileDialog;

use crate::app::State;
use crate::common::wording::counted;
use crate::data::contrastive::ContrastiveRow;
use crate::data::corpus::CorpusSource;
use crate::features::pairs::state::{Pairs, add_pair, open_set, save_own_set};
use crate::features::why::Why;
use crate::gui::View;
use crate::gui::dialogs::{Dialog, FeatureDialog, confirmed};
use crate::gui::path_field::{Entry, PathField};
use crate::gui::theme::Palette;
use crate::gui::widgets::text_field;

const USUAL_LIMIT: usize = 200;
const NAME_SIZE: egui::Vec2 = vec2(104.0, 26.0);

#[derive(Default)]
pub struct OpenDialog {
    file: PathField,
    limit: Option<usize>,
    /// As typed.
    columns: String,
}

impl FeatureDialog for OpenDialog {
    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, is_new: bool) {
        ui.heading("Open a set of pairs");
        ui.label(
            "A table in any corpus format, with the columns source, correct and wrong, and optionally counterfactual \
             and category. CommonMT, MuCoW's scoring files and ContraPro open as they are.",
        );
        let entry = self.file.show(ui, "Set file", "pairs.tsv", is_new, || FileDialog::new().pick_file());
        ui.horizontal(|ui| {
            let mut is_limited = self.limit.is_some();
            let mut limit = self.limit.unwrap_or(USUAL_LIMIT);
            ui.checkbox(&mut is_limited, "Read only the first");
            let rows = DragValue::new(&mut limit).range(1..=u32::MAX).suffix(" rows");
            ui.add_enabled(is_limited, rows).accessible_name("Rows to read");
            self.limit = is_limited.then_some(limit);
        });
        let hint = "optional: source, correct and wrong, as in 2,4,3";
        named_field(ui, "Columns", &mut self.columns, hint);
        let columns = self.column_numbers();
        if columns.is_none() {
            ui.colored_label(Palette::of(ui).warning, "Columns are numbers from 1, as in 2,4,3");
        }
        let chosen = self.file.path().zip(columns);
        if let Some((path, columns)) = confirmed(ui, "Open", chosen, entry == Entry::Entered, |_| {}) {
            view.act(open_set(CorpusSource { columns, limit: self.limit, ..CorpusSource::files(&[path]) }));
        }
    }
}

impl OpenDialog {
    fn column_numbers(&self) -> Option<Vec<usize>> {
        let typed = self.columns.split([',', ' ']).filter(|number| !number.is_empty());
        typed.map(|number| number.parse().ok().filter(|&number| number > 0)).collect()
    }
}

fn named_field(ui: &mut Ui, name: &str, text: &mut String, hint: &str) -> Response {
    let row = ui.horizontal(|ui| {
        ui.allocate_ui_with_layout(NAME_SIZE, Layout::left_to_right(Align::Center), |ui| {
            ui.set_min_size(NAME_SIZE);
            ui.weak(name);
        });
        text_field(ui, text, name, hint)
    });
    row.inner
}

/// For the row of the sentence's card that has the comparison.
pub fn add_button(ui: &mut Ui, view: &mut View<'_>) {
    let button = ui.button("Add to Pairs…");
    if button.on_hover_text("Keep this comparison, to test the heads on many like it").clicked() {
        view.dialog = Some(Dialog::of::<AddDialog>());
    }
}

#[derive(Default)]
pub struct AddDialog {
    source: String,
    correct: String,
    wrong: String,
    counterfactual: String,
    /// It stays from one pair to the next.
    category: String,
}

impl AddDialog {
    /// A counts as correct, unless B is the reference.
    fn take_comparison(&mut self, state: &State) {
        let why = state.feature::<Why>();
        self.source.clone_from(&state.sentence.source);
        self.correct = why.translation_a(state).unwrap_or_default().to_owned();
        self.wrong.clone_from(&why.compared.b);
        self.counterfactual.clear();
        if !self.wrong.trim().is_empty() && self.wrong.trim() == state.sentence.reference.trim() {
            self.swap();
        }
    }

    fn swap(&mut self) {
        std::mem::swap(&mut self.correct, &mut self.wrong);
    }

    fn row(&self) -> ContrastiveRow {
        // As a file would give it back.
        let cell = |text: &str| text.trim().replace(['\n', '\r'], " ");
        let optional = |text: &str| Some(cell(text)).filter(|text| !text.is_empty());
        ContrastiveRow {
            source: cell(&self.source),
            correct: cell(&self.correct),
            wrong: vec![cell(&self.wrong)],
            counterfactual: optional(&self.counterfactual),
            category: optional(&self.category),
        }
    }
}

impl FeatureDialog for AddDialog {
    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, is_new: bool) {
        if is_new {
            self.take_comparison(view.state);
        }
        ui.heading("Add a pair");
        ui.label("It joins my pairs, which the Pairs tab scores and the workspace keeps.");
        let fields = [
            ("Source text", &mut self.source, "The sentence to translate"),
            ("Correct", &mut self.correct, "Its translation"),
            ("Wrong", &mut self.wrong, "The same, with one thing wrong"),
            ("Counterfactual", &mut self.counterfactual, "For patching: a source for which the wrong one is right"),
            ("Category", &mut self.category, "optional"),
        ];
        let mut has_lost_focus = false;
        for (name, text, hint) in fields {
            has_lost_focus |= named_field(ui, name, text, hint).lost_focus();
        }
        let row = self.row();
        let refusal = view.state.feature::<Pairs>().sets.refusal_of(&row);
        if let Some(refusal) = &refusal {
            ui.colored_label(Palette::of(ui).warning, refusal);
        }
        let is_entered = has_lost_focus && ui.input(|input| input.key_pressed(Key::Enter));
        let swap = |ui: &mut Ui| {
            if ui.add(Button::new("Swap correct and wrong")).clicked() {
                self.swap();
            }
        };
        if let Some(row) = confirmed(ui, "Add", refusal.is_none().then_some(row), is_entered, swap) {
            view.act(add_pair(row));
        }
    }
}

#[derive(Default)]
pub struct SaveDialog(PathField);

impl FeatureDialog for SaveDialog {
    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, is_new: bool) {
        let count = view.state.feature::<Pairs>().sets.own_rows().len();
        ui.heading(format!("Save {}", counted(count, "pair")));
        ui.label("The tab then opens the file, so that Export can give the command for each figure.");
        let browse = || FileDialog::new().set_file_name("pairs.tsv").save_file();
        let entry = self.0.show(ui, "Set file", "pairs.tsv", is_new, browse);
        // A file is read by its ending.
        let is_named_so = |path: &std::path::Path| path.extension().is_some_and(|ending| ending == "tsv");
        let path = self.0.path().map(|path| if is_named_so(&path) { path } else { path.with_added_extension("tsv") });
        let exists = path.as_ref().is_some_and(|path| path.exists());
        let verb = if exists { "Replace" } else { "Save" };
        if let Some(path) = confirmed(ui, verb, path, entry != Entry::Unfinished && !exists, |_| {}) {
            view.act(save_own_set(path));
        }
    }
}
