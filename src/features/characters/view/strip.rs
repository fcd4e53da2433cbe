//! A source and its translation, character by character. Pointing along the translation shades the source.

use egui::{Align2, FontId, Rect, Role, Sense, Stroke, StrokeKind, Ui, WidgetInfo, pos2, vec2};

use crate::analysis::attention::{Axis, HeadMap, Unit};
use crate::features::attention::view::glow;
use crate::gui::theme::{Palette, figure_style, font};

const LINE_HEIGHT: f32 = 25.0;

pub fn show(ui: &mut Ui, map: &HeadMap) {
    let palette = Palette::of(ui);
    let style = figure_style(ui);
    let (keys, _) = lay_out(ui, &map.keys, "Source characters");
    let (queries, pointed) = lay_out(ui, &map.queries, "Translated characters");
    let painter = ui.painter();
    if let Some(query) = pointed {
        let weights = map.values.row(query);
        let most = weights.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        for (rect, weight) in keys.iter().zip(weights) {
            painter.rect_filled(*rect, 3.0, glow(weight / most, &style));
        }
        painter.rect_stroke(queries[query], 3.0, Stroke::new(1.5, palette.accent), StrokeKind::Middle);
    }
    for (rect, unit) in keys.iter().zip(&map.keys.units).chain(queries.iter().zip(&map.queries.units)) {
        let colour = if unit.is_separator { palette.warning } else { palette.ink };
        painter.text(rect.center(), Align2::CENTER_CENTER, &unit.label, font_of(unit), colour);
    }
}

fn font_of(unit: &Unit) -> FontId {
    let is_special_token = unit.label.len() > 1 && unit.label.starts_with(['<', '>']);
    font(if is_special_token { 11.0 } else { 17.0 }, false)
}

/// Returns each character's box, and the one under the pointer.
fn lay_out(ui: &mut Ui, axis: &Axis, name: &str) -> (Vec<Rect>, Option<usize>) {
    let room = ui.available_rect_before_wrap();
    let galley =
        |unit: &Unit| ui.painter().layout_no_wrap(unit.label.clone(), font_of(unit), egui::Color32::PLACEHOLDER);
    let mut boxes = Vec::new();
    let mut corner = room.min;
    for word in axis.units.split_inclusive(|unit| unit.is_separator) {
        let widths: Vec<_> = word.iter().map(|unit| galley(unit).size().x + 2.0).collect();
        // A word is broken only if it is longer than a line.
        let mut whole = Some(widths.iter().sum()).filter(|&whole: &f32| whole <= room.width());
        for width in widths {
            if corner.x + whole.take().unwrap_or(width) > room.right() {
                corner = pos2(room.left(), corner.y + LINE_HEIGHT);
            }
            boxes.push(Rect::from_min_size(corner, vec2(width, LINE_HEIGHT)));
            corner.x += width;
        }
    }
    let (_, response) = ui.allocate_exact_size(vec2(room.width(), corner.y + LINE_HEIGHT - room.top()), Sense::hover());
    let text = || axis.units.iter().map(|unit| &*unit.label).collect::<String>();
    response.widget_info(|| WidgetInfo::labeled(Role::Label, true, format!("{name}: {}", text())));
    let pointed = response.hover_pos().and_then(|at| boxes.iter().position(|rect| rect.contains(at)));
    (boxes, pointed)
}
