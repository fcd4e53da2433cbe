//! Many heads side by side, on one scale.

use emath::{Rect, Vec2, pos2, vec2};

use super::heatmap::{Edges, Fit, draw_titles};
use super::{MapSpot, Maps, Viewport};
use crate::plot::{Anchor, Scene, cell_at};

fn draw_panel(scene: &mut Scene, rect: Rect, maps: &Maps, index: usize) {
    let map = &maps.heads[index];
    maps.draw_cells(scene, rect, map, &maps.previews[index], &Viewport::default());
    scene.spot(rect, MapSpot::Head(map.head));
}

/// The heads of one layer, which share their labels.
pub(super) fn draw_layer(scene: &mut Scene, room: Rect, maps: &Maps) -> Rect {
    let style = scene.style;
    let count = maps.heads.len();
    let edges = Edges::new(&maps.heads[0], &Viewport::default(), &style);
    let gaps = vec2(0.7 * style.text, 1.4 * style.line_height());
    // All rows are full, and a figure in print is at least as wide as it is tall.
    let allowed =
        (1..=count).filter(|&across| count.is_multiple_of(across) && (!style.is_print || across * across >= count));
    let fits = allowed.map(|across| (across, edges.fit(room.size(), [across, count / across], gaps, &style)));
    let best = fits.max_by(|(_, a), (_, b)| a.size.min_elem().total_cmp(&b.size.min_elem()));
    let Some((across, Fit { size, margins })) = best else { return room };

    let mut block = Rect::NOTHING;
    for (index, map) in maps.heads.iter().enumerate() {
        let corner = cell_at(room.min + vec2(margins.x, gaps.y), size + gaps, index % across, index / across).min;
        let rect = Rect::from_min_size(corner, size);
        let name = style.label(&format!("{}{}", map.head, if map.is_masked { ", not used" } else { "" }));
        scene.text(rect.center_top() - vec2(0.0, 0.6 * style.line_height()), name.sized(0.9).fitted(size.x).centred());
        draw_panel(scene, rect, maps, index);
        if index % across == 0 {
            edges.queries.draw_beside(scene, rect, Anchor::End);
        }
        if index + across >= count {
            edges.keys.draw_below(scene, rect);
        }
        block = block.union(rect);
    }
    draw_titles(scene, block, margins, &maps.heads[0]).with_min_y(room.top())
}

/// Every head, in one block of layers by heads for each kind.
pub(super) fn draw_all(scene: &mut Scene, room: Rect, maps: &Maps) -> Rect {
    let style = scene.style;
    let kinds: Vec<_> = maps.heads.chunk_by(|a, b| a.head.layer.kind == b.head.layer.kind).collect();
    // The last head of a kind tells how many heads and layers it has.
    let last_heads = kinds.iter().filter_map(|kind| kind.last()).map(|map| map.head);
    let shapes: Vec<_> = last_heads.map(|head| vec2(head.index as f32 + 1.0, head.layer.index as f32 + 1.0)).collect();
    let total = shapes.iter().fold(Vec2::ZERO, |total, &shape| total + shape);
    let most = shapes.iter().copied().fold(Vec2::ZERO, Vec2::max);
    let margin = vec2(3.2 * style.text, 3.3 * style.line_height());
    let count = kinds.len() as f32;
    let in_a_row = (room.size() - margin * vec2(count, 1.0)) / vec2(total.x, most.y);
    let in_a_column = (room.size() - margin * vec2(1.0, count)) / vec2(most.x, total.y);
    let is_row = in_a_row.min_elem() > in_a_column.min_elem();
    let pitch = if is_row { in_a_row } else { in_a_column }.max(Vec2::splat(2.0));
    let pitch = pitch.min(1.5 * vec2(pitch.y, pitch.x));

    let mut corner = room.min;
    let mut used = Rect::NOTHING;
    let mut index = 0;
    for (kind, shape) in kinds.iter().zip(shapes) {
        let block = Rect::from_min_size(corner + margin, shape * pitch);
        let caption = |text: &str| style.faint(text).sized(0.85).centred();
        let line = |number: f32| pos2(block.center().x, block.top() - number * style.line_height());
        let title = style.label(kind[0].head.layer.kind.attention_name()).bold();
        scene.text(line(2.5), title.fitted(block.width()).centred());
        scene.text(line(1.5), caption("Head"));
        scene.text(block.left_center() - vec2(2.1 * style.text, 0.0), caption("Layer").fitted(block.height()).upward());
        for map in *kind {
            let rect = cell_at(block.min, pitch, map.head.index, map.head.layer.index).shrink(0.04 * pitch.min_elem());
            let number = |number: usize| caption(&number.to_string()).fitted(0.8 * pitch.min_elem());
            if map.head.layer.index == 0 {
                scene.text(pos2(rect.center().x, line(0.5).y), number(map.head.index));
            }
            if map.head.index == 0 {
                scene.text(pos2(block.left() - 0.8 * style.text, rect.center().y), number(map.head.layer.index));
            }
            draw_panel(scene, rect, maps, index);
            index += 1;
        }
        used = used.union(block);
        corner = if is_row { pos2(block.right(), corner.y) } else { pos2(corner.x, block.bottom()) };
    }
    Rect::from_min_max(room.min, used.max)
}
