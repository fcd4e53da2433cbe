//! Accuracy as lines, over the layers or a word's letters, and as bars for the last layers.

use super::{Point, Sides, side_name, slug};
use crate::common::wording::{counted, decimal, grouped};
use crate::features::probes::measure::Score;
use crate::features::probes::probe::{Comparison, Probe, ProbeLine};
use crate::features::probes::words::{is_sense, task_title};
use crate::plot::{Chart, Datum, Destination, Figure, Ink, Panels, Series, SeriesKind, Target};

struct Line<'a> {
    name: String,
    /// At least one.
    points: Vec<Point<'a>>,
}

fn points_of<'a>(lines: &'a [Line<'a>]) -> Vec<&'a Point<'a>> {
    lines.iter().flat_map(|line| &line.points).collect()
}

impl Destination for Probe {
    const HINT: &str = "Click to see its errors";
}

impl<'a> Sides<'a> {
    /// One task's chart, or those of several side by side.
    pub fn comparison(&self, comparison: Comparison) -> Option<Figure> {
        let tasks = self.choice.tasks_in(self.data);
        let (name, title) = match comparison {
            Comparison::Layers => ("by-layer", "over the layers"),
            Comparison::Poolings => ("by-composition", "by composition"),
            Comparison::Separator => ("by-separator", "with and without the separator"),
            Comparison::Positions => ("by-position", "by position in the word"),
            Comparison::Errors => return None,
        };
        let mut panels = Vec::new();
        let mut all_lines = Vec::new();
        for task in &tasks {
            let lines = self.lines(comparison, task);
            let Some(chart) = self.line_chart(comparison, &lines) else { continue };
            panels.push((format!("{} ({})", task_title(task), grouped(lines[0].points[0].score.tested)), chart));
            all_lines.extend(lines);
        }
        let points = points_of(&all_lines);
        let mut method = method(comparison, &points);
        if points.iter().all(|point| point.score.seeds > 1) {
            method += " A band shows their spread: one standard deviation each way.";
        }
        if let [task] = tasks[..] {
            let (_, chart) = panels.pop()?;
            let note = format!("Tested on {}. {method}", counted(points[0].score.tested, "example"));
            let title = format!("{} {title}", task_title(task));
            return Some(self.figure(&format!("{name}-{}", slug(task)), &title, &note, chart));
        }
        let note = format!("In brackets, the number of test examples. {method}");
        Some(self.figure(name, &format!("Probes {title}"), &note, Panels::new(panels, self.table(&points))?))
    }

