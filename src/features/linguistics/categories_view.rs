//! The Linguistics tab's choice of a category and of an annotator.

use egui::{Button, Ui};

use super::dialogs::{AnnotatorDialog, TextsDialog};
use super::{ByCategory, CategoryView, Linguistics, choose_annotator, view_categories};
use crate::app::{Action, Colouring};
use crate::common::wording::{grouped, shortened};
use crate::data::annotate::{AnnotatorChoice, Category, Level};
use crate::features::explain::Effect;
use crate::features::importance::Importance;
use crate::features::linguistics::Linguist;
use crate::gui::View;
use crate::gui::dialogs::Dialog;
use crate::gui::top_bar::menu;
use crate::gui::widgets::{choice, faint};

pub fn choose(view: &mut View<'_>, category: &Category) {
    view.act(view_categories(CategoryView {
        category: category.clone(),
        ..view.state.feature::<Linguistics>().view.clone()
    }));
}

pub fn category_row(ui: &mut Ui, view: &mut View<'_>, linguist: &Linguist) {
    let state = view.state;
    let (category, mut level) =
        (&state.feature::<Linguistics>().view.category, state.feature::<Linguistics>().view.category.level);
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
        let found =
            state.feature::<Linguistics>().categories_under_mask(state).and_then(|found| found.0.as_deref().ok());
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
    let colours = Button::selectable(state.is_coloured_by(&ByCategory), "Colour the grid").frame_when_inactive(true);
    if ui
        .add_enabled(ByCategory.is_offered(state), colours)
        .on_hover_text(format!("Which heads carry {}?", category.described()))
        .clicked()
    {
        view.act(if state.is_coloured_by(&ByCategory) {
            Action::colour_by(Effect::Sentence)
        } else {
            Action::colour_by(ByCategory)
        });
    }
}

pub fn annotator_menu(ui: &mut Ui, view: &mut View<'_>, linguist: Option<&Linguist>) {
    let (state, chosen) = (view.state, &view.state.feature::<Linguistics>().annotator);
    menu(
        ui,
        &format!("Annotator: {}", shortened(linguist.map_or("none", |linguist| &linguist.annotator.name), 12)),
        |ui| {
            let bundled = view
                .state
                .options
                .library
                .annotators
                .iter()
                .map(|model| (model.description, AnnotatorChoice::Bundled(model.name.to_owned())));
            for (name, choice) in
                [("Built in, for the target language", AnnotatorChoice::Automatic)].into_iter().chain(bundled)
            {
                if ui.selectable_label(*chosen == choice, name).clicked() {
                    view.act(choose_annotator(choice));
                }
            }
            if ui
                .selectable_label(
                    matches!(chosen, AnnotatorChoice::Paths(_) | AnnotatorChoice::Server(_)),
                    "Another annotator…",
                )
                .clicked()
            {
                view.dialog = Some(Dialog::of::<AnnotatorDialog>());
            }
            ui.separator();
            if ui
                .add_enabled(
                    state.table().is_some() || state.feature::<Importance>().studied(state).is_some(),
                    Button::selectable(false, "Export the texts to annotate…"),
                )
                .clicked()
            {
                view.dialog = Some(Dialog::of::<TextsDialog>());
            }
        },
    );
}
