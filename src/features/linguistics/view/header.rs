//! The tab's header: the page, the category, and the rarer choices in a menu.

use egui::{Button, Ui};

use super::dialogs::{AnnotatorDialog, TextsDialog};
use super::{LinguisticsPanel, Page, choose, chosen};
use crate::app::{Action, Colouring};
use crate::common::wording::{decimal, grouped, shortened};
use crate::data::annotate::{Annotator, AnnotatorChoice, Category, Level};
use crate::features::importance::Importance;
use crate::features::importance::view::waiting::split_checkbox;
use crate::features::linguistics::figures::{LossMeasure, caveat};
use crate::features::linguistics::{ByCategory, Linguistics, choose_annotator, view_categories};
use crate::features::why::Effect;
use crate::gui::View;
use crate::gui::dialogs::Dialog;
use crate::gui::explaining::with_terms;
use crate::gui::page_header::{is_narrow, options_menu, radio_group};
use crate::gui::top_bar::menu;
use crate::gui::widgets::{choice, faint, from_right, is_low};

const PAGES: [(Page, &str, &str); 5] = [
    (Page::Mask, "This mask", "Which kinds of word the translations get right, and what the current mask loses"),
    (Page::Parse, "Sentence", "The grammar of the open sentence's translation, before and after masking"),
    (Page::Curves, "Curves", "How each kind of word fares as more heads are masked (Zhou et al., Figs. 5 to 10)"),
    (Page::Losses, "Losses", "What goes with the most important heads, with examples (Zhou et al., Tables 5 to 8)"),
    (
        Page::Correlation,
        "Correlation",
        "Are the heads that matter overall those that carry a category? (Zhou et al., Table 3)",
    ),
];
const LEVELS: [(Level, &str, &str); 3] = [
    (Level::Pos, "Words", "Parts of speech, such as nouns. Is the reference's word in the translation?"),
    (
        Level::Dependency,
        "Links",
        "Dependencies, such as that of a subject to its verb. Are the same two words linked so?",
    ),
    (Level::Tree, "Phrases", "Tree paths. Is the word of the same class, and in the same two kinds of phrase?"),
];
const LOSS_NAMES: [&str; 4] =
    ["Points of accuracy", "A share of the full model's accuracy", "Points of precision", "Points, counting repeats"];

impl LinguisticsPanel {
    pub(super) fn header(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let linguist = view.state.feature::<Linguistics>().linguist(view.state);
        let annotator = linguist.and_then(|found| Some(&found.as_ref().ok()?.annotator));
        let is_narrow = is_narrow(ui);
        ui.horizontal(|ui| {
            choice(ui, &mut self.page, &PAGES);
            from_right(ui, |ui| options_menu(ui, |ui| self.options(ui, view, annotator)));
        });
        let Some(annotator) = annotator.filter(|_| self.page != Page::Parse) else { return };
        let quality = quality(annotator, &chosen(view).category);
        ui.horizontal(|ui| category_row(ui, view, annotator, &quality, if is_narrow { 16 } else { 40 }));
        if !is_low(ui) {
            with_terms(ui.add(egui::Label::new(faint(&quality)).wrap()), &quality);
        }
        if self.page != Page::Mask && self.has_results(view.state) {
            self.wanted(view.state).offer_the_rest(ui, view);
        }
    }

    fn options(&mut self, ui: &mut Ui, view: &mut View<'_>, annotator: Option<&Annotator>) {
        if self.page == Page::Losses {
            let mut chosen = chosen(view).clone();
            let measures =
                LossMeasure::ALL.map(|(measure, _, meaning)| (measure, LOSS_NAMES[measure as usize], meaning));
            if radio_group(ui, "Give each loss as", &mut chosen.loss, &measures) {
                view.act(view_categories(chosen));
            }
        }
        match self.page {
            Page::Curves | Page::Losses => split_checkbox(ui, &mut self.same_split),
            Page::Correlation => {
                let explanation = "Two more measures of how alike the heads' effects are, which Zhou et al. report";
                ui.checkbox(&mut self.shows_divergences, "Show the divergences").on_hover_text(explanation);
            }
            Page::Mask | Page::Parse => {}
        }
        if !matches!(self.page, Page::Mask | Page::Parse) {
            ui.separator();
        }
        let heading = format!("Annotator: {}", shortened(annotator.map_or("none", |annotator| &annotator.name), 28));
        with_terms(ui.label(faint(&heading)), &heading);
        annotator_items(ui, view);
    }
}

