//! Several grids of heads in one row, so that the same head can be read across them.
//!
//! Neighbours that have the same layout share their row labels, and those that have the same scale share a colour bar.

use std::collections::BTreeMap;

use emath::{Pos2, Rect, Vec2, pos2, vec2};

use super::numbering::numbered_every;
use super::signs::{self, Sign};
use crate::data::metrics::bootstrap::Estimate;
use crate::engine::heads::{HeadId, HeadLayout, LayerId};
use crate::plot::{Cell, Picture, Scale, Scene, Sheet, Style, cell_at, colour_bar};

/// These lengths are in units of ordinary text.
const ROW_LABELS_WIDTH: f32 = 2.7;
const PANEL_GAP: f32 = 1.1;
const KIND_GAP: f32 = 0.35;
const NARROWEST_PANEL: f32 = 11.0;
const LARGEST_CELL_IN_PRINT: Vec2 = vec2(2.0, 1.3);
const LARGEST_CELL_ON_SCREEN: Vec2 = vec2(5.0, 3.0);
/// A title, a subtitle and the heads' numbers.
const LINES_ABOVE: f32 = 2.9;

pub struct SideBySide {
    pub panels: Vec<GridPanel>,
}

pub struct GridPanel {
    /// Its column in the sheet.
    pub code: &'static str,
    pub title: String,
    pub subtitle: String,
    pub layout: HeadLayout,
    pub values: BTreeMap<HeadId, f64>,
    /// For the values that were tested. A significant one gets a dot.
    pub estimates: BTreeMap<HeadId, Estimate>,
    /// The heads that can have no value. They are crossed out, so as not to pass for harmless.
    pub out_of_use: Vec<HeadId>,
    pub scale: Scale,
    pub unit: String,
}

/// A cell, in whichever panel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PanelSpot {
    pub panel: usize,
    pub head: HeadId,
}

/// Where one panel's cells stand.
struct Lattice {
    /// It is wider than its cells if they are few.
    frame: Rect,
    cells: Rect,
    pitch: Vec2,
    /// Each row, with its top.
    rows: Vec<(LayerId, f32)>,
}

impl Lattice {
    fn new(layout: HeadLayout, room: Rect, style: &Style) -> Self {
        let counts = vec2(layout.columns() as f32, layout.layers().count() as f32);
        let in_pixels = |length: Vec2| (length / style.pixel).floor().max(Vec2::splat(1.0)) * style.pixel;
        let gap = in_pixels(Vec2::splat(KIND_GAP * style.text)).y;
        let gaps = gap * (layout.kinds().count() - 1) as f32;
        let largest = if style.is_print { LARGEST_CELL_IN_PRINT } else { LARGEST_CELL_ON_SCREEN };
        // A lone row needs room for its name.
        let largest = if counts.y == 1.0 { largest.max(Vec2::splat(3.5)) } else { largest };
        let pitch = in_pixels(((room.size() - vec2(0.0, gaps)) / counts).min(largest * style.text));
        let size = pitch * counts + vec2(0.0, gaps);
        let width = size.x.max(room.width().min(NARROWEST_PANEL * style.text));

        let mut rows = Vec::new();
        for (kinds_above, kind) in layout.kinds().enumerate() {
            for layer in layout.layers_of(kind) {
                rows.push((layer, room.top() + rows.len() as f32 * pitch.y + kinds_above as f32 * gap));
            }
        }
        let [frame, cells] = [vec2(width, size.y), size].map(|size| Rect::from_min_size(room.min, size));
        Self { frame, cells, pitch, rows }
    }

