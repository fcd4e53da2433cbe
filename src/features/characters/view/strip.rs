//! A source and its translations in large letters. Pointing at a letter shades those that it is tied to.
//!
//! It is laid out before the heatmap and painted after it, so that pointing at either lights both.

use egui::{Align2, Color32, FontId, Rect, Role, Sense, Shape, Stroke, StrokeKind, Ui, WidgetInfo, pos2, vec2};

use crate::analysis::attention::{Axis, Unit};
use crate::analysis::figures::{Maps, separator_sign};
use crate::features::attention::view::{Row, glow};
use crate::gui::theme::{Palette, figure_style, font};

/// The largest that leaves the heatmap its room is used.
const LETTER_SIZES: [f32; 4] = [24.0, 20.0, 17.0, 14.0];
/// In units of the letters' size.
const LINE_HEIGHT: f32 = 1.3;
const SEPARATOR_WIDTH: f32 = 0.7;
/// The most of the page's height that it takes. A longer text is read along the heatmap's axes.
const HEIGHT_SHARE: f32 = 0.23;

pub struct Strip<'a> {
    maps: &'a Maps,
    size: f32,
    /// The box of each character.
    source: Vec<Rect>,
    /// For each model.
    translations: Vec<Vec<Rect>>,
    pointed_source: Option<usize>,
    pub pointed_row: Option<Row>,
}

impl<'a> Strip<'a> {
    /// `None` if the text is too long for its room.
    pub fn lay_out(ui: &mut Ui, maps: &'a Maps) -> Option<Self> {
        let room = ui.available_rect_before_wrap();
        let room = room.with_max_y(room.top() + HEIGHT_SHARE * room.height());
        let mut strip = LETTER_SIZES.into_iter().find_map(|size| Self::of_size(ui, maps, room, size))?;
        strip.pointed_source = respond(ui, &strip.source, &maps.heads[0].keys, "Source characters");
        for (map, boxes) in strip.translations.iter().enumerate() {
            let query = respond(ui, boxes, &maps.heads[map].queries, "Translated characters");
            strip.pointed_row = strip.pointed_row.or(query.map(|query| Row { map, query }));
        }
        Some(strip)
    }

    fn of_size(ui: &Ui, maps: &'a Maps, mut room: Rect, size: f32) -> Option<Self> {
        let mut next_lines = |axis: &Axis| {
            let boxes = wrap(ui, axis, room, size)?;
            room.min.y = boxes.last()?.bottom();
            Some(boxes)
        };
        let source = next_lines(&maps.heads[0].keys)?;
        let translations = maps.heads.iter().map(|map| next_lines(&map.queries)).collect::<Option<_>>()?;
        Some(Self { maps, size, source, translations, pointed_source: None, pointed_row: None })
    }

    /// `in_heatmap` is the row that is pointed at there.
    pub fn paint(&self, ui: &Ui, in_heatmap: Option<Row>) {
        let heads = &self.maps.heads;
        if let Some(Row { map, query }) = self.pointed_row.or(in_heatmap) {
            shade(ui, &self.source, heads[map].values.row(query));
            frame(ui, self.translations[map][query]);
        } else if let Some(key) = self.pointed_source {
            for (map, boxes) in heads.iter().zip(&self.translations) {
                shade(ui, boxes, &Vec::from_iter((0..map.values.rows).map(|query| map.values.row(query)[key])));
            }
            frame(ui, self.source[key]);
        }
        self.write(ui, &self.source, &heads[0].keys);
        for (map, boxes) in heads.iter().zip(&self.translations) {
            self.write(ui, boxes, &map.queries);
        }
    }

    fn write(&self, ui: &Ui, boxes: &[Rect], axis: &Axis) {
        let palette = Palette::of(ui);
        for (rect, unit) in boxes.iter().zip(&axis.units) {
            if unit.is_separator {
                let place = Rect::from_center_size(rect.center(), self.size * vec2(0.42, 1.0));
                ui.painter().add(Shape::line(separator_sign(place), Stroke::new(1.0, palette.faint_ink)));
            } else {
                let colour = if unit.is_character { palette.ink } else { palette.faint_ink };
                ui.painter().text(rect.center(), Align2::CENTER_CENTER, &unit.label, font_of(unit, self.size), colour);
            }
        }
    }
}

/// The strongest of the `weights` gets the full colour.
fn shade(ui: &Ui, boxes: &[Rect], weights: &[f32]) {
    let most = weights.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    for (rect, weight) in boxes.iter().zip(weights) {
        ui.painter().rect_filled(*rect, 3.0, glow(weight / most, &figure_style(ui)));
    }
}

fn frame(ui: &Ui, rect: Rect) {
    ui.painter().rect_stroke(rect, 3.0, Stroke::new(1.5, Palette::of(ui).accent), StrokeKind::Middle);
}

fn font_of(unit: &Unit, size: f32) -> FontId {
    font(if unit.is_character { size } else { 12.0 }, false)
}

/// Each character's box, unless they overflow `room`.
fn wrap(ui: &Ui, axis: &Axis, room: Rect, size: f32) -> Option<Vec<Rect>> {
    let width_of = |unit: &Unit| match unit.is_separator {
        true => SEPARATOR_WIDTH * size,
        false => {
            ui.painter().layout_no_wrap(unit.label.clone(), font_of(unit, size), Color32::PLACEHOLDER).size().x + 2.0
        }
    };
    let line_height = (LINE_HEIGHT * size).round();
    let mut boxes = Vec::new();
    let mut corner = room.min;
    for word in axis.units.split_inclusive(|unit| unit.is_separator) {
        let widths = Vec::from_iter(word.iter().map(width_of));
        // A word is broken only if it is longer than a line.
        let mut whole = Some(widths.iter().sum()).filter(|&whole: &f32| whole <= room.width());
        for width in widths {
            if corner.x + whole.take().unwrap_or(width) > room.right() {
                corner = pos2(room.left(), corner.y + line_height);
            }
            boxes.push(Rect::from_min_size(corner, vec2(width, line_height)));
            corner.x += width;
        }
        if corner.y + line_height > room.bottom() {
            return None;
        }
    }
    Some(boxes)
}

/// Takes the room of the `boxes`, and returns the one under the pointer.
fn respond(ui: &mut Ui, boxes: &[Rect], axis: &Axis, name: &str) -> Option<usize> {
    let response = ui.allocate_rect(boxes.iter().copied().fold(Rect::NOTHING, Rect::union), Sense::HOVER);
    let text = || axis.units.iter().map(|unit| &*unit.label).collect::<String>();
    response.widget_info(|| WidgetInfo::labeled(Role::Label, true, format!("{name}: {}", text())));
    response.hover_pos().and_then(|at| boxes.iter().position(|rect| rect.contains(at)))
}
