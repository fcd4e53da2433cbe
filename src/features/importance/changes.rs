//! The sentences behind a cell of the sweep.

use std::ops::Range;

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
    /// Before and after, each with the places of the words that the other lacks.
    pub texts: [(String, Vec<Range<usize>>); 2],
    pub share: f32,
}

impl ChangesKey {
    /// The most changed first.
    pub fn changes(&self) -> Vec<Change> {
        let describe = |(row, [before, after]): (usize, [&str; 2])| {
            let TextDiff { removed, added, share } = TextDiff::new(before, after);
            Change { row, texts: [(before.to_owned(), removed), (after.to_owned(), added)], share }
        };
        let changed: Vec<_> = self.studied.results.sweep.changes(self.head).collect();
        let mut changes: Vec<_> = changed.into_par_iter().map(describe).collect();
        changes.sort_by(|a, b| b.share.total_cmp(&a.share));
        changes
    }
}
