//! The grid on its side, for a paper: the layers run from left to right, and the heads downwards.

use emath::{Pos2, Rect, Vec2, pos2, vec2};

use super::arrangement::number;
use super::{Grid, GridSpot};
use crate::analysis::figures::numbering::numbered_every;
use crate::engine::heads::HeadKind;
use crate::plot::{Scene, Style, cell_at};

// All in units of the text's size.
const LEFT_MARGIN: f32 = 2.8;
const GAP_BETWEEN_KINDS: f32 = 0.7;
/// Rows get lower rather than exceed this together.
const TALLEST_CELLS: f32 = 13.0;
const WIDEST_KEY: f32 = 30.0;

impl Grid {
    pub(super) fn draw_wide(&self, scene: &mut Scene, room: Rect) -> Rect {
        let style = scene.style;
        let corner = room.min + vec2(LEFT_MARGIN * style.text, 2.0 * style.line_height());
        let gap = GAP_BETWEEN_KINDS * style.text;
        let gaps = gap * (self.layout.kinds().count() - 1) as f32;
        let pitch = self.wide_pitch(room.right() - corner.x - gaps, &style);

        let mut left = corner.x;
        for kind in self.layout.kinds() {
            self.draw_kind(scene, kind, pos2(left, corner.y), pitch);
            left += pitch.x * self.layout.layer_count(kind) as f32 + gap;
        }
        let cells = Rect::from_min_max(corner, pos2(left - gap, corner.y + pitch.y * self.layout.columns() as f32));
        self.number_heads(scene, cells, pitch.y);

        let key_width = cells.width().clamp(18.0 * style.text, WIDEST_KEY * style.text).min(room.right() - corner.x);
        let key_left = cells.left().max(cells.center().x - key_width / 2.0);
        let key = Rect::from_min_size(pos2(key_left, cells.bottom() + 0.5 * style.text), vec2(key_width, 0.0));
        let bottom = self.draw_key(scene, key, key_left - LEFT_MARGIN * style.text);
        Rect::from_min_max(room.min, pos2(cells.right().max(key.right()), bottom))
    }

    /// The size of a cell when all layers share `width`, in whole pixels.
    fn wide_pitch(&self, width: f32, style: &Style) -> Vec2 {
        let layers = self.layout.layers().count() as f32;
        let heads = self.layout.columns() as f32;
        // A lone layer needs room for its name.
        let widest = if layers == 1.0 { 6.0 } else { 3.2 };
        let least = if self.options.prints_values { vec2(2.2, 1.1) } else { vec2(0.2, 0.3) };
        let across = (width / style.text / layers).clamp(least.x, widest);
        let down = (TALLEST_CELLS / heads).min(1.1).max(least.y);
        (vec2(across, down) * style.text / style.pixel).floor() * style.pixel
    }

    /// Its cells from their top left `corner`, under its name and the numbers of its layers.
    fn draw_kind(&self, scene: &mut Scene, kind: HeadKind, corner: Pos2, pitch: Vec2) {
        let style = scene.style;
        let width = pitch.x * self.layout.layer_count(kind) as f32;
        let whole = format!("{} layer", kind.name());
        let name = if 0.8 * style.label(&whole).sized(0.9).width() < width { &whole } else { kind.code() };
        let name = style.label(&scene.worded(name)).sized(0.9);
        let at = corner + vec2(width / 2.0, -1.5 * style.line_height());
        scene.text(at, name.fitted(width + 0.5 * style.text).centred());

        let rows_before = self.layout.layers().take_while(|layer| layer.kind != kind).count();
        let first = if self.options.numbers_rows { rows_before } else { 0 };
        let last = first + self.layout.layer_count(kind) - 1;
        let every = numbered_every(1.1 * number(last, &style).width(), pitch.x);
        for layer in self.layout.layers_of(kind) {
            if layer.index.is_multiple_of(every) {
                let at = corner + vec2((layer.index as f32 + 0.5) * pitch.x, -0.5 * style.line_height());
                scene.text(at, number(first + layer.index, &style));
            }
            for head in self.layout.heads_of(layer) {
                let cell = cell_at(corner, pitch, layer.index, head.index);
                scene.spot(cell, GridSpot::Head(head));
                self.draw_cell(scene, cell, head);
            }
        }
    }

    fn number_heads(&self, scene: &mut Scene, cells: Rect, height: f32) {
        let style = scene.style;
        let name = style
            .label(&scene.worded("Head"))
            .sized(0.9)
            .fitted(cells.height().max(4.0 * style.text))
            .centred()
            .upward();
        scene.text(pos2(cells.left() - 2.3 * style.text, cells.center().y), name);
        for head in (0..self.layout.columns()).step_by(numbered_every(style.text, height)) {
            let at = cells.min + vec2(-0.85 * style.text, (head as f32 + 0.5) * height);
            scene.text(at, number(head, &style));
        }
    }
}
