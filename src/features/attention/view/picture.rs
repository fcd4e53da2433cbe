//! Attention that can be zoomed and pointed at.

use std::ops::Range;
use std::sync::Arc;

use egui::{
    Align, Button, CursorIcon, Layout, Pos2, Rect, Response, Role, Sense, Stroke, StrokeKind, Ui, UiBuilder, Vec2,
    WidgetInfo, vec2,
};

use super::glow;
use crate::analysis::attention::{Axis, HeadMap};
use crate::analysis::figures::{MapSpot, Maps, MapsForm, Viewport};
use crate::app::Action;
use crate::common::by_address::ByAddress;
use crate::common::wording::decimal;
use crate::engine::heads::HeadId;
use crate::features::attention::Attention;
use crate::gui::View;
use crate::gui::canvas::{Canvas, Drawn};
use crate::gui::landmarks::Landmark;
use crate::gui::theme::{Palette, figure_style};
use crate::gui::widgets::{faint, strong};
use crate::plot::Figure;

/// The light lies over the labels, which have to show through it.
const LIGHT_OPACITY: f32 = 0.6;

#[derive(Default)]
pub struct Picture {
    canvas: Canvas<CanvasKey>,
    viewport: Viewport,
    /// The axes that the zoom was chosen on.
    zoomed_on: Option<[Arc<Axis>; 2]>,
    pointed: Option<Row>,
}

/// A row of one of a picture's heatmaps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Row {
    pub map: usize,
    pub query: usize,
}

/// Where the cells of one map are drawn, and which of them the zoom leaves.
pub struct CellsInView {
    pub area: Rect,
    pub rows: Range<usize>,
    pub columns: Range<usize>,
}

#[derive(PartialEq)]
struct CanvasKey {
    figure: ByAddress<Figure>,
    viewport: Viewport,
}

impl Picture {
    /// Returns the cells of a picture that has one map.
    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, figure: &Arc<Figure>) -> Option<CellsInView> {
        self.show_lit(ui, view, figure, None)
    }

    /// The row whose cells or label lay under the pointer when it was last shown.
    pub fn pointed_row(&self) -> Option<Row> {
        self.pointed
    }

    /// The same, with a row that is pointed at `elsewhere` standing out.
    pub fn show_lit(
        &mut self,
        ui: &mut Ui,
        view: &mut View<'_>,
        figure: &Arc<Figure>,
        elsewhere: Option<Row>,
    ) -> Option<CellsInView> {
        self.pointed = None;
        let maps = figure.picture::<Maps>()?;
        let first = &maps.heads[0];
        let axes = (!maps.form.has_many_heads()).then(|| [first.queries.clone(), first.keys.clone()]);
        if axes != self.zoomed_on {
            self.viewport = Viewport::default();
            self.zoomed_on = axes;
        }
        let size = ui.available_size().max(Vec2::splat(100.0));
        let (room, response) = ui.allocate_exact_size(size, Sense::CLICK | Sense::DRAG);
        response.widget_info(|| WidgetInfo::labeled(Role::Image, true, format!("Picture: {}", figure.title)));
        Landmark::AttentionPicture.note(ui, room);
        let key = CanvasKey { figure: ByAddress::of(figure), viewport: self.viewport.clone() };
        let drawn = self.canvas.show(ui, room, key, |key, scene, room| maps.draw_in_view(scene, room, &key.viewport));
        if maps.form.has_many_heads() {
            let (head, response) = pin_on_click(ui, view, drawn)?;
            response.on_hover_text(format!("{head}: click to pin it, double-click to see it alone"));
            return None;
        }

        let as_drawn = self.viewport.clone();
        let pointer = response.hover_pos().filter(|_| !response.dragged());
        let area_of = |map: usize| drawn.place_of(MapSpot::Queries(map));
        let under_pointer =
            (0..maps.heads.len()).find(|&map| area_of(map).zip(pointer).is_some_and(|(area, at)| area.contains(at)));
        let number = under_pointer.unwrap_or(0);
        let (map, area) = (&maps.heads[number], area_of(number)?);
        let steered = area.union(drawn.place_of(MapSpot::Keys(number))?);
        let cell = pointer.filter(|_| under_pointer.is_some()).map(|at| Cell::at(at, area, &as_drawn, map));
        let by_cell = cell.as_ref().map(|cell| Row { map: number, query: cell.query });
        self.pointed = by_cell.or_else(|| row_named_at(drawn, pointer?));
        if maps.form == MapsForm::Lines {
            self.viewport.query = self.pointed.map(|row| row.query);
        } else if let Some(row) = self.pointed.or(elsewhere) {
            light_row(ui, drawn, &maps.heads[row.map], row, &as_drawn);
        }
        if let Some(Cell { query, key, rect }) = cell {
            if maps.form == MapsForm::Heatmap {
                ui.painter().rect_stroke(rect, 0.0, Stroke::new(1.5, Palette::of(ui).ink), StrokeKind::Outside);
            }
            let keys = if maps.form == MapsForm::Lines { 0..map.values.columns } else { key..key + 1 };
            response.clone().on_hover_ui_at_pointer(|ui| describe(ui, map, &maps.unit, query, keys.collect()));
        }

        self.steer(&response, map, steered, maps.form);
        self.offer_whole(ui, room);
        if self.viewport != as_drawn {
            ui.ctx().request_repaint();
        }
        let (rows, columns) = as_drawn.cells(&map.values);
        maps.single().map(|_| CellsInView { area, rows, columns })
    }

    /// While only a part is in view, a button floats in the corner.
    fn offer_whole(&mut self, ui: &mut Ui, room: Rect) {
        if self.viewport.shown == Viewport::default().shown {
            return;
        }
        let mut corner = ui.new_child(UiBuilder::new().max_rect(room).layout(Layout::right_to_left(Align::Max)));
        let button = corner.add(Button::new("Reset zoom").small());
        if button.on_hover_text("Show the whole picture again, as a double click does").clicked() {
            self.viewport = Viewport::default();
        }
    }

    fn steer(&mut self, response: &Response, map: &HeadMap, cells: Rect, form: MapsForm) {
        if response.double_clicked() {
            self.viewport = Viewport::default();
        } else if let Some(at) = response.hover_pos().or(response.interact_pointer_pos()) {
            let zoom = response.ctx.input(|input| input.zoom_delta() * (input.smooth_scroll_delta().y / 300.0).exp());
            let shares = |length: Vec2| match form {
                // Both ends of the lines run down the picture, so they move together.
                MapsForm::Lines => Vec2::splat(length.y / cells.height()),
                _ => length / cells.size(),
            };
            self.viewport.steer(&map.values, zoom, shares(cells.clamp(at) - cells.min), shares(response.drag_delta()));
        }
    }
}

