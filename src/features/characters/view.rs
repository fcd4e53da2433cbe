//! The Characters tab.

use egui::{Button, Label, ScrollArea, TextEdit, Ui, vec2};

use super::strip_view as strip;
use super::{
    CharacterCharts, CharacterView, Characters, Reach, Separators, Shown, cancel_opening, open_beside, view_characters,
};
use crate::analysis::figures::Maps;
use crate::app::{Action, State, Tab};
use crate::common::wording::{decimal, grouped, shortened};
use crate::features::attention::view::Picture;
use crate::features::characters::figures::group_name;
use crate::features::characters::{Class, Group, spans_of};
use crate::features::importance::Pass;
use crate::features::importance::{Importance, Study, start};
use crate::gui::dialogs::{Dialog, FeatureDialog, ModelDialog};
use crate::gui::list_row::{self, ListRow, marked};
use crate::gui::status_bar::opening;
use crate::gui::top_bar::menu;
use crate::gui::widgets::fade_unless;
use crate::gui::widgets::{
    STALE, card, centred_note, choice, enlarge_button, faint, filling_card, from_right, primary_button, strong,
    text_field, title_row, two_cards,
};
use crate::gui::{View, chart};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Page {
    #[default]
    Sentence,
    Corpus,
    Separators,
    Character,
    Heads,
}

const PAGES: [(Page, &str, &str); 5] = [
    (Page::Sentence, "Sentence", "The open sentence, character by character. Point along the translation."),
    (Page::Corpus, "Corpus", "Total and mean attention on each character (Tang et al., Figs. 7 and 8)"),
    (
        Page::Separators,
        "Separators",
        "How often a separator draws the most attention, and attention by position in the word",
    ),
    (Page::Character, "One character", "The weights on one character, and the sentences where it draws the most"),
    (Page::Heads, "Heads", "Which heads look at separators, against how much they matter"),
];
const REACHES: [(Reach, &str, &str); 3] = [
    (Reach::Head, "Head", "The pinned cross head"),
    (Reach::Layer, "Layer", "The mean of the pinned cross head's layer"),
    (Reach::All, "All", "The mean of all cross heads in use"),
];

#[derive(Default)]
pub struct CharactersPanel {
    page: Page,
    pictures: [Picture; 2],
    typed: String,
}

impl crate::gui::Page for CharactersPanel {
    fn tab(&self) -> Tab {
        super::TAB
    }

    fn hint(&self, _: &State) -> &'static str {
        "Attention on characters and separators."
    }

    fn status(&self, ui: &mut Ui, view: &mut View<'_>) {
        let characters = view.state.feature::<Characters>();
        if characters.opening().is_some_and(|progress| opening(ui, progress)) {
            view.act(cancel_opening());
        }
        if let Some(tally) =
            characters.tally(view.state, 0).filter(|tally| view.state.tab == super::TAB && !tally.is_finished())
        {
            ui.label(faint(format!(
                "Characters {} of {}",
                grouped(tally.rows_done),
                grouped(tally.corpus.pairs.len())
            )));
        }
    }

    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        if view.state.model.is_none() {
            return filling_card(ui, |ui| centred_note(ui, "This needs a model"));
        }
        if !(view.is_enlarged
            && self.page == Page::Sentence
            && view
                .state
                .feature::<Characters>()
                .character_picture(view.state, 0)
                .is_some_and(|picture| picture.0.is_ok()))
        {
            card(ui, |ui| self.header(ui, view));
        }
        if view.state.feature::<Characters>().beside.is_some() && self.page != Page::Heads {
            two_cards(ui, 0.5, |ui, is_left| self.side(ui, view, usize::from(!is_left)));
        } else {
            filling_card(ui, |ui| self.side(ui, view, 0));
        }
    }
}

