//! The pages that chart the corpus. Each has one or two parts, and shows them for each model.

use std::sync::Arc;

use egui::{Label, ScrollArea, Ui, vec2};

use super::{CharactersPanel, Page};
use crate::app::{Action, Latest};
use crate::common::wording::decimal;
use crate::features::characters::figures::{NO_SEPARATORS, Shown};
use crate::features::characters::measure::Example;
use crate::features::characters::request::Charts;
use crate::features::characters::{Characters, Group, Pane, Reach, Separators, Tally};
use crate::features::importance::Errand;
use crate::features::importance::view::waiting::Wanted;
use crate::gui::explaining::with_terms;
use crate::gui::folding::two_cards;
use crate::gui::list_row::{ListRow, marked};
use crate::gui::offer::Offer;
use crate::gui::remedies::{Needs, bundled_model_button};
use crate::gui::widgets::{STALE, filling_card, strong};
use crate::gui::{View, chart, list_row};
use crate::plot::Figure;

/// Rather than get lower, parts that stand above each other scroll.
const LOWEST_PART: f32 = 225.0;
/// The bundled Transformer that reads letters.
const CHARACTER_MODEL: &str = "fi-en-char";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Totals,
    Means,
    TopShares,
    Places,
    Distribution,
    Examples,
    AgainstImportance,
}

impl Part {
    /// For its card, when that is folded.
    fn name(self) -> &'static str {
        match self {
            Self::Totals => "Total attention",
            Self::Means => "Mean attention",
            Self::TopShares => "Separators on top",
            Self::Places => "Position in the word",
            Self::Distribution => "Weights",
            Self::Examples => "Sentences",
            Self::AgainstImportance => "Importance",
        }
    }

    /// The examples go with the distribution.
    fn chart_in(self, charts: &Charts) -> &Shown {
        match self {
            Self::Totals => &charts.totals,
            Self::Means => &charts.means,
            Self::TopShares => &charts.top_shares,
            Self::Places => &charts.places,
            Self::Distribution | Self::Examples => &charts.distribution,
            Self::AgainstImportance => &charts.against_importance,
        }
    }
}

impl CharactersPanel {
    /// One model has its parts side by side. Two models stand side by side, each with its parts above each other.
    pub(super) fn charts_page(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let state = view.state;
        let parts = match self.page {
            Page::Corpus => [Part::Totals, Part::Means],
            Page::Separators => [Part::TopShares, Part::Places],
            Page::Character => [Part::Distribution, Part::Examples],
            _ => return filling_card(ui, |ui| self.part(ui, view, Pane::Open, Part::AgainstImportance)),
        };
        if state.beside().is_some() {
            return two_cards(ui, 0.5, ["Open model", "Second model"], |ui, is_left| {
                self.parts_of_model(ui, view, if is_left { Pane::Open } else { Pane::Beside }, parts)
            });
        }
        if has_one_answer(view, Pane::Open, parts) {
            return filling_card(ui, |ui| self.part(ui, view, Pane::Open, parts[0]));
        }
        two_cards(ui, 0.5, parts.map(Part::name), |ui, is_left| {
            self.part(ui, view, Pane::Open, parts[usize::from(!is_left)])
        });
    }

