//! The Characters tab: a header that chooses a page, and that page for each model.

mod header;
mod strip;

use egui::{Label, ScrollArea, Ui, vec2};

use super::figures::Shown;
use super::measure::Example;
use super::{Characters, Group, Pane, Reach, Separators, TAB, Tally};
use crate::analysis::figures::Maps;
use crate::app::{Action, Latest, State, Tab};
use crate::common::wording::{decimal, out_of};
use crate::features::attention::view::Picture;
use crate::features::importance::{Importance, Pass, Study, start};
use crate::gui::folding::two_cards;
use crate::gui::list_row::{ListRow, marked};
use crate::gui::widgets::{STALE, card, centred_note, faint, filling_card, strong};
use crate::gui::{self, View, chart, list_row, widgets};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Page {
    #[default]
    Sentence,
    Corpus,
    Separators,
    Character,
    Heads,
}

#[derive(Default)]
pub struct CharactersPanel {
    page: Page,
    /// By [`Pane`].
    pictures: [Picture; 2],
    /// The character that the user asks about.
    typed: String,
}

impl gui::Page for CharactersPanel {
    fn tab(&self) -> Tab {
        TAB
    }

    fn purpose(&self) -> &'static str {
        "How does a model attend to single characters, and to the spaces between words?"
    }

    fn hint(&self, _: &State) -> &'static str {
        "Attention on characters and separators."
    }

    fn status(&self, ui: &mut Ui, view: &mut View<'_>) {
        let characters = view.state.feature::<Characters>();
        let unfinished = characters.tally(view.state, Pane::Open).filter(|tally| !tally.is_finished());
        if let Some(tally) = unfinished.filter(|_| view.state.tab == TAB) {
            let rows = tally.request.basis.corpus.pairs.len();
            ui.label(faint(format!("Characters {}", out_of(tally.rows_done, rows))));
        }
    }

    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        if view.state.model.is_none() {
            return filling_card(ui, |ui| centred_note(ui, "This needs a model"));
        }
        let characters = view.state.feature::<Characters>();
        let has_picture = || characters.picture(view.state, Pane::Open).is_some_and(|picture| picture.value.is_ok());
        if !(view.is_enlarged && self.page == Page::Sentence && has_picture()) {
            card(ui, |ui| self.header(ui, view));
        }
        let has_two_panes = characters.beside.is_some() && self.page != Page::Heads;
        let mut show_pane = |ui: &mut Ui, pane| match self.page {
            Page::Sentence => self.sentence_page(ui, view, pane),
            _ => self.charts_page(ui, view, pane),
        };
        if has_two_panes {
            two_cards(ui, 0.5, ["Open model", "Second model"], |ui, is_left| {
                show_pane(ui, if is_left { Pane::Open } else { Pane::Beside })
            });
        } else {
            filling_card(ui, |ui| show_pane(ui, Pane::Open));
        }
    }
}

impl CharactersPanel {
    fn sentence_page(&mut self, ui: &mut Ui, view: &mut View<'_>, pane: Pane) {
        let (figure, is_current) = match view.state.feature::<Characters>().picture(view.state, pane) {
            Some(Latest { value: Ok(figure), is_current, .. }) => (figure, is_current),
            Some(Latest { value: Err(reason), .. }) => return centred_note(ui, reason),
            None => return centred_note(ui, "Attention appears with the translation"),
        };
        let Some(maps) = figure.picture::<Maps>() else { return };
        widgets::fade_unless(ui, is_current);
        ui.spacing_mut().item_spacing.y = 3.0;
        widgets::title_row(ui, &figure.title, |ui| {
            if pane == Pane::Open {
                widgets::enlarge_button(ui, view);
            }
        });
        if !view.is_enlarged {
            ui.add(Label::new(faint(&figure.note)).truncate());
            let area = ScrollArea::vertical().max_height(0.3 * ui.available_height()).auto_shrink([false, true]);
            area.show(ui, |ui| strip::show(ui, &maps.heads[0]));
            ui.add_space(4.0);
        }
        self.pictures[pane as usize].show(ui, view, figure);
    }

    fn charts_page(&mut self, ui: &mut Ui, view: &mut View<'_>, pane: Pane) {
        let characters = view.state.feature::<Characters>();
        let tally = characters.tally(view.state, pane);
        if let Some(tally) = tally.filter(|_| characters.beside.is_some()) {
            let name = &tally.request.basis.setup.model.checkpoint.name;
            let score = tally.counts.map(|counts| format!(", BLEU {}", decimal(counts.scores().bleu, 1)));
            ui.add(Label::new(strong(format!("{name}{}", score.unwrap_or_default()))).truncate());
        }
        let Some(Latest { value: charts, .. }) = characters.charts(view.state, pane) else {
            return centred_note(ui, "Reading the corpus…");
        };
        // The charts lag a moment behind a growing tally, and should not blink meanwhile.
        ui.set_opacity(if tally.is_some() { 1.0 } else { STALE });
        let shown: &[_] = match self.page {
            Page::Corpus => &[&charts.totals, &charts.means],
            Page::Separators if charts.places.is_err() => &[&charts.places],
            Page::Separators => &[&charts.top_shares, &charts.places],
            Page::Character => &[&charts.distribution],
            _ => &[&charts.against_importance],
        };
        if self.page == Page::Heads && tally.is_some_and(|tally| tally.has_separators) {
            sweep_button(ui, view);
        }
        let rows = if self.page == Page::Character { 2.0 } else { shown.len() as f32 };
        let size = vec2(ui.available_width(), (ui.available_height() - 8.0 * (rows - 1.0)) / rows);
        for chart in shown {
            ui.allocate_ui(size, |ui| self.chart(ui, view, chart));
        }
        if let Some(tally) = tally.filter(|_| self.page == Page::Character) {
            self.examples(ui, view, tally, &charts.group);
        }
    }

    /// A click on a mark leads to the page of its character, or to the sentence as its head sees it.
    fn chart(&mut self, ui: &mut Ui, view: &mut View<'_>, chart: &Shown) {
        match chart.as_ref().map(|figure| chart::show(ui, figure)) {
            Ok(Some(target)) if let Some(group) = target.get() => {
                view.act(Action::on(|characters: &mut Characters| characters.view.group = Some(group)));
                self.page = Page::Character;
                self.typed.clear();
            }
            Ok(Some(target)) if let Some(head) = target.get() => {
                view.act(Action::Pin(head));
                view.act(Action::on(|characters: &mut Characters| characters.view.reach = Reach::Head));
                self.page = Page::Sentence;
            }
            Ok(_) => {}
            Err(reason) => centred_note(ui, reason),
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

/// Shown until the sweep is finished.
fn sweep_button(ui: &mut Ui, view: &mut View<'_>) {
    let state = view.state;
    let importance = state.feature::<Importance>();
    let sweep = Study::Pass(Pass::Translations);
    if !importance.has_finished(state, Pass::Translations)
        && ui
            .add_enabled(!importance.has_started(state, sweep), widgets::primary_button(ui, "Sweep all heads"))
            .clicked()
    {
        view.act(start(sweep, state.is_coloured_by(&Separators).then(|| state.chosen_colouring.clone())));
    }
}