impl CharactersPanel {
    fn header(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let state = view.state;
        let Some(setup) = state.setup() else { return };
        let mut chosen = state.feature::<Characters>().view.clone();
        ui.horizontal(|ui| {
            if choice(ui, &mut self.page, &PAGES) && self.page == Page::Heads {
                view.act(Action::colour_by(Separators));
            }
            from_right(ui, |ui| beside_menu(ui, view));
        });
        ui.horizontal_wrapped(|ui| {
            if setup.model.layout().heads().count() > 1 {
                choice(ui, &mut chosen.reach, &REACHES);
            }
            ui.checkbox(&mut chosen.choices.is_norm_weighted, "Norm-weighted")
                .on_hover_text("Each weight times the length of the vector that it carries, as a share");
            if let Some(longest) = setup.model.longest_trained {
                let short = ui.checkbox(&mut chosen.choices.short_only, "Short sentences only");
                short.on_hover_text(format!(
                    "Leave out those longer than the {longest} tokens that the model was trained on"
                ));
            }
            let mut is_word_level = setup.model.is_word_level();
            let switch = ui.checkbox(&mut is_word_level, "Word-level attention");
            if switch
                .on_hover_text("Cross-attention sees only each word's separator, or its last subword, and </s>")
                .changed()
            {
                view.act(Action::SetWordLevel(is_word_level));
            }
        });
        if let Some(note) = setup.model.word_level_note() {
            let scores = match state
                .feature::<Characters>()
                .tally(state, 0)
                .filter(|tally| tally.is_finished())
                .map(|tally| tally.scores())
            {
                Some([Some(now), Some(trained)]) => {
                    format!("BLEU {} as trained, {} now. ", decimal(trained.bleu, 1), decimal(now.bleu, 1))
                }
                _ => String::new(),
            };
            ui.add(Label::new(format!("{scores}{note}.")).truncate());
        }
        match self.page {
            Page::Sentence => {
                let mut source = state.sentence.source.clone();
                if text_field(ui, &mut source, "Source", "Type a sentence").changed() {
                    view.act(Action::EditSource(source));
                }
            }
            Page::Character => drop(ui.horizontal(|ui| {
                ui.label("Type a character, or click its bar under Corpus:");
                let field =
                    ui.add(TextEdit::singleline(&mut self.typed).desired_width(44.0)).accessible_name("Character");
                if field.changed() {
                    chosen.group = (!self.typed.is_empty()).then(|| Group::Class(Class::typed(&self.typed)));
                }
            })),
            _ => {}
        }
        if chosen != state.feature::<Characters>().view {
            view.act(view_characters(chosen));
        }
    }

    fn side(&mut self, ui: &mut Ui, view: &mut View<'_>, side: usize) {
        let state = view.state;
        if self.page == Page::Sentence {
            return self.sentence(ui, view, side);
        }
        if let Some(tally) =
            state.feature::<Characters>().tally(state, side).filter(|_| state.feature::<Characters>().beside.is_some())
        {
            let score =
                tally.scores()[0].map(|scores| format!(", BLEU {}", decimal(scores.bleu, 1))).unwrap_or_default();
            ui.add(Label::new(strong(format!("{}{score}", tally.setup.model.checkpoint.name))).truncate());
        }
        let Some((charts, is_current)) = state.feature::<Characters>().character_charts(state, side) else {
            return centred_note(ui, "Reading the corpus…");
        };
        ui.set_opacity(if is_current || state.feature::<Characters>().tally(state, side).is_some() {
            1.0
        } else {
            STALE
        });
        let shown: &[_] = match self.page {
            Page::Corpus => &[&charts.totals, &charts.means],
            Page::Separators if charts.places.is_err() => &[&charts.places],
            Page::Separators => &[&charts.top_shares, &charts.places],
            Page::Character => &[&charts.distribution],
            _ => &[&charts.against_importance],
        };
        let sweep = Study::Pass(Pass::Translations);
        let can_sweep = state.feature::<Characters>().tally(state, 0).is_some_and(|tally| tally.has_separators)
            && !state
                .feature::<Importance>()
                .studied(state)
                .is_some_and(|studied| studied.results.sweep.is_finished(Pass::Translations));
        if self.page == Page::Heads
            && can_sweep
            && ui
                .add_enabled(
                    !state.feature::<Importance>().has_started(state, sweep),
                    primary_button(ui, "Sweep all heads"),
                )
                .clicked()
        {
            view.act(start(sweep, state.is_coloured_by(&Separators).then(|| state.chosen_colouring.clone())));
        }
        let rows = if self.page == Page::Character { 2.0 } else { shown.len() as f32 };
        let size = vec2(ui.available_width(), (ui.available_height() - 8.0 * (rows - 1.0)) / rows);
        shown.iter().for_each(|chart| drop(ui.allocate_ui(size, |ui| self.chart(ui, view, chart))));
        if self.page == Page::Character {
            self.examples(ui, view, side, charts);
        }
    }

