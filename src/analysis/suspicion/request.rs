//! The signs of every row of a corpus under one mask, through the store, and their table.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use rayon::prelude::*;

use super::{Sign, Suspicion};
use crate::analysis::basis::Basis;
use crate::analysis::batch::Outcome;
use crate::analysis::command_line::CommandLine;
use crate::analysis::figures::provenance;
use crate::analysis::recordable;
use crate::analysis::run_context::RunContext;
use crate::analysis::store::mask_key;
use crate::analysis::trace::Trace;
use crate::plot::{Cell, Figure, Table};

pub const TABLE_NAME: &str = "suspects";
/// Change it whenever a sign's definition changes.
const STORED_AS: &str = "suspicion";

#[derive(Clone, PartialEq)]
pub struct SuspectsRequest {
    pub basis: Basis,
}

/// By row. A run fills it in while the window reads it.
#[derive(Default)]
pub struct Suspicions {
    /// Room is made by the run. A row that is done has `None` if it is blank or cannot be translated.
    rows: OnceLock<Vec<OnceLock<Option<Box<Suspicion>>>>>,
    done: AtomicUsize,
}

impl Suspicions {
    pub fn get(&self, row: usize) -> Option<&Suspicion> {
        self.rows.get()?.get(row)?.get()?.as_deref()
    }

    pub fn done(&self) -> usize {
        self.done.load(Ordering::Acquire)
    }
}

impl SuspectsRequest {
    /// Measures the rows that `found` lacks, and returns the table of all.
    /// `translate` is asked for those that the store lacks too, so that a caller may answer from what it has.
    pub fn run(
        &self,
        context: RunContext<'_>,
        found: &Suspicions,
        translate: impl Fn(&[usize]) -> Result<Vec<Outcome>>,
    ) -> Result<Figure> {
        let RunContext { setup, store, control, .. } = context;
        let Basis { corpus, mask, .. } = &self.basis;
        let places = found.rows.get_or_init(|| corpus.pairs.iter().map(|_| OnceLock::new()).collect());
        let keep = |row: usize, suspicion: Option<Suspicion>| {
            let is_new = places[row].set(suspicion.map(Box::new)).is_ok();
            found.done.fetch_add(usize::from(is_new), Ordering::Release);
        };
        let mask_key = mask_key(mask);
        let key = |row: usize| [STORED_AS, mask_key.as_str(), corpus.pairs[row].source.as_str()];
        let measure = |(row, outcome): &(usize, Outcome)| -> Result<()> {
            let Some(tokens) = outcome.as_ref().ok().filter(|tokens| !tokens.is_empty()) else {
                keep(*row, None);
                return Ok(());
            };
            let trace = Trace::new(setup, setup.source(&corpus.pairs[*row].source)?, tokens, mask, control)?;
            let suspicion = Suspicion::of(&trace, control)?;
            store.put(setup, &key(*row), &suspicion)?;
            keep(*row, Some(suspicion));
            Ok(())
        };
        let missing = |rows: &[usize]| Vec::from_iter(rows.iter().copied().filter(|&row| places[row].get().is_none()));

        let all = Vec::from_iter(0..places.len());
        context.in_blocks("Checking the translations", &missing(&all), |block| {
            let stored = block.par_iter().filter_map(|&row| Some((row, store.get(setup, &key(row))?)));
            stored.for_each(|(row, suspicion)| keep(row, Some(suspicion)));
            let rows = missing(block);
            let translated = Vec::from_iter(rows.iter().copied().zip(translate(&rows)?));
            recordable::map(&setup.model.network, &translated, |some| some.iter().map(measure).collect())?;
            Ok(())
        })?;
        Ok(self.table(found))
    }

    pub fn command(&self) -> CommandLine {
        self.basis.command(TABLE_NAME)
    }

    fn table(&self, found: &Suspicions) -> Figure {
        let Basis { setup, corpus, mask, .. } = &self.basis;
        let column = |cell: &dyn Fn(&Suspicion, &str) -> Option<Cell<'static>>| {
            let cells = corpus.pairs.iter().enumerate().map(|(row, pair)| cell(found.get(row)?, &pair.source));
            Vec::from_iter(cells.map(|cell| cell.unwrap_or(Cell::Blank)))
        };
        let mut table = Table::default();
        table.add_column("row", (1..=corpus.pairs.len()).map(Cell::Count));
        for sign in Sign::ALL {
            let [of_value, of_word] = column_names(sign);
            table.add_column(of_value, column(&|one, _| Some(Cell::Number(one.finding(sign)?.value.into()))));
            table.add_column(
                of_word,
                column(&|one, source| Some(Cell::text(one.word_at_fault(sign, source)?.to_owned()))),
            );
        }
        table.add_column("capped", column(&|one, _| Some(Cell::Flag(one.is_capped))));
        table.add_column("source", corpus.pairs.iter().map(|pair| Cell::text(pair.source.clone())));
        table.add_column("translation", column(&|one, _| Some(Cell::text(one.translation.clone()))));
        let title = "Signs of a bad translation, for each row";
        let note = "Low source contribution, low use of a source word, low confidence and high repetition are suspect.";
        Figure::new(TABLE_NAME, title, note, provenance::of_setup(setup, &corpus.name, mask), table)
    }
}

/// Of its value, and of its word at fault.
fn column_names(sign: Sign) -> [&'static str; 2] {
    match sign {
        Sign::SourceContribution => ["source_contribution", "least_sourced_word"],
        Sign::LeastUse => ["least_use", "least_used_word"],
        Sign::Confidence => ["confidence", "least_likely_word"],
        Sign::Repetition => ["repetition", "repeated_words"],
    }
}
