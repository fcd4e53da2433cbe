//! The left panel: a diagram of the model, the grid of its heads, a hint, and the mask.

mod cells;
mod diagram;
mod menus;
mod notice;
pub mod showing;
mod tooltip;

use egui::{Panel, Ui, Vec2};

use super::View;
use super::landmarks::Landmark;
use super::mask_bar::MaskBar;
use super::theme::figure_style;
use super::widgets::{centred_note, is_low};
use crate::analysis::figures::Grid;
use crate::app::{MeasuredOn, State};
use crate::engine::heads::HeadLayout;
use cells::Cells;
use diagram::Diagram;
use showing::Showing;
pub use tooltip::{interval_text, significance_text};

/// Left and right of a panel's contents, together, with its edge.
const SIDE_MARGINS: f32 = 26.0;
const WIDTH_FOR_ONE_HEAD: f32 = 176.0;
const WIDTH_IN_SMALL_WINDOW: f32 = 278.0;
const SMALL_WINDOW: f32 = 1000.0;
/// Of the menus, the hint and the mask bar together, and some to spare so that the rows are not at their lowest.
const CONTROLS_HEIGHT: f32 = 150.0;
/// A grid that needs more than this scrolls, rather than push the diagram out.
const HEIGHT_FOR_ANY_GRID: f32 = 300.0;

#[derive(Default)]
pub struct HeadsPanel {
    showing: Showing,
    cells: Cells,
    mask_bar: MaskBar,
    hides_diagram: bool,
}

impl HeadsPanel {
    /// The panel's share of a window of this `size`. A wide grid takes what the tab can spare.
    pub fn width(&self, state: &State, size: Vec2) -> f32 {
        if state.layout() == Some(HeadLayout::ONE_HEAD) {
            return WIDTH_FOR_ONE_HEAD;
        }
        let usual = if size.x < SMALL_WINDOW { WIDTH_IN_SMALL_WINDOW } else { (0.26 * size.x).clamp(320.0, 520.0) };
        let spare = (size.x - super::SMALLEST_DESK.x - SIDE_MARGINS).min(0.45 * size.x);
        usual.max(spare.min(self.cells.least_width + SIDE_MARGINS))
    }

    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, hint: &str) {
        self.showing.has_brief_key = is_low(ui);
        let Some(shown) = self.showing.update(view.state, ui.input(|input| input.time)) else {
            let note = if view.state.opening.is_some() { "Opening the model…" } else { "No model is open" };
            return centred_note(ui, note);
        };
        if let Some(seconds) = shown.changes_in {
            ui.ctx().request_repaint_after_secs(seconds);
        }
        ui.spacing_mut().item_spacing.y = if is_low(ui) { 3.0 } else { 5.0 };

        let top = ui.cursor().top();
        let is_opening = view.state.opening.is_some();
        let has_room = has_room_for_diagram(ui, &shown.grid);
        let diagram = (has_room && !self.hides_diagram).then(|| Diagram::place(ui, shown.grid.layout));
        menus::show(ui, view, &shown.grid, has_room.then_some(&mut self.hides_diagram));
        Panel::bottom("mask").frame(egui::Frame::NONE).show_separator_line(false).show(ui, |ui| {
            // The status bar has a sweep's progress, and its hint is needed meanwhile.
            let is_of_sweep = view.state.colouring().measured_on() == MeasuredOn::Sweep && !is_opening;
            notice::show(ui, hint, shown.progress.as_ref().filter(|_| !is_of_sweep));
            self.mask_bar.show(ui, view);
        });

        let rest = ui.available_rect_before_wrap();
        Landmark::Grid.note(ui, rest.with_min_y(top).with_max_y(rest.bottom() - 4.0));

        // The squares are still those of the model that is leaving.
        if is_opening {
            ui.disable();
        }
        let part = diagram.as_ref().and_then(|diagram| diagram.respond(ui, view));
        let surroundings = cells::Surroundings { pointed_part: part, has_diagram: diagram.is_some() };
        let spot = self.cells.show(ui, view, &shown, surroundings);
        if let Some(diagram) = diagram {
            diagram.show(ui, view.state, &shown.grid, part, spot);
        }
    }
}

fn has_room_for_diagram(ui: &Ui, grid: &Grid) -> bool {
    let for_grid = grid.least_size(&figure_style(ui)).y.min(HEIGHT_FOR_ANY_GRID);
    ui.available_height() >= Diagram::height(grid.layout, ui.available_width()) + for_grid + CONTROLS_HEIGHT
}
