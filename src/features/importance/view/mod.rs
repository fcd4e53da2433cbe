//! The Importance tab: the sentences behind a cell of the sweep, its layers, pruning, and two checks of the ranking.

mod changes;
mod export_dialog;
mod header;
pub mod waiting;

use std::sync::Arc;

use egui::Ui;

use super::colouring::{is_coloured_by_main_column, main_column};
use super::{ByColumn, Column, Errand, Importance, Pass, Studied, Study, cancel_studies};
use crate::app::{Action, MaskAction, MeasuredOn, State, Tab};
use crate::gui::corpus_list::CorpusList;
use crate::gui::folding::two_cards;
use crate::gui::offer::{Offer, Sketch};
use crate::gui::status_bar::long_run;
use crate::gui::widgets::{card, filling_card, is_low};
use crate::gui::{View, chart};
use crate::plot::Figure;
use waiting::Wanted;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Page {
    Sentences,
    Layers,
    Pruning,
    Checks,
}

/// What the sweep's ranking is drawn against.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Check {
    Gradient,
    Means,
}

const SWEEP: Offer<'_> = Offer {
    title: "Which heads matter?",
    gives: "A sweep translates the corpus once for each head, with that head masked. \
            The grid then shows what each head is worth, and this list the sentences that it changes.",
    sketch: Sketch::Grid,
};
const LAYERS: Offer<'_> = Offer {
    title: "Which layers matter?",
    gives: "A sweep translates the corpus once for each head, with that head masked. \
            This page then adds up the heads' importance, layer by layer.",
    sketch: Sketch::Bars,
};
const PRUNING: Offer<'_> = Offer {
    title: "How many heads can go?",
    gives: "This masks more and more heads: the most important first, the least important first, and at random. \
            A curve for each order shows how BLEU falls.",
    sketch: Sketch::Curves,
};
const GRADIENT: Offer<'_> = Offer {
    title: "Does a second method agree?",
    gives: "This ranks the heads by a sweep, and again by their gradient. \
            Each head is a point, and the points lie along a line if the two methods agree.",
    sketch: Sketch::Scatter,
};
const MEANS: Offer<'_> = Offer {
    title: "Is the ranking only an effect of zeroing?",
    gives: "This sweeps twice: once with each head set to zero, and once with its average output. \
            Heads that matter only under zeroing stand out, and are named.",
    sketch: Sketch::Scatter,
};

pub struct ImportancePanel {
    page: Page,
    check: Check,
    /// A low window has room for only one of the two.
    layer_chart: usize,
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
            check: Check::Gradient,
            layer_chart: 0,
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
        "Right-click a head to see the sentences that it changes."
    }

    fn status(&self, ui: &mut Ui, view: &mut View<'_>) {
        let importance = view.state.feature::<Importance>();
        if !importance.is_idle() && long_run(ui, importance.progress()) {
            view.act(cancel_studies());
        }
    }

    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let state = view.state;
        let studied = state.feature::<Importance>().studied(state).map(Arc::as_ref);
        card(ui, |ui| self.header(ui, view, studied));
        let wanted = self.wanted(state);
        if self.page != Page::Layers || state.has_references() {
            wanted.start_if_quick(view);
        }
        borrow_grid(view);
        match self.page {
            Page::Sentences => two_cards(ui, 0.56, ["Changes", "Corpus"], |ui, is_left| match is_left {
                true => self.changes(ui, view, &wanted),
                false => self.corpus.show(ui, view),
            }),
            _ => filling_card(ui, |ui| self.charts(ui, view, &wanted)),
        }
    }
}

