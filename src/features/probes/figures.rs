//! The charts and tables of probes (Tang et al., Table 3 and Figs. 1 to 6).

use crate::analysis::figures::provenance;
use crate::common::wording::{counted, decimal, grouped};
use crate::features::probes::{Comparison, Pooling, Probe, ProbeData, Probed, SENSE_TASKS, Score, Task};
use crate::plot::{
    Cell, Chart, Confusion, Datum, Destination, Figure, Ink, Panels, Picture, Series, SeriesKind, Table, Target,
};

pub fn task_title(task: &str) -> &str {
    match task {
        "pos" => "Part of speech",
        "grammatical" => "Grammatical case",
        "locative" => "Locative case",
        "number" => "Number and person",
        "infinitive" => "Infinitive form",
        "voice" => "Voice",
        "sense" => "Word sense",
        "sense-in-domain" => "Word sense, in domain",
        "sense-out-of-domain" => "Word sense, out of domain",
        key => key,
    }
}

/// A key of FEATS may differ from a task in its case alone, which some file systems ignore.
fn slug(task: &str) -> String {
    let plain: String = task.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '-' }).collect();
    if task.starts_with(char::is_lowercase) { plain } else { format!("feats-{plain}") }
}

/// The results of one model, and of any that it is compared with.
#[derive(Clone, Copy)]
pub struct Sides<'a> {
    pub data: &'a ProbeData,
    pub all: &'a [&'a Probed],
    /// Gives each its probe for a task, which a comparison varies.
    pub base: &'a (dyn Fn(&Probed, &str) -> Probe + Sync),
}

struct Line<'a> {
    name: String,
    side: &'a Probed,
    /// With its place along the axis.
    points: Vec<(usize, Probe, Score)>,
}

fn side_name(side: &Probed) -> String {
    if side.mask.is_empty() {
        side.run.model.clone()
    } else {
        format!("{}, {} masked", side.run.model, counted(side.mask.len(), "head"))
    }
}

/// The first columns are those that `probe` promises.
fn table<'a>(
    data: &ProbeData,
    rows: impl Iterator<Item = (&'a Probed, &'a Probe, Score)> + Clone,
    names_sides: bool,
) -> Table {
    let mut table = Table::default();
    let mut add = |name, cell: &dyn Fn(&Probed, &Probe, Score) -> Cell<'static>| {
        table.add_column(name, rows.clone().map(|(side, probe, score)| cell(side, probe, score)))
    };
    add("task", &|_, probe, _| Cell::text(probe.task.clone()));
    add("layer", &|_, probe, _| Cell::Count(probe.layer));
    add("pooling", &|_, probe, _| Cell::text(probe.pooling.name()));
    add("separator", &|_, probe, _| Cell::Flag(probe.separator));
    add("accuracy", &|_, _, score| Cell::Number(score.accuracy));
    add("sd", &|_, _, score| Cell::Number(score.sd));
    add("majority", &|_, _, score| Cell::Number(score.majority));
    add("control", &|_, _, score| score.control.map_or(Cell::Blank, Cell::Number));
    add("seeds", &|_, _, score| Cell::Count(score.seeds));
    add("test_examples", &|_, _, score| Cell::Count(score.tested));
    add("examples", &|_, probe, _| Cell::Count(data.task(&probe.task).map_or(0, |task| task.examples.len())));
    if names_sides {
        add("probed", &|side, _, _| Cell::text(side_name(side)));
    }
    table
}

impl Destination for Probe {
    const HINT: &str = "Click to see its errors";
}

impl<'a> Sides<'a> {
    fn figure(&self, name: String, title: String, note: String, picture: impl Picture) -> Figure {
        let first = self.all[0];
        let others: Vec<_> = self.all[1..]
            .iter()
            .map(|side| {
                if side.mask.is_empty() {
                    side.run.model.clone()
                } else {
                    format!("{} without {}", side.run.model, side.mask)
                }
            })
            .collect();
        let provenance = provenance::of_run(&first.run, &self.data.name, &first.mask);
        let provenance = if others.is_empty() { provenance } else { provenance.with("beside", others.join("; ")) };
        Figure::new(&name, &title, &note, provenance, picture)
    }

