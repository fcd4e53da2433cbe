//! Where a chart's axes, ticks, labels and data lie. The window and the export both draw from this.

use emath::{Pos2, Rect, Vec2, pos2, vec2};

use super::axis::Axis;
use super::leaders::Leaders;
use super::names::{NameRoom, Names};
use super::{Chart, Datum, Series, SeriesKind};
use crate::plot::colour::tick_text;
use crate::plot::{Label, Scene, Style};

pub struct Layout<'a> {
    chart: &'a Chart,
    style: Style,
    /// The box of the data, without the ticks.
    pub plot: Rect,
    x_axis: Axis,
    y_axis: Axis,
    names: Names,
}

impl<'a> Layout<'a> {
    /// The ticks stand inside `room` on its left, and below it.
    pub(super) fn new(chart: &'a Chart, style: Style, room: Rect) -> Self {
        let y_axis = y_axis(chart);
        let beside = widest_number(&y_axis, &style) + 0.5 * style.text;
        let plot = room.with_min_x(room.left() + beside).with_max_x(room.right() - style.text);
        let height = if style.is_print { f32::INFINITY } else { 0.33 * room.height() };
        let names = NameRoom { categories: &chart.categories, style, width: plot.width(), height }.arrange();
        Self { chart, style, plot, x_axis: x_axis(chart), y_axis, names }
    }

    /// The bottom of the ticks.
    pub(super) fn foot(&self) -> f32 {
        self.plot.bottom() + 0.5 * self.style.text + self.names.height(&self.style)
    }

    pub fn place(&self, x: f64, y: f64) -> Pos2 {
        self.plot.lerp_inside(vec2(self.x_axis.share(x), 1.0 - self.y_axis.share(y)))
    }

    /// The nearest datum within `reach` of the pointer, and its position. All of a bar or a rule counts.
    pub fn datum_near(&self, pointer: Pos2, reach: f32) -> Option<(Pos2, &'a Datum)> {
        let mut nearest = None;
        let mut least = reach;
        for series in self.chart.series.iter().filter(|series| series.kind != SeriesKind::Band) {
            for datum in series.data.iter().filter(|datum| !datum.description.is_empty()) {
                let at = self.place(datum.x, datum.y);
                let (at, distance) = match series.kind {
                    SeriesKind::Bars(_) if pointer.y > at.y => (at, (pointer.x - at.x).abs()),
                    SeriesKind::Bins => {
                        let column = series.area(datum, |x, y| self.place(x, y)).with_min_y(self.plot.top());
                        (at, column.distance_to_pos(pointer))
                    }
                    // A rule gives way to the points on it.
                    SeriesKind::Level => (pos2(pointer.x, at.y), (pointer.y - at.y).abs() + reach / 2.0),
                    SeriesKind::Upright => (pos2(at.x, pointer.y), (pointer.x - at.x).abs() + reach / 2.0),
                    _ => (at, pointer.distance(at)),
                };
                if distance < least {
                    least = distance;
                    nearest = Some((at, datum));
                }
            }
        }
        nearest
    }

    /// For export. The window draws the same, but leaves lines, bands and bars to egui_plot.
    pub(super) fn draw(&self, scene: &mut Scene) {
        self.draw_axes(scene);
        for series in &self.chart.series {
            series.draw(scene, |x, y| self.place(x, y));
            self.draw_marks(scene, series);
        }
        self.label_points(scene);
    }

    pub(super) fn draw_axes(&self, scene: &mut Scene) {
        self.draw_y_axis(scene);
        match self.chart.categories.len() {
            0 => self.draw_x_axis(scene),
            count => self.names.draw(scene, self.plot, count),
        }
    }

    /// A series' rules and markers.
    pub fn draw_marks(&self, scene: &mut Scene, series: &Series) {
        for datum in &series.data {
            if let Some(ends) = self.rule(series, datum) {
                series.draw_dashes(scene, ends);
            }
        }
        series.draw_markers(scene, series.data.iter().map(|datum| self.place(datum.x, datum.y)));
    }

    fn rule(&self, series: &Series, datum: &Datum) -> Option<[Pos2; 2]> {
        let at = self.place(datum.x, datum.y);
        match series.kind {
            SeriesKind::Level => Some([pos2(self.plot.left(), at.y), pos2(self.plot.right(), at.y)]),
            SeriesKind::Upright => Some([pos2(at.x, self.plot.bottom()), pos2(at.x, self.plot.top())]),
            _ => None,
        }
    }

