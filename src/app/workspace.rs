//! The loop that the window, the benchmarks and the tests all drive: take an action, or news from a job, and follow it.

use std::sync::Arc;

use anyhow::Result;

use super::export::Image;
use super::schedule::Schedule;
use super::{Action, Jobs, NewFeature, Session, State, Urgency};
use crate::analysis::store::Store;
use crate::data::corpus::CorpusSource;
use crate::data::metrics::Tokenize;
use crate::engine::checkpoint::Library;

#[derive(Clone)]
pub struct Options {
    pub library: Library,
    /// At least one must have a tab, and one a colouring.
    pub features: Vec<NewFeature>,
    /// Without this, only the open sentence is translated: no thinking ahead, and no corpus.
    pub works_ahead: bool,
    pub store: Store,
    pub session: Option<Arc<Session>>,
    /// For BLEU, in place of the one that suits the target language.
    pub tokenize: Option<Tokenize>,
    /// Where means come from, in place of the open corpus.
    pub mean_corpus: Option<CorpusSource>,
}

impl Options {
    /// With no store and no session.
    pub fn new(library: Library, features: Vec<NewFeature>) -> Self {
        Self {
            library,
            features,
            works_ahead: true,
            store: Store::default(),
            session: None,
            tokenize: None,
            mean_corpus: None,
        }
    }
}

pub struct Workspace {
    state: State,
    schedule: Schedule,
    jobs: Jobs,
}

impl Workspace {
    /// `wake` is called from other threads when [`Workspace::poll`] has something to do.
    pub fn new(options: Options, wake: impl Fn() + Send + Sync + 'static) -> Self {
        let jobs = Jobs::new(if options.works_ahead { Urgency::Corpus } else { Urgency::Click }, wake);
        Self { state: State::new(Arc::new(options)), schedule: Schedule::default(), jobs }
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn dispatch(&mut self, action: Action) {
        self.state.carry_out(action);
        self.follow();
    }

    /// Takes in the results that have arrived, without waiting.
    pub fn poll(&mut self) {
        if self.jobs.has_rung() {
            self.follow();
        }
    }

    /// Takes in results until `is_done`, or until no work is left. Returns whether it is done.
    pub fn wait_until(&mut self, is_done: impl Fn(&State) -> bool) -> bool {
        while !is_done(&self.state) && self.jobs.wait() {
            self.follow();
        }
        is_done(&self.state)
    }

    pub fn wait_until_idle(&mut self) {
        self.wait_until(|_| false);
    }

    /// A figure that was exported to the clipboard, once.
    pub fn take_copied_image(&mut self) -> Option<Image> {
        self.state.copied.take()
    }

    /// Waits for the files that are being written, and keeps a copy of the workspace.
    pub fn close(&mut self) -> Result<()> {
        self.wait_until(|state| !state.is_exporting());
        self.state.options.session.as_ref().map_or(Ok(()), |session| session.end(&self.state.snapshot()))
    }

    /// Brings every job in line with the state. One job's news can call for another job, so it repeats until none has any.
    fn follow(&mut self) {
        let Self { state, schedule, jobs } = self;
        loop {
            schedule.follow(state, jobs);
            let actions = state.follow_features(jobs);
            let has_actions = !actions.is_empty();
            for action in actions {
                state.carry_out(action);
            }
            for cause in jobs.take_failures() {
                state.report_failure(cause);
            }
            if !jobs.take_has_news() && !has_actions {
                break;
            }
        }
        state.is_chosen_available = state.chosen_colouring.is_available(state);
    }
}
