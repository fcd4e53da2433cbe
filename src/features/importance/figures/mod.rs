//! The grids, charts and table of a sweep.

pub mod pruning;

use std::collections::BTreeMap;

use crate::analysis::figures::provenance::{self, Score};
use crate::analysis::figures::{GridOptions, Measure};
use crate::common::wording::{counted, decimal, grouped, signed};
use crate::data::metrics::spearman;
use crate::engine::heads::{HeadId, HeadKind, LayerId};
use crate::features::importance::{Column, HeadRole, Order, Summary, Sweep};
use crate::plot::{Cell, Chart, Datum, Figure, Ink, Picture, Scale, Series, SeriesKind, Table, Target};

/// Zhou et al. count this many of 144 heads as the most, and as the least, important.
const EXTREME_SHARE: f64 = 30.0 / 144.0;

/// How a column is named and explained.
pub struct ColumnText {
    /// In files and tables.
    pub code: &'static str,
    pub name: &'static str,
    pub unit: &'static str,
    pub explanation: &'static str,
}

pub fn column_text(column: Column) -> ColumnText {
    let [code, name, unit, explanation] = match column {
        Column::Bleu => [
            "bleu",
            "Change in BLEU",
            "Change in BLEU when masked",
            "The corpus BLEU with one head masked, minus the baseline's. Negative is important.",
        ],
        Column::Chrf => [
            "chrf",
            "Change in chrF",
            "Change in chrF when masked",
            "The corpus chrF with one head masked, minus the baseline's. Negative is important.",
        ],
        Column::Changed => [
            "changed",
            "Sentences changed",
            "Share of sentences changed",
            "The share of sentences whose translation changes when one head is masked.",
        ],
        Column::Loss => [
            "loss",
            "Change in reference loss",
            "Change in loss per token, in nats",
            "How much less likely the references become when one head is masked. Positive is important. It settles on few sentences.",
        ],
        Column::Gradient => [
            "gradient",
            "Gradient importance",
            "Mean absolute gradient",
            "How strongly the references' loss responds to each head's gate (Michel et al. 2019).",
        ],
        Column::Role(HeadRole::Confidence) => [
            "confidence",
            "Confidence",
            "Mean largest weight",
            "A head's largest weight on any token but </s>, on average (Voita et al. 2019).",
        ],
        Column::Role(HeadRole::Entropy) => {
            ["entropy", "Entropy", "Mean entropy, in nats", "How widely a head spreads its attention."]
        }
        Column::Role(HeadRole::Previous) => [
            "previous",
            "Attention on the previous token",
            "Share of attention",
            "Cross-attention has no previous token.",
        ],
        Column::Role(HeadRole::Next) => {
            ["next", "Attention on the next token", "Share of attention", "Only the encoder can see the next token."]
        }
        Column::Role(HeadRole::End) => {
            ["end", "Attention on </s>", "Share of attention", "Decoder self-attention never sees </s>."]
        }
    };
    ColumnText { code, name, unit, explanation }
}

/// A scatter plot's series, one for each kind of head.
pub fn head_points(points: &BTreeMap<HeadId, (f64, f64)>, describe: impl Fn(f64, f64) -> String) -> Vec<Series> {
    let series = HeadKind::ALL.into_iter().zip([Ink::Blue, Ink::Grey, Ink::Orange]).map(|(kind, ink)| {
        let data = points.iter().filter(|point| point.0.layer.kind == kind).map(|(&head, &(x, y))| {
            let description = format!("{head}: {}", describe(x, y));
            Datum { x, y, description, target: Some(Target::to(head)), ..Datum::default() }
        });
        Series { name: kind.name().to_owned(), kind: SeriesKind::Points, ink, data: data.collect() }
    });
    series.filter(|series| !series.data.is_empty()).collect()
}

