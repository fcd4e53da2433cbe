//! The grid of heads. A click on a cell queues the actions that toggle and pin its head.

use std::collections::BTreeMap;

use egui::style::{ScrollAnimation, ScrollStyle};
use egui::{
    Button, ComboBox, CursorIcon, DragValue, Panel, Rect, Response, Role, ScrollArea, Sense, Stroke, StrokeKind, Ui,
    Vec2, WidgetInfo, vec2,
};

use super::View;
use super::canvas::Canvas;
use super::landmarks::Landmark;
use super::mask_bar::MaskBar;
use super::theme::{Palette, figure_style};
use super::widgets::{centred_note, faint, from_right, lasting_menu, strong};
use crate::analysis::figures::{Grid, GridOptions, GridSpot};
use crate::app::{Action, MaskAction, MeasuredOn, State};
use crate::common::wording::{decimal, signed};
use crate::data::metrics::bootstrap::Estimate;
use crate::engine::heads::{Ablation, Edit, HeadId, HeadLayout};

/// Left and right of a panel's contents, together, with its edge.
const SIDE_MARGINS: f32 = 26.0;

#[derive(Default)]
pub struct HeadsPanel {
    canvas: Canvas<CanvasKey>,
    mask_bar: MaskBar,
    earlier: Option<EarlierColours>,
    hovered: Option<HeadId>,
    /// The pinned head that was last scrolled into view, and the size of that view.
    revealed: Option<(HeadId, Vec2)>,
    least_width: f32,
}

#[derive(PartialEq)]
struct CanvasKey {
    grid: Grid,
    /// The part of its room that shows, if it scrolls under its numbers.
    in_view: Option<Rect>,
}

/// The colours last seen, which stay up after a click until the new ones are measured.
struct EarlierColours {
    layout: HeadLayout,
    colouring: &'static str,
    switch: Ablation,
    strengths: BTreeMap<HeadId, f32>,
}

