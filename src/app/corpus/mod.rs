//! The corpus as the window translates it: a table for each recent mask, and the list that shows one.

mod list;
mod pace;
mod table;

use std::sync::Arc;

use super::{Exportable, Jobs, News, Replaced, Runner, Slot, State, Urgency};
use crate::analysis::run_context::RunContext;
use crate::analysis::suspicion::SuspectsRequest;
use crate::common::by_address::ByAddress;
use crate::engine::heads::HeadMask;
pub use list::{Filter, List, Order};
pub use table::{Row, Table};

/// Undo finds the corpus already translated this many masks back.
const MASKS_KEPT: usize = 7;

#[derive(Default)]
pub(super) struct Tables {
    full: Option<Arc<Table>>,
    /// The current mask's is last.
    masked: Vec<Arc<Table>>,
}

impl Tables {
    /// For a mask that a slider has passed through, which must not push out those that undo leads to.
    pub(super) fn forget(&mut self, mask: &HeadMask) {
        self.masked.retain(|table| table.mask != *mask);
    }

    fn bring_forward(&mut self, mask: &HeadMask) {
        let Some(full) = self.full.as_ref().filter(|_| !mask.is_empty() && !mask.lacks_means()) else { return };
        let table = match self.masked.iter().position(|table| table.mask == *mask) {
            Some(place) => self.masked.remove(place),
            None => Arc::new(Table::masked(full, mask, &self.masked)),
        };
        self.masked.push(table);
        if self.masked.len() > MASKS_KEPT {
            self.masked.remove(0);
        }
    }
}

impl State {
    /// The corpus under the current model, settings and mask. There is none while the mask awaits its means.
    pub fn table(&self) -> Option<&Arc<Table>> {
        if self.ready_mask()?.is_empty() { self.tables.full.as_ref() } else { self.tables.masked.last() }
    }

    /// The signs of each row under the current mask, once an order of the list has had them measured.
    pub fn suspects(&self) -> Option<Exportable> {
        Some(Exportable { figure: self.table()?.suspects.get()?.clone(), command: self.suspects_request()?.command() })
    }

    fn suspects_request(&self) -> Option<SuspectsRequest> {
        Some(SuspectsRequest { basis: self.basis_under(self.mask.get())? })
    }

    /// Makes [`State::table`] that of the current model, corpus and mask.
    fn align_tables(&mut self) {
        let (Some(setup), Some(open)) = (self.setup(), &self.corpus) else {
            self.tables = Tables::default();
            return;
        };
        let is_current = |full: &Arc<Table>| full.setup == *setup && Arc::ptr_eq(&full.corpus, &open.corpus);
        if !self.tables.full.as_ref().is_some_and(is_current) {
            let chosen = self.shown_experiment().map(|experiment| experiment.tokenize).or(self.tokenize);
            let tokenize = chosen.unwrap_or_else(|| open.corpus.tokenize(setup.languages().target.as_deref()));
            let full = Table::new(setup, &open.corpus, tokenize, &self.options.store);
            self.tables = Tables { full: Some(full.into()), masked: Vec::new() };
            self.tell_features(Replaced::Translations);
        }
        self.tables.bring_forward(self.mask.get());
    }
}

#[derive(Clone, PartialEq)]
struct VisibleRows {
    table: ByAddress<Table>,
    rows: Vec<usize>,
}

#[derive(Clone, PartialEq)]
struct Listing {
    table: ByAddress<Table>,
    filter: Filter,
    /// More translations can mean more matches.
    rows_done: usize,
    rows_measured: usize,
}

#[derive(Clone, PartialEq)]
struct Measuring {
    table: ByAddress<Table>,
    request: SuspectsRequest,
}

#[derive(Default)]
pub(super) struct CorpusJobs {
    listing: Runner<Listing, Vec<usize>>,
    /// These three fill the table in place.
    measuring: Runner<Measuring, ()>,
    visible_rows: Slot<VisibleRows, ()>,
    all_rows: Slot<ByAddress<Table>, ()>,
}

impl CorpusJobs {
    pub fn follow(&mut self, state: &mut State, jobs: &Jobs) {
        state.align_tables();
        let table = state.table().map(ByAddress::of);
        self.follow_measuring(state, jobs);

        let filter = Some(state.list.filter.clone()).filter(|filter| !filter.shows_all_in_order());
        if filter.is_none() {
            state.list.rows = None;
        }
        let listing = table.clone().zip(filter).map(|(table, filter)| Listing {
            rows_done: table.done(),
            rows_measured: table.suspicions.done(),
            table,
            filter,
        });
        for news in
            self.listing.follow(jobs, Urgency::View, listing, |key, reporter| key.filter.rows_of(&key.table, reporter))
        {
            if let News::Done(rows) = news {
                state.list.rows = Some(rows);
            }
        }

        let visible =
            table.clone().map(|table| VisibleRows { table, rows: state.listed_rows(state.list.visible.clone()) });
        self.visible_rows.follow(jobs, Urgency::Rows, visible, |key, reporter| key.table.fill(&key.rows, reporter));
        self.all_rows
            .follow(jobs, Urgency::Corpus, table, |table, reporter| table.fill_all(reporter, || reporter.send(())));
    }

    fn follow_measuring(&mut self, state: &mut State, jobs: &Jobs) {
        let order = state.list.filter.order;
        let table = state.table().filter(|table| order.sign_in(table).is_some() && table.suspects.get().is_none());
        let wanted =
            table.and_then(|table| Some(Measuring { table: ByAddress::of(table), request: state.suspects_request()? }));
        let options = state.options.clone();
        self.measuring.follow(jobs, Urgency::Corpus, wanted, move |Measuring { table, request }, reporter| {
            let report = |progress| reporter.report(progress);
            let context = RunContext { setup: &table.setup, store: &options.store, control: reporter, report: &report };
            table.find_suspects(&request, context)
        });
        state.list.measuring = self.measuring.progress().cloned();
    }
}