impl Measure {
    /// A column before any sentence is done.
    pub fn blank(column: Column) -> Self {
        let ColumnText { code, name, unit, explanation } = column_text(column);
        let (is_change, is_loss) =
            (matches!(column, Column::Bleu | Column::Chrf | Column::Loss), column == Column::Loss);
        Self {
            name: format!("heads-{code}"),
            title: name.to_owned(),
            note: explanation.to_owned(),
            unit: unit.to_owned(),
            values: BTreeMap::new(),
            scale: Scale { is_square_root: is_loss, is_reversed: is_loss, ..Scale::covering(1.0, is_change) },
            dots: is_change.then(|| ("significant".to_owned(), Vec::new())),
            estimates: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Findings<'a> {
    pub sweep: &'a Sweep,
    pub summary: &'a Summary,
}

impl Findings<'_> {
    /// What a column rests on, and whether that is enough.
    pub fn basis(&self, column: Column) -> String {
        let (done, total, measured) =
            (self.sweep.done(column.pass()), self.sweep.experiment.corpus.pairs.len(), self.summary.sentences(column));
        let mut text = if done < total {
            format!("An estimate from {} of {}", grouped(measured), counted(total, "sentence"))
        } else {
            format!("Over {}", counted(measured, "sentence"))
        };
        if let masked @ 1.. = self.sweep.experiment.base.len() {
            text += &format!(", with {} already masked", counted(masked, "head"));
        }
        if done == total && measured < total {
            text += &format!(" ({} more are blank, too long or without a reference)", grouped(total - measured));
        }
        if let Some(ablation) = self.summary.ablations.get(&column).filter(|_| column != Column::Changed) {
            text += &format!("; baseline {}. ", decimal(ablation.baseline, 2));
            let significant = counted(ablation.significant().len(), "head");
            text += &match (ablation.can_rank(), done < total) {
                (true, _) => format!("Significant: {significant}; the rest are within noise"),
                (false, true) => format!("Significant so far: {significant}"),
                (false, false) if ablation.significant().is_empty() => {
                    "This corpus is too small to rank heads".to_owned()
                }
                (false, false) => format!("Significant: {significant}. This corpus is too small to rank the rest"),
            };
        }
        text + "."
    }

    pub fn measure(&self, column: Column) -> Measure {
        let (blank, values) = (Measure::blank(column), self.summary.values(column));
        let limit = Scale::fitting(values.values(), true).limit;
        let ablation = self.summary.ablations.get(&column).filter(|ablation| ablation.is_tested());
        Measure {
            note: format!("{} {}", blank.note, self.basis(column)),
            values,
            scale: Scale { limit, ..blank.scale },
            dots: blank.dots.map(|dots| (dots.0, ablation.map(|ablation| ablation.significant()).unwrap_or_default())),
            estimates: ablation.map(|ablation| ablation.estimates.clone()).unwrap_or_default(),
            ..blank
        }
    }

    /// Every finished grid and chart, and the table of heads.
    pub fn figures(&self, options: GridOptions) -> Vec<Figure> {
        let experiment = &self.sweep.experiment;
        let columns: Vec<_> = Column::all()
            .filter(|&column| self.sweep.is_finished(column.pass()) && self.summary.sentences(column) > 0)
            .collect();
        let grids = columns.iter().map(|&column| {
            self.measure(column).figure(
                experiment.run.layout,
                provenance::of_experiment(experiment, column.score()),
                options,
            )
        });
        let charts = [self.layer_sums(), self.layer_extremes(), self.gradient_scatter()]
            .into_iter()
            .flatten()
            .filter(|_| columns.contains(&Column::Bleu));
        let table = (!columns.is_empty()).then(|| Figure {
            provenance: provenance::of_experiment(experiment, columns.contains(&Column::Bleu).then_some(Score::Bleu)),
            ..self.figure("heads", "The table of all heads", String::new(), self.table(&columns))
        });
        table.into_iter().chain(grids).chain(charts).collect()
    }

    fn figure(&self, name: &str, title: &str, note: String, picture: impl Picture) -> Figure {
        Figure::new(name, title, &note, provenance::of_experiment(&self.sweep.experiment, Some(Score::Bleu)), picture)
    }

    /// The first row is the baseline. BLEU's columns are always there, so that scripts can count on them.
    fn table(&self, columns: &[Column]) -> Table {
        let heads: Vec<_> = [None].into_iter().chain(self.sweep.experiment.run.layout.heads().map(Some)).collect();
        let mut table = Table::default();
        let mut add = |name: String, cell: &dyn Fn(Option<HeadId>) -> Option<Cell<'static>>| {
            table.add_column(&name, heads.iter().map(|&head| cell(head).unwrap_or(Cell::Blank)))
        };
        add("head".to_owned(), &|head| Some(Cell::text(head.map_or("none".to_owned(), String::from))));
        for column in Column::all().filter(|column| *column == Column::Bleu || columns.contains(column)) {
            let (code, values) = (column_text(column).code, self.summary.values(column));
            let ablation = self.summary.ablations.get(&column).filter(|_| columns.contains(&column));
            let change = |head: Option<HeadId>| ablation.and(head.map_or(Some(0.0), |head| values.get(&head).copied()));
            let estimate =
                |head: Option<HeadId>| ablation.filter(|ablation| ablation.is_tested())?.estimates.get(&head?);
            if matches!(column, Column::Gradient | Column::Role(_)) {
                add(code.to_owned(), &|head| values.get(&head?).copied().map(Cell::Number));
                continue;
            }
            add(code.to_owned(), &|head| Some(Cell::Number(ablation?.baseline + change(head)?)));
            let code = if column == Column::Changed { code.to_owned() } else { format!("delta_{code}") };
            if column != Column::Changed {
                add(code.clone(), &|head| change(head).map(Cell::Number));
            }
            add(format!("{code}_low"), &|head| Some(Cell::Number(estimate(head)?.low)));
            add(format!("{code}_high"), &|head| Some(Cell::Number(estimate(head)?.high)));
            if column != Column::Changed {
                add(format!("{code}_p"), &|head| Some(Cell::Number(estimate(head)?.p)));
                add(format!("{code}_corrected_p"), &|head| Some(Cell::Number(estimate(head)?.corrected_p)));
                add(format!("{code}_significant"), &|head| Some(Cell::Flag(estimate(head)?.is_significant())));
            }
        }
        table
    }