impl HeadsPanel {
    /// The panel's share of a window of this `size`. A wide grid takes what the tab can spare.
    pub fn width(&self, _state: &State, size: Vec2) -> f32 {
        let usual = (0.26 * size.x).clamp(290.0, 560.0);
        let spare = (size.x - super::SMALLEST_DESK.x - SIDE_MARGINS).min(0.45 * size.x);
        usual.max(spare.min(self.least_width + SIDE_MARGINS))
    }

    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, hint: &str) {
        let Some(mut grid) = view.state.grid().and_then(|grid| grid.figure.into_picture::<Grid>()) else {
            let note = if view.state.opening.is_some() { "Opening the model…" } else { "No model is open" };
            return centred_note(ui, note);
        };
        // A sweep's figure shows the mask that it was made under, and the window the current one.
        if let Some(setup) = view.state.setup() {
            grid.mask = setup.model.with_removed(view.state.mask.get());
        }
        colouring_row(ui, view, &grid);
        ui.label(faint(hint));
        Panel::bottom("mask")
            .frame(egui::Frame::NONE)
            .show_separator_line(false)
            .show(ui, |ui| self.mask_bar.show(ui, view));

        self.carry_colours_over(view.state, &mut grid);

        self.show_scrolling(ui, view, &grid);
    }

    fn show_scrolling(&mut self, ui: &mut Ui, view: &mut View<'_>, grid: &Grid) {
        let style = figure_style(ui);
        let least = grid.least_size(&style);
        let available = ui.available_size() - vec2(0.0, 4.0);
        let is_scrolled = grid.is_large() && (least.x > available.x || least.y > available.y);
        let mut bar = ScrollStyle { foreground_color: true, ..ScrollStyle::solid() };
        // The numbers and the key stand at the edges, where they must not fade.
        bar.fade.strength = 0.0;
        self.least_width = least.x + bar.allocated_width();
        if is_scrolled {
            // A bar that floats would hide both the last cells and that there are more.
            ui.spacing_mut().scroll = bar;
        }
        ScrollArea::new([is_scrolled, true]).auto_shrink(false).show_viewport(ui, |ui, viewport| {
            let height = if is_scrolled { viewport.height() - 4.0 } else { available.y };
            let (_, room) = ui.allocate_space(vec2(ui.available_width(), height).max(least));
            let pinned = view.state.pinned.map(|head| (head, viewport.size().round()));
            if std::mem::replace(&mut self.revealed, pinned) != pinned
                && is_scrolled
                && let Some(place) = pinned.and_then(|(head, _)| grid.room_to_show(head, room, &style))
            {
                ui.scroll_to_rect_animation(place, None, ScrollAnimation::none());
            }
            let in_view = is_scrolled.then(|| viewport.translate(room.min.to_vec2()));
            self.show_grid(ui, view, room, in_view, grid);
        });
    }

    fn carry_colours_over(&mut self, state: &State, grid: &mut Grid) {
        let (layout, colouring, switch) = (grid.layout, state.colouring().name(), state.switch);
        let follows_sentence = state.colouring().measured_on() != MeasuredOn::Sweep
            && state.question().is_some()
            && state.refusal().is_none();
        self.earlier.take_if(|earlier| {
            !follows_sentence || (earlier.layout, earlier.colouring, earlier.switch) != (layout, colouring, switch)
        });
        let earlier =
            self.earlier.get_or_insert(EarlierColours { layout, colouring, switch, strengths: BTreeMap::new() });
        let scale = grid.scale();
        earlier.strengths.extend(
            grid.values.iter().chain(&grid.approximations).map(|(&head, &value)| (head, scale.strength(value))),
        );
        grid.earlier.clone_from(&earlier.strengths);
    }

    fn show_grid(&mut self, ui: &Ui, view: &mut View<'_>, room: Rect, in_view: Option<Rect>, grid: &Grid) {
        let key = CanvasKey { grid: grid.clone(), in_view };
        let drawn = self.canvas.show(ui, room, key, |key, scene, room| key.grid.draw_in_view(scene, room, key.in_view));
        let palette = Palette::of(ui);
        Landmark::Grid.note(ui, drawn.spots::<GridSpot>().map(|(rect, _)| rect).fold(Rect::NOTHING, Rect::union));
        let mut hovered = None;
        for (rect, spot) in drawn.spots() {
            let (name, heads): (_, Vec<_>) = match spot {
                GridSpot::Head(head) => (head.to_string(), vec![head]),
                GridSpot::Layer(layer) => (format!("layer {layer}"), grid.layout.heads_of(layer).collect()),
                GridSpot::Column(column) => {
                    (format!("column {column}"), grid.layout.heads().filter(|head| head.index == column).collect())
                }
            };
            let is_masked = heads.iter().all(|&head| grid.mask.contains(head));
            let response =
                ui.interact(rect, ui.scope_id().with(spot), Sense::CLICK).on_hover_cursor(CursorIcon::PointingHand);
            response.widget_info(|| WidgetInfo::selected(Role::CheckBox, true, is_masked, &name));
            let verb = if is_masked { "Unmask" } else { "Mask" };
            if response.hovered() {
                ui.painter().rect_stroke(rect, 3.0, Stroke::new(1.5, palette.faint_ink), StrokeKind::Middle);
            }
            if let GridSpot::Head(head) = spot {
                hovered = hovered.or(response.hovered().then_some(head));
                respond_to_head(response, view, grid, head);
            } else if response.on_hover_text(format!("{verb} all of {name}")).clicked() {
                view.act(Action::Mask(MaskAction::Toggle(heads)));
            }
        }
        if let Some(rect) = view.state.pinned.and_then(|head| drawn.place_of(GridSpot::Head(head))) {
            Landmark::PinnedHead.note(ui, rect);
            ui.painter().rect_stroke(rect, 3.0, Stroke::new(2.0, palette.accent), StrokeKind::Outside);
        }
        if std::mem::replace(&mut self.hovered, hovered) != hovered {
            view.act(Action::Preview(hovered));
        }
    }
}