    fn parts_of_model(&mut self, ui: &mut Ui, view: &mut View<'_>, pane: Pane, parts: [Part; 2]) {
        if let Some(tally) = view.state.feature::<Characters>().tally(view.state, pane) {
            let name = &tally.request.basis.setup.model.checkpoint.name;
            let score = tally.counts.map(|counts| format!(", BLEU {}", decimal(counts.scores().bleu, 1)));
            let title = format!("{name}{}", score.unwrap_or_default());
            with_terms(ui.add(Label::new(strong(&title)).truncate()), &title);
        }
        if has_one_answer(view, pane, parts) {
            return self.part(ui, view, pane, parts[0]);
        }
        let spacing = ui.spacing();
        let room = ui.available_size() - vec2(spacing.scroll.bar_width, spacing.item_spacing.y + 2.0);
        let size = vec2(room.x, LOWEST_PART.max(room.y / 2.0));
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            for part in parts {
                ui.allocate_ui(size, |ui| self.part(ui, view, pane, part));
            }
        });
    }

    fn part(&mut self, ui: &mut Ui, view: &mut View<'_>, pane: Pane, part: Part) {
        let characters = view.state.feature::<Characters>();
        let tally = characters.tally(view.state, pane);
        let offer = self.page.offer();
        if offer.is_lacking(ui, view, Needs::Corpus) {
            return;
        }
        let Some(Latest { value: charts, .. }) = characters.charts(view.state, pane) else {
            return offer.waiting(ui, "Reading the corpus…");
        };
        let can_chart_heads = |tally: &Arc<Tally>| tally.has_separators && !tally.request.choices.short_only;
        if part == Part::AgainstImportance && tally.is_some_and(can_chart_heads) && offer_sweep(ui, view, offer) {
            return;
        }
        // The charts lag a moment behind a growing tally, and should not blink meanwhile.
        ui.set_opacity(if tally.is_some() { 1.0 } else { STALE });
        match (part, tally, part.chart_in(charts)) {
            (Part::Examples, Some(tally), _) => self.examples(ui, view, tally, &charts.group),
            (Part::Examples, None, _) => {}
            (.., Ok(figure)) => self.chart(ui, view, figure),
            (.., Err(reason)) => offer.blocked(ui, reason, |ui| {
                if *reason == NO_SEPARATORS && pane == Pane::Open {
                    character_model_button(ui, view);
                }
            }),
        }
    }

    /// A click on a mark leads to the page of its character, or to the sentence as its head sees it.
    fn chart(&mut self, ui: &mut Ui, view: &mut View<'_>, figure: &Figure) {
        match chart::show(ui, figure) {
            Some(target) if let Some(group) = target.get() => {
                view.act(Action::on(|characters: &mut Characters| characters.view.group = Some(group)));
                self.page = Page::Character;
                self.typed.clear();
            }
            Some(target) if let Some(head) = target.get() => {
                view.act(Action::Pin(head));
                view.act(Action::on(|characters: &mut Characters| characters.view.reach = Reach::Head));
                self.page = Page::Sentence;
            }
            _ => {}
        }
    }

    fn examples(&mut self, ui: &mut Ui, view: &mut View<'_>, tally: &Tally, group: &Group) {
        let Some(exposure) = tally.groups.get(group) else { return };
        let corpus = &tally.request.basis.corpus;
        ui.add(Label::new(strong(format!("The most attention on {}, from all heads", group.description()))).truncate());
        ui.spacing_mut().item_spacing.y = 0.0;
        let area = ScrollArea::vertical().auto_shrink(false);
        area.show_rows(ui, list_row::height(0), exposure.examples.len(), |ui, in_view| {
            for &Example { row, drawn } in &exposure.examples[in_view] {
                let source = &corpus.pairs[row].source;
                let line = marked(ui, source, &group.spans_in(source), false);
                let badge = decimal(drawn.into(), 1);
                let example = ListRow { corpus, index: row, badge, lines: Vec::new(), is_selected: false };
                if example.show_as(ui, "Example", line).clicked() {
                    view.act(Action::SelectRow(row));
                    self.page = Page::Sentence;
                }
            }
        });
    }
}

/// Whether the page's parts would only say the same: that they are on their way, or why there are none.
fn has_one_answer(view: &View<'_>, pane: Pane, parts: [Part; 2]) -> bool {
    let charts = view.state.feature::<Characters>().charts(view.state, pane);
    charts.is_none_or(|charts| parts[0].chart_in(charts.value).is_err())
}

/// The sweep starts by itself if it is quick. False once it is done.
fn offer_sweep(ui: &mut Ui, view: &mut View<'_>, offer: Offer<'_>) -> bool {
    let state = view.state;
    let colouring = state.is_coloured_by(&Separators).then(|| state.chosen_colouring.clone());
    let wanted = Wanted { errand: Errand::Sweep, offer, button: "Sweep all heads", colouring };
    if wanted.errand.is_done(state) {
        return false;
    }
    wanted.start_if_quick(view);
    wanted.stand_in(ui, view, |_, _| {});
    true
}

fn character_model_button(ui: &mut Ui, view: &mut View<'_>) {
    bundled_model_button(ui, view, "Open a character model", CHARACTER_MODEL);
}
