//! The tab's header: the choice of a page, a category and an annotator, and the button that starts the analysis.

use std::sync::Arc;

use egui::{Button, Label, Ui};

use super::dialogs::{AnnotatorDialog, TextsDialog};
use super::{LinguisticsPanel, Page, choose, chosen};
use crate::app::{Action, Colouring};
use crate::common::wording::{decimal, grouped, shortened};
use crate::data::annotate::{Annotator, AnnotatorChoice, Level};
use crate::features::importance::view::study_button;
use crate::features::importance::{Importance, Pass, Study};
use crate::features::linguistics::figures::caveat;
use crate::features::linguistics::{ByCategory, Linguistics, choose_annotator};
use crate::features::why::Effect;
use crate::gui::View;
use crate::gui::dialogs::Dialog;
use crate::gui::top_bar::menu;
use crate::gui::widgets::{choice, faint, from_right};

const PAGES: [(Page, &str, &str); 5] = [
    (Page::Mask, "This mask", "What the current mask loses of each category, and in which sentences"),
    (Page::Parse, "Parse", "The open sentence's dependencies and tree, before and after masking"),
    (Page::Curves, "Curves", "Accuracy as more heads are masked (Zhou et al., Figs. 5 to 10)"),
    (Page::Losses, "Losses", "What the most important heads carry, with examples (Zhou et al., Tables 5 to 8)"),
    (Page::Correlation, "Correlation", "Each head's importance against its part in a category (Zhou et al., Table 3)"),
];
const LEVELS: [(Level, &str, &str); 3] = [
    (Level::Pos, "Tags", "Parts of speech: is the reference's word in the translation?"),
    (Level::Dependency, "Relations", "Dependencies: are the same two words joined by the same relation?"),
    (Level::Tree, "Paths", "Tree paths: has the word the same tag, parent and grandparent?"),
];

impl LinguisticsPanel {
    pub(super) fn header(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let linguist = view.state.feature::<Linguistics>().linguist(view.state);
        let annotator = linguist.and_then(|found| Some(&found.as_ref().ok()?.annotator));
        ui.horizontal(|ui| {
            choice(ui, &mut self.page, &PAGES);
            from_right(ui, |ui| self.start_button(ui, view));
        });
        ui.horizontal(|ui| {
            if let Some(annotator) = annotator {
                category_row(ui, view, annotator);
            }
            let name = shortened(annotator.map_or("none", |annotator| &annotator.name), 12);
            from_right(ui, |ui| menu(ui, &format!("Annotator: {name}"), |ui| annotator_menu(ui, view)));
        });
        let Some(annotator) = annotator else { return };
        let category = &chosen(view).category;
        let described = category.described();
        let quality = match annotator.accuracy(category) {
            Some(f1) => {
                format!("On its test treebank, the annotator finds {described} with an F1 of {}.", decimal(f1, 1))
            }
            None => format!("The annotator's accuracy for {described} is not known."),
        };
        ui.add(Label::new(faint(quality + caveat(category.level))).truncate());
    }

    fn start_button(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let state = view.state;
        let importance = state.feature::<Importance>();
        let curves = importance.studied(state).and_then(|studied| studied.results.category_curves.as_ref());
        let has_curves = curves.is_some_and(|curves| curves.is_finished && curves.is_held_out != self.same_split);
        if !has_curves || !importance.has_finished(state, Pass::Translations) {
            let studies = [Study::CategoryCurves { same_split: self.same_split }, Study::Pass(Pass::Translations)];
            let colouring = ByCategory.is_offered(state).then(|| Arc::new(ByCategory) as _);
            study_button(ui, view, colouring, "Analyse all heads", &studies, state.has_references());
        }
        if matches!(self.page, Page::Curves | Page::Losses) {
            ui.checkbox(&mut self.same_split, "Same sentences")
                .on_hover_text("Rank and count on the whole corpus, as the paper does. This flatters the ranking.");
        }
    }
}

fn category_row(ui: &mut Ui, view: &mut View<'_>, annotator: &Annotator) {
    let category = &chosen(view).category;
    let levels: Vec<_> = LEVELS.into_iter().filter(|(level, ..)| annotator.levels.contains(level)).collect();
    let mut level = category.level;
    if choice(ui, &mut level, &levels) {
        choose(view, &level.first_category());
    }
    menu(ui, &format!("Category: {}", shortened(&category.name, 14)), |ui| category_menu(ui, view, level));
    let is_coloured = view.state.is_coloured_by(&ByCategory);
    let button = Button::selectable(is_coloured, "Colour the grid").frame_when_inactive(true);
    let hint = format!("Which heads carry {}?", category.described());
    if ui.add_enabled(ByCategory.is_offered(view.state), button).on_hover_text(hint).clicked() {
        view.act(if is_coloured { Action::colour_by(Effect::Sentence) } else { Action::colour_by(ByCategory) });
    }
}

/// Those that the references have, with how many of each, and then the rest of the paper's.
fn category_menu(ui: &mut Ui, view: &mut View<'_>, level: Level) {
    let found = view.state.feature::<Linguistics>().under_mask(view.state).and_then(|found| found.value.as_ref().ok());
    let present = found.iter().flat_map(|found| &found.choices).filter(|(category, _)| category.level == level);
    let absent = level.categories().filter(|usual| present.clone().all(|(category, _)| category != usual));
    let entries = present.clone().map(|(category, count)| (category.clone(), grouped(*count)));
    for (category, count) in entries.chain(absent.map(|usual| (usual, String::new()))) {
        let button = Button::selectable(category == chosen(view).category, &category.name).right_text(faint(count));
        if ui.add(button).accessible_name(&category.name).clicked() {
            choose(view, &category);
        }
    }
}

fn annotator_menu(ui: &mut Ui, view: &mut View<'_>) {
    let state = view.state;
    let chosen = &state.feature::<Linguistics>().annotator;
    let bundled = state.options.library.annotators.iter();
    let bundled = bundled.map(|model| (model.description, AnnotatorChoice::Bundled(model.name.to_owned())));
    for (name, choice) in [("Built in, for the target language", AnnotatorChoice::Automatic)].into_iter().chain(bundled)
    {
        if ui.selectable_label(*chosen == choice, name).clicked() {
            view.act(choose_annotator(choice));
        }
    }
    let is_another = matches!(chosen, AnnotatorChoice::Paths(_) | AnnotatorChoice::Server(_));
    if ui.selectable_label(is_another, "Another annotator…").clicked() {
        view.dialog = Some(Dialog::of::<AnnotatorDialog>());
    }
    ui.separator();
    let has_texts = state.table().is_some() || state.feature::<Importance>().studied(state).is_some();
    if ui.add_enabled(has_texts, Button::selectable(false, "Export the texts to annotate…")).clicked() {
        view.dialog = Some(Dialog::of::<TextsDialog>());
    }
}
