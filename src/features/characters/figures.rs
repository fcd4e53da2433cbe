//! The charts of attention by character.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::analysis::figures::provenance::{self, Score};
use crate::analysis::figures::{Maps, MapsForm, Measure};
use crate::analysis::trace::Trace;
use crate::common::control::Control;
use crate::common::wording::{counted, decimal, grouped, percent, signed};
use crate::data::metrics::spearman;
use crate::engine::heads::HeadId;
use crate::features::characters::{BIN_EDGES, Class, Exposure, Group, Place, Scope, Tally, character_map};
use crate::features::importance::Column;
use crate::features::importance::figures::{Findings, column_text};
use crate::plot::{Cell, Chart, Datum, Destination, Figure, Ink, Picture, Scale, Series, SeriesKind, Table, Target};

const MOST_FREQUENT: usize = 20;
/// A character is off the trend if it draws this many times more, or less, attention than its frequency predicts.
const OFF_TREND: f64 = 1.5;
const ESTIMATE: &str = "An estimate: each subword's weight is spread evenly over its characters.";
const NO_SEPARATORS: &str = "This script puts no separators between its words, so there are none to measure.";
pub const ALL_MASKED: &str = "Every head of this choice is masked.";

/// `None` if every head of the scope is masked.
pub fn sentence(
    trace: &Trace,
    origin: &str,
    scope: Scope,
    is_norm_weighted: bool,
    control: &dyn Control,
) -> Result<Option<Figure>> {
    control.proceed()?;
    let model = &trace.setup.model;
    let Some(map) = character_map(trace, scope, is_norm_weighted)? else { return Ok(None) };
    let scale = Scale::covering(map.values.largest_magnitude().into(), false);
    let unit = if is_norm_weighted { "Share of norm-weighted attention" } else { "Attention weight" };
    let title = format!("Attention by character in {}", model.checkpoint.name);
    let caveat = if model.word_ends.reads_characters { "" } else { ESTIMATE };
    let note = format!("{}. {caveat}", scope.description(model.layout()));
    let provenance = provenance::of_setup(&trace.setup, origin, trace.mask());
    let maps = Maps::new(MapsForm::Heatmap, vec![map], scale, unit.to_owned());
    Ok(Some(Figure::new("character-attention", &title, note.trim(), provenance, maps)))
}

impl Destination for Group {
    const HINT: &str = HeadId::HINT;
}

impl Measure {
    /// Without a tally, nothing has been measured yet.
    pub fn separators(tally: Option<&Tally>, is_norm_weighted: bool) -> Self {
        let values = tally.map(Tally::separator_shares).unwrap_or_default();
        let note =
            tally.map(
                |tally| {
                    if tally.has_separators { basis(tally, "Cross heads in use") } else { NO_SEPARATORS.to_owned() }
                },
            );
        Self {
            name: "heads-separators".to_owned(),
            title: "Attention on separators".to_owned(),
            note: note.unwrap_or_default(),
            unit: separator_unit(is_norm_weighted).to_owned(),
            scale: Scale::fitting(values.values(), false),
            values,
            dots: None,
            estimates: BTreeMap::new(),
        }
    }
}

fn separator_unit(is_norm_weighted: bool) -> &'static str {
    if is_norm_weighted { "Norm-weighted share on separators" } else { "Share of attention on separators" }
}

/// How much of the corpus is longer than the model has seen.
pub fn length_note(tally: &Tally) -> Option<String> {
    let longest = tally.setup.model.longest_trained.filter(|_| tally.long_rows > 0)?;
    let (share, fate) = (
        percent(tally.long_rows as f64 / tally.rows_done as f64),
        if tally.choices.short_only { "Left out" } else { "Included" },
    );
    Some(format!(
        "{fate}: {} ({share}) longer than the {longest} tokens of training.",
        counted(tally.long_rows, "sentence")
    ))
}

fn basis(tally: &Tally, heads: &str) -> String {
    let (weighting, so_far) = (
        if tally.choices.is_norm_weighted { ", norm-weighted" } else { "" },
        if tally.is_finished() { "" } else { " so far" },
    );
    let mut sentences = vec![format!("{heads}{weighting}, over {}{so_far}.", counted(tally.sentences, "sentence"))];
    sentences.extend((!tally.setup.model.word_ends.reads_characters).then(|| ESTIMATE.to_owned()));
    sentences.extend(length_note(tally));
    sentences.extend(
        (tally.refused_rows > 0).then(|| format!("{} could not be translated.", counted(tally.refused_rows, "row"))),
    );
    sentences.join(" ")
}

/// A tally, seen through one scope.
#[derive(Clone, Copy)]
pub struct Charts<'a> {
    tally: &'a Tally,
    scope: Scope,
    number: usize,
}

