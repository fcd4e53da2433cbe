//! The switch that says what masking does to a head, and the slider that scales the pinned one.

use egui::{Align, Label, Layout, RichText, Slider, SliderClamping, Ui, vec2};

use super::View;
use super::widgets::{choice, from_right};
use crate::app::{Action, MaskAction, State};
use crate::common::wording::counted;
use crate::engine::heads::{Ablation, Edit, HeadId};

const GREATEST_FACTOR: f32 = 2.0;
const FACTOR_STEP: f64 = 0.05;
const FACTOR_WIDTH: f32 = 40.0;
const NAME_WIDTH: f32 = 108.0;

pub fn switch(ui: &mut Ui, view: &mut View<'_>) {
    let of_mean = format!(
        "A click or a sweep replaces a head's output by its average over {}. \
         The model keeps what the head always adds, and loses what it says about this sentence",
        rows_of_means(view.state)
    );
    let values = [
        (Ablation::Zero, "Zero", "A click or a sweep switches a head off: its output becomes zero"),
        (Ablation::Mean, "Mean", of_mean.as_str()),
    ];
    ui.horizontal(|ui| {
        name(ui, "Mask heads with", "What a click and a sweep do to a head. Heads that are masked stay as they are");
        if view.state.model.is_none() {
            ui.disable();
        }
        let mut chosen = view.state.switch;
        if choice(ui, &mut chosen, &values) {
            view.act(Action::SetAblation(chosen));
        }
    });
}

fn rows_of_means(state: &State) -> String {
    match (state.means(), &state.mean_corpus) {
        (Some(means), _) => format!("{} of {}", counted(means.origin.rows, "row"), means.origin.name),
        (None, Some(source)) => source.name(),
        (None, None) => "the first rows of the corpus".to_owned(),
    }
}

/// Both rows begin with one, so that their controls line up.
fn name(ui: &mut Ui, text: &str, explanation: &str) {
    let size = vec2(NAME_WIDTH, ui.spacing().interact_size.y);
    ui.allocate_ui_with_layout(size, Layout::left_to_right(Align::Center), |ui| {
        ui.set_min_size(size);
        ui.add(Label::new(RichText::new(text).weak()).truncate()).on_hover_text(explanation);
    });
}

#[derive(Default)]
pub struct ScaleSlider {
    drag: Option<Drag>,
}

/// The handle runs ahead of the mask. A new factor would cancel the translation of the last, so it waits for that.
struct Drag {
    head: HeadId,
    /// Where the handle is, if the mask has not been told yet.
    unsent: Option<f32>,
}

impl ScaleSlider {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let state = view.state;
        let (Some(head), Some(setup)) = (state.pinned, state.setup()) else { return };
        let is_removed = setup.model.network.removed.contains(head);
        let in_mask = if is_removed { Some(0.0) } else { factor_of(state.mask.get().get(head)) };
        let shown = self.drag.as_ref().and_then(|drag| drag.unsent).or(in_mask);
        let explanation = "Turns the pinned head up or down: 0 switches it off, and 1 leaves it as it is. \
                           Right-click a head to pin it";
        let mut factor = shown.unwrap_or(0.0);
        let row = ui.horizontal(|ui| {
            name(ui, &format!("Scale {head}"), explanation);
            from_right(ui, |ui| {
                let text = shown.map_or("mean".to_owned(), |factor| format!("×{factor:.2}"));
                ui.add_sized(vec2(FACTOR_WIDTH, ui.available_height()), Label::new(text).truncate());
                ui.spacing_mut().slider_width = ui.available_width();
                let slider = Slider::new(&mut factor, 0.0..=GREATEST_FACTOR).show_value(false).trailing_fill(true);
                // A typed factor may lie beyond the slider's ends.
                ui.add_enabled(!is_removed, slider.clamping(SliderClamping::Edits).step_by(FACTOR_STEP))
            })
        });
        let slider = row.inner.accessible_name("Scale").on_hover_text(explanation);
        let slider = slider.on_disabled_hover_text("This head was removed by pruning");
        if slider.changed() {
            self.drag.get_or_insert(Drag { head, unsent: None }).unsent = Some(factor);
        }
        self.send(view, slider.is_pointer_button_down_on());
    }

    fn send(&mut self, view: &mut View<'_>, is_held: bool) {
        let Some(drag) = &mut self.drag else { return };
        if let Some(factor) = drag.unsent.take_if(|_| !is_held || !view.state.is_translating()) {
            view.act(Action::Mask(MaskAction::Scale(drag.head, factor)));
        }
        if !is_held {
            self.drag = None;
            view.act(Action::Mask(MaskAction::EndScaling));
        }
    }
}

/// `None` for an edit that is no multiple of the head's output.
fn factor_of(edit: Option<&Edit>) -> Option<f32> {
    match edit {
        None => Some(1.0),
        Some(Edit::Zero) => Some(0.0),
        Some(Edit::Scale(factor)) => Some(factor.get()),
        Some(Edit::Mean(_) | Edit::Patch(_)) => None,
    }
}
