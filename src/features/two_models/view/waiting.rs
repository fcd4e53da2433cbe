//! What stands in for the results over the corpus until they are there.

use egui::Ui;

use crate::app::{Stage, State};
use crate::common::wording::out_of;
use crate::features::two_models::TwoModels;
use crate::features::two_models::state::{Part, cancel, start};
use crate::features::two_models::work::CorpusFindings;
use crate::gui::View;
use crate::gui::offer::{Offer, Sketch};

const CORPUS: Offer<'_> = Offer {
    title: "Compare them on the corpus",
    gives: "The second model translates every sentence. You get both scores, whether the gap is more than noise, \
        and the sentences that differ most.",
    sketch: Sketch::Rows,
};
const HEADS: Offer<'_> = Offer {
    title: "Which heads matter in each model?",
    gives: "Each model translates the corpus once for every head, with that head masked. \
        You get both grids of importance and their difference.",
    sketch: Sketch::Grid,
};

/// Heads the faded findings of an earlier mask.
pub const OUT_OF_DATE: &str = "Translating under the new mask…";

/// The findings over the corpus, and whether they are current. Earlier ones stay up while a new mask is translated.
pub fn corpus_findings(state: &State) -> Option<(&CorpusFindings, bool)> {
    let two = state.feature::<TwoModels>();
    let seen = two.corpus(state);
    let is_coming = match seen.stage {
        Stage::Running(_) => true,
        Stage::Idle => state.table().is_some_and(|table| !table.is_whole()),
        _ => false,
    };
    let earlier = || two.earlier_corpus(state).filter(|_| is_coming).map(|findings| (findings, false));
    seen.finished().map(|findings| (findings, true)).or_else(earlier)
}

pub fn show(ui: &mut Ui, view: &mut View<'_>, part: Part) {
    let state = view.state;
    let two = state.feature::<TwoModels>();
    let (offer, button, stage) = match part {
        Part::Corpus => (CORPUS, "Translate with both", two.corpus(state).stage),
        Part::Heads => (HEADS, "Sweep both models", two.heads(state).stage),
    };
    let unfinished_table = state.table().filter(|table| part == Part::Corpus && !table.is_whole());
    match (stage, unfinished_table) {
        (Stage::Blocked, _) if state.corpus.is_none() => offer.blocked(ui, "this needs a corpus", |_| {}),
        (Stage::Blocked, _) => offer.show(ui, |ui| drop(ui.weak("Waiting for the heads' means…"))),
        (Stage::Idle, Some(table)) => {
            let done = out_of(table.done(), table.corpus.pairs.len());
            offer.show(ui, |ui| drop(ui.weak(format!("The open model translates first: {done}"))));
        }
        (Stage::Idle | Stage::Finished, _) => {
            if offer.ask(ui, button, state.expected_time(part.cost(state))) {
                view.act(start(part));
            }
        }
        (Stage::Running(progress), _) => {
            if offer.running(ui, progress) {
                view.act(cancel(part));
            }
        }
        (Stage::Failed(cause), _) => offer.blocked(ui, cause, |ui| {
            if ui.button("Try again").clicked() {
                view.act(start(part));
            }
        }),
    }
}
