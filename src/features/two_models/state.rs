//! The tab's page, and its three jobs: the open sentence, the corpus, and the heads.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::request::{CompareRequest, HeadsRequest, SentenceRequest, translate_sentence};
use super::work::{CorpusFindings, CorpusWork, HeadsFindings, HeadsWork};
use super::{TAB, figures};
use crate::analysis::basis::Basis;
use crate::app::{
    Action, BesideUse, Exportable, Feature, Jobs, Restoring, Saved, Seen, Slot, Snapshot, State, Study, Tab, Urgency,
};
use crate::engine::decode::Setup;
use crate::engine::heads::HeadMask;
use crate::engine::text::Tokenized;
use crate::features::importance::Importance;

/// A translation under one more mask takes about this share of the time of a first one, since it starts from a draft.
const COST_OF_A_HEAD: f64 = 0.3;

#[derive(Default)]
pub struct TwoModels {
    pub page: ComparisonPage,
    /// The second model's translation of the open sentence, or why it cannot take it.
    sentence: Slot<SecondQuestion, Result<Tokenized, String>>,
    corpus: Study<CorpusWork>,
    heads: Study<HeadsWork>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ComparisonPage {
    #[default]
    Translations,
    /// Where there is room, they stand above the translations instead.
    Scores,
    Heads,
}

/// The two pieces of work over the corpus.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Corpus,
    Heads,
}

#[derive(Clone, PartialEq)]
struct SecondQuestion {
    second: Setup,
    source: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Settings {
    #[serde(default)]
    two_models: ComparisonPage,
}

impl Saved for Settings {}

pub fn show_comparison(page: ComparisonPage) -> Action {
    Action::on(move |two: &mut TwoModels| two.page = page)
}

pub(super) fn start(part: Part) -> Action {
    Action::new(move |state| {
        let (corpus, heads) = (corpus_work(state), heads_work(state));
        let two = state.feature_mut::<TwoModels>();
        match part {
            Part::Corpus => two.corpus.start(corpus),
            Part::Heads => two.heads.start(heads),
        }
    })
}

pub(super) fn cancel(part: Part) -> Action {
    Action::on(move |two: &mut TwoModels| match part {
        Part::Corpus => two.corpus.cancel(),
        Part::Heads => two.heads.cancel(),
    })
}

impl Part {
    /// How long it takes, in translations of the corpus by the open model.
    pub(super) fn cost(self, state: &State) -> f64 {
        let Some((open, second)) = state.setup().zip(state.beside()) else { return 0.0 };
        let size_of_second = second.model.network.parameters() as f64 / open.model.network.parameters() as f64;
        let sweep = |setup: &Setup| 1.0 + COST_OF_A_HEAD * setup.model.layout().heads().count() as f64;
        match self {
            Self::Corpus => size_of_second,
            Self::Heads => sweep(open) + size_of_second * sweep(second),
        }
    }

    pub(super) fn is_quick(self, state: &State) -> bool {
        state.is_quick(state.passes(self.cost(state)))
    }
}

/// The second model, unless it cannot be compared with the open one.
fn second(state: &State) -> Option<&Setup> {
    state.beside().filter(|_| state.beside_obstacle().is_none())
}

fn compare_request(state: &State, mut basis: Basis) -> Option<CompareRequest> {
    let second = second(state)?.clone();
    // BLEU is to be that of the corpus's table, which follows any results that were opened.
    basis.tokenize = Some(state.table()?.tokenize);
    Some(CompareRequest { basis, second })
}

fn corpus_work(state: &State) -> Option<CorpusWork> {
    let request = compare_request(state, state.basis_under(state.mask.get())?)?;
    Some(CorpusWork { request, table: state.table()?.clone() })
}

fn heads_work(state: &State) -> Option<HeadsWork> {
    let models = compare_request(state, state.basis(state.mask.get())?)?;
    let second_ablation = state.switch.edit(None);
    let mean_corpus = state.mean_corpus.clone().filter(|_| !second_ablation.is_zero());
    let studied = state.feature::<Importance>().studied(state).cloned();
    Some(HeadsWork { request: HeadsRequest { models, second_ablation, mean_corpus }, studied })
}

fn second_question(state: &State) -> Option<SecondQuestion> {
    let source = Some(&state.sentence.source).filter(|source| !source.trim().is_empty())?;
    Some(SecondQuestion { second: second(state)?.clone(), source: source.clone() })
}

impl TwoModels {
    /// The second model's, of the open sentence.
    pub fn translation(&self, state: &State) -> Option<&Result<Tokenized, String>> {
        self.sentence.current(second_question(state))
    }

