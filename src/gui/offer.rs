//! What stands in for a result that is not there yet: what it will give, a sketch of it, and the way to get it.

use std::time::Duration;

use egui::{Align, Label, Layout, ProgressBar, Rect, RichText, Sense, Ui, UiBuilder, vec2};

use super::explaining::with_terms;
pub use super::sketch::Sketch;
use super::theme::{Palette, font};
use super::widgets::{faint, primary_button};
use crate::analysis::run_context::Progress;
use crate::common::wording::{as_sentence, duration, out_of, rough_duration};

const WIDEST: f32 = 620.0;
/// In less room than this the sketch stands above the text, or is left out if there is no height for it.
const WIDTH_FOR_BOTH: f32 = 440.0;
const SKETCH_SHARE: f32 = 0.34;
const SKETCH_ASPECT: f32 = 0.7;
const SKETCH_ABOVE: egui::Vec2 = vec2(160.0, 112.0);
/// About what the title, the text and the button take.
const TEXT_HEIGHT: f32 = 150.0;
const GAP: f32 = 18.0;

#[derive(Clone, Copy)]
pub struct Offer<'a> {
    pub title: &'a str,
    /// A plain sentence or two on what the work will show.
    pub gives: &'a str,
    pub sketch: Sketch,
}

impl Offer<'_> {
    /// Work that waits to be asked for. `time` is from `State::expected_time`. True if `button` is clicked.
    pub fn ask(&self, ui: &mut Ui, button: &str, time: Option<Duration>) -> bool {
        self.show(ui, |ui| start_button(ui, button, time))
    }

    /// Work that is under way. True if the user cancels it.
    pub fn running(&self, ui: &mut Ui, progress: Option<&Progress>) -> bool {
        self.show(ui, |ui| {
            let share = progress.and_then(Progress::share).unwrap_or(0.0);
            let bar = ProgressBar::new(share).desired_height(6.0).fill(Palette::of(ui).accent);
            ui.add(bar).accessible_name("Progress");
            ui.add(Label::new(faint(progress_text(progress))).wrap());
            let cancel = ui.button("Cancel").accessible_name(format!("Cancel: {}", self.title));
            cancel.on_hover_text("Stop this work. It will not start again until you ask").clicked()
        })
    }

    /// Work that cannot be done, with the reason and the buttons that help.
    pub fn blocked(&self, ui: &mut Ui, obstacle: &str, remedies: impl FnOnce(&mut Ui)) {
        self.show(ui, |ui| {
            let text = RichText::new(as_sentence(obstacle)).color(Palette::of(ui).warning);
            with_terms(ui.add(Label::new(text).wrap()), obstacle);
            ui.horizontal_wrapped(remedies);
        });
    }

    /// The panel, with `foot` under its text.
    pub fn show<R>(&self, ui: &mut Ui, foot: impl FnOnce(&mut Ui) -> R) -> R {
        let (sketch, text) = arrange(ui.available_rect_before_wrap());
        if let Some(rect) = sketch {
            self.sketch.paint(ui, rect);
            let response = ui.interact(rect, ui.scope_id().with(("sketch", self.title)), Sense::HOVER);
            response.on_hover_text("Only a sketch of the kind of picture that you will get. It holds no data");
        }
        let column = UiBuilder::new().max_rect(text).layout(Layout::top_down(Align::Min));
        let contents = |ui: &mut Ui| {
            ui.spacing_mut().item_spacing.y = 7.0;
            with_terms(ui.add(Label::new(RichText::new(self.title).font(font(15.5, true))).wrap()), self.title);
            with_terms(ui.add(Label::new(self.gives).wrap()), self.gives);
            foot(ui)
        };
        ui.scope_builder(column, contents).inner
    }
}

/// The button that starts long work, and how long that takes. True if it is clicked.
pub fn start_button(ui: &mut Ui, name: &str, time: Option<Duration>) -> bool {
    let row = |ui: &mut Ui| {
        let button = ui.add(primary_button(ui, name));
        let text = time.map_or("Timing this computer…".to_owned(), |time| format!("Takes {}", rough_duration(time)));
        ui.add(Label::new(RichText::new(text).weak()).extend()).on_hover_text(
            "Estimated from how fast this computer has translated the corpus. Work that it has done before takes less",
        );
        button.on_hover_text("It runs in the background, so you can go on working, and you can cancel it").clicked()
    };
    ui.horizontal_wrapped(row).inner
}

fn progress_text(progress: Option<&Progress>) -> String {
    let Some(Progress { stage, done, total, time_left }) = progress else { return "Starting".to_owned() };
    let count = if *total > 0 { format!(": {}", out_of(*done, *total)) } else { String::new() };
    let left = time_left.map(|time| format!(" · {} left", duration(time))).unwrap_or_default();
    format!("{stage}{count}{left}")
}

/// Where the sketch and the text go: together, a little above the middle of the room.
fn arrange(room: Rect) -> (Option<Rect>, Rect) {
    let width = room.width().min(WIDEST);
    let panel_of = |height: f32| {
        let top = room.top() + 0.35 * (room.height() - height).max(0.0);
        Rect::from_center_size(room.center(), vec2(width, room.height())).with_min_y(top.round())
    };
    if width >= WIDTH_FOR_BOTH {
        let panel = panel_of(TEXT_HEIGHT);
        let size = SKETCH_SHARE * width * vec2(1.0, SKETCH_ASPECT);
        let sketch = Rect::from_min_size(panel.min, size.min(panel.size()));
        (Some(sketch), panel.with_min_x(sketch.right() + GAP))
    } else if room.height() >= SKETCH_ABOVE.y + 2.0 * GAP + TEXT_HEIGHT {
        let panel = panel_of(SKETCH_ABOVE.y + 2.0 * GAP + TEXT_HEIGHT);
        let sketch = Rect::from_min_size(panel.min, SKETCH_ABOVE);
        (Some(sketch), panel.with_min_y(sketch.bottom() + GAP))
    } else {
        (None, panel_of(TEXT_HEIGHT + GAP))
    }
}
