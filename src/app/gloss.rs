//! The glosses of the open sentence. They are the full model's, so that they hold still while heads are masked.

use super::{Jobs, Slot, State, Urgency};
use crate::analysis::alignment::{Gloss, glosses};
use crate::analysis::trace::Trace;
use crate::common::by_address::ByAddress;

pub(super) type GlossSlot = Slot<ByAddress<Trace>, Vec<Gloss>>;

impl State {
    pub(super) fn follow_glosses(&mut self, jobs: &Jobs) {
        let trace = self.full_answer().and_then(|full| full.trace.as_ref()).map(ByAddress::of);
        // A model may have had every head removed that reads the source. It then has no glosses.
        self.glosses.follow(jobs, Urgency::View, trace, |trace, _| Ok(glosses(&trace).unwrap_or_default()));
    }

    /// While the user types, the words before the edit keep theirs until the new ones are there.
    pub fn glosses(&self) -> &[Gloss] {
        let of_open_model = self.glosses.latest(None).filter(|latest| Some(&latest.key.setup) == self.setup());
        let Some(latest) = of_open_model else { return &[] };
        let is_kept = |gloss: &&Gloss| {
            let start = ..gloss.span.end;
            self.sentence.source.get(start).is_some_and(|text| Some(text) == latest.key.source.text.get(start))
        };
        &latest.value[..latest.value.iter().take_while(is_kept).count()]
    }
}
