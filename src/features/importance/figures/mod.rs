//! The grids and the table of a sweep, and what its columns are called.

mod charts;
pub mod pruning;
mod pruning_marks;
mod rankings;
pub mod scatter;

use std::collections::BTreeMap;

pub use rankings::Rankings;

use super::{Column, HeadRole, Order, Pass, Shortlist, Summary, Sweep};
use crate::analysis::experiment::Experiment;
use crate::analysis::figures::provenance::Score;
use crate::analysis::figures::{GridOptions, Measure, provenance};
use crate::common::wording::{counted, decimal, grouped};
use crate::data::metrics::bootstrap::Estimate;
use crate::engine::heads::{Edit, HeadId};
use crate::plot::{Cell, Figure, Scale, Table};

/// How a column is named and explained.
pub struct ColumnText {
    /// In files and tables.
    pub code: &'static str,
    pub name: &'static str,
    pub unit: &'static str,
    pub explanation: &'static str,
}

pub fn column_text(column: Column) -> ColumnText {
    use HeadRole::*;
    let [code, name, unit] = match column {
        Column::Bleu => ["bleu", "Change in BLEU", "Change in BLEU when masked"],
        Column::Chrf => ["chrf", "Change in chrF", "Change in chrF when masked"],
        Column::Changed => ["changed", "Sentences changed", "Share of sentences changed"],
        Column::Loss => ["loss", "Change in reference loss", "Change in loss per token, in nats"],
        Column::Gradient => ["gradient", "Gradient importance", "Mean absolute gradient"],
        Column::Role(Confidence) => ["confidence", "Confidence", "Mean largest weight"],
        Column::Role(Entropy) => ["entropy", "Entropy", "Mean entropy, in nats"],
        Column::Role(Previous | OutputPrevious) => {
            ["previous", "Attention on the previous token", "Share of attention"]
        }
        Column::Role(Next) => ["next", "Attention on the next token", "Share of attention"],
        Column::Role(End) => ["end", "Attention on </s>", "Share of attention"],
        Column::Role(SourceConfidence) => ["confidence", "Confidence on the source", "Mean largest weight"],
        Column::Role(SourceEntropy) => ["entropy", "Entropy within the source", "Mean entropy, in nats"],
        Column::Role(Source) => ["source", "Attention on the source", "Share of attention"],
        Column::Role(First) => ["first", "Attention on the first token", "Share of attention"],
    };
    let explanation = match column {
        Column::Bleu => "The corpus BLEU with one head masked, minus the baseline's. Negative is important.",
        Column::Chrf => "The corpus chrF with one head masked, minus the baseline's. Negative is important.",
        Column::Changed => "The share of sentences whose translation changes when one head is masked.",
        Column::Loss => {
            "How much less likely the references become when one head is masked. Positive is important. It settles on few sentences."
        }
        Column::Gradient => "How strongly the references' loss responds to each head's gate (Michel et al. 2019).",
        Column::Role(Confidence) => "A head's largest weight on any token but </s>, on average (Voita et al. 2019).",
        Column::Role(Entropy) => "How widely a head spreads its attention.",
        Column::Role(Previous) => "Cross-attention has no previous token.",
        Column::Role(Next) => "Only the encoder can see the next token.",
        Column::Role(End) => "Decoder self-attention never sees </s>.",
        Column::Role(SourceConfidence) => {
            "A head's largest weight on a token of the source, on average over the output."
        }
        Column::Role(SourceEntropy) => {
            "How widely a head spreads the part of the output's attention that falls on the source."
        }
        Column::Role(OutputPrevious) => {
            "The share of the output's attention on the token before the one that is being read."
        }
        Column::Role(Source) => "The share of the output's attention on the source's part of the prompt.",
        Column::Role(First) => {
            "The share of the output's attention on the prompt's first token, where idle heads rest."
        }
    };
    ColumnText { code, name, unit, explanation }
}

/// A label that was written for zeroing, as it reads under `ablation`. A figure may be printed without its caption.
pub fn worded_for(ablation: &Edit, label: &str) -> String {
    if ablation.is_zero() { label.to_owned() } else { label.replace("masked", "mean-ablated") }
}

pub fn grid_name(column: Column) -> String {
    format!("heads-{}", column_text(column).code)
}

