//! The Probes tab.

mod confusion;
mod header;

use egui::Ui;

use super::probe::{Comparison, Encoder};
use super::settings::{ProbeSource, ProbeView};
use super::state::{Probes, set_started, view_probes};
use crate::app::{Action, State, Tab};
use crate::common::wording::as_sentence;
use crate::data::corpus::CorpusSource;
use crate::gui::status_bar::long_run;
use crate::gui::widgets::{card, centred_note, filling_card, primary_button};
use crate::gui::{Page, View, chart};
use confusion::ConfusionPanel;

const INVITATION: &str = "A probe is a small classifier that learns a word's label from its states in the model. Train the probes to see this.";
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
        match state.layout().is_some_and(|layout| layout.is_decoder_only()) {
            true => "What the model knows of a source word.",
            false => "What the encoder knows of a word.",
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
            return filling_card(ui, |ui| centred_note(ui, "This needs a model"));
        };
        let probes = state.feature::<Probes>();
        let shown = probes.shown(state);
        let mut chosen = probes.view.clone();
        card(ui, |ui| header::show(ui, view, &mut chosen, shown.as_ref()));
        filling_card(ui, |ui| {
            let shown = match (probes.data(state), &shown) {
                (None, _) => return centred_note(ui, "Reading the words…"),
                (Some(Err(reason)), _) => return no_data(ui, view, &chosen, reason),
                (Some(Ok(data)), None) => {
                    return no_data(
                        ui,
                        view,
                        &chosen,
                        &format!("{} has too few labelled words for any task", data.name),
                    );
                }
                (_, Some(shown)) => shown,
            };
            match shown.figures().first() {
                _ if chosen.comparison == Comparison::Separator && !encoder.reads_characters => {
                    centred_note(ui, "A subword model has no separators")
                }
                None => centred_note(ui, if probes.is_started { "Training…" } else { INVITATION }),
                Some(figure) if probes.view.comparison == Comparison::Errors => {
                    self.confusion.show(ui, view, shown, figure)
                }
                Some(figure) => {
                    if let Some(probe) = chart::show(ui, figure).and_then(|target| target.get()) {
                        chosen.choose(encoder, &probe);
                        chosen.comparison = Comparison::Errors;
                        chosen.layer = Some(probe.layer);
                    }
                }
            }
        });
        if chosen != probes.view {
            view.act(view_probes(chosen));
        }
    }
}

fn no_data(ui: &mut Ui, view: &mut View<'_>, chosen: &ProbeView, reason: &str) {
    ui.vertical_centered(|ui| {
        ui.add_space(0.35 * ui.available_height());
        ui.weak(as_sentence(reason));
        let is_bundled = view.state.options.library.bundled.iter().any(|model| model.name == SUGGESTED_MODEL);
        let is_offered = is_bundled && chosen.source == ProbeSource::Corpus;
        if is_offered && ui.add(primary_button(ui, "Open a Finnish model on the demo")).clicked() {
            view.act(Action::OpenModel(view.state.model_named(SUGGESTED_MODEL)));
            view.act(Action::OpenCorpus(CorpusSource::default()));
        }
    });
}
