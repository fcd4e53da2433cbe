//! The long runs that the user has started, and the results that are open.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::changes::{Change, ChangesKey};
use super::request::{CurvesRequest, SearchRequest, SweepRequest};
use super::{ByColumn, Column, Pass, Purpose, Results, Studied, Study, TAB};
use crate::analysis::basis::Basis;
use crate::analysis::command_line::CommandLine;
use crate::analysis::experiment::Experiment;
use crate::analysis::run_context::Progress;
use crate::app::{
    Action, Colouring, Exportable, Feature, Jobs, MeasuredOn, ModelSource, News, Replaced, Restoring, Runner, Saved,
    Slot, Snapshot, State, Tab, Urgency, WantedResults,
};
use crate::common::by_address::ByAddress;
use crate::data::corpus::Corpus;
use crate::engine::checkpoint::{Hub, Library};
use crate::engine::heads::HeadMask;

/// Results are kept for this many models, decodings and corpora, so that going back finds them.
const KEPT: usize = 4;

#[derive(Default)]
pub struct Importance {
    /// The first is running.
    started: VecDeque<Started>,
    /// The newest is last.
    found: Vec<Arc<Studied>>,
    /// `found` as it was before the studies that have started.
    settled: Vec<Arc<Studied>>,
    running: Runner<Started, Arc<Studied>>,
    opening: Runner<WantedResults, OpenedResults>,
    changes: Slot<ChangesKey, Vec<Change>>,
}

/// A study with the basis that it had when the user started it.
#[derive(Clone, PartialEq)]
struct Started {
    study: Study,
    basis: Basis,
}

impl Started {
    /// Whether this is `study`, and would add to the results that are shown.
    fn is(&self, state: &State, study: Study) -> bool {
        self.study == study && state.has_masked(&self.basis.mask)
    }
}

struct OpenedResults {
    studied: Arc<Studied>,
    model: Option<ModelSource>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct SavedResults<R> {
    results: Vec<R>,
    /// Those of the results that are of the open corpus. They carry it.
    of_open_corpus: Option<usize>,
}

impl Saved for SavedResults<ByAddress<Studied>> {}

/// The sweep takes over the grid, by `preferred` if there is one.
pub fn start(study: Study, preferred: Option<Arc<dyn Colouring>>) -> Action {
    Action::new(move |state| {
        let is_sweep = state.table().is_some() && study == Study::Pass(Pass::Translations);
        if is_sweep && state.colouring().measured_on() != MeasuredOn::Sweep {
            let column = if state.has_references() { Column::Bleu } else { Column::Changed };
            state.chosen_colouring = preferred.unwrap_or(Arc::new(ByColumn(column)));
        }
        queue(study, state);
    })
}

pub fn cancel_studies() -> Action {
    Action::on(|importance: &mut Importance| importance.started.clear())
}

/// A study goes before those that are waiting, which take up their work afterwards.
pub fn queue(study: Study, state: &mut State) {
    let importance = state.feature::<Importance>();
    let Some(basis) = importance.basis(state).filter(|_| state.table().is_some()) else { return };
    let of_other_device = importance.studied(state).filter(|_| of_same_run(&importance.found, &basis).is_none());
    // A run that has started afresh will take the place of what is shown, and needs its own passes.
    let is_being_replaced = of_other_device.is_some() && !importance.is_idle();
    if !is_being_replaced && matches!(study, Study::Pass(pass) if importance.has_finished(state, pass)) {
        return;
    }
    let mut started = importance.started.clone();
    started.retain(|waiting| !waiting.is(state, study));
    if let Some(shown) = of_other_device {
        let [theirs, ours] = [&shown.experiment().run.device, basis.setup.model.backend.name()];
        state.inform(format!("The run starts afresh: its results so far are from {theirs}, and this is {ours}."));
    }
    started.push_front(Started { study, basis });
    state.feature_mut::<Importance>().started = started;
}

/// The results that a run can add to. Those of another device are shown, but their numbers may differ.
fn of_same_run<'a>(found: &'a [Arc<Studied>], basis: &Basis) -> Option<&'a Studied> {
    let wanted = basis.experiment();
    let is_same = |old: &Experiment| Arc::ptr_eq(&old.corpus, &wanted.corpus) && old.is_same(&wanted);
    found.iter().map(Arc::as_ref).rfind(|studied| is_same(studied.experiment()))
}

