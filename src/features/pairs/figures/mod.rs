//! Each result as figures and tables, and the sentences that say what it rests on.

mod fewest;
mod heads;
mod positions;
mod preferences;

pub use heads::HeadValue;

use super::{ByRow, PairsBasis, Tally};
use crate::analysis::figures::provenance;
use crate::common::wording::{counted, decimal, grouped};
use crate::engine::heads::Edit;
use crate::plot::{Cell, Datum, Destination, Ink, Provenance, Series, SeriesKind, Table};

/// A place in the set's rows, to which a mark leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PairRow(pub usize);

impl Destination for PairRow {
    const HINT: &str = "Click to see this pair";
}

fn provenance_of(basis: &PairsBasis, ablation: &Edit) -> Provenance {
    provenance::with_ablation(provenance::of_setup(&basis.setup, &basis.set.name, &basis.mask), ablation)
}

/// What a head has undergone, as in "when zeroed".
fn edited(ablation: &Edit) -> &'static str {
    match ablation {
        Edit::Zero => "zeroed",
        Edit::Scale(_) => "scaled",
        Edit::Mean(_) => "averaged",
        Edit::Patch(_) => "patched",
    }
}

/// Such as "Over 98 pairs (2 more are left out)".
fn extent<T>(rows: &ByRow<T>) -> String {
    let scored = rows.scored().count();
    if !rows.is_finished() {
        return format!("An estimate from {} of {}", grouped(scored), counted(rows.total, "pair"));
    }
    match rows.total - scored {
        0 => format!("Over {}", counted(scored, "pair")),
        left_out => format!("Over {}, with {} more left out", counted(scored, "pair"), grouped(left_out)),
    }
}

fn accuracy_text(accuracy: f64) -> String {
    format!("{}%", decimal(accuracy, 1))
}

fn tally_text(tally: Tally) -> String {
    format!("accuracy {}, mean margin {}", accuracy_text(tally.accuracy), decimal(tally.margin, 2))
}

fn add_numbers(table: &mut Table, name: &str, numbers: impl IntoIterator<Item = f64>) {
    table.add_column(name, numbers.into_iter().map(Cell::Number));
}

fn mark(x: f64, y: f64, description: String) -> Datum {
    Datum { x, y, description, ..Datum::default() }
}

fn series(name: &str, kind: SeriesKind, ink: Ink, data: impl IntoIterator<Item = Datum>) -> Series {
    Series { name: name.to_owned(), kind, ink, data: data.into_iter().collect() }
}
