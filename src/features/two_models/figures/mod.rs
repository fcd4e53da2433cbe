//! The figures and tables of a comparison. The provenance of each names both models.

mod heads;
mod scores;
mod sentences;

pub(super) use heads::{grids, heads_verdict};
#[cfg(feature = "internals")]
pub use scores::ScoreTable;
pub(super) use scores::{TABLE_HEIGHT, left_out, scores, scores_verdict};
pub(super) use sentences::{sentences, translation};

use super::request::CompareRequest;
use crate::analysis::beside;
use crate::analysis::figures::provenance;
use crate::engine::decode::Setup;
use crate::engine::heads::HeadMask;
use crate::plot::Provenance;

pub(super) const SCORES: &str = "compare-scores";
pub(super) const SENTENCES: &str = "compare-sentences";
pub(super) const TRANSLATION: &str = "compare-translation";
pub(super) const HEADS: &str = "compare-heads";

impl CompareRequest {
    fn provenance(&self) -> Provenance {
        provenance::of_two_setups(self.setups(), &self.basis.corpus.name, &self.basis.mask)
    }

    /// Says which model is which.
    fn legend(&self) -> String {
        legend_of(self.setups(), &self.basis.mask)
    }
}

fn legend_of(setups: [&Setup; 2], mask: &HeadMask) -> String {
    let [open, second] = beside::labels(setups, mask);
    format!("The open model is {open}; the second is {second}.")
}
