//! The card above the pages: the page, its own controls, and what its numbers rest on.

use egui::{Button, DragValue, Label, RichText, Ui};

use super::export_dialog::ExportModelDialog;
use super::waiting::split_checkbox;
use super::{Check, ImportancePanel, Page, main_column};
use crate::app::{Action, MaskAction, State};
use crate::common::wording::rough_duration;
use crate::features::importance::{Column, Importance, Order, Pass, Studied, Study, Verdict, start};
use crate::gui::View;
use crate::gui::dialogs::Dialog;
use crate::gui::explaining::with_terms;
use crate::gui::page_header::{about, menu_of_controls, options_menu, radio_group};
use crate::gui::theme::Palette;
use crate::gui::widgets::{choice, from_right, is_low, strong};

const PAGES: [(Page, &str, &str); 4] = [
    (Page::Sentences, "Sentences", "The sentences that the pinned head changes, and the corpus under the mask"),
    (Page::Layers, "Layers", "Which layers have the important heads (Zhou et al., Figs. 3 and 4)"),
    (Page::Pruning, "Pruning", "How many heads can go before the translations get worse (Zhou et al., Fig. 2)"),
    (Page::Checks, "Checks", "Does the ranking of the heads hold if it is measured in another way?"),
];
const CHECKS: [(Check, &str, &str); 2] = [
    (Check::Gradient, "Gradient", "A quick estimate from how the model responds to a tiny change in each head"),
    (Check::Means, "Means", "Each head gives its average output in place of zero, which disturbs the model less"),
];
const LAYER_CHARTS: [(usize, &str, &str); 2] = [
    (0, "Sums", "The importance of each layer's heads, added up"),
    (1, "Extremes", "How many of the most and least important heads each layer has"),
];
const RANKED_BY: [(Column, &str, &str); 2] = [
    (Column::Bleu, "The change in BLEU", "How much worse the translations get"),
    (Column::Loss, "The change in reference loss", "How much less likely the references get. It needs fewer sentences"),
];
const NEEDS_REFERENCES: &str = "This needs a model, and a corpus with references";

impl ImportancePanel {
    pub(super) fn header(&mut self, ui: &mut Ui, view: &mut View<'_>, studied: Option<&Studied>) {
        let state = view.state;
        ui.horizontal(|ui| {
            choice(ui, &mut self.page, &PAGES);
            from_right(ui, |ui| self.page_controls(ui, view, studied));
        });
        if let Some(note) = state.feature::<Importance>().baseline_note(state) {
            let hint = "New runs add to these results. Unmask one of these heads to start from the full model.";
            ui.add(Label::new(strong(note)).truncate()).on_hover_text(hint);
        }
        match self.page {
            Page::Pruning => self.search(ui, view, studied),
            // A chart's own note says the same.
            Page::Sentences if self.has_results(state) => summary(ui, state, studied),
            _ => {}
        }
        if self.has_results(state) {
            self.wanted(state).offer_the_rest(ui, view);
        }
    }

    /// From right to left.
    fn page_controls(&mut self, ui: &mut Ui, view: &mut View<'_>, studied: Option<&Studied>) {
        let state = view.state;
        let is_swept = state.feature::<Importance>().has_finished(state, Pass::Translations);
        match self.page {
            Page::Pruning => options_menu(ui, |ui| split_checkbox(ui, &mut self.same_split)),
            Page::Checks => {
                if self.check == Check::Means && state.has_references() {
                    options_menu(ui, |ui| _ = radio_group(ui, "Rank the heads by", &mut self.ranked_by, &RANKED_BY));
                }
                choice(ui, &mut self.check, &CHECKS);
            }
            Page::Layers if is_low(ui) && self.has_results(state) => {
                _ = choice(ui, &mut self.layer_chart, &LAYER_CHARTS)
            }
            _ if is_swept => self.extremes(ui, view, studied),
            // Before there are any results, the offer has these.
            Page::Sentences if self.has_results(state) && has_top(state) => {
                options_menu(ui, |ui| top_controls(ui, view, &mut self.top));
            }
            _ => {}
        }
    }

    fn extremes(&mut self, ui: &mut Ui, view: &mut View<'_>, studied: Option<&Studied>) {
        let Some(studied) = studied.filter(|_| view.state.model.is_some() && view.state.has_references()) else {
            return;
        };
        menu_of_controls(ui, "Mask by rank", "Mask the most or the least important heads in one go", |ui| {
            let ranking = studied.summary.ranking(studied.experiment());
            ui.horizontal(|ui| {
                ui.label("Mask the");
                let count = DragValue::new(&mut self.extreme_count).range(1..=ranking.0.len().max(1));
                ui.add(count).accessible_name("Heads to mask").on_hover_text("How many heads. Drag it, or type");
            });
            let ends = [
                ("most important", Order::Important, "Those whose masking lowers BLEU most"),
                ("least important", Order::Unimportant, "Those whose masking lowers BLEU least, or raises it"),
            ];
            for (name, order, explanation) in ends {
                if ui.button(name).on_hover_text(explanation).clicked() {
                    let heads = ranking.order(order).into_iter().take(self.extreme_count);
                    view.act(Action::Mask(MaskAction::Set(studied.experiment().mask_with(heads))));
                    ui.close();
                }
            }
        });
    }

