//! The Importance tab: the sweep, the sentences behind a cell, layers, pruning and gradients.

mod changes;
mod export_dialog;

use std::sync::Arc;

use egui::{Button, DragValue, Label, Ui};

use self::export_dialog::ExportModelDialog;
use super::Order;
use super::{Importance, Study, cancel_studies, start};
use crate::app::{Action, Colouring, MaskAction, State, Tab};
use crate::features::importance::{Column, Pass, Verdict};
use crate::gui::corpus_list::CorpusList;
use crate::gui::dialogs::Dialog;
use crate::gui::status_bar::long_run;
use crate::gui::theme::Palette;
use crate::gui::widgets::primary_button;
use crate::gui::widgets::{card, centred_note, choice, filling_card, from_right, two_cards};
use crate::gui::{View, chart};
use crate::plot::Figure;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Page {
    Sentences,
    Layers,
    Pruning,
    Gradient,
}

const PAGES: [(Page, &str, &str); 4] = [
    (Page::Sentences, "Sentences", "What the pinned head changes, and the corpus under the mask"),
    (Page::Layers, "Layers", "Importance by layer (Zhou et al., Figs. 3 and 4)"),
    (Page::Pruning, "Pruning", "BLEU as more heads are masked (Zhou et al., Fig. 2), and pruned models"),
    (Page::Gradient, "Gradient", "A second ranking, from one backward pass (Michel et al. 2019)"),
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
}

impl Default for ImportancePanel {
    fn default() -> Self {
        Self { page: Page::Sentences, corpus: CorpusList::default(), same_split: false, budget: 1.0, extreme_count: 5 }
    }
}

impl crate::gui::Page for ImportancePanel {
    fn tab(&self) -> Tab {
        super::TAB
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
        card(ui, |ui| self.header(ui, view));
        let studied = view.state.feature::<Importance>().studied(view.state);
        let mut clicked = None;
        let mut chart_or = |ui: &mut Ui, figure: Option<&Figure>, note: &str| match figure {
            Some(figure) => clicked = clicked.take().or(chart::show(ui, figure)),
            None => {
                centred_note(ui, if view.state.has_references() { note } else { "This needs a corpus with references" })
            }
        };
        match self.page {
            Page::Sentences => {
                two_cards(
                    ui,
                    0.52,
                    |ui, is_left| if is_left { changes::show(ui, view) } else { self.corpus.show(ui, view) },
                )
            }
            Page::Layers => filling_card(ui, |ui| {
                let size = egui::vec2(ui.available_width(), ui.available_height() / 2.0 - 6.0);
                for figure in
                    studied.map_or([None, None], |studied| studied.layer_charts.each_ref().map(Option::as_deref))
                {
                    ui.allocate_ui(size, |ui| chart_or(ui, figure, "Sweep the heads to see this"));
                }
            }),
            Page::Pruning => filling_card(ui, |ui| {
                chart_or(
                    ui,
                    studied.and_then(|studied| studied.curves_chart.as_deref()),
                    "Draw the curves to see how many heads can go",
                );
            }),
            Page::Gradient => filling_card(ui, |ui| {
                chart_or(
                    ui,
                    studied.and_then(|studied| studied.gradient_chart.as_deref()),
                    "This needs the sweep and the gradients",
                );
            }),
        }
        match clicked {
            Some(target) if let Some(mask) = target.get() => view.act(Action::Mask(MaskAction::Set(mask))),
            Some(target) if let Some(head) = target.get() => {
                view.act(Action::Pin(head));
                self.page = Page::Sentences;
            }
            _ => {}
        }
    }
}