    fn draw_y_axis(&self, scene: &mut Scene) {
        let Self { style, plot, y_axis, .. } = self;
        for (number, &value) in y_axis.ticks.iter().enumerate() {
            let y = self.place(0.0, value).y;
            let colour = if value == 0.0 { style.faint_ink } else { style.rule.gamma_multiply(0.6) };
            scene.line(pos2(plot.left(), y), pos2(plot.right(), y), colour, style.hairline());
            if y_axis.has_label(number, 1.2 * style.text, plot.height()) {
                scene.text(pos2(plot.left() - 0.5 * style.text, y), tick(value, style).ending());
            }
        }
    }

    fn draw_x_axis(&self, scene: &mut Scene) {
        let Self { style, plot, x_axis, .. } = self;
        let label_room = widest_number(x_axis, style) + 0.4 * style.text;
        for (number, &value) in x_axis.ticks.iter().enumerate() {
            let foot = pos2(self.place(value, 0.0).x, plot.bottom());
            scene.line(foot, foot + vec2(0.0, 0.3 * style.text), style.faint_ink, style.hairline());
            if x_axis.has_label(number, label_room, plot.width()) {
                let label = tick(value, style).centred();
                // The last one must not leave the chart.
                let x = foot.x.min(plot.right() + style.text - label.width() / 2.0);
                scene.text(pos2(x, foot.y + style.text), label);
            }
        }
    }

    /// A label goes where it covers no marker and no other label, inside the plot, or else is left out.
    pub fn label_points(&self, scene: &mut Scene) {
        let marked = self.chart.series.iter().filter(|series| series.has_markers());
        let points = marked.flat_map(|series| {
            let size = Vec2::splat(2.0 * series.marker_radius(&self.style));
            series.data.iter().map(move |datum| (Rect::from_center_size(self.place(datum.x, datum.y), size), datum))
        });
        let mut taken: Vec<_> = points.clone().map(|(marker, _)| marker).collect();
        let labelled = points.filter(|(_, datum)| !datum.label.is_empty());
        for (marker, datum) in labelled.clone().filter(|(_, datum)| !datum.has_leader) {
            let label = self.style.label(&datum.label).centred();
            let away = (marker.size() + label.bounds(Pos2::ZERO).size()) / 2.0 + Vec2::splat(0.1 * self.style.text);
            let sides = [Vec2::UP, Vec2::RIGHT, Vec2::DOWN, Vec2::LEFT].map(|side| marker.center() + side * away);
            let is_free = |rect| self.plot.contains_rect(rect) && !taken.iter().any(|other| other.intersects(rect));
            if let Some(at) = sides.into_iter().find(|&at| is_free(label.bounds(at))) {
                taken.push(label.bounds(at));
                scene.text(at, label);
            }
        }
        let led = labelled.filter(|(_, datum)| datum.has_leader);
        let led = Vec::from_iter(led.map(|(marker, datum)| (marker.center(), &*datum.label)));
        Leaders::new(self.plot, self.style, taken, self.guides()).draw(scene, &led);
    }

    /// The lines that a label had better not cover, with that at zero.
    fn guides(&self) -> Vec<[Pos2; 2]> {
        let guides = self.chart.series.iter().filter(|series| series.kind == SeriesKind::Guide);
        let stretches = guides.flat_map(|series| series.data.windows(2));
        let stretches = stretches.map(|ends| [&ends[0], &ends[1]].map(|end| self.place(end.x, end.y)));
        let zero = [self.plot.left(), self.plot.right()].map(|x| pos2(x, self.place(0.0, 0.0).y));
        stretches.chain([zero]).collect()
    }
}

fn x_axis(chart: &Chart) -> Axis {
    let data = chart.series.iter().flat_map(|series| &series.data);
    match chart.categories.len() {
        0 => Axis::spanning(data.map(|datum| datum.x + datum.width / 2.0).chain([0.0])),
        count => Axis::of_categories(count),
    }
}

fn y_axis(chart: &Chart) -> Axis {
    let mut values = Vec::from_iter(chart.categories.is_empty().then_some(0.0));
    for series in chart.series.iter().filter(|series| series.kind != SeriesKind::Upright) {
        values.extend(series.data.iter().map(|datum| datum.y));
        match series.kind {
            SeriesKind::Band => values.extend(series.data.iter().map(|datum| datum.low)),
            SeriesKind::Bars(_) | SeriesKind::Bins | SeriesKind::Points | SeriesKind::Spotlight => values.push(0.0),
            // Lines over named steps compare their heights. Everything else is read against zero.
            SeriesKind::Line | SeriesKind::Guide | SeriesKind::Level | SeriesKind::Upright => {}
        }
    }
    if chart.is_histogram() { Axis::of_square_roots(values.into_iter()) } else { Axis::spanning(values.into_iter()) }
}

fn tick(value: f64, style: &Style) -> Label {
    style.faint(&tick_text(value)).sized(0.9)
}

fn widest_number(axis: &Axis, style: &Style) -> f32 {
    Label::widest(axis.ticks.iter().map(|&value| tick(value, style)))
}
