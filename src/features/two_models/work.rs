//! The requests as the window runs them: with what it has measured already, and with what the tab draws of the result.
//!
//! What is at hand only saves work and decides nothing, so two pieces of work are equal if their requests are.

use std::sync::Arc;

use anyhow::Result;

use super::figures;
use super::measure::{Compared, HeadsCompared, Translated};
use super::request::{CompareRequest, HeadsRequest};
use crate::analysis::basis::Basis;
use crate::analysis::run_context::RunContext;
use crate::app::{SoFar, Table, Work};
use crate::data::metrics::bootstrap::RESAMPLES;
use crate::engine::decode::Setup;
use crate::features::importance::{Pass, Studied, Sweep};
use crate::plot::Figure;

#[derive(Clone)]
pub struct CorpusWork {
    pub request: CompareRequest,
    /// The window's own translations by the open model, under the same mask.
    pub table: Arc<Table>,
}

pub struct CorpusFindings {
    pub compared: Compared,
    pub verdict: String,
    pub left_out: Option<String>,
    pub scores: Option<Arc<Figure>>,
    pub sentences: Arc<Figure>,
    /// Places among the rows that differ, from the second model's greatest loss of chrF to its greatest gain.
    pub by_chrf: Vec<usize>,
}

impl PartialEq for CorpusWork {
    fn eq(&self, other: &Self) -> bool {
        self.request == other.request
    }
}

impl Work for CorpusWork {
    type Findings = CorpusFindings;

    fn setup(&self) -> &Setup {
        &self.request.basis.setup
    }

    fn carry_out(&self, context: RunContext<'_>, so_far: &mut SoFar<'_, CorpusFindings>) -> Result<CorpusFindings> {
        let of_open = self.table.is_whole().then(|| Arc::new(texts_of(&self.table)));
        // A click on a head leaves the second model's as they were.
        let has_same_second = |earlier: &&Compared| {
            earlier.request.second == self.request.second && earlier.request.basis.corpus == self.request.basis.corpus
        };
        let earlier = so_far.earlier.iter().map(|earlier| &earlier.compared).find(has_same_second);
        let of_second = earlier.map(|earlier| earlier.translated[1].clone());
        let compared = self.request.run(context, [of_open, of_second])?;

        let gains = compared.differing().iter().enumerate().filter_map(|(place, row)| Some((place, row.chrf_gain()?)));
        let mut gains = Vec::from_iter(gains);
        gains.sort_by(|(_, one), (_, other)| one.total_cmp(other));
        Ok(CorpusFindings {
            verdict: figures::scores_verdict(&compared),
            left_out: figures::left_out(&compared),
            scores: figures::scores(&compared).map(Arc::new),
            sentences: Arc::new(figures::sentences(&compared)),
            by_chrf: gains.into_iter().map(|(place, _)| place).collect(),
            compared,
        })
    }
}

fn texts_of(table: &Table) -> Translated {
    let text = |index| table.row(index).filter(|row| !row.tokens().is_empty()).map(|row| row.text.clone());
    (0..table.corpus.pairs.len()).map(text).collect()
}

#[derive(Clone)]
pub struct HeadsWork {
    pub request: HeadsRequest,
    /// What the Importance tab shows.
    pub studied: Option<Arc<Studied>>,
}

pub struct HeadsFindings {
    compared: HeadsCompared,
    pub verdict: String,
    pub grids: Arc<Figure>,
}

impl HeadsFindings {
    fn new(compared: HeadsCompared) -> Self {
        Self { verdict: figures::heads_verdict(&compared), grids: Arc::new(figures::grids(&compared)), compared }
    }
}

impl PartialEq for HeadsWork {
    fn eq(&self, other: &Self) -> bool {
        self.request == other.request
    }
}

impl Work for HeadsWork {
    type Findings = HeadsFindings;

    /// Each holds two sweeps.
    const KEPT: usize = 3;

    fn setup(&self) -> &Setup {
        &self.request.models.basis.setup
    }

    fn carry_out(&self, context: RunContext<'_>, so_far: &mut SoFar<'_, HeadsFindings>) -> Result<HeadsFindings> {
        let of_importance = self.studied.iter().map(|studied| &studied.results.sweep);
        let earlier = so_far.earlier.iter().flat_map(|earlier| &earlier.compared.models).map(|model| &model.sweep);
        let at_hand = Vec::from_iter(of_importance.chain(earlier));
        let known = self.request.models.bases().map(|basis| finished_sweep(&at_hand, &basis));
        let sweeps = self.request.run(context, known, |sweeps| {
            so_far.show_if_due(|| HeadsFindings::new(HeadsCompared::new(&self.request, sweeps, 0)));
        })?;
        Ok(HeadsFindings::new(HeadsCompared::new(&self.request, sweeps.each_ref(), RESAMPLES)))
    }
}

fn finished_sweep(at_hand: &[&Sweep], basis: &Basis) -> Option<Sweep> {
    let wanted = basis.experiment();
    let fits = |sweep: &&Sweep| sweep.is_finished(Pass::Translations) && sweep.experiment.is_same(&wanted);
    at_hand.iter().copied().find(fits).cloned()
}
