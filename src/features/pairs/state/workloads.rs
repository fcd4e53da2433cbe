//! How much work each page of the tab is.

use super::{Pairs, PairsPage};
use crate::app::{State, Workload};

// In translations of a pair's source, from the times in docs/performance.md.
/// Both translations of a pair are scored.
const PASSES_TO_SCORE: f64 = 2.0;
/// A head or a position resumes from the full model's pass.
const PASSES_PER_EDIT: f64 = 0.6;
/// About how many positions a pair has.
const POSITIONS_PER_ROW: f64 = 16.0;

impl Pairs {
    pub fn workload(&self, page: PairsPage, state: &State) -> Workload {
        let Ok(set) = self.sets.open(state) else { return Workload::default() };
        let over_set = |passes| Workload::passes_over(set.rows.iter().map(|row| &row.source), passes);
        let heads = state.layout().map_or(0, |layout| layout.heads().count()) as f64;
        match page {
            PairsPage::Accuracy => over_set(PASSES_TO_SCORE),
            PairsPage::Heads => over_set(heads * PASSES_PER_EDIT),
            PairsPage::Positions => over_set(POSITIONS_PER_ROW * PASSES_PER_EDIT),
            // The search ends by translating the corpus with its heads and without them.
            PairsPage::Fewest => over_set(heads * PASSES_PER_EDIT).and(state.passes(2.0)),
        }
    }
}
