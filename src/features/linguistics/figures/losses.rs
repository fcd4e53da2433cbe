//! What each category loses to a mask.

use super::{Report, caveat, name_columns};
use crate::analysis::figures::provenance;
use crate::common::wording::{counted, decimal};
use crate::data::annotate::{Category, Level};
use crate::features::linguistics::{Count, Linguist, Tally};
use crate::plot::{Cell, Figure, Provenance, Table};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum LossMeasure {
    #[default]
    Points,
    Relative,
    Precision,
    Unclipped,
}

impl LossMeasure {
    /// Each with its name and its meaning.
    pub const ALL: [(Self, &'static str, &'static str); 4] = [
        (Self::Points, "Points", "Percentage points of accuracy lost."),
        (Self::Relative, "Relative", "The share of the baseline's accuracy that is lost, in percent."),
        (Self::Precision, "Precision", "Percentage points of precision lost. Looping output cannot game this."),
        (Self::Unclipped, "Unclipped", "Percentage points lost when repeated matches all count, as in the paper."),
    ];

    pub fn table_name(self, level: Level) -> String {
        match self {
            Self::Points => format!("loss-{}", level.code()),
            _ => format!("loss-{}-{}", level.code(), Self::ALL[self as usize].1.to_lowercase()),
        }
    }

    fn level(self, count: Count) -> f64 {
        match self {
            Self::Points | Self::Relative => count.accuracy(),
            Self::Precision => count.precision(),
            Self::Unclipped => count.unclipped_accuracy(),
        }
    }

    pub(super) fn lost(self, before: Count, after: Count) -> f64 {
        (self.level(before) - self.level(after)) / if self == Self::Relative { self.level(before) / 100.0 } else { 1.0 }
    }
}

impl Report<'_> {
    /// Zhou et al., Tables 6 to 8. The last row has the outputs' length over the references'.
    pub fn losses(&self, level: Level, measure: LossMeasure) -> Option<Figure> {
        let (curves, categories) = (self.curves()?, Some(self.of_level(level)).filter(|found| !found.is_empty())?);
        let mut table = Table::default();
        table.add_column(
            "category",
            categories.iter().map(|category| category.name.clone()).chain(["length ratio".to_owned()]).map(Cell::text),
        );
        for point in Self::important_points(curves) {
            let value = |category: &Category| {
                let (before, after) = (self.count(category, 0), self.count(category, point));
                if point == 0 { measure.level(before) } else { measure.lost(before, after) }
            };
            let name = if point == 0 { "baseline".to_owned() } else { curves.points[point].heads.len().to_string() };
            table.add_column(
                &name,
                categories.iter().map(value).chain([self.counted.by_point[point].length_ratio()]).map(Cell::Number),
            );
        }
        let meaning = LossMeasure::ALL[measure as usize].2;
        let text = [
            measure.table_name(level),
            format!("{}: loss to the most important heads", level.name()),
            format!("{meaning} Each column is a number of heads masked.{}", caveat(level)),
        ];
        Some(self.curves_figure(curves, text, table))
    }
}

/// The full model against one mask.
pub fn under_mask(
    linguist: &Linguist,
    categories: &[Category],
    [full, masked]: [&Tally; 2],
    provenance: Provenance,
) -> Figure {
    let mut table = name_columns(categories.iter());
    let mut add = |name, cell: &dyn Fn(&Category, Count, Count) -> Cell<'static>| {
        table.add_column(
            name,
            categories
                .iter()
                .map(|category| cell(category, linguist.count(full, category), linguist.count(masked, category))),
        );
    };
    add("total", &|_, before, _| Cell::Count(before.total));
    add("full_accuracy", &|_, before, _| Cell::Number(before.accuracy()));
    add("accuracy", &|_, _, after| Cell::Number(after.accuracy()));
    add("loss", &|_, before, after| Cell::Number(LossMeasure::Points.lost(before, after)));
    add("relative_loss", &|_, before, after| Cell::Number(LossMeasure::Relative.lost(before, after)));
    add("precision", &|_, _, after| Cell::Number(after.precision()));
    add("annotator_f1", &|category, _, _| linguist.annotator.accuracy(category).map_or(Cell::Blank, Cell::Number));
    add("length_ratio", &|_, _, _| Cell::Number(masked.length_ratio()));
    let caveat = categories.iter().map(|category| caveat(category.level)).max().unwrap_or_default();
    let title =
        if provenance::mask_in(&provenance).is_empty() { "Accuracy by category" } else { "What the mask loses" };
    let sentences = counted(masked.sentences, "sentence");
    let note = format!("In percent, over {sentences}; length ratio {}.{caveat}", decimal(masked.length_ratio(), 2));
    let provenance = provenance.with("annotator", linguist.annotator.name.clone());
    Figure::new("categories-under-mask", title, &note, provenance, table)
}
