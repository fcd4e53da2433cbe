//! The gold links that are open in the window, and the heads' scores against them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::colouring::ErrorRates;
use super::figures;
use super::measure::Scores;
use super::request::AlignRequest;
use crate::app::{
    Action, Colouring, Exportable, Feature, Jobs, News, Replaced, Restoring, Runner, Saved, Slot, Snapshot, State,
    Urgency,
};
use crate::common::by_address::ByAddress;
use crate::data::corpus::{Corpus, CorpusSource};
use crate::data::links::{Gold, GoldSource};

#[derive(Default)]
pub struct Alignment {
    /// It is read again for each corpus, and dropped if it does not fit.
    chosen: Option<GoldSource>,
    reading: Runner<GoldKey, OpenGold>,
    open: Option<OpenGold>,
    scores: Slot<AlignRequest, Scores>,
}

#[derive(Clone, PartialEq)]
struct GoldKey {
    source: GoldSource,
    corpus: ByAddress<Corpus>,
    limit: Option<usize>,
}

struct OpenGold {
    gold: Arc<Gold>,
    /// Which it was checked against.
    corpus: ByAddress<Corpus>,
    /// Its file, in the form in which exports are kept from writing over it.
    file: CorpusSource,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Settings {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    gold_links: Option<GoldSource>,
}

impl Saved for Settings {
    fn change_paths(&mut self, change: &dyn Fn(&Path) -> PathBuf) {
        if let Some(gold) = &mut self.gold_links {
            gold.file = change(&gold.file);
        }
    }
}

/// Opens gold links for the open corpus and colours the grid by them, or closes them.
#[cfg(any(feature = "gui", feature = "internals"))]
pub fn open_gold(source: Option<GoldSource>) -> Action {
    Action::new(|state| {
        state.notice = None;
        if source.is_some() {
            state.chosen_colouring = Arc::new(ErrorRates);
        }
        let alignment = state.feature_mut::<Alignment>();
        alignment.open.take_if(|_| source.is_none());
        // The same file may have changed since it was read.
        alignment.reading = Runner::default();
        alignment.chosen = source;
    })
}

impl GoldKey {
    fn open(self) -> Result<OpenGold> {
        let gold = self.source.load(&self.corpus, self.limit).context("the gold links are not used")?;
        Ok(OpenGold { gold: Arc::new(gold), corpus: self.corpus, file: CorpusSource::files(&[self.source.file]) })
    }
}

impl Alignment {
    /// Those of the open corpus.
    pub fn gold(&self, state: &State) -> Option<&Arc<Gold>> {
        let corpus = ByAddress::of(&state.corpus.as_ref()?.corpus);
        self.open.as_ref().filter(|open| open.corpus == corpus).map(|open| &open.gold)
    }

    /// What there is so far of the current ones.
    pub fn scores(&self, state: &State) -> Option<&Scores> {
        self.scores.current(self.request(state))
    }

    /// The table of all error rates, once it is finished.
    pub fn figures(&self, state: &State) -> Vec<Exportable> {
        let finished = self.scores(state).filter(|scores| scores.is_finished());
        let Some((request, scores)) = self.request(state).zip(finished) else { return Vec::new() };
        Exportable::all([figures::table(&request, scores)], &request.command())
    }

    pub(super) fn request(&self, state: &State) -> Option<AlignRequest> {
        let gold = ByAddress::of(self.gold(state)?);
        Some(AlignRequest::against(state.basis_under(state.mask.get())?, Some(gold)))
    }

    fn follow_gold(&mut self, state: &State, jobs: &Jobs) {
        let limit = state.corpus_source().and_then(|source| source.limit);
        let corpus = state.corpus.as_ref().map(|open| ByAddress::of(&open.corpus));
        let wanted = self.chosen.clone().zip(corpus).map(|(source, corpus)| GoldKey { source, corpus, limit });
        for news in self.reading.follow(jobs, Urgency::Files, wanted, |key, _| key.open()) {
            match news {
                News::Done(open) | News::Partial(open) => self.open = Some(open),
                // A file that is away, as on another drive, stays in the workspace.
                News::Failed if self.open.is_none() && self.chosen.as_ref().is_some_and(|gold| !gold.file.exists()) => {
                }
                // A file that does not fit leaves open the one that does.
                News::Failed => self.chosen = self.gold(state).map(|gold| gold.source.clone()),
            }
        }
    }
}

impl Feature for Alignment {
    fn follow(&mut self, state: &State, jobs: &Jobs) -> Vec<Action> {
        self.follow_gold(state, jobs);
        let is_finished = self.scores(state).is_some_and(Scores::is_finished);
        let wanted = self.request(state).filter(|_| state.has_chosen(&ErrorRates) && !is_finished);
        self.scores.follow(jobs, Urgency::Corpus, wanted, |request, reporter| {
            request.run(reporter, |_, scores| {
                // The last block's come as the result, unless the run then fails.
                if !scores.is_finished() {
                    reporter.send(scores.clone());
                }
                Ok(())
            })
        });
        Vec::new()
    }

    fn forget(&mut self, replaced: Replaced) {
        if replaced == Replaced::Model {
            self.scores = Slot::default();
        }
    }

    fn colourings(&self) -> Vec<Arc<dyn Colouring>> {
        vec![Arc::new(ErrorRates)]
    }

    fn own_source(&self) -> Option<&CorpusSource> {
        self.open.as_ref().map(|open| &open.file)
    }

    fn save(&self, _: &State, snapshot: &mut Snapshot) {
        snapshot.add_settings(Settings { gold_links: self.chosen.clone() });
    }

    fn restore(&mut self, file: &mut Restoring<'_>) -> Result<()> {
        self.chosen = file.settings::<Settings>()?.gold_links;
        Ok(())
    }
}
