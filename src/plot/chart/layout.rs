//! Where a chart's axes, ticks, labels and data lie. The window and the export both draw from this.

use emath::{Pos2, Rangef, Rect, Vec2, pos2, remap, vec2};
use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordf64;

use super::leaders::Leaders;
use super::{Chart, Datum, Series, SeriesKind};
use crate::plot::colour::tick_text;
use crate::plot::{Label, Scene, Style};

pub struct Layout<'a> {
    chart: &'a Chart,
    style: Style,
    /// The box of the data, without the ticks.
    pub plot: Rect,
    /// Each axis runs from its first tick to its last.
    x_ticks: Vec<f64>,
    y_ticks: Vec<f64>,
    names: Names,
}

/// How the names of the categories stand under the plot.
#[derive(PartialEq)]
enum Names {
    Upright,
    /// On two lines. Only a screen needs this, where height is scarce.
    Folded,
    /// Reading upward, and this long.
    Turned(f32),
}

impl<'a> Layout<'a> {
    /// The ticks stand inside `room` on its left, and below it.
    pub(super) fn new(chart: &'a Chart, style: Style, room: Rect) -> Self {
        let y_ticks = y_ticks(chart);
        let beside = widest_number(&y_ticks, &style) + 0.5 * style.text;
        let plot = room.with_min_x(room.left() + beside).with_max_x(room.right() - style.text);
        let count = chart.categories.len() as f32;
        let widest = Label::widest(chart.categories.iter().map(|name| tick(name, &style))).max(style.text);
        let fits = |line: &str| count * tick(line, &style).width() <= plot.width();
        let folds = |name: &String| folded(name).is_some_and(|lines| lines.into_iter().all(fits));
        let names = if 1.15 * widest * count <= plot.width() {
            Names::Upright
        } else if !style.is_print && chart.categories.iter().all(folds) {
            Names::Folded
        } else {
            Names::Turned(widest)
        };
        Self { chart, style, plot, x_ticks: x_ticks(chart), y_ticks, names }
    }

    pub(super) fn has_folded_names(&self) -> bool {
        self.names == Names::Folded
    }

    /// The bottom of the ticks.
    pub(super) fn foot(&self) -> f32 {
        let height = match self.names {
            Names::Upright => self.style.text,
            Names::Folded => 2.1 * self.style.text,
            Names::Turned(length) => length,
        };
        self.plot.bottom() + 0.5 * self.style.text + height
    }

    fn place(&self, x: f64, y: f64) -> Pos2 {
        let along = |value: f64, ticks: &[f64], onto: Rangef| {
            remap(value, ticks[0]..=ticks[ticks.len() - 1], onto.min.into()..=onto.max.into()) as f32
        };
        pos2(along(x, &self.x_ticks, self.plot.x_range()), along(y, &self.y_ticks, self.plot.y_range().flipped()))
    }

    /// The nearest datum within `reach` of the pointer, and its position. All of a bar counts.
    pub fn datum_near(&self, pointer: Pos2, reach: f32) -> Option<(Pos2, &'a Datum)> {
        let mut nearest = None;
        let mut least = reach;
        for series in self.chart.series.iter().filter(|series| series.kind != SeriesKind::Band) {
            for datum in series.data.iter().filter(|datum| !datum.description.is_empty()) {
                let at = self.place(datum.x, datum.y);
                let is_on_bar = matches!(series.kind, SeriesKind::Bars(_)) && pointer.y > at.y;
                let distance = if is_on_bar { (pointer.x - at.x).abs() } else { pointer.distance(at) };
                if distance < least {
                    least = distance;
                    nearest = Some((at, datum));
                }
            }
        }
        nearest
    }

    /// The x and y that a position stands for.
    pub fn values_at(&self, at: Pos2) -> [f64; 2] {
        let along = |place: f32, from: Rangef, ticks: &[f64]| {
            remap(place.into(), from.min.into()..=from.max.into(), ticks[0]..=ticks[ticks.len() - 1])
        };
        [along(at.x, self.plot.x_range(), &self.x_ticks), along(at.y, self.plot.y_range().flipped(), &self.y_ticks)]
    }

