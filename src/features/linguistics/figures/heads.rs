//! Each head's part in a category, and how that goes with its importance.

use std::collections::BTreeMap;

use super::{CategoryTable, Report, caveat, slug};
use crate::analysis::figures::{GridOptions, Measure};
use crate::common::wording::{counted, decimal, grouped, signed};
use crate::data::annotate::{Category, Level};
use crate::engine::heads::Edit;
use crate::features::importance::figures::scatter::{MOST_NAMED, head_points, outlying_heads};
use crate::features::importance::figures::worded_for;
use crate::features::linguistics::measure::{Count, Counted};
use crate::plot::{Cell, Chart, Figure, Panels, Scale, Table};

const MOST_NAMED_IN_PANEL: usize = 2;

fn sentences(found: &Counted) -> String {
    counted(found.by_head[0].sentences, "sentence")
}

/// Without `found`, nothing has been counted yet.
pub fn category_measure(category: &Category, found: Option<&Counted>, ablation: &Edit) -> Measure {
    let method = worded_for(ablation, "Each head is masked alone.");
    let values = found.map(|found| found.changes(category)).unwrap_or_default();
    let basis = found.map(|found| {
        let Count { total, correct, .. } = found.baseline(category);
        let [total, correct] = [total, correct].map(grouped);
        format!(" The references of {} have {total}, and the baseline gets {correct}.", sentences(found))
    });
    Measure {
        name: format!("heads-{}", slug(category)),
        title: format!("Which heads carry {}", category.described()),
        note: format!("{method}{}{}", basis.unwrap_or_default(), caveat(category.level)),
        unit: format!("Change in {} accuracy, in points", category.name),
        scale: Scale::fitting(values.values(), true),
        values,
        dots: None,
        estimates: BTreeMap::new(),
        unmeasured: Vec::new(),
    }
}

impl Report<'_> {
    pub fn grid(&self, category: &Category, options: GridOptions) -> Figure {
        let experiment = self.counted.experiment();
        category_measure(category, Some(self.counted), &experiment.ablation).figure(
            experiment.run.layout,
            self.provenance(),
            options,
        )
    }

    fn basis(&self) -> String {
        self.worded(&format!("Each head is masked alone, on {}.", sentences(self.counted)))
    }

    /// Zhou et al., Table 3.
    pub(super) fn correlations(&self) -> Figure {
        let found = CategoryTable::new(self.categories, |category| [self.counted.correlation(category)])
            .numbers("pearson", |_, found| found.map(|found| found.pearson))
            .numbers("spearman", |_, found| found.map(|found| found.spearman))
            .numbers("kl_norm", |_, found| found.map(|found| found.kl_norm))
            .numbers("kl_softmax", |_, found| found.map(|found| found.kl_softmax));
        self.scored(self.figure("correlation", "Importance against each category", &self.basis(), found.table))
    }

    fn scatter_table(&self, categories: &[Category]) -> Table {
        CategoryTable::new(categories, |category| self.counted.changes(category))
            .column("head", |_, (head, _)| Cell::text(head.to_string()))
            .numbers("delta_bleu", |_, (head, _)| self.counted.bleu_changes[head])
            .numbers("delta_accuracy", |_, &(_, change)| change)
            .table
    }

    fn scatter_chart(&self, category: &Category, most_named: usize) -> Option<Chart> {
        let point = |(head, change)| (head, (self.counted.bleu_changes[&head], change));
        let points: BTreeMap<_, _> = self.counted.changes(category).into_iter().map(point).collect();
        let named = outlying_heads(&points, most_named);
        (!points.is_empty()).then(|| Chart {
            x_title: "Change in BLEU".to_owned(),
            y_title: "Change in accuracy, in points".to_owned(),
            categories: Vec::new(),
            series: head_points(&points, &named, |x, y| format!("BLEU {}, accuracy {}", signed(x, 2), signed(y, 2))),
            table: self.scatter_table(std::slice::from_ref(category)),
        })
    }

    fn pearson(&self, category: &Category) -> String {
        self.counted.correlation(category).map_or("undefined".to_owned(), |found| decimal(found.pearson, 2))
    }

    pub(super) fn scatter(&self, category: &Category) -> Option<Figure> {
        let name = format!("correlation-{}", slug(category));
        let title = format!("Importance against {}", category.described());
        let note = format!("Pearson's r is {}. {}", self.pearson(category), self.basis());
        Some(self.scored(self.figure(&name, &title, &note, self.scatter_chart(category, MOST_NAMED)?)))
    }

    pub(super) fn scatter_panels(&self, level: Level) -> Option<Figure> {
        let categories = self.of_level(level);
        let heading = |category: &Category| format!("{}, r = {}", category.name, self.pearson(category));
        let panel = |category| Some((heading(category), self.scatter_chart(category, MOST_NAMED_IN_PANEL)?));
        let charts = categories.iter().filter_map(panel);
        let panels = Panels::new(charts.collect(), self.scatter_table(&categories))?;
        let name = format!("correlation-{}", level.code());
        let title = format!("{} against importance", level.name());
        Some(self.scored(self.figure(&name, &title, &(self.basis() + caveat(level)), panels)))
    }
}
