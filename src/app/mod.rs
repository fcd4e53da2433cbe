//! The application without its window: state, the actions on it, and the work that follows from it.

mod adopt;
mod changes;
mod characters;
mod colouring;
mod copies;
mod corpus_languages;
mod export;
mod exportable;
mod history;
mod keeping;
mod linguistics;
mod listing;
mod opening;
mod pictures;
mod probes;
mod rows;
mod saved;
mod schedule;
mod sentence;
mod session;
mod state;
mod study;
mod update;
mod why;
mod worker;

use std::sync::Arc;
use std::time::Duration;

pub use changes::Change;
pub use characters::{CharacterCharts, CharacterView, Characters, Reach, Shown};
pub use colouring::Colouring;
pub use copies::KeptCopy;
pub use export::{Export, Image};
pub use exportable::Exportable;
pub use history::History;
pub use linguistics::{CategoryCharts, CategoryView, Linguistics, UnderMask};
pub use listing::Filter;
pub use opening::{ModelSource, Opening, Paths, sort_paths};
pub use probes::{ProbeSource, ProbeView, Probes};
pub use rows::{Row, Table};
pub use saved::{EXTENSION, Missing, SavedModel, Snapshot};
pub use sentence::{Answer, Question, Toggles};
pub use session::{RecentModels, Session};
pub use state::{Notice, Sentence, State, Tab};
pub use study::{Studied, Study, Task};
pub use update::{Action, MaskAction};
pub use why::Why;
pub use worker::Lane;

use crate::analysis::store::Store;
use crate::data::metrics::Tokenize;
use crate::engine::checkpoint::Library;
use schedule::Schedule;
use update::Event;
use worker::Worker;

pub struct Options {
    pub library: Library,
    /// Without this, only the open sentence is translated: no thinking ahead, and no corpus.
    pub works_ahead: bool,
    pub store: Store,
    pub session: Option<Arc<Session>>,
    /// For BLEU, in place of the one that suits the target language.
    pub tokenize: Option<Tokenize>,
}

impl Options {
    /// With no store and no session.
    pub fn new(library: Library) -> Self {
        Self { library, works_ahead: true, store: Store::default(), session: None, tokenize: None }
    }
}

pub struct Workspace {
    state: State,
    options: Options,
    schedule: Schedule,
    worker: Worker,
}

impl Workspace {
    /// `wake` is called from other threads when [`Workspace::poll`] has something to do.
    pub fn new(options: Options, wake: impl Fn() + Send + Sync + 'static) -> Self {
        Self {
            state: State { tokenize: options.tokenize, ..State::default() },
            options,
            schedule: Schedule::default(),
            worker: Worker::new(wake),
        }
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    pub fn is_busy(&self, lane: Lane) -> bool {
        self.worker.is_busy(lane)
    }

    pub fn is_idle(&self) -> bool {
        self.worker.is_idle()
    }

    pub fn dispatch(&mut self, action: Action) {
        self.state.update(action);
        self.schedule.follow(&self.state, &self.options, &mut self.worker);
    }

    /// A figure that was exported to the clipboard, once.
    pub fn take_copied_image(&mut self) -> Option<Image> {
        self.state.copied.take()
    }

    /// Waits for the files that are being written, and keeps a copy of the workspace.
    pub fn close(&mut self) -> anyhow::Result<()> {
        self.wait_until(|state| !state.is_exporting());
        self.options.session.iter().try_for_each(|session| session.end(&self.state.snapshot()))
    }

    /// Takes in the results that have arrived, without waiting.
    pub fn poll(&mut self) {
        while self.receive(Duration::ZERO) {}
    }

    /// Takes in results until `is_done`, or until no work is left. Returns whether it is done.
    pub fn wait_until(&mut self, is_done: impl Fn(&State) -> bool) -> bool {
        while !is_done(&self.state) && self.receive(Duration::MAX) {}
        is_done(&self.state)
    }

    pub fn wait_until_idle(&mut self) {
        self.wait_until(|_| false);
    }

    fn receive(&mut self, patience: Duration) -> bool {
        let Some(event) = self.worker.receive(patience) else { return false };
        self.state.receive_keeping_work(event, self.options.session.as_deref());
        self.schedule.follow(&self.state, &self.options, &mut self.worker);
        true
    }
}