struct Cell {
    query: usize,
    key: usize,
    rect: Rect,
}

impl Cell {
    /// `area` holds the cells that are in view.
    fn at(pointer: Pos2, area: Rect, viewport: &Viewport, map: &HeadMap) -> Self {
        let (rows, columns) = viewport.cells(&map.values);
        let counts = vec2(columns.len() as f32, rows.len() as f32);
        let pitch = area.size() / counts;
        let place = ((pointer - area.min) / pitch).floor().min(counts - Vec2::splat(1.0));
        let rect = Rect::from_min_size(area.min + place * pitch, pitch);
        Self { query: rows.start + place.y as usize, key: columns.start + place.x as usize, rect }
    }
}

fn row_named_at(drawn: &Drawn, pointer: Pos2) -> Option<Row> {
    drawn.spots().find_map(|(rect, spot)| match spot {
        MapSpot::Query { map, query } if rect.contains(pointer) => Some(Row { map, query }),
        _ => None,
    })
}

/// Frames the row and its label, and lights the labels of the columns by the row's weights.
fn light_row(ui: &Ui, drawn: &Drawn, map: &HeadMap, row: Row, viewport: &Viewport) {
    let (rows, _) = viewport.cells(&map.values);
    let (painter, style) = (ui.painter(), figure_style(ui));
    let frame = Stroke::new(1.0, Palette::of(ui).accent);
    let weights = map.values.row(row.query);
    let most = weights.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    // The light is green, which a difference does not use.
    let is_amount = weights.iter().all(|&weight| weight >= 0.0);
    for (rect, spot) in drawn.spots() {
        match spot {
            MapSpot::Key(key) if is_amount => {
                let light = glow(weights[key] / most, &style).gamma_multiply(LIGHT_OPACITY);
                painter.rect_filled(rect.expand2(Vec2::Y * 2.0), 2.0, light);
            }
            MapSpot::Query { map, query } if row == (Row { map, query }) => {
                painter.rect_stroke(rect.expand(1.0), 2.0, frame, StrokeKind::Outside);
            }
            MapSpot::Queries(map) if map == row.map && rows.contains(&row.query) => {
                let pitch = rect.height() / rows.len() as f32;
                let top = rect.top() + pitch * (row.query - rows.start) as f32;
                painter.rect_stroke(rect.with_min_y(top).with_max_y(top + pitch), 0.0, frame, StrokeKind::Outside);
            }
            _ => {}
        }
    }
}

/// Lists the strongest few of `keys`.
fn describe(ui: &mut Ui, map: &HeadMap, unit: &str, query: usize, mut keys: Vec<usize>) {
    let values = map.values.row(query);
    keys.sort_by(|&a, &b| values[b].abs().total_cmp(&values[a].abs()));
    ui.spacing_mut().item_spacing.y = 3.0;
    for key in keys.into_iter().take(4) {
        let weight = decimal(values[key].into(), 4);
        ui.label(strong(format!("{} → {}   {weight}", map.queries.units[query].label, map.keys.units[key].label)));
    }
    ui.label(faint(format!("{unit}{}", if map.is_masked { ", not used" } else { "" })));
}

/// Makes buttons of the small multiples, and returns the one under the pointer.
pub(super) fn pin_on_click(ui: &Ui, view: &mut View<'_>, drawn: &Drawn) -> Option<(HeadId, Response)> {
    let mut pointed = None;
    for (rect, spot) in drawn.spots() {
        let MapSpot::Head(head) = spot else { continue };
        let response =
            ui.interact(rect, ui.scope_id().with(spot), Sense::CLICK).on_hover_cursor(CursorIcon::PointingHand);
        response.widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Pin {head}")));
        if response.hovered() || view.state.preview.or(view.state.pinned) == Some(head) {
            ui.painter().rect_stroke(rect, 1.0, Stroke::new(2.0, Palette::of(ui).accent), StrokeKind::Outside);
        }
        if response.double_clicked() {
            view.act(Action::on(|attention: &mut Attention| attention.view.form = MapsForm::Heatmap));
        }
        if response.clicked() {
            view.act(Action::Pin(head));
        }
        if response.hovered() {
            pointed = Some((head, response));
        }
    }
    pointed
}
