//! Accuracy by category as more heads are masked.

use super::{LossMeasure, Report, caveat, name_columns, slug};
use crate::common::wording::{counted, decimal, grouped};
use crate::data::annotate::{Category, Level};
use crate::engine::heads::HeadMask;
use crate::features::importance::figures::pruning::{order_series, progress_note, seed_cell};
use crate::features::importance::{Curves, Order};
use crate::features::linguistics::Count;
use crate::plot::{Cell, Chart, Datum, Destination, Figure, Ink, Panels, Picture, Series, SeriesKind, Table, Target};

/// What a mask loses of a category.
#[derive(Clone)]
pub struct CategoryMask {
    pub category: Category,
    pub mask: HeadMask,
}

impl Destination for CategoryMask {
    const HINT: &str = HeadMask::HINT;
}

impl Report<'_> {
    pub(super) fn curves(&self) -> Option<&Curves> {
        self.counted.results.category_curves.as_ref().filter(|curves| curves.sentences > 0)
    }

    pub(super) fn count(&self, category: &Category, point: usize) -> Count {
        self.counted.linguist.count(&self.counted.by_point[point], category)
    }

    /// The places of the points where the important heads go first.
    pub(super) fn important_points(curves: &Curves) -> Vec<usize> {
        (0..curves.points.len()).filter(|&point| curves.points[point].order == Order::Important).collect()
    }

    pub(super) fn curves_figure(
        &self,
        curves: &Curves,
        [name, title, note]: [String; 3],
        picture: impl Picture,
    ) -> Figure {
        let provenance = self.provenance().with_uncaptioned("split", curves.split.clone());
        Figure::new(&name, &title, format!("{note} {}", progress_note(curves)).trim(), provenance, picture)
    }

    fn table(&self, curves: &Curves, categories: &[Category]) -> Table {
        let rows: Vec<_> = categories
            .iter()
            .flat_map(|category| (0..curves.points.len()).map(move |point| (category, point)))
            .collect();
        let mut table = name_columns(rows.iter().map(|row| row.0));
        let mut add = |name, cell: &dyn Fn(usize, Count, Count) -> Cell<'static>| {
            table.add_column(
                name,
                rows.iter().map(|&(category, point)| cell(point, self.count(category, point), self.count(category, 0))),
            );
        };
        add("order", &|point, _, _| Cell::text(curves.points[point].order.code()));
        add("masked", &|point, _, _| Cell::Count(curves.points[point].heads.len()));
        add("correct", &|_, count, _| Cell::Count(count.correct));
        add("total", &|_, count, _| Cell::Count(count.total));
        add("seed", &|point, _, _| seed_cell(curves.points[point].order));
        add("accuracy", &|_, count, _| Cell::Number(count.accuracy()));
        add("loss", &|_, count, baseline| Cell::Number(LossMeasure::Points.lost(baseline, count)));
        add("relative_loss", &|_, count, baseline| Cell::Number(LossMeasure::Relative.lost(baseline, count)));
        add("unclipped", &|_, count, _| Cell::Count(count.unclipped));
        add("precision", &|_, count, _| Cell::Number(count.precision()));
        add("length_ratio", &|point, _, _| Cell::Number(self.counted.by_point[point].length_ratio()));
        add("bleu", &|point, _, _| Cell::Number(curves.points[point].scores.bleu));
        table
    }

    pub(super) fn accuracy_table(&self) -> Option<Figure> {
        let (curves, text) =
            (self.curves()?, ["accuracy", "Accuracy of every category, order and count", ""].map(str::to_owned));
        Some(self.scored(self.curves_figure(curves, text, self.table(curves, self.categories))))
    }

    fn chart(series: Vec<Series>, table: Table) -> Chart {
        Chart {
            x_title: "Heads masked".to_owned(),
            y_title: "Accuracy, %".to_owned(),
            categories: Vec::new(),
            series,
            table,
        }
    }

    fn three_orders(&self, curves: &Curves, category: &Category) -> Option<Chart> {
        let series = || {
            order_series(self.counted.experiment(), curves, "accuracy", |point| self.count(category, point).accuracy())
        };
        (self.count(category, 0).total > 0)
            .then(|| Self::chart(series(), self.table(curves, std::slice::from_ref(category))))
    }

    /// One panel of Zhou et al.'s Figs. 5, 7 and 9.
    pub fn curve(&self, category: &Category) -> Option<Figure> {
        let curves = self.curves()?;
        let note =
            format!("Of {} in the references.{}", grouped(self.count(category, 0).total), caveat(category.level));
        let text = [format!("accuracy-{}", slug(category)), format!("Accuracy of {}", category.described()), note];
        Some(self.curves_figure(curves, text, self.three_orders(curves, category)?))
    }

    /// Zhou et al., Figs. 5, 7 and 9.
    pub(super) fn curve_panels(&self, level: Level) -> Option<Figure> {
        let (curves, categories) = (self.curves()?, self.of_level(level));
        let panel = |category: &Category| {
            Some((
                format!("{} ({})", category.name, grouped(self.count(category, 0).total)),
                self.three_orders(curves, category)?,
            ))
        };
        let panels = Panels::new(categories.iter().filter_map(panel).collect(), self.table(curves, &categories))?;
        let note = format!(
            "In brackets, each one's count in the references. The band spans the random orders, around their median.{}",
            caveat(level)
        );
        Some(self.curves_figure(
            curves,
            [format!("accuracy-{}", level.code()), format!("{} as heads are masked", level.name()), note],
            panels,
        ))
    }

    /// Zhou et al., Figs. 6, 8 and 10.
    pub fn important_curves(&self, level: Level) -> Option<Figure> {
        let (curves, mut categories) = (self.curves()?, self.of_level(level));
        categories.retain(|category| self.count(category, 0).total > 0);
        let line = |(number, category): (usize, &Category)| {
            let datum = |point: usize| {
                let (heads, y) = (&curves.points[point].heads, self.count(category, point).accuracy());
                let description =
                    format!("{}, {} masked: accuracy {}", category.name, counted(heads.len(), "head"), decimal(y, 2));
                let target = Target::to(CategoryMask {
                    category: category.clone(),
                    mask: self.counted.experiment().base.with(heads.iter().copied()),
                });
                Datum { x: heads.len() as f64, y, description, target: Some(target), ..Datum::default() }
            };
            let data = Self::important_points(curves).into_iter().map(datum).collect();
            Series { name: category.name.clone(), kind: SeriesKind::Line, ink: Ink::nth(number), data }
        };
        let series =
            Some(categories.iter().enumerate().map(line).collect::<Vec<_>>()).filter(|series| !series.is_empty())?;
        let text = [
            format!("important-{}", level.code()),
            format!("{}, important heads first", level.name()),
            caveat(level).to_owned(),
        ];
        Some(self.curves_figure(curves, text, Self::chart(series, self.table(curves, &categories))))
    }
}
