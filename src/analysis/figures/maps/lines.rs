//! One head as lines from each query to the keys that it attends to.

use emath::{Rect, pos2, vec2};

use super::axis::{Edge, Labels};
use super::{MapSpot, Maps, Viewport, grey, parts};
use crate::plot::Scene;

/// More lines than this only hide each other, so the weakest go.
const MOST_LINES: usize = 1500;
const FAINTEST: f32 = 0.02;
/// The share of the width that the labels of either side may take.
const LABEL_SHARE: f32 = 0.3;

pub(super) fn draw(scene: &mut Scene, room: Rect, maps: &Maps, viewport: &Viewport) -> Rect {
    let style = scene.style;
    let map = &maps.heads[0];
    let (rows, columns) = viewport.cells(&map.values);
    let queries = Labels::new(&map.queries, rows.clone(), &style);
    let keys = Labels::new(&map.keys, columns.clone(), &style);
    let top = room.top() + 1.2 * style.line_height();
    let (largest_pitch, longest) = if style.is_print { (1.6, 17.0) } else { (2.6, 34.0) };
    let height = (room.bottom() - top).min(rows.len().max(columns.len()) as f32 * largest_pitch * style.text);
    let [query_pitch, key_pitch] = [rows.len(), columns.len()].map(|count| height / count as f32);
    let [queries, keys] = [&queries, &keys].map(|labels| labels.beside_rows(height, LABEL_SHARE * room.width()));
    let (before, after) = (queries.depth, keys.depth);
    let length = (room.width() - before - after).clamp(1.0, longest * style.text);
    let span = Rect::from_min_size(pos2(room.left() + before, top), vec2(length, height));
    let whole = Rect::from_min_max(room.min, span.max + vec2(after, 0.0));

    let mut lines = Vec::new();
    for (row, query) in rows.enumerate().filter(|(_, query)| viewport.query.is_none_or(|chosen| chosen == *query)) {
        for (column, &value) in map.values.row(query)[columns.clone()].iter().enumerate() {
            let strength = maps.scale.strength(value.into());
            if strength.abs() >= FAINTEST {
                lines.push((strength, maps.is_beyond_range(value), row, column));
            }
        }
    }
    lines.sort_by(|(a, ..), (b, ..)| a.abs().total_cmp(&b.abs()));
    lines.drain(..lines.len().saturating_sub(MOST_LINES));
    // Grey lines lie under the others.
    lines.sort_by_key(|&(_, is_grey, ..)| !is_grey);
    if map.is_masked {
        scene.hatch(span, style.rule);
    }
    for (strength, is_grey, row, column) in lines {
        let from = pos2(span.left(), top + (row as f32 + 0.5) * query_pitch);
        let to = pos2(span.right(), top + (column as f32 + 0.5) * key_pitch);
        let width = (style.text * 0.3).min(query_pitch).min(key_pitch) * (0.3 + 0.7 * strength.abs());
        match is_grey {
            true => scene.line(from, to, grey(&style), 0.4 * width),
            false => scene.line(from, to, maps.scale.shade(strength, &style), width),
        }
    }
    parts::mark_lines(scene, span, map, viewport);

    queries.draw(scene, span, Edge::Left, |query| MapSpot::Query { map: 0, query });
    keys.draw(scene, span, Edge::Right, MapSpot::Key);
    let title = |text| style.faint(&scene.worded(text)).sized(0.9).fitted(0.48 * whole.width());
    let [of_queries, of_keys] = [map.queries.title, map.keys.title].map(title);
    let y = room.top() + 0.5 * style.line_height();
    scene.text(pos2(whole.left(), y), of_queries);
    scene.text(pos2(whole.right(), y), of_keys.ending());
    let (left, right) = whole.with_min_y(top).split_left_right_at_x(span.center().x);
    scene.spot(left, MapSpot::Queries(0));
    scene.spot(right, MapSpot::Keys(0));
    whole
}