fn respond_to_head(response: Response, view: &mut View<'_>, grid: &Grid, head: HeadId) {
    if response.clicked() && !response.ctx.input(|input| input.modifiers.shift) {
        view.act(Action::Mask(MaskAction::Toggle(vec![head])));
    }
    if response.clicked() || response.secondary_clicked() {
        view.act(Action::Pin(head));
    }
    response.on_hover_ui(|ui| {
        let edit = grid.mask.get(head);
        ui.spacing_mut().item_spacing.y = 3.0;
        ui.label(strong(edit.map_or_else(|| head.to_string(), |edit| format!("{head}, {}", described(edit)))));
        if let Some(&value) = grid.values.get(&head) {
            ui.label(format!("{}: {}", grid.unit, signed(value, grid.scale().places() + 1)));
        }
        if let Some(&value) = grid.approximations.get(&head) {
            ui.label(format!("{}: about {}", grid.unit, signed(value, grid.scale().places() + 1)));
            let is_refined = view.state.colouring().measured_on() == MeasuredOn::Sentence;
            let outlook = if is_refined { " The exact value is on its way." } else { "" };
            ui.label(format!("This is an estimate from the gradient.{outlook}"));
        }
        if grid.unmeasured.contains(&head) {
            ui.label("Not measured, since it is not on the shortlist.");
        }
        if let Some(estimate) = grid.estimates.get(&head) {
            let test = grid.dots.as_ref().map(|_| format!("; {}", significance_text(estimate))).unwrap_or_default();
            ui.label(interval_text(estimate, grid.scale().places() + 1) + &test);
        }
        if let Some(text) = view.state.translation_if_toggled(head) {
            let toggling = match (edit, view.state.switch) {
                (Some(_), _) => "Restoring it",
                (None, Ablation::Mean) => "Replacing it by its mean",
                (None, _) => "Masking it",
            };
            ui.label(format!("{toggling} gives this sentence as: {text}"));
        }
        ui.label(faint("Click to toggle, right-click to pin"));
    });
}

fn described(edit: &Edit) -> String {
    match edit {
        Edit::Zero => "masked with zeros".to_owned(),
        Edit::Scale(_) => format!("scaled by {edit}"),
        Edit::Mean(_) => "masked with its mean".to_owned(),
        Edit::Patch(_) => "patched".to_owned(),
    }
}

fn colouring_row(ui: &mut Ui, view: &mut View<'_>, grid: &Grid) {
    let state = view.state;
    let current = state.colouring();
    from_right(ui, |ui| {
        lasting_menu(ui, "Options", |ui| {
            let options = edited_options(ui, grid);
            if options != state.grid_options {
                view.act(Action::SetGridOptions(options));
            }
        });
        let menu = ComboBox::from_id_salt("colouring").selected_text(current.name()).truncate().height(520.0);
        let menu = menu.width(ui.available_width()).show_ui(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 2.0;
            for colouring in state.colourings().into_iter().filter(|colouring| colouring.is_listed(state)) {
                if colouring.begins_group() {
                    ui.separator();
                }
                let item = ui.add_enabled(
                    colouring.is_offered(state),
                    Button::selectable(state.is_coloured_by(&*colouring), colouring.name()),
                );
                if item.on_hover_text(colouring.explanation()).on_disabled_hover_text(colouring.explanation()).clicked()
                {
                    view.act(Action::ColourBy(colouring));
                }
            }
        });
        menu.response.accessible_name("Colour by").on_hover_text(current.explanation());
    });
}

fn edited_options(ui: &mut Ui, grid: &Grid) -> GridOptions {
    let mut options = grid.options;
    ui.checkbox(&mut options.prints_values, "Print the values");
    ui.checkbox(&mut options.numbers_rows, format!("Number the rows 0 to {}", grid.layout.layers().count() - 1));
    ui.horizontal(|ui| {
        let mut is_fixed = options.limit.is_some();
        let mut limit = grid.scale().limit;
        ui.checkbox(&mut is_fixed, "Fix the colour range at");
        ui.add_enabled(is_fixed, DragValue::new(&mut limit).range(1e-4..=1e4).speed(0.02))
            .accessible_name("Colour range");
        options.limit = is_fixed.then_some(limit);
    });
    options
}

pub fn interval_text(estimate: &Estimate, places: usize) -> String {
    format!("95% interval {} to {}", signed(estimate.low, places), signed(estimate.high, places))
}

pub fn significance_text(estimate: &Estimate) -> String {
    let verdict = if estimate.is_significant() { "significant" } else { "within noise" };
    format!("{verdict}, corrected p = {}", decimal(estimate.corrected_p, 3))
}