    fn chart(&mut self, ui: &mut Ui, view: &mut View<'_>, chart: &Shown) {
        let chosen = view.state.feature::<Characters>().view.clone();
        match chart.as_ref().map(|figure| chart::show(ui, figure)) {
            Ok(Some(target)) if let Some(group) = target.get() => {
                view.act(view_characters(CharacterView { group: Some(group), ..chosen }));
                (self.page, self.typed) = (Page::Character, String::new());
            }
            Ok(Some(target)) if let Some(head) = target.get() => {
                view.actions
                    .extend([Action::Pin(head), view_characters(CharacterView { reach: Reach::Head, ..chosen })]);
                self.page = Page::Sentence;
            }
            Ok(_) => {}
            Err(reason) => centred_note(ui, reason),
        }
    }

    fn sentence(&mut self, ui: &mut Ui, view: &mut View<'_>, side: usize) {
        let (figure, is_current) = match view.state.feature::<Characters>().character_picture(view.state, side) {
            Some((Ok(figure), is_current)) => (figure, is_current),
            Some((Err(reason), _)) => return centred_note(ui, reason),
            None => return centred_note(ui, "Attention appears with the translation"),
        };
        let Some(maps) = figure.picture::<Maps>() else { return };
        fade_unless(ui, is_current);
        ui.spacing_mut().item_spacing.y = 3.0;
        title_row(ui, &figure.title, |ui| {
            if side == 0 {
                enlarge_button(ui, view);
            }
        });
        if !view.is_enlarged {
            ui.add(Label::new(faint(&figure.note)).truncate());
            ScrollArea::vertical()
                .max_height(0.3 * ui.available_height())
                .auto_shrink([false, true])
                .show(ui, |ui| strip::show(ui, &maps.heads[0]));
            ui.add_space(4.0);
        }
        self.pictures[side].show(ui, view, figure);
    }

    fn examples(&mut self, ui: &mut Ui, view: &mut View<'_>, side: usize, charts: &CharacterCharts) {
        let Some((tally, exposure)) = view
            .state
            .feature::<Characters>()
            .tally(view.state, side)
            .and_then(|tally| Some((tally, tally.groups.get(&charts.group)?)))
        else {
            return;
        };
        ui.add(
            Label::new(strong(format!("The most attention on {}, from all heads", group_name(&charts.group))))
                .truncate(),
        );
        ui.spacing_mut().item_spacing.y = 0.0;
        ScrollArea::vertical().auto_shrink(false).show_rows(
            ui,
            list_row::height(0),
            exposure.examples.len(),
            |ui, places| {
                for &(drawn, index) in &exposure.examples[places] {
                    let source = &tally.corpus.pairs[index].source;
                    let row = ListRow {
                        corpus: &tally.corpus,
                        index,
                        badge: decimal(drawn.into(), 1),
                        lines: Vec::new(),
                        is_selected: false,
                    };
                    let line = marked(ui, source, &spans_of(&charts.group, source), false);
                    if row.show_as(ui, "Example", line).clicked() {
                        view.act(Action::SelectRow(index));
                        self.page = Page::Sentence;
                    }
                }
            },
        );
    }
}

fn beside_menu(ui: &mut Ui, view: &mut View<'_>) {
    let state = view.state;
    let open = state.feature::<Characters>().beside.as_ref().map(|setup| setup.model.checkpoint.name.as_str());
    menu(ui, &format!("Beside: {}", shortened(open.unwrap_or("nothing"), 20)), |ui| {
        if ui.selectable_label(open.is_none(), "Nothing").clicked() {
            view.act(open_beside(None));
        }
        for model in view.state.options.library.bundled {
            let item = Button::selectable(open == Some(model.name), model.name)
                .right_text(egui::RichText::new(model.description).weak());
            if ui.add(item).accessible_name(model.name).clicked() {
                view.act(open_beside(Some(state.model_named(model.name))));
            }
        }
        if ui.selectable_label(false, "Another model…").clicked() {
            view.dialog = Some(Dialog::of::<BesideDialog>());
        }
    });
}

#[derive(Default)]
struct BesideDialog(ModelDialog);

impl FeatureDialog for BesideDialog {
    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, is_new: bool) {
        if let Some(source) = self.0.ask(ui, view.state, is_new) {
            view.act(open_beside(Some(source)));
        }
    }
}
