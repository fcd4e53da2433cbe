//! One head as a labelled heatmap, or two models' heatmaps of one source.

use emath::{Rect, Vec2, pos2, vec2};

use super::edges::{Edges, Fit};
use super::{MapSpot, Maps, Viewport, parts};
use crate::analysis::attention::{HeadMap, Unit};
use crate::plot::{Scene, Style};

/// Two heatmaps stand side by side only if each gets this width, in units of ordinary text.
const NARROWEST_BESIDE: f32 = 15.0;

/// The map with this number, by itself.
pub(super) fn draw_one(scene: &mut Scene, room: Rect, maps: &Maps, index: usize, viewport: &Viewport) -> Rect {
    let style = scene.style;
    let map = &maps.heads[index];
    let edges = Edges::new(std::slice::from_ref(map), viewport, &style);
    let strip = parts::strip_room(map, &style);
    let fit = edges.fit(room.size(), [1, 1], vec2(0.0, strip));
    let cells = Rect::from_min_size(room.min + vec2(fit.margins.x, strip), fit.size);
    draw_cells(scene, cells, maps, index, viewport);
    edges.draw_rows(scene, cells, 0, &fit);
    edges.draw_columns(scene, cells, &fit);
    edges.draw_titles(scene, cells, &fit)
}

/// One above the other on a single axis of the source, so that their columns line up. Where that would leave the rows
/// too little height, they stand side by side.
pub(super) fn draw_two(scene: &mut Scene, room: Rect, maps: &Maps, viewport: &Viewport) -> Rect {
    let style = scene.style;
    let edges = Edges::new(&maps.heads, viewport, &style);
    let heading = vec2(0.0, heading_room(&style));
    let stacked = edges.fit(room.size(), [1, 2], heading);
    let half = vec2((room.width() - 0.5 * style.text) / 2.0, room.height());
    let is_stacked = style.is_print || edges.has_readable_rows(&stacked) || half.x < NARROWEST_BESIDE * style.text;
    let fit = if is_stacked { stacked } else { edges.fit(half, [1, 1], heading) };

    let mut corner = room.min;
    let mut block = Rect::NOTHING;
    let mut used = Rect::NOTHING;
    for index in 0..maps.heads.len() {
        let size = vec2(fit.size.x, edges.height_of(index, &fit));
        let cells = Rect::from_min_size(corner + heading + vec2(fit.margins.x, 0.0), size);
        draw_heading(scene, cells, &fit, &maps.models[index].heading);
        draw_cells(scene, cells, maps, index, viewport);
        edges.draw_rows(scene, cells, index, &fit);
        block = if is_stacked { block.union(cells) } else { cells };
        if !is_stacked || index + 1 == maps.heads.len() {
            edges.draw_columns(scene, cells, &fit);
            used = used.union(edges.draw_titles(scene, block, &fit));
        }
        corner =
            if is_stacked { pos2(corner.x, cells.bottom()) } else { pos2(used.right() + 0.5 * style.text, corner.y) };
    }
    used.with_min_y(room.top())
}

fn heading_room(style: &Style) -> f32 {
    1.25 * style.line_height()
}

/// Above the cells, and above their labels too if it needs that width.
fn draw_heading(scene: &mut Scene, cells: Rect, fit: &Fit, heading: &str) {
    let style = scene.style;
    let label = style.label(&scene.worded(heading)).bold().sized(0.95).fitted(cells.width() + fit.margins.x);
    let left = cells.left().min(cells.right() - label.width());
    scene.text(pos2(left, cells.top() - 0.55 * style.line_height()), label);
}

fn draw_cells(scene: &mut Scene, cells: Rect, maps: &Maps, index: usize, viewport: &Viewport) {
    let map = &maps.heads[index];
    maps.draw_cells(scene, cells, map, &map.values, viewport);
    let (_, columns) = viewport.cells(&map.values);
    let pitch = cells.width() / columns.len() as f32;
    let lacking = maps.models.get(index).into_iter().flat_map(|model| &model.lacking_columns);
    for column in lacking.filter(|column| columns.contains(column)) {
        let corner = cells.min + Vec2::X * pitch * (column - columns.start) as f32;
        let place = Rect::from_min_size(corner, vec2(pitch, cells.height()));
        scene.fill(place, super::grey(&scene.style));
    }
    draw_word_boundaries(scene, cells, map, viewport);
    parts::mark_heatmap(scene, cells, map, viewport);
    scene.spot(cells, MapSpot::Queries(index));
    scene.spot(cells, MapSpot::Keys(index));
}

/// A word ends with its separator.
pub(super) fn draw_word_boundaries(scene: &mut Scene, cells: Rect, map: &HeadMap, viewport: &Viewport) {
    let style = scene.style;
    let (rows, columns) = viewport.cells(&map.values);
    let across_and_down: [&[Unit]; 2] = [&map.keys.units[columns], &map.queries.units[rows]];
    for (axis, units) in across_and_down.into_iter().enumerate() {
        let ends = Vec::from_iter((1..units.len()).filter(|&end| units[end - 1].is_separator));
        // Close lines would hide the weights, so they fade.
        let spacing = cells.size()[axis] / ends.len().max(1) as f32 / style.text;
        if spacing < 0.6 {
            continue;
        }
        let colour = style.faint_ink.gamma_multiply((0.15 * spacing).min(0.4));
        for end in ends {
            let mut line = cells;
            line.min[axis] += cells.size()[axis] * end as f32 / units.len() as f32;
            line.max[axis] = line.min[axis];
            scene.line(line.min, line.max, colour, style.hairline());
        }
    }
}
