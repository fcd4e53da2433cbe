//! The rows of the sentence's card with the next-best words for a picked word, and the translation to compare with.

use egui::{Align, Button, Label, Layout, RichText, Ui};

use super::{Why, compare, compare_at_fork};
use crate::common::wording::{percent, signed};
use crate::gui::View;
use crate::gui::widgets::{choice, from_right, named_row, text_field};

const REACHES: [(bool, &str, &str); 2] = [
    (false, "Sentence", "Weigh the two whole translations against each other"),
    (true, "First difference", "Weigh only the two pieces at which the translations first differ"),
];

/// `beside` adds another feature's button to a comparison.
pub fn show(ui: &mut Ui, view: &mut View<'_>, beside: impl FnOnce(&mut Ui, &mut View<'_>)) {
    let why = view.state.feature::<Why>();
    let is_comparing = !why.compared.b.is_empty();
    if is_comparing {
        named_row(ui, "Compare A", |ui| {
            from_right(ui, |ui| {
                beside(ui, view);
                translation_a(ui, view, why);
            })
        });
    }
    named_row(ui, if is_comparing { "with B" } else { "Compare" }, |ui| {
        from_right(ui, |ui| translation_b(ui, view, why))
    });
    if why.picked_word(view.state).is_some() {
        named_row(ui, "Next best", |ui| ui.horizontal_wrapped(|ui| next_best(ui, view, why)));
    }
}

fn next_best(ui: &mut Ui, view: &mut View<'_>, why: &Why) {
    ui.spacing_mut().item_spacing.x = 4.0;
    let shown = view.state.answer().map_or("", |answer| &answer.translation.text);
    for alternative in why.alternatives(view.state) {
        let button = Button::new((&alternative.word, RichText::new(percent(alternative.probability)).weak()));
        let explanation = format!(
            "The model could have written this here, with this probability. Click to compare with: {}",
            alternative.translation
        );
        if ui.add(button).on_hover_text(explanation).clicked() {
            view.act(compare(Some(shown.to_owned()), alternative.translation.clone()));
        }
    }
}

/// From right to left: the margin, and the text.
fn translation_a(ui: &mut Ui, view: &View<'_>, why: &Why) {
    match why.contrast(view.state) {
        Some(Some(contrast)) => {
            let margin = contrast.margin(why.is_at_fork).now;
            let likelier = if margin < 0.0 { "B" } else { "A" };
            ui.label(format!("{likelier} is likelier: {}", signed(margin, 2))).on_hover_text(
                "Which text the model prefers, under the mask. The number is A − B, the difference of their \
                 log-probabilities: above 0 it prefers A, and each 0.7 doubles the odds. Both texts stay fixed",
            );
        }
        Some(None) => {
            ui.weak("A and B are the same");
        }
        None => {}
    }
    ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
        ui.add_space(7.0);
        ui.add(Label::new(why.translation_a(view.state).unwrap_or_default()).truncate());
    });
}

/// From right to left: the buttons, and the field.
fn translation_b(ui: &mut Ui, view: &mut View<'_>, why: &Why) {
    let mut typed = why.compared.b.clone();
    if typed.is_empty() {
        let reference = &view.state.sentence.reference;
        let button = ui.add_enabled(!reference.trim().is_empty(), Button::new("Take the reference"));
        let button = button.on_hover_text("Compare the model's translation with the one that is taken as right");
        if button.on_disabled_hover_text("This sentence has no reference").clicked() {
            view.act(compare(None, reference.clone()));
        }
    } else {
        if ui.button("×").accessible_name("Stop comparing").on_hover_text("Stop comparing").clicked() {
            view.act(compare(None, String::new()));
        }
        let mut is_at_fork = why.is_at_fork;
        if choice(ui, &mut is_at_fork, &REACHES) {
            view.act(compare_at_fork(is_at_fork));
        }
    }
    let field = text_field(ui, &mut typed, "Compare", "Type another translation");
    if field.on_hover_text("Type another translation, and the grid shows which heads favour it").changed() {
        view.act(compare(None, typed));
    }
}
