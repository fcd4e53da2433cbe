//! The parts of the rows above a page, which must fit the smallest desk.

use egui::containers::menu::{MenuButton, MenuConfig};
use egui::{Label, PopupCloseBehavior, RichText, Ui};

use super::explaining::with_terms;
use super::widgets::{faint, is_low};

/// With less room than this, the rarer controls of a row move into its menu.
const ROOMY: f32 = 720.0;
const MENU_WIDTH: f32 = 290.0;

pub fn is_narrow(ui: &Ui) -> bool {
    ui.available_width() < ROOMY
}

/// A menu of controls, which stays open while they are used.
pub fn menu_of_controls(ui: &mut Ui, name: &str, purpose: &str, contents: impl FnOnce(&mut Ui)) {
    let config = MenuConfig::new().close_behavior(PopupCloseBehavior::CloseOnClickOutside).style(|_: &mut _| {});
    let (button, _) = MenuButton::new(name).config(config).ui(ui, |ui| {
        ui.set_max_width(MENU_WIDTH);
        ui.spacing_mut().item_spacing.y = 5.0;
        contents(ui);
    });
    button.on_hover_text(purpose);
}

pub fn options_menu(ui: &mut Ui, contents: impl FnOnce(&mut Ui)) {
    menu_of_controls(ui, "Options", "More choices for this page", contents);
}

/// In a menu: one of `values`, each with its name and its explanation, under a heading. True if the choice changed.
pub fn radio_group<T: Copy + PartialEq>(
    ui: &mut Ui,
    heading: &str,
    chosen: &mut T,
    values: &[(T, &str, &str)],
) -> bool {
    let before = *chosen;
    with_terms(ui.label(faint(heading)), heading);
    for &(value, name, explanation) in values {
        ui.radio_value(chosen, value, name).on_hover_text(explanation);
    }
    *chosen != before
}

/// A sentence on what the page shows. It wraps, and is set smaller in a low window.
pub fn about(ui: &mut Ui, text: &str) {
    let set = if is_low(ui) { RichText::new(text).small() } else { RichText::new(text) };
    with_terms(ui.add(Label::new(set).wrap()), text);
}
