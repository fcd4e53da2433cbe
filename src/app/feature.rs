//! What a feature implements to have state, jobs and figures of its own. `docs/architecture.md` shows how to add one.

use std::any::{Any, type_name};
use std::sync::Arc;

use anyhow::Result;

use super::{Action, BesideUse, Colouring, Exportable, Jobs, Restoring, Snapshot, State};
use crate::analysis::experiment::Experiment;
use crate::data::corpus::{Corpus, CorpusSource};

/// A tab, by the name that the window shows and that workspaces store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tab(pub &'static str);

/// What a change of the shared state has just done away with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Replaced {
    Model,
    /// The corpus's translations, by another model, decoding or corpus.
    Translations,
    /// The open sentence, by a row of the corpus.
    Sentence,
}

/// A feature's own state.
pub trait Feature: Any + Send {
    fn tab(&self) -> Option<Tab> {
        None
    }

    /// The tabs that were merged into its own. Flags and older workspaces still name them.
    fn other_tab_names(&self) -> &'static [&'static str] {
        &[]
    }

    /// Its tab, if that goes by `name` in any case of letters.
    fn tab_named(&self, name: &str) -> Option<Tab> {
        let is_meant = |known: &&str| known.eq_ignore_ascii_case(name);
        self.tab().filter(|Tab(own)| is_meant(own) || self.other_tab_names().iter().any(is_meant))
    }

    /// What its tab makes of [`State::beside`].
    fn beside_use(&self) -> BesideUse {
        BesideUse::Ignored
    }

    /// Whether a row that is opened from its tab is shown there, so that the window need not go to the first tab.
    fn shows_sentence(&self) -> bool {
        false
    }

    /// Tells each of its slots which key is wanted. This is called after every change, so it must be quick.
    /// The feature is taken out of `state` for the call: it must use `self`, and return actions to change shared state.
    fn follow(&mut self, _state: &State, _jobs: &Jobs) -> Vec<Action> {
        Vec::new()
    }

    fn forget(&mut self, _replaced: Replaced) {}

    /// Whether it has work that needs [`State::means`], which are then measured whatever the switch says.
    fn awaits_means(&self) -> bool {
        false
    }

    /// The user has cancelled their measuring.
    fn stop_awaiting_means(&mut self) {}

    /// Results that were read from a file carry a copy of their corpus, which they give up if this is the same.
    fn share_corpus(&mut self, _opened: &Arc<Corpus>) {}

    /// What it can colour the grid by.
    fn colourings(&self) -> Vec<Arc<dyn Colouring>> {
        Vec::new()
    }

    /// The finished figures of its tab with the `grid`, the likeliest to be wanted first.
    fn exportable(&self, _state: &State, grid: Vec<Exportable>) -> Vec<Exportable> {
        grid
    }

    /// What its results over a corpus are of, the newest last. They stand in for a model that is not open.
    fn experiments(&self) -> Vec<&Experiment> {
        Vec::new()
    }

    /// Where it reads rows of its own. No export may write over those files.
    fn own_source(&self) -> Option<&CorpusSource> {
        None
    }

    /// Adds its part of the workspace file.
    fn save(&self, _state: &State, _snapshot: &mut Snapshot) {}

    /// Reads that part into a new feature, off the window's thread.
    fn restore(&mut self, _file: &mut Restoring<'_>) -> Result<()> {
        Ok(())
    }
}

pub type NewFeature = fn() -> Box<dyn Feature>;

/// Holds the place of a feature during its [`Feature::follow`].
struct Away;

impl Feature for Away {}

impl State {
    pub fn feature<F: Feature>(&self) -> &F {
        let found = self.features.iter().find_map(|feature| (&**feature as &dyn Any).downcast_ref());
        found.unwrap_or_else(|| panic!("{} is not registered, or looks itself up in `follow`", type_name::<F>()))
    }

    pub fn feature_mut<F: Feature>(&mut self) -> &mut F {
        let found = self.features.iter_mut().find_map(|feature| (&mut **feature as &mut dyn Any).downcast_mut());
        found.unwrap_or_else(|| panic!("{} is not registered", type_name::<F>()))
    }

    /// Those that are in the row now.
    pub fn tabs(&self) -> Vec<Tab> {
        let has_use = |feature: &dyn Feature| feature.beside_use() != BesideUse::Needed || self.expects_beside();
        self.features.iter().filter(|feature| has_use(feature.as_ref())).filter_map(|feature| feature.tab()).collect()
    }

    pub(super) fn show_sentence(&mut self) {
        if !self.features.iter().any(|feature| feature.tab() == Some(self.tab) && feature.shows_sentence()) {
            self.tab = self.tabs()[0];
        }
    }

    pub(super) fn follow_features(&mut self, jobs: &Jobs) -> Vec<Action> {
        let mut actions = Vec::new();
        for place in 0..self.features.len() {
            let mut feature = std::mem::replace(&mut self.features[place], Box::new(Away));
            actions.extend(feature.follow(self, jobs));
            self.features[place] = feature;
        }
        actions
    }

    pub(super) fn tell_features(&mut self, replaced: Replaced) {
        self.forget_tours_head();
        for feature in &mut self.features {
            feature.forget(replaced);
        }
    }
}
