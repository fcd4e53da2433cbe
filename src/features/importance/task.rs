//! The long runs over the corpus, and what they have found.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Serialize, Serializer};

use super::figures::Findings;
use super::{
    Curves, Pass, Results, Search, Split, Summary, Sweep, default_counts, paper_counts, pruning_figures as pruning,
};
use crate::analysis::basis::Basis;
use crate::analysis::experiment::Experiment;
use crate::analysis::run_context::RunContext;
use crate::analysis::store::Store;
use crate::app::Reporter;
use crate::data::metrics::bootstrap::RESAMPLES;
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

impl Serialize for Studied {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.results.serialize(serializer)
    }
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

    /// For results that were read from a file.
    pub(super) fn summing_up(results: Results) -> Arc<Self> {
        let summary = Summary::of(&results.sweep, RESAMPLES);
        Self::new(results, summary)
    }

    pub fn findings(&self) -> Findings<'_> {
        Findings { sweep: &self.results.sweep, summary: &self.summary }
    }

    pub fn experiment(&self) -> &Experiment {
        &self.results.sweep.experiment
    }
}

impl Task {
    /// Goes on from what is `known` of the basis.
    pub(super) fn run(
        self,
        basis: &Basis,
        known: Option<Arc<Studied>>,
        store: &Store,
        reporter: &Reporter<'_, Arc<Studied>>,
    ) -> Result<Arc<Studied>> {
        let (results, summary) = match known {
            Some(known) => (known.results.clone(), known.summary.clone()),
            None => (Results::new(Sweep::new(basis.experiment())), Summary::default()),
        };
        let report = |progress| reporter.report(progress);
        run(
            self,
            RunContext { setup: &basis.setup, store, control: reporter, report: &report },
            results,
            summary,
            reporter,
        )
    }
}

fn run(
    task: Task,
    context: RunContext<'_>,
    mut results: Results,
    mut summary: Summary,
    reporter: &Reporter<'_, Arc<Studied>>,
) -> Result<Arc<Studied>> {
    let experiment = results.sweep.experiment.clone();
    let send = |results: Results, summary: &Summary| reporter.send(Studied::new(results, summary.clone()));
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
    Ok(Studied::new(results, summary))
}
