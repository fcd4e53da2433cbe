//! Help: the concepts, the keys and the manual, which all work offline.

mod keys;
mod manual;
mod markdown;

use egui::{Align, Button, Layout, ScrollArea, Ui, UiBuilder, vec2};

use super::View;
use super::widgets::{primary_button, title_row};
use crate::app::{Action, TourStep};
use manual::{GROUPS, ManualPage};
use markdown::Document;

const LIST_WIDTH: f32 = 170.0;
const GREATEST_HEIGHT: f32 = 640.0;

pub struct Help {
    /// Without one, it shows the keys.
    page: Option<(&'static ManualPage, Document)>,
    /// The heading that a link has just led to.
    anchor: Option<String>,
}

impl Default for Help {
    fn default() -> Self {
        Self { page: Some(parsed(&GROUPS[0][0])), anchor: None }
    }
}

fn parsed(page: &'static ManualPage) -> (&'static ManualPage, Document) {
    (page, Document::parse(page.markdown, |link| page.resolve(link)))
}

impl Help {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        title_row(ui, concat!("Headscope ", env!("CARGO_PKG_VERSION")), |ui| {
            if ui.button("Close").clicked() {
                ui.close();
            }
            let tour = ui.add_enabled(view.state.model.is_some(), primary_button(ui, "Take the tour"));
            if tour.on_hover_text("Four short steps. It clears the mask, which Undo brings back").clicked() {
                view.act(Action::Tour(Some(TourStep::Heads)));
                ui.close();
            }
        });
        let height = (ui.ctx().content_rect().height() - 110.0).min(GREATEST_HEIGHT);
        let (_, room) = ui.allocate_space(vec2(ui.available_width(), height));
        let (left, right) = room.split_left_right_at_x(room.left() + LIST_WIDTH);

        let list = UiBuilder::new().id_salt("list").max_rect(left).layout(Layout::top_down_justified(Align::Min));
        ScrollArea::vertical().auto_shrink(false).show(&mut ui.new_child(list), |ui| self.list(ui));
        let path = self.page.as_ref().map(|(page, _)| page.path);
        let page = UiBuilder::new().id_salt(path).max_rect(right.with_min_x(right.left() + 18.0));
        ScrollArea::vertical().auto_shrink(false).show(&mut ui.new_child(page), |ui| {
            // The scroll bar floats over the right edge.
            ui.set_max_width(ui.available_width() - 12.0);
            self.page(ui);
        });
    }

    fn list(&mut self, ui: &mut Ui) {
        ui.spacing_mut().item_spacing.y = 0.0;
        for (number, group) in GROUPS.into_iter().enumerate() {
            if number > 0 {
                ui.separator();
            }
            for page in group {
                let is_open = self.page.as_ref().is_some_and(|(open, _)| open.path == page.path);
                if ui.add(Button::selectable(is_open, page.title()).truncate()).clicked() {
                    self.page = Some(parsed(page));
                }
            }
            if number == 0 && ui.add(Button::selectable(self.page.is_none(), keys::TITLE)).clicked() {
                self.page = None;
            }
        }
    }

    fn page(&mut self, ui: &mut Ui) {
        let Some((_, document)) = &self.page else { return keys::show(ui) };
        let clicked = document.show(ui, self.anchor.take().as_deref());
        if let Some((path, anchor)) = clicked.as_deref().and_then(|link| link.split_once('#')) {
            self.page = ManualPage::at(path).map(parsed);
            self.anchor = Some(anchor.to_owned());
            ui.ctx().request_repaint();
        }
    }
}
