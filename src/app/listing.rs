//! Which rows of the corpus the list shows, and in what order.

use std::sync::Arc;

use rayon::prelude::*;

use super::Event;
use super::rows::Table;
use super::worker::Job;
use crate::analysis::diff::occurrences;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    /// Looked for, in any case, in sources, references and translations.
    pub search: String,
    /// Keeps only the rows where the mask loses the searched word from the full model's translation.
    pub is_lost: bool,
    pub most_changed_first: bool,
}

impl Filter {
    pub(super) fn shows_all_in_order(&self) -> bool {
        self.search.trim().is_empty() && !self.most_changed_first
    }
}

pub(super) fn listing_job(table: Arc<Table>, filter: Filter) -> Job {
    Box::new(move |reporter| {
        let wanted = regex::RegexBuilder::new(&regex::escape(filter.search.trim())).case_insensitive(true).build()?;
        let matches = |&index: &usize| {
            let pair = &table.corpus.pairs[index];
            if filter.is_lost && !filter.search.trim().is_empty() {
                let count = |table: &Table| table.row(index).map(|row| occurrences(&filter.search, &row.text));
                return count(&table).is_some_and(|masked| Some(masked) < count(table.full()));
            }
            let translations = [table.row(index), table.full().row(index)].into_iter().flatten().map(|row| &row.text);
            [&pair.source].into_iter().chain(&pair.references).chain(translations).any(|text| wanted.is_match(text))
        };
        let mut rows: Vec<_> = (0..table.corpus.pairs.len()).into_par_iter().filter(matches).collect();
        if filter.most_changed_first {
            // Cached, since rows are being filled in meanwhile. The bits of a positive float sort as it does.
            rows.sort_by_cached_key(|&index| std::cmp::Reverse(table.row(index).map_or(0, |row| row.change.to_bits())));
        }
        reporter.send(Event::Listed(rows));
        Ok(())
    })
}