impl ImportancePanel {
    /// The run that the page needs.
    fn wanted(&self, state: &State) -> Wanted<'static> {
        let (errand, offer, button) = match (self.page, self.check) {
            (Page::Sentences, _) => (Errand::Sweep, SWEEP, "Sweep all heads"),
            (Page::Layers, _) => (Errand::Sweep, LAYERS, "Sweep all heads"),
            (Page::Pruning, _) => (Errand::Curves { same_split: self.same_split }, PRUNING, "Draw the curves"),
            (Page::Checks, Check::Gradient) => (Errand::Gradient, GRADIENT, "Compare the rankings"),
            (Page::Checks, Check::Means) => (Errand::Means(self.compared_column(state).pass()), MEANS, "Compare"),
        };
        Wanted { errand, offer, button, colouring: None }
    }

    fn compared_column(&self, state: &State) -> Column {
        if state.has_references() { self.ranked_by } else { Column::Changed }
    }

    /// The page's charts, as far as they are there.
    fn figures<'a>(&self, state: &'a State) -> Vec<&'a Arc<Figure>> {
        let importance = state.feature::<Importance>();
        let Some(studied): Option<&Studied> = importance.studied(state).map(Arc::as_ref) else { return Vec::new() };
        match (self.page, self.check) {
            (Page::Sentences, _) => Vec::new(),
            (Page::Layers, _) => studied.layer_charts.iter().flatten().collect(),
            (Page::Pruning, _) => Vec::from_iter(importance.curves_chart(state)),
            (Page::Checks, Check::Gradient) => studied.gradient_chart.iter().collect(),
            (Page::Checks, Check::Means) => Vec::from_iter(importance.comparison(state, self.compared_column(state))),
        }
    }

    /// Whether the page has something to show, if only a part.
    fn has_results(&self, state: &State) -> bool {
        match self.page {
            Page::Sentences => state.feature::<Importance>().has_measured(state, Column::Changed),
            _ => !self.figures(state).is_empty(),
        }
    }

    fn changes(&mut self, ui: &mut Ui, view: &mut View<'_>, wanted: &Wanted<'_>) {
        let state = view.state;
        let importance = state.feature::<Importance>();
        if self.has_results(state) {
            changes::show(ui, view);
        } else if importance.is_finding_top(state) && !importance.has_started(state, Study::Pass(Pass::Translations)) {
            if wanted.offer.running(ui, importance.progress()) {
                view.act(cancel_studies());
            }
        } else {
            wanted.stand_in(ui, view, |ui, view| {
                if header::has_top(state) {
                    header::top_controls(ui, view, &mut self.top);
                }
            });
        }
    }

    fn charts(&mut self, ui: &mut Ui, view: &mut View<'_>, wanted: &Wanted<'_>) {
        let state = view.state;
        let mut figures = self.figures(state);
        if figures.is_empty() && self.page == Page::Layers && state.corpus.is_some() && !state.has_references() {
            return wanted.offer.without_references(ui, view);
        }
        if figures.is_empty() {
            return wanted.stand_in(ui, view, |_, _| {});
        }
        if figures.len() > 1 && is_low(ui) {
            figures = vec![figures[self.layer_chart]];
        }
        let gap = ui.spacing().item_spacing.y;
        let size = egui::vec2(ui.available_width(), (ui.available_height() + gap) / figures.len() as f32 - gap);
        for figure in figures {
            ui.allocate_ui(size, |ui| self.chart(ui, view, figure));
        }
    }

    fn chart(&mut self, ui: &mut Ui, view: &mut View<'_>, figure: &Figure) {
        match chart::show(ui, figure) {
            Some(target) if let Some(mask) = target.get() => view.act(Action::Mask(MaskAction::Set(mask))),
            Some(target) if let Some(head) = target.get() => {
                view.act(Action::Pin(head));
                self.page = Page::Sentences;
            }
            _ => {}
        }
    }
}

/// The grid shows the sweep while the tab is open, unless it shows one already.
fn borrow_grid(view: &mut View<'_>) {
    let state = view.state;
    if state.can_lend_grid() && state.feature::<Importance>().expects(state, main_column(state)) {
        let shows_sweep = state.colouring().measured_on() == MeasuredOn::Sweep;
        let colouring =
            if shows_sweep { state.chosen_colouring.clone() } else { Arc::new(ByColumn(main_column(state))) };
        view.act(Action::borrow_grid(colouring, is_coloured_by_main_column));
    }
}
