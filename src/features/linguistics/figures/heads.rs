//! Each head's part in a category, and how that goes with its importance.

use std::collections::BTreeMap;

use super::{Report, caveat, name_columns, slug};
use crate::analysis::figures::{GridOptions, Measure};
use crate::common::wording::{counted, decimal, grouped, signed};
use crate::data::annotate::{Category, Level};
use crate::engine::heads::HeadId;
use crate::features::importance::figures::head_points;
use crate::features::linguistics::{Correlation, Counted};
use crate::plot::{Cell, Chart, Figure, Panels, Scale, Table};

/// Without `found`, nothing has been counted yet.
pub fn category_measure(category: &Category, found: Option<&Counted>) -> Measure {
    let values = found.map(|found| found.changes(category)).unwrap_or_default();
    let basis = found.map(|found| {
        let (baseline, sentences) = (found.baseline(category), counted(found.by_head[0].sentences, "sentence"));
        format!(
            " The references of {sentences} have {}, and the baseline gets {}.",
            grouped(baseline.total),
            grouped(baseline.correct)
        )
    });
    Measure {
        name: format!("heads-{}", slug(category)),
        title: format!("Which heads carry {}", category.described()),
        note: format!("Each head is masked alone.{}{}", basis.unwrap_or_default(), caveat(category.level)),
        unit: format!("Change in {} accuracy, in points", category.name),
        scale: Scale::fitting(values.values(), true),
        values,
        dots: None,
        estimates: BTreeMap::new(),
    }
}

impl Report<'_> {
    pub fn grid(&self, category: &Category, options: GridOptions) -> Figure {
        category_measure(category, Some(self.counted)).figure(
            self.counted.experiment().run.layout,
            self.provenance(),
            options,
        )
    }

    fn basis(&self) -> String {
        format!("Each head is masked alone, on {}.", counted(self.counted.by_head[0].sentences, "sentence"))
    }

    /// Zhou et al., Table 3.
    pub fn correlations(&self) -> Figure {
        let (mut table, bleu) = (name_columns(self.categories.iter()), self.counted.bleu_changes());
        let found: Vec<_> = self.categories.iter().map(|category| self.counted.correlation(&bleu, category)).collect();
        let mut add = |name, of: fn(Correlation) -> f64| {
            table.add_column(name, found.iter().map(|found| found.map(of).map_or(Cell::Blank, Cell::Number)))
        };
        add("pearson", |found| found.pearson);
        add("spearman", |found| found.spearman);
        add("kl_norm", |found| found.kl_norm);
        add("kl_softmax", |found| found.kl_softmax);
        self.scored(self.figure(
            "correlation".to_owned(),
            "Importance against each category".to_owned(),
            self.basis(),
            table,
        ))
    }

    fn scatter_table(&self, bleu: &BTreeMap<HeadId, f64>, categories: &[Category]) -> Table {
        let rows: Vec<_> = categories
            .iter()
            .flat_map(|category| self.counted.changes(category).into_iter().map(move |change| (category, change)))
            .collect();
        let mut table = name_columns(rows.iter().map(|row| row.0));
        table.add_column("head", rows.iter().map(|(_, (head, _))| Cell::text(head.to_string())));
        table.add_column("delta_bleu", rows.iter().map(|(_, (head, _))| Cell::Number(bleu[head])));
        table.add_column("delta_accuracy", rows.iter().map(|(_, (_, change))| Cell::Number(*change)));
        table
    }

    /// With its Pearson correlation, as text.
    fn scatter_chart(&self, bleu: &BTreeMap<HeadId, f64>, category: &Category) -> Option<(String, Chart)> {
        let points: BTreeMap<_, _> =
            self.counted.changes(category).into_iter().map(|(head, change)| (head, (bleu[&head], change))).collect();
        let chart = Chart {
            x_title: "Change in BLEU".to_owned(),
            y_title: "Change in accuracy, in points".to_owned(),
            categories: Vec::new(),
            series: head_points(&points, |x, y| format!("BLEU {}, accuracy {}", signed(x, 2), signed(y, 2))),
            table: self.scatter_table(bleu, std::slice::from_ref(category)),
        };
        let pearson =
            self.counted.correlation(bleu, category).map_or("undefined".to_owned(), |found| decimal(found.pearson, 2));
        (!points.is_empty()).then_some((pearson, chart))
    }

    pub fn scatter(&self, category: &Category) -> Option<Figure> {
        let (pearson, chart) = self.scatter_chart(&self.counted.bleu_changes(), category)?;
        let (title, note) = (
            format!("Importance against {}", category.described()),
            format!("Pearson's r is {pearson}. {}", self.basis()),
        );
        Some(self.scored(self.figure(format!("correlation-{}", slug(category)), title, note, chart)))
    }

    pub(super) fn scatter_panels(&self, level: Level) -> Option<Figure> {
        let (bleu, categories) = (self.counted.bleu_changes(), self.of_level(level));
        let panel = |category: &Category| {
            self.scatter_chart(&bleu, category)
                .map(|(pearson, chart)| (format!("{}, r = {pearson}", category.name), chart))
        };
        let panels =
            Panels::new(categories.iter().filter_map(panel).collect(), self.scatter_table(&bleu, &categories))?;
        let (title, note) =
            (format!("{} against importance", level.name()), format!("{}{}", self.basis(), caveat(level)));
        Some(self.scored(self.figure(format!("correlation-{}", level.code()), title, note, panels)))
    }
}
