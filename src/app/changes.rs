//! The sentences behind a cell of the sweep.

use std::ops::Range;

use rayon::prelude::*;

use super::study::Studied;
use super::worker::Job;
use super::{Event, State, Tab};
use crate::analysis::diff::TextDiff;
use crate::common::by_address::ByAddress;
use crate::engine::heads::HeadId;

pub(super) type ChangesKey = (ByAddress<Studied>, HeadId);

/// A sentence whose translation changes when one head is masked.
pub struct Change {
    pub row: usize,
    /// Before and after, each with the places of the words that the other lacks.
    pub texts: [(String, Vec<Range<usize>>); 2],
    pub share: f32,
}

impl State {
    /// Those of the pinned head, the most changed first. While a sweep runs they may lag behind it.
    pub fn changes(&self) -> Option<&[Change]> {
        let ((studied, head), changes) = self.changes.as_ref()?;
        (Some(*head) == self.pinned && std::ptr::eq(studied.0.experiment(), self.studied()?.experiment()))
            .then_some(changes)
    }

    pub(super) fn changes_key(&self) -> Option<ChangesKey> {
        self.studied().cloned().map(ByAddress).zip(self.pinned).filter(|_| self.tab == Tab::Importance)
    }
}

pub(super) fn changes_job(key: ChangesKey) -> Job {
    Box::new(move |reporter| {
        let describe = |(row, [before, after]): (usize, [&str; 2])| {
            let TextDiff { removed, added, share } = TextDiff::new(before, after);
            Change { row, texts: [(before.to_owned(), removed), (after.to_owned(), added)], share }
        };
        let mut changes: Vec<_> =
            key.0.0.results.sweep.changes(key.1).collect::<Vec<_>>().into_par_iter().map(describe).collect();
        changes.sort_by(|a, b| b.share.total_cmp(&a.share));
        reporter.send(Event::FoundChanges(key, changes));
        Ok(())
    })
}