    fn layer_chart(&self, y_title: &str, series: Vec<Series>, mut table: Table) -> Chart {
        let categories: Vec<_> = self.sweep.experiment.run.layout.layers().map(|layer| layer.to_string()).collect();
        table.insert_column(0, "layer", categories.iter().cloned().map(Cell::text));
        Chart { x_title: "Layer".to_owned(), y_title: y_title.to_owned(), categories, series, table }
    }

    /// Zhou et al., Fig. 3.
    pub fn layer_sums(&self) -> Option<Figure> {
        let (values, layout) = (
            Some(self.summary.values(Column::Bleu)).filter(|values| !values.is_empty())?,
            self.sweep.experiment.run.layout,
        );
        let ranked = self.summary.ranking(self.sweep).order(Order::Important);
        let sums: Vec<(LayerId, f64)> =
            layout.layers().map(|layer| (layer, layout.heads_of(layer).map(|head| values[&head]).sum())).collect();
        let bars = |name: &str, ink, is_loss: bool| {
            let bars =
                (0..).zip(&sums).filter(|(_, (_, sum))| (*sum <= 0.0) == is_loss).map(|(x, &(layer, sum))| Datum {
                    x: f64::from(x),
                    y: sum.abs(),
                    description: format!("{layer}: its heads sum to {} BLEU", signed(sum, 2)),
                    target: ranked.iter().find(|head| head.layer == layer).copied().map(Target::to),
                    ..Datum::default()
                });
            Series { name: name.to_owned(), kind: SeriesKind::Bars(0.72), ink, data: bars.collect() }
        };
        let mut table = Table::default();
        table.add_column("summed_delta_bleu", sums.iter().map(|sum| Cell::Number(sum.1)));
        table.add_column("absolute", sums.iter().map(|sum| Cell::Number(sum.1.abs())));
        let body = self.layer_chart(
            "|Summed change in BLEU|",
            vec![bars("A loss", Ink::Orange, true), bars("A gain", Ink::Blue, false)],
            table,
        );
        Some(self.figure(
            "layers",
            "Importance by layer",
            format!("Each head is masked alone. {}", self.basis(Column::Bleu)),
            body,
        ))
    }