/// A chart, or why there is none.
pub type Charted = Result<Figure, &'static str>;

impl<'a> Charts<'a> {
    /// `None` if every head of the scope is masked.
    pub fn new(tally: &'a Tally, scope: Scope) -> Option<Self> {
        Some(Self { tally, scope, number: tally.number_of(scope)? })
    }

    fn figure(&self, name: &str, title: &str, note: &str, picture: impl Picture) -> Figure {
        let Tally { setup, corpus, mask, .. } = self.tally;
        let note = format!("{note} {}", basis(self.tally, &self.scope.description(setup.model.layout())));
        let provenance = provenance::of_setup(setup, &corpus.name, mask).with_uncaptioned(
            "heads",
            format!("{}{}", self.scope, if self.tally.choices.is_norm_weighted { ", norm-weighted" } else { "" }),
        );
        let provenance = if setup.model.word_ends.reads_characters {
            provenance
        } else {
            provenance.with_uncaptioned("estimate", "subwords spread evenly".to_owned())
        };
        Figure::new(name, title, note.trim(), provenance, picture)
    }

    /// The most frequent first.
    fn classes(&self) -> Vec<(&'a Class, &'a Exposure)> {
        let mut classes: Vec<_> = self
            .tally
            .groups
            .iter()
            .filter_map(
                |(group, exposure)| if let Group::Class(class) = group { Some((class, exposure)) } else { None },
            )
            .collect();
        classes.sort_by_key(|class| std::cmp::Reverse(class.1.count));
        classes
    }

    fn total(&self, exposure: &Exposure) -> f64 {
        exposure.totals[self.number]
    }

    fn table(&self, first: &str, rows: &[(&str, &Exposure)]) -> Table {
        let mut table = Table::default();
        table.add_column(first, rows.iter().map(|row| Cell::text(row.0.to_owned())));
        table.add_column("count", rows.iter().map(|row| Cell::Count(row.1.count)));
        table.add_column("total", rows.iter().map(|row| Cell::Number(self.total(row.1))));
        table.add_column("mean", rows.iter().map(|row| Cell::Number(self.total(row.1) / row.1.chances)));
        table.add_column("ratio_to_uniform", rows.iter().map(|row| Cell::Number(self.total(row.1) / row.1.uniform)));
        table
    }

    fn datum(&self, [x, y]: [f64; 2], name: &str, exposure: &Exposure, group: Group) -> Datum {
        let total = self.total(exposure);
        let [mean, ratio] = [decimal(total / exposure.chances, 4), decimal(total / exposure.uniform, 2)];
        let description = format!(
            "{name}: {} times, total {}, mean {mean}, {ratio} times uniform",
            grouped(exposure.count),
            decimal(total, 1)
        );
        Datum { x, y, description, target: Some(Target::to(group)), ..Datum::default() }
    }

    /// Tang et al., Fig. 7. Its table has every character.
    pub fn totals(&self) -> Figure {
        let classes = self.classes();
        let sum = |of: &dyn Fn(&Exposure) -> f64| {
            classes.iter().filter(|class| !matches!(class.0, Class::Special(_))).map(|class| of(class.1)).sum::<f64>()
        };
        let slope = sum(&|exposure| self.total(exposure)) / sum(&|exposure| exposure.count as f64).max(1.0);
        let most = classes.first().map_or(1.0, |class| class.1.count as f64);
        let ratio = |exposure: &Exposure| self.total(exposure) / (slope * exposure.count as f64);
        // The ratio of a rare character is mostly noise.
        let is_off = |rank: usize, exposure: &Exposure| {
            rank < 2 * MOST_FREQUENT && !(1.0 / OFF_TREND..=OFF_TREND).contains(&ratio(exposure))
        };
        let points = |name: &str, ink, off: bool| {
            let data = classes.iter().enumerate().filter(|(rank, class)| is_off(*rank, class.1) == off).map(
                |(rank, &(class, exposure))| Datum {
                    label: if off || rank < MOST_FREQUENT { class.label().to_owned() } else { String::new() },
                    ..self.datum(
                        [exposure.count as f64, self.total(exposure)],
                        class.label(),
                        exposure,
                        Group::Class(class.clone()),
                    )
                },
            );
            Series { name: name.to_owned(), kind: SeriesKind::Points, ink, data: data.collect() }
        };
        let trend = [0.0, most].map(|x| Datum { x, y: slope * x, ..Datum::default() });
        let series = vec![
            Series { name: "In proportion".to_owned(), kind: SeriesKind::Guide, ink: Ink::Grey, data: trend.into() },
            points(&format!("Over {OFF_TREND} times above or below it"), Ink::Orange, true),
            points("", Ink::Blue, false),
        ];
        let table =
            self.table("character", &classes.iter().map(|class| (class.0.label(), class.1)).collect::<Vec<_>>());
        let chart = Chart {
            x_title: "Occurrences in the sources".to_owned(),
            y_title: "Total attention".to_owned(),
            categories: Vec::new(),
            series,
            table,
        };
        self.figure("characters", "Total attention against frequency", "", chart)
    }

