//! The page Encoder depth: the open sentence's translation from each depth, or the corpus's BLEU.

use egui::Ui;

use super::page;
use crate::app::{Stage, State};
use crate::features::explain::Explain;
use crate::features::explain::depth::Depths;
use crate::features::explain::state::{Shown, depth_request, start_depth_scores};
use crate::gui::canvas::ScrollingFigure;
use crate::gui::widgets::{centred_note, fade_unless, in_middle, primary_button, progress_bar};
use crate::gui::{View, chart};

const PROMISE: &str = "This translates the corpus from each depth of the encoder, and gives the BLEU of each.";

#[derive(Default)]
pub struct DepthPage {
    table: ScrollingFigure,
}

impl DepthPage {
    pub fn show(&mut self, ui: &mut Ui, state: &State) {
        if page::is_refused(ui, state.setup().map(Depths::check)) {
            return;
        }
        if let Some(both) = page::of_sentence(ui, state, &state.feature::<Explain>().depths(state)) {
            page::heading(ui, &both.figure);
            self.table.show(ui, &both.figure, |_, _, _| {});
        }
    }
}

pub fn show_scores(ui: &mut Ui, view: &mut View<'_>) {
    let state = view.state;
    if page::is_refused(ui, depth_request(state).map(|request| request.map(drop))) {
        return;
    }
    let Shown { latest, stage } = state.feature::<Explain>().depth_scores(state);
    match (stage, latest) {
        (Stage::Blocked, _) if state.means_wait().is_some() => centred_note(ui, "This waits for the heads' means"),
        (Stage::Blocked, _) => centred_note(ui, "This needs a model and a corpus"),
        (Stage::Failed(cause), _) => centred_note(ui, cause),
        (Stage::Finished | Stage::Running(_), Some(figure)) => {
            fade_unless(ui, stage == Stage::Finished);
            chart::show(ui, figure);
        }
        _ => in_middle(ui, |ui| {
            ui.weak(PROMISE);
            if let Stage::Running(progress) = stage {
                progress_bar(ui, progress);
            } else if ui.add(primary_button(ui, "Score every depth")).clicked() {
                view.act(start_depth_scores());
            }
        }),
    }
}