    fn label_rows(&self, scene: &mut Scene) {
        let style = scene.style;
        let (left, height) = (self.cells.left(), self.pitch.y);
        for rows in self.rows.chunk_by(|(one, _), (other, _)| one.kind == other.kind) {
            let (first, top) = rows[0];
            let length = height * rows.len() as f32;
            let whole = format!("{} layer", first.kind.name());
            let name = if style.label(&whole).sized(0.9).width() < length { &whole } else { first.kind.name() };
            let name = style.label(&scene.worded(name)).sized(0.9);
            scene.text(pos2(left - 2.1 * style.text, top + length / 2.0), name.fitted(length).centred().upward());
        }
        let every = numbered_every(0.8 * style.text, height);
        for (layer, top) in self.rows.iter().filter(|(layer, _)| layer.index.is_multiple_of(every)) {
            let number = style.faint(&layer.index.to_string()).sized(0.85).ending();
            scene.text(pos2(left - 0.35 * style.text, top + height / 2.0), number);
        }
    }
}

impl GridPanel {
    fn is_significant(&self, head: HeadId) -> bool {
        self.estimates.get(&head).is_some_and(Estimate::is_significant)
    }

    fn draw_heading(&self, scene: &mut Scene, lattice: &Lattice) {
        let style = scene.style;
        let Lattice { frame, pitch, .. } = *lattice;
        let above = |lines: f32| frame.top() - lines * style.line_height();
        let [title, subtitle] = [&self.title, &self.subtitle].map(|text| scene.worded(text));
        scene.text(pos2(frame.left(), above(2.4)), style.label(&title).bold().fitted(frame.width()));
        scene.text(pos2(frame.left(), above(1.45)), style.faint(&subtitle).sized(0.9).fitted(frame.width()));

        let number = |column: usize| style.faint(&column.to_string()).sized(0.85).centred();
        let every = numbered_every(1.2 * number(self.layout.columns() - 1).width(), pitch.x);
        for column in (0..self.layout.columns()).step_by(every) {
            scene.text(pos2(frame.left() + (column as f32 + 0.5) * pitch.x, above(0.5)), number(column));
        }
        let numbers = lattice.cells.with_min_y(above(1.0)).with_max_y(frame.top());
        scene.explain(numbers, "Each column is one head of its layer, counted from 0.");
    }

    fn draw_cell(&self, scene: &mut Scene, spot: Rect, head: HeadId) {
        let style = scene.style;
        let rect = spot.shrink((0.04 * spot.size().min_elem()).max(0.5 * style.pixel));
        let sign = Rect::from_center_size(rect.center(), Vec2::splat(0.5 * rect.size().min_elem()));
        let value = self.values.get(&head).copied();
        let strength = value.map_or(0.0, |value| self.scale.strength(value));
        if let Some(value) = value {
            let colour = self.scale.colour(value, &style);
            scene.fill(rect, colour);
            if style.is_print && value < 0.0 {
                signs::notch(scene, rect, strength);
            }
            if self.is_significant(head) {
                Sign::Dot.draw(scene, sign, Style::ink_on(colour));
            }
        }
        if strength.abs() < 0.2 {
            scene.outline(rect, style.rule.gamma_multiply(0.6), 0.7 * style.hairline());
        }
        if self.out_of_use.contains(&head) {
            Sign::Masked.draw(scene, sign, style.faint_ink);
        }
    }
}

impl SideBySide {
    fn has_row_labels(&self, place: usize) -> bool {
        place == 0 || self.panels[place].layout != self.panels[place - 1].layout
    }

    fn lattices(&self, room: Rect, style: &Style) -> Vec<Lattice> {
        let margin = |place| {
            let gap = if place == 0 { 0.0 } else { PANEL_GAP };
            style.text * (gap + if self.has_row_labels(place) { ROW_LABELS_WIDTH } else { 0.0 })
        };
        let margins: f32 = (0..self.panels.len()).map(margin).sum();
        let width = (room.width() - margins) / self.panels.len() as f32;
        let top = (room.top() + LINES_ABOVE * style.line_height()).round();
        let key = 0.5 * style.text + colour_bar::height(style) + signs::legend_height(style);
        let size = vec2(width, room.bottom() - key - top);

        let mut lattices: Vec<Lattice> = Vec::new();
        for (place, panel) in self.panels.iter().enumerate() {
            let left = lattices.last().map_or(room.left(), |before| before.frame.right()) + margin(place);
            let corner = Pos2::new((left / style.pixel).floor() * style.pixel, top);
            lattices.push(Lattice::new(panel.layout, Rect::from_min_size(corner, size), style));
        }
        lattices
    }

