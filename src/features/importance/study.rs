//! The window's long runs over the corpus: each becomes a request, whose results are shown as they grow.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Serialize, Serializer};

use super::figures::{Findings, pruning};
use super::{CurvesRequest, Pass, Purpose, RankedOn, Results, SearchRequest, Summary, Sweep, SweepRequest, Update};
use crate::analysis::basis::Basis;
use crate::analysis::experiment::Experiment;
use crate::analysis::run_context::RunContext;
use crate::analysis::store::Store;
use crate::app::Reporter;
use crate::data::metrics::bootstrap::{LIVE_RESAMPLES, RESAMPLES};
use crate::plot::Figure;

/// A pass works this many times as long as it sums up.
const WORK_PER_SUMMARY: u32 = 8;

/// What the user can start. The category curves are those of the linguistic analysis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Study {
    Pass(Pass),
    /// The translations, for so many of the most important heads.
    Top(usize),
    Curves {
        same_split: bool,
    },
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
    /// Names the heads that a shortlist has settled on.
    pub top_line: Option<String>,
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
        let findings = Findings { sweep: &results.sweep, summary: &summary };
        let experiment = &results.sweep.experiment;
        Arc::new(Self {
            layer_charts: [findings.layer_sums(), findings.layer_extremes()].map(|chart| chart.map(Arc::new)),
            gradient_chart: findings.gradient_scatter().map(Arc::new),
            top_line: results.sweep.settled_top().and_then(|top| findings.most_important(top)),
            curves_chart: pruning::curves_of(&results).map(Arc::new),
            search_table: results.search.as_ref().map(|search| pruning::search(experiment, search).into()),
            results,
            summary,
        })
    }

    /// For results that were read from a file.
    pub fn summing_up(results: Results) -> Arc<Self> {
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

impl Study {
    /// Goes on from what is `known` of the basis.
    pub(super) fn run(
        self,
        basis: Basis,
        known: Option<&Studied>,
        store: &Store,
        reporter: &Reporter<'_, Arc<Studied>>,
    ) -> Result<Arc<Studied>> {
        let mut results = known.map_or_else(|| Results::new(Sweep::new(basis.experiment())), |old| old.results.clone());
        let mut summary = known.map(|old| old.summary.clone()).unwrap_or_default();
        let setup = basis.setup.clone();
        let context = RunContext { setup: &setup, store, control: reporter, report: &|done| reporter.report(done) };
        let show = |update: Update<'_>| {
            if let Update::Ranked(results) = update {
                summary.update(&results.sweep, Pass::Translations, RESAMPLES);
            }
            if let Update::Ranked(results) | Update::Measured(results) = update {
                reporter.send(Studied::new(results.clone(), summary.clone()));
            }
        };
        match self {
            Self::Pass(pass) => {
                let request = SweepRequest::whole(basis, vec![pass]);
                run_pass(&request, context, &mut results, &mut summary, reporter)?;
            }
            Self::Top(top) => {
                let request = SweepRequest { top: Some(top), ..SweepRequest::whole(basis, vec![Pass::Translations]) };
                run_pass(&request, context, &mut results, &mut summary, reporter)?;
            }
            Self::Curves { same_split } | Self::CategoryCurves { same_split } => {
                let purpose = if matches!(self, Self::Curves { .. }) { Purpose::Pruning } else { Purpose::Categories };
                let ranked_on = RankedOn::one_corpus(same_split);
                CurvesRequest { basis, purpose, ranked_on, counts: Vec::new() }.run(context, &mut results, show)?;
            }
            Self::Search { budget } => {
                SearchRequest { basis, ranked_on: RankedOn::OtherPart, budget }.run(context, &mut results, show)?;
            }
        }
        Ok(Studied::new(results, summary))
    }
}

/// Runs a request of one pass, and sends the results as they grow.
fn run_pass(
    request: &SweepRequest,
    context: RunContext<'_>,
    results: &mut Results,
    summary: &mut Summary,
    reporter: &Reporter<'_, Arc<Studied>>,
) -> Result<()> {
    let pass = request.passes[0];
    let mut shown = results.clone();
    let mut due = Instant::now();
    request.run(context, &mut results.sweep, |sweep| {
        let started = Instant::now();
        // Neither a finished sweep nor a settled shortlist is ever shown with the rough intervals.
        if started >= due && !sweep.is_finished(pass) {
            shown.sweep = sweep.clone();
            if !sweep.is_final(pass) {
                summary.update(sweep, pass, LIVE_RESAMPLES);
            }
            reporter.send(Studied::new(shown.clone(), summary.clone()));
            due = Instant::now() + Duration::from_millis(100).max(started.elapsed() * WORK_PER_SUMMARY);
        }
    })?;
    summary.update(&results.sweep, pass, RESAMPLES);
    Ok(())
}
