//! The Probes tab's words, and its probes as they are trained.

use std::convert::identity;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::TAB;
use super::figures::Sides;
use super::measure::{Probed, probed_heads};
use super::probe::Comparison;
use super::request::{Kept, ProbeRequest};
use super::settings::{ProbeSource, ProbeView};
use super::words::{ProbeData, ProbeTask, Words};
use crate::analysis::run_context::{Progress, RunContext};
use crate::app::{
    Action, BesideUse, Exportable, Feature, Jobs, News, Restoring, Runner, Saved, Slot, Snapshot, State, Tab, Urgency,
};
use crate::common::by_address::ByAddress;
use crate::engine::checkpoint::Library;
use crate::engine::decode::{Setup, Translator};
use crate::engine::heads::HeadMask;
use crate::engine::kernels::DeviceChoice;
use crate::plot::Figure;

/// Results are kept for this many models and masks. The store has the rest.
const KEPT_SIDES: usize = 12;

#[derive(Default)]
pub struct Probes {
    pub view: ProbeView,
    /// Once started, it trains whatever the view comes to show.
    pub is_started: bool,
    /// Until it is started again, not even quick training starts by itself.
    is_cancelled: bool,
    data: Slot<Words, Result<Arc<ProbeData>, String>>,
    /// Posts each side as it grows, and ends with `None`.
    training: Runner<ProbeRequest, Option<Arc<Probed>>>,
    kept: Kept,
    /// The kept sides as they were before the training that is under way.
    settled: Vec<Arc<Probed>>,
}

/// What the view asks for, and as much of it as is trained.
pub struct Shown<'a> {
    pub request: ProbeRequest,
    pub data: &'a Arc<ProbeData>,
    pub task: &'a ProbeTask,
    pub sides: Vec<Arc<Probed>>,
    pub is_finished: bool,
}

impl Shown<'_> {
    /// The view's figure first, and any table that goes with it.
    pub fn figures(&self) -> Vec<Figure> {
        let sides = Sides { data: self.data, all: &self.sides, choice: &self.request.choice };
        let figure = match self.request.only {
            None | Some(Comparison::Errors) => sides.confusion(self.task),
            Some(comparison) => sides.comparison(comparison),
        };
        let has_table = figure.is_some() && self.request.only == Some(Comparison::Poolings);
        figure.into_iter().chain(has_table.then(|| sides.by_pooling())).collect()
    }
}

pub fn view_probes(view: ProbeView) -> Action {
    Action::on(|probes: &mut Probes| {
        // A file that failed may have been mended since.
        if probes.data.latest(None).is_some_and(|data| data.value.is_err()) {
            probes.data = Slot::default();
        }
        probes.view = view;
    })
}

/// Starts or cancels the training.
pub fn set_started(is_started: bool) -> Action {
    Action::on(move |probes: &mut Probes| probes.set_started(is_started))
}

impl Probes {
    fn set_started(&mut self, is_started: bool) {
        self.is_started = is_started;
        self.is_cancelled = !is_started;
    }

    pub fn is_training(&self) -> bool {
        self.training.is_running()
    }

    pub fn progress(&self) -> Option<&Progress> {
        self.training.progress()
    }

    pub fn data(&self, state: &State) -> Option<&Result<Arc<ProbeData>, String>> {
        self.data.current(self.view.source.words(state))
    }

    pub fn shown(&self, state: &State) -> Option<Shown<'_>> {
        let data = self.data(state)?.as_ref().ok()?;
        // The chosen task if the data has it. Else grammatical case, as in the paper's figures, or the first.
        let chosen = self.view.task.as_ref().and_then(|task| data.task(task));
        let task = chosen.or(data.task("grammatical")).or(data.tasks.first())?;
        let request = self.view.request(state, &task.name)?;

