//! Where the second model is chosen, and what the window says while it opens or is missing.

use std::collections::HashSet;

use egui::{Button, RichText, Ui};

use super::dialogs::{Dialog, FeatureDialog, ModelDialog};
use super::top_bar::{dialog_item, menu};
use super::{View, status_bar};
use crate::app::{Action, open_beside};
use crate::common::wording::shortened_name;

const LONGEST_NAME: usize = 14;
const PURPOSE: &str = "A second model to compare with the open one, such as its pruned or fine-tuned copy. \
    Your mask stays on the open model, and the second is never masked";

pub(super) fn show(ui: &mut Ui, view: &mut View<'_>) {
    let state = view.state;
    let second = state.beside().or(state.loaded_beside()).map(|setup| &setup.model.checkpoint);
    let title = match second {
        Some(second) => format!("Beside: {}", shortened_name(&second.name, LONGEST_NAME)),
        None => "Beside".to_owned(),
    };
    let chosen = second.map(|second| second.address());
    let open = state.setup().map(|setup| setup.model.checkpoint.address());
    let items = |ui: &mut Ui| {
        ui.weak("Compare with a second model");
        if ui.selectable_label(second.is_none(), "No second model").clicked() {
            view.act(open_beside(None));
        }
        ui.separator();
        let itself = open.iter().map(|name| (name.as_str(), "the open model, unmasked"));
        let bundled = state.options.library.bundled.iter().map(|model| (model.name, model.description));
        let current = chosen.iter().map(|name| (name.as_str(), ""));
        let recent = state.recent_models.recent.iter().map(|name| (name.as_str(), "recent"));
        let cached = state.recent_models.cached.iter().map(|name| (name.as_str(), "downloaded"));
        let all = itself.chain(bundled).chain(recent).chain(cached).chain(current);
        let mut listed = HashSet::new();
        for (name, description) in all.filter(|&(name, _)| listed.insert(name)) {
            let item = Button::selectable(chosen.as_deref() == Some(name), name);
            let item = ui.add(item.right_text(RichText::new(description).weak()));
            if item.accessible_name(format!("Compare with {name}")).clicked() {
                view.act(open_beside(Some(state.model_named(name))));
            }
        }
        ui.separator();
        dialog_item(ui, view, "Compare with a folder or a hub id…", dialog());
    };
    menu(ui, &title, items).on_hover_text(PURPOSE);
}

/// Asks for the second model's folder or hub id.
pub fn dialog() -> Dialog {
    Dialog::of::<BesideDialog>()
}

#[derive(Default)]
struct BesideDialog(ModelDialog);

impl FeatureDialog for BesideDialog {
    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, is_new: bool) {
        if let Some(source) = self.0.ask(ui, view.state, is_new) {
            view.act(open_beside(Some(source)));
        }
    }
}

pub(super) fn status(ui: &mut Ui, view: &mut View<'_>) {
    if view.state.opening_beside().is_some_and(|progress| status_bar::opening(ui, &progress)) {
        view.act(Action::new(|state| state.wanted.beside = None));
    }
}

/// A workspace's second model that did not open stays in it until the user finds it or gives it up.
pub(super) fn notice(ui: &mut Ui, view: &mut View<'_>) {
    let Some(missing) = &view.state.missing.beside else { return };
    status_bar::banner_with(ui, &format!("The workspace's second model did not open: {}", missing.cause), |ui| {
        if ui.button("Forget it").on_hover_text("Go on with one model").clicked() {
            view.act(open_beside(None));
        }
        if ui.button("Locate the second model…").clicked() {
            view.dialog = Some(dialog());
        }
    });
}