    fn legend(&self, style: &Style) -> Vec<(Sign, &str)> {
        let any = |has: fn(&GridPanel) -> bool| self.panels.iter().any(has);
        let entries = [
            any(|panel| panel.estimates.values().any(Estimate::is_significant)).then_some((Sign::Dot, "significant")),
            any(|panel| !panel.out_of_use.is_empty()).then_some((Sign::Masked, "masked or pruned: no value")),
            (style.is_print && any(|panel| panel.values.values().any(|&value| value < 0.0))).then_some(Sign::NEGATIVE),
        ];
        entries.into_iter().flatten().collect()
    }
}

impl Picture for SideBySide {
    fn draw(&self, scene: &mut Scene, room: Rect) -> Rect {
        let style = scene.style;
        let lattices = self.lattices(room, &style);
        let placed = Vec::from_iter(self.panels.iter().zip(&lattices));
        for (place, (panel, lattice)) in placed.iter().enumerate() {
            panel.draw_heading(scene, lattice);
            if self.has_row_labels(place) {
                lattice.label_rows(scene);
            }
            for &(layer, top) in &lattice.rows {
                for head in panel.layout.heads_of(layer) {
                    let cell = cell_at(pos2(lattice.cells.left(), top), lattice.pitch, head.index, 0);
                    scene.spot(cell, PanelSpot { panel: place, head });
                    panel.draw_cell(scene, cell, head);
                }
            }
        }

        let all = lattices.iter().fold(Rect::NOTHING, |all, lattice| all.union(lattice.frame));
        let key_top = all.bottom() + 0.5 * style.text;
        let mut under_bars = pos2(all.left(), key_top);
        for sharing in placed.chunk_by(|(one, _), (other, _)| one.scale == other.scale && one.unit == other.unit) {
            let ((panel, first), (_, last)) = (sharing[0], sharing[sharing.len() - 1]);
            let width = last.frame.right() - first.frame.left();
            let bottom = colour_bar::draw(scene, pos2(first.frame.left(), key_top), width, &panel.scale, &panel.unit);
            under_bars.y = under_bars.y.max(bottom);
        }
        let bottom = signs::draw_legend(scene, under_bars, all.width(), &self.legend(&style));
        Rect::from_min_max(room.min, pos2(all.right(), bottom))
    }

    /// A row for each head that any panel has.
    fn sheet(&self) -> Sheet<'_> {
        let tested = || self.panels.iter().filter(|panel| !panel.estimates.is_empty());
        let mut columns = vec!["head".to_owned()];
        columns.extend(self.panels.iter().map(|panel| panel.code.to_owned()));
        for panel in tested() {
            columns.extend(["low", "high", "significant"].map(|ending| format!("{}_{ending}", panel.code)));
        }
        columns.push("measure".to_owned());

        let mut heads = Vec::from_iter(self.panels.iter().flat_map(|panel| panel.layout.heads()));
        heads.sort();
        heads.dedup();
        let row = move |head: HeadId| {
            let value = |panel: &GridPanel| panel.values.get(&head).map_or(Cell::Blank, |&value| Cell::Number(value));
            let mut cells = vec![Cell::text(head.to_string())];
            cells.extend(self.panels.iter().map(value));
            for panel in tested() {
                cells.extend(match panel.estimates.get(&head) {
                    Some(found) => {
                        [Cell::Number(found.low), Cell::Number(found.high), Cell::Flag(found.is_significant())]
                    }
                    None => [Cell::Blank, Cell::Blank, Cell::Blank],
                });
            }
            cells.push(Cell::text(&self.panels[0].unit));
            cells
        };
        Sheet::new(&Vec::from_iter(columns.iter().map(String::as_str)), heads.into_iter().map(row))
    }

    fn may_span_columns(&self) -> bool {
        true
    }
}
