//! The waits that grow with the corpus, or with a set of pairs.

use std::time::Instant;

use anyhow::{Context, Result};
use headscope::internals::analysis::batch::source_tokens;
use headscope::internals::analysis::store::Store;
use headscope::internals::analysis::suspicion::Sign;
use headscope::internals::app::{Action, Filter, Order, Stage, State};
use headscope::internals::common::control::Uninterrupted;
use headscope::internals::data::corpus::CorpusSource;
use headscope::internals::data::links::{self, GoldSource};
use headscope::internals::engine::decode::ToTranslate;
use headscope::internals::engine::heads::{Edit, HeadMask};
use headscope::internals::features::alignment::{Alignment, open_gold};
use headscope::internals::features::characters::{self, Characters, Pane};
use headscope::internals::features::explain::{self, Explain, ExplainPage, view_explain};
use headscope::internals::features::importance::{Importance, Pass, Study, start};
use headscope::internals::features::linguistics::{self, Linguistics};
use headscope::internals::features::pairs::{self, Pairs, PairsPage, open_set, start_page};
use headscope::internals::features::probes::{self, Probes, set_started};

use crate::milliseconds;
use crate::waiting::{User, Wait};

pub const WAITS: &[Wait] = &[
    of_rows("Click: the corpus", 40, |rows| User::opening("zh-en", rows).wait_after_click(is_translated)),
    of_rows("The corpus under that mask, by the engine alone from recordings", 40, bare_masked_pass),
    of_rows("Click: the corpus, after a sweep", 10, corpus_after_sweep),
    of_rows("Sorting by suspicion", 40, suspicion),
    of_rows("Explain, BLEU by encoder depth", 40, depth_scores),
    of_rows("Importance, the sweep", 10, |rows| importance(rows, Study::Pass(Pass::Translations))),
    of_rows("Importance, the top 10", 10, |rows| importance(rows, Study::Top(10))),
    of_rows("Importance, the loss", 10, |rows| importance(rows, Study::Pass(Pass::Loss))),
    of_rows("Importance, the gradient", 10, |rows| importance(rows, Study::Pass(Pass::Gradient))),
    of_rows("Importance, the roles", 10, |rows| importance(rows, Study::Pass(Pass::Roles))),
    of_rows("Importance, the curves with their sweep", 10, |rows| {
        importance(rows, Study::Curves { same_split: false })
    }),
    of_pairs("Click: Pairs, Accuracy", accuracy),
    of_pairs("Pairs, Heads", |count| pairs_page(count, PairsPage::Heads)),
    of_pairs("Pairs, Positions", |count| pairs_page(count, PairsPage::Positions)),
    of_pairs("Pairs, Fewest heads", |count| pairs_page(count, PairsPage::Fewest)),
    of_rows("Characters, Transformer", 40, |rows| characters(rows, "fi-en-char")),
    of_rows("Characters, LSTM", 40, |rows| characters(rows, "fi-en-char-d7")),
    of_rows("Alignment, every head's error rate", 40, alignment),
    of_rows("Click: Linguistics, the losses", 40, losses_under_mask),
    of_rows("Linguistics, the sweep and its curves", 10, categories),
    of_rows("Probes, the first view", 40, first_probes),
];

const fn of_rows(name: &'static str, size: usize, time: fn(usize) -> Result<f64>) -> Wait {
    Wait { name, size, unit: "rows", time }
}

const fn of_pairs(name: &'static str, time: fn(usize) -> Result<f64>) -> Wait {
    Wait { name, size: 4, unit: "pairs", time }
}

fn is_translated(state: &State) -> bool {
    state.table().is_some_and(|table| table.is_whole())
}

/// The least that a click's corpus could take, were every row's recording at hand.
fn bare_masked_pass(rows: usize) -> Result<f64> {
    let mut user = User::opening("zh-en", rows);
    let table = user.0.state().table().context("the corpus did not open")?.clone();
    let setup = &table.setup;
    let mut bases = Vec::new();
    for (index, pair) in table.corpus.pairs.iter().enumerate() {
        let source = source_tokens(setup, &pair.source).map_err(anyhow::Error::msg)?;
        let target = table.row(index).context("a row is not translated")?.tokens();
        bases.extend(setup.model.base(&source, target, HeadMask::NONE, &Uninterrupted)?);
    }
    for base in &bases {
        setup.model.network.read_recorded_logits(base, &Uninterrupted, |_, _| Ok(Vec::<()>::new()))?;
    }
    user.over_heads(|_, head| {
        let mask = HeadMask::NONE.toggled(&[head], &Edit::Zero);
        let requests = Vec::from_iter(bases.iter().map(|base| ToTranslate::varying(base, &mask)));
        let started = Instant::now();
        setup.translate(&requests, &Uninterrupted)?;
        Ok(milliseconds(started))
    })
}

