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
    /// Points with large markers, which stand out among those of lines.
    Spotlight,
    /// A thin line without markers.
    Guide,
    /// From each datum's `low` up to its `y`.
    Band,
    /// Of this width.
    Bars(f64),
    /// A histogram's bars, each of its datum's `width`. Their `y` must be a density, or a wide one would mislead.
    Bins,
    /// A dashed rule across the plot, at each datum's `y`.
    Level,
    /// A dashed rule up the plot, at each datum's `x`. It claims no height.
    Upright,
}

#[derive(Clone, Default)]
pub struct Datum {
    pub x: f64,
    pub y: f64,
    pub low: f64,
    /// Of a bin, whose middle is `x`.
    pub width: f64,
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

    pub fn colour(&self, style: &Style) -> Color32 {
        self.ink.colour(style).gamma_multiply(if self.kind == SeriesKind::Band { 0.22 } else { 1.0 })
    }

    pub fn line_width(&self, style: &Style) -> f32 {
        if self.kind == SeriesKind::Guide { style.hairline() } else { LINE_WIDTH * style.text }
    }

    pub(super) fn has_markers(&self) -> bool {
        matches!(self.kind, SeriesKind::Line | SeriesKind::Points | SeriesKind::Spotlight)
    }

    pub(super) fn marker_radius(&self, style: &Style) -> f32 {
        self.ink.marker_radius(style) * if self.kind == SeriesKind::Spotlight { 1.7 } else { 1.0 }
    }

    /// Of a bar or a bin. `place` turns an x and a y into a position.
    pub fn area(&self, datum: &Datum, place: impl Fn(f64, f64) -> Pos2) -> Rect {
        let width = if let SeriesKind::Bars(width) = self.kind { width } else { datum.width };
        Rect::from_two_pos(place(datum.x - width / 2.0, 0.0), place(datum.x + width / 2.0, datum.y))
    }

    /// All but its rules and markers.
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
            SeriesKind::Bars(_) | SeriesKind::Bins => {
                for datum in &self.data {
                    scene.fill(self.area(datum, &place), colour);
                }
            }
            SeriesKind::Points | SeriesKind::Spotlight | SeriesKind::Level | SeriesKind::Upright => {}
        }
    }

    pub(super) fn draw_dashes(&self, scene: &mut Scene, [from, to]: [Pos2; 2]) {
        let style = scene.style;
        // An odd number of parts begins and ends with a dash.
        let parts = (from.distance(to) / (0.35 * style.text)) as usize | 1;
        for part in (0..parts).step_by(2) {
            let [start, end] = [part, part + 1].map(|step| from.lerp(to, step as f32 / parts as f32));
            scene.line(start, end, self.colour(&style), 0.75 * self.line_width(&style));
        }
    }

    /// A sample of it, for the legend.
    fn draw_key(&self, scene: &mut Scene, key: Rect) {
        let colour = self.ink.colour(&scene.style);
        match self.kind {
            SeriesKind::Bars(_) | SeriesKind::Bins | SeriesKind::Band => scene.fill(key, colour),
            SeriesKind::Level => self.draw_dashes(scene, [key.left_center(), key.right_center()]),
            SeriesKind::Upright => {
                let tall = key.expand2(vec2(0.0, 0.25 * scene.style.text));
                self.draw_dashes(scene, [tall.center_top(), tall.center_bottom()]);
            }
            SeriesKind::Line | SeriesKind::Guide => {
                scene.line(key.left_center(), key.right_center(), colour, LINE_WIDTH * scene.style.text)
            }
            SeriesKind::Points | SeriesKind::Spotlight => {}
        }
        self.draw_markers(scene, [key.center()]);
    }

    pub(super) fn draw_markers(&self, scene: &mut Scene, places: impl IntoIterator<Item = Pos2>) {
        if self.has_markers() {
            let radius = self.marker_radius(&scene.style);
            scene.marks.extend(places.into_iter().flat_map(|at| self.ink.marker(at, radius, &scene.style)));
        }
    }
}

/// Names series that are alike once, and starts a new line at `right`. Returns its bottom.
pub fn draw_legend<'a>(scene: &mut Scene, all: impl Iterator<Item = &'a Series>, corner: Pos2, right: f32) -> f32 {
    let style = scene.style;
    let mut at = corner + vec2(0.0, 0.5 * style.line_height());
    let mut named = HashSet::new();
    for series in all.filter(|series| series.is_in_legend() && named.insert((&series.name, series.ink))) {
        let label = style.label(&scene.worded(&series.name)).sized(0.9);
        if label.text.is_empty() {
            continue;
        }
        if at.x > corner.x && at.x + 1.5 * style.text + label.width() > right {
            at = pos2(corner.x, at.y + style.line_height());
        }
        let key = Rect::from_center_size(at + vec2(0.6 * style.text, 0.0), vec2(1.2, 0.6) * style.text);
        series.draw_key(scene, key);
        at.x = key.right() + 1.2 * style.text + label.width();
        let start = key.right() + 0.3 * style.text;
        // Only an entry that is too long for a line of its own has several.
        for (number, line) in label.wrapped(right - start + 0.1).into_iter().enumerate() {
            at.y += if number > 0 { style.line_height() } else { 0.0 };
            scene.text(pos2(start, at.y), line);
        }
    }
    if at.x > corner.x { at.y + 0.5 * style.line_height() } else { corner.y }
}
