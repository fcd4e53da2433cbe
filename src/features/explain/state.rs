//! The Explain tab's choices, the work that follows from them, and when each runs.
//!
//! Only the page in view is computed, so that no click on another page or tab gets slower.

use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::TAB;
use super::depth::{self, DepthRequest, Depths};
use super::lens::Lens;
use super::sources::SourcesRequest;
use super::work::{ConfidenceWork, DepthsWork, Flow, LayersWork, SideBySide, SourcesWork};
use crate::app::{
    Action, Exportable, Feature, Jobs, Replaced, Restoring, Saved, Seen, Snapshot, Stage, State, Study, Tab, Urgency,
    Work, Workload,
};
use crate::common::by_address::ByAddress;
use crate::features::attention::figures::Traces;
use crate::features::attention::{Attention, traces};
use crate::plot::Figure;

#[derive(Default)]
pub struct Explain {
    pub choices: Choices,
    sources: Study<SourcesWork>,
    /// While a head is masked, these light up the full model's translation.
    full_sources: Study<SourcesWork>,
    confidence: Study<ConfidenceWork>,
    layers: Study<LayersWork>,
    depths: Study<DepthsWork>,
    depth_scores: Study<DepthRequest>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    pub page: ExplainPage,
    /// Whether the sources are shown for tokens, not words.
    pub by_token: bool,
    /// Whether the encoder's depths are shown as the corpus's BLEU, not as the open sentence's translations.
    pub scores_corpus: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ExplainPage {
    #[default]
    Sources,
    SourceShare,
    Confidence,
    Layers,
    EncoderDepth,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Settings {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    explain: Option<Choices>,
}

impl Saved for Settings {}

/// What a page has to show.
pub struct Shown<'a, T> {
    /// The latest findings. Unless the work is finished, they are of an earlier mask or sentence.
    pub latest: Option<&'a T>,
    pub stage: Stage<'a>,
}

impl<'a, T> Shown<'a, T> {
    fn of<W: Work<Findings = T>>(study: &'a Study<W>, request: Option<W>) -> Self {
        let Seen { findings, stage } = study.seen(request.as_ref());
        Self { latest: findings.or_else(|| study.earlier(|_| true)), stage }
    }

    pub fn current(&self) -> Option<&'a T> {
        self.latest.filter(|_| self.stage == Stage::Finished)
    }
}

pub fn view_explain(choices: Choices) -> Action {
    Action::on(move |explain: &mut Explain| explain.choices = choices)
}

pub fn start_depth_scores() -> Action {
    Action::new(|state| {
        let request = depth_request(state).and_then(Result::ok);
        state.feature_mut::<Explain>().depth_scores.start(request);
    })
}

pub fn cancel_depth_scores() -> Action {
    Action::on(|explain: &mut Explain| explain.depth_scores.cancel())
}

/// Inside is the reason, where there can be no scores.
fn depth_request(state: &State) -> Option<Result<DepthRequest>> {
    let request = DepthRequest::new(state.basis_under(state.mask.get())?);
    Some(request.check().map(|()| request))
}

/// The corpus is translated from each depth, by the full model and under any mask.
pub fn depth_scores_workload(state: &State) -> Workload {
    let depths = state.setup().map_or(0, |setup| setup.model.network.encoder_depth() + 1);
    let models = if state.mask.get().is_empty() { 1 } else { 2 };
    state.passes((depths * models) as f64)
}

fn full_sources_work(state: &State) -> Option<SourcesWork> {
    let Traces { full, origin, .. } = traces(state).filter(|traces| !traces.masked.mask().is_empty())?;
    Some(SourcesWork { trace: full, known: None, origin, request: SourcesRequest { by_word: true } })
}

fn layers_work(state: &State) -> Option<LayersWork> {
    traces(state).filter(|traces| Lens::check(&traces.full.setup).is_ok()).map(LayersWork)
}

fn depths_work(state: &State) -> Option<DepthsWork> {
    traces(state).filter(|traces| Depths::check(&traces.full.setup).is_ok()).map(DepthsWork)
}

