//! Accuracy by category as more heads are masked.

use super::{CategoryTable, LossMeasure, Report, caveat, slug};
use crate::common::wording::{counted, decimal, grouped};
use crate::data::annotate::{Category, Level};
use crate::engine::heads::HeadMask;
use crate::features::importance::figures::pruning::{order_series, progress_note, seed_cell};
use crate::features::importance::{Curves, Order};
use crate::features::linguistics::measure::Count;
use crate::plot::{Cell, Chart, Datum, Destination, Figure, Ink, Panels, Picture, Series, SeriesKind, Table, Target};

/// Where a click leads: to what a mask loses of a category.
#[derive(Clone)]
pub struct CategoryMask {
    pub category: Category,
    pub mask: HeadMask,
}

impl Destination for CategoryMask {
    const HINT: &str = HeadMask::HINT;
}

/// A report on a sweep that has curves.
#[derive(Clone, Copy)]
pub(super) struct CurvesReport<'a> {
    pub report: Report<'a>,
    pub curves: &'a Curves,
}

impl<'a> Report<'a> {
    pub(super) fn curves(self) -> Option<CurvesReport<'a>> {
        let curves = self.counted.results.category_curves.as_ref().filter(|curves| curves.sentences > 0)?;
        Some(CurvesReport { report: self, curves })
    }
}

impl CurvesReport<'_> {
    /// At the point of this number. The first is the baseline.
    pub fn count(&self, category: &Category, point: usize) -> Count {
        self.report.counted.linguist.count(&self.report.counted.by_point[point], category)
    }

    pub fn lost(&self, measure: LossMeasure, category: &Category, point: usize) -> f64 {
        measure.lost(self.count(category, 0), self.count(category, point))
    }

    /// The numbers of the points where the important heads go first.
    pub fn important_points(&self) -> impl Iterator<Item = usize> {
        (0..self.curves.points.len()).filter(|&point| self.curves.points[point].order == Order::Important)
    }

    pub fn figure(&self, name: &str, title: &str, note: &str, picture: impl Picture) -> Figure {
        let provenance = self.report.provenance().with_uncaptioned("split", self.curves.split.clone());
        Figure::new(name, title, format!("{note} {}", progress_note(self.curves)).trim(), provenance, picture)
    }

    fn table(&self, categories: &[Category]) -> Table {
        let points = &self.curves.points;
        CategoryTable::new(categories, |_| 0..points.len())
            .column("order", |_, &point| Cell::text(points[point].order.code()))
            .column("masked", |_, &point| Cell::Count(points[point].heads.len()))
            .column("correct", |category, &point| Cell::Count(self.count(category, point).correct))
            .column("total", |category, &point| Cell::Count(self.count(category, point).total))
            .column("seed", |_, &point| seed_cell(points[point].order))
            .numbers("accuracy", |category, &point| self.count(category, point).accuracy())
            .numbers("loss", |category, &point| self.lost(LossMeasure::Points, category, point))
            .numbers("relative_loss", |category, &point| self.lost(LossMeasure::Relative, category, point))
            .column("unclipped", |category, &point| Cell::Count(self.count(category, point).unclipped))
            .numbers("precision", |category, &point| self.count(category, point).precision())
            .numbers("length_ratio", |_, &point| self.report.counted.by_point[point].length_ratio())
            .numbers("bleu", |_, &point| points[point].scores.bleu)
            .table
    }

    pub fn accuracy_table(&self) -> Figure {
        let table = self.table(self.report.categories);
        self.report.scored(self.figure("accuracy", "Accuracy of every category, order and count", "", table))
    }

    fn chart(&self, series: Vec<Series>, categories: &[Category]) -> Chart {
        let [x_title, y_title] = ["Heads masked", "Accuracy, %"].map(|label| self.report.worded(label));
        Chart { x_title, y_title, categories: Vec::new(), series, table: self.table(categories) }
    }

    fn three_orders(&self, category: &Category) -> Option<Chart> {
        let accuracy = |point| self.count(category, point).accuracy();
        let series = || order_series(self.report.counted.experiment(), self.curves, "accuracy", accuracy);
        (self.count(category, 0).total > 0).then(|| self.chart(series(), std::slice::from_ref(category)))
    }

    /// One panel of Zhou et al.'s Figs. 5, 7 and 9.
    pub fn of_category(&self, category: &Category) -> Option<Figure> {
        let title = format!("Accuracy of {}", category.described());
        let note =
            format!("Of {} in the references.{}", grouped(self.count(category, 0).total), caveat(category.level));
        Some(self.figure(&format!("accuracy-{}", slug(category)), &title, &note, self.three_orders(category)?))
    }

    /// Zhou et al., Figs. 5, 7 and 9.
    pub fn panels(&self, level: Level) -> Option<Figure> {
        let categories = self.report.of_level(level);
        let heading = |category: &Category| format!("{} ({})", category.name, grouped(self.count(category, 0).total));
        let charts = categories.iter().filter_map(|category| Some((heading(category), self.three_orders(category)?)));
        let panels = Panels::new(charts.collect(), self.table(&categories))?;
        let title = self.report.worded(&format!("{} as heads are masked", level.name()));
        let note =
            "In brackets, each one's count in the references. The band spans the random orders, around their median.";
        Some(self.figure(&format!("accuracy-{}", level.code()), &title, &format!("{note}{}", caveat(level)), panels))
    }

    /// Zhou et al., Figs. 6, 8 and 10.
    pub fn important(&self, level: Level) -> Option<Figure> {
        let mut categories = self.report.of_level(level);
        categories.retain(|category| self.count(category, 0).total > 0);
        let line = |(number, category): (usize, &Category)| {
            let data = self.important_points().map(|point| self.datum(category, point)).collect();
            Series { name: category.plain_name(), kind: SeriesKind::Line, ink: Ink::nth(number), data }
        };
        let chart = self.chart(categories.iter().enumerate().map(line).collect(), &categories);
        let name = format!("important-{}", level.code());
        let title = format!("{}, important heads first", level.name());
        (!categories.is_empty()).then(|| self.figure(&name, &title, caveat(level), chart))
    }

    fn datum(&self, category: &Category, point: usize) -> Datum {
        let heads = &self.curves.points[point].heads;
        let y = self.count(category, point).accuracy();
        let masked = self.report.worded(&format!("{} masked", counted(heads.len(), "head")));
        let description = format!("{}, {masked}: accuracy {}", category.described(), decimal(y, 2));
        let target = CategoryMask { category: category.clone(), mask: self.report.counted.mask_with(heads) };
        Datum { x: heads.len() as f64, y, description, target: Some(Target::to(target)), ..Datum::default() }
    }
}
