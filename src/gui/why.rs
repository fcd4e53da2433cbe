//! The next-best words for a picked word, and the translation to compare with.

use egui::{Align, Button, Label, Layout, RichText, Ui};

use super::View;
use super::sentence::row;
use super::widgets::{choice, from_right, text_field};
use crate::app::Action;
use crate::common::wording::{percent, signed};

pub fn show(ui: &mut Ui, view: &mut View<'_>) {
    let is_comparing = !view.state.why.other.is_empty();
    if is_comparing {
        row(ui, "Compare A", |ui| from_right(ui, |ui| first_translation(ui, view)));
    }
    row(ui, if is_comparing { "with B" } else { "Compare" }, |ui| {
        from_right(ui, |ui| comparison(ui, view));
    });
    if view.state.picked_word().is_some() {
        row(ui, "Next best", |ui| drop(ui.horizontal_wrapped(|ui| next_best(ui, view))));
    }
}

fn next_best(ui: &mut Ui, view: &mut View<'_>) {
    ui.spacing_mut().item_spacing.x = 4.0;
    let shown = view.state.answer().map_or("", |answer| &answer.translation.text);
    for alternative in view.state.alternatives().unwrap_or_default() {
        let button = Button::new((&alternative.word, RichText::new(percent(alternative.probability)).weak()));
        if ui.add(button).on_hover_text(format!("Compare with: {}", alternative.translation)).clicked() {
            view.act(Action::Compare { a: shown.to_owned(), b: alternative.translation.clone() });
        }
    }
}

/// From right to left: the margin, and translation A.
fn first_translation(ui: &mut Ui, view: &View<'_>) {
    let state = view.state;
    match state.contrast() {
        Some(Some(contrast)) => {
            let margin = contrast.margin(state.why.is_at_fork).now;
            let likelier = if margin < 0.0 { "B" } else { "A" };
            ui.label(format!("A − B: {}, so {likelier} is likelier", signed(margin, 2)))
                .on_hover_text("The log-probability of A minus that of B, under the mask. Both texts stay fixed");
        }
        Some(None) => drop(ui.weak("A and B are the same")),
        None => {}
    }
    ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
        ui.add_space(7.0);
        ui.add(Label::new(state.compared_first().unwrap_or_default()).truncate());
    });
}

/// From right to left.
fn comparison(ui: &mut Ui, view: &mut View<'_>) {
    let state = view.state;
    let (mut other, mut is_at_fork) = (state.why.other.clone(), state.why.is_at_fork);
    if other.is_empty() {
        let reference = &state.sentence.reference;
        if ui.add_enabled(!reference.trim().is_empty(), Button::new("Take the reference")).clicked() {
            view.act(Action::CompareWith(reference.clone()));
        }
    } else {
        if ui.button("×").accessible_name("Stop comparing").on_hover_text("Stop comparing").clicked() {
            view.act(Action::CompareWith(String::new()));
        }
        let reaches = [
            (false, "Sentence", "Compare the probabilities of the two whole translations"),
            (true, "First difference", "Compare the two tokens where the translations first differ"),
        ];
        if choice(ui, &mut is_at_fork, &reaches) {
            view.act(Action::CompareAtFork(is_at_fork));
        }
    }
    if text_field(ui, &mut other, "Compare", "Type another translation to see which heads favour it").changed() {
        view.act(Action::CompareWith(other));
    }
}
