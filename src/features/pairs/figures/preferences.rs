//! Accuracy by category, and the table of rows.

use super::{add_numbers, extent, mark, provenance_of, series, tally_text};
use crate::common::wording::{counted, shortened};
use crate::engine::heads::Edit;
use crate::features::pairs::{Group, Preferences, Tally};
use crate::plot::{Cell, Chart, Figure, Ink, SeriesKind, Table};

/// The chart has room for so many groups. Its table has all.
const MOST_DRAWN: usize = 32;
const LONGEST_NAME: usize = 24;

impl Group {
    pub fn name(&self) -> &str {
        self.category.as_deref().unwrap_or("all")
    }
}

impl Preferences {
    pub const CHART: &str = "contrast-categories";
    pub const TABLE: &str = "contrast-rows";

    fn is_masked(&self) -> bool {
        !self.basis.mask.is_empty()
    }

    pub fn summary(&self) -> String {
        let extent = extent(&self.rows);
        match self.groups().first() {
            None => format!("{extent}."),
            Some(all) if self.is_masked() => {
                format!("{extent}. Full model: {}. With the mask: {}.", tally_text(all.full), tally_text(all.masked))
            }
            Some(all) => format!("{extent}: {}.", tally_text(all.full)),
        }
    }

    pub fn figures(&self) -> Vec<Figure> {
        vec![self.categories_figure(), self.rows_figure()]
    }

    pub fn categories_figure(&self) -> Figure {
        let groups = self.groups();
        let drawn = &groups[..groups.len().min(MOST_DRAWN)];
        let bars = |name: &str, ink, shift: f64, width, tally: fn(&Group) -> Tally| {
            let data = drawn.iter().enumerate().map(|(x, group)| {
                let pairs = counted(group.full.rows, "pair");
                let description = format!("{}, {pairs}. {name}: {}", group.name(), tally_text(tally(group)));
                mark(x as f64 + shift, tally(group).accuracy, description)
            });
            series(name, SeriesKind::Bars(width), ink, data)
        };
        let series = if self.is_masked() {
            let full = bars("Full model", Ink::Blue, -0.2, 0.4, |group| group.full);
            vec![full, bars("With the mask", Ink::Orange, 0.2, 0.4, |group| group.masked)]
        } else {
            vec![bars("Full model", Ink::Blue, 0.0, 0.72, |group| group.full)]
        };

        let mut table = Table::default();
        table.add_column("category", groups.iter().map(|group| Cell::text(group.name().to_owned())));
        table.add_column("pairs", groups.iter().map(|group| Cell::Count(group.full.rows)));
        add_numbers(&mut table, "full_accuracy", groups.iter().map(|group| group.full.accuracy));
        add_numbers(&mut table, "full_margin", groups.iter().map(|group| group.full.margin));
        add_numbers(&mut table, "accuracy", groups.iter().map(|group| group.masked.accuracy));
        add_numbers(&mut table, "margin", groups.iter().map(|group| group.masked.margin));

        let mut note = format!("How often the correct translation is the likeliest. {}", self.summary());
        if drawn.len() < groups.len() {
            note += &format!(" The first {} of {} categories are drawn.", drawn.len() - 1, groups.len() - 1);
        }
        let categories = drawn.iter().map(|group| shortened(group.name(), LONGEST_NAME)).collect();
        let [x_title, y_title] = ["Category", "Accuracy, in %"].map(str::to_owned);
        let chart = Chart { x_title, y_title, categories, series, table };
        Figure::new(Self::CHART, "Accuracy by category", &note, provenance_of(&self.basis, &Edit::Zero), chart)
    }

    fn rows_figure(&self) -> Figure {
        let places = Vec::from_iter(self.basis.all_rows().into_iter().filter(|&row| self.rows.get(row).is_some()));
        let rows = places.iter().map(|&row| &self.basis.set.rows[row]);
        let outcomes = places.iter().filter_map(|&row| self.rows.get(row));
        let scored = outcomes.clone().map(|outcome| outcome.as_ref().ok());
        let text = |text: Option<&String>| text.cloned().map_or(Cell::Blank, Cell::text);

        let mut table = Table::default();
        table.add_column("pair", places.iter().map(|&row| Cell::Count(self.basis.row_number(row))));
        table.add_column("category", rows.clone().map(|row| text(row.category.as_ref())));
        table.add_column("source", rows.clone().map(|row| text(Some(&row.source))));
        table.add_column("correct", rows.clone().map(|row| text(Some(&row.correct))));
        table.add_column("wrong", rows.map(|row| Cell::text(row.wrong.join(" | "))));
        table
            .add_column("full_margin", scored.clone().map(|row| row.map_or(Cell::Blank, |row| Cell::Single(row.full))));
        table.add_column("margin", scored.clone().map(|row| row.map_or(Cell::Blank, |row| Cell::Single(row.masked))));
        table.add_column("is_right", scored.map(|row| row.map_or(Cell::Blank, |row| Cell::Flag(row.masked > 0.0))));
        table.add_column("left_out", outcomes.map(|outcome| text(outcome.as_ref().err())));
        Figure::new(
            Self::TABLE,
            "The margin of each pair",
            &self.summary(),
            provenance_of(&self.basis, &Edit::Zero),
            table,
        )
    }
}
