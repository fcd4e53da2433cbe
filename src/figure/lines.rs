//! One head as lines from each query to the keys that it attends to.

use emath::{Rect, pos2, vec2};

use super::axis::Labels;
use super::{Anchor, Maps, Scale, Scene, Spot, Window};

/// More lines than this only hide each other, so the weakest go.
const MOST_LINES: usize = 1500;
const FAINTEST: f32 = 0.02;

pub(super) fn draw(scene: &mut Scene, room: Rect, maps: &Maps, window: &Window) -> Rect {
    let (style, map) = (scene.style, &maps.heads[0]);
    let (rows, columns) = window.cells(&map.values);
    let (queries, keys) =
        (Labels::new(&map.queries, rows.clone(), &style), Labels::new(&map.keys, columns.clone(), &style));
    let top = room.top() + 1.4 * style.line_height();
    let (line, length) = if style.is_print { (1.6, 17.0) } else { (2.6, 34.0) };
    let height = (room.bottom() - top).min(rows.len().max(columns.len()) as f32 * line * style.text);
    let pitch = vec2(height / rows.len() as f32, height / columns.len() as f32);
    let (before, after) = (queries.width_beside_rows(pitch.x), keys.width_beside_rows(pitch.y));
    let span = Rect::from_min_size(
        pos2(room.left() + before, top),
        vec2((room.width() - before - after).clamp(1.0, length * style.text), height),
    );
    let whole = Rect::from_min_max(room.min, span.max + vec2(after, 0.0));

    let mut lines = Vec::new();
    for (row, query) in rows.enumerate().filter(|(_, query)| window.query.is_none_or(|chosen| chosen == *query)) {
        let strengths = map.values.row(query)[columns.clone()].iter().map(|&value| maps.scale.strength(value.into()));
        lines.extend(
            strengths
                .enumerate()
                .filter(|(_, strength)| strength.abs() >= FAINTEST)
                .map(|(column, strength)| (strength, row, column)),
        );
    }
    lines.sort_by(|a, b| a.0.abs().total_cmp(&b.0.abs()));
    if map.is_masked {
        scene.hatch(span, style.rule);
    }
    for &(strength, row, column) in &lines[lines.len().saturating_sub(MOST_LINES)..] {
        let (from, to) = (
            pos2(span.left(), top + (row as f32 + 0.5) * pitch.x),
            pos2(span.right(), top + (column as f32 + 0.5) * pitch.y),
        );
        let width = (style.text * 0.3).min(pitch.min_elem()) * (0.3 + 0.7 * strength.abs());
        scene.line(from, to, Scale::colour_at(strength, &style), width);
    }

    queries.draw_beside(scene, span, Anchor::End);
    keys.draw_beside(scene, span, Anchor::Start);
    let title = |text| style.label(text).sized(0.9).fitted(0.48 * whole.width()).faint(&style);
    let y = room.top() + 0.5 * style.line_height();
    scene.text(pos2(whole.left(), y), title(map.queries.title));
    scene.text(pos2(whole.right(), y), title(map.keys.title).ending());
    let (left, right) = whole.with_min_y(top).split_left_right_at_x(span.center().x);
    scene.spots.extend([(left, Spot::Queries), (right, Spot::Keys)]);
    whole
}
