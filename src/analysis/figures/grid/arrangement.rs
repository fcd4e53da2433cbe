//! Where the grid's cells, numbers and key stand. A large grid keeps its cells big enough to click, and scrolls.

use emath::{Pos2, Rect, Vec2, pos2, vec2};

use super::{Grid, GridSpot};
use crate::analysis::figures::numbering::numbered_every;
use crate::analysis::figures::signs;
use crate::engine::heads::{HeadId, LayerId};
use crate::plot::{Label, Scene, Style, cell_at, colour_bar};

/// Up to this many rows and columns, a grid fits any window.
const FEW_ROWS: usize = 24;
const FEW_COLUMNS: usize = 16;

/// The places of the cells.
struct Lattice {
    /// Of all cells together.
    bounds: Rect,
    pitch: Vec2,
    /// Each row, with its top.
    rows: Vec<(LayerId, f32)>,
    /// Where the key begins, if nothing scrolls.
    key_top: f32,
}

impl Grid {
    pub fn is_large(&self) -> bool {
        self.layout.layers().count() > FEW_ROWS || self.layout.columns() > FEW_COLUMNS
    }

    /// The least room in which its cells can still be read and clicked.
    pub fn least_size(&self, style: &Style) -> Vec2 {
        let pitch = if self.is_large() { self.least_pitch(style) } else { vec2(0.0, (0.75 * style.text).ceil()) };
        self.counts() * pitch + vec2(self.margin(style).x, self.height_besides_rows(style))
    }

    /// What must be in view for `head` to show: its cell, with the numbers and the key around it.
    pub fn room_to_show(&self, head: HeadId, room: Rect, style: &Style) -> Option<Rect> {
        let lattice = self.lattice(room, style);
        let &(_, top) = lattice.rows.iter().find(|(layer, _)| *layer == head.layer)?;
        let cell = cell_at(pos2(lattice.bounds.left(), top), lattice.pitch, head.index, 0);
        Some(Rect::from_min_max(cell.min - self.margin(style), cell.max + vec2(0.0, self.key_height(style))))
    }

    /// If only the part `in_view` of the room shows, the numbers and the key keep to its edges and the cells pass under them.
    pub fn draw_in_view(&self, scene: &mut Scene, room: Rect, in_view: Option<Rect>) -> Rect {
        let style = scene.style;
        let lattice = self.lattice(room, &style);
        let frame = in_view.unwrap_or(room);
        let key_top =
            in_view.map_or(lattice.key_top, |view| lattice.key_top.min(view.bottom() - self.key_height(&style)));
        let window = match in_view {
            Some(view) => Rect::from_min_max(view.min + self.margin(&style), pos2(view.right(), key_top)),
            None => lattice.bounds,
        };
        for &(layer, top) in &lattice.rows {
            for head in self.layout.heads_of(layer) {
                let cell = cell_at(pos2(lattice.bounds.left(), top), lattice.pitch, head.index, 0);
                if cell.intersect(window).is_positive() {
                    scene.spot(if in_view.is_some() { cell.intersect(window) } else { cell }, GridSpot::Head(head));
                    self.draw_cell(scene, cell, head);
                }
            }
        }
        if let Some(view) = in_view.map(|view| view.expand(style.text)) {
            for edge in [view.with_max_x(window.left()), view.with_max_y(window.top()), view.with_min_y(key_top)] {
                scene.fill(edge, style.paper);
            }
        }
        self.number_columns(scene, &lattice, window);
        self.number_rows(scene, &lattice, window);

        if let Some(live) = &self.live {
            self.draw_live_key(scene, live, frame.x_range(), key_top);
            return room.with_max_y(key_top + self.key_height(&style));
        }
        let width = lattice.bounds.width();
        let key_width = width.max(18.0 * style.text).min(frame.right() - window.left());
        let key = Rect::from_min_size(pos2(window.left(), key_top), vec2(key_width, 0.0));
        let bottom = self.draw_key(scene, key, frame.left());
        Rect::from_min_max(room.min, pos2(lattice.bounds.left() + width.max(key_width), bottom))
    }

    /// The colour bar hangs from the top of `place`, and the legend may reach further left. Returns its bottom.
    pub(super) fn draw_key(&self, scene: &mut Scene, place: Rect, legend_left: f32) -> f32 {
        let style = scene.style;
        let corner = place.min + vec2(0.0, 0.2 * style.text);
        let below = colour_bar::draw(scene, corner, place.width(), &self.scale(), &self.unit);
        signs::draw_legend(scene, pos2(legend_left, below), place.right() - legend_left, &self.legend(&style))
    }

    /// Above the `window` through which the cells are seen.
    fn number_columns(&self, scene: &mut Scene, lattice: &Lattice, window: Rect) {
        let style = scene.style;
        let line = style.line_height();
        let seen = lattice.bounds.intersect(window);
        let name = style.label(&scene.worded("Head")).sized(0.9).fitted(seen.width().max(8.0 * style.text));
        match self.live {
            Some(_) => scene.text(window.min - vec2(0.6 * style.text, 0.5 * line), name.ending()),
            None => scene.text(pos2(seen.center().x, window.top() - 1.5 * line), name.centred()),
        }
        let every = numbered_every(number(self.layout.columns() - 1, &style).width(), lattice.pitch.x);
        for column in 0..self.layout.columns() {
            let spot =
                cell_at(pos2(lattice.bounds.left(), window.top() - line), vec2(lattice.pitch.x, line), column, 0);
            if window.x_range().contains(spot.center().x) {
                if column.is_multiple_of(every) {
                    scene.text(spot.center(), number(column, &style).fitted(0.85 * lattice.pitch.x * every as f32));
                }
                scene.spot(spot, GridSpot::Column(column));
            }
        }
    }

