//! Every head as a thumbnail, with a row for each layer. The window shows one kind at a time, and a page has them all.

use std::ops::Range;

use emath::{Pos2, Rect, Vec2, pos2, vec2};

use super::Maps;
use crate::analysis::attention::HeadMap;
use crate::analysis::figures::numbering::numbered_every;
use crate::engine::heads::HeadKind;
use crate::plot::{Label, Scene, Style, cell_at};

/// The height of a row on screen, in units of ordinary text. Rather than get lower, the rows scroll.
const ROW_HEIGHTS: Range<f32> = 3.1..9.0;
/// A thumbnail has square cells, unless it would then be more than this many times as long as it is broad.
const MOST_OBLONG: f32 = 1.8;

/// Consecutive layers of one kind.
pub struct Thumbnails<'a> {
    maps: &'a Maps,
    /// Among those of `maps`.
    heads: Range<usize>,
    /// From one thumbnail to the next.
    pitch: Vec2,
    style: Style,
}

impl<'a> Thumbnails<'a> {
    /// As large as suits `room`. They always fit its width.
    pub fn of_kind(maps: &'a Maps, kind: HeadKind, room: Vec2, style: &Style) -> Option<Self> {
        let is_of_kind = |map: &HeadMap| map.head.layer.kind == kind;
        let heads = maps.heads.iter().position(is_of_kind)?..maps.heads.iter().rposition(is_of_kind)? + 1;
        let mut thumbnails = Self::new(maps, heads, style);
        let mut most = (room - thumbnails.margins()) / thumbnails.counts();
        most.y = most.y.clamp(ROW_HEIGHTS.start * style.text, ROW_HEIGHTS.end * style.text);
        thumbnails.fit(most);
        Some(thumbnails)
    }

    fn new(maps: &'a Maps, heads: Range<usize>, style: &Style) -> Self {
        Self { maps, heads, pitch: Vec2::ZERO, style: *style }
    }

    fn fit(&mut self, most: Vec2) {
        let values = &self.maps.heads[self.heads.start].values;
        let aspect = (values.columns as f32 / values.rows as f32).clamp(MOST_OBLONG.recip(), MOST_OBLONG);
        let height = most.y.min(most.x / aspect).max(2.0);
        self.pitch = height * vec2(aspect, 1.0);
    }

    fn layers(&self) -> Range<usize> {
        let layer = |index: usize| self.maps.heads[index].head.layer.index;
        layer(self.heads.start)..layer(self.heads.end - 1) + 1
    }

    /// Of heads and of layers.
    fn counts(&self) -> Vec2 {
        let layers = self.layers().len();
        vec2((self.heads.len() / layers) as f32, layers as f32)
    }

    fn caption(&self, text: &str) -> Label {
        self.style.label(text).sized(0.9)
    }

    /// For the names of the layers, and for those of the heads.
    pub fn margins(&self) -> Vec2 {
        let widest = self.caption(&format!("Layer {}", "0".repeat((self.layers().end - 1).to_string().len())));
        vec2(widest.width() + 0.5 * self.style.text, 1.1 * self.style.line_height())
    }

    pub fn size(&self) -> Vec2 {
        self.margins() + self.pitch * self.counts()
    }

    /// Draws the rows that `room` shows once they are `scrolled` so far up. The names of the heads stay at its top.
    pub fn draw(&self, scene: &mut Scene, room: Rect, scrolled: f32) {
        let style = self.style;
        let body = Rect::from_min_max(room.min + self.margins(), room.max);
        let first_layer = self.layers().start;
        let gap = (0.12 * self.pitch.min_elem()).min(0.5 * style.text);
        let every = numbered_every(style.text, self.pitch.y);
        for index in self.heads.clone() {
            let head = self.maps.heads[index].head;
            let slot = cell_at(body.min - Vec2::Y * scrolled, self.pitch, head.index, head.layer.index - first_layer);
            if slot.bottom() <= body.top() || slot.top() >= body.bottom() {
                continue;
            }
            self.maps.draw_thumbnail(scene, slot.shrink(gap / 2.0), index);
            if head.index == 0 && head.layer.index.is_multiple_of(every) && slot.center().y > body.top() {
                let name = self.caption(&format!("Layer {}", head.layer.index)).fitted(body.left() - room.left());
                let name = Label { size: name.size.min(self.pitch.y * every as f32), ..name };
                scene.text(pos2(room.left(), slot.center().y), name);
            }
        }
        if scrolled > 0.0 {
            scene.fill(room.expand(2.0).with_max_y(body.top()), style.paper);
        }
        self.name_heads(scene, room.min);
    }

