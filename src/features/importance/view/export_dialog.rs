//! The dialog that exports the model with its mask in its weights.

use std::path::PathBuf;
use std::sync::Arc;

use egui::{Label, Ui};
use rfd::FileDialog;

use crate::app::{Action, Export, Table};
use crate::common::control::Control;
use crate::common::wording::{counted, grouped, out_of};
use crate::features::importance::pruned_model;
use crate::gui::View;
use crate::gui::dialogs::{FeatureDialog, confirmed};
use crate::gui::path_field::{Entry, PathField};

#[derive(Default)]
pub struct ExportModelDialog {
    folder: PathField,
    removes: bool,
    /// Why this mask cannot be exported, as found when the dialog opened.
    refusal: Option<String>,
}

impl FeatureDialog for ExportModelDialog {
    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, is_new: bool) {
        let Some(table) = view.state.table() else { return ui.close() };
        let heads = counted(table.mask.len(), "head");
        let (heading, keeping, deleting) = match table.mask.only_zeroes() {
            true => (format!("without {heads}"), "Zero their weights", "Delete their weights"),
            false => (format!("with {heads} edited"), "Fold the edits into its weights", "Also delete the unused ones"),
        };
        ui.heading(format!("Export the model {heading}"));
        if is_new {
            let outcome = pruned_model::ensure_exportable(&table.setup.model, &table.mask);
            self.refusal = outcome.err().map(|error| format!("{error:#}."));
        }
        if let Some(refusal) = &self.refusal {
            ui.add(Label::new(refusal).wrap());
            if ui.button("Close").clicked() {
                ui.close();
            }
            return;
        }
        let layout = table.setup.model.layout();
        // transformers has no such LSTM, and its one head stays.
        let gain = if layout.is_cross_only { "" } else { ", so that transformers can load it too" };
        ui.radio_value(&mut self.removes, false, format!("{keeping}{gain}"));
        let deleting = format!("{deleting}: it is smaller and faster, but only Headscope loads it");
        let can_remove = !layout.is_decoder_only();
        self.removes &= can_remove;
        if !layout.is_cross_only {
            ui.add_enabled_ui(can_remove, |ui| {
                ui.radio_value(&mut self.removes, true, deleting).on_disabled_hover_text(pruned_model::WHY_NOT_REMOVED);
            });
        }
        let entry = self.folder.show(ui, "Folder to write", "a new folder", is_new, || FileDialog::new().pick_folder());
        if let Some(folder) = confirmed(ui, "Save", self.folder.path(), entry == Entry::Entered, |_| {}) {
            view.act(Action::Export(export(table.clone(), self.removes, folder)));
        }
    }
}

/// The table gives the model, the mask, and the corpus to time it on.
fn export(table: Arc<Table>, removes: bool, folder: PathBuf) -> Export {
    let write = move |control: &dyn Control| {
        let report = pruned_model::export(&table.setup, &table.corpus, &table.mask, removes, &folder, control)?;
        let change = if removes {
            let saved = grouped(report.parameters_saved);
            format!("{saved} parameters fewer, measured at {:.2} times the speed", report.speed_up)
        } else if table.mask.only_zeroes() {
            format!("the weights of {} are zero", counted(table.mask.len(), "head"))
        } else {
            let same = out_of(report.same_translations, report.sentences);
            format!("it translates {same} sentences as the edited model does")
        };
        Ok(format!("Saved {}: {change}", folder.display()))
    };
    Export::OfFeature { file: None, write: Box::new(write) }
}
