//! The next-best words for a picked word, and the translation to compare with.

use egui::{Button, RichText, Ui};

use super::View;
use super::sentence::row;
use super::widgets::{choice, from_right, text_field};
use crate::wording::{percent, signed};
use crate::workspace::Action;

pub fn show(ui: &mut Ui, view: &mut View<'_>) {
    row(ui, "Compare", |ui| {
        from_right(ui, |ui| comparison(ui, view));
    });
    if view.state.picked_word().is_some() {
        row(ui, "Next best", |ui| drop(ui.horizontal_wrapped(|ui| next_best(ui, view))));
    }
}

fn next_best(ui: &mut Ui, view: &mut View<'_>) {
    ui.spacing_mut().item_spacing.x = 4.0;
    for alternative in view.state.alternatives().unwrap_or_default() {
        let button = Button::new((&alternative.word, RichText::new(percent(alternative.probability)).weak()));
        if ui.add(button).on_hover_text(format!("Compare with: {}", alternative.translation)).clicked() {
            view.act(Action::CompareWith(alternative.translation.clone()));
        }
    }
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
        match state.contrast() {
            Some(Some(contrast)) => {
                let margin = ui.label(format!("A − B: {}", signed(contrast.margin(is_at_fork).now, 2)));
                margin.on_hover_text("The log-probability of the model's translation (A) minus that of this one (B)");
            }
            Some(None) => drop(ui.weak("the same")),
            None => {}
        }
    }
    if text_field(ui, &mut other, "Compare", "Type another translation to see which heads favour it").changed() {
        view.act(Action::CompareWith(other));
    }
}
