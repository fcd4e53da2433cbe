//! The Importance tab: the sweep, the sentences behind a cell, layers, pruning, gradients, and zeroing against means.

mod changes;
mod export_dialog;

use std::sync::Arc;

use egui::{Button, DragValue, Label, RichText, Ui};

use self::export_dialog::ExportModelDialog;
use super::{Column, Importance, Order, Pass, Studied, Study, Verdict, cancel_studies, compare_ablations, start};
use crate::app::{Action, Colouring, MaskAction, State, Tab};
use crate::gui::corpus_list::CorpusList;
use crate::gui::dialogs::Dialog;
use crate::gui::folding::two_cards;
use crate::gui::status_bar::long_run;
use crate::gui::theme::Palette;
use crate::gui::widgets::{card, centred_note, choice, filling_card, from_right, primary_button, strong};
use crate::gui::{View, chart};
use crate::plot::Figure;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Page {
    Sentences,
    Layers,
    Pruning,
    Gradient,
    Means,
}

const PAGES: [(Page, &str, &str); 5] = [
    (Page::Sentences, "Sentences", "What the pinned head changes, and the corpus under the mask"),
    (Page::Layers, "Layers", "Importance by layer (Zhou et al., Figs. 3 and 4)"),
    (Page::Pruning, "Pruning", "BLEU as more heads are masked (Zhou et al., Fig. 2), and pruned models"),
    (Page::Gradient, "Gradient", "A second ranking, from one backward pass (Michel et al. 2019)"),
    (Page::Means, "Means", "Is the ranking an artefact of zeroing? It is drawn against the ranking by means"),
];
const RANKED_BY: [(Column, &str, &str); 2] = [
    (Column::Bleu, "BLEU", "Rank the heads by the change in BLEU"),
    (Column::Loss, "Loss", "Rank the heads by the change in reference loss, which settles on fewer sentences"),
];
const SPLITS: [(bool, &str, &str); 2] = [
    (false, "Held out", "Rank the heads on one half of the corpus, and score on the other"),
    (true, "Same sentences", "Rank and score on the whole corpus, as the paper does. This flatters pruning."),
];

pub struct ImportancePanel {
    page: Page,
    corpus: CorpusList,
    same_split: bool,
    budget: f64,
    extreme_count: usize,
    top: usize,
    ranked_by: Column,
}

impl Default for ImportancePanel {
    fn default() -> Self {
        Self {
            page: Page::Sentences,
            corpus: CorpusList::default(),
            same_split: false,
            budget: 1.0,
            extreme_count: 5,
            top: 10,
            ranked_by: Column::Bleu,
        }
    }
}

impl crate::gui::Page for ImportancePanel {
    fn tab(&self) -> Tab {
        super::TAB
    }

    fn purpose(&self) -> &'static str {
        "Which heads matter over the whole corpus, and which can go?"
    }

    fn hint(&self, _: &State) -> &'static str {
        "Which heads matter, and which can go."
    }

    fn status(&self, ui: &mut Ui, view: &mut View<'_>) {
        let importance = view.state.feature::<Importance>();
        if !importance.is_idle() && long_run(ui, importance.progress()) {
            view.act(cancel_studies());
        }
    }

    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let studied = view.state.feature::<Importance>().studied(view.state).map(Arc::as_ref);
        card(ui, |ui| self.header(ui, view, studied));
        match self.page {
            Page::Sentences => two_cards(ui, 0.52, ["Changes", "Corpus"], |ui, is_left| match is_left {
                true => changes::show(ui, view),
                false => self.corpus.show(ui, view),
            }),
            Page::Layers => filling_card(ui, |ui| {
                let size = egui::vec2(ui.available_width(), ui.available_height() / 2.0 - 6.0);
                for place in 0..2 {
                    let figure = studied.and_then(|studied| studied.layer_charts[place].as_deref());
                    ui.allocate_ui(size, |ui| self.chart(ui, view, figure, "Sweep all heads to see this"));
                }
            }),
            Page::Pruning => {
                let figure = view.state.feature::<Importance>().curves_chart(view.state).map(Arc::as_ref);
                filling_card(ui, |ui| self.chart(ui, view, figure, "Draw the curves to see how many heads can go"));
            }
            Page::Gradient => {
                let figure = studied.and_then(|studied| studied.gradient_chart.as_deref());
                filling_card(ui, |ui| {
                    self.chart(ui, view, figure, "This needs the sweep of all heads, and the gradients")
                });
            }
            Page::Means => {
                let state = view.state;
                let figure = state.feature::<Importance>().comparison(state, self.compared_column(state));
                filling_card(ui, |ui| match figure {
                    Some(figure) => self.chart(ui, view, Some(figure), ""),
                    None => {
                        centred_note(ui, "Compare a sweep by zeroing with one under means, to see which heads hold up")
                    }
                });
            }
        }
    }
}

