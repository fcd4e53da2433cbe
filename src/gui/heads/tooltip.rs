//! What is said of a head that is pointed at.

use egui::Ui;

use super::diagram;
use super::showing::Shown;
use crate::analysis::figures::Grid;
use crate::app::{MeasuredOn, State, TourStep};
use crate::common::wording::{decimal, excerpt, signed};
use crate::data::metrics::bootstrap::Estimate;
use crate::engine::heads::{Ablation, Edit, HeadId};
use crate::gui::widgets::{faint, is_low, strong};

const WIDTH: f32 = 310.0;
const BRIEF_WIDTH: f32 = 250.0;

pub fn show(ui: &mut Ui, state: &State, shown: &Shown, head: HeadId, has_diagram: bool) {
    let grid = &shown.measured;
    // In a low window, the diagram would hide the picture that pointing brings up.
    let is_diagram_wanted = state.tour == Some(TourStep::Heads) || ui.input(|input| input.modifiers.shift);
    let is_brief = is_low(ui) && !is_diagram_wanted;
    ui.set_max_width(if is_brief { BRIEF_WIDTH } else { WIDTH });
    ui.spacing_mut().item_spacing.y = 3.0;
    if !has_diagram && !is_brief {
        diagram::show_for_head(ui, state, &shown.grid, head, WIDTH);
    }
    let is_removed = state.setup().is_some_and(|setup| setup.model.network.removed.contains(head));
    let edit = grid.mask.get(head);
    ui.label(strong(match edit {
        _ if is_removed => format!("{head} was removed for good, by pruning"),
        Some(edit) => format!("{head} {}", described(edit)),
        None => format!("{head} is on"),
    }));
    if is_removed {
        return;
    }

    let toggling = match (edit, state.switch) {
        (Some(_), _) => "Restoring it",
        (None, Ablation::Mean) => "Replacing it by its average",
        (None, _) => "Masking it",
    };
    if let Some(text) = state.translation_if_toggled(head) {
        ui.label(format!("{toggling} changes the text to {}", excerpt(&text)));
    } else if state.toggles().is_some_and(|toggles| toggles.translations.contains_key(&head)) {
        ui.label(format!("{toggling} leaves the text as it is."));
    }
    if let Some(consequence) = grid.value_or_estimate(head).and_then(|value| state.colouring().consequence(value)) {
        let doubt = if grid.approximations.contains_key(&head) { ", by a quick estimate" } else { "" };
        ui.label(format!("{toggling} {consequence}{doubt}."));
    }
    show_value(ui, state, shown, head);
    let verb = if edit.is_some() { "restore" } else { "mask" };
    let more = if is_brief && !has_diagram { "Hold Shift for its diagram" } else { "Right-click to only look at it" };
    ui.label(faint(format!("Click to {verb} it. {more}.")));
}

fn show_value(ui: &mut Ui, state: &State, shown: &Shown, head: HeadId) {
    let grid = &shown.measured;
    let Grid { unit, values, approximations, .. } = grid;
    let places = grid.scale().places() + 1;
    let number = |value| if grid.scale().is_diverging { signed(value, places) } else { decimal(value, places) };
    let is_of_sentence = state.colouring().measured_on() == MeasuredOn::Sentence;
    if let Some(&value) = values.get(&head) {
        let text = format!("{unit}: {}", number(value));
        // There, the sentence above has said it in words.
        ui.label(if is_of_sentence { faint(text) } else { text.into() });
    } else if let Some(&value) = approximations.get(&head) {
        let outlook = if is_of_sentence { "The exact value is on its way" } else { "This is a quick estimate" };
        ui.label(faint(format!("{unit}: about {}. {outlook}.", number(value))));
    } else if grid.unmeasured.contains(&head) {
        ui.label("Not measured, since it was unlikely to be among the most important.");
    } else if shown.progress.is_some() {
        ui.label("Not measured yet.");
    } else {
        ui.label("These colours have no value for this head.");
    }
    if let Some(estimate) = grid.estimates.get(&head) {
        let test = grid.dots.as_ref().map(|_| format!("; {}", significance_text(estimate)));
        if test.is_some() {
            ui.label(match estimate.is_significant() {
                true => "That is too much to be put down to the choice of sentences.",
                false => "That could be due to the choice of sentences.",
            });
        }
        ui.label(faint(interval_text(estimate, places) + &test.unwrap_or_default()));
    }
}

fn described(edit: &Edit) -> String {
    match edit {
        Edit::Zero => "is masked: it is switched off".to_owned(),
        Edit::Scale(_) => format!("is scaled by {edit}"),
        Edit::Mean(_) => "is masked: it gives its average".to_owned(),
        Edit::Patch(_) => "is patched".to_owned(),
    }
}

pub fn interval_text(estimate: &Estimate, places: usize) -> String {
    format!("95% interval {} to {}", signed(estimate.low, places), signed(estimate.high, places))
}

pub fn significance_text(estimate: &Estimate) -> String {
    let verdict = if estimate.is_significant() { "significant" } else { "within noise" };
    format!("{verdict}, corrected p = {}", decimal(estimate.corrected_p, 3))
}
