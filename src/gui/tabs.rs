//! The row of tabs. Where it is too narrow for them, they move closer, and then become a menu.

use egui::{Button, RichText, Ui};

use super::landmarks::Landmark;
use super::theme::{Palette, font};
use super::top_bar::menu;
use super::{Page, View};
use crate::app::Action;

/// The size of the names and the room on each side of one, from the most generous.
const SETTINGS: [(f32, f32); 3] = [(13.5, 9.0), (13.5, 5.0), (12.5, 4.0)];

pub fn show(ui: &mut Ui, view: &mut View<'_>, pages: &[Box<dyn Page>]) {
    let tabs = view.state.tabs();
    let fits = |&(size, padding): &(f32, f32)| {
        let width_of =
            |name: &str| ui.painter().layout_no_wrap(name.into(), font(size, true), Palette::of(ui).ink).size().x;
        tabs.iter().map(|tab| width_of(tab.0) + 2.0 * padding + 1.0).sum::<f32>() <= ui.available_width()
    };
    let setting = SETTINGS.into_iter().find(fits);
    let (size, padding) = setting.unwrap_or(SETTINGS[0]);
    let open = view.state.tab;
    let mut buttons = |ui: &mut Ui| {
        ui.spacing_mut().item_spacing.x = 1.0;
        ui.spacing_mut().button_padding.x = padding;
        for page in tabs.iter().filter_map(|&tab| pages.iter().find(|page| page.tab() == tab)) {
            let button = Button::selectable(page.tab() == open, RichText::new(page.tab().0).font(font(size, true)));
            if ui.add(button).on_hover_text(page.purpose()).clicked() {
                view.act(Action::ShowTab(page.tab()));
            }
        }
    };
    let row = if setting.is_some() { ui.horizontal(&mut buttons).response } else { menu(ui, open.0, buttons) };
    Landmark::Tabs.note(ui, row.rect);
}
