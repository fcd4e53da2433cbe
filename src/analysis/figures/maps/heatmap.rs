//! One head as a labelled heatmap.

use emath::{Rect, Vec2, pos2, vec2};

use super::axis::Labels;
use super::{MapSpot, Maps, Viewport, parts};
use crate::analysis::attention::{HeadMap, Unit};
use crate::plot::{Anchor, Scale, Scene, Style};

pub(super) fn draw(scene: &mut Scene, room: Rect, maps: &Maps, viewport: &Viewport) -> Rect {
    let style = scene.style;
    let map = &maps.heads[0];
    let (rows, columns) = viewport.cells(&map.values);
    let edges = Edges::new(map, viewport, &style);
    let strip = parts::strip_room(map, &style);
    let Fit { size, margins } = edges.fit(room.size(), [1, 1], vec2(0.0, strip), &style);
    let cells = Rect::from_min_size(room.min + vec2(margins.x, strip), size);
    maps.draw_cells(scene, cells, map, &map.values, viewport);
    draw_word_boundaries(scene, cells, [&map.keys.units[columns], &map.queries.units[rows]]);
    parts::mark_heatmap(scene, cells, map, viewport);
    edges.queries.draw_beside(scene, cells, Anchor::End);
    edges.keys.draw_below(scene, cells);
    scene.spot(cells, MapSpot::Queries);
    scene.spot(cells, MapSpot::Keys);
    draw_titles(scene, cells, margins, map)
}

/// A word ends with its separator. `units` are those across, and those down.
fn draw_word_boundaries(scene: &mut Scene, cells: Rect, units: [&[Unit]; 2]) {
    let colour = Scale::colour_at(-0.5, &scene.style);
    for (axis, units) in units.into_iter().enumerate() {
        for (index, _) in units.iter().enumerate().filter(|(_, unit)| unit.is_separator) {
            let mut line = cells;
            line.min[axis] += cells.size()[axis] * (index + 1) as f32 / units.len() as f32;
            line.max[axis] = line.min[axis];
            scene.line(line.min, line.max, colour, scene.style.hairline());
        }
    }
}

/// The labels of a heatmap, or of a block of heatmaps that share them.
pub(super) struct Edges {
    pub queries: Labels,
    pub keys: Labels,
}

pub(super) struct Fit {
    /// Of each heatmap.
    pub size: Vec2,
    /// Left of them all, and below.
    pub margins: Vec2,
}

impl Edges {
    pub fn new(map: &HeadMap, viewport: &Viewport, style: &Style) -> Self {
        let (rows, columns) = viewport.cells(&map.values);
        Self { queries: Labels::new(&map.queries, rows, style), keys: Labels::new(&map.keys, columns, style) }
    }

    /// Fits `across` by `down` heatmaps into `room`, with `gaps` between them.
    pub fn fit(&self, room: Vec2, [across, down]: [usize; 2], gaps: Vec2, style: &Style) -> Fit {
        let counts = vec2(self.keys.len() as f32, self.queries.len() as f32);
        let largest = style.text * if style.is_print { vec2(2.9, 1.7) } else { vec2(7.0, 4.0) };
        let margins_at = |pitch: Vec2| {
            vec2(self.queries.width_beside_rows(pitch.y), self.keys.height_below_columns(pitch.x))
                + Vec2::splat(1.2 * style.line_height())
        };
        let pitch_within = |margins: Vec2| {
            let panel = (room - margins) / vec2(across as f32, down as f32) - gaps;
            let pitch = (panel / counts).min(largest).max(Vec2::splat(0.01));
            // Cells may be oblong, but not slivers.
            pitch.min(vec2(if style.is_print { 2.2 } else { 5.0 } * pitch.y, 1.3 * pitch.x))
        };
        // Margins depend on the pitch and the pitch on them; the second round can only leave slack.
        let first = margins_at(largest);
        let margins = first.max(margins_at(pitch_within(first)));
        let pitch = pitch_within(margins);
        Fit { size: pitch * counts, margins: margins.max(margins_at(pitch)) }
    }
}

/// Names both axes outside their labels, and returns the whole picture's box.
pub(super) fn draw_titles(scene: &mut Scene, cells: Rect, margins: Vec2, map: &HeadMap) -> Rect {
    let style = scene.style;
    let whole = Rect::from_min_max(cells.min - vec2(margins.x, 0.0), cells.max + vec2(0.0, margins.y));
    let title = |text, length| style.faint(&scene.worded(text)).sized(0.9).fitted(length).centred();
    let side = title(map.queries.title, whole.height());
    let below = title(map.keys.title, whole.width() - style.line_height());
    let y = cells.center().y.max(whole.top() + side.width() / 2.0);
    let x = cells.center().x.min(whole.right() - below.width() / 2.0);
    scene.text(pos2(whole.left() + 0.5 * style.line_height(), y), side.upward());
    scene.text(pos2(x, whole.bottom() - 0.5 * style.line_height()), below);
    whole
}
