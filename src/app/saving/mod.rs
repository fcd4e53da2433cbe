//! Workspace files: what is open, the masks, the settings and the results.
//!
//! A file is one JSON object. Each feature adds fields of its own, to `settings` if they are small and beside it if
//! they are results. A feature's field that a file lacks must have a default, since older files keep opening.

mod copies;
mod restoring;
mod session;
mod snapshot;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use super::opening::EXTENSION;
use super::{Jobs, News, Runner, Sentence, Slot, State, Urgency};
use crate::analysis::figures::GridOptions;
use crate::analysis::run_context::Progress;
use crate::common::language::Languages;
use crate::data::corpus::CorpusSource;
use crate::data::metrics::Tokenize;
use crate::engine::decode::{Decoding, Setup};
use crate::engine::heads::{Ablation, HeadId, HeadMask};
use restoring::Restored;
pub use restoring::{Missing, Restoring};
pub use session::{RecentModels, Session};
pub use snapshot::Snapshot;

const VERSION: u32 = 3;

/// A struct whose fields go into the workspace file.
pub trait Saved: Serialize + Clone + PartialEq + Send + Sync + 'static {
    /// Applies `change` to each path in it. The file has them relative, so that a folder can be sent as it is.
    fn change_paths(&mut self, _change: &dyn Fn(&Path) -> PathBuf) {}
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SavedModel {
    /// A bundled model, a hub id, or a folder.
    pub name: String,
    is_folder: bool,
    pub(super) fingerprint: String,
    pub(super) decoding: Decoding,
    languages: Languages,
}

impl SavedModel {
    pub fn of(setup: &Setup) -> Self {
        let model = &setup.model;
        Self {
            name: model.checkpoint.address(),
            is_folder: model.checkpoint.own_folder().is_some(),
            fingerprint: model.fingerprint.clone(),
            decoding: setup.decoding(),
            languages: setup.stated_languages.clone(),
        }
    }

    pub fn change_path(&mut self, change: &dyn Fn(&Path) -> PathBuf) {
        if self.is_folder {
            self.name = change(Path::new(&self.name)).to_string_lossy().into_owned();
        }
    }
}

/// Those that belong to no feature.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Settings {
    model: Option<SavedModel>,
    /// The second model.
    beside: Option<SavedModel>,
    corpus: Option<CorpusSource>,
    /// Versions 1 and 2 have neither of these, and only zeroed heads. Means are not saved, but measured again.
    #[serde(default)]
    ablation: Ablation,
    #[serde(default)]
    mean_corpus: Option<CorpusSource>,
    mask: HeadMask,
    named_masks: Vec<(String, HeadMask)>,
    sentence: Sentence,
    pinned: Option<HeadId>,
    tab: String,
    colouring: serde_json::Value,
    grid: GridOptions,
    tokenize: Option<Tokenize>,
}

impl Saved for Settings {
    fn change_paths(&mut self, change: &dyn Fn(&Path) -> PathBuf) {
        for model in self.model.iter_mut().chain(&mut self.beside) {
            model.change_path(change);
        }
        let corpora = self.corpus.iter_mut().chain(&mut self.mean_corpus);
        for path in corpora.flat_map(|corpus| corpus.file.iter_mut().chain(&mut corpus.references)) {
            *path = change(path);
        }
    }
}

fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned())
}

#[derive(Default)]
pub(super) struct SavingJobs {
    restoring: Runner<PathBuf, Restored>,
    autosave: Slot<Snapshot, ()>,
    /// Its key is the open model, if there is one.
    recent_models: Runner<Option<String>, RecentModels>,
}

impl SavingJobs {
    pub fn follow_restoring(&mut self, state: &mut State, jobs: &Jobs) {
        let options = state.options.clone();
        let all_news =
            self.restoring.follow(jobs, Urgency::Files, state.wanted.workspace.clone(), move |path, reporter| {
                Restored::read(&path, &options, reporter)
            });
        for news in all_news {
            state.wanted.workspace = None;
            if let News::Done(restored) = news {
                state.replace_keeping_copy(true, |state| state.adopt_workspace(restored));
            }
        }
    }

    /// That of a workspace's model, while it opens.
    pub fn progress(&self) -> Option<&Progress> {
        self.restoring.progress()
    }

    pub fn follow_session(&mut self, state: &mut State, jobs: &Jobs) {
        let options = state.options.clone();
        let opened = state.setup().map(|setup| setup.model.checkpoint.address());
        let all_news = self.recent_models.follow(jobs, Urgency::Files, Some(opened), move |opened, _| {
            RecentModels::list(&options.library, options.session.as_deref(), opened)
        });
        for news in all_news {
            if let News::Done(models) = news {
                state.recent_models = models;
            }
        }

        // While another workspace opens, the copy that is on its way is still written.
        if let Some(session) = state.options.session.clone().filter(|_| state.wanted.workspace.is_none()) {
            let wanted = Some(state.autosave_snapshot()).filter(|snapshot| !snapshot.is_blank());
            self.autosave
                .follow(jobs, Urgency::Files, wanted, move |snapshot, reporter| session.autosave(&snapshot, reporter));
        }
    }
}
