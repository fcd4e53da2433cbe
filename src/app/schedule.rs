//! The jobs that belong to no feature, in the order in which they follow the state.

use super::corpus::CorpusJobs;
use super::export::ExportJob;
use super::opening::OpeningJobs;
use super::saving::SavingJobs;
use super::{Jobs, State};

#[derive(Default)]
pub(super) struct Schedule {
    opening: OpeningJobs,
    corpus: CorpusJobs,
    export: ExportJob,
    saving: SavingJobs,
}

impl Schedule {
    pub fn follow(&mut self, state: &mut State, jobs: &Jobs) {
        // What opens comes first, so that the others see it.
        self.saving.follow_restoring(state, jobs);
        self.opening.follow(state, jobs);
        state.opening = self.opening.progress(state).or_else(|| self.saving.progress().cloned());
        state.follow_beside(jobs);
        // The mask is bound to its means before anything runs under it.
        state.follow_means(jobs);
        state.follow_sentence(jobs);
        state.follow_glosses(jobs);
        state.follow_tour();
        state.follow_grid_loan();
        self.corpus.follow(state, jobs);
        self.export.follow(state, jobs);
        if state.options.works_ahead {
            self.saving.follow_session(state, jobs);
        }
    }
}
