//! The Linguistics tab's choice of a category and of an annotator.

use egui::{Button, Ui};

use super::View;
use super::dialogs::Dialog;
use super::top_bar::menu;
use super::widgets::{choice, faint};
use crate::app::{Action, CategoryView, Colouring};
use crate::common::wording::{grouped, shortened};
use crate::data::annotate::{AnnotatorChoice, Category, Level};
use crate::features::linguistics::Linguist;

pub fn choose(view: &mut View<'_>, category: &Category) {
    view.act(Action::ViewCategories(CategoryView {
        category: category.clone(),
        ..view.state.linguistics.view.clone()
    }));
}

pub fn category_row(ui: &mut Ui, view: &mut View<'_>, linguist: &Linguist) {
    let state = view.state;
    let (category, mut level) = (&state.linguistics.view.category, state.linguistics.view.category.level);
    let levels = [
        (Level::Pos, "Tags", "Parts of speech: is the reference's word in the translation?"),
        (Level::Dependency, "Relations", "Dependencies: are the same two words joined by the same relation?"),
        (Level::Tree, "Paths", "Tree paths: has the word the same tag, parent and grandparent?"),
    ];
    if choice(
        ui,
        &mut level,
        &Vec::from_iter(levels.into_iter().filter(|level| linguist.annotator.levels.contains(&level.0))),
    ) {
        level.categories().take(1).for_each(|first| choose(view, &first));
    }
    menu(ui, &format!("Category: {}", shortened(&category.name, 14)), |ui| {
        let found = state.categories_under_mask().and_then(|found| found.0.as_deref().ok());
        let counts = found.iter().flat_map(|found| &found.choices).filter(|choice| choice.0.level == level);
        let absent = level.categories().filter(|usual| counts.clone().all(|choice| choice.0 != *usual));
        for (choice, count) in counts
            .clone()
            .map(|(choice, count)| (choice.clone(), grouped(*count)))
            .chain(absent.map(|usual| (usual, String::new())))
        {
            if ui
                .add(Button::selectable(choice == *category, &choice.name).right_text(faint(count)))
                .accessible_name(&choice.name)
                .clicked()
            {
                choose(view, &choice);
            }
        }
    });
    let colours =
        Button::selectable(state.colouring() == Colouring::Category, "Colour the grid").frame_when_inactive(true);
    if ui
        .add_enabled(state.offers(Colouring::Category), colours)
        .on_hover_text(format!("Which heads carry {}?", category.described()))
        .clicked()
    {
        view.act(Action::ColourBy(if state.colouring() == Colouring::Category {
            Colouring::Sentence
        } else {
            Colouring::Category
        }));
    }
}

pub fn annotator_menu(ui: &mut Ui, view: &mut View<'_>, linguist: Option<&Linguist>) {
    let (state, chosen) = (view.state, &view.state.linguistics.annotator);
    menu(
        ui,
        &format!("Annotator: {}", shortened(linguist.map_or("none", |linguist| &linguist.annotator.name), 12)),
        |ui| {
            let bundled = view
                .options
                .library
                .annotators
                .iter()
                .map(|model| (model.description, AnnotatorChoice::Bundled(model.name.to_owned())));
            for (name, choice) in
                [("Built in, for the target language", AnnotatorChoice::Automatic)].into_iter().chain(bundled)
            {
                if ui.selectable_label(*chosen == choice, name).clicked() {
                    view.act(Action::ChooseAnnotator(choice));
                }
            }
            if ui
                .selectable_label(
                    matches!(chosen, AnnotatorChoice::Paths(_) | AnnotatorChoice::Server(_)),
                    "Another annotator…",
                )
                .clicked()
            {
                view.dialog = Some(Dialog::Annotator);
            }
            ui.separator();
            if ui
                .add_enabled(
                    state.table().is_some() || state.studied().is_some(),
                    Button::selectable(false, "Export the texts to annotate…"),
                )
                .clicked()
            {
                view.dialog = Some(Dialog::ExportTexts);
            }
        },
    );
}
