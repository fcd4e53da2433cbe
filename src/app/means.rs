//! What masking does to a head, and the means that it needs for that.
//!
//! Means belong to a model, its decoding and a corpus, and masks outlive all three. So masks are kept without their
//! means, and only the current one is bound: after every change, to the means that are current then. While those are
//! awaited it has none, and nothing is asked or shown under it.

use std::sync::Arc;

use anyhow::Result;

use super::masks::PATCHING_REFUSED;
use super::{Jobs, News, Reporter, Runner, State, Urgency};
use crate::analysis::experiment::Experiment;
use crate::analysis::means;
use crate::analysis::run_context::{Progress, RunContext};
use crate::analysis::store::Store;
use crate::common::by_address::ByAddress;
use crate::data::corpus::{Corpus, CorpusSource};
use crate::engine::decode::Setup;
use crate::engine::heads::{Ablation, Edit, HeadId, HeadMask, Means};
use crate::engine::kernels::is_device_failure;

/// Going back to one of so many languages or corpora finds its means at once.
const MEANS_KEPT: usize = 4;

/// Everything that decides the means.
#[derive(Clone, PartialEq)]
struct MeansKey {
    setup: Setup,
    rows: Rows,
}

#[derive(Clone, PartialEq)]
enum Rows {
    OfOpenCorpus { corpus: ByAddress<Corpus>, source: Option<CorpusSource> },
    OfOwnCorpus(CorpusSource),
}

type Outcome = Result<Arc<Means>, String>;

#[derive(Default)]
pub(super) struct MeansResults {
    measuring: Runner<MeansKey, Outcome>,
    /// The newest is last.
    found: Vec<(MeansKey, Arc<Means>)>,
    /// Those of results that came with their corpus. They go first, since their own rows may not be at hand.
    brought: Option<Arc<Means>>,
    /// It is forgotten once no means are wanted, so that asking again tries again.
    failure: Option<(MeansKey, String)>,
}