    /// Zhou et al., Fig. 4.
    pub fn layer_extremes(&self) -> Option<Figure> {
        let ranking = Some(self.summary.ranking(self.sweep)).filter(|ranking| !ranking.0.is_empty())?;
        let (count, layout) =
            ((EXTREME_SHARE * ranking.0.len() as f64).round() as usize, self.sweep.experiment.run.layout);
        let mut table = Table::default();
        let series = [("most", Ink::Orange, -0.2), ("least", Ink::Blue, 0.2)].map(|(side, ink, shift)| {
            let chosen = &ranking.order(if side == "most" { Order::Important } else { Order::Unimportant })[..count];
            let bars = (0..).zip(layout.layers()).map(|(x, layer)| {
                let heads: Vec<_> = chosen.iter().copied().filter(|head| head.layer == layer).collect();
                let description = format!("{layer} has {} of the {count} {side} important", heads.len());
                Datum {
                    x: f64::from(x) + shift,
                    y: heads.len() as f64,
                    description,
                    target: heads.first().copied().map(Target::to),
                    ..Datum::default()
                }
            });
            let data: Vec<_> = bars.collect();
            table.add_column(&format!("{side}_important"), data.iter().map(|bar| Cell::Count(bar.y as usize)));
            Series { name: format!("The {count} {side} important"), kind: SeriesKind::Bars(0.4), ink, data }
        });
        let body = self.layer_chart("Heads", series.into(), table);
        Some(self.figure(
            "layer-counts",
            "Where the most and least important heads lie",
            self.basis(Column::Bleu),
            body,
        ))
    }

    pub fn gradient_scatter(&self) -> Option<Figure> {
        let (changes, gradients) = (self.summary.values(Column::Bleu), self.summary.values(Column::Gradient));
        let points: BTreeMap<_, _> =
            gradients.iter().filter_map(|(&head, &gradient)| Some((head, (gradient, *changes.get(&head)?)))).collect();
        if points.is_empty() || !self.sweep.is_finished(Column::Gradient.pass()) {
            return None;
        }
        let series = head_points(&points, |x, y| format!("gradient {}, BLEU {}", decimal(x, 3), signed(y, 2)));
        let layer_length = |layer: LayerId| {
            gradients.iter().filter(|entry| entry.0.layer == layer).map(|entry| entry.1.powi(2)).sum::<f64>().sqrt()
        };
        let mut table = Table::default();
        table.add_column("head", points.keys().map(|head| Cell::text(head.to_string())));
        table.add_column("gradient", points.values().map(|point| Cell::Number(point.0)));
        table.add_column(
            "gradient_normalised_by_layer",
            points.iter().map(|(head, point)| Cell::Number(point.0 / layer_length(head.layer))),
        );
        table.add_column("delta_bleu", points.values().map(|point| Cell::Number(point.1)));
        let (xs, losses): (Vec<_>, Vec<_>) = points.values().map(|point| (point.0, -point.1)).unzip();
        let agreement = spearman(&xs, &losses).map_or("undefined".to_owned(), |correlation| decimal(correlation, 2));
        let [x_title, y_title] = [Column::Gradient, Column::Bleu].map(|column| column_text(column).unit.to_owned());
        let chart = Chart { x_title, y_title, categories: Vec::new(), series, table };
        let note = format!("Spearman's correlation of the two rankings is {agreement}. {}", self.basis(Column::Bleu));
        Some(self.figure("gradient-against-ablation", "Gradient importance against ablation", note, chart))
    }
}