impl ImportancePanel {
    /// The `note` stands in for a missing figure.
    fn chart(&mut self, ui: &mut Ui, view: &mut View<'_>, figure: Option<&Figure>, note: &str) {
        let note = if view.state.has_references() { note } else { "This needs a corpus with references" };
        let Some(figure) = figure else { return centred_note(ui, note) };
        match chart::show(ui, figure) {
            Some(target) if let Some(mask) = target.get() => view.act(Action::Mask(MaskAction::Set(mask))),
            Some(target) if let Some(head) = target.get() => {
                view.act(Action::Pin(head));
                self.page = Page::Sentences;
            }
            _ => {}
        }
    }

    fn header(&mut self, ui: &mut Ui, view: &mut View<'_>, studied: Option<&Studied>) {
        let state = view.state;
        let importance = state.feature::<Importance>();
        let has_references = state.has_references();
        let lacks = |pass| !importance.has_finished(state, pass);
        ui.horizontal(|ui| {
            choice(ui, &mut self.page, &PAGES);
            from_right(ui, |ui| match self.page {
                Page::Pruning => {
                    let curves = Study::Curves { same_split: self.same_split };
                    study_button(ui, view, None, "Draw the curves", &[curves], has_references);
                    choice(ui, &mut self.same_split, &SPLITS);
                }
                Page::Gradient if lacks(Pass::Gradient) || lacks(Pass::Translations) => {
                    let both = [Pass::Gradient, Pass::Translations].map(Study::Pass);
                    study_button(ui, view, None, "Compare the rankings", &both, has_references);
                }
                Page::Means => self.comparison_controls(ui, view),
                _ if lacks(Pass::Translations) => {
                    study_button(ui, view, None, "Sweep all heads", &[Study::Pass(Pass::Translations)], true);
                    if self.page == Page::Sentences {
                        self.top_controls(ui, view, studied);
                    }
                }
                _ => self.extremes(ui, view, studied),
            });
        });
        if let Some(note) = importance.baseline_note(state) {
            let hint = "New passes add to these results. Unmask one of these heads to start from the full model.";
            ui.add(Label::new(strong(note)).truncate()).on_hover_text(hint);
        }
        if self.page == Page::Pruning {
            return self.search(ui, view, studied);
        }
        let column = if has_references { Column::Bleu } else { Column::Changed };
        let basis = match studied.filter(|studied| studied.summary.sentences(column) > 0) {
            Some(studied) => studied.findings().basis(column),
            None if state.bare_edit().is_zero() => {
                "The sweep translates the corpus once for each head, with that head masked.".to_owned()
            }
            None => "The sweep translates the corpus once for each head, with its mean in its place.".to_owned(),
        };
        ui.add(Label::new(basis).truncate());
        if let Some(line) = studied.and_then(|studied| studied.top_line.as_deref()) {
            ui.add(Label::new(line).truncate());
        }
    }

    /// From right to left.
    fn top_controls(&mut self, ui: &mut Ui, view: &mut View<'_>, studied: Option<&Studied>) {
        let state = view.state;
        let Some(heads) = state.layout().map(|layout| layout.heads().count()).filter(|&heads| heads > 1) else {
            return;
        };
        let count = ui.add(DragValue::new(&mut self.top).range(1..=heads)).accessible_name("Heads to find");
        count.on_hover_text("How many of the most important heads to find");
        let study = Study::Top(self.top);
        let is_found = studied.is_some_and(|studied| studied.results.sweep.settled_top() == Some(self.top));
        let can_start = state.has_references() && !is_found && state.feature::<Importance>().can_start(state, study);
        let hint =
            "Try all heads on a few sentences, and only the likeliest on the rest. The others end up not measured";
        let obstacle = if state.has_references() { hint } else { "This needs a corpus with references" };
        let button = ui.add_enabled(can_start, Button::new("Find the top"));
        if button.on_hover_text(hint).on_disabled_hover_text(obstacle).clicked() {
            view.act(start(study, None));
        }
    }

