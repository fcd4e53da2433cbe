//! The long runs over the corpus, and what they have found.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::worker::{Job, Reporter};
use super::{Event, State};
use crate::analysis::experiment::Experiment;
use crate::analysis::run_context::{Progress, RunContext};
use crate::analysis::store::Store;
use crate::data::corpus::Corpus;
use crate::data::metrics::bootstrap::RESAMPLES;
use crate::engine::decode::Setup;
use crate::engine::heads::HeadMask;
use crate::features::importance::figures::Findings;
use crate::features::importance::pruning_figures as pruning;
use crate::features::importance::{Curves, Pass, Results, Search, Split, Summary, Sweep, default_counts};
use crate::features::linguistics::paper_counts;
use crate::plot::Figure;

/// While a pass runs, its intervals come from this few resamples,
const LIVE_RESAMPLES: usize = 1000;
/// and it works this many times as long as it sums up.
const WORK_PER_SUMMARY: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Task {
    Pass(Pass),
    Curves {
        same_split: bool,
    },
    /// The shorter ones of the linguistic analysis.
    CategoryCurves {
        same_split: bool,
    },
    Search {
        budget: f64,
    },
}

/// Results with their sums and charts, which are made once, off the UI thread.
pub struct Studied {
    pub results: Results,
    pub summary: Summary,
    pub layer_charts: [Option<Arc<Figure>>; 2],
    pub gradient_chart: Option<Arc<Figure>>,
    pub curves_chart: Option<Arc<Figure>>,
    pub search_table: Option<Arc<Figure>>,
}

impl Studied {
    pub(super) fn new(results: Results, summary: Summary) -> Arc<Self> {
        let (findings, experiment) = (Findings { sweep: &results.sweep, summary: &summary }, &results.sweep.experiment);
        Arc::new(Self {
            layer_charts: [findings.layer_sums(), findings.layer_extremes()].map(|chart| chart.map(Arc::new)),
            gradient_chart: findings.gradient_scatter().map(Arc::new),
            curves_chart: results.curves.as_ref().map(|curves| pruning::curves(experiment, curves).into()),
            search_table: results.search.as_ref().map(|search| pruning::search(experiment, search).into()),
            results,
            summary,
        })
    }

    pub fn findings(&self) -> Findings<'_> {
        Findings { sweep: &self.results.sweep, summary: &self.summary }
    }

    pub fn experiment(&self) -> &Experiment {
        &self.results.sweep.experiment
    }
}

#[derive(Default)]
pub struct Study {
    /// The first is running.
    pub tasks: VecDeque<Task>,
    pub progress: Option<Progress>,
    /// For earlier settings too, so that going back finds them. The newest is last.
    pub(super) found: Vec<Arc<Studied>>,
}

impl Study {
    const KEPT: usize = 4;

    /// A task goes before those that are waiting, which take up their work afterwards.
    pub(super) fn start(&mut self, task: Task) {
        self.tasks.retain(|waiting| *waiting != task);
        self.tasks.push_front(task);
    }

    pub(super) fn keep(&mut self, studied: Arc<Studied>) {
        self.found.retain(|old| !Arc::ptr_eq(&old.results.sweep.experiment, &studied.results.sweep.experiment));
        self.found.drain(..self.found.len().saturating_sub(Self::KEPT - 1));
        self.found.push(studied);
    }
}

impl State {
    /// What is known of the open model and corpus. Results opened from a folder are shown without their model too.
    pub fn studied(&self) -> Option<&Arc<Studied>> {
        let is_current = |studied: &&Arc<Studied>| {
            let Experiment { run, corpus, .. } = studied.experiment();
            self.corpus.as_ref().is_some_and(|open| Arc::ptr_eq(&open.corpus, corpus))
                && self.setup().is_none_or(|setup| run.is_of(setup))
        };
        self.study.found.iter().rfind(is_current)
    }

    pub fn can_start(&self, task: Task) -> bool {
        self.table().is_some() && !self.study.tasks.contains(&task)
    }

    pub(super) fn task_job(&self, task: Task, setup: Setup, corpus: Arc<Corpus>, store: Store) -> Job {
        let (known, tokenize) = (self.studied().cloned(), self.tokenize);
        Box::new(move |reporter| {
            let (results, summary) = match known {
                Some(known) => (known.results.clone(), known.summary.clone()),
                None => (
                    Results::new(Sweep::new(Experiment::new(&setup, &corpus, HeadMask::NONE, tokenize))),
                    Summary::default(),
                ),
            };
            let report = |progress| reporter.send(Event::Progressed(progress));
            run(
                task,
                RunContext { setup: &setup, store: &store, control: reporter, report: &report },
                results,
                summary,
                reporter,
            )
        })
    }
}

fn run(
    task: Task,
    context: RunContext<'_>,
    mut results: Results,
    mut summary: Summary,
    reporter: &Reporter,
) -> Result<()> {
    let experiment = results.sweep.experiment.clone();
    let send =
        |results: Results, summary: &Summary| reporter.send(Event::Studied(Studied::new(results, summary.clone())));
    match task {
        Task::Pass(pass) => {
            let (before, mut due) = (results.clone(), Instant::now());
            results.sweep.extend(context, pass, &experiment.all_rows(), |sweep| {
                let started = Instant::now();
                // A finished sweep is never shown with the rough intervals.
                if started >= due && !sweep.is_finished(pass) {
                    summary.update(sweep, pass, LIVE_RESAMPLES);
                    send(before.with_sweep(sweep), &summary);
                    due = Instant::now()
                        + Duration::max(started.elapsed() * WORK_PER_SUMMARY, Duration::from_millis(100));
                }
            })?;
            summary.update(&results.sweep, pass, RESAMPLES);
        }
        Task::Search { budget } => {
            let show = |search: &Search| {
                let mut so_far = results.clone();
                so_far.search = Some(search.clone());
                send(so_far, &summary);
            };
            results.search = Some(Search::run(context, &experiment, None, budget, show)?);
        }
        Task::Curves { same_split } | Task::CategoryCurves { same_split } => {
            let split = Split::of(&experiment, same_split)?;
            let ranking = split.rank(context, &mut results.sweep)?.1;
            summary.update(&results.sweep, Pass::Translations, RESAMPLES);
            send(results.clone(), &summary);
            let by_category = matches!(task, Task::CategoryCurves { .. });
            let counts = if by_category { paper_counts } else { default_counts }(ranking.0.len());
            let with = |curves: Curves| {
                let mut results = results.clone();
                *(if by_category { &mut results.category_curves } else { &mut results.curves }) = Some(curves);
                results
            };
            let unscored = Curves::new(&experiment, &split, &ranking, &counts)?;
            results =
                with(unscored.measure(context, &experiment, &split, by_category, |curves| {
                    send(with(curves.clone()), &summary)
                })?);
        }
    }
    send(results, &summary);
    reporter.send(Event::TaskDone);
    Ok(())
}