    fn mean_bars(&self, first: &str, x_title: &str, rows: Vec<(&str, &Exposure, Group)>) -> Chart {
        let is_separator =
            |group: &Group| matches!(group, Group::Class(Class::Separator) | Group::Place(Place::Separator));
        let bars = |ink, separators: bool| {
            let data = (0..).zip(&rows).filter(|(_, row)| is_separator(&row.2) == separators).map(
                |(x, (name, exposure, group))| {
                    self.datum([f64::from(x), self.total(exposure) / exposure.chances], name, exposure, group.clone())
                },
            );
            Series { name: String::new(), kind: SeriesKind::Bars(0.72), ink, data: data.collect() }
        };
        let uniform = (0..).zip(&rows).map(|(x, row)| Datum {
            x: f64::from(x),
            y: row.1.uniform / row.1.chances,
            ..Datum::default()
        });
        let series = vec![
            bars(Ink::Orange, true),
            bars(Ink::Blue, false),
            Series {
                name: "Under uniform attention".to_owned(),
                kind: SeriesKind::Points,
                ink: Ink::Grey,
                data: uniform.collect(),
            },
        ];
        let table = self.table(first, &rows.iter().map(|row| (row.0, row.1)).collect::<Vec<_>>());
        Chart {
            x_title: x_title.to_owned(),
            y_title: "Mean attention".to_owned(),
            categories: rows.iter().map(|row| row.0.to_owned()).collect(),
            series,
            table,
        }
    }

    /// Tang et al., Fig. 8.
    pub fn means(&self) -> Figure {
        let frequent =
            self.classes().into_iter().filter(|class| !matches!(class.0, Class::Special(_))).take(MOST_FREQUENT);
        let rows = frequent.map(|(class, exposure)| (class.label(), exposure, Group::Class(class.clone()))).collect();
        self.figure(
            "character-means",
            "Mean attention on the most frequent characters",
            "",
            self.mean_bars("character", "Character", rows),
        )
    }

    pub fn places(&self) -> Charted {
        self.tally.has_separators.then_some(()).ok_or(NO_SEPARATORS)?;
        let rows = Place::ALL
            .into_iter()
            .filter_map(|place| Some((place.name(), self.tally.groups.get(&Group::Place(place))?, Group::Place(place))))
            .collect();
        let note = "Punctuation and words of one character stand alone.";
        Ok(self.figure(
            "word-positions",
            "Attention by position in the word",
            note,
            self.mean_bars("position", "Position", rows),
        ))
    }

    pub fn top_shares(&self) -> Charted {
        self.tally.has_separators.then_some(()).ok_or(NO_SEPARATORS)?;
        let (share, reads_characters) =
            (self.tally.top_share(self.number), self.tally.setup.model.word_ends.reads_characters);
        let named = [("all steps", share.overall), ("ordinary", share.ordinary), ("separator", share.separator)];
        let (names, shares): (Vec<_>, Vec<_>) =
            named.into_iter().filter_map(|(name, share)| Some((name.to_owned(), share?))).unzip();
        let (chance, group) = (
            share.chance.unwrap_or(0.0),
            if reads_characters { Group::Class(Class::Separator) } else { Group::Place(Place::Last) },
        );
        let bars = |name: &str, ink, shift: f64, shares: &[f64]| {
            let data = (0..).zip(&names).zip(shares).map(|((x, steps), &y)| Datum {
                x: f64::from(x) + shift,
                y,
                description: format!("{name}, {steps}: {}%", decimal(100.0 * y, 1)),
                target: Some(Target::to(group.clone())),
                ..Datum::default()
            });
            Series { name: name.to_owned(), kind: SeriesKind::Bars(0.36), ink, data: data.collect() }
        };
        let series = vec![bars("Measured", Ink::Orange, -0.18, &shares), bars("Chance", Ink::Grey, 0.18, &[chance; 3])];
        let mut table = Table::default();
        table.add_column("steps", names.iter().cloned().map(Cell::text));
        table.add_column("share", shares.iter().copied().map(Cell::Number));
        table.add_column("chance", shares.iter().map(|_| Cell::Number(chance)));
        let (name, title) = if reads_characters {
            ("separator-tops", "Steps topped by a separator")
        } else {
            ("last-piece-tops", "Steps topped by a word's last piece")
        };
        let listed: Vec<_> =
            names.iter().zip(&shares).map(|(name, share)| format!("{name} {}%", decimal(100.0 * share, 1))).collect();
        let note = format!("Chance is {}%; {}.", decimal(100.0 * chance, 1), listed.join(", "));
        let chart = Chart {
            x_title: "What is being written".to_owned(),
            y_title: "Share of steps".to_owned(),
            categories: names,
            series,
            table,
        };
        Ok(self.figure(name, title, &note, chart))
    }

