//! The waits that grow with the open sentence. The long one is ten rows of the corpus in one.

use anyhow::{Context, Result};
use headscope::internals::app::{Action, State};
use headscope::internals::features::attention::Attention;
use headscope::internals::features::explain::{self, Choices, Explain, ExplainPage, view_explain};
use headscope::internals::features::linguistics::{self, Linguistics};
use headscope::internals::features::why::{self, Why};

use crate::waiting::{User, Wait};

pub const WAITS: &[Wait] = &[
    wait("A new sentence's translation", first_translation),
    wait("Click: the trace", |rows| typing(rows)?.wait_after_click(|state| state.trace().is_some())),
    wait("Click: the attention picture", attention_picture),
    wait("Click: all 144 effects", |rows| typing(rows)?.wait_after_click(has_all_effects)),
    wait("Why: a word's alternatives", alternatives),
    wait("Why: all 144 cells of a comparison", comparison),
    wait("Click: Explain, Sources", |rows| explanation(rows, ExplainPage::Sources)),
    wait("Click: Explain, Source share", |rows| explanation(rows, ExplainPage::SourceShare)),
    wait("Click: Explain, Confidence", |rows| explanation(rows, ExplainPage::Confidence)),
    wait("Click: Explain, Layers", |rows| explanation(rows, ExplainPage::Layers)),
    wait("Click: Explain, Encoder depth", |rows| explanation(rows, ExplainPage::EncoderDepth)),
    wait("Click: Linguistics, the parses", parses),
];

const fn wait(name: &'static str, time: fn(usize) -> Result<f64>) -> Wait {
    Wait { name, size: 1, unit: "sentence", time }
}

/// The sources of the corpus as one, and its references as one.
fn joined(user: &User) -> Result<[String; 2]> {
    let pairs = &user.0.state().corpus.as_ref().context("the corpus did not open")?.corpus.pairs;
    let references = Vec::from_iter(pairs.iter().map(|pair| pair.references[0].as_str()));
    Ok([pairs.iter().map(|pair| pair.source.as_str()).collect(), references.join(" ")])
}

/// A user who has typed so many rows as one sentence.
fn typing(rows: usize) -> Result<User> {
    let mut user = User::opening("zh-en", rows);
    let [source, reference] = joined(&user)?;
    user.prepare([Action::EditSource(source), Action::EditReference(reference)]);
    Ok(user)
}

fn has_all_effects(state: &State) -> bool {
    let heads = state.layout().map_or(0, |layout| layout.heads().count());
    state.toggles().is_some_and(|toggles| toggles.effects.0.len() == heads)
}

fn first_translation(rows: usize) -> Result<f64> {
    let mut user = User::opening("zh-en", rows);
    let [source, _] = joined(&user)?;
    // Or the translation that is open would be the draft.
    user.prepare([Action::EditSource(String::new())]);
    user.wait([Action::EditSource(source)], |state| state.answer().is_some())
}

fn attention_picture(rows: usize) -> Result<f64> {
    let mut user = typing(rows)?;
    user.wait_after_click(|state| state.feature::<Attention>().picture(state).is_some_and(|shown| shown.is_current))
}

fn alternatives(rows: usize) -> Result<f64> {
    let mut user = typing(rows)?;
    let word = user.0.state().answer().and_then(|answer| answer.words.first().cloned());
    user.wait([why::pick_word(word)], |state| !state.feature::<Why>().alternatives(state).is_empty())
}

fn comparison(rows: usize) -> Result<f64> {
    let mut user = typing(rows)?;
    let [_, reference] = joined(&user)?;
    // The reference itself may be what the model writes.
    let rival = format!("Then {reference}");
    user.wait([why::compare(None, rival)], |state| state.feature::<Why>().contrast(state).is_some())
}

fn explanation(rows: usize, page: ExplainPage) -> Result<f64> {
    let mut user = typing(rows)?;
    user.prepare([Action::ShowTab(explain::TAB), view_explain(Choices { page, ..Choices::default() })]);
    user.wait_after_click(|state| state.feature::<Explain>().has_followed(state))
}

fn parses(rows: usize) -> Result<f64> {
    let mut user = typing(rows)?;
    user.prepare([Action::ShowTab(linguistics::TAB)]);
    user.wait_after_click(|state| state.feature::<Linguistics>().parses(state).is_some_and(|shown| shown.is_current))
}