    /// For export. The window draws the axes and the points in the same way, and leaves the rest to egui_plot.
    pub(super) fn draw(&self, scene: &mut Scene) {
        self.draw_axes(scene);
        for series in &self.chart.series {
            series.draw(scene, |x, y| self.place(x, y));
            self.draw_markers(scene, series);
        }
        self.label_points(scene);
    }

    pub(super) fn draw_axes(&self, scene: &mut Scene) {
        self.draw_y_axis(scene);
        if self.chart.categories.is_empty() { self.draw_x_axis(scene) } else { self.draw_names(scene) }
    }

    pub fn draw_markers(&self, scene: &mut Scene, series: &Series) {
        series.draw_markers(scene, series.data.iter().map(|datum| self.place(datum.x, datum.y)));
    }

    fn draw_y_axis(&self, scene: &mut Scene) {
        let Self { style, plot, .. } = self;
        for &value in &self.y_ticks {
            let y = self.place(0.0, value).y;
            let colour = if value == 0.0 { style.faint_ink } else { style.rule.gamma_multiply(0.6) };
            scene.line(pos2(plot.left(), y), pos2(plot.right(), y), colour, style.hairline());
            if has_label(value, &self.y_ticks, 0.9 * style.text, plot.height()) {
                scene.text(pos2(plot.left() - 0.5 * style.text, y), tick(&tick_text(value), style).ending());
            }
        }
    }

    fn draw_x_axis(&self, scene: &mut Scene) {
        let Self { style, plot, .. } = self;
        let label_room = widest_number(&self.x_ticks, style) + 0.4 * style.text;
        for &value in &self.x_ticks {
            let foot = pos2(self.place(value, 0.0).x, plot.bottom());
            scene.line(foot, foot + vec2(0.0, 0.3 * style.text), style.faint_ink, style.hairline());
            if has_label(value, &self.x_ticks, label_room, plot.width()) {
                scene.text(foot + vec2(0.0, style.text), tick(&tick_text(value), style).centred());
            }
        }
    }

    fn draw_names(&self, scene: &mut Scene) {
        let Self { chart, style, plot, .. } = self;
        let shrink = (plot.width() / chart.categories.len() as f32 / style.text).min(1.0);
        let label = |text| tick(text, style).sized(shrink);
        for (index, name) in chart.categories.iter().enumerate() {
            let below = |drop: f32| pos2(self.place(index as f64, 0.0).x, plot.bottom() + drop * style.text);
            match (&self.names, folded(name)) {
                (Names::Folded, Some([first, second])) => {
                    scene.text(below(1.0), label(first).centred());
                    scene.text(below(2.1), label(second).centred());
                }
                (Names::Turned(_), _) => scene.text(below(0.4), label(name).ending().upward()),
                _ => scene.text(below(1.0), label(name).centred()),
            }
        }
    }

    /// A label goes on the first side of its point where it covers nothing, or else is left out.
    pub fn label_points(&self, scene: &mut Scene) {
        let gap = 0.4 * self.style.text;
        let series = self.chart.series.iter().filter(|series| series.kind == SeriesKind::Points);
        let points = series.flat_map(|series| &series.data).map(|datum| (self.place(datum.x, datum.y), datum));
        let mut taken: Vec<_> = points.clone().map(|(at, _)| Rect::from_center_size(at, Vec2::splat(gap))).collect();
        let labelled = points.filter(|(_, datum)| !datum.label.is_empty());
        for (at, datum) in labelled.clone().filter(|(_, datum)| !datum.has_leader) {
            let label = self.style.label(&datum.label);
            let width = label.width();
            let above = vec2(-width / 2.0, -2.0 * gap);
            let sides = [above, vec2(gap, 0.0), vec2(above.x, -above.y), vec2(-width - gap, 0.0)];
            let is_free = |rect| self.plot.contains_rect(rect) && !taken.iter().any(|other| other.intersects(rect));
            if let Some(side) = sides.into_iter().find(|&side| is_free(label.bounds(at + side))) {
                taken.push(label.bounds(at + side));
                scene.text(at + side, label);
            }
        }
        let led = Vec::from_iter(labelled.filter(|(_, datum)| datum.has_leader).map(|(at, datum)| (at, &*datum.label)));
        Leaders::new(self.plot, self.style, taken, self.guides()).draw(scene, &led);
    }