    fn compared_column(&self, state: &State) -> Column {
        if state.has_references() { self.ranked_by } else { Column::Changed }
    }

    /// From right to left.
    fn comparison_controls(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let state = view.state;
        let importance = state.feature::<Importance>();
        let column = self.compared_column(state);
        if importance.comparison(state, column).is_none() {
            let can_start = state.table().is_some() && !importance.is_comparing(column.pass());
            let button = ui.add_enabled(can_start, primary_button(ui, "Compare"));
            if button.on_hover_text("Sweep by zeroing and under means. What is swept already is kept").clicked() {
                view.act(compare_ablations(column.pass()));
            }
        }
        if state.has_references() {
            choice(ui, &mut self.ranked_by, &RANKED_BY);
        }
    }

    /// From right to left.
    fn extremes(&mut self, ui: &mut Ui, view: &mut View<'_>, studied: Option<&Studied>) {
        let Some(studied) = studied.filter(|_| view.state.model.is_some() && view.state.has_references()) else {
            return;
        };
        let ranking = studied.summary.ranking(studied.experiment());
        for (name, order) in [("least important", Order::Unimportant), ("most important", Order::Important)] {
            if ui.button(name).clicked() {
                let heads = ranking.order(order).into_iter().take(self.extreme_count);
                view.act(Action::Mask(MaskAction::Set(studied.experiment().mask_with(heads))));
            }
        }
        let count = DragValue::new(&mut self.extreme_count).range(1..=ranking.0.len().max(1));
        ui.add(count).accessible_name("Heads to mask");
        ui.label("Mask the");
    }

    fn search(&mut self, ui: &mut Ui, view: &mut View<'_>, studied: Option<&Studied>) {
        let state = view.state;
        ui.horizontal(|ui| {
            ui.label("The largest mask within");
            let budget = DragValue::new(&mut self.budget).range(0.0..=100.0).speed(0.05).suffix(" BLEU");
            ui.add(budget).accessible_name("BLEU budget");
            let study = Study::Search { budget: self.budget };
            let can_search = state.feature::<Importance>().can_start(state, study) && state.has_references();
            let search = ui.add_enabled(can_search, Button::new("Search")).accessible_name("Search for the mask");
            let hint = "Rank the heads on some sentences, and always check the budget on the others";
            if search.on_hover_text(hint).clicked() {
                view.act(start(study, None));
            }
            from_right(ui, |ui| {
                let export = ui.add_enabled(!state.mask.get().is_empty(), Button::new("Export the pruned model…"));
                if export.on_disabled_hover_text("Mask some heads first").clicked() {
                    view.dialog = Some(Dialog::of::<ExportModelDialog>());
                }
            });
        });
        let Some(Studied { results, search_table: Some(table), .. }) = studied else { return };
        let Some(search) = &results.search else { return };
        ui.horizontal(|ui| {
            let apply = ui.add_enabled(state.model.is_some() && search.has_mask(), Button::new("Apply"));
            if apply.on_hover_text(search.mask.to_string()).clicked() {
                view.act(Action::Mask(MaskAction::Set(search.mask.clone())));
            }
            let is_promised = matches!(search.verdict, Verdict::Within { .. });
            let colour = if is_promised { Palette::of(ui).ink } else { Palette::of(ui).warning };
            ui.add(Label::new(RichText::new(&table.note).color(colour)).wrap()).on_hover_text(&search.split);
        });
    }
}

/// The last of its studies runs first. A sweep colours the grid by `colouring`, if there is one.
pub fn study_button(
    ui: &mut Ui,
    view: &mut View<'_>,
    colouring: Option<Arc<dyn Colouring>>,
    name: &str,
    studies: &[Study],
    is_possible: bool,
) {
    let can_start = view.state.feature::<Importance>().can_start(view.state, studies[0]);
    if ui.add_enabled(is_possible && can_start, primary_button(ui, name)).clicked() {
        view.actions.extend(studies.iter().map(|&study| start(study, colouring.clone())));
    }
}
