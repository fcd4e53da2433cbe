//! The tables and charts of Zhou et al.'s linguistic analysis.

mod curves;
mod heads;
mod losses;
pub mod syntax;

pub use curves::CategoryMask;
pub use heads::category_measure;
pub use losses::{LossMeasure, under_mask};

use super::measure::Counted;
use crate::analysis::figures::{GridOptions, provenance};
use crate::data::annotate::{Category, Level};
use crate::features::importance::figures::worded_for;
use crate::plot::{Cell, Figure, Picture, Provenance, Table};

/// Builds a sweep's figures of some categories.
#[derive(Clone, Copy)]
pub struct Report<'a> {
    pub counted: &'a Counted,
    pub categories: &'a [Category],
}

/// What a reader must know of a level.
pub fn caveat(level: Level) -> &'static str {
    if level == Level::Tree { " The numbers for phrases (tree paths) are approximate." } else { "" }
}

/// For a file's name. Some systems would take `nn` for `NN`, but the levels differ in case as well.
pub fn slug(category: &Category) -> String {
    let is_safe = |letter: char| letter.is_ascii_alphanumeric() || letter == '-';
    let escape = |letter: char| if is_safe(letter) { letter.to_string() } else { format!("_{:x}", letter as u32) };
    format!("{}-{}", category.level.code(), category.name.chars().map(escape).collect::<String>())
}

/// A table with a row for each `R`, which is about a category.
struct CategoryTable<'a, R> {
    rows: Vec<(&'a Category, R)>,
    table: Table,
}

impl<'a, R> CategoryTable<'a, R> {
    /// It starts with the columns that name the category.
    fn new<I: IntoIterator<Item = R>>(categories: &'a [Category], rows_of: impl Fn(&'a Category) -> I) -> Self {
        let rows = categories.iter().flat_map(|category| rows_of(category).into_iter().map(move |row| (category, row)));
        Self { rows: rows.collect(), table: Table::default() }
            .column("level", |category, _| Cell::text(category.level.code()))
            .column("category", |category, _| Cell::text(category.name.clone()))
    }

    fn column(mut self, name: &str, cell: impl Fn(&Category, &R) -> Cell<'static>) -> Self {
        self.table.add_column(name, self.rows.iter().map(|(category, row)| cell(category, row)));
        self
    }

    /// Blank where there is none.
    fn numbers<N: Into<Option<f64>>>(self, name: &str, number: impl Fn(&Category, &R) -> N) -> Self {
        self.column(name, |category, row| number(category, row).into().map_or(Cell::Blank, Cell::Number))
    }
}

impl Report<'_> {
    /// All but the grids. The accuracy table comes first, and a `focus` adds its own charts and its level's `loss`.
    pub fn tables_and_charts(&self, focus: Option<&Category>, loss: LossMeasure) -> Vec<Figure> {
        let curves = self.curves();
        let accuracy = curves.map(|curves| curves.accuracy_table());
        let mut figures = vec![accuracy, Some(self.counts()), Some(self.correlations()), self.examples()];
        for level in Level::ALL {
            if let Some(curves) = curves {
                figures.extend([
                    curves.panels(level),
                    curves.important(level),
                    curves.losses(level, LossMeasure::Points),
                ]);
            }
            figures.push(self.scatter_panels(level));
        }
        if let Some(focus) = focus {
            figures.extend([curves.and_then(|curves| curves.of_category(focus)), self.scatter(focus)]);
            figures
                .extend(curves.filter(|_| loss != LossMeasure::Points).map(|curves| curves.losses(focus.level, loss)));
        }
        figures.into_iter().flatten().collect()
    }

    /// One for each category that the references have.
    pub fn grids(&self, options: GridOptions) -> impl Iterator<Item = Figure> {
        let found = self.categories.iter().filter(|category| self.counted.baseline(category).total > 0);
        found.map(move |category| self.grid(category, options))
    }

    fn provenance(&self) -> Provenance {
        provenance::of_experiment(self.counted.experiment(), None)
            .with("annotator", self.counted.linguist.annotator.name.clone())
    }

    fn worded(&self, label: &str) -> String {
        worded_for(&self.counted.experiment().ablation, label)
    }

    fn figure(&self, name: &str, title: &str, note: &str, picture: impl Picture) -> Figure {
        Figure::new(name, title, note, self.provenance(), picture)
    }

    /// A figure that also shows BLEU.
    fn scored(&self, mut figure: Figure) -> Figure {
        provenance::add_bleu_signature(&mut figure.provenance, self.counted.experiment());
        figure
    }

    fn of_level(&self, level: Level) -> Vec<Category> {
        self.categories.iter().filter(|category| category.level == level).cloned().collect()
    }

    /// Zhou et al., Table 4.
    fn counts(&self) -> Figure {
        let counts = CategoryTable::new(self.categories, |category| [self.counted.baseline(category)])
            .column("count", |_, count| Cell::Count(count.total))
            .numbers("annotator_f1", |category, _| self.counted.linguist.annotator.accuracy(category));
        self.figure("category-counts", "Categories in the references", "", counts.table)
    }

    /// Zhou et al., Table 5.
    fn examples(&self) -> Option<Figure> {
        let examples = &self.counted.examples;
        let masked =
            |end| Some(self.worded(&format!("{} {end} important masked", examples.first()?.important_heads.len())));
        let names = ["Reference".to_owned(), "Baseline".to_owned(), masked("most")?, masked("least")?];
        let mut table = Table::default();
        table.add_column("row", examples.iter().flat_map(|example| vec![Cell::Count(example.row + 1); names.len()]));
        table.add_column("translation", examples.iter().flat_map(|_| names.clone()).map(Cell::text));
        table.add_column("text", examples.iter().flat_map(|example| example.texts.clone()).map(Cell::text));
        let note = "Chosen as those where the two orders differ most, so they are not typical.";
        Some(self.figure("examples", "Example sentences", note, table))
    }
}