/// Why means that are needed are not there.
pub enum MeansWait<'a> {
    Measuring(Option<&'a Progress>),
    Impossible(&'a str),
}

impl MeansKey {
    fn measure(&self, store: &Store, reporter: &Reporter<'_, Outcome>) -> Result<Arc<Means>> {
        let report = |progress| reporter.report(progress);
        let context = RunContext { setup: &self.setup, store, control: reporter, report: &report };
        match &self.rows {
            Rows::OfOpenCorpus { corpus, source } => means::of_open_corpus(context, corpus, source.as_ref()),
            Rows::OfOwnCorpus(source) => means::of_own_corpus(context, &means::read(source, &self.setup)?, source),
        }
    }
}

impl State {
    /// Those of the open model and corpus, once the switch, the mask or a feature has called for them and they are measured.
    pub fn means(&self) -> Option<&Arc<Means>> {
        let MeansResults { brought, found, .. } = &self.means_results;
        brought.as_ref().or_else(|| {
            let wanted = self.means_key()?;
            found.iter().find(|(key, _)| *key == wanted).map(|(_, means)| means)
        })
    }

    /// What a click or a sweep does to a head. `None` while means are awaited.
    pub fn ablation(&self) -> Option<Edit> {
        Some(self.bare_edit()).filter(|edit| !matches!(edit, Edit::Mean(None)))
    }

    /// What a head that is clicked, or typed bare, gets. Unlike [`State::ablation`], it may lack its means.
    pub fn bare_edit(&self) -> Edit {
        self.switch.edit(self.means())
    }

    /// The current mask, unless it awaits its means.
    pub fn ready_mask(&self) -> Option<&HeadMask> {
        Some(self.mask.get()).filter(|mask| !mask.lacks_means())
    }

    pub fn means_wait(&self) -> Option<MeansWait<'_>> {
        if self.model.is_none() || !self.lacks_means() {
            return None;
        }
        let has_no_rows = self.means_key().is_none() && self.wanted.corpus.is_none();
        Some(match &self.means_results.failure {
            Some((_, cause)) => MeansWait::Impossible(cause),
            None if has_no_rows => MeansWait::Impossible("they are measured on a corpus, and none is open"),
            None => MeansWait::Measuring(self.means_results.measuring.progress()),
        })
    }

    pub(super) fn set_ablation(&mut self, ablation: Ablation) {
        match ablation {
            Ablation::Patch => self.report(PATCHING_REFUSED.to_owned()),
            Ablation::Zero | Ablation::Mean => self.switch = ablation,
        }
    }

    /// Goes back to zeroing, and unmasks the heads that take their mean, in a step that can be undone.
    pub(super) fn give_up_means(&mut self) {
        self.switch = Ablation::Zero;
        self.features.iter_mut().for_each(|feature| feature.stop_awaiting_means());
        self.mask.set(self.mask.get().without(&heads_taking_means(self.mask.get())));
    }

    pub(super) fn follow_means(&mut self, jobs: &Jobs) {
        self.means_results.brought = self.means_of_opened_results().cloned();
        let lacking = self.means_key().filter(|_| self.lacks_means());
        self.means_results.failure.take_if(|(key, _)| Some(&*key) != lacking.as_ref());
        // A corpus that is on its way would replace these means at once.
        let wanted = lacking.filter(|_| self.wanted.corpus.is_none() && self.means_results.failure.is_none());
        let urgency = if self.options.works_ahead { Urgency::Rows } else { Urgency::Click };
        let options = self.options.clone();
        let results = &mut self.means_results;
        let all_news = results.measuring.follow(jobs, urgency, wanted.clone(), move |key, reporter| {
            match key.measure(&options.store, reporter) {
                // As after any job, the model then moves to the CPU.
                Err(error) if is_device_failure(&error) => Err(error),
                outcome => Ok(outcome.map_err(|error| format!("{error:#}"))),
            }
        });
        for news in all_news {
            match (wanted.clone(), news) {
                (Some(key), News::Done(Ok(means))) => results.keep(key, means),
                (Some(key), News::Done(Err(cause))) => results.failure = Some((key, cause)),
                (Some(key), News::Failed) => results.failure = Some((key, "their measuring failed".to_owned())),
                _ => {}
            }
        }
        self.mask.restate(self.mask.get().with_means(self.means()));
    }

    fn means_of_opened_results(&self) -> Option<&Arc<Means>> {
        let setup = self.setup()?;
        let open = self.corpus.as_ref().filter(|open| open.source.is_none())?;
        let is_of_open = |found: &&Experiment| Arc::ptr_eq(&found.corpus, &open.corpus) && found.run.is_of(setup);
        self.experiments().filter(is_of_open).find_map(Experiment::means)
    }

    fn lacks_means(&self) -> bool {
        let needs_means = self.switch == Ablation::Mean
            || !heads_taking_means(self.mask.get()).is_empty()
            || self.features.iter().any(|feature| feature.awaits_means());
        needs_means && self.means().is_none()
    }

    fn means_key(&self) -> Option<MeansKey> {
        // Means are taken over greedy translations, whatever the beam.
        let setup = Setup { beam: 1, length_penalty: 1.0, ..self.setup()?.clone() };
        let rows = match &self.mean_corpus {
            Some(source) => Rows::OfOwnCorpus(source.clone()),
            None => {
                let open = self.corpus.as_ref()?;
                Rows::OfOpenCorpus { corpus: ByAddress::of(&open.corpus), source: open.source.clone() }
            }
        };
        Some(MeansKey { setup, rows })
    }
}

impl MeansResults {
    fn keep(&mut self, key: MeansKey, means: Arc<Means>) {
        self.found.push((key, means));
        self.found.drain(..self.found.len().saturating_sub(MEANS_KEPT));
    }
}

fn heads_taking_means(mask: &HeadMask) -> Vec<HeadId> {
    mask.edits().filter(|(_, edit)| matches!(edit, Edit::Mean(_))).map(|(head, _)| head).collect()
}
