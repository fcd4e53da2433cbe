//! The results that are open, and what the window asks about them.

mod files;
mod runs;

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::Result;

use super::changes::{Change, ChangesKey};
use super::comparison::ComparisonKey;
use super::errand::Unasked;
use super::figures::Rankings;
use super::marked_curves::MarkedCurvesKey;
use super::request::{CurvesRequest, SearchRequest, SweepRequest};
use super::{ByColumn, Column, Pass, Purpose, Studied, Study, TAB};
use crate::analysis::basis::Basis;
use crate::analysis::command_line::CommandLine;
use crate::analysis::experiment::Experiment;
use crate::analysis::run_context::Progress;
use crate::app::{
    Action, Colouring, Exportable, Feature, Jobs, News, Replaced, Restoring, Runner, Slot, Snapshot, State, Tab,
    Urgency, WantedResults,
};
use crate::common::by_address::ByAddress;
use crate::data::corpus::Corpus;
use crate::engine::heads::{Edit, HeadMask};
use crate::plot::Figure;
use files::OpenedResults;
use runs::{Awaiting, Started, can_run, of_same_run};
pub use runs::{cancel_studies, compare_ablations, queue, start};

/// Results are kept for this many models, decodings, corpora and ablations, so that going back finds them.
const KEPT: usize = 6;

