//! The sentences behind a cell of the sweep.

use rayon::prelude::*;

use super::Studied;
use crate::analysis::diff::TextDiff;
use crate::common::by_address::ByAddress;
use crate::engine::heads::HeadId;

#[derive(Clone, PartialEq)]
pub(super) struct ChangesKey {
    pub studied: ByAddress<Studied>,
    pub head: HeadId,
}

/// A sentence whose translation changes when one head is masked.
pub struct Change {
    pub row: usize,
    pub before: String,
    pub after: String,
    pub diff: TextDiff,
}

impl ChangesKey {
    /// The most changed first.
    pub fn changes(&self) -> Vec<Change> {
        let describe = |(row, [before, after]): (usize, [&str; 2])| {
            let diff = TextDiff::new(before, after);
            Change { row, before: before.to_owned(), after: after.to_owned(), diff }
        };
        let changed: Vec<_> = self.studied.results.sweep.changes(self.head).collect();
        let mut changes: Vec<_> = changed.into_par_iter().map(describe).collect();
        changes.sort_by(|a, b| b.diff.share.total_cmp(&a.diff.share));
        changes
    }
}
