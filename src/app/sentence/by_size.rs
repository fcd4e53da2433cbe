//! A language model's toggles take minutes to measure. So one backward pass estimates them all, and small jobs then
//! make them exact, the largest first.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::app::{Jobs, Reporter, Slot, Urgency};
use crate::engine::heads::{HeadId, HeadLayout};

/// So many of the largest go before runs over the corpus. The rest share the time with them.
const LEADING_HEADS: usize = 32;
/// Each head in a batch holds keys and values of its own, and a batch that is replaced is lost.
const LEADING_AT_ONCE: usize = 4;
const OTHERS_AT_ONCE: usize = 8;

pub type Approximations = BTreeMap<HeadId, f64>;

/// A few heads that one job measures.
#[derive(Clone, PartialEq)]
pub struct HeadBatch {
    pub heads: Vec<HeadId>,
    pub urgency: Urgency,
}

impl HeadBatch {
    /// All heads, the largest first.
    pub fn by_size(layout: HeadLayout, approximations: &Approximations) -> Vec<Self> {
        let size = |head: &HeadId| approximations.get(head).map_or(0.0, |value| value.abs());
        let mut heads = Vec::from_iter(layout.heads());
        heads.sort_by(|a, b| size(b).total_cmp(&size(a)));
        let (leading, others) = heads.split_at(LEADING_HEADS.min(heads.len()));
        let batch = |urgency| move |heads: &[HeadId]| Self { heads: heads.to_vec(), urgency };
        let leading = leading.chunks(LEADING_AT_ONCE).map(batch(Urgency::Ahead));
        leading.chain(others.chunks(OTHERS_AT_ONCE).map(batch(Urgency::Corpus))).collect()
    }

    /// Its heads that are not among those `done`, if there are any.
    pub fn without<T>(&self, done: &BTreeMap<HeadId, T>) -> Option<Self> {
        let heads = Vec::from_iter(self.heads.iter().copied().filter(|head| !done.contains_key(head)));
        (!heads.is_empty()).then_some(Self { heads, urgency: self.urgency })
    }
}

/// Runs `approximate` for the `wanted` key. If that fails the slot holds none, so that the exact values still come.
pub fn follow_approximations<Key: Clone + PartialEq + Send + 'static>(
    slot: &mut Slot<Key, Approximations>,
    jobs: &Jobs,
    wanted: Option<Key>,
    approximate: impl FnOnce(Key, &Reporter<'_, Approximations>) -> Result<Approximations> + Send + 'static,
) {
    slot.follow(jobs, Urgency::View, wanted, |key, reporter| {
        approximate(key, reporter).inspect_err(|_| reporter.send(Approximations::new()))
    });
}
