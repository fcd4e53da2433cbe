//! The second model, which the tabs that compare two share. [`crate::analysis::beside`] says how it follows the open one.

use super::{Action, Jobs, ModelSource, News, Runner, SavedModel, State, Tab, Urgency};
use crate::analysis::beside;
use crate::analysis::run_context::Progress;
use crate::engine::decode::Setup;

/// What a tab makes of a second model.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BesideUse {
    Ignored,
    Shown,
    /// The tab is in the row only while there is one.
    Needed,
}

#[derive(Default)]
pub(super) struct Beside {
    model: Option<SecondModel>,
    opening: Runner<ModelSource, Setup>,
    /// The tab that the user was taken from, and goes back to when the second model closes.
    left_tab: Option<Tab>,
}

struct SecondModel {
    loaded: Setup,
    /// There is none until a model is open.
    paired: Option<Paired>,
}

/// The second model as it follows one setup of the open model.
struct Paired {
    open: Setup,
    second: Result<Setup, String>,
    /// Why their translations cannot be compared.
    mismatch: Option<String>,
}

impl Paired {
    fn new(loaded: &Setup, open: &Setup) -> Self {
        let second = beside::following(loaded, open).map_err(|error| format!("{error:#}"));
        let mismatch = second.as_ref().ok().and_then(|second| beside::ensure_comparable(open, second).err());
        Self { open: open.clone(), second, mismatch: mismatch.map(|error| error.to_string()) }
    }

    fn is_of(&self, open: &Setup) -> bool {
        self.open == *open
            && self.open.stated_languages == open.stated_languages
            && self.open.shots_file == open.shots_file
    }
}

/// Opens a second model, or with `None` closes it. From a tab that ignores it, the window goes to one that needs it.
pub fn open_beside(source: Option<ModelSource>) -> Action {
    Action::new(|state| match source {
        Some(source) => {
            state.notice = None;
            state.wanted.beside = Some(source);
            state.go_to_comparison();
        }
        None => state.adopt_beside(None),
    })
}

impl State {
    /// The second model, made to work as the open one does. It is never masked.
    pub fn beside(&self) -> Option<&Setup> {
        self.paired()?.second.as_ref().ok()
    }

    /// The second model as it was opened, even if it cannot follow the open one.
    pub fn loaded_beside(&self) -> Option<&Setup> {
        self.beside.model.as_ref().map(|model| &model.loaded)
    }

    /// Why the second model's translations cannot be compared with the open one's.
    pub fn beside_obstacle(&self) -> Option<&str> {
        let Paired { second, mismatch, .. } = self.paired()?;
        second.as_ref().err().or(mismatch.as_ref()).map(String::as_str)
    }

    /// The open model's name and the second's, told apart, each with how it is masked.
    pub fn model_labels(&self) -> Option<[String; 2]> {
        Some(beside::labels([self.setup()?, self.beside()?], self.mask.get()))
    }

    /// How far the wanted second model has come.
    pub fn opening_beside(&self) -> Option<Progress> {
        let name = &self.wanted.beside.as_ref()?.name;
        Some(self.beside.opening.progress().cloned().unwrap_or_else(|| Progress::of_stage(format!("Opening {name}"))))
    }

    /// Whether a second model is open or on its way.
    pub(super) fn expects_beside(&self) -> bool {
        self.beside.model.is_some() || self.wanted.beside.is_some()
    }

    /// For a workspace file. One that is missing is saved again.
    pub(super) fn saved_beside(&self) -> Option<SavedModel> {
        let missing = || self.missing.beside.as_ref().map(|missing| missing.saved.clone());
        self.loaded_beside().map(SavedModel::of).or_else(missing)
    }

    pub(super) fn adopt_beside(&mut self, loaded: Option<Setup>) {
        self.beside.model = loaded.map(|loaded| SecondModel { loaded, paired: None });
        self.wanted.beside = None;
        self.missing.beside = None;
    }

    pub(super) fn follow_beside(&mut self, jobs: &Jobs) {
        self.follow_opening_beside(jobs);
        self.pair_beside();
        let tabs = self.tabs();
        if !tabs.contains(&self.tab) {
            self.tab = self.beside.left_tab.take().unwrap_or(tabs[0]);
        }
    }

    fn follow_opening_beside(&mut self, jobs: &Jobs) {
        let options = self.options.clone();
        // A workspace that is opening would replace it with its own.
        let wanted = self.wanted.beside.clone().filter(|_| self.wanted.workspace.is_none());
        let all_news = self
            .beside
            .opening
            .follow(jobs, Urgency::Files, wanted, move |source, reporter| source.open(&options.library, reporter));
        for news in all_news {
            match news {
                News::Done(loaded) => self.adopt_beside(Some(loaded)),
                _ => self.wanted.beside = None,
            }
        }
    }

    fn pair_beside(&mut self) {
        let (Some(open), Some(second)) = (&self.model, &mut self.beside.model) else { return };
        if second.paired.as_ref().is_some_and(|paired| paired.is_of(&open.setup)) {
            return;
        }
        let paired = second.paired.insert(Paired::new(&second.loaded, &open.setup));
        if let Some(cause) = paired.second.as_ref().err().cloned() {
            self.inform(format!("The second model is not shown: {cause}"));
        }
    }

    fn paired(&self) -> Option<&Paired> {
        let open = self.setup()?;
        self.beside.model.as_ref()?.paired.as_ref().filter(|paired| paired.is_of(open))
    }

    fn go_to_comparison(&mut self) {
        let with_use = |wanted| self.features.iter().filter(move |feature| feature.beside_use() == wanted);
        let is_ignored = with_use(BesideUse::Ignored).any(|feature| feature.tab() == Some(self.tab));
        let comparison = with_use(BesideUse::Needed).find_map(|feature| feature.tab());
        if let Some(tab) = comparison.filter(|_| is_ignored) {
            self.beside.left_tab = Some(std::mem::replace(&mut self.tab, tab));
        }
    }
}
