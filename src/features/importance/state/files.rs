//! Results that are opened from a folder, and those that a workspace holds.

use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Importance;
use crate::app::{Feature, ModelSource, Restoring, Saved, Snapshot, State, WantedResults};
use crate::common::by_address::ByAddress;
use crate::engine::checkpoint::{Hub, Library};
use crate::features::importance::{ByColumn, Column, Results, Studied, TAB};

pub(super) struct OpenedResults {
    studied: Arc<Studied>,
    /// The same sweep by zeroing, if the folder has it beside one under means.
    zeroing: Option<Arc<Studied>>,
    model: Option<ModelSource>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct SavedResults<R> {
    results: Vec<R>,
    /// Those of the results that are of the open corpus. They carry it.
    of_open_corpus: Option<usize>,
}

impl Saved for SavedResults<ByAddress<Studied>> {}

impl OpenedResults {
    /// Also finds the results' model, if the user named none and it is on this machine.
    pub fn read(wanted: WantedResults, library: &Library) -> Result<Self> {
        let results = Results::open(&wanted.path)?;
        let zeroing = results.open_zeroing(&wanted.path)?.map(Studied::summing_up);
        let studied = Studied::summing_up(results);
        let run = &studied.experiment().run;
        let offline = Library { hub: Hub { is_offline: true, ..library.hub.clone() }, ..library.clone() };
        let is_here = || {
            let fingerprint = offline.find(&run.model, &|_| Ok(())).and_then(|found| found.fingerprint());
            fingerprint.is_ok_and(|found| found == run.fingerprint)
        };
        let model = wanted.model.or_else(|| is_here().then(|| ModelSource::named(&run.model)));
        Ok(Self { studied, zeroing, model })
    }

    pub fn show(self, state: &mut State) {
        let Self { studied, zeroing, model } = self;
        let keep = |state: &mut State| {
            for opened in zeroing.into_iter().chain([studied.clone()]) {
                state.feature_mut::<Importance>().keep(opened);
            }
        };
        state.adopt_results(studied.experiment(), model, keep);
        state.chosen_colouring = Arc::new(ByColumn(studied.summary.columns().next().unwrap_or(Column::Bleu)));
        state.tab = TAB;
    }
}

impl Importance {
    pub(super) fn save_results(&self, state: &State, snapshot: &mut Snapshot) {
        let found = if snapshot.is_autosave && !self.is_idle() { &self.settled } else { &self.found };
        let open = state.corpus.as_ref().map(|open| &open.corpus);
        let of_open_corpus =
            found.iter().position(|studied| open.is_some_and(|open| Arc::ptr_eq(open, &studied.experiment().corpus)));
        snapshot.is_corpus_carried |= of_open_corpus.is_some();
        snapshot.add_results(SavedResults { results: found.iter().map(ByAddress::of).collect(), of_open_corpus });
    }

    pub(super) fn restore_results(&mut self, file: &mut Restoring<'_>) -> Result<()> {
        let SavedResults::<Results> { results, of_open_corpus } = file.results()?;
        if let Some(carrier) = of_open_corpus.and_then(|place| results.get(place)) {
            file.fall_back_on(carrier.sweep.experiment.corpus.clone());
        }
        for results in results {
            self.found.push(Studied::summing_up(results.restored()?));
        }
        if let Some(corpus) = file.corpus() {
            self.share_corpus(corpus);
        }
        Ok(())
    }
}