    fn search(&mut self, ui: &mut Ui, view: &mut View<'_>, studied: Option<&Studied>) {
        let state = view.state;
        ui.horizontal(|ui| {
            with_terms(ui.label("Budget"), "Budget");
            let budget = DragValue::new(&mut self.budget).range(0.0..=100.0).speed(0.05).suffix(" BLEU");
            ui.add(budget).accessible_name("BLEU budget").on_hover_text("How much BLEU the mask may cost on new text");
            let study = Study::Search { budget: self.budget };
            let hint = "Masks as many heads as the budget allows, and checks that on sentences that it has not seen.";
            study_button(ui, view, "Find the largest mask", hint, study);
            from_right(ui, |ui| {
                let export = ui.add_enabled(!state.mask.get().is_empty(), Button::new("Export the pruned model…"));
                let export = export.on_hover_text("Save a copy of the model without the heads that are masked now");
                if export.on_disabled_hover_text("Mask some heads first. This saves a model without them").clicked() {
                    view.dialog = Some(Dialog::of::<ExportModelDialog>());
                }
            });
        });
        let Some(Studied { results, search_table: Some(table), .. }) = studied else { return };
        let Some(search) = &results.search else { return };
        ui.horizontal(|ui| {
            let apply = ui.add_enabled(state.model.is_some() && search.has_mask(), Button::new("Apply"));
            let apply = apply.on_disabled_hover_text("This needs a model, and a mask that the search has found");
            if apply.on_hover_text(format!("Mask the heads that the search found: {}", search.mask)).clicked() {
                view.act(Action::Mask(MaskAction::Set(search.mask.clone())));
            }
            let is_promised = matches!(search.verdict, Verdict::Within { .. });
            let colour = if is_promised { Palette::of(ui).ink } else { Palette::of(ui).warning };
            let note = RichText::new(&table.note).color(colour);
            ui.add(Label::new(if is_low(ui) { note.small() } else { note }).wrap()).on_hover_text(&search.split);
        });
    }
}

fn summary(ui: &mut Ui, state: &State, studied: Option<&Studied>) {
    let column = main_column(state);
    let Some(studied) = studied.filter(|studied| studied.summary.sentences(column) > 0) else { return };
    about(ui, &studied.findings().basis(column));
    if let Some(line) = &studied.top_line {
        about(ui, line);
    }
}

pub(super) fn has_top(state: &State) -> bool {
    state.has_references() && state.layout().is_some_and(|layout| layout.heads().count() > 1)
}

/// The quicker way to the most important heads alone.
pub(super) fn top_controls(ui: &mut Ui, view: &mut View<'_>, top: &mut usize) {
    let state = view.state;
    let heads = state.layout().map_or(1, |layout| layout.heads().count());
    let studied = state.feature::<Importance>().studied(state);
    let is_found = studied.is_some_and(|studied| studied.results.sweep.settled_top() == Some(*top));
    ui.horizontal(|ui| {
        let hint = "Quicker: tries all heads on a few sentences, and only the likeliest on the rest. \
                    The others end up not measured.";
        ui.add_enabled_ui(!is_found, |ui| study_button(ui, view, "Find only the top", hint, Study::Top(*top)));
        let count = ui.add(DragValue::new(top).range(1..=heads)).accessible_name("Heads to find");
        count.on_hover_text("How many of the most important heads to find");
    });
}

/// For a study that needs references, and never starts by itself. Its tooltip has its time.
fn study_button(ui: &mut Ui, view: &mut View<'_>, name: &str, explanation: &str, study: Study) {
    let state = view.state;
    let importance = state.feature::<Importance>();
    let time = state.expected_time(study.passes(state)).map(|time| format!(" Takes {}.", rough_duration(time)));
    let obstacle = match state.model.is_some() && state.has_references() {
        true => "This is under way, or done",
        false => NEEDS_REFERENCES,
    };
    let button = ui.add_enabled(importance.can_start(state, study) && state.has_references(), Button::new(name));
    let button = button.on_hover_text(format!("{explanation}{}", time.unwrap_or_default()));
    if button.on_disabled_hover_text(obstacle).clicked() {
        view.act(start(study, None));
    }
}