    fn guides(&self) -> Vec<[Pos2; 2]> {
        let guides = self.chart.series.iter().filter(|series| series.kind == SeriesKind::Guide);
        let stretches = guides.flat_map(|series| series.data.windows(2));
        stretches.map(|ends| [&ends[0], &ends[1]].map(|end| self.place(end.x, end.y))).collect()
    }
}

fn x_ticks(chart: &Chart) -> Vec<f64> {
    match chart.categories.len() {
        0 => round_ticks(chart.series.iter().flat_map(|series| &series.data).map(|datum| datum.x).chain([0.0])),
        count => vec![-0.6, count as f64 - 0.4],
    }
}

fn y_ticks(chart: &Chart) -> Vec<f64> {
    let mut values = Vec::from_iter(chart.categories.is_empty().then_some(0.0));
    for series in &chart.series {
        values.extend(series.data.iter().map(|datum| datum.y));
        match series.kind {
            SeriesKind::Band => values.extend(series.data.iter().map(|datum| datum.low)),
            SeriesKind::Bars(_) | SeriesKind::Points => values.push(0.0),
            // Lines over named steps compare their heights. Everything else is read against zero.
            SeriesKind::Line | SeriesKind::Guide => {}
        }
    }
    round_ticks(values.into_iter())
}

/// plotters chooses the step. Its own ticks stay inside the values, so these go on until they span them.
fn round_ticks(values: impl Iterator<Item = f64>) -> Vec<f64> {
    const NOISE: f64 = 1e-9;
    let finite: Vec<_> = values.filter(|value| value.is_finite()).collect();
    let [least, most] = [f64::min, f64::max].map(|pick| finite.iter().copied().reduce(pick).unwrap_or_default());
    let most = if most - least > NOISE { most } else { least + 1.0 };
    let step = RangedCoordf64::from(0.0..(most - least) * (1.0 - NOISE)).key_points(6)[1];
    let steps = (least / step + NOISE).floor() as i64..=(most / step - NOISE).ceil() as i64;
    steps.map(|count| count as f64 * step).collect()
}

/// On an axis too short for all labels, every second or third tick has one, counted from zero.
fn has_label(value: f64, ticks: &[f64], label_room: f32, axis_length: f32) -> bool {
    let every = f64::from(label_room * (ticks.len() - 1) as f32 / axis_length).ceil();
    let labels_from_zero = value / ((ticks[1] - ticks[0]) * every);
    every <= 1.0 || (labels_from_zero - labels_from_zero.round()).abs() < 1e-6
}

fn tick(text: &str, style: &Style) -> Label {
    style.faint(text).sized(0.9)
}

fn widest_number(ticks: &[f64], style: &Style) -> f32 {
    Label::widest(ticks.iter().map(|&value| tick(&tick_text(value), style)))
}

/// A range such as `0.1–0.2` breaks after its dash, and a name such as `enc.3` at its dot.
fn folded(name: &str) -> Option<[&str; 2]> {
    let after_dash = name.find('–').map(|dash| name.split_at(dash + '–'.len_utf8()));
    after_dash.or(name.split_once('.')).map(Into::into)
}

#[cfg(test)]
mod tests {
    #[test]
    fn ticks_are_round_and_span_the_values() {
        let ticks = |values: &[f64]| super::round_ticks(values.iter().copied());
        assert_eq!(ticks(&[0.0, 30.0]), [0.0, 5.0, 10.0, 15.0, 20.0, 25.0, 30.0]);
        assert_eq!(ticks(&[48.8, f64::NAN, -17.0]), [-20.0, 0.0, 20.0, 40.0, 60.0]);
    }
}
