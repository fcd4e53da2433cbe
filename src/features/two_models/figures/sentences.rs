//! Both models' translations: of one sentence as a picture, and of the corpus as a table.

use super::{SENTENCES, TRANSLATION, left_out, legend_of};
use crate::analysis::figures::provenance::{self, Score};
use crate::engine::text::Tokenized;
use crate::features::attention::figures::Diff;
use crate::features::two_models::ROLES;
use crate::features::two_models::measure::{Compared, ComparedRow};
use crate::features::two_models::request::SentenceRequest;
use crate::plot::{Cell, Figure, Table};

pub fn translation(request: &SentenceRequest, [open, second]: [&Tokenized; 2]) -> Figure {
    let setups = [&request.open, &request.second];
    let marks = "Words that only the open model has are struck through, and those that only the second has underlined.";
    let note = format!("{} {marks}", legend_of(setups, &request.mask));
    let diff = Diff {
        source: request.source.clone(),
        reference: request.reference.clone(),
        titles: ROLES,
        full: open.shown_words(),
        masked: Some(second.shown_words()),
    };
    let provenance = provenance::of_two_setups(setups, &request.origin, &request.mask);
    Figure::new(TRANSLATION, "The translations of two models", &note, provenance, diff)
}

/// The most different first. Last come the rows that a model cannot take, with no numbers.
pub fn sentences(compared: &Compared) -> Figure {
    let request = &compared.request;
    let pairs = &request.basis.corpus.pairs;
    let mut refused = compared.refused.concat();
    refused.sort_unstable();
    refused.dedup();
    let measured = compared.rows.iter().map(|found| (found.row, Some(found)));
    let rows = Vec::from_iter(measured.chain(refused.into_iter().map(|row| (row, None))));

    let mut table = Table::default();
    table.add_column("row", rows.iter().map(|(row, _)| Cell::Count(row + 1)));
    let mut add_number = |name, number: fn(&ComparedRow) -> Option<Cell<'static>>| {
        table.add_column(name, rows.iter().map(|(_, found)| found.and_then(number).unwrap_or(Cell::Blank)));
    };
    add_number("words_differing", |found| Some(Cell::Single(found.diff.share)));
    add_number("open_chrf", |found| found.chrf.map(|[open, _]| Cell::Number(open)));
    add_number("second_chrf", |found| found.chrf.map(|[_, second]| Cell::Number(second)));
    let mut add_text = |name, text: &dyn Fn(usize) -> String| {
        table.add_column(name, rows.iter().map(|&(row, _)| Cell::text(text(row))));
    };
    add_text("source", &|row| pairs[row].source.clone());
    add_text("open", &|row| compared.texts(row)[0].to_owned());
    add_text("second", &|row| compared.texts(row)[1].to_owned());
    add_text("reference", &|row| pairs[row].references.first().cloned().unwrap_or_default());

    let mut provenance = request.provenance();
    provenance.0.extend(provenance::signature(&request.basis.experiment(), Score::Chrf));
    let note = Vec::from_iter([request.legend()].into_iter().chain(left_out(compared))).join(" ");
    Figure::new(SENTENCES, "Both translations of every sentence", &note, provenance, table)
}