    fn lines(&self, comparison: Comparison, task: &str) -> Vec<Line<'a>> {
        let mut lines = Vec::new();
        for side in self.all {
            for ProbeLine { name, probes } in side.encoder.lines(comparison, &self.choice.base(side.encoder, task)) {
                let name = if self.all.len() > 1 { side_name(side) } else { name };
                lines.push(Line { name, points: self.points(side, probes) });
            }
        }
        lines.retain(|line| !line.points.is_empty());
        lines
    }

    fn line_chart(&self, comparison: Comparison, lines: &[Line<'_>]) -> Option<Chart> {
        let first = lines.first()?;
        let at = |point: &Point<'_>, y| Datum { x: point.place as f64, y, ..Datum::default() };
        let yardstick = |name: &str, kind, value: fn(Score) -> Option<f64>| {
            let data = first.points.iter().filter_map(|point| Some(at(point, value(point.score)?))).collect();
            Series { name: name.to_owned(), kind, ink: Ink::Grey, data }
        };
        let mut series = vec![yardstick("Majority class", SeriesKind::Guide, |score| Some(score.majority))];
        if comparison == Comparison::Layers {
            series.push(yardstick("Control task", SeriesKind::Line, |score| score.control));
        }
        let spread = |point: &Point<'_>| {
            let Score { accuracy, sd, seeds, .. } = point.score;
            (seeds > 1).then(|| Datum { low: accuracy - sd, ..at(point, accuracy + sd) })
        };
        for (number, line) in lines.iter().enumerate() {
            let data = line.points.iter().filter_map(spread).collect();
            series.insert(0, Series { name: String::new(), kind: SeriesKind::Band, ink: Ink::nth(number), data });
            series.push(self.series(line, SeriesKind::Line, number));
        }
        series.retain(|series| !series.data.is_empty());
        let x_title = match comparison {
            Comparison::Positions => "Character, from the word's start and from its end",
            _ if self.all.iter().any(|side| side.encoder.is_causal) => "Layer (0 is the embeddings)",
            _ => "Encoder layer (0 is the embeddings)",
        };
        let ticks = lines.iter().map(|line| line.points[0].side.encoder.ticks(comparison)).max_by_key(Vec::len)?;
        Some(self.chart(x_title, ticks, series, lines))
    }

    /// Fig. 5, if there are sides to compare.
    pub fn last_layers(&self) -> Option<Figure> {
        let tasks = self.choice.tasks_in(self.data);
        let mut lines = Vec::new();
        for side in self.all {
            let last = |task: &&str| Probe { layer: side.encoder.depth, ..self.choice.base(side.encoder, task) };
            lines.push(Line { name: side_name(side), points: self.points(side, tasks.iter().map(last)) });
        }
        if lines.len() < 2 || lines.iter().any(|line| line.points.is_empty()) {
            return None;
        }
        let width = 0.8 / lines.len() as f64;
        let bars = lines.iter().enumerate().map(|(number, line)| {
            let mut bars = self.series(line, SeriesKind::Bars(0.9 * width), number);
            for bar in &mut bars.data {
                bar.x = bar.x - 0.4 + width * (number as f64 + 0.5);
            }
            bars
        });
        let chart = self.chart("Task", tasks.into_iter().map(str::to_owned).collect(), bars.collect(), &lines);
        let note = method(Comparison::Layers, &points_of(&lines));
        Some(self.figure("last-layers", "Probes on each model's last layer", &note, chart))
    }

    fn chart(&self, x_title: &str, categories: Vec<String>, series: Vec<Series>, lines: &[Line<'_>]) -> Chart {
        let table = self.table(&points_of(lines));
        Chart { x_title: x_title.to_owned(), y_title: "Accuracy, %".to_owned(), categories, series, table }
    }

    fn series(&self, line: &Line<'_>, kind: SeriesKind, number: usize) -> Series {
        // Errors are shown for the open model under the current mask, which is its last side.
        let open = self.all.iter().rfind(|side| side.run.fingerprint == self.all[0].run.fingerprint);
        let data = line.points.iter().map(|Point { side, place, probe, score }| {
            let what = format!("{}, layer {}, {}", side_name(side), probe.layer, probe.pooling.described());
            let mut description = format!("{what}: {}%", decimal(score.accuracy, 1));
            if score.seeds > 1 {
                description += &format!(" ± {} over {} trainings", decimal(score.sd, 1), score.seeds);
            }
            let is_open = open.is_some_and(|open| open.mask == side.mask && open.run == side.run);
            let target = is_open.then(|| Target::to(probe.clone()));
            Datum { x: *place as f64, y: score.accuracy, description, target, ..Datum::default() }
        });
        Series { name: line.name.clone(), kind, ink: Ink::nth(number), data: data.collect() }
    }
}

/// How the words were composed, where that is not what the lines differ in.
fn method(comparison: Comparison, points: &[&Point<'_>]) -> String {
    let mut methods = Vec::new();
    for Point { side, probe, .. } in points {
        let separator = if probe.separator { " with the separator" } else { "" };
        let method = match comparison {
            Comparison::Layers | Comparison::Errors => format!("{}{separator}", probe.pooling.described()),
            Comparison::Poolings => format!("each method in turn{separator}"),
            Comparison::Separator => probe.pooling.described(),
            Comparison::Positions => format!("one token, at layer {}", probe.layer),
        };
        let whose = match side.encoder.reads_characters {
            _ if is_sense(&probe.task) => "word sense",
            true => "characters",
            false => "subwords",
        };
        methods.extend(Some((method, whose)).filter(|entry| !methods.contains(entry)));
    }
    let methods = match &methods[..] {
        [(first, _), rest @ ..] if rest.iter().all(|(other, _)| other == first) => first.clone(),
        _ => Vec::from_iter(methods.iter().map(|(method, whose)| format!("{method} for {whose}"))).join(", and by "),
    };
    let seeds = points.iter().map(|point| point.score.seeds).min().unwrap_or(0);
    format!("A word is read by {methods}. The mean of {}.", counted(seeds, "training"))
}
