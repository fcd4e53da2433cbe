//! The long runs that the user has started: their order, their wait for the means, and their news.

use std::sync::Arc;

use super::Importance;
use crate::analysis::basis::Basis;
use crate::analysis::experiment::Experiment;
use crate::app::{Action, Colouring, Jobs, MeasuredOn, News, State, Urgency};
use crate::engine::heads::Edit;
use crate::features::importance::colouring::{is_coloured_by_main_column, main_column};
use crate::features::importance::{ByColumn, Pass, Studied, Study, TAB};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Awaiting {
    Study(Study),
    /// The pass under both ablations.
    Comparison(Pass),
}

/// A study with the basis that it had when the user started it.
#[derive(Clone, PartialEq)]
pub(super) struct Started {
    pub study: Study,
    basis: Basis,
}

impl Started {
    /// Whether this is `study`, and would add to the results that are shown.
    pub fn is(&self, state: &State, study: Study) -> bool {
        self.study == study && state.has_masked(&self.basis.mask) && self.basis.ablation == state.bare_edit()
    }
}

/// The sweep takes over the grid, by `preferred` if there is one.
pub fn start(study: Study, preferred: Option<Arc<dyn Colouring>>) -> Action {
    Action::new(move |state| {
        let is_sweep = can_run(state) && matches!(study, Study::Pass(Pass::Translations) | Study::Top(_));
        if is_sweep && state.colouring().measured_on() != MeasuredOn::Sweep {
            let colouring = preferred.unwrap_or(Arc::new(ByColumn(main_column(state))));
            match state.tab == TAB && state.can_lend_grid() {
                true => state.lend_grid(colouring, is_coloured_by_main_column),
                false => state.chosen_colouring = colouring,
            }
        }
        queue(study, state);
    })
}

pub fn cancel_studies() -> Action {
    Action::on(|importance: &mut Importance| {
        importance.cancel();
        importance.unasked.is_stopped = true;
    })
}

/// Runs `pass` by zeroing and under means, whatever the switch says.
pub fn compare_ablations(pass: Pass) -> Action {
    Action::new(move |state| {
        if !can_run(state) {
            return;
        }
        let basis = state.feature::<Importance>().basis(state);
        let Some((basis, means)) = basis.zip(state.means().cloned()) else {
            return state.feature_mut::<Importance>().await_means(Awaiting::Comparison(pass));
        };
        let other = if basis.ablation.is_zero() { Edit::Mean(Some(means)) } else { Edit::Zero };
        // The switch's ablation goes first, since the grid shows it.
        for basis in [Basis { ablation: other, ..basis.clone() }, basis] {
            state.feature_mut::<Importance>().put_first(Started { study: Study::Pass(pass), basis });
        }
    })
}

pub(super) fn can_run(state: &State) -> bool {
    state.model.is_some() && state.corpus.is_some()
}

/// A study goes before those that are waiting, which take up their work afterwards.
pub fn queue(study: Study, state: &mut State) {
    if can_run(state) && state.ablation().is_none() {
        return state.feature_mut::<Importance>().await_means(Awaiting::Study(study));
    }
    let importance = state.feature::<Importance>();
    let Some(basis) = importance.basis(state) else { return };
    let of_other_device = importance.studied(state).filter(|_| of_same_run(&importance.found, &basis).is_none());
    // A run that has started afresh will take the place of what is shown, and needs its own passes.
    let is_being_replaced = of_other_device.is_some() && !importance.is_idle();
    if !is_being_replaced && matches!(study, Study::Pass(pass) if importance.has_finished(state, pass)) {
        return;
    }
    let mut started = importance.started.clone();
    started.retain(|waiting| !waiting.is(state, study));
    if let Study::Top(_) = study {
        // One that waited would replace this one's shortlist.
        started.retain(|waiting| !matches!(waiting.study, Study::Top(_)) || waiting.basis != basis);
    }
    if let Some(shown) = of_other_device {
        let [theirs, ours] = [&shown.experiment().run.device, basis.setup.model.backend.name()];
        state.inform(format!("The run starts afresh: its results so far are from {theirs}, and this is {ours}."));
    }
    started.push_front(Started { study, basis });
    state.feature_mut::<Importance>().started = started;
}

/// The results that a run can add to. Those of another device are shown, but their numbers may differ.
pub(super) fn of_same_run<'a>(found: &'a [Arc<Studied>], basis: &Basis) -> Option<&'a Studied> {
    let wanted = basis.experiment();
    let is_same = |old: &Experiment| Arc::ptr_eq(&old.corpus, &wanted.corpus) && old.is_same(&wanted);
    found.iter().map(Arc::as_ref).rfind(|studied| is_same(studied.experiment()))
}

impl Importance {
    pub(super) fn cancel(&mut self) {
        self.started.clear();
        self.awaiting_means.clear();
    }

    fn put_first(&mut self, started: Started) {
        self.started.retain(|waiting| *waiting != started);
        self.started.push_front(started);
    }

    fn await_means(&mut self, awaiting: Awaiting) {
        self.awaiting_means.retain(|&earlier| earlier != awaiting);
        self.awaiting_means.push(awaiting);
    }

    /// Starts what has waited for the means, once they are there.
    pub(super) fn follow_means(&mut self, state: &State) -> Vec<Action> {
        // A study that was asked for under means must not run under zeroing.
        let is_zeroing = state.bare_edit().is_zero();
        self.awaiting_means.retain(|awaiting| !(is_zeroing && matches!(awaiting, Awaiting::Study(_))));
        if state.means().is_none() {
            return Vec::new();
        }
        let resume = |awaiting| match awaiting {
            Awaiting::Study(study) => Action::new(move |state| queue(study, state)),
            Awaiting::Comparison(pass) => compare_ablations(pass),
        };
        self.awaiting_means.drain(..).map(resume).collect()
    }

    pub(super) fn follow_studies(&mut self, state: &State, jobs: &Jobs) {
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
                News::Failed => {
                    self.started.clear();
                    self.unasked.is_stopped = true;
                }
            }
        }
        if self.is_idle() {
            self.settled.clone_from(&self.found);
        }
    }
}
