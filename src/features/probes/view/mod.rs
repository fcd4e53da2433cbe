//! The Probes tab.

mod confusion;
mod header;

use egui::Ui;

use super::probe::{Comparison, Encoder};
use super::settings::{ProbeSource, ProbeView};
use super::state::{Probes, Shown, set_started, view_probes};
use crate::app::{State, Tab};
use crate::gui::dialogs::Dialog;
use crate::gui::offer::{Offer, Sketch, start_button};
use crate::gui::remedies::{Needs, bundled_model_button};
use crate::gui::status_bar::long_run;
use crate::gui::widgets::{card, filling_card};
use crate::gui::{Page, View, chart};
use confusion::ConfusionPanel;
use header::{DataDialog, LABELLED_FILES};

const PROBES: Offer<'_> = Offer {
    title: "What does the model know about a word?",
    gives: "A probe is a small classifier that tries to tell a word's grammar from the model's numbers for that word. \
            Where it succeeds, the model holds that knowledge.",
    sketch: Sketch::RisingCurves,
};
const TRAIN: &str = "Train the probes";
/// It reads characters, in a language that has a bundled annotator.
const SUGGESTED_MODEL: &str = "fi-en-char-d7";

#[derive(Default)]
pub struct ProbesPanel {
    confusion: ConfusionPanel,
}

impl Page for ProbesPanel {
    fn tab(&self) -> Tab {
        super::TAB
    }

    fn purpose(&self) -> &'static str {
        "What does each layer know about the grammar of a word?"
    }

    fn hint(&self, state: &State) -> &'static str {
        match state.layout() {
            Some(layout) if layout.is_decoder_only() => {
                "Mask heads to see what they carry. The words are read within the prompt."
            }
            Some(layout) if !layout.is_cross_only => "Mask encoder heads to see what they carry.",
            _ => "Probes read the encoder, which has no heads in this model.",
        }
    }

    fn status(&self, ui: &mut Ui, view: &mut View<'_>) {
        if view.state.feature::<Probes>().progress().is_some_and(|progress| long_run(ui, Some(progress))) {
            view.act(set_started(false));
        }
    }

    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let state = view.state;
        let Some(encoder) = state.setup().map(Encoder::of) else {
            return filling_card(ui, |ui| _ = PROBES.is_lacking(ui, view, Needs::Model));
        };
        let probes = state.feature::<Probes>();
        let shown = probes.shown(state);
        let figure = shown.as_ref().and_then(|shown| shown.figures().into_iter().next());
        let mut chosen = probes.view.clone();
        card(ui, |ui| {
            header::show(ui, view, &mut chosen, shown.as_ref());
            let is_left_off = |shown: &&Shown<'_>| figure.is_some() && !shown.is_finished && !probes.is_training();
            if let Some(shown) = shown.as_ref().filter(is_left_off)
                && start_button(ui, TRAIN, state.time_for(shown.workload()))
            {
                view.act(set_started(true));
            }
        });
        filling_card(ui, |ui| match (&shown, &figure) {
            (None, _) => without_words(ui, view, &probes.view),
            _ if probes.view.comparison == Comparison::Separator && !encoder.reads_characters => {
                let obstacle = "This model reads pieces of words, so it has no separators between them.";
                PROBES.blocked(ui, obstacle, |ui| {
                    bundled_model_button(ui, view, "Open a character model", SUGGESTED_MODEL)
                });
            }
            (Some(shown), None) => untrained(ui, view, shown),
            (Some(shown), Some(figure)) if probes.view.comparison == Comparison::Errors => {
                self.confusion.show(ui, view, shown, figure)
            }
            (_, Some(figure)) => {
                if let Some(probe) = chart::show(ui, figure).and_then(|target| target.get()) {
                    chosen.choose(encoder, &probe);
                    chosen.comparison = Comparison::Errors;
                    chosen.layer = Some(probe.layer);
                }
            }
        });
        if chosen != probes.view {
            view.act(view_probes(chosen));
        }
    }
}

fn untrained(ui: &mut Ui, view: &mut View<'_>, shown: &Shown<'_>) {
    let state = view.state;
    let probes = state.feature::<Probes>();
    let offer =
        if probes.view.comparison == Comparison::Errors { Offer { sketch: Sketch::Grid, ..PROBES } } else { PROBES };
    if probes.is_training() {
        if offer.running(ui, probes.progress()) {
            view.act(set_started(false));
        }
    } else if offer.ask(ui, TRAIN, state.time_for(shown.workload())) {
        view.act(set_started(true));
    }
}

fn without_words(ui: &mut Ui, view: &mut View<'_>, chosen: &ProbeView) {
    let state = view.state;
    let is_of_corpus = chosen.source == ProbeSource::Corpus;
    if is_of_corpus && PROBES.is_lacking(ui, view, Needs::Corpus) {
        return;
    }
    let obstacle = match state.feature::<Probes>().data(state) {
        None => return PROBES.waiting(ui, "Reading the words…"),
        Some(Err(reason)) => reason.clone(),
        Some(Ok(data)) if data.tasks.is_empty() => format!("{} has too few labelled words for any task", data.name),
        Some(Ok(_)) => return PROBES.waiting_for_means(ui, view),
    };
    PROBES.blocked(ui, &obstacle, |ui| {
        if is_of_corpus {
            bundled_model_button(ui, view, "Open a Finnish model on the demo", SUGGESTED_MODEL);
        }
        if ui.button("Open labelled words…").on_hover_text(LABELLED_FILES).clicked() {
            view.dialog = Some(Dialog::of::<DataDialog>());
        }
    });
}
