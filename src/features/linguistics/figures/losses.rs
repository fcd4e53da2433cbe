//! What each category loses to a mask.

use super::curves::CurvesReport;
use super::{CategoryTable, caveat};
use crate::analysis::figures::provenance::mask_in;
use crate::common::wording::{counted, decimal};
use crate::data::annotate::{Category, Level};
use crate::features::linguistics::measure::{Count, Linguist, Tally};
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
        let (_, name, _) = Self::ALL[self as usize];
        let ending = if self == Self::Points { String::new() } else { format!("-{}", name.to_lowercase()) };
        format!("loss-{}{ending}", level.code())
    }

    fn percent(self, count: Count) -> f64 {
        match self {
            Self::Points | Self::Relative => count.accuracy(),
            Self::Precision => count.precision(),
            Self::Unclipped => 100.0 * count.unclipped as f64 / count.total as f64,
        }
    }

    pub(super) fn lost(self, before: Count, after: Count) -> f64 {
        let points = self.percent(before) - self.percent(after);
        if self == Self::Relative { points / (self.percent(before) / 100.0) } else { points }
    }
}

impl CurvesReport<'_> {
    /// Zhou et al., Tables 6 to 8. The last row has the outputs' length over the references'.
    pub fn losses(&self, level: Level, measure: LossMeasure) -> Option<Figure> {
        let categories = self.report.of_level(level);
        let names = categories.iter().map(|category| Cell::text(category.name.clone()));
        let mut table = Table::default();
        table.add_column("category", names.chain([Cell::text("length ratio")]));
        for point in self.important_points() {
            let value = |category| match point {
                0 => measure.percent(self.count(category, 0)),
                _ => self.lost(measure, category, point),
            };
            let name = if point == 0 { "baseline" } else { &self.curves.points[point].heads.len().to_string() };
            let length_ratio = self.report.counted.by_point[point].length_ratio();
            table.add_column(name, categories.iter().map(value).chain([length_ratio]).map(Cell::Number));
        }
        let (_, _, meaning) = LossMeasure::ALL[measure as usize];
        let title = format!("{}: loss to the most important heads", level.name());
        let note = self.report.worded(&format!("{meaning} Each column is a number of heads masked.{}", caveat(level)));
        (!categories.is_empty()).then(|| self.figure(&measure.table_name(level), &title, &note, table))
    }
}

/// The tallies are of the full model, and of the mask that `provenance` names.
pub fn under_mask(linguist: &Linguist, rows: &[Category], tallies: &[Tally; 2], provenance: Provenance) -> Figure {
    let [_, masked] = tallies;
    let counts = |category| tallies.each_ref().map(|tally| linguist.count(tally, category));
    let table = CategoryTable::new(rows, |category| [counts(category)])
        .column("total", |_, [before, _]| Cell::Count(before.total))
        .numbers("full_accuracy", |_, [before, _]| before.accuracy())
        .numbers("accuracy", |_, [_, after]| after.accuracy())
        .numbers("loss", |_, &[before, after]| LossMeasure::Points.lost(before, after))
        .numbers("relative_loss", |_, &[before, after]| LossMeasure::Relative.lost(before, after))
        .numbers("precision", |_, [_, after]| after.precision())
        .numbers("annotator_f1", |category, _| linguist.annotator.accuracy(category))
        .numbers("length_ratio", |_, _| masked.length_ratio())
        .table;
    let caveat = rows.iter().map(|category| caveat(category.level)).max().unwrap_or_default();
    let title = if mask_in(&provenance).is_empty() { "Accuracy by category" } else { "What the mask loses" };
    let sentences = counted(masked.sentences, "sentence");
    let note = format!("In percent, over {sentences}; length ratio {}.{caveat}", decimal(masked.length_ratio(), 2));
    let provenance = provenance.with("annotator", linguist.annotator.name.clone());
    Figure::new("categories-under-mask", title, &note, provenance, table)
}
