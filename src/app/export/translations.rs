//! The whole corpus under the full model and under the mask, as a table with a line for every row.

use std::sync::Arc;

use emath::{Rect, Vec2};

use crate::analysis::figures::provenance;
use crate::app::{Row, Table};
use crate::common::wording::{counted, grouped, out_of};
use crate::plot::{Cell, Figure, Format, Picture, Scene, Sheet};

const WHOLE: &str = "corpus-translations";
const UNFINISHED: &str = "corpus-translations-unfinished";

pub(super) struct Translations {
    table: Arc<Table>,
    /// For each row. The table goes on filling, and the file must agree with what is said of it.
    is_done: Vec<bool>,
}

impl Translations {
    pub fn so_far(table: &Arc<Table>) -> Self {
        let is_done = (0..table.corpus.pairs.len()).map(|index| table.row(index).is_some()).collect();
        Self { table: table.clone(), is_done }
    }

    /// Says how far it has come, unless it is whole.
    pub fn shortfall(&self) -> Option<String> {
        let done = self.is_done.iter().filter(|&&is_done| is_done).count();
        let total = self.is_done.len();
        (done < total).then(|| format!("Only {} rows are translated so far.", out_of(done, total)))
    }

    /// What an earlier export may have left, and which would pass as this one's.
    pub fn other_file(&self) -> String {
        Format::Csv.file_name(if self.shortfall().is_some() { WHOLE } else { UNFINISHED })
    }

    pub fn into_figure(self) -> Figure {
        let Table { setup, corpus, mask, .. } = &*self.table;
        let provenance = provenance::of_setup(setup, &corpus.name, mask);
        let rows = (0..self.is_done.len()).filter_map(|index| self.rows(index));
        let changed = rows.filter(|[full, masked]| full.text != masked.text).count();
        let effect = match mask.is_empty() {
            true => "No head is masked, so the two translations are the same.".to_owned(),
            false => format!("The mask changes {}.", grouped(changed)),
        };
        let title = "The corpus, translated by the full model and under the mask";
        let (name, title, extent) = match self.shortfall() {
            Some(shortfall) => (UNFINISHED, format!("{title} (unfinished)"), shortfall),
            None => (WHOLE, title.to_owned(), format!("It has {}.", counted(self.is_done.len(), "row"))),
        };
        Figure::new(name, &title, &format!("{extent} {effect}"), provenance, self)
    }

    /// The full model's, and the mask's.
    fn rows(&self, index: usize) -> Option<[&Row; 2]> {
        Some([self.table.full().row(index)?, self.table.row(index)?]).filter(|_| self.is_done[index])
    }

    fn line(&self, index: usize) -> Vec<Cell<'_>> {
        let pair = &self.table.corpus.pairs[index];
        let reference = pair.references.first().map_or(Cell::Blank, Cell::text);
        let without_text = |status: String| [Cell::Blank, Cell::Blank, Cell::Blank, Cell::text(status)];
        let outcome = match self.rows(index) {
            None => without_text("not translated yet".to_owned()),
            Some([_, Row { outcome: Err(reason), .. }]) => without_text(format!("refused: {reason}")),
            Some([_, masked]) if masked.tokens().is_empty() => without_text("blank".to_owned()),
            Some([full, masked]) => [
                Cell::text(&full.text),
                Cell::text(&masked.text),
                Cell::Flag(full.text != masked.text),
                Cell::text(if full.is_capped || masked.is_capped { "length cap" } else { "translated" }),
            ],
        };
        [Cell::Count(index + 1), Cell::text(&pair.source), reference].into_iter().chain(outcome).collect()
    }
}

impl Picture for Translations {
    fn draw(&self, _: &mut Scene, room: Rect) -> Rect {
        Rect::from_min_size(room.min, Vec2::ZERO)
    }

    fn sheet(&self) -> Sheet<'_> {
        let columns = ["row", "source", "reference", "full", "masked", "changed", "status"];
        Sheet::new(&columns, (0..self.is_done.len()).map(|index| self.line(index)))
    }

    fn formats(&self) -> &'static [Format] {
        &[Format::Csv]
    }
}