    fn points(&self, side: &Probed, probes: impl IntoIterator<Item = Probe>) -> Vec<(usize, Probe, Score)> {
        probes
            .into_iter()
            .enumerate()
            .filter_map(|(place, probe)| side.score(self.data, &probe).map(|score| (place, probe, score)))
            .collect()
    }

    /// A comparison of one line draws it for every side.
    fn lines(&self, comparison: Comparison, task: &str) -> Vec<Line<'a>> {
        let sides = if comparison.is_across_models() { self.all } else { &self.all[..1] };
        let lines = sides.iter().flat_map(|&side| {
            let named = move |(name, probes)| Line {
                name: if sides.len() > 1 { side_name(side) } else { name },
                side,
                points: self.points(side, probes),
            };
            side.encoder.lines(comparison, &(self.base)(side, task)).into_iter().map(named)
        });
        lines.filter(|line| !line.points.is_empty()).collect()
    }

    fn table_of(&self, lines: &[Line<'_>]) -> Table {
        table(
            self.data,
            lines.iter().flat_map(|line| line.points.iter().map(|(_, probe, score)| (line.side, probe, *score))),
            self.all.len() > 1,
        )
    }

    fn datum(&self, line: &Line<'_>, (place, probe, score): &(usize, Probe, Score)) -> Datum {
        let spread = if score.seeds > 1 {
            format!(" ± {} over {} seeds", decimal(score.sd, 1), score.seeds)
        } else {
            String::new()
        };
        let description = format!(
            "{}, layer {}, {}: {}%{spread}",
            side_name(line.side),
            probe.layer,
            probe.pooling.name(),
            decimal(score.accuracy, 1)
        );
        // Errors are shown for the open model under the current mask, which is its last side.
        let open = self.all.iter().rfind(|side| side.run.fingerprint == self.all[0].run.fingerprint);
        let target = open
            .filter(|open| open.mask == line.side.mask && open.run == line.side.run)
            .map(|_| Target::to(probe.clone()));
        Datum { x: *place as f64, y: score.accuracy, description, target, ..Datum::default() }
    }

    fn chart(&self, comparison: Comparison, lines: &[Line<'_>]) -> Option<Chart> {
        let (first, mut series) = (lines.first()?, Vec::new());
        let along = |name: &str, kind, ink, line: &Line<'_>, value: &dyn Fn(Score) -> Option<(f64, f64)>| {
            let data = line.points.iter().filter_map(|(place, _, score)| {
                value(*score).map(|(y, low)| Datum { x: *place as f64, y, low, ..Datum::default() })
            });
            Series { name: name.to_owned(), kind, ink, data: data.collect() }
        };
        series.push(along("Majority", SeriesKind::Guide, Ink::Grey, first, &|score| Some((score.majority, 0.0))));
        if comparison == Comparison::Layers {
            series
                .push(along("Control task", SeriesKind::Line, Ink::Grey, first, &|score| Some((score.control?, 0.0))));
        }
        for (number, line) in lines.iter().enumerate() {
            let spread =
                |score: Score| (score.seeds > 1).then_some((score.accuracy + score.sd, score.accuracy - score.sd));
            series.insert(0, along("", SeriesKind::Band, Ink::nth(number), line, &spread));
            series.push(Series {
                name: line.name.clone(),
                kind: SeriesKind::Line,
                ink: Ink::nth(number),
                data: line.points.iter().map(|point| self.datum(line, point)).collect(),
            });
        }
        series.retain(|series| !series.data.is_empty());
        let x_title = if comparison == Comparison::Positions {
            "Character, from the word's start and from its end"
        } else {
            "Encoder layer (0 is the embeddings)"
        };
        let categories = lines.iter().map(|line| line.side.encoder.ticks(comparison)).max_by_key(Vec::len)?;
        Some(Chart {
            x_title: x_title.to_owned(),
            y_title: "Accuracy, %".to_owned(),
            categories,
            series,
            table: self.table_of(lines),
        })
    }

    /// How the words were composed, where that is not what the lines differ in.
    fn method(&self, comparison: Comparison, lines: &[Line<'_>], has_bands: bool) -> String {
        let mut methods = Vec::new();
        for (side, probe) in lines.iter().flat_map(|line| line.points.iter().map(|point| (line.side, &point.1))) {
            let separator = if probe.separator { " with the separator" } else { "" };
            let method = match comparison {
                Comparison::Layers => format!("{}{separator}", probe.pooling.name()),
                Comparison::Poolings => format!("each method{separator}"),
                Comparison::Separator => probe.pooling.name(),
                Comparison::Positions => format!("one state of layer {}", probe.layer),
            };
            let whose = match side.encoder.reads_characters {
                _ if SENSE_TASKS.contains(&&*probe.task) => "word sense",
                true => "characters",
                false => "subwords",
            };
            methods.extend(Some((method, whose)).filter(|entry| !methods.contains(entry)));
        }
        let methods = match &methods[..] {
            [(first, _), rest @ ..] if rest.iter().all(|other| other.0 == *first) => first.clone(),
            _ => Vec::from_iter(methods.iter().map(|(method, whose)| format!("{method} for {whose}"))).join(", by "),
        };
        let seeds = lines.iter().flat_map(|line| &line.points).map(|point| point.2.seeds).min().unwrap_or(0);
        let band = if seeds > 1 && has_bands { " A band spans one standard deviation each way." } else { "" };
        format!("Composed by {methods}. The mean of {}.{band}", counted(seeds, "seed"))
    }

    pub fn comparison(&self, comparison: Comparison, task: &str) -> Option<Figure> {
        let (lines, (code, title)) = (self.lines(comparison, task), heading(comparison));
        let chart = self.chart(comparison, &lines)?;
        let note = format!(
            "Tested on {}. {}",
            counted(lines[0].points[0].2.tested, "example"),
            self.method(comparison, &lines, true)
        );
        Some(self.figure(format!("{code}-{}", slug(task)), format!("{} {title}", task_title(task)), note, chart))
    }

    /// Every task side by side.
    pub fn panels(&self, comparison: Comparison) -> Option<Figure> {
        let by_task: Vec<_> = self
            .data
            .tasks
            .iter()
            .map(|task| (task, self.lines(comparison, &task.name)))
            .filter(|(_, lines)| !lines.is_empty())
            .collect();
        let panel = |(task, lines): &(&Task, Vec<Line<'_>>)| {
            Some((
                format!("{} ({})", task_title(&task.name), grouped(lines[0].points[0].2.tested)),
                self.chart(comparison, lines)?,
            ))
        };
        let charts = by_task.iter().filter_map(panel).collect();
        let (lines, (code, title)) =
            (Vec::from_iter(by_task.into_iter().flat_map(|entry| entry.1)), heading(comparison));
        let note = format!("In brackets, the number of test examples. {}", self.method(comparison, &lines, true));
        Some(self.figure(code.to_owned(), format!("Probes {title}"), note, Panels::new(charts, self.table_of(&lines))?))
    }

    /// Fig. 5.
    pub fn last_layers(&self) -> Option<Figure> {
        let line = |&side: &&'a Probed| {
            let layer = side.encoder.depth;
            Line {
                name: side_name(side),
                side,
                points: self
                    .points(side, self.data.tasks.iter().map(|task| Probe { layer, ..(self.base)(side, &task.name) })),
            }
        };
        let lines = Some(Vec::from_iter(self.all.iter().map(line)))
            .filter(|lines| lines.len() > 1 && lines.iter().all(|line| !line.points.is_empty()))?;
        let width = 0.8 / lines.len() as f64;
        let bars = |(number, line): (usize, &Line<'_>)| {
            let data = line
                .points
                .iter()
                .map(|point| self.datum(line, point))
                .map(|bar| Datum { x: bar.x - 0.4 + width * (number as f64 + 0.5), ..bar });
            Series {
                name: line.name.clone(),
                kind: SeriesKind::Bars(0.9 * width),
                ink: Ink::nth(number),
                data: data.collect(),
            }
        };
        let (categories, series) = (
            self.data.tasks.iter().map(|task| task.name.clone()).collect(),
            lines.iter().enumerate().map(bars).collect(),
        );
        let chart = Chart {
            x_title: "Task".to_owned(),
            y_title: "Accuracy, %".to_owned(),
            categories,
            series,
            table: self.table_of(&lines),
        };
        Some(self.figure(
            "last-layers".to_owned(),
            "Probes on each model's last layer".to_owned(),
            self.method(Comparison::Layers, &lines, false),
            chart,
        ))
    }

    /// One row a probe, for the first side.
    pub fn list(&self, probes: &[Probe]) -> Figure {
        let (side, points) = (self.all[0], self.points(self.all[0], probes.iter().cloned()));
        let table = table(self.data, points.iter().map(|(_, probe, score)| (side, probe, *score)), false);
        Self { all: &self.all[..1], ..*self }.figure(
            "probes".to_owned(),
            "Every probe".to_owned(),
            String::new(),
            table,
        )
    }

    /// Table 3: a row for each of `tasks` and each composition, and a column for each side and each of `layers`.
    pub fn by_pooling(&self, tasks: &[&str], layers: &[usize]) -> Figure {
        let (rows, mut table) = (
            Vec::from_iter(tasks.iter().flat_map(|&task| Pooling::ALL.map(|pooling| (task, pooling)))),
            Table::default(),
        );
        table.add_column("task", rows.iter().map(|row| Cell::text(row.0.to_owned())));
        table.add_column("pooling", rows.iter().map(|row| Cell::text(row.1.name())));
        for (side, &layer) in self.all.iter().flat_map(|side| {
            layers.iter().filter(|&&layer| layer <= side.encoder.depth).map(move |layer| (side, layer))
        }) {
            let score = |&(task, pooling): &(&str, Pooling)| {
                side.score(self.data, &Probe { pooling, layer, ..(self.base)(side, task) })
            };
            table.add_column(
                &format!("{}, layer {layer}", side_name(side)),
                rows.iter().map(|row| score(row).map_or(Cell::Blank, |score| Cell::Number(score.accuracy))),
            );
        }
        self.figure(
            "accuracy-by-composition".to_owned(),
            "Accuracy by composition and layer".to_owned(),
            "In percent.".to_owned(),
            table,
        )
    }

    /// For the first side.
    pub fn confusion(&self, probe: &Probe) -> Option<Figure> {
        let task = self.data.task(&probe.task)?;
        let mut counts = vec![vec![0; task.labels.len()]; task.labels.len()];
        self.all[0]
            .predictions(task, probe)?
            .for_each(|(example, label)| counts[task.examples[example].label][label] += 1);
        let tested = counts.iter().flatten().sum();
        let note = format!(
            "The first seed's {}, on layer {} of {}, by {}. Colour is the share of the row.",
            counted(tested, "test example"),
            probe.layer,
            side_name(self.all[0]),
            probe.pooling.name()
        );
        let picture = Confusion { labels: task.labels.clone(), counts };
        Some(Self { all: &self.all[..1], ..*self }.figure(
            format!("confusion-{}", slug(&task.name)),
            format!("{}: what is taken for what", task_title(&task.name)),
            note,
            picture,
        ))
    }
}

/// For files, and for titles.
fn heading(comparison: Comparison) -> (&'static str, &'static str) {
    match comparison {
        Comparison::Layers => ("by-layer", "over the layers"),
        Comparison::Poolings => ("by-composition", "by composition"),
        Comparison::Separator => ("by-separator", "with and without the separator"),
        Comparison::Positions => ("by-position", "by position in the word"),
    }
}
