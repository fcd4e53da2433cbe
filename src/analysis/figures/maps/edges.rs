//! The size of heatmaps that share a room with their labels, and the titles of their axes.

use emath::{Rect, Vec2, pos2, vec2};

use super::Viewport;
use super::axis::{Edge, Labels};
use crate::analysis::attention::HeadMap;
use crate::analysis::figures::MapSpot;
use crate::plot::{Scene, Style};

/// The shares of the room that the labels of the rows and of the columns may take.
const LABEL_SHARES: Vec2 = vec2(0.32, 0.24);
/// However long the other is, a heatmap beside it keeps this share of its height.
const LEAST_HEIGHT_SHARE: f32 = 0.6;

/// The labels of heatmaps with the same columns.
pub(super) struct Edges<'a> {
    /// One for each map, or one for all if they have the same rows too.
    queries: Vec<Labels<'a>>,
    keys: Labels<'a>,
    first: &'a HeadMap,
    style: Style,
}

#[derive(Clone, Copy)]
pub(super) struct Fit {
    /// Of the heatmap with the most rows.
    pub size: Vec2,
    /// Left of them all, and below.
    pub margins: Vec2,
    /// Right of each, for a label that reaches past its last column.
    pub overhang: f32,
    /// What the labels may take.
    limits: Vec2,
    /// Whether the title of the columns stands in the corner left of their labels, which saves a line.
    has_title_in_corner: bool,
}

impl<'a> Edges<'a> {
    pub fn new(maps: &'a [HeadMap], viewport: &Viewport, style: &Style) -> Self {
        let rows_of = |map: &'a HeadMap| Labels::new(&map.queries, viewport.cells(&map.values).0, style);
        let first = &maps[0];
        let keys = Labels::new(&first.keys, viewport.cells(&first.values).1, style);
        Self { queries: maps.iter().map(rows_of).collect(), keys, first, style: *style }
    }

    /// Fits `across` by `down` heatmaps into `room`, with `gaps` between them.
    pub fn fit(&self, room: Vec2, [across, down]: [usize; 2], gaps: Vec2) -> Fit {
        let style = &self.style;
        let [before, after] = self.keys.overhang();
        let overhang = after + if across > 1 { before } else { 0.0 };
        let limits = (room * LABEL_SHARES).min(style.text * vec2(16.0, 9.0));
        let mut fit =
            Fit { size: Vec2::ZERO, margins: vec2(before, 0.0), overhang, limits, has_title_in_corner: false };
        // The labels depend on the size and the size on them. The margins only grow, so a few rounds settle both.
        for _ in 0..12 {
            let panel = (room - fit.margins) / vec2(across as f32, down as f32) - gaps - vec2(overhang, 0.0);
            fit.size = self.size_within(panel);
            let row_depths = (0..self.queries.len())
                .map(|map| self.queries[map].beside_rows(self.height_of(map, &fit), limits.x).depth);
            let left = row_depths.fold(0.0, f32::max) + title_room(style);
            let title_width = style.faint(self.first.keys.title).sized(0.9).width() + 0.5 * style.text;
            fit.has_title_in_corner = !style.is_print && before == 0.0 && title_width <= left.max(fit.margins.x);
            let below = self.keys.below_columns(fit.size.x, limits.y).depth;
            let needed = vec2(left, below + if fit.has_title_in_corner { 0.0 } else { title_room(style) });
            if needed.x <= fit.margins.x && needed.y <= fit.margins.y {
                break;
            }
            fit.margins = fit.margins.max(needed.ceil());
        }
        fit
    }

    fn size_within(&self, panel: Vec2) -> Vec2 {
        let style = &self.style;
        let counts = vec2(self.keys.len() as f32, self.most_rows() as f32);
        let largest = style.text * if style.is_print { vec2(2.9, 1.7) } else { vec2(7.0, 4.0) };
        let pitch = (panel / counts).min(largest).max(Vec2::splat(0.01));
        // Cells may be oblong, but not slivers, unless their labels need that.
        let readable_row = self.queries.iter().map(Labels::readable_row).fold(0.0, f32::max);
        let widest = (if style.is_print { 2.2 } else { 5.0 } * pitch.y).max(1.3 * style.text);
        pitch.min(vec2(widest, readable_row.clamp(1.3 * pitch.x, 3.0 * pitch.x))) * counts
    }

    fn most_rows(&self) -> usize {
        self.queries.iter().map(Labels::len).max().unwrap_or(1)
    }

    /// Rows are equally high in all maps, unless one map has far more of them.
    pub fn height_of(&self, map: usize, fit: &Fit) -> f32 {
        fit.size.y * (self.queries[map].len() as f32 / self.most_rows() as f32).max(LEAST_HEIGHT_SHARE)
    }

    /// Whether every word of the rows has a line to itself.
    pub fn has_readable_rows(&self, fit: &Fit) -> bool {
        let needs = |rows: &Labels<'_>| 0.75 * rows.readable_row() * rows.len() as f32;
        self.queries.iter().enumerate().all(|(map, rows)| needs(rows) <= self.height_of(map, fit))
    }

    pub fn draw_rows(&self, scene: &mut Scene, cells: Rect, map: usize, fit: &Fit) {
        let lettering = self.queries[map].beside_rows(self.height_of(map, fit), fit.limits.x);
        lettering.draw(scene, cells, Edge::Left, |query| MapSpot::Query { map, query });
    }

    pub fn draw_columns(&self, scene: &mut Scene, cells: Rect, fit: &Fit) {
        self.keys.below_columns(fit.size.x, fit.limits.y).draw(scene, cells, Edge::Bottom, MapSpot::Key);
    }

    /// Names both axes outside their labels, and returns the box of `cells` with all that.
    pub fn draw_titles(&self, scene: &mut Scene, cells: Rect, fit: &Fit) -> Rect {
        let style = self.style;
        let corner = cells.max + vec2(fit.overhang, fit.margins.y);
        let whole = Rect::from_min_max(cells.min - vec2(fit.margins.x, 0.0), corner);
        let title = |text: &str, length: f32| {
            let label = style.faint(text).sized(0.9);
            // What follows the comma can be spared.
            let short = text.split(',').next().filter(|_| label.width() > 1.1 * length);
            short.map_or(label, |short| style.faint(short).sized(0.9)).fitted(length).centred()
        };
        let [of_queries, of_keys] = [self.first.queries.title, self.first.keys.title].map(|text| scene.worded(text));
        let side = title(&of_queries, if fit.has_title_in_corner { cells } else { whole }.height());
        let y = cells.center().y.max(whole.top() + side.width() / 2.0);
        scene.text(pos2(whole.left() + 0.5 * style.line_height(), y), side.upward());

        let below = title(&of_keys, whole.width() - style.line_height());
        let at = match fit.has_title_in_corner {
            true => pos2(cells.left() - 0.5 * style.text - below.width() / 2.0, cells.bottom() + 0.85 * style.text),
            false => {
                let x = cells.center().x.min(whole.right() - below.width() / 2.0);
                pos2(x, whole.bottom() - 0.5 * style.line_height())
            }
        };
        scene.text(at, below);
        whole
    }
}

fn title_room(style: &Style) -> f32 {
    1.15 * style.line_height()
}