fn corpus_after_sweep(rows: usize) -> Result<f64> {
    let folder = tempfile::tempdir()?;
    let mut user = User::storing("zh-en", rows, Store { folder: Some(folder.path().to_owned()) });
    user.prepare([start(Study::Pass(Pass::Translations), None)]);
    user.wait_after_click(is_translated)
}

fn suspicion(rows: usize) -> Result<f64> {
    let filter = Filter { order: Order::BySign(Sign::SourceContribution), ..Filter::default() };
    User::opening("zh-en", rows).wait([Action::SetFilter(filter)], |state| state.suspects().is_some())
}

fn depth_scores(rows: usize) -> Result<f64> {
    let choices = explain::Choices { page: ExplainPage::EncoderDepth, scores_corpus: true, by_token: false };
    let is_scored = |state: &State| state.feature::<Explain>().depth_scores(state).current().is_some();
    User::opening("zh-en", rows).wait([view_explain(choices), Action::ShowTab(explain::TAB)], is_scored)
}

fn is_studied(state: &State) -> bool {
    let importance = state.feature::<Importance>();
    importance.is_idle() && importance.studied(state).is_some()
}

fn importance(rows: usize, study: Study) -> Result<f64> {
    User::opening("zh-en", rows).wait([start(study, None)], is_studied)
}

/// The set is read, but no work on it has begun.
fn with_pairs(count: usize) -> User {
    let mut user = User::opening("zh-en", 40);
    user.prepare([open_set(CorpusSource { limit: Some(count), ..CorpusSource::default() })]);
    user
}

fn is_finished(page: PairsPage, state: &State) -> bool {
    let shown = state.feature::<Pairs>().shown(state);
    let stage = match page {
        PairsPage::Accuracy => shown.accuracy.stage,
        PairsPage::Heads => shown.heads.stage,
        PairsPage::Positions => shown.positions.stage,
        PairsPage::Fewest => shown.fewest.stage,
    };
    stage == Stage::Finished
}

fn accuracy(count: usize) -> Result<f64> {
    let mut user = with_pairs(count);
    user.prepare([Action::ShowTab(pairs::TAB)]);
    user.wait_after_click(|state| is_finished(PairsPage::Accuracy, state))
}

fn pairs_page(count: usize, page: PairsPage) -> Result<f64> {
    with_pairs(count).wait([start_page(page)], |state| is_finished(page, state))
}

fn characters(rows: usize, model: &str) -> Result<f64> {
    User::opening(model, rows).wait([Action::ShowTab(characters::TAB)], |state| {
        let charts = state.feature::<Characters>().charts(state, Pane::Open);
        charts.is_some_and(|charts| charts.is_current && charts.key.tally.is_finished())
    })
}

fn alignment(rows: usize) -> Result<f64> {
    let file = tempfile::NamedTempFile::new()?;
    // Which links are the gold ones changes the scores, but not their time.
    std::fs::write(&file, "0-0\n".repeat(rows))?;
    let gold = GoldSource { file: file.path().into(), first_number: Some(0), order: Some(links::Order::SourceFirst) };
    let is_scored = |state: &State| !state.feature::<Alignment>().figures(state).is_empty();
    User::opening("fi-en-char", rows).wait([open_gold(Some(gold))], is_scored)
}

fn on_linguistics(rows: usize) -> User {
    let mut user = User::opening("zh-en", rows);
    user.prepare([Action::ShowTab(linguistics::TAB)]);
    user
}

fn losses_under_mask(rows: usize) -> Result<f64> {
    on_linguistics(rows).wait_after_click(|state| {
        let losses = state.feature::<Linguistics>().under_mask(state);
        losses.is_some_and(|losses| losses.is_current && losses.key.rows_done == rows)
    })
}

fn categories(rows: usize) -> Result<f64> {
    on_linguistics(rows).wait([start(Study::CategoryCurves { same_split: true }, None)], |state| {
        let charts = state.feature::<Linguistics>().charts(state);
        charts.is_some_and(|charts| charts.key.curves.as_ref().is_some_and(|curves| curves.is_finished))
    })
}

fn first_probes(rows: usize) -> Result<f64> {
    let mut user = User::opening("fi-en-char-d7", rows);
    user.prepare([set_started(false), Action::ShowTab(probes::TAB)]);
    let is_trained = |state: &State| state.feature::<Probes>().shown(state).is_some_and(|shown| shown.is_finished);
    user.wait([set_started(true)], is_trained)
}
