//! The dialogs that choose another annotator, and that export the texts for one.

use std::path::PathBuf;

use egui::Ui;
use rfd::FileDialog;

use crate::app::{Action, Export, State};
use crate::common::control::Control;
use crate::common::files::write_lines;
use crate::common::wording::counted;
use crate::data::annotate::AnnotatorChoice;
use crate::features::importance::Importance;
use crate::features::linguistics::choose_annotator;
use crate::features::linguistics::measure::texts_to_annotate;
use crate::gui::View;
use crate::gui::dialogs::{FeatureDialog, confirmed};
use crate::gui::export_dialog::confirmed_save;
use crate::gui::path_field::{Entry, PathField};

#[derive(Default)]
pub struct AnnotatorDialog {
    annotators: [PathField; 2],
}

impl FeatureDialog for AnnotatorDialog {
    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, is_new: bool) {
        let browse = || FileDialog::new().pick_file();
        ui.heading("Choose an annotator");
        ui.label("A folder that train-annotator wrote, a CoNLL-U file with the exported texts, or the address of a CoreNLP server. A server is sent the references and the translations.");
        let first =
            self.annotators[0].show(ui, "Annotator folder, file or address", "http://localhost:9000", is_new, browse);
        ui.label("A second CoNLL-U file, if the references are in one of their own:");
        let second = self.annotators[1].show(ui, "Second CoNLL-U file", "optional", false, browse);
        let names: Vec<_> =
            self.annotators.iter().filter_map(|field| Some(field.path()?.to_string_lossy().into_owned())).collect();
        let choice = AnnotatorChoice::typed(&names).ok().filter(|_| !names.is_empty());
        if let Some(choice) = confirmed(ui, "Use", choice, [first, second].contains(&Entry::Entered), |_| {}) {
            view.act(choose_annotator(choice));
        }
    }
}

#[derive(Default)]
pub struct TextsDialog {
    file: PathField,
}

impl FeatureDialog for TextsDialog {
    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, is_new: bool) {
        ui.heading("Export the texts to annotate");
        ui.label("The references and every translation so far, one a line. Parse them with Stanza or UDPipe, and choose the CoNLL-U file as the annotator.");
        let browse = || FileDialog::new().set_file_name("texts.txt").save_file();
        let entry = self.file.show(ui, "File to write", "texts.txt", is_new, browse);
        if let Some(path) = confirmed_save(ui, self.file.path(), entry, |_| {}) {
            view.act(Action::Export(export_texts(view.state, path)));
        }
    }
}

fn export_texts(state: &State, path: PathBuf) -> Export {
    let studied = state.feature::<Importance>().studied(state).cloned();
    let table = state.table().cloned();
    let file = Some(path.clone());
    let write = move |_: &dyn Control| {
        let mut texts = studied.as_ref().map(|studied| texts_to_annotate(&studied.results)).unwrap_or_default();
        let of_table = table.iter().flat_map(|table| table.with_references()).flat_map(|(_, texts)| texts);
        texts.extend(of_table.filter(|text| !text.is_empty()));
        let message = format!("Saved {} in {}", counted(texts.len(), "text"), path.display());
        write_lines(&path, texts)?;
        Ok(message)
    };
    Export::OfFeature { file, write: Box::new(write) }
}
