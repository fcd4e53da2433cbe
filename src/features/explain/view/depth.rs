//! The page Encoder depth: the open sentence's translation from each depth, or the corpus's BLEU.

use egui::Ui;

use super::page;
use crate::app::Stage;
use crate::features::explain::Explain;
use crate::features::explain::depth::Depths;
use crate::features::explain::state::{Shown, cancel_depth_scores, depth_scores_workload, start_depth_scores};
use crate::gui::canvas::ScrollingFigure;
use crate::gui::offer::{Offer, Sketch};
use crate::gui::remedies::Needs;
use crate::gui::widgets::fade_unless;
use crate::gui::{View, chart};

const SCORES: Offer<'_> = Offer {
    gives: "This translates the corpus from each depth of the encoder, and gives the BLEU of each.",
    sketch: Sketch::RisingCurves,
    ..page::DEPTH
};

#[derive(Default)]
pub struct DepthPage {
    table: ScrollingFigure,
}

impl DepthPage {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let state = view.state;
        if page::is_refused(ui, view, &page::DEPTH, state.setup().map(Depths::check)) {
            return;
        }
        if let Some(both) = page::of_sentence(ui, view, &page::DEPTH, &state.feature::<Explain>().depths(state)) {
            page::heading(ui, &both.figure);
            self.table.show(ui, &both.figure, |_, _, _| {});
        }
    }
}

pub fn show_scores(ui: &mut Ui, view: &mut View<'_>) {
    let state = view.state;
    if page::is_refused(ui, view, &SCORES, state.setup().map(Depths::check))
        || SCORES.is_lacking(ui, view, Needs::References)
    {
        return;
    }
    let Shown { latest, stage } = state.feature::<Explain>().depth_scores(state);
    match (stage, latest) {
        (Stage::Blocked, _) => SCORES.waiting_for_means(ui, view),
        (Stage::Failed(cause), _) => SCORES.blocked(ui, cause, |_| {}),
        (Stage::Finished | Stage::Running(_), Some(figure)) => {
            fade_unless(ui, stage == Stage::Finished);
            chart::show(ui, figure);
        }
        (Stage::Running(progress), None) => {
            if SCORES.running(ui, progress) {
                view.act(cancel_depth_scores());
            }
        }
        _ => {
            if SCORES.ask(ui, "Score every depth", state.time_for(depth_scores_workload(state))) {
                view.act(start_depth_scores());
            }
        }
    }
}