    /// Left of the `window` through which the cells are seen.
    fn number_rows(&self, scene: &mut Scene, lattice: &Lattice, window: Rect) {
        let style = scene.style;
        let height = lattice.pitch.y;
        for rows in lattice.rows.chunk_by(|(a, _), (b, _)| a.kind == b.kind) {
            let (first, top) = rows[0];
            let seen = window.with_min_y(top).with_max_y(top + height * rows.len() as f32).intersect(window);
            // In the window, the diagram says what kind a lone head is.
            let is_named = self.live.is_none() || !self.is_narrow();
            if is_named && seen.is_positive() {
                let name = scene.worded(&format!("{} layer", first.kind.name()));
                let name = style.label(&name).sized(0.9).fitted(seen.height());
                scene.text(pos2(window.left() - 2.5 * style.text, seen.center().y), name.centred().upward());
            }
        }
        let every = numbered_every(if style.is_print { style.text } else { 0.9 * style.text }, height);
        for (row, &(layer, top)) in lattice.rows.iter().enumerate() {
            let spot = Rect::from_min_size(pos2(window.left() - 1.7 * style.text, top), vec2(1.7 * style.text, height));
            let shown = if self.options.numbers_rows { row } else { layer.index };
            if window.y_range().contains(spot.center().y) {
                if shown.is_multiple_of(every) {
                    scene.text(spot.center(), number(shown, &style));
                }
                scene.spot(spot, GridSpot::Layer(layer));
            }
        }
    }

    fn lattice(&self, room: Rect, style: &Style) -> Lattice {
        let corner = room.min + self.margin(style);
        let pitch = self.pitch(vec2(room.right() - corner.x, room.height() - self.height_besides_rows(style)), style);
        let Pos2 { x: left, mut y } = corner;
        let mut rows = Vec::new();
        let mut bottom = y;
        for kind in self.layout.kinds() {
            for layer in self.layout.layers_of(kind) {
                rows.push((layer, y));
                y += pitch.y;
            }
            bottom = y;
            y += self.gap_between_kinds(style);
        }
        let bounds = Rect::from_min_max(corner, pos2(left + pitch.x * self.counts().x, bottom));
        Lattice { bounds, pitch, rows, key_top: y }
    }

    /// The size of a cell when all share `room`, in whole pixels so that they look alike.
    fn pitch(&self, room: Vec2, style: &Style) -> Vec2 {
        let printed_width = if self.options.prints_values { 3.4 } else { 2.8 };
        let largest = if style.is_print { vec2(printed_width, 1.6) } else { vec2(9.0, 4.5) };
        // A lone row needs room for its name.
        let largest = if self.layout.layers().count() == 1 { largest.max(Vec2::splat(6.0)) } else { largest };
        let share = room / self.counts();
        let pitch = (share.min(largest * style.text) / style.pixel).floor().max(Vec2::splat(1.0)) * style.pixel;
        if self.is_large() { pitch.max(self.least_pitch(style)) } else { pitch }
    }

    /// That of a large grid, in whole pixels.
    fn least_pitch(&self, style: &Style) -> Vec2 {
        // In print, a few columns' values shrink to fit the page.
        let widens_for_values = self.options.prints_values && (!style.is_print || self.layout.columns() > FEW_COLUMNS);
        let least = match (widens_for_values, style.is_print) {
            (true, _) => vec2(2.4, 1.2),
            (false, false) => vec2(0.9, 0.9),
            (false, true) => vec2(0.55, 0.55),
        };
        (least * style.text / style.pixel).ceil() * style.pixel
    }

    /// Left of the cells, and above them.
    fn margin(&self, style: &Style) -> Vec2 {
        let lines = if self.live.is_some() { 1.0 } else { 2.0 };
        vec2(3.1 * style.text, lines * style.line_height())
    }

    fn gap_between_kinds(&self, style: &Style) -> f32 {
        let gap = if self.live.is_some() { 0.4 } else { 0.5 };
        (gap * style.text / style.pixel).round() * style.pixel
    }

    /// The colour bar with the legend.
    fn key_height(&self, style: &Style) -> f32 {
        match &self.live {
            Some(live) => self.live_key_height(live, style),
            None => 0.2 * style.text + colour_bar::height(style) + signs::legend_height(style),
        }
    }

    fn height_besides_rows(&self, style: &Style) -> f32 {
        let gaps = self.layout.kinds().count() as f32 * self.gap_between_kinds(style);
        self.margin(style).y + gaps + self.key_height(style)
    }

    /// Of columns and rows.
    fn counts(&self) -> Vec2 {
        vec2(self.layout.columns() as f32, self.layout.layers().count() as f32)
    }
}

pub(super) fn number(number: usize, style: &Style) -> Label {
    style.faint(&number.to_string()).sized(0.9).centred()
}