#[derive(Default)]
pub struct Importance {
    /// The first is running.
    started: VecDeque<Started>,
    /// These start once the means are measured.
    awaiting_means: Vec<Awaiting>,
    pub(super) unasked: Unasked,
    /// The newest is last.
    found: Vec<Arc<Studied>>,
    /// `found` as it was before the studies that have started.
    settled: Vec<Arc<Studied>>,
    running: Runner<Started, Arc<Studied>>,
    opening: Runner<WantedResults, OpenedResults>,
    changes: Slot<ChangesKey, Vec<Change>>,
    comparison: Slot<ComparisonKey, Vec<Arc<Figure>>>,
    marked_curves: Slot<MarkedCurvesKey, Option<Arc<Figure>>>,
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
        let is_shortlisted = column.pass() == Pass::Translations && self.is_finding_top(state);
        is_shortlisted || self.has_started(state, Study::Pass(column.pass())) || self.has_measured(state, column)
    }

    /// Whether it has some translations under every head, or those are on their way.
    pub fn expects_all_heads(&self, state: &State) -> bool {
        let has_some = self.studied(state).is_some_and(|studied| studied.results.sweep.done(Pass::Translations) > 0);
        has_some || self.has_started(state, Study::Pass(Pass::Translations))
    }

    pub(super) fn is_finding_top(&self, state: &State) -> bool {
        let is_awaiting = self.awaiting_means.iter().any(|awaiting| matches!(awaiting, Awaiting::Study(Study::Top(_))));
        let is_top = |started: &Started| matches!(started.study, Study::Top(_)) && started.is(state, started.study);
        is_awaiting || self.started.iter().any(is_top)
    }

    /// The command that gives these passes of the sweep as they are shown.
    pub(super) fn sweep_command(&self, state: &State, passes: Vec<Pass>) -> CommandLine {
        let top = self.studied(state).and_then(|studied| Some(studied.results.sweep.shortlist()?.top));
        self.command_from(state, |basis| SweepRequest { basis, passes, top, shard: None }.command())
    }

    pub fn can_start(&self, state: &State, study: Study) -> bool {
        can_run(state) && !self.has_started(state, study)
    }

    /// Whether it is running or waiting.
    pub fn has_started(&self, state: &State, study: Study) -> bool {
        let is_awaiting = self.awaiting_means.contains(&Awaiting::Study(study));
        is_awaiting || self.started.iter().any(|started| started.is(state, study))
    }

    /// Whether `pass` is running or waiting under the ablation that the switch does not say, or it is all that is missing.
    pub(super) fn is_comparing(&self, state: &State, pass: Pass) -> bool {
        let is_awaiting = self.awaiting_means.contains(&Awaiting::Comparison(pass));
        let is_of_other = |started: &Started| started.study == Study::Pass(pass) && !started.is(state, started.study);
        let is_last_missing = self.has_started(state, Study::Pass(pass)) && self.comparison_key(state).is_some();
        is_awaiting || is_last_missing || self.started.iter().any(is_of_other)
    }

    /// Whether `pass` is finished by zeroing and under the current means.
    pub(super) fn has_compared(&self, state: &State, pass: Pass) -> bool {
        let Some(ComparisonKey { by_zeroing, by_means }) = self.comparison_key(state) else { return false };
        by_zeroing.results.sweep.is_finished(pass) && by_means.results.sweep.is_finished(pass)
    }

    /// Whether a run would add to the results that are shown, and not start afresh.
    pub(super) fn can_add_to_shown(&self, state: &State) -> bool {
        self.basis(state).is_some_and(|basis| of_same_run(&self.found, &basis).is_some())
    }

    /// Whether so many more results would push out none that are kept.
    pub(super) fn has_room_for(&self, more: usize) -> bool {
        self.found.len() + more <= KEPT
    }

    /// The ranking by zeroing against that by the current means, once both have `column`.
    pub fn comparison(&self, state: &State, column: Column) -> Option<&Arc<Figure>> {
        let latest = self.comparison.latest(None)?;
        let is_current = latest.key.is_of_same_sweeps(&self.comparison_key(state)?);
        latest.value.iter().find(|figure| is_current && figure.name == Rankings::figure_name(column))
    }

    /// With the current mask marked, as soon as that is drawn.
    pub fn curves_chart(&self, state: &State) -> Option<&Arc<Figure>> {
        let marked = self.marked_curves.current(self.marked_curves_key(state)).and_then(Option::as_ref);
        marked.or(self.studied(state)?.curves_chart.as_ref())
    }

    fn marked_curves_key(&self, state: &State) -> Option<MarkedCurvesKey> {
        MarkedCurvesKey::new(self.studied(state)?, state)
    }

    fn comparison_key(&self, state: &State) -> Option<ComparisonKey> {
        let shown = self.studied(state)?.experiment();
        let means = shown.ablation.means().or(state.means())?;
        let under = |ablation: Edit| {
            let is_wanted = |other: &Experiment| other.ablation == ablation && other.has_same_baseline(shown);
            self.found.iter().rfind(|studied| is_wanted(studied.experiment())).map(ByAddress::of)
        };
        Some(ComparisonKey { by_zeroing: under(Edit::Zero)?, by_means: under(Edit::Mean(Some(means.clone())))? })
    }

    fn exportable_comparison(&self, state: &State, column: Column) -> Option<Vec<Exportable>> {
        let figure = self.comparison(state, column)?.clone();
        let ablation = self.comparison_key(state)?.by_means.experiment().ablation.clone();
        let command = self.command_from(state, |basis| {
            let basis = Basis { ablation, ..basis };
            SweepRequest::whole(basis, vec![column.pass()]).command_against_zeroing()
        });
        Some(Vec::from_iter(Exportable::all([figure], &command)))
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
        let base = &self.studied(state)?.experiment().base;
        let masked = base.without(&Vec::from_iter(base.iter().filter(is_removed)));
        let verb = if masked.only_zeroes() { " masked" } else { "" };
        (!masked.is_empty()).then(|| format!("Measured with {masked}{verb}."))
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
        self.comparison.follow(jobs, Urgency::View, self.comparison_key(state), |key, _| Ok(key.figures()));
        self.marked_curves.follow(jobs, Urgency::View, self.marked_curves_key(state), |key, _| Ok(key.figure()));

        let options = state.options.clone();
        let all_news = self.opening.follow(jobs, Urgency::Files, state.wanted.results.clone(), move |wanted, _| {
            OpenedResults::read(wanted, &options.library)
        });
        let as_action = |news| match news {
            News::Done(opened) => Action::new(|state| OpenedResults::show(opened, state)),
            _ => Action::new(|state| state.wanted.results = None),
        };
        all_news.into_iter().map(as_action).chain(self.follow_means(state)).collect()
    }

    fn forget(&mut self, replaced: Replaced) {
        if replaced != Replaced::Sentence {
            self.cancel();
            self.unasked = Unasked::default();
        }
    }

    fn awaits_means(&self) -> bool {
        !self.awaiting_means.is_empty()
    }

    fn stop_awaiting_means(&mut self) {
        self.unasked.is_stopped |= self.awaits_means();
        self.awaiting_means.clear();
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
            let is_marked = results.search.is_some() || self.marked_curves_key(state).is_some();
            let command = command.lacking(is_marked, "It draws the curves alone, without the marks.");
            found.extend(Exportable::all(self.curves_chart(state).cloned(), &command));
        }
        if let Some(search) = results.search.as_ref().filter(|search| !search.is_partial) {
            let command = self.command_from(state, |basis| SearchRequest::repeating(basis, search));
            found.extend(Exportable::all(studied.search_table.clone(), &command));
        }
        let passes = Pass::ALL.into_iter().filter(|&pass| results.sweep.is_final(pass)).collect();
        let command = self.sweep_command(state, passes);
        let options = state.grid_options;
        found.extend(Exportable::all(studied.findings().figures(options), &command.with_grid(options)));
        found.extend(Rankings::COLUMNS.into_iter().filter_map(|by| self.exportable_comparison(state, by)).flatten());
        found
    }

    fn experiments(&self) -> Vec<&Experiment> {
        self.found.iter().map(|studied| studied.experiment()).collect()
    }

    fn save(&self, state: &State, snapshot: &mut Snapshot) {
        self.save_results(state, snapshot);
    }

    fn restore(&mut self, file: &mut Restoring<'_>) -> Result<()> {
        self.restore_results(file)
    }
}
