//! The heads of one layer, side by side on one scale. They share their labels.

use emath::{Rect, vec2};

use super::edges::{Edges, Fit};
use super::heatmap::draw_word_boundaries;
use super::{Maps, Viewport, parts};
use crate::plot::{Scene, cell_at};

pub(super) fn draw(scene: &mut Scene, room: Rect, maps: &Maps) -> Rect {
    let (style, whole) = (scene.style, Viewport::default());
    let count = maps.heads.len();
    let edges = Edges::new(&maps.heads[..1], &whole, &style);
    let strip = parts::strip_room(&maps.heads[0], &style);
    let gaps = vec2(0.7 * style.text, 1.25 * style.line_height() + strip);
    // All rows are full, and a figure in print is at least as wide as it is tall.
    let allowed =
        (1..=count).filter(|&across| count.is_multiple_of(across) && (!style.is_print || across * across >= count));
    let fits = allowed.map(|across| (across, edges.fit(room.size(), [across, count / across], gaps)));
    let best = fits.max_by(|(_, a), (_, b)| a.size.min_elem().total_cmp(&b.size.min_elem()));
    let Some((across, fit)) = best else { return room };
    let Fit { size, margins, overhang, .. } = fit;

    let mut block = Rect::NOTHING;
    let pitch = size + gaps + vec2(overhang, 0.0);
    for (index, map) in maps.heads.iter().enumerate() {
        let corner = cell_at(room.min + vec2(margins.x, gaps.y), pitch, index % across, index / across).min;
        let rect = Rect::from_min_size(corner, size);
        let name = style.label(&format!("Head {}", map.head.index)).sized(0.9).fitted(size.x).centred();
        scene.text(rect.center_top() - vec2(0.0, 0.5 * style.line_height() + strip), name);
        maps.draw_thumbnail(scene, rect, index);
        draw_word_boundaries(scene, rect, map, &whole);
        parts::mark_heatmap(scene, rect, map, &whole);
        if index % across == 0 {
            edges.draw_rows(scene, rect, 0, &fit);
        }
        if index + across >= count {
            edges.draw_columns(scene, rect, &fit);
        }
        block = block.union(rect);
    }
    edges.draw_titles(scene, block, &fit).with_min_y(room.top())
}