impl Importance {
    /// What is known of the open model and corpus. Results opened from a folder are shown without their model too.
    pub fn studied(&self, state: &State) -> Option<&Arc<Studied>> {
        self.found.iter().rfind(|studied| state.shows(studied.experiment()))
    }

    pub fn has_finished(&self, state: &State, pass: Pass) -> bool {
        self.studied(state).is_some_and(|studied| studied.results.sweep.is_finished(pass))
    }

    pub fn has_measured(&self, state: &State, column: Column) -> bool {
        self.studied(state).is_some_and(|studied| studied.summary.sentences(column) > 0)
    }

    /// Whether it has some of `column`, or that is on its way.
    pub fn expects(&self, state: &State, column: Column) -> bool {
        self.has_started(state, Study::Pass(column.pass())) || self.has_measured(state, column)
    }

    pub fn can_start(&self, state: &State, study: Study) -> bool {
        state.table().is_some() && !self.has_started(state, study)
    }

    /// Whether it is running or waiting.
    pub fn has_started(&self, state: &State, study: Study) -> bool {
        self.started.iter().any(|started| started.is(state, study))
    }

    pub fn is_idle(&self) -> bool {
        self.started.is_empty()
    }

    pub fn progress(&self) -> Option<&Progress> {
        self.running.progress()
    }

    /// Those of the pinned head, the most changed first. While a sweep runs they may lag behind it.
    pub fn changes(&self, state: &State) -> Option<&[Change]> {
        let latest = self.changes.latest(None)?;
        let is_of_sweep = std::ptr::eq(latest.key.studied.experiment(), self.studied(state)?.experiment());
        (is_of_sweep && Some(latest.key.head) == state.pinned).then_some(latest.value)
    }

    /// That of the results that are shown, or else the full model's.
    fn basis(&self, state: &State) -> Option<Basis> {
        let shown = self.studied(state).map(|studied| studied.experiment());
        let mut basis = state.basis(shown.map_or(HeadMask::NONE, |shown| &shown.base))?;
        if let Some(shown) = shown.filter(|shown| shown.tokenize != basis.experiment().tokenize) {
            basis.tokenize = Some(shown.tokenize);
        }
        Some(basis)
    }

    /// For the header, if the results that are shown were measured with any of the model's heads masked.
    pub fn baseline_note(&self, state: &State) -> Option<String> {
        let is_removed = |&head: &_| state.setup().is_some_and(|setup| setup.model.network.removed.contains(head));
        let masked: HeadMask = self.studied(state)?.experiment().base.iter().filter(|head| !is_removed(head)).collect();
        (!masked.is_empty()).then(|| format!("Measured with {masked} masked."))
    }

    /// The command that `write` gives for what the shown results are of. Without a model, it says why there is none.
    pub fn command_from(&self, state: &State, write: impl FnOnce(Basis) -> CommandLine) -> CommandLine {
        self.basis(state).map_or_else(|| CommandLine::new("", None, HeadMask::NONE), write)
    }

    fn keep(&mut self, studied: Arc<Studied>) {
        self.found.retain(|old| !std::ptr::eq(old.experiment(), studied.experiment()));
        self.found.drain(..self.found.len().saturating_sub(KEPT - 1));
        self.found.push(studied);
    }

    fn follow_studies(&mut self, state: &State, jobs: &Jobs) {
        let found = self.found.clone();
        let options = state.options.clone();
        let wanted = self.started.front().cloned();
        let all_news = self.running.follow(jobs, Urgency::Corpus, wanted, move |key, reporter| {
            let known = of_same_run(&found, &key.basis);
            key.study.run(key.basis, known, &options.store, reporter)
        });
        for news in all_news {
            match news {
                News::Partial(studied) => self.keep(studied),
                News::Done(studied) => {
                    self.keep(studied);
                    self.started.pop_front();
                }
                News::Failed => self.started.clear(),
            }
        }
        if self.is_idle() {
            self.settled.clone_from(&self.found);
        }
    }
}

impl OpenedResults {
    /// Also finds the results' model, if the user named none and it is on this machine.
    fn read(wanted: WantedResults, library: &Library) -> Result<Self> {
        let studied = Studied::summing_up(Results::open(&wanted.path)?);
        let run = &studied.experiment().run;
        let offline = Library { hub: Hub { is_offline: true, ..library.hub.clone() }, ..library.clone() };
        let is_here = || {
            let fingerprint = offline.find(&run.model, &|_| Ok(())).and_then(|found| found.fingerprint());
            fingerprint.is_ok_and(|found| found == run.fingerprint)
        };
        let model = wanted.model.or_else(|| is_here().then(|| ModelSource::named(&run.model)));
        Ok(Self { studied, model })
    }

