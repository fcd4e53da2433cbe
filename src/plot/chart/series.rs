//! The data of a chart, how each kind of series is drawn, and the legend that names them.

use std::any::Any;
use std::collections::HashSet;
use std::sync::Arc;

use ecolor::Color32;
use emath::{Pos2, Rect, pos2, vec2};

use super::Ink;
use crate::plot::{Mark, Scene, Style};

/// In units of ordinary text.
const LINE_WIDTH: f32 = 0.14;

pub struct Series {
    /// One without a name is left out of the legend.
    pub name: String,
    pub kind: SeriesKind,
    pub ink: Ink,
    pub data: Vec<Datum>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SeriesKind {
    Line,
    Points,
    /// A thin line without markers.
    Guide,
    /// From each datum's `low` up to its `y`.
    Band,
    /// Of this width.
    Bars(f64),
}

#[derive(Clone, Default)]
pub struct Datum {
    pub x: f64,
    pub y: f64,
    pub low: f64,
    /// Written beside it, where there is room.
    pub label: String,
    /// The label stands further off, where there is room, and a line leads to it. This is for a crowd of points.
    pub has_leader: bool,
    /// Shown under the pointer. Without one, it cannot be pointed at.
    pub description: String,
    pub target: Option<Target>,
}

/// Something that a click on a mark can lead to.
pub trait Destination: Any + Send + Sync {
    /// Tells what the click does.
    const HINT: &str;
}

/// Any [`Destination`]. The view that shows the chart asks for the kinds that it knows.
#[derive(Clone)]
pub struct Target {
    pub hint: &'static str,
    destination: Arc<dyn Any + Send + Sync>,
}

impl Target {
    pub fn to<D: Destination>(destination: D) -> Self {
        Self { hint: D::HINT, destination: Arc::new(destination) }
    }

    pub fn get<D: Destination + Clone>(&self) -> Option<D> {
        self.destination.downcast_ref().cloned()
    }
}

impl Series {
    /// A legend names only what can be seen.
    fn is_in_legend(&self) -> bool {
        let is_seen = |datum: &Datum| !matches!(self.kind, SeriesKind::Bars(_)) || datum.y != 0.0;
        !self.name.is_empty() && self.data.iter().any(is_seen)
    }

    /// `place` turns an x and a y into a position.
    pub fn colour(&self, style: &Style) -> Color32 {
        self.ink.colour(style).gamma_multiply(if self.kind == SeriesKind::Band { 0.22 } else { 1.0 })
    }

    pub fn line_width(&self, style: &Style) -> f32 {
        if self.kind == SeriesKind::Guide { style.hairline() } else { LINE_WIDTH * style.text }
    }

    /// All but its markers.
    pub(super) fn draw(&self, scene: &mut Scene, place: impl Fn(f64, f64) -> Pos2) {
        let style = scene.style;
        let colour = self.colour(&style);
        let points = self.data.iter().map(|datum| place(datum.x, datum.y));
        match self.kind {
            SeriesKind::Line | SeriesKind::Guide => {
                scene.marks.push(Mark::Line(points.collect(), colour, self.line_width(&style)))
            }
            SeriesKind::Band => {
                let outline = points.chain(self.data.iter().rev().map(|datum| place(datum.x, datum.low)));
                scene.marks.push(Mark::Band(outline.collect(), colour));
            }
            SeriesKind::Bars(width) => {
                for &Datum { x, y, .. } in &self.data {
                    scene.fill(Rect::from_two_pos(place(x - width / 2.0, 0.0), place(x + width / 2.0, y)), colour);
                }
            }
            SeriesKind::Points => {}
        }
    }

    /// A sample of it, for the legend.
    fn draw_key(&self, scene: &mut Scene, key: Rect) {
        let colour = self.ink.colour(&scene.style);
        match self.kind {
            SeriesKind::Bars(_) | SeriesKind::Band => scene.fill(key, colour),
            SeriesKind::Line | SeriesKind::Guide => {
                scene.line(key.left_center(), key.right_center(), colour, LINE_WIDTH * scene.style.text)
            }
            SeriesKind::Points => {}
        }
        self.draw_markers(scene, [key.center()]);
    }

    pub(super) fn draw_markers(&self, scene: &mut Scene, places: impl IntoIterator<Item = Pos2>) {
        if matches!(self.kind, SeriesKind::Line | SeriesKind::Points) {
            scene.marks.extend(places.into_iter().flat_map(|at| self.ink.marker(at, &scene.style)));
        }
    }
}

/// Names series that are alike once, and starts a new line at `right`. Returns its bottom.
pub fn draw_legend<'a>(scene: &mut Scene, all: impl Iterator<Item = &'a Series>, corner: Pos2, right: f32) -> f32 {
    let style = scene.style;
    let mut at = corner + vec2(0.0, 0.5 * style.line_height());
    let mut named = HashSet::new();
    for series in all.filter(|series| series.is_in_legend() && named.insert((&series.name, series.ink))) {
        let label = style.label(&series.name).sized(0.9);
        if at.x > corner.x && at.x + 1.5 * style.text + label.width() > right {
            at = pos2(corner.x, at.y + style.line_height());
        }
        let key = Rect::from_center_size(at + vec2(0.6 * style.text, 0.0), vec2(1.2, 0.6) * style.text);
        series.draw_key(scene, key);
        at.x = key.right() + 1.2 * style.text + label.width();
        scene.text(key.right_center() + vec2(0.3 * style.text, 0.0), label);
    }
    if at.x > corner.x { at.y + 0.5 * style.line_height() } else { corner.y }
}
