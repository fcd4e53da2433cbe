//! What a page says when it lacks a model or a corpus, with the buttons that bring one.

use egui::Ui;

use super::View;
use super::dialogs::Dialog;
use super::offer::Offer;
use super::widgets::primary_button;
use crate::app::{Action, MeansWait};
use crate::data::corpus::CorpusSource;

/// The bundled model that has an encoder and a decoder with many heads.
const TRANSFORMER: &str = "zh-en";

/// Each need includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Needs {
    Model,
    Corpus,
    References,
}

impl Offer<'_> {
    /// Whether the page lacks what it `needs`. If so, this has said what, and offered it.
    pub fn is_lacking(&self, ui: &mut Ui, view: &mut View<'_>, needs: Needs) -> bool {
        let state = view.state;
        if state.model.is_none() && state.opening.is_some() {
            self.waiting(ui, "This waits for the model to open.");
        } else if state.model.is_none() {
            self.blocked(ui, "This needs a model, and none is open.", |ui| {
                dialog_button(ui, view, "Open a model…", "From a folder, or by its name on the hub", Dialog::OpenModel);
            });
        } else if needs >= Needs::Corpus && state.corpus.is_none() {
            self.blocked(ui, "This needs a corpus, and none is open.", |ui| corpus_buttons(ui, view));
        } else if needs >= Needs::References && !state.has_references() {
            self.without_references(ui, view);
        } else {
            return false;
        }
        true
    }

    pub fn without_references(&self, ui: &mut Ui, view: &mut View<'_>) {
        let obstacle = "This needs a corpus with references: a right translation beside each source.";
        self.blocked(ui, obstacle, |ui| corpus_buttons(ui, view));
    }

    /// For work that starts by itself once something else is done.
    pub fn waiting(&self, ui: &mut Ui, for_what: &str) {
        self.show(ui, |ui| ui.weak(for_what));
    }

    pub fn waiting_for_means(&self, ui: &mut Ui, view: &mut View<'_>) {
        match view.state.means_wait() {
            Some(MeansWait::Measuring(progress)) => {
                if self.running(ui, progress) {
                    view.act(Action::GiveUpMeans);
                }
            }
            _ => self.waiting(ui, "This waits for each head's mean, which is its average output."),
        }
    }
}

fn corpus_buttons(ui: &mut Ui, view: &mut View<'_>) {
    dialog_button(ui, view, "Open a corpus…", "A file of sentences with their translations", Dialog::OpenCorpus);
    if !view.state.corpus_source().is_some_and(CorpusSource::is_demo)
        && ui.button("Use the demo").on_hover_text("The bundled sentences, which have references").clicked()
    {
        view.act(Action::OpenCorpus(CorpusSource::default()));
    }
}

pub fn dialog_button(ui: &mut Ui, view: &mut View<'_>, name: &str, explanation: &str, dialog: Dialog) {
    if ui.add(primary_button(ui, name)).on_hover_text(explanation).clicked() {
        view.dialog = Some(dialog);
    }
}

/// Opens the bundled model `name` on the demo corpus. A build without that model has no such button.
pub fn bundled_model_button(ui: &mut Ui, view: &mut View<'_>, label: &str, name: &str) {
    let Some(model) = view.state.options.library.bundled.iter().find(|model| model.name == name) else { return };
    let explanation = format!("Opens {name} ({}) and the demo corpus, in place of what is open", model.description);
    if ui.add(primary_button(ui, label)).on_hover_text(explanation).clicked() {
        view.act(Action::OpenModel(view.state.model_named(name)));
        view.act(Action::OpenCorpus(CorpusSource::default()));
    }
}

/// For a page that the open kind of model cannot fill.
pub fn other_model_buttons(ui: &mut Ui, view: &mut View<'_>) {
    bundled_model_button(ui, view, "Open a model that can", TRANSFORMER);
    if ui.button("Choose a model…").on_hover_text("From a folder, or by its name on the hub").clicked() {
        view.dialog = Some(Dialog::OpenModel);
    }
}