    fn show(self, state: &mut State) {
        let Self { studied, model } = self;
        let keep = |state: &mut State| state.feature_mut::<Importance>().keep(studied.clone());
        state.adopt_results(studied.experiment(), model, keep);
        state.chosen_colouring = Arc::new(ByColumn(studied.summary.columns().next().unwrap_or(Column::Bleu)));
        state.tab = TAB;
    }
}

impl Feature for Importance {
    fn tab(&self) -> Option<Tab> {
        Some(TAB)
    }

    fn follow(&mut self, state: &State, jobs: &Jobs) -> Vec<Action> {
        self.follow_studies(state, jobs);

        let shown = self.studied(state).zip(state.pinned).filter(|_| state.tab == TAB);
        let changes_key = shown.map(|(studied, head)| ChangesKey { studied: ByAddress::of(studied), head });
        self.changes.follow(jobs, Urgency::View, changes_key, |key, _| Ok(key.changes()));

        let options = state.options.clone();
        let all_news = self.opening.follow(jobs, Urgency::Files, state.wanted.results.clone(), move |wanted, _| {
            OpenedResults::read(wanted, &options.library)
        });
        let as_action = |news| match news {
            News::Done(opened) => Action::new(|state| OpenedResults::show(opened, state)),
            _ => Action::new(|state| state.wanted.results = None),
        };
        all_news.into_iter().map(as_action).collect()
    }

    fn forget(&mut self, replaced: Replaced) {
        if replaced != Replaced::Sentence {
            self.started.clear();
        }
    }

    fn share_corpus(&mut self, opened: &Arc<Corpus>) {
        let is_copy =
            |own: &Arc<Corpus>| own.taken.is_empty() && !Arc::ptr_eq(own, opened) && own.pairs == opened.pairs;
        for studied in self.found.iter_mut().filter(|studied| is_copy(&studied.experiment().corpus)) {
            let mut results = studied.results.clone();
            Arc::make_mut(&mut results.sweep.experiment).corpus = opened.clone();
            *studied = Studied::new(results, studied.summary.clone());
        }
    }

    fn colourings(&self) -> Vec<Arc<dyn Colouring>> {
        Column::all().map(|column| Arc::new(ByColumn(column)) as _).collect()
    }

    fn exportable(&self, state: &State, mut found: Vec<Exportable>) -> Vec<Exportable> {
        let Some(studied) = self.studied(state) else { return found };
        let results = &studied.results;
        if let Some(curves) = results.curves.as_ref().filter(|curves| curves.is_finished) {
            let command = self.command_from(state, |basis| CurvesRequest::repeating(basis, Purpose::Pruning, curves));
            found.extend(Exportable::all(studied.curves_chart.clone(), &command));
        }
        if let Some(search) = results.search.as_ref().filter(|search| !search.is_partial) {
            let command = self.command_from(state, |basis| SearchRequest::repeating(basis, search));
            found.extend(Exportable::all(studied.search_table.clone(), &command));
        }
        let passes = Pass::ALL.into_iter().filter(|&pass| results.sweep.is_finished(pass)).collect();
        let command = self.command_from(state, |basis| SweepRequest { basis, passes, shard: None }.command());
        let options = state.grid_options;
        found.extend(Exportable::all(studied.findings().figures(options), &command.with_grid(options)));
        found
    }

    fn experiments(&self) -> Vec<&Experiment> {
        self.found.iter().map(|studied| studied.experiment()).collect()
    }

    fn save(&self, state: &State, snapshot: &mut Snapshot) {
        let found = if snapshot.is_autosave && !self.is_idle() { &self.settled } else { &self.found };
        let open = state.corpus.as_ref().map(|open| &open.corpus);
        let of_open_corpus =
            found.iter().position(|studied| open.is_some_and(|open| Arc::ptr_eq(open, &studied.experiment().corpus)));
        snapshot.is_corpus_carried |= of_open_corpus.is_some();
        snapshot.add_results(SavedResults { results: found.iter().map(ByAddress::of).collect(), of_open_corpus });
    }

    fn restore(&mut self, file: &mut Restoring<'_>) -> Result<()> {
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
