//! Which rows of the corpus the list shows, and in what order.

use std::cmp::Reverse;
use std::ops::Range;

use anyhow::Result;
use rayon::prelude::*;
use regex::{Regex, RegexBuilder};

use super::Table;
use crate::analysis::diff::occurrences;
use crate::analysis::run_context::Progress;
use crate::analysis::suspicion::Sign;
use crate::app::State;
use crate::common::control::Control;

/// Between two blocks of this many, a search gives way to the next key that is typed.
const ROWS_AT_ONCE: usize = 50_000;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    /// Looked for, in any case, in sources, references and translations.
    pub search: String,
    /// Keeps only the rows where the mask loses the searched word from the full model's translation.
    pub is_lost: bool,
    pub order: Order,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    #[default]
    AsInFile,
    MostChanged,
    /// The most suspect first, and last those that are not measured yet.
    BySign(Sign),
}

impl Order {
    /// The sign that it needs measured, unless the model has no such sign.
    pub fn sign_in(self, table: &Table) -> Option<Sign> {
        match self {
            Self::BySign(Sign::SourceContribution) if !table.setup.model.network.has_contributions() => None,
            Self::BySign(sign) => Some(sign),
            Self::AsInFile | Self::MostChanged => None,
        }
    }
}

impl Filter {
    pub(super) fn shows_all_in_order(&self) -> bool {
        self.search.trim().is_empty() && self.order == Order::AsInFile
    }

    pub(super) fn rows_of(&self, table: &Table, control: &dyn Control) -> Result<Vec<usize>> {
        let searched = RegexBuilder::new(&regex::escape(self.search.trim())).case_insensitive(true).build()?;
        let total = table.corpus.pairs.len();
        let mut rows = Vec::new();
        for first in (0..total).step_by(ROWS_AT_ONCE) {
            control.proceed()?;
            let block = (first..total.min(first + ROWS_AT_ONCE)).into_par_iter();
            rows.par_extend(block.filter(|&index| self.keeps(table, index, &searched)));
        }
        if self.order == Order::MostChanged {
            // Cached, since rows are being filled in meanwhile. The bits of a positive float sort as it does.
            rows.sort_by_cached_key(|&index| Reverse(table.row(index).map_or(0, |row| row.change.to_bits())));
        } else if let Some(sign) = self.order.sign_in(table) {
            let soundness = |index| Some(sign.soundness(table.suspicions.get(index)?.finding(sign)?));
            let mut ranked = Vec::from_iter(rows.iter().map(|&index| (soundness(index).unwrap_or(f32::MAX), index)));
            ranked.par_sort_by(|(one, _), (other, _)| one.total_cmp(other));
            rows = ranked.into_iter().map(|(_, index)| index).collect();
        }
        Ok(rows)
    }

    fn keeps(&self, table: &Table, index: usize, searched: &Regex) -> bool {
        if self.is_lost && !self.search.trim().is_empty() {
            let count = |table: &Table| table.row(index).map(|row| occurrences(&self.search, &row.text));
            return count(table).zip(count(table.full())).is_some_and(|(masked, full)| masked < full);
        }
        let pair = &table.corpus.pairs[index];
        let translations = [table.row(index), table.full().row(index)].into_iter().flatten().map(|row| &row.text);
        [&pair.source].into_iter().chain(&pair.references).chain(translations).any(|text| searched.is_match(text))
    }
}

/// A *row* is counted in the corpus, and a *place* in the list.
#[derive(Default)]
pub struct List {
    pub filter: Filter,
    /// The rows that pass the filter, unless that is all of them in order.
    pub(in crate::app) rows: Option<Vec<usize>>,
    /// The places that are in view.
    pub visible: Range<usize>,
    /// While the signs that its order needs are being measured.
    pub measuring: Option<Progress>,
}

impl State {
    pub fn listed_count(&self) -> usize {
        let all = || self.corpus.as_ref().map_or(0, |open| open.corpus.pairs.len());
        self.list.rows.as_ref().map_or_else(all, Vec::len)
    }

    /// Where the list has the open sentence.
    pub fn selected_place(&self) -> Option<usize> {
        let row = self.sentence.row?;
        self.list.rows.as_ref().map_or(Some(row), |rows| rows.iter().position(|&listed| listed == row))
    }

    pub fn listed_rows(&self, places: Range<usize>) -> Vec<usize> {
        let places = places.start..places.end.min(self.listed_count());
        places.map(|place| self.list.rows.as_ref().map_or(place, |rows| rows[place])).collect()
    }
}