    pub fn distribution(&self, group: &Group) -> Charted {
        let exposure = self.tally.groups.get(group).ok_or("The sources do not have this character.")?;
        let edges: Vec<_> = [0.0].into_iter().chain(BIN_EDGES).chain([1.0]).collect();
        let categories: Vec<_> = edges.windows(2).map(|bin| format!("{}–{}", bin[0], bin[1])).collect();
        let counts = exposure.bins[self.number];
        let data: Vec<_> = (0..)
            .zip(&categories)
            .zip(counts)
            .map(|((x, bin), count)| {
                let y = count as f64 / exposure.chances;
                Datum {
                    x: f64::from(x),
                    y,
                    description: format!("{bin}: {} of its weights", percent(y)),
                    target: Some(Target::to(group.clone())),
                    ..Datum::default()
                }
            })
            .collect();
        let mut table = Table::default();
        table.add_column("weight", categories.iter().cloned().map(Cell::text));
        table.add_column("count", counts.map(|count| Cell::Count(count as usize)));
        table.add_column("share", data.iter().map(|datum| Cell::Number(datum.y)));
        let series = vec![Series { name: String::new(), kind: SeriesKind::Bars(0.8), ink: Ink::Blue, data }];
        let chart = Chart {
            x_title: "Weight at one step".to_owned(),
            y_title: "Share of its weights".to_owned(),
            categories,
            series,
            table,
        };
        Ok(self.figure("weight-distribution", &format!("The weights on {}", group_name(group)), "", chart))
    }

    /// Attention is not importance.
    pub fn against_importance(&self, findings: Option<Findings<'_>>) -> Charted {
        self.tally.has_separators.then_some(()).ok_or(NO_SEPARATORS)?;
        (!self.tally.choices.short_only)
            .then_some(())
            .ok_or("The sweep is of all sentences, so this needs the long ones too.")?;
        let findings = findings
            .filter(|findings| findings.sweep.is_finished(Column::Bleu.pass()))
            .ok_or("This needs the sweep of all heads.")?;
        let changes = findings.summary.values(Column::Bleu);
        let points: Vec<(HeadId, f64, f64)> = self
            .tally
            .separator_shares()
            .into_iter()
            .filter_map(|(head, share)| Some((head, share, *changes.get(&head)?)))
            .collect();
        (!points.is_empty()).then_some(()).ok_or("This needs a corpus with references.")?;
        let data = points.iter().map(|&(head, x, y)| Datum {
            x,
            y,
            description: format!("{head}: {} on separators, BLEU {}", percent(x), signed(y, 2)),
            target: Some(Target::to(head)),
            ..Datum::default()
        });
        let series =
            vec![Series { name: String::new(), kind: SeriesKind::Points, ink: Ink::Orange, data: data.collect() }];
        let mut table = Table::default();
        table.add_column("head", points.iter().map(|point| Cell::text(point.0.to_string())));
        table.add_column("separator_share", points.iter().map(|point| Cell::Number(point.1)));
        table.add_column("delta_bleu", points.iter().map(|point| Cell::Number(point.2)));
        let (shares, losses): (Vec<_>, Vec<_>) = points.iter().map(|point| (point.1, -point.2)).unzip();
        let agreement =
            spearman(&shares, &losses).map_or("undefined".to_owned(), |correlation| decimal(correlation, 2));
        let [x_title, y_title] =
            [separator_unit(self.tally.choices.is_norm_weighted), column_text(Column::Bleu).unit].map(str::to_owned);
        let chart = Chart { x_title, y_title, categories: Vec::new(), series, table };
        let mut figure = Self { scope: Scope::All, ..*self }.figure(
            "separators-against-ablation",
            "Attention on separators against importance",
            "",
            chart,
        );
        figure.provenance.0.extend(provenance::signature(&findings.sweep.experiment, Score::Bleu));
        Ok(Figure {
            note: format!(
                "Spearman's correlation with the loss in BLEU is {agreement}. {}",
                basis(self.tally, "Cross heads in use")
            ),
            ..figure
        })
    }
}

pub fn group_name(group: &Group) -> String {
    match group {
        Group::Class(Class::Separator) | Group::Place(Place::Separator) => "separators".to_owned(),
        Group::Class(class) => format!("“{}”", class.label()),
        Group::Place(Place::Alone) => "characters that stand alone".to_owned(),
        Group::Place(place) => format!("{} characters", place.name()),
    }
}
