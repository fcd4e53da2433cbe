//! The dialog that exports the model without its masked heads.

use std::path::PathBuf;
use std::sync::Arc;

use egui::Ui;
use rfd::FileDialog;

use crate::app::{Action, Export, Table};
use crate::common::control::Control;
use crate::common::wording::{counted, grouped};
use crate::features::importance::pruned_model;
use crate::gui::View;
use crate::gui::dialogs::{FeatureDialog, confirmed};
use crate::gui::path_field::{Entry, PathField};

#[derive(Default)]
pub struct ExportModelDialog {
    folder: PathField,
    removes: bool,
}

impl FeatureDialog for ExportModelDialog {
    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, is_new: bool) {
        let Some(table) = view.state.table() else { return ui.close() };
        ui.heading(format!("Export the model without {}", counted(table.mask.len(), "head")));
        ui.radio_value(&mut self.removes, false, "Zero their weights, so that transformers can load it too");
        let deleting = "Delete their weights: it is smaller and faster, but only Headscope loads it";
        let can_remove = !table.setup.model.layout().is_decoder_only();
        self.removes &= can_remove;
        ui.add_enabled_ui(can_remove, |ui| {
            ui.radio_value(&mut self.removes, true, deleting).on_disabled_hover_text(pruned_model::WHY_NOT_REMOVED);
        });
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
        } else {
            format!("the weights of {} are zero", counted(table.mask.len(), "head"))
        };
        Ok(format!("Saved {}: {change}", folder.display()))
    };
    Export::OfFeature { file: None, write: Box::new(write) }
}