impl ImportancePanel {
    fn header(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let state = view.state;
        let is_finished = |pass| {
            state.feature::<Importance>().studied(state).is_some_and(|studied| studied.results.sweep.is_finished(pass))
        };
        ui.horizontal(|ui| {
            choice(ui, &mut self.page, &PAGES);
            from_right(ui, |ui| match self.page {
                Page::Pruning => {
                    study_button(
                        ui,
                        view,
                        None,
                        "Draw the curves",
                        &[Study::Curves { same_split: self.same_split }],
                        state.has_references(),
                    );
                    choice(ui, &mut self.same_split, &SPLITS);
                }
                Page::Gradient if !is_finished(Pass::Gradient) || !is_finished(Pass::Translations) => {
                    study_button(
                        ui,
                        view,
                        None,
                        "Compare the rankings",
                        &[Pass::Gradient, Pass::Translations].map(Study::Pass),
                        state.has_references(),
                    );
                }
                _ if !is_finished(Pass::Translations) => {
                    study_button(ui, view, None, "Sweep all heads", &[Study::Pass(Pass::Translations)], true)
                }
                _ => self.extremes(ui, view),
            });
        });
        if self.page == Page::Pruning {
            return self.search(ui, view);
        }
        let column = if state.has_references() { Column::Bleu } else { Column::Changed };
        let basis = state
            .feature::<Importance>()
            .studied(state)
            .filter(|studied| studied.summary.sentences(column) > 0)
            .map(|studied| studied.findings().basis(column));
        ui.add(
            Label::new(basis.unwrap_or_else(|| {
                "The sweep translates the corpus once for each head, with that head masked.".to_owned()
            }))
            .truncate(),
        );
    }

    /// From right to left.
    fn extremes(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let Some(studied) = view
            .state
            .feature::<Importance>()
            .studied(view.state)
            .filter(|_| view.state.model.is_some() && view.state.has_references())
        else {
            return;
        };
        let ranking = studied.summary.ranking(&studied.results.sweep);
        for (name, order) in [("least important", Order::Unimportant), ("most important", Order::Important)] {
            if ui.button(name).clicked() {
                view.act(Action::Mask(MaskAction::Set(
                    studied.experiment().base.with(ranking.order(order).into_iter().take(self.extreme_count)),
                )));
            }
        }
        ui.add(DragValue::new(&mut self.extreme_count).range(1..=ranking.0.len().max(1)))
            .accessible_name("Heads to mask");
        ui.label("Mask the");
    }

    fn search(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let state = view.state;
        ui.horizontal(|ui| {
            ui.label("The largest mask within");
            ui.add(DragValue::new(&mut self.budget).range(0.0..=100.0).speed(0.05).suffix(" BLEU"))
                .accessible_name("BLEU budget");
            let task = Study::Search { budget: self.budget };
            if ui
                .add_enabled(
                    state.feature::<Importance>().can_start(state, task) && state.has_references(),
                    Button::new("Search"),
                )
                .accessible_name("Search for the mask")
                .on_hover_text("Rank the heads on some sentences, and always check the budget on the others")
                .clicked()
            {
                view.act(start(task, None));
            }
            from_right(ui, |ui| {
                let export = ui.add_enabled(!state.mask.get().is_empty(), Button::new("Export the pruned model…"));
                if export.on_disabled_hover_text("Mask some heads first").clicked() {
                    view.dialog = Some(Dialog::of::<ExportModelDialog>());
                }
            });
        });
        if let Some((search, table)) = state
            .feature::<Importance>()
            .studied(state)
            .and_then(|studied| studied.results.search.as_ref().zip(studied.search_table.as_ref()))
        {
            ui.horizontal(|ui| {
                let apply = ui.add_enabled(state.model.is_some() && search.has_mask(), Button::new("Apply"));
                if apply.on_hover_text(search.mask.to_string()).clicked() {
                    view.act(Action::Mask(MaskAction::Set(search.mask.clone())));
                }
                let is_promised = matches!(search.verdict, Verdict::Within { .. });
                let colour = if is_promised { Palette::of(ui).ink } else { Palette::of(ui).warning };
                ui.add(Label::new(egui::RichText::new(&table.note).color(colour)).wrap()).on_hover_text(&search.split);
            });
        }
    }
}

/// The last of its tasks runs first. A sweep colours the grid by `colouring`, if there is one.
pub fn study_button(
    ui: &mut Ui,
    view: &mut View<'_>,
    colouring: Option<Arc<dyn Colouring>>,
    name: &str,
    tasks: &[Study],
    is_possible: bool,
) {
    let can_start = view.state.feature::<Importance>().can_start(view.state, tasks[0]);
    if ui.add_enabled(is_possible && can_start, primary_button(ui, name)).clicked() {
        view.actions.extend(tasks.iter().map(|&task| start(task, colouring.clone())));
    }
}
