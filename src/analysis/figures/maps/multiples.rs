//! Many heads side by side, on one scale.

use emath::{Rect, Vec2, pos2, vec2};

use super::heatmap::{Edges, Fit, draw_titles};
use super::{MapSpot, Maps, Viewport, parts};
use crate::analysis::attention::HeadMap;
use crate::analysis::figures::numbering::numbered_every;
use crate::plot::{Anchor, Scene, Style, cell_at};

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
    let strip = parts::strip_room(&maps.heads[0], &style);
    let gaps = vec2(0.7 * style.text, 1.4 * style.line_height() + strip);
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
        scene.text(
            rect.center_top() - vec2(0.0, 0.6 * style.line_height() + strip),
            name.sized(0.9).fitted(size.x).centred(),
        );
        draw_panel(scene, rect, maps, index);
        parts::mark_heatmap(scene, rect, map, &Viewport::default());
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

/// Blocks of layers by heads, which stand in a row or in a column.
struct Blocks<'a> {
    heads: Vec<&'a [HeadMap]>,
    is_row: bool,
    pitch: Vec2,
}

impl<'a> Blocks<'a> {
    /// One block for each kind. A language model has one kind but many layers, which are cut into as many as suit `room`.
    fn best(all: &'a [HeadMap], room: Vec2, style: &Style) -> Self {
        let by_kind = Self::new(all.chunk_by(|a, b| a.head.layer.kind == b.head.layer.kind).collect(), room, style);
        if !all[0].is_of_language_model() {
            return by_kind;
        }
        let Vec2 { x: heads, y: layers } = shape_of(all);
        let cut = |count: usize| all.chunks((layers as usize).div_ceil(count) * heads as usize).collect();
        let others = (2..=4).map(|count| Self::new(cut(count), room, style));
        others.fold(by_kind, |best, other| if other.pitch.min_elem() > best.pitch.min_elem() { other } else { best })
    }

    fn new(heads: Vec<&'a [HeadMap]>, room: Vec2, style: &Style) -> Self {
        let shapes = heads.iter().map(|block| shape_of(block));
        let total = shapes.clone().fold(Vec2::ZERO, |total, shape| total + shape);
        let most = shapes.fold(Vec2::ZERO, Vec2::max);
        let (margin, count) = (Self::margin(style), heads.len() as f32);
        let in_a_row = (room - margin * vec2(count, 1.0)) / vec2(total.x, most.y);
        let in_a_column = (room - margin * vec2(1.0, count)) / vec2(most.x, total.y);
        let is_row = in_a_row.min_elem() > in_a_column.min_elem();
        let pitch = if is_row { in_a_row } else { in_a_column }.max(Vec2::splat(2.0));
        Self { heads, is_row, pitch: pitch.min(1.5 * vec2(pitch.y, pitch.x)) }
    }

    /// Left of each block, and above it.
    fn margin(style: &Style) -> Vec2 {
        vec2(3.2 * style.text, 3.3 * style.line_height())
    }
}

/// How many heads and layers a block has.
fn shape_of(block: &[HeadMap]) -> Vec2 {
    let (first, last) = (block[0].head, block[block.len() - 1].head);
    vec2(last.index as f32 + 1.0, (last.layer.index - first.layer.index) as f32 + 1.0)
}

/// Every head, in blocks of layers by heads.
pub(super) fn draw_all(scene: &mut Scene, room: Rect, maps: &Maps) -> Rect {
    let style = scene.style;
    let Blocks { heads, is_row, pitch } = Blocks::best(&maps.heads, room.size(), &style);
    let caption = |text: &str| style.faint(text).sized(0.85).centred();
    let mut corner = room.min;
    let mut used = Rect::NOTHING;
    let mut index = 0;
    for in_block in heads {
        let (first, shape) = (in_block[0].head, shape_of(in_block));
        let block = Rect::from_min_size(corner + Blocks::margin(&style), shape * pitch);
        let line = |number: f32| pos2(block.center().x, block.top() - number * style.line_height());
        let title = style.label(&scene.worded(first.layer.kind.attention_name())).bold();
        scene.text(line(2.5), title.fitted(block.width()).centred());
        scene.text(line(1.5), caption(&scene.worded("Head")));
        scene.text(
            block.left_center() - vec2(2.1 * style.text, 0.0),
            caption(&scene.worded("Layer")).fitted(block.height()).upward(),
        );

        let highest = (first.layer.index + shape.y as usize).max(shape.x as usize) - 1;
        let every = numbered_every(caption(&highest.to_string()).width(), pitch.min_elem());
        let number = |number: usize| caption(&number.to_string()).fitted(0.8 * pitch.min_elem() * every as f32);
        for HeadMap { head, .. } in in_block {
            let row = head.layer.index - first.layer.index;
            let rect = cell_at(block.min, pitch, head.index, row).shrink(0.04 * pitch.min_elem());
            if row == 0 && head.index.is_multiple_of(every) {
                scene.text(pos2(rect.center().x, line(0.5).y), number(head.index));
            }
            if head.index == 0 && head.layer.index.is_multiple_of(every) {
                scene.text(pos2(block.left() - 0.8 * style.text, rect.center().y), number(head.layer.index));
            }
            draw_panel(scene, rect, maps, index);
            index += 1;
        }
        used = used.union(block);
        corner = if is_row { pos2(block.right(), corner.y) } else { pos2(corner.x, block.bottom()) };
    }
    Rect::from_min_max(room.min, used.max)
}