impl Measure {
    /// A column before any sentence is done.
    pub fn blank(column: Column, ablation: &Edit) -> Self {
        let ColumnText { name, unit, explanation, .. } = column_text(column);
        let explanation = match column {
            Column::Gradient if !ablation.is_zero() => {
                "How strongly the references' loss responds as each head's output moves towards its mean."
            }
            _ => explanation,
        };
        let is_change = matches!(column, Column::Bleu | Column::Chrf | Column::Loss);
        let is_loss = column == Column::Loss;
        Self {
            name: grid_name(column),
            title: name.to_owned(),
            note: worded_for(ablation, explanation),
            unit: worded_for(ablation, unit),
            values: BTreeMap::new(),
            scale: Scale { is_square_root: is_loss, is_reversed: is_loss, ..Scale::covering(1.0, is_change) },
            dots: is_change.then(|| ("significant".to_owned(), Vec::new())),
            estimates: BTreeMap::new(),
            unmeasured: Vec::new(),
        }
    }
}

/// A sweep with its sums, from which its figures are made.
#[derive(Clone, Copy)]
pub struct Findings<'a> {
    pub sweep: &'a Sweep,
    pub summary: &'a Summary,
}

impl Findings<'_> {
    /// What a column rests on, and whether that is enough.
    pub fn basis(&self, column: Column) -> String {
        let total = self.sweep.experiment.corpus.pairs.len();
        let measured = self.summary.sentences(column);
        let shortlist = self.sweep.shortlist().filter(|_| column.pass() == Pass::Translations);
        let is_partial = !self.sweep.is_final(column.pass());
        let mut text = shortlist.map(|shortlist| self.extent_of(shortlist)).unwrap_or_default();
        text += &if is_partial {
            format!("An estimate from {} of {}", grouped(measured), counted(total, "sentence"))
        } else {
            format!("Over {}", counted(measured, "sentence"))
        };
        let Experiment { base, ablation, .. } = &*self.sweep.experiment;
        if !ablation.is_zero() && column.pass() != Pass::Roles {
            text += ", under means";
        }
        if !base.is_empty() {
            let how = if base.only_zeroes() { "masked" } else { "edited" };
            text += &format!(", with {} already {how}", counted(base.len(), "head"));
        }
        if !is_partial && measured < total {
            text += &format!(" ({} more are blank, too long or without a reference)", grouped(total - measured));
        }
        if shortlist.is_some() && is_partial {
            text += ". Those with most BLEU to lose come first, so losses are overstated until the end";
        } else if let Some(ablation) = self.summary.ablation(column).filter(|_| column != Column::Changed) {
            text += &format!("; before masking, {}. ", decimal(ablation.baseline, 2));
            let significant = counted(ablation.significant.len(), "head");
            text += &match ablation.significant.len() {
                1.. if shortlist.is_some() => {
                    let in_use = self.sweep.experiment.heads_in_use().count();
                    format!("Significant: {significant}, corrected over all {in_use}")
                }
                all @ 1.. if all == ablation.estimates.len() => format!("Significant: {significant}"),
                _ if ablation.can_rank => format!("Significant: {significant}; the rest are within noise"),
                _ if is_partial => format!("Significant so far: {significant}"),
                0 => "This corpus is too small to rank heads".to_owned(),
                _ => format!("Significant: {significant}. This corpus is too small to rank the rest"),
            };
        }
        text + "."
    }

    fn extent_of(&self, shortlist: &Shortlist) -> String {
        let Shortlist { top, heads, is_settled, .. } = shortlist;
        let stage = if *is_settled { "" } else { ", not yet settled" };
        let in_use = self.sweep.experiment.heads_in_use().count();
        let rest = if heads.len() < in_use { "; the rest are not measured" } else { "" };
        format!("A shortlist of {} of {in_use} heads for the top {top}{stage}{rest}. ", heads.len())
    }

    /// A line that names the `top` heads, once those are known.
    pub fn most_important(&self, top: usize) -> Option<String> {
        let mut ranked = match self.sweep.shortlist() {
            Some(shortlist) => shortlist.most_important(),
            None => self.summary.ranking(&self.sweep.experiment).order(Order::Important),
        };
        ranked.truncate(top);
        let tested = self.summary.ablation(Column::Bleu)?;
        let significant = ranked.iter().filter(|head| tested.significant.contains(head)).count();
        let names = Vec::from_iter(ranked.iter().map(HeadId::to_string)).join(", ");
        let is_known = self.sweep.is_final(Pass::Translations) && !ranked.is_empty();
        is_known.then(|| format!("Most important ({significant} significant): {names}."))
    }

    pub fn measure(&self, column: Column) -> Measure {
        let mut measure = Measure::blank(column, &self.sweep.experiment.ablation);
        measure.note += &format!(" {}", self.basis(column));
        measure.values = self.summary.values(column);
        measure.scale.limit = Scale::fitting(measure.values.values(), true).limit;
        if let Some(ablation) = self.summary.ablation(column) {
            measure.estimates.clone_from(&ablation.estimates);
            measure.unmeasured.clone_from(&ablation.unmeasured);
            measure.dots = measure.dots.map(|(meaning, _)| (meaning, ablation.significant.clone()));
        }
        measure
    }

    /// The table of heads, and every finished grid and chart.
    pub fn figures(&self, options: GridOptions) -> Vec<Figure> {
        let experiment = &self.sweep.experiment;
        let columns: Vec<_> = self.summary.columns().filter(|column| self.sweep.is_final(column.pass())).collect();
        if columns.is_empty() {
            return Vec::new();
        }
        let has_bleu = columns.contains(&Column::Bleu);
        let provenance = provenance::of_experiment(experiment, has_bleu.then_some(Score::Bleu));
        let note = self.sweep.shortlist().filter(|_| has_bleu).map(|_| self.basis(Column::Bleu)).unwrap_or_default();
        let mut figures = vec![Figure::new("heads", "The table of all heads", &note, provenance, self.table(&columns))];
        for column in columns {
            let provenance = provenance::of_experiment(experiment, column.score());
            figures.push(self.measure(column).figure(experiment.run.layout, provenance, options));
        }
        if has_bleu {
            figures.extend([self.layer_sums(), self.layer_extremes(), self.gradient_scatter()].into_iter().flatten());
        }
        figures
    }

    /// The first row is the baseline. BLEU's columns are always there, so that scripts can count on them.
    /// They are blank for a head that is not measured.
    fn table(&self, columns: &[Column]) -> Table {
        let heads = self.sweep.experiment.heads();
        let mut table = Table::default();
        let mut add =
            |name: &str, of_baseline: Option<Cell<'static>>, cell: &dyn Fn(&HeadId) -> Option<Cell<'static>>| {
                let cells = [of_baseline].into_iter().chain(heads.iter().map(cell));
                table.add_column(name, cells.map(|cell| cell.unwrap_or(Cell::Blank)));
            };
        add("head", Some(Cell::text("none")), &|head| Some(Cell::text(head.to_string())));
        for column in Column::all().filter(|column| *column == Column::Bleu || columns.contains(column)) {
            let code = column_text(column).code;
            let values = self.summary.values(column);
            if matches!(column, Column::Gradient | Column::Role(_)) {
                add(code, None, &|head| values.get(head).copied().map(Cell::Number));
                continue;
            }
            let ablation = self.summary.ablation(column).filter(|_| columns.contains(&column));
            let baseline = ablation.map(|ablation| ablation.baseline);
            add(code, baseline.map(Cell::Number), &|head| Some(Cell::Number(baseline? + values.get(head)?)));
            // The share of changed sentences is a change already, and never one by chance.
            let is_score = column != Column::Changed;
            let name = if is_score { format!("delta_{code}") } else { code.to_owned() };
            if is_score {
                add(&name, baseline.map(|_| Cell::Number(0.0)), &|head| {
                    baseline.and(values.get(head)).copied().map(Cell::Number)
                });
            }
            let mut add_test = |ending: &str, cell: fn(&Estimate) -> Cell<'static>| {
                add(&format!("{name}_{ending}"), None, &|head| ablation?.estimates.get(head).map(cell));
            };
            add_test("low", |estimate| Cell::Number(estimate.low));
            add_test("high", |estimate| Cell::Number(estimate.high));
            if is_score {
                add_test("p", |estimate| Cell::Number(estimate.p));
                add_test("corrected_p", |estimate| Cell::Number(estimate.corrected_p));
                add_test("significant", |estimate| Cell::Flag(estimate.is_significant()));
            }
        }
        table
    }
}
