//! Attention that can be zoomed and pointed at.

use std::ops::Range;
use std::sync::Arc;

use egui::{CursorIcon, Id, Pos2, Rect, Response, Role, Sense, Stroke, StrokeKind, Ui, Vec2, WidgetInfo, vec2};

use crate::analysis::attention::{Axis, HeadMap};
use crate::analysis::figures::{MapSpot, Maps, MapsForm, Viewport};
use crate::app::Action;
use crate::common::by_address::ByAddress;
use crate::common::wording::decimal;
use crate::features::attention::Attention;
use crate::gui::View;
use crate::gui::canvas::{Canvas, Drawn};
use crate::gui::landmarks::Landmark;
use crate::gui::theme::Palette;
use crate::gui::widgets::{faint, strong};
use crate::plot::Figure;

#[derive(Default)]
pub struct Picture {
    canvas: Canvas<CanvasKey>,
    pub(super) viewport: Viewport,
    /// The axes that the zoom was chosen on.
    zoomed_on: Option<[Arc<Axis>; 2]>,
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
    /// The Translate and Attention tabs each have a picture of the same map, and pass the zoom on through egui's memory.
    pub(super) fn load_zoom(&mut self, ui: &Ui) {
        (self.viewport, self.zoomed_on) = ui.data(|data| data.get_temp(Id::unique("zoom"))).unwrap_or_default();
    }

    pub(super) fn store_zoom(&self, ui: &Ui) {
        ui.data_mut(|data| data.insert_temp(Id::unique("zoom"), (self.viewport.clone(), self.zoomed_on.clone())));
    }

    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, figure: &Arc<Figure>) -> Option<CellsInView> {
        let maps = figure.picture::<Maps>()?;
        let axes = maps.single().map(|map| [map.queries.clone(), map.keys.clone()]);
        if axes != self.zoomed_on {
            self.viewport = Viewport::default();
            self.zoomed_on = axes;
        }
        let size = ui.available_size().max(Vec2::splat(120.0));
        let (room, response) = ui.allocate_exact_size(size, Sense::CLICK | Sense::DRAG);
        response.widget_info(|| WidgetInfo::labeled(Role::Image, true, format!("Picture: {}", figure.title)));
        Landmark::AttentionPicture.note(ui, room);
        let key = CanvasKey { figure: ByAddress::of(figure), viewport: self.viewport.clone() };
        let drawn = self.canvas.show(ui, room, key, |key, scene, room| maps.draw_in_view(scene, room, &key.viewport));
        let Some(map) = maps.single() else {
            pin_on_click(ui, view, drawn);
            return None;
        };
        let (queries, keys) = (drawn.place_of(MapSpot::Queries)?, drawn.place_of(MapSpot::Keys)?);

        let as_drawn = self.viewport.clone();
        self.viewport.query = None;
        self.steer(&response, map, queries.union(keys), maps.form);
        if let Some(at) = response.hover_pos().filter(|&at| queries.contains(at) && !response.dragged()) {
            let Cell { query, key, rect } = Cell::at(at, queries, &as_drawn, map);
            if maps.form == MapsForm::Lines {
                self.viewport.query = Some(query);
            } else {
                ui.painter().rect_stroke(rect, 0.0, Stroke::new(1.5, Palette::of(ui).ink), StrokeKind::Outside);
            }
            let keys = if maps.form == MapsForm::Lines { 0..map.values.columns } else { key..key + 1 };
            response.on_hover_ui_at_pointer(|ui| describe(ui, map, &maps.unit, query, keys.collect()));
        }
        if self.viewport != as_drawn {
            ui.ctx().request_repaint();
        }
        let (rows, columns) = as_drawn.cells(&map.values);
        Some(CellsInView { area: queries, rows, columns })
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

fn pin_on_click(ui: &Ui, view: &mut View<'_>, drawn: &Drawn) {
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
        if response.on_hover_text(format!("{head}: click to pin, double-click to enlarge")).clicked() {
            view.act(Action::Pin(head));
        }
    }
}
