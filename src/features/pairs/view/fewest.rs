//! The Fewest heads page: what the search found, beside random heads, and the button that applies it.

use egui::{Align, Label, Layout, Ui};

use super::waiting;
use crate::app::{Action, MaskAction, Seen};
use crate::common::wording::decimal;
use crate::engine::heads::Edit;
use crate::features::pairs::state::{PairsPage, Searched};
use crate::features::pairs::{Cost, Fewest};
use crate::gui::widgets::{centred_note, from_right, primary_button, strong};
use crate::gui::{View, chart};

pub fn show(ui: &mut Ui, view: &mut View<'_>, seen: &Seen<'_, Searched>) {
    let Some(Searched { fewest, chart, .. }) = seen.findings else {
        return waiting::for_findings(ui, view, PairsPage::Fewest, seen.stage);
    };
    if fewest.heads.is_empty() {
        return centred_note(ui, &fewest.summary());
    }
    from_right(ui, |ui| {
        apply_button(ui, view, fewest);
        let heads = Vec::from_iter(fewest.heads.iter().map(ToString::to_string)).join(", ");
        ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
            ui.add(Label::new(strong(heads)).truncate()).on_hover_text("The heads that the search found, in its order")
        });
    });
    ui.horizontal_wrapped(|ui| key_numbers(ui, fewest));
    if let Some(mask) = chart::show(ui, chart).and_then(|target| target.get()) {
        view.act(Action::Mask(MaskAction::Set(mask)));
    }
}

fn key_numbers(ui: &mut Ui, fewest: &Fewest) {
    let (Some(before), Some(after)) = (fewest.steps.first(), fewest.steps.last()) else { return };
    let change = |from: f64, to: f64| format!("{} → {}", decimal(from, 1), decimal(to, 1));
    let [_, random, _] = after.random_accuracies();
    let cost = match &fewest.cost {
        Cost::Pending => "…".to_owned(),
        Cost::Unknown(_) => "not known".to_owned(),
        Cost::Measured(cost) => change(cost.baseline, cost.baseline + cost.change.change),
    };
    let numbers = [
        (
            "Accuracy",
            change(before.held_out.accuracy, after.held_out.accuracy) + "%",
            "With these heads and without them, on the half of the pairs that the search never saw",
        ),
        ("Random heads", decimal(random, 1) + "%", "The same accuracy without as many heads, picked at random"),
        ("BLEU", cost, "The score of the open corpus's translations, with these heads and without them"),
    ];
    for (name, number, meaning) in numbers {
        ui.weak(name).on_hover_text(meaning);
        ui.add(Label::new(strong(number)).extend()).on_hover_text(meaning);
        ui.add_space(6.0);
    }
}

fn apply_button(ui: &mut Ui, view: &mut View<'_>, fewest: &Fewest) {
    let (mask, hint) = match fewest.ablation {
        Edit::Patch(_) => (
            fewest.basis.mask.with(fewest.heads.iter().copied(), &view.state.bare_edit()),
            "Mask these heads as the switch under the grid says. A patch needs a counterfactual, so no mask can hold one",
        ),
        _ => (fewest.mask(), "Make these heads the mask. Undo brings the old one back"),
    };
    let is_applied = mask == *view.state.mask.get();
    let button = primary_button(ui, if is_applied { "Applied" } else { "Apply" });
    if ui.add_enabled(!is_applied, button).on_hover_text(hint).clicked() {
        view.act(Action::Mask(MaskAction::Set(mask)));
    }
}