    /// Each in full if there is room, and else by its number.
    fn name_heads(&self, scene: &mut Scene, corner: Pos2) {
        let count = self.counts().x as usize;
        let y = corner.y + 0.5 * self.style.line_height();
        let is_in_full = 1.1 * self.caption(&format!("Head {}", count - 1)).width() <= self.pitch.x;
        if !is_in_full {
            scene.text(pos2(corner.x, y), self.caption("Head"));
        }
        let every = numbered_every(1.3 * self.caption(&count.to_string()).width(), self.pitch.x);
        for head in (0..count).step_by(every) {
            let name = if is_in_full { format!("Head {head}") } else { head.to_string() };
            let x = corner.x + self.margins().x + (head as f32 + 0.5) * self.pitch.x;
            scene.text(pos2(x, y), self.caption(&name).centred());
        }
    }
}

/// Blocks of thumbnails on a page, each under its title.
struct Blocks<'a> {
    blocks: Vec<Thumbnails<'a>>,
    across: usize,
    /// The room of a block, with its title and the gaps around it.
    slot: Vec2,
}

impl<'a> Blocks<'a> {
    /// One block for each kind. A language model has one kind but many layers, which are cut into as many as suit `room`.
    fn best(maps: &'a Maps, room: Vec2, style: &Style) -> Option<Self> {
        let by_kind = maps.heads.chunk_by(|a, b| a.head.layer.kind == b.head.layer.kind).map(<[_]>::len);
        let mut divisions = vec![Vec::from_iter(by_kind)];
        if maps.heads[0].is_of_language_model() {
            let Vec2 { x: heads, y: layers } = Thumbnails::new(maps, 0..maps.heads.len(), style).counts();
            let cut = |count: usize| maps.heads.chunks((layers as usize).div_ceil(count) * heads as usize);
            divisions.extend((2..=4).map(|count| cut(count).map(<[_]>::len).collect()));
        }
        let all = divisions
            .iter()
            .flat_map(|lengths| (1..=lengths.len()).map(move |across| Self::new(maps, lengths, across, room, style)));
        all.reduce(|best, other| if other.smallest_area() > best.smallest_area() { other } else { best })
    }

    fn new(maps: &'a Maps, lengths: &[usize], across: usize, room: Vec2, style: &Style) -> Self {
        let around = vec2(style.text, title_room(style) + 0.5 * style.text);
        let slot = (room + Vec2::X * around.x) / vec2(across as f32, lengths.len().div_ceil(across) as f32);
        let mut blocks = Vec::new();
        let mut start = 0;
        for length in lengths {
            blocks.push(Thumbnails::new(maps, start..start + length, style));
            start += length;
        }
        let fitting = blocks.iter().map(|block| (slot - around - block.margins()) / block.counts());
        let most = fitting.fold(Vec2::splat(ROW_HEIGHTS.end * style.text), Vec2::min);
        blocks.iter_mut().for_each(|block| block.fit(most));
        let largest = blocks.iter().map(Thumbnails::size).fold(Vec2::ZERO, Vec2::max);
        Self { blocks, across, slot: largest + around }
    }

    fn smallest_area(&self) -> f32 {
        self.blocks.iter().map(|block| block.pitch.x * block.pitch.y).fold(f32::INFINITY, f32::min)
    }
}

fn title_room(style: &Style) -> f32 {
    1.2 * style.line_height()
}

pub(super) fn draw_all(scene: &mut Scene, room: Rect, maps: &Maps) -> Rect {
    let style = scene.style;
    let Some(Blocks { blocks, across, slot }) = Blocks::best(maps, room.size(), &style) else { return room };
    let mut used = Rect::from_min_size(room.min, Vec2::ZERO);
    for row in blocks.chunks(across) {
        let top = used.bottom() + if used.is_positive() { 0.5 * style.text } else { 0.0 };
        for (place, block) in row.iter().enumerate() {
            let corner = pos2(room.left() + place as f32 * slot.x, top);
            let kind = maps.heads[block.heads.start].head.layer.kind;
            let title = style.label(&scene.worded(kind.attention_name())).bold();
            scene.text(corner + Vec2::Y * 0.5 * style.line_height(), title.fitted(block.size().x));
            let rect = Rect::from_min_size(corner + Vec2::Y * title_room(&style), block.size());
            block.draw(scene, rect, 0.0);
            used = used.union(rect);
        }
    }
    used
}
