//! The figures of attention by character, and the notes that say what they were measured on.

mod exposure;
mod picture;
mod separators;

use std::sync::Arc;

use super::{Group, Scope, Tally};
use crate::analysis::figures::provenance;
use crate::common::wording::{counted, percent};
use crate::engine::heads::HeadId;
use crate::plot::{Chart, Datum, Destination, Figure, Ink, Provenance, Series, SeriesKind, Table};
pub use picture::{BOTH_PICTURES, both_pictures, picture};
pub use separators::separator_grid;

const ESTIMATE: &str = "An estimate: each subword's weight is spread evenly over its characters.";
const WITHIN_SOURCE: &str = "Each head's weights are shares of its attention on the source's part of the prompt.";
pub const NO_SEPARATORS: &str = "This script puts no separators between its words, so there are none to measure.";
const ALL_MASKED: &str = "Every head of this choice is masked.";

/// A figure, or why there is none.
pub type Shown = Result<Arc<Figure>, &'static str>;

impl Destination for Group {
    const HINT: &str = HeadId::HINT;
}

/// A tally, seen through one scope. Its methods draw the charts.
#[derive(Clone, Copy)]
pub struct Scoped<'a> {
    tally: &'a Tally,
    scope: Scope,
    /// The scope's, in the tally.
    number: usize,
}

impl<'a> Scoped<'a> {
    pub fn new(tally: &'a Tally, scope: Scope) -> Result<Self, &'static str> {
        let number = tally.number_of(scope).ok_or(ALL_MASKED)?;
        require(tally.sentences > 0, "No sentence is left to measure.")?;
        Ok(Self { tally, scope, number })
    }

    fn provenance(&self) -> Provenance {
        let basis = &self.tally.request.basis;
        let provenance = provenance::of_setup(&basis.setup, &basis.corpus.name, &basis.mask)
            .with_uncaptioned("heads", format!("{}{}", self.scope, weighting(self.tally)));
        match self.tally.reads_characters() {
            true => provenance,
            false => provenance.with_uncaptioned("estimate", "subwords spread evenly".to_owned()),
        }
    }

    fn figure(&self, name: &str, title: &str, note: &str, chart: Chart) -> Shown {
        let heads = self.scope.description(self.tally.request.basis.setup.model.layout());
        let note = format!("{note} {}", measuring_note(self.tally, &heads));
        Ok(Figure::new(name, title, note.trim(), self.provenance(), chart).into())
    }
}

fn require(holds: bool, reason: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(reason) }
}

fn series(name: &str, kind: SeriesKind, ink: Ink, data: impl IntoIterator<Item = Datum>) -> Series {
    Series { name: name.to_owned(), kind, ink, data: data.into_iter().collect() }
}

fn chart(x_title: &str, y_title: &str, series: Vec<Series>, table: Table) -> Chart {
    Chart { x_title: x_title.to_owned(), y_title: y_title.to_owned(), categories: Vec::new(), series, table }
}

fn weighting(tally: &Tally) -> &'static str {
    if tally.request.choices.is_norm_weighted { ", norm-weighted" } else { "" }
}

/// How much of the corpus is longer than the model has seen.
pub fn length_note(tally: &Tally) -> Option<String> {
    let longest = tally.request.basis.setup.model.longest_trained.filter(|_| tally.long_rows > 0)?;
    let fate = if tally.request.choices.short_only { "Left out" } else { "Included" };
    let sentences = counted(tally.long_rows, "sentence");
    let share = percent(tally.long_rows as f64 / tally.rows_done as f64);
    Some(format!("{fate}: {sentences} ({share}) longer than the {longest} tokens of training."))
}

fn measuring_note(tally: &Tally, heads: &str) -> String {
    let so_far = if tally.is_finished() { "" } else { " so far" };
    let mut notes =
        vec![format!("{heads}{}, over {}{so_far}.", weighting(tally), counted(tally.sentences, "sentence"))];
    notes.extend(tally.request.basis.setup.model.layout().is_decoder_only().then(|| WITHIN_SOURCE.to_owned()));
    notes.extend((!tally.reads_characters()).then(|| ESTIMATE.to_owned()));
    notes.extend(length_note(tally));
    if tally.refused_rows > 0 {
        notes.push(format!("{} could not be translated.", counted(tally.refused_rows, "row")));
    }
    notes.join(" ")
}
