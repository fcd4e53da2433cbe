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
use crate::plot::{Field, Provenance};

pub(super) const SCORES: &str = "compare-scores";
pub(super) const SENTENCES: &str = "compare-sentences";
pub(super) const TRANSLATION: &str = "compare-translation";
pub(super) const HEADS: &str = "compare-heads";

/// `mask` is the open model's. The second's is that of the heads that it has lost.
fn provenance_of(setups: [&Setup; 2], corpus: &str, mask: &HeadMask) -> Provenance {
    let [open_name, second_name] = beside::names(setups);
    let [open, second] = setups;
    let of_second = provenance::of_setup(second, corpus, HeadMask::NONE);
    let mut whole = provenance::of_setup(open, corpus, mask);
    whole.0[0] = Field::new("model", &open_name);
    whole = whole.with("beside", second_name).with_uncaptioned("beside_mask", of_second.get("mask").to_owned());
    match of_second.get("decoding") {
        same if same == whole.get("decoding") => whole.with_uncaptioned("beside_decoding", same.to_owned()),
        own => {
            whole.0.push(Field::new("beside_decoding", own).captioned("its decoding", own));
            whole
        }
    }
}

impl CompareRequest {
    fn provenance(&self) -> Provenance {
        provenance_of(self.setups(), &self.basis.corpus.name, &self.basis.mask)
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
