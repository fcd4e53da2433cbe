//! Tooltips that say what a label, a term or a colour scale means.

use egui::{Response, Sense, Ui, Vec2};

use super::widgets::strong;
use crate::common::terms::{self, Term};
use crate::plot::Scene;

/// More would bury the label that they explain.
const MOST_TERMS: usize = 3;

/// Pointing at the widget explains the terms in `label`.
pub fn with_terms(response: Response, label: &str) -> Response {
    let terms = if response.hovered() { terms::in_label(label) } else { Vec::new() };
    if terms.is_empty() { response } else { response.on_hover_ui(|ui| show_terms(ui, &terms)) }
}

/// Explains the part of a picture that is under the pointer. The picture is painted `shift` from where it was laid out.
pub fn scene(ui: &Ui, scene: &Scene, shift: Vec2) {
    let Some(pointer) = ui.ctx().pointer_hover_pos().filter(|&at| ui.clip_rect().contains(at)) else { return };
    let pointer = pointer - shift;
    // Measuring a label is slow, so only those on the pointer's line are.
    let mut near = scene.labels().filter(|(at, label)| {
        let across = if label.reads_upward { at.x - pointer.x } else { at.y - pointer.y };
        across.abs() <= label.size / 2.0
    });
    let label = near.find(|(at, label)| label.bounds(*at).contains(pointer));
    let terms = label.map(|(_, label)| terms::in_label(&label.text)).unwrap_or_default();
    let note = scene.explanations().find(|(rect, _)| rect.contains(pointer));
    let of_label = label.filter(|_| !terms.is_empty()).map(|(at, label)| label.bounds(at));
    let Some(rect) = note.map(|(rect, _)| rect).or(of_label) else { return };

    let id = ui.scope_id().with(("explained", rect.min.x.to_bits(), rect.min.y.to_bits()));
    ui.interact(rect.translate(shift), id, Sense::HOVER).on_hover_ui(|ui| {
        if let Some((_, text)) = note {
            ui.label(text);
        }
        show_terms(ui, &terms);
    });
}

fn show_terms(ui: &mut Ui, terms: &[&Term]) {
    ui.spacing_mut().item_spacing.y = 2.0;
    // The manual has the plainest terms first, which need explaining least.
    for term in terms.iter().rev().take(MOST_TERMS) {
        ui.label(strong(term.names[0]));
        ui.label(term.meaning);
        ui.add_space(3.0);
    }
}
