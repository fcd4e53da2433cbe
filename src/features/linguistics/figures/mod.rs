//! The tables and charts of Zhou et al.'s linguistic analysis.

mod curves;
mod heads;
mod losses;
pub mod syntax;

pub use curves::CategoryMask;
pub use heads::category_measure;
pub use losses::{LossMeasure, under_mask};

use crate::analysis::figures::{GridOptions, provenance};
use crate::data::annotate::{Category, Level};
use crate::features::linguistics::Counted;
use crate::plot::{Cell, Figure, Picture, Provenance, Table};

/// Builds the figures of some categories.
#[derive(Clone, Copy)]
pub struct Report<'a> {
    pub counted: &'a Counted,
    pub categories: &'a [Category],
}

/// What a reader must know of a level.
pub fn caveat(level: Level) -> &'static str {
    if level == Level::Tree { " Tree paths are approximate." } else { "" }
}

/// For a file's name. Some systems would take `nn` for `NN`, but the levels differ in case as well.
pub fn slug(category: &Category) -> String {
    let letter = |letter: char| {
        if letter.is_ascii_alphanumeric() || letter == '-' {
            letter.to_string()
        } else {
            format!("_{:x}", letter as u32)
        }
    };
    format!("{}-{}", category.level.code(), category.name.chars().map(letter).collect::<String>())
}

fn name_columns<'a>(categories: impl Iterator<Item = &'a Category> + Clone) -> Table {
    let mut table = Table::default();
    table.add_column("level", categories.clone().map(|category| Cell::text(category.level.code())));
    table.add_column("category", categories.map(|category| Cell::text(category.name.clone())));
    table
}

impl Report<'_> {
    fn provenance(&self) -> Provenance {
        provenance::of_experiment(self.counted.experiment(), None)
            .with("annotator", self.counted.linguist.annotator.name.clone())
    }

    fn figure(&self, name: String, title: String, note: String, picture: impl Picture) -> Figure {
        Figure { name, title, note, provenance: self.provenance(), picture: Box::new(picture) }
    }

    /// A figure that also shows BLEU.
    fn scored(&self, mut figure: Figure) -> Figure {
        provenance::add_bleu_signature(&mut figure.provenance, self.counted.experiment());
        figure
    }

    fn of_level(&self, level: Level) -> Vec<Category> {
        self.categories.iter().filter(|category| category.level == level).cloned().collect()
    }

    /// The accuracy table comes first.
    pub fn tables_and_charts(&self) -> Vec<Figure> {
        let tables = [self.accuracy_table(), Some(self.counts()), Some(self.correlations()), self.examples()];
        let by_level = Level::ALL.into_iter().flat_map(|level| {
            [
                self.curve_panels(level),
                self.important_curves(level),
                self.losses(level, LossMeasure::Points),
                self.scatter_panels(level),
            ]
        });
        tables.into_iter().chain(by_level).flatten().collect()
    }

    /// Its tables and charts, and then a grid for each category.
    pub fn figures(&self, options: GridOptions) -> Vec<Figure> {
        let found = self.categories.iter().filter(|category| self.counted.baseline(category).total > 0);
        self.tables_and_charts().into_iter().chain(found.map(|category| self.grid(category, options))).collect()
    }

    /// Zhou et al., Table 4.
    pub fn counts(&self) -> Figure {
        let (mut table, all) = (name_columns(self.categories.iter()), self.categories.iter());
        table.add_column("count", all.clone().map(|category| Cell::Count(self.counted.baseline(category).total)));
        table.add_column(
            "annotator_f1",
            all.map(|category| self.counted.linguist.annotator.accuracy(category).map_or(Cell::Blank, Cell::Number)),
        );
        self.figure("category-counts".to_owned(), "Categories in the references".to_owned(), String::new(), table)
    }

    /// Zhou et al., Table 5.
    pub fn examples(&self) -> Option<Figure> {
        let (mut table, examples) =
            (Table::default(), Some(&self.counted.examples).filter(|examples| !examples.is_empty())?);
        let lines = examples.iter().flat_map(|example| {
            let names = [
                "Reference".to_owned(),
                "Baseline".to_owned(),
                format!("{} most important masked", example.masked),
                format!("{} least important masked", example.masked),
            ];
            names.into_iter().zip(example.texts.clone()).map(|(name, text)| (example.row + 1, name, text))
        });
        table.add_column("row", lines.clone().map(|line| Cell::Count(line.0)));
        table.add_column("translation", lines.clone().map(|line| Cell::text(line.1)));
        table.add_column("text", lines.map(|line| Cell::text(line.2)));
        let note = "Chosen as those where the two orders differ most, so they are not typical.".to_owned();
        Some(self.figure("examples".to_owned(), "Example sentences".to_owned(), note, table))
    }
}
