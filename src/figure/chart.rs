//! Lines, bands, bars and points on two axes.

use emath::{Pos2, Rangef, Rect, Vec2, pos2, remap, vec2};

use super::scale::tick_text;
use super::{Ink, Label, Mark, Scene, Style, Table};
use crate::analysis::characters::Group;
use crate::analysis::probes::Probe;
use crate::annotate::Category;
use crate::heads::{HeadId, HeadMask};

pub struct Chart {
    pub x_title: String,
    pub y_title: String,
    /// Names for x = 0, 1, 2 and so on. Without any, x is a number.
    pub categories: Vec<String>,
    pub series: Vec<Series>,
    pub table: Table,
}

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
    pub description: String,
    pub target: Option<Target>,
}

/// What a mark leads to.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Mask(HeadMask),
    Head(HeadId),
    Group(Group),
    /// What a mask loses of a category.
    Category(Category, HeadMask),
    Probe(Probe),
}

impl Series {
    pub const BAND_OPACITY: f32 = 0.22;

    /// A legend names only what can be seen.
    pub fn is_in_legend(&self) -> bool {
        let is_seen = |datum: &Datum| !matches!(self.kind, SeriesKind::Bars(_)) || datum.y != 0.0;
        !self.name.is_empty() && self.data.iter().any(is_seen)
    }
}

/// Round numbers that span `values`.
fn ticks(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let finite = values.filter(|value| value.is_finite()).map(|value| (value, value));
    let (least, most) = finite.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
    let most = if most - least > 1e-9 { most } else { least + 1.0 };
    let rough = (most - least) / 6.0;
    let unit = 10f64.powf(rough.log10().floor());
    let step = unit * [1.0, 2.0, 5.0].into_iter().find(|step| step * unit >= rough).unwrap_or(10.0);
    ((least / step + 1e-9).floor() as i64..=(most / step - 1e-9).ceil() as i64)
        .map(|count| count as f64 * step)
        .collect()
}

impl Chart {
    /// Each axis runs from its first to its last.
    pub fn ticks(&self) -> [Vec<f64>; 2] {
        let data = || self.series.iter().flat_map(|series| &series.data);
        let x = if self.categories.is_empty() {
            ticks(data().map(|datum| datum.x).chain([0.0]))
        } else {
            vec![-0.6, self.categories.len() as f64 - 0.4]
        };
        let bands = self.series.iter().filter(|series| series.kind == SeriesKind::Band).flat_map(|series| &series.data);
        // Lines over named steps compare their heights. Everything else is read against zero.
        let zero = (self.categories.is_empty()
            || self.series.iter().any(|series| matches!(series.kind, SeriesKind::Bars(_) | SeriesKind::Points)))
        .then_some(0.0);
        [x, ticks(data().map(|datum| datum.y).chain(bands.map(|datum| datum.low)).chain(zero))]
    }

    /// The labels that find room inside `plot` without covering a mark or each other, with their left ends.
    pub fn place_labels(&self, style: &Style, plot: Rect, place: impl Fn(f64, f64) -> Pos2) -> Vec<(Pos2, Label)> {
        let data =
            || self.series.iter().filter(|series| series.kind == SeriesKind::Points).flat_map(|series| &series.data);
        let mut taken: Vec<_> = data()
            .map(|datum| Rect::from_center_size(place(datum.x, datum.y), Vec2::splat(0.4 * style.text)))
            .collect();
        let fit = |datum: &Datum| {
            let (label, at) = (style.label(&datum.label), place(datum.x, datum.y));
            let (width, gap) = (label.width(), 0.4 * style.text);
            let spots = [
                vec2(-width / 2.0, -2.0 * gap),
                vec2(gap, 0.0),
                vec2(-width / 2.0, 2.0 * gap),
                vec2(-width - gap, 0.0),
            ]
            .map(|shift| at + shift);
            let spot = spots.into_iter().find(|&spot| {
                plot.contains_rect(label.bounds(spot))
                    && !taken.iter().any(|other| other.intersects(label.bounds(spot)))
            })?;
            taken.push(label.bounds(spot));
            Some((spot, label))
        };
        data().filter(|datum| !datum.label.is_empty()).filter_map(fit).collect()
    }

    pub(super) fn draw(&self, scene: &mut Scene, room: Rect) -> Rect {
        let style = scene.style;
        let natural = style.text * f32::max(38.0, 1.1 * self.categories.len() as f32 + 6.0);
        let width = if style.fills_width { room.width() } else { room.width().min(natural) };
        let (left, right) = (room.left() + 1.2 * style.line_height(), room.left() + width);
        let top = draw_legend(scene, &self.series, pos2(left + 2.0 * style.text, room.top()), right) + 0.6 * style.text;
        let (plot, foot) =
            self.draw_plot(scene, Rect::from_min_max(pos2(left, top), pos2(right, top + 19.0 * style.text)));
        Rect::from_min_max(room.min, pos2(right, self.draw_titles(scene, plot, room.left(), foot)))
    }

