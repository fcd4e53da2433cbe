//! The mask as a count and as text, with undo and redo, below the controls that edit heads.

use egui::{Button, Label, RichText, Ui};

use super::View;
use super::edit_controls::{self, ScaleSlider};
use super::widgets::{faint, from_right, lasting_menu, text_field, title_row};
use crate::app::{Action, MaskAction, State};
use crate::common::wording::{counted, decimal, out_of};
use crate::engine::heads::{Edit, HeadMask};

#[derive(Default)]
pub struct MaskBar {
    /// What the user is typing, until they leave the field.
    typed: Option<String>,
    name: String,
    slider: ScaleSlider,
}

impl MaskBar {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let history = &view.state.mask;
        let mask = history.get();
        ui.spacing_mut().item_spacing.y = 5.0;
        edit_controls::switch(ui, view);
        self.slider.show(ui, view);
        scores(ui, view.state);
        let removed = view.state.setup().map_or(0, |setup| setup.model.network.removed.len());
        if removed > 0 {
            ui.label(faint(format!("{} crossed out for good, by pruning", counted(removed, "head"))));
        }
        title_row(ui, &summary(mask), |ui| {
            ui.spacing_mut().item_spacing.x = 4.0;
            let buttons = [
                ("Clear", !mask.is_empty(), MaskAction::Set(HeadMask::default())),
                ("Redo", history.can_redo(), MaskAction::Redo),
                ("Undo", history.can_undo(), MaskAction::Undo),
            ];
            for (name, is_enabled, action) in buttons {
                if ui.add_enabled(is_enabled, Button::new(name)).clicked() {
                    view.act(Action::Mask(action));
                }
            }
        });
        from_right(ui, |ui| {
            ui.spacing_mut().item_spacing.x = 4.0;
            let copy = ui.add_enabled(!mask.is_empty(), Button::new("Copy"));
            if copy.on_hover_text("Copy the mask, as --mask takes it").clicked() {
                // Under Mean, the field beside it would read a bare head as a mean.
                let is_zeroing = view.state.bare_edit().is_zero();
                ui.ctx().copy_text(if is_zeroing { mask.to_string() } else { mask.spelled_out() });
            }
            self.named_masks(ui, view);
            let mut text = self.typed.clone().unwrap_or_else(|| mask.typed(&view.state.bare_edit()));
            let field = text_field(ui, &mut text, "Mask", "Type, as cross.5.1").on_hover_text(
                "A bare head is masked as the switch says. Or name its edit, as in enc.2.1=mean, dec.0.1=0 or cross.5.3=0.5",
            );
            if field.changed() {
                self.typed = Some(text);
            }
            if let Some(typed) = self.typed.take_if(|_| !field.has_focus()) {
                view.act(Action::Mask(MaskAction::Parse(typed)));
            }
        });
    }

    fn named_masks(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let state = view.state;
        lasting_menu(ui, "Saved", |ui| {
            ui.set_width(250.0);
            for (name, mask) in &state.named_masks {
                from_right(ui, |ui| {
                    if ui.button("×").accessible_name(format!("Forget {name}")).clicked() {
                        view.act(Action::Mask(MaskAction::Forget(name.clone())));
                    }
                    let item = Button::selectable(*mask == state.mask.get().with_means(None), name)
                        .right_text(faint(counted(mask.len(), "head")));
                    if ui.add(item.truncate().min_size(ui.available_size())).accessible_name(name).clicked() {
                        view.act(Action::Mask(MaskAction::Set(mask.clone())));
                    }
                });
            }
            from_right(ui, |ui| {
                let can_keep = |name: &str| !state.mask.get().is_empty() && !name.trim().is_empty();
                let is_clicked = ui.add_enabled(can_keep(&self.name), Button::new("Keep")).clicked();
                let field = text_field(ui, &mut self.name, "Name of the mask", "Name the current mask");
                let is_entered = field.lost_focus() && ui.input(|input| input.key_pressed(egui::Key::Enter));
                if ui.memory(|memory| memory.focused().is_none()) {
                    field.request_focus();
                }
                // The name may have come in the same frame as Enter.
                if can_keep(&self.name) && (is_clicked || is_entered) {
                    view.act(Action::Mask(MaskAction::Name(std::mem::take(&mut self.name).trim().to_owned())));
                }
            });
        });
    }
}

fn summary(mask: &HeadMask) -> String {
    let has_scales = mask.edits().any(|(_, edit)| matches!(edit, Edit::Scale(_)));
    format!("{} {}", mask.len(), if has_scales { "edited" } else { "masked" })
}

/// The corpus under the full model and under the mask.
fn scores(ui: &mut Ui, state: &State) {
    let Some(table) = state.table() else {
        // The line stays, or the grid would jump.
        if state.means_wait().is_some() {
            ui.horizontal(|ui| ui.weak("The scores wait for the means"));
        }
        return;
    };
    ui.horizontal(|ui| {
        let Some([full, masked]) = table.scores() else {
            return ui.weak(if state.has_references() {
                "Scoring the corpus…"
            } else {
                "No references to score against"
            });
        };
        let change = |full, masked| match table.mask.is_empty() {
            true => decimal(full, 1),
            false => format!("{} → {}", decimal(full, 1), decimal(masked, 1)),
        };
        let text = format!("BLEU {}    chrF {}", change(full.bleu, masked.bleu), change(full.chrf, masked.chrf));
        let text = if table.is_whole() { RichText::new(text) } else { RichText::new(text).weak().italics() };
        ui.add(Label::new(text).truncate()).on_hover_ui(|ui| {
            let done = out_of(table.done(), table.corpus.pairs.len());
            ui.label(format!("The corpus under the full model, and under the mask: {done} rows are done."));
            ui.label(faint(format!("As sacreBLEU scores it, with the {} tokenizer.", table.tokenize.name())));
        })
    });
}
