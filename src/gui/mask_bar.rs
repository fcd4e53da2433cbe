//! Under the grid: the mask's size and scores, undo and redo, and a menu with the rarer ways to edit it.

use egui::containers::menu::{MenuButton, MenuConfig};
use egui::{Button, Label, PopupCloseBehavior, RichText, Ui, vec2};

use super::View;
use super::edit_controls::{self, ScaleSlider};
use super::theme::font;
use super::widgets::{faint, from_right, text_field};
use crate::app::{Action, MaskAction, State};
use crate::common::wording::{counted, decimal, out_of};
use crate::engine::heads::{Ablation, Edit, HeadMask};

const MENU_WIDTH: f32 = 300.0;
const LINE_HEIGHT: f32 = 15.0;
/// With less, the scores go under the count.
const WIDTH_FOR_ONE_LINE: f32 = 220.0;
/// With less, chrF is only in the tooltip.
const WIDTH_FOR_BOTH_SCORES: f32 = 290.0;

#[derive(Default)]
pub struct MaskBar {
    /// What the user is typing, until they leave the field.
    typed: Option<String>,
    name: String,
    slider: ScaleSlider,
}

impl MaskBar {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        status(ui, view.state);
        ui.horizontal_wrapped(|ui| {
            ui.spacing_mut().item_spacing.x = 4.0;
            ui.spacing_mut().button_padding.x = 6.0;
            history_buttons(ui, view);
            self.menu(ui, view);
        });
    }

    fn menu(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        // The switch changes what every click does, so it shows while the menu is shut.
        let is_mean = view.state.switch == Ablation::Mean;
        let button = Button::new(if is_mean { "More: mean" } else { "More" }).selected(is_mean);
        let config = MenuConfig::new().close_behavior(PopupCloseBehavior::CloseOnClickOutside);
        let mut is_typing = false;
        let (button, _) = MenuButton::from_button(button).config(config).ui(ui, |ui| {
            // A menu's buttons have no frames, which suits a list but not a form.
            ui.reset_style();
            ui.set_width(MENU_WIDTH);
            edit_controls::switch(ui, view);
            self.slider.show(ui, view);
            is_typing = self.mask_as_text(ui, view);
            ui.separator();
            self.named_masks(ui, view);
        });
        button
            .accessible_name("More ways to mask")
            .on_hover_text("Mask with means, turn a head up or down, type or copy the mask, or keep it under a name");
        if let Some(typed) = self.typed.take_if(|_| !is_typing) {
            view.act(Action::Mask(MaskAction::Parse(typed)));
        }
    }

    /// True while the field has the focus.
    fn mask_as_text(&mut self, ui: &mut Ui, view: &View<'_>) -> bool {
        let mask = view.state.mask.get();
        from_right(ui, |ui| {
            let copy = ui.add_enabled(!mask.is_empty(), Button::new("Copy"));
            let explanation = "Copy the mask as text, which --mask takes";
            if copy.on_hover_text(explanation).on_disabled_hover_text(explanation).clicked() {
                // Under Mean, the field beside it would read a bare head as a mean.
                let is_zeroing = view.state.bare_edit().is_zero();
                ui.ctx().copy_text(if is_zeroing { mask.to_string() } else { mask.spelled_out() });
            }
            let mut text = self.typed.clone().unwrap_or_else(|| mask.typed(&view.state.bare_edit()));
            let field = text_field(ui, &mut text, "Mask", "Type heads, as cross.5.1").on_hover_text(
                "The masked heads, each as its kind, layer and number. \
                 To say how one is masked, write enc.2.1=mean, dec.0.1=0 or cross.5.3=0.5",
            );
            if field.changed() {
                self.typed = Some(text);
            }
            field.has_focus()
        })
    }

    fn named_masks(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let state = view.state;
        ui.weak("Saved masks").on_hover_text("Masks that you have kept under a name. Click one to go back to it");
        egui::ScrollArea::vertical().max_height(160.0).show(ui, |ui| {
            for (name, mask) in &state.named_masks {
                from_right(ui, |ui| {
                    let forget = format!("Forget {name}");
                    if ui.button("×").accessible_name(&forget).on_hover_text(&forget).clicked() {
                        view.act(Action::Mask(MaskAction::Forget(name.clone())));
                    }
                    let item = Button::selectable(*mask == state.mask.get().with_means(None), name)
                        .right_text(faint(counted(mask.len(), "head")));
                    if ui.add(item.truncate().min_size(ui.available_size())).accessible_name(name).clicked() {
                        view.act(Action::Mask(MaskAction::Set(mask.clone())));
                    }
                });
            }
        });
        from_right(ui, |ui| {
            let can_keep = |name: &str| !state.mask.get().is_empty() && !name.trim().is_empty();
            let keep = ui.add_enabled(can_keep(&self.name), Button::new("Keep"));
            let keep = keep.on_hover_text("Keep the mask under this name");
            let is_clicked = keep.on_disabled_hover_text("Mask some heads and type a name first").clicked();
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
    }
}

fn history_buttons(ui: &mut Ui, view: &mut View<'_>) {
    let history = &view.state.mask;
    let buttons = [
        ("Undo", "Take back the last change of the mask", history.can_undo(), MaskAction::Undo),
        ("Redo", "Make the change that you took back", history.can_redo(), MaskAction::Redo),
        ("Clear", "Switch every head back on", !history.get().is_empty(), MaskAction::Set(HeadMask::default())),
    ];
    for (name, explanation, is_enabled, action) in buttons {
        let button = ui.add_enabled(is_enabled, Button::new(name));
        if button.on_hover_text(explanation).on_disabled_hover_text(explanation).clicked() {
            view.act(Action::Mask(action));
        }
    }
}

/// Its lines keep their height whatever they say, or the grid would jump.
fn status(ui: &mut Ui, state: &State) {
    let width = ui.available_width();
    let line = |ui: &mut Ui, contents: &dyn Fn(&mut Ui)| {
        let size = vec2(width, LINE_HEIGHT);
        ui.allocate_ui_with_layout(size, egui::Layout::left_to_right(egui::Align::Center), |ui| {
            ui.set_min_size(size);
            contents(ui);
        });
    };
    let count = |ui: &mut Ui| {
        ui.label(RichText::new(summary(state.mask.get())).font(font(12.0, true)))
            .on_hover_text("How many heads you have switched off or changed. Together they are the mask");
    };
    let scores = |ui: &mut Ui| scores(ui, state, width >= WIDTH_FOR_BOTH_SCORES);
    let removed = state.setup().map_or(0, |setup| setup.model.network.removed.len());
    if removed > 0 {
        ui.label(faint(format!("{} crossed out for good, by pruning", counted(removed, "head"))));
    }
    if width >= WIDTH_FOR_ONE_LINE {
        line(ui, &|ui| {
            count(ui);
            scores(ui);
        });
    } else {
        line(ui, &count);
        line(ui, &scores);
    }
}

fn summary(mask: &HeadMask) -> String {
    let has_scales = mask.edits().any(|(_, edit)| matches!(edit, Edit::Scale(_)));
    format!("{} {}", mask.len(), if has_scales { "edited" } else { "masked" })
}

/// The corpus under the full model and under the mask.
fn scores(ui: &mut Ui, state: &State, shows_both: bool) {
    let Some((table, [full, masked])) = state.table().and_then(|table| Some((table, table.scores()?))) else {
        let reason = match state.table() {
            None if state.means_wait().is_some() => "Scores wait for the means",
            None => return,
            Some(_) if state.has_references() => "Scoring the corpus…",
            Some(_) => "No references to score",
        };
        ui.add(Label::new(faint(reason)).truncate());
        return;
    };
    let change = |name, full, masked| match table.mask.is_empty() {
        true => format!("{name} {}", decimal(full, 1)),
        false => format!("{name} {} → {}", decimal(full, 1), decimal(masked, 1)),
    };
    let bleu = change("BLEU", full.bleu, masked.bleu);
    let both = format!("{bleu}   {}", change("chrF", full.chrf, masked.chrf));
    let text = RichText::new(if shows_both { &both } else { &bleu }).small();
    let text = if table.is_whole() { text } else { text.weak().italics() };
    ui.add(Label::new(text).truncate().show_tooltip_when_elided(false)).on_hover_ui(|ui| {
        ui.label(&both);
        ui.label(
            "How well the whole corpus is translated, from 0 to 100: by the full model, and after the arrow under \
             the mask. BLEU counts the words and phrases that match the references, and chrF the characters.",
        );
        let done = out_of(table.done(), table.corpus.pairs.len());
        let tokenizer = table.tokenize.name();
        ui.label(faint(format!("{done} rows are done. As sacreBLEU scores it, with the {tokenizer} tokenizer.")));
    });
}