    /// The ticks stand inside `room` on its left, and below it. Returns the plot's own box, and the bottom of the ticks.
    pub(super) fn draw_plot(&self, scene: &mut Scene, room: Rect) -> (Rect, f32) {
        let style = scene.style;
        let [x_ticks, y_ticks] = self.ticks();
        let tick = |text: &str| style.label(text).sized(0.9).faint(&style);
        let beside =
            y_ticks.iter().map(|&value| tick(&tick_text(value)).width()).fold(0.0, f32::max) + 0.5 * style.text;
        let plot = room.with_min_x(room.left() + beside).with_max_x(room.right() - style.text);
        let widest = self.categories.iter().map(|name| tick(name).width()).fold(style.text, f32::max);
        let is_upright = 1.15 * widest * self.categories.len() as f32 <= plot.width();
        let along = |value: f64, ticks: &[f64], onto: Rangef| {
            remap(value, ticks[0]..=ticks[ticks.len() - 1], onto.min.into()..=onto.max.into()) as f32
        };
        let place =
            |x: f64, y: f64| pos2(along(x, &x_ticks, plot.x_range()), along(y, &y_ticks, plot.y_range().flipped()));

        for &value in &y_ticks {
            let y = place(0.0, value).y;
            scene.line(
                pos2(plot.left(), y),
                pos2(plot.right(), y),
                if value == 0.0 { style.faint_ink } else { style.rule.gamma_multiply(0.6) },
                style.hairline(),
            );
            scene.text(pos2(plot.left() - 0.5 * style.text, y), tick(&tick_text(value)).ending());
        }
        for (index, name) in self.categories.iter().enumerate() {
            let label = tick(name).sized((plot.width() / self.categories.len() as f32 / style.text).min(1.0));
            let (drop, label) = if is_upright { (1.0, label.centred()) } else { (0.4, label.ending().upward()) };
            scene.text(pos2(place(index as f64, 0.0).x, plot.bottom() + drop * style.text), label);
        }
        let longest =
            x_ticks.iter().map(|&value| tick(&tick_text(value)).width()).fold(0.0, f32::max) + 0.4 * style.text;
        let labelled_step =
            (x_ticks[1] - x_ticks[0]) * f64::from(longest * (x_ticks.len() - 1) as f32 / plot.width()).ceil();
        for &value in x_ticks.iter().filter(|_| self.categories.is_empty()) {
            let foot = pos2(place(value, 0.0).x, plot.bottom());
            scene.line(foot, foot + vec2(0.0, 0.3 * style.text), style.faint_ink, style.hairline());
            if (value / labelled_step - (value / labelled_step).round()).abs() < 1e-6 {
                scene.text(foot + vec2(0.0, style.text), tick(&tick_text(value)).centred());
            }
        }
        self.series.iter().for_each(|series| draw_series(scene, series, place));
        self.place_labels(&style, plot, place).into_iter().for_each(|(at, label)| scene.text(at, label));
        (plot, plot.bottom() + 0.5 * style.text + if is_upright { style.text } else { widest })
    }

    /// From `left` and from `foot` on. Returns their bottom.
    pub(super) fn draw_titles(&self, scene: &mut Scene, plot: Rect, left: f32, foot: f32) -> f32 {
        let (style, line) = (scene.style, scene.style.line_height());
        scene.text(pos2(plot.center().x, foot + 0.7 * line), style.label(&self.x_title).fitted(plot.width()).centred());
        scene.text(
            pos2(left + 0.5 * line, plot.center().y),
            style.label(&self.y_title).fitted(plot.height()).centred().upward(),
        );
        foot + 1.2 * line
    }
}

/// Names series that are alike once. Returns its bottom.
pub(super) fn draw_legend<'a>(
    scene: &mut Scene,
    all: impl IntoIterator<Item = &'a Series>,
    corner: Pos2,
    right: f32,
) -> f32 {
    let style = scene.style;
    let mut at = corner + vec2(0.0, 0.5 * style.line_height());
    let mut named = Vec::new();
    for series in all.into_iter().filter(|series| series.is_in_legend()) {
        if named.contains(&(&series.name, series.ink)) {
            continue;
        }
        named.push((&series.name, series.ink));
        let label = style.label(&series.name).sized(0.9);
        if at.x > corner.x && at.x + 1.5 * style.text + label.width() > right {
            at = pos2(corner.x, at.y + style.line_height());
        }
        let key = Rect::from_center_size(at + vec2(0.6 * style.text, 0.0), vec2(1.2, 0.6) * style.text);
        match series.kind {
            SeriesKind::Bars(_) | SeriesKind::Band => scene.fill(key, series.ink.colour(&style)),
            SeriesKind::Line | SeriesKind::Guide => {
                scene.line(key.left_center(), key.right_center(), series.ink.colour(&style), 0.14 * style.text)
            }
            SeriesKind::Points => {}
        }
        if matches!(series.kind, SeriesKind::Line | SeriesKind::Points) {
            series.ink.draw_marker(scene, key.center());
        }
        at.x = key.right() + 1.2 * style.text + label.width();
        scene.text(key.right_center() + vec2(0.3 * style.text, 0.0), label);
    }
    if at.x > corner.x { at.y + 0.5 * style.line_height() } else { corner.y }
}

fn draw_series(scene: &mut Scene, series: &Series, place: impl Fn(f64, f64) -> Pos2) {
    let style = scene.style;
    let (colour, points) = (series.ink.colour(&style), series.data.iter().map(|datum| place(datum.x, datum.y)));
    match series.kind {
        SeriesKind::Guide => scene.marks.push(Mark::Line(points.collect(), colour, style.hairline())),
        SeriesKind::Band => {
            let outline = points.chain(series.data.iter().rev().map(|datum| place(datum.x, datum.low)));
            scene.marks.push(Mark::Polygon(outline.collect(), colour.gamma_multiply(Series::BAND_OPACITY)));
        }
        SeriesKind::Bars(width) => {
            series.data.iter().for_each(|datum| {
                scene.fill(
                    Rect::from_two_pos(place(datum.x - width / 2.0, 0.0), place(datum.x + width / 2.0, datum.y)),
                    colour,
                )
            });
        }
        SeriesKind::Line | SeriesKind::Points => {
            if series.kind == SeriesKind::Line {
                scene.marks.push(Mark::Line(points.clone().collect(), colour, 0.14 * style.text));
            }
            points.for_each(|at| series.ink.draw_marker(scene, at));
        }
    }
}
