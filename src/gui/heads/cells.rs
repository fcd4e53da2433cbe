//! The grid itself. A click on a cell queues the actions that toggle and pin its head.

use egui::style::{ScrollAnimation, ScrollStyle};
use egui::{CursorIcon, Rect, Response, Role, ScrollArea, Sense, Stroke, StrokeKind, Ui, Vec2, WidgetInfo, vec2};

use super::diagram::Part;
use super::showing::Shown;
use super::tooltip;
use crate::analysis::figures::{Grid, GridSpot};
use crate::app::{Action, MaskAction};
use crate::engine::heads::{HeadId, HeadLayout};
use crate::gui::View;
use crate::gui::canvas::{Canvas, Drawn};
use crate::gui::landmarks::Landmark;
use crate::gui::theme::{Palette, figure_style};

/// A grid that is wider than its room by no more than this shows whole.
const UNSEEN_OVERHANG: f32 = 3.0;

#[derive(Default)]
pub struct Cells {
    canvas: Canvas<CanvasKey>,
    hovered: Option<HeadId>,
    /// The pinned head that was last scrolled into view, and the size of that view.
    revealed: Option<(HeadId, Vec2)>,
    /// With less, it scrolls sideways.
    pub least_width: f32,
}

#[derive(PartialEq)]
struct CanvasKey {
    grid: Grid,
    /// The part of its room that shows, if it scrolls under its numbers.
    in_view: Option<Rect>,
}

/// How the diagram bears on the grid.
#[derive(Clone, Copy)]
pub struct Surroundings {
    pub pointed_part: Option<Part>,
    /// Without it, a head's tooltip has one.
    pub has_diagram: bool,
}

impl Cells {
    /// Returns what is pointed at.
    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, shown: &Shown, around: Surroundings) -> Option<GridSpot> {
        let grid = &shown.grid;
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
            ui.visuals_mut().widgets.inactive.fg_stroke.color = Palette::of(ui).faint_ink;
        }
        let scrolls_sideways = is_scrolled && self.least_width > available.x + UNSEEN_OVERHANG;
        let area = ScrollArea::new([scrolls_sideways, true]).auto_shrink(false).show_viewport(ui, |ui, viewport| {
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
            let key = CanvasKey { grid: grid.clone(), in_view };
            let drawn =
                self.canvas.show(ui, room, key, |key, scene, room| key.grid.draw_in_view(scene, room, key.in_view));
            let pointed = respond(ui, view, drawn, shown, around.has_diagram);
            highlight(ui, drawn, grid.layout, view.state.pinned, around.pointed_part);
            pointed
        });
        let hovered = if let Some(GridSpot::Head(head)) = area.inner { Some(head) } else { None };
        if std::mem::replace(&mut self.hovered, hovered) != hovered {
            view.act(Action::Preview(hovered));
        }
        area.inner
    }
}

/// Returns what is pointed at.
fn respond(ui: &Ui, view: &mut View<'_>, drawn: &Drawn, shown: &Shown, has_diagram: bool) -> Option<GridSpot> {
    let Grid { layout, mask, .. } = &shown.grid;
    let mut pointed = None;
    for (rect, spot) in drawn.spots() {
        let (name, heads): (_, Vec<_>) = match spot {
            GridSpot::Head(head) => (head.to_string(), vec![head]),
            GridSpot::Layer(layer) => (format!("layer {layer}"), layout.heads_of(layer).collect()),
            GridSpot::Column(column) => {
                (format!("column {column}"), layout.heads().filter(|head| head.index == column).collect())
            }
        };
        let is_masked = heads.iter().all(|&head| mask.contains(head));
        let response =
            ui.interact(rect, ui.scope_id().with(spot), Sense::CLICK).on_hover_cursor(CursorIcon::PointingHand);
        response.widget_info(|| WidgetInfo::selected(Role::CheckBox, true, is_masked, &name));
        if response.hovered() {
            pointed = Some(spot);
            ui.painter().rect_stroke(rect, 3.0, Stroke::new(1.5, Palette::of(ui).faint_ink), StrokeKind::Middle);
        }
        let line = match spot {
            GridSpot::Head(head) => {
                respond_to_head(&response, view, head);
                response.on_hover_ui(|ui| tooltip::show(ui, view.state, shown, head, has_diagram));
                continue;
            }
            GridSpot::Layer(_) => "every head of this layer".to_owned(),
            GridSpot::Column(column) => format!("head {column} of every layer"),
        };
        let verb = if is_masked { "restore" } else { "mask" };
        if response.on_hover_text(format!("Click to {verb} {line}")).clicked() {
            view.act(Action::Mask(MaskAction::Toggle(heads)));
        }
    }
    pointed
}

fn respond_to_head(response: &Response, view: &mut View<'_>, head: HeadId) {
    if response.clicked() && !response.ctx.input(|input| input.modifiers.shift) {
        view.act(Action::Mask(MaskAction::Toggle(vec![head])));
    }
    if response.clicked() || response.secondary_clicked() {
        view.act(Action::Pin(head));
    }
}

/// Rings the pinned head, or else lights the rows of the `part` of the diagram that is pointed at.
fn highlight(ui: &Ui, drawn: &Drawn, layout: HeadLayout, pinned: Option<HeadId>, part: Option<Part>) {
    let palette = Palette::of(ui);
    let painter = ui.painter();
    let mut lit = Rect::NOTHING;
    if let Some(part) = part {
        for (rect, spot) in drawn.spots() {
            match spot {
                GridSpot::Head(head) if part.concerns(head.layer, layout) => lit = lit.union(rect),
                GridSpot::Head(_) => {
                    painter.rect_filled(rect, 0.0, palette.card.gamma_multiply(0.8));
                }
                GridSpot::Layer(_) | GridSpot::Column(_) => {}
            }
        }
    } else if let Some(rect) = pinned.and_then(|head| drawn.place_of(GridSpot::Head(head))) {
        Landmark::PinnedHead.note(ui, rect);
        lit = rect;
    }
    if lit.is_positive() {
        painter.rect_stroke(lit.expand(1.5), 4.0, Stroke::new(2.0, palette.ink), StrokeKind::Inside);
    }
}
