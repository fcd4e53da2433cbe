//! A source and its translation, character by character. Pointing along the translation shades the source.

use egui::{Align2, Rect, Role, Sense, Stroke, StrokeKind, Ui, WidgetInfo, vec2};

use crate::analysis::attention::{Axis, HeadMap};
use crate::features::attention::words_view::glow;
use crate::gui::theme::{Palette, figure_style, font};

const SIZE: f32 = 17.0;
const LINE: f32 = 25.0;

pub fn show(ui: &mut Ui, map: &HeadMap) {
    let (palette, style) = (Palette::of(ui), figure_style(ui));
    let [(keys, _), (queries, pointed)] = [(&map.keys, "Source characters"), (&map.queries, "Translated characters")]
        .map(|(axis, name)| place(ui, axis, name));
    let weights = pointed.map_or(&[][..], |query| map.values.row(query));
    let most = weights.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    let painter = ui.painter();
    for (rect, weight) in keys.iter().zip(weights) {
        painter.rect_filled(*rect, 3.0, glow(weight / most, &style));
    }
    if let Some(query) = pointed {
        painter.rect_stroke(queries[query], 3.0, Stroke::new(1.5, palette.accent), StrokeKind::Middle);
    }
    for (rect, unit) in keys.iter().zip(&map.keys.units).chain(queries.iter().zip(&map.queries.units)) {
        let colour = if unit.is_separator { palette.warning } else { palette.ink };
        painter.text(rect.center(), Align2::CENTER_CENTER, &unit.label, font(size_of(&unit.label), false), colour);
    }
}

/// Tokens such as `</s>` are small.
fn size_of(label: &str) -> f32 {
    if label.len() > 1 && label.starts_with(['<', '>']) { 11.0 } else { SIZE }
}

/// Each character's box, and the one under the pointer.
fn place(ui: &mut Ui, axis: &Axis, name: &str) -> (Vec<Rect>, Option<usize>) {
    let (room, mut boxes) = (ui.available_rect_before_wrap(), Vec::new());
    let mut corner = room.min;
    let width_of = |label: &String| {
        ui.painter().layout_no_wrap(label.clone(), font(size_of(label), false), egui::Color32::PLACEHOLDER).size().x
            + 2.0
    };
    let words = axis.units.split_inclusive(|unit| unit.is_separator);
    for (word, place) in words.flat_map(|word| (0..word.len()).map(move |place| (word, place))) {
        let width = width_of(&word[place].label);
        // A word is broken only if it is longer than a line.
        let whole = (place == 0).then(|| word.iter().map(|unit| width_of(&unit.label)).sum::<f32>());
        if corner.x + whole.filter(|&whole| whole <= room.width()).unwrap_or(width) > room.right() {
            corner = egui::pos2(room.left(), corner.y + LINE);
        }
        boxes.push(Rect::from_min_size(corner, vec2(width, LINE)));
        corner.x += width;
    }
    let (_, response) = ui.allocate_exact_size(vec2(room.width(), corner.y + LINE - room.top()), Sense::hover());
    response.widget_info(|| {
        WidgetInfo::labeled(
            Role::Label,
            true,
            format!("{name}: {}", axis.units.iter().map(|unit| &*unit.label).collect::<String>()),
        )
    });
    let pointed = response.hover_pos().and_then(|at| boxes.iter().position(|rect| rect.contains(at)));
    (boxes, pointed)
}