fn quality(annotator: &Annotator, category: &Category) -> String {
    let described = category.described();
    let quality = match annotator.accuracy(category) {
        Some(f1) => {
            format!("On text whose grammar is known, the annotator scores {} of 100 for {described}.", decimal(f1, 1))
        }
        None => format!("How well the annotator finds {described} is not known."),
    };
    quality + caveat(category.level)
}

fn category_row(ui: &mut Ui, view: &mut View<'_>, annotator: &Annotator, quality: &str, longest_name: usize) {
    let category = &chosen(view).category;
    let levels: Vec<_> = LEVELS.into_iter().filter(|(level, ..)| annotator.levels.contains(level)).collect();
    let mut level = category.level;
    if choice(ui, &mut level, &levels) {
        choose(view, &level.first_category());
    }
    menu(ui, &shortened(&category.plain_name(), longest_name), |ui| category_menu(ui, view, level))
        .accessible_name(format!("Category: {}", category.plain_name()))
        .on_hover_text(format!("The category to look at. {}. {quality}", category.explanation()));
    let is_coloured = view.state.is_coloured_by(&ByCategory);
    let button = Button::selectable(is_coloured, "Colour the grid").frame_when_inactive(true);
    let hint =
        format!("Show in the grid which heads carry {}. This needs a sweep, and starts one", category.plain_name());
    let button = ui.add_enabled(ByCategory.is_offered(view.state), button).on_hover_text(hint);
    if button.on_disabled_hover_text("This needs a corpus with references").clicked() {
        view.act(if is_coloured { Action::colour_by(Effect::Sentence) } else { Action::colour_by(ByCategory) });
    }
}

/// Those that the references have, with how many of each, and then the rest of the paper's.
fn category_menu(ui: &mut Ui, view: &mut View<'_>, level: Level) {
    let found = view.state.feature::<Linguistics>().under_mask(view.state).and_then(|found| found.value.as_ref().ok());
    let present = found.iter().flat_map(|found| &found.choices).filter(|(category, _)| category.level == level);
    let absent = level.categories().filter(|usual| present.clone().all(|(category, _)| category != usual));
    let entries = present.clone().map(|(category, count)| (category.clone(), grouped(*count)));
    ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
    for (category, count) in entries.chain(absent.map(|usual| (usual, String::new()))) {
        let button = Button::selectable(category == chosen(view).category, category.described());
        let hint = format!("{}. The number is how many the references have", category.explanation());
        if ui.add(button.right_text(faint(count))).accessible_name(category.described()).on_hover_text(hint).clicked() {
            choose(view, &category);
        }
    }
}

fn annotator_items(ui: &mut Ui, view: &mut View<'_>) {
    let state = view.state;
    let chosen = &state.feature::<Linguistics>().annotator;
    let bundled = state.options.library.annotators.iter();
    let bundled = bundled.map(|model| (model.description, AnnotatorChoice::Bundled(model.name.to_owned())));
    let automatic = ("Built in, for the translation's language", AnnotatorChoice::Automatic);
    for (name, choice) in [automatic].into_iter().chain(bundled) {
        if ui.radio(*chosen == choice, name).on_hover_text("It comes with Headscope, and needs no network").clicked() {
            view.act(choose_annotator(choice));
        }
    }
    let is_another = matches!(chosen, AnnotatorChoice::Paths(_) | AnnotatorChoice::Server(_));
    let another = ui.radio(is_another, "Another annotator…");
    if another.on_hover_text("One that you trained, a file of parsed text, or a CoreNLP server").clicked() {
        view.dialog = Some(Dialog::of::<AnnotatorDialog>());
        ui.close();
    }
    let has_texts = state.table().is_some() || state.feature::<Importance>().studied(state).is_some();
    let export = ui.add_enabled(has_texts, Button::new("Export the texts to annotate…"));
    if export.on_hover_text("Save the references and translations, for another program to parse").clicked() {
        view.dialog = Some(Dialog::of::<TextsDialog>());
        ui.close();
    }
}