        let known = |blank: Probed| match self.kept.find(&blank) {
            Some(saved) if saved.mask.lacks_means() => blank.with_trials_of(saved).into(),
            Some(kept) => kept.clone(),
            None => blank.into(),
        };
        let own = request.masks().into_iter().map(|mask| Probed::new(&request.setup, mask, request.effort));
        let mut sides: Vec<_> = own.map(known).collect();
        let count = sides.len() + request.beside.len();
        for name in &request.beside {
            let bundled = || self.kept.sides.iter().rfind(|side| side.run.model == *name && side.mask.is_empty());
            sides.extend(match second_at(state.beside(), name) {
                Some(second) => Some(known(Probed::new(second, HeadMask::default(), request.effort))),
                None => bundled().cloned(),
            });
        }
        let is_trained =
            |(place, side): (usize, &Arc<Probed>)| side.has(data, &request.wanted(data, side.encoder, place));
        let is_finished = sides.len() == count && sides.iter().enumerate().all(is_trained);
        Some(Shown { request, data, task, sides, is_finished })
    }

    fn follow_training(&mut self, state: &State, jobs: &Jobs) {
        let may_start_itself = state.tab == TAB && !self.is_cancelled;
        let shown = if self.is_started || may_start_itself { self.shown(state) } else { None };
        let shown = shown.filter(|shown| !shown.is_finished && (self.is_started || state.is_quick(shown.workload())));
        let data = shown.as_ref().map(|shown| shown.data.clone()).unwrap_or_default();
        // A click on a head that changes no state must not start the training over.
        let wanted = shown
            .map(|Shown { request, .. }| ProbeRequest { mask: probed_heads(&request.setup, &request.mask), ..request });
        if wanted.is_none() {
            // Out of view, it finishes what it has begun and starts nothing new.
            self.is_started &= state.tab == TAB;
            self.settled.clone_from(&self.kept.sides);
        }
        let options = state.options.clone();
        let kept = self.kept.clone();
        let second = state.beside().cloned();
        let all_news = self.training.follow(jobs, Urgency::Corpus, wanted, move |request, reporter| {
            let report = &|progress| reporter.report(progress);
            let context = RunContext { setup: &request.setup, store: &options.store, control: reporter, report };
            let beside = request.beside.iter().map(|name| match second_at(second.as_ref(), name) {
                Some(second) => Ok(second.clone()),
                None => open_bundled(&options.library, name),
            });
            request.run(context, &data, beside, Some(&kept), |side| reporter.send(Some(Arc::new(side.clone()))))?;
            Ok(None)
        });
        for news in all_news {
            match news {
                News::Partial(Some(side)) => {
                    let sides = &mut self.kept.sides;
                    sides.retain(|old| !old.is_same(&side));
                    sides.push(side);
                    sides.drain(..sides.len().saturating_sub(KEPT_SIDES));
                }
                News::Failed => self.set_started(false),
                _ => {}
            }
        }
    }
}

/// The window's second model, if it is the one that a request names so.
fn second_at<'a>(second: Option<&'a Setup>, address: &str) -> Option<&'a Setup> {
    second.filter(|second| second.model.checkpoint.address() == address)
}

fn open_bundled(library: &Library, name: &str) -> Result<Setup> {
    ensure!(library.bundled.iter().any(|model| model.name == name), "the model {name} is not bundled with this build");
    Ok(Setup::new(Translator::open(&library.find(name, &|_| Ok(()))?, DeviceChoice::Cpu)?))
}

impl Feature for Probes {
    fn tab(&self) -> Option<Tab> {
        Some(TAB)
    }

    fn beside_use(&self) -> BesideUse {
        BesideUse::Shown
    }

    fn follow(&mut self, state: &State, jobs: &Jobs) -> Vec<Action> {
        let unread = self.view.source.words(state).filter(|_| state.tab == TAB && self.data(state).is_none());
        let options = state.options.clone();
        self.data.follow(jobs, Urgency::Files, unread, move |words, reporter| {
            Ok(words.read(&options.library, reporter, identity).map(Arc::new).map_err(|error| format!("{error:#}")))
        });
        self.follow_training(state, jobs);
        Vec::new()
    }

    fn exportable(&self, state: &State, grid: Vec<Exportable>) -> Vec<Exportable> {
        let Some(shown) = self.shown(state).filter(|shown| shown.is_finished) else { return grid };
        [Exportable::all(shown.figures(), &shown.request.command()), grid].concat()
    }

    fn save(&self, _: &State, snapshot: &mut Snapshot) {
        let sides = if snapshot.is_autosave && self.training.is_running() { &self.settled } else { &self.kept.sides };
        snapshot.add_settings(Settings { probes: Some(self.view.clone()) });
        snapshot.add_results(SavedResults { probes: sides.iter().map(ByAddress::of).collect() });
    }

    fn restore(&mut self, file: &mut Restoring<'_>) -> Result<()> {
        if let Some(view) = file.settings::<Settings>()?.probes {
            self.view = view;
        }
        self.kept.sides = file.results::<SavedResults<Arc<Probed>>>()?.probes;
        Ok(())
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Settings {
    probes: Option<ProbeView>,
}

impl Saved for Settings {
    fn change_paths(&mut self, change: &dyn Fn(&Path) -> PathBuf) {
        let source = self.probes.as_mut().map(|view| &mut view.source);
        if let Some(ProbeSource::Treebank(path) | ProbeSource::Senses(path)) = source {
            *path = change(path);
        }
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct SavedResults<P> {
    #[serde(default = "Vec::new")]
    probes: Vec<P>,
}

impl Saved for SavedResults<ByAddress<Probed>> {}