impl Explain {
    /// Under the current mask.
    pub fn sources(&self, state: &State) -> Shown<'_, Flow> {
        Shown::of(&self.sources, self.sources_work(state))
    }

    pub fn full_sources(&self, state: &State) -> Option<&Flow> {
        match state.mask.get().is_empty() {
            true => self.sources(state).current(),
            false => self.full_sources.seen(full_sources_work(state).as_ref()).finished(),
        }
    }

    pub fn confidence(&self, state: &State) -> Shown<'_, Arc<Figure>> {
        Shown::of(&self.confidence, traces(state).map(ConfidenceWork))
    }

    pub fn layers(&self, state: &State) -> Shown<'_, SideBySide<Lens>> {
        Shown::of(&self.layers, layers_work(state))
    }

    pub fn depths(&self, state: &State) -> Shown<'_, SideBySide<Depths>> {
        Shown::of(&self.depths, depths_work(state))
    }

    pub fn depth_scores(&self, state: &State) -> Shown<'_, Arc<Figure>> {
        Shown::of(&self.depth_scores, depth_request(state).and_then(Result::ok))
    }

    /// Whether the page in view shows the open sentence under the current mask.
    pub fn has_followed(&self, state: &State) -> bool {
        match self.choices.page {
            ExplainPage::Sources | ExplainPage::SourceShare => self.sources(state).current().is_some(),
            ExplainPage::Confidence => self.confidence(state).current().is_some(),
            ExplainPage::Layers => self.layers(state).current().is_some(),
            ExplainPage::EncoderDepth => self.depths(state).current().is_some(),
        }
    }

    pub fn is_scoring_depths(&self) -> bool {
        self.depth_scores.is_running()
    }

    fn sources_request(&self) -> SourcesRequest {
        SourcesRequest { by_word: !self.choices.by_token }
    }

    fn sources_work(&self, state: &State) -> Option<SourcesWork> {
        let Traces { masked, origin, .. } = traces(state)?;
        let known = Some(ByAddress::of(state.feature::<Attention>().contributions(state)?));
        Some(SourcesWork { trace: masked, known, origin, request: self.sources_request() })
    }

    /// The page's finished figures.
    fn figures(&self, page: ExplainPage, state: &State) -> Vec<Exportable> {
        let trace = state.sentence_command("trace");
        match page {
            ExplainPage::Sources => {
                let heatmap = self.sources(state).current().map(|flow| flow.sources.heatmap.clone());
                Exportable::all(heatmap, &self.sources_request().command(trace))
            }
            ExplainPage::SourceShare => {
                let shares = self.sources(state).current().and_then(|flow| flow.sources.shares.clone());
                Exportable::all(shares, &self.sources_request().command(trace))
            }
            ExplainPage::Confidence => {
                Exportable::all(self.confidence(state).current().cloned(), &trace.with("with", ["confidence"]))
            }
            ExplainPage::Layers => {
                let table = self.layers(state).current().map(|both| both.figure.clone());
                Exportable::all(table, &trace.with("with", ["lens"]))
            }
            ExplainPage::EncoderDepth => {
                let table = self.depths(state).current().map(|both| both.figure.clone());
                let mut figures = Exportable::all(table, &state.sentence_command(depth::COMMAND));
                if let Some(Ok(request)) = depth_request(state) {
                    figures.extend(Exportable::all(self.depth_scores(state).current().cloned(), &request.command()));
                }
                figures
            }
        }
    }
}

impl Feature for Explain {
    fn tab(&self) -> Option<Tab> {
        Some(TAB)
    }

    fn shows_sentence(&self) -> bool {
        true
    }

    fn follow(&mut self, state: &State, jobs: &Jobs) -> Vec<Action> {
        let Choices { page, scores_corpus, .. } = self.choices;
        let is_open = state.tab == TAB;
        let shows = |wanted| is_open && page == wanted;
        // The sources light up the sentences on every page, but there they come after the picture.
        let pictures_sources = shows(ExplainPage::Sources) || shows(ExplainPage::SourceShare);
        let urgency = if pictures_sources { Urgency::View } else { Urgency::Rows };
        self.sources.follow(state, jobs, urgency, self.sources_work(state), is_open);
        self.full_sources.follow(state, jobs, Urgency::Rows, full_sources_work(state), is_open);
        let confidence = traces(state).map(ConfidenceWork);
        self.confidence.follow(state, jobs, Urgency::View, confidence, shows(ExplainPage::Confidence));
        self.layers.follow(state, jobs, Urgency::View, layers_work(state), shows(ExplainPage::Layers));

        let shows_depth = shows(ExplainPage::EncoderDepth);
        self.depths.follow(state, jobs, Urgency::View, depths_work(state), shows_depth && !scores_corpus);
        let starts_itself = shows_depth && scores_corpus && state.is_quick(depth_scores_workload(state));
        // Asking for the request reads the whole corpus for references.
        let is_wanted = shows_depth || self.is_scoring_depths();
        let request = is_wanted.then(|| depth_request(state)?.ok()).flatten();
        self.depth_scores.follow(state, jobs, Urgency::Corpus, request, starts_itself);

        if state.feature::<Attention>().are_contributions_pictured == pictures_sources {
            return Vec::new();
        }
        vec![Action::on(move |attention: &mut Attention| attention.are_contributions_pictured = pictures_sources)]
    }

    fn forget(&mut self, replaced: Replaced) {
        match replaced {
            Replaced::Model => *self = Self { choices: self.choices, ..Self::default() },
            Replaced::Translations => self.depth_scores = Study::default(),
            Replaced::Sentence => {}
        }
    }

    fn exportable(&self, state: &State, grid: Vec<Exportable>) -> Vec<Exportable> {
        use ExplainPage::*;
        // The page in view comes first. The workspace leaves out its repeat.
        let pages = [self.choices.page, Sources, SourceShare, Confidence, Layers, EncoderDepth];
        let figures = pages.into_iter().flat_map(|page| self.figures(page, state));
        figures.chain(state.suspects()).chain(grid).collect()
    }

    fn save(&self, _: &State, snapshot: &mut Snapshot) {
        snapshot.add_settings(Settings { explain: Some(self.choices).filter(|chosen| *chosen != Choices::default()) });
    }

    fn restore(&mut self, file: &mut Restoring<'_>) -> Result<()> {
        self.choices = file.settings::<Settings>()?.explain.unwrap_or_default();
        Ok(())
    }
}