    pub(super) fn corpus(&self, state: &State) -> Seen<'_, CorpusFindings> {
        self.corpus.seen(corpus_work(state).as_ref())
    }

    /// Those under an earlier mask, which may stay up, faded, while the current ones are made.
    pub(super) fn earlier_corpus(&self, state: &State) -> Option<&CorpusFindings> {
        let CompareRequest { basis, second } = corpus_work(state)?.request;
        self.corpus.earlier(|CorpusWork { request, .. }| {
            request.second == second && request.basis.setup == basis.setup && request.basis.corpus == basis.corpus
        })
    }

    pub(super) fn heads(&self, state: &State) -> Seen<'_, HeadsFindings> {
        self.heads.seen(heads_work(state).as_ref())
    }

    fn exportable_sentence(&self, state: &State) -> Option<Vec<Exportable>> {
        let answer = state.answer()?;
        let request = SentenceRequest {
            open: answer.question.setup.clone(),
            mask: answer.question.mask.clone(),
            second: second(state)?.clone(),
            source: answer.question.source.clone(),
            reference: state.sentence.reference.clone(),
            origin: state.origin(),
        };
        let figure = figures::translation(&request, [&answer.translation, self.translation(state)?.as_ref().ok()?]);
        Some(Exportable::all([figure], &request.command()))
    }

    fn exportable_corpus(&self, state: &State) -> Option<Vec<Exportable>> {
        let CorpusFindings { compared, scores, sentences, .. } = self.corpus(state).finished()?;
        let figures = scores.iter().chain([sentences]).filter(|_| !compared.rows.is_empty());
        Some(Exportable::all(figures.cloned(), &compared.request.command()))
    }

    fn exportable_heads(&self, state: &State) -> Option<Vec<Exportable>> {
        let grids = self.heads(state).finished()?.grids.clone();
        Some(Exportable::all([grids], &heads_work(state)?.request.command()))
    }
}

impl Feature for TwoModels {
    fn tab(&self) -> Option<Tab> {
        Some(TAB)
    }

    fn beside_use(&self) -> BesideUse {
        BesideUse::Needed
    }

    fn shows_sentence(&self) -> bool {
        true
    }

    fn follow(&mut self, state: &State, jobs: &Jobs) -> Vec<Action> {
        if state.loaded_beside().is_none() {
            // Findings hold their models, whose memory is to be freed.
            *self = Self { page: self.page, ..Self::default() };
            return Vec::new();
        }
        let is_open = state.tab == TAB;
        let unanswered = second_question(state).filter(|_| is_open && self.translation(state).is_none());
        self.sentence.follow(
            jobs,
            Urgency::View,
            unanswered,
            |SecondQuestion { second, source }, control| match second.source(&source) {
                Ok(_) => translate_sentence(&second, &source, HeadMask::NONE, control).map(Ok),
                Err(refusal) => Ok(Err(refusal.to_string())),
            },
        );

        // The window translates with the open model anyway, so the comparison waits for that.
        let has_table = state.table().is_some_and(|table| table.is_whole());
        let is_cheap = Part::Corpus.is_quick(state) || self.earlier_corpus(state).is_some();
        self.corpus.follow(state, jobs, Urgency::Corpus, corpus_work(state), is_open && has_table && is_cheap);
        let starts_sweeps = is_open && self.page == ComparisonPage::Heads && Part::Heads.is_quick(state);
        self.heads.follow(state, jobs, Urgency::Corpus, heads_work(state), starts_sweeps);
        Vec::new()
    }

    fn exportable(&self, state: &State, grid: Vec<Exportable>) -> Vec<Exportable> {
        let mut own = [self.exportable_corpus(state), self.exportable_sentence(state), self.exportable_heads(state)];
        if self.page == ComparisonPage::Heads {
            own.rotate_right(1);
        }
        own.into_iter().flatten().flatten().chain(grid).collect()
    }

    fn save(&self, _: &State, snapshot: &mut Snapshot) {
        snapshot.add_settings(Settings { two_models: self.page });
    }

    fn restore(&mut self, file: &mut Restoring<'_>) -> Result<()> {
        self.page = file.settings::<Settings>()?.two_models;
        Ok(())
    }
}
