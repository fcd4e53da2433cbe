//! Small pieces that every view uses, so that they look alike.

use std::ops::Range;

use egui::containers::menu::{MenuButton, MenuConfig};
use egui::{
    Align, Button, Frame, Label, Layout, Rect, Response, RichText, ScrollArea, Sides, Stroke, TextEdit, Ui, UiBuilder,
    pos2, vec2,
};

use super::View;
use super::explaining::with_terms;
use super::theme::{Palette, font};
use crate::common::wording::as_sentence;

/// What is on screen for a moment after it has ceased to be current has this opacity.
pub const STALE: f32 = 0.35;
const LOW_WINDOW: f32 = 600.0;

/// Whether the window is as low as a projector's at 150%, where a page keeps only what it needs most.
pub fn is_low(ui: &Ui) -> bool {
    ui.ctx().content_rect().height() < LOW_WINDOW
}

pub fn card(ui: &mut Ui, contents: impl FnOnce(&mut Ui)) {
    let palette = Palette::of(ui);
    let margin = if is_low(ui) { 7 } else { 12 };
    let frame =
        Frame::new().fill(palette.card).stroke(Stroke::new(1.0, palette.rule)).corner_radius(8).inner_margin(margin);
    frame.show(ui, |ui| {
        ui.set_width(ui.available_width());
        contents(ui);
    });
}

pub fn filling_card(ui: &mut Ui, contents: impl FnOnce(&mut Ui)) {
    card(ui, |ui| {
        let room = ui.available_rect_before_wrap();
        contents(&mut ui.new_child(UiBuilder::new().max_rect(room)));
        ui.advance_cursor_after_rect(room);
    });
}

pub fn strong(text: impl Into<String>) -> RichText {
    RichText::new(text).font(font(13.5, true))
}

pub fn faint(text: impl Into<String>) -> RichText {
    RichText::new(text).small().weak()
}

/// One row, filled from its right end, so that what comes last can take the room that is left.
pub fn from_right<R>(ui: &mut Ui, contents: impl FnOnce(&mut Ui) -> R) -> R {
    ui.allocate_ui_with_layout(vec2(ui.available_width(), 26.0), Layout::right_to_left(Align::Center), contents).inner
}

/// A title that gives way to the controls on its right, which are added from right to left.
pub fn title_row(ui: &mut Ui, title: &str, controls: impl FnOnce(&mut Ui)) {
    let title = |ui: &mut Ui| with_terms(ui.add(Label::new(strong(title)).truncate()), title);
    Sides::new().shrink_left().truncate().show(ui, title, controls);
}

/// One button for each value, with its name and its explanation. True if the choice changed.
pub fn choice<T: Copy + PartialEq>(ui: &mut Ui, chosen: &mut T, values: &[(T, &str, &str)]) -> bool {
    let before = *chosen;
    let palette = Palette::of(ui);
    Frame::new().fill(palette.field).stroke(Stroke::new(1.0, palette.rule)).corner_radius(6).show(ui, |ui| {
        ui.spacing_mut().item_spacing.x = 0.0;
        let is_backwards = ui.layout().prefer_right_to_left();
        for place in 0..values.len() {
            let (value, name, explanation) = values[if is_backwards { values.len() - 1 - place } else { place }];
            if ui.add(Button::selectable(before == value, name)).on_hover_text(explanation).clicked() {
                *chosen = value;
            }
        }
    });
    *chosen != before
}

/// A field of one line that takes the room that is left.
pub fn text_field(ui: &mut Ui, text: &mut String, name: &str, hint: &str) -> Response {
    let field = TextEdit::singleline(text).id_salt(name).hint_text(hint.to_owned()).margin(vec2(7.0, 4.0));
    ui.add(field.desired_width(ui.available_width())).accessible_name(name)
}

pub fn primary_button<'a>(ui: &Ui, name: &'a str) -> Button<'a> {
    Button::new(strong(name)).fill(Palette::of(ui).selection)
}

/// A picture that is replaced within a frame or two should not blink.
pub fn fade_unless(ui: &mut Ui, is_current: bool) {
    let staleness =
        ui.ctx().animate_bool_with_time(ui.scope_id().with("stale"), !is_current, if is_current { 0.0 } else { 0.12 });
    ui.set_opacity(egui::lerp(1.0..=STALE, staleness));
}

/// A named line of the card.
pub fn named_row<R>(ui: &mut Ui, name: &str, contents: impl FnOnce(&mut Ui) -> R) -> R {
    ui.horizontal_top(|ui| {
        ui.allocate_ui_with_layout(vec2(76.0, 26.0), Layout::left_to_right(Align::Center), |ui| {
            ui.set_min_size(vec2(76.0, 26.0));
            with_terms(ui.weak(name), name);
        });
        contents(ui)
    })
    .inner
}

/// A menu that stays open while its contents are used.
pub fn lasting_menu(ui: &mut Ui, name: &str, contents: impl FnOnce(&mut Ui)) -> egui::Response {
    let config = MenuConfig::new().close_behavior(egui::PopupCloseBehavior::CloseOnClickOutside);
    let (button, _) = MenuButton::new(name).config(config).ui(ui, contents);
    button
}

/// Draws only the rows in view. It places them from the top of the view, since float32 cannot tell pixels apart far down a long list.
pub fn long_list(
    ui: &mut Ui,
    area: ScrollArea,
    row_height: f32,
    count: usize,
    rows: impl FnOnce(&mut Ui, Range<usize>),
) {
    area.auto_shrink(false).show_viewport(ui, |ui, view| {
        ui.set_height(row_height * count as f32);
        let top = f64::from(view.top().max(0.0));
        let first = ((top / f64::from(row_height)) as usize).min(count);
        let corner = pos2(ui.max_rect().left(), ui.clip_rect().top() - (top % f64::from(row_height)) as f32);
        let size = vec2(ui.available_width(), view.height() + 2.0 * row_height);
        let mut inside = ui.new_child(UiBuilder::new().max_rect(Rect::from_min_size(corner, size)));
        inside.spacing_mut().item_spacing.y = 0.0;
        inside.skip_ahead_auto_ids(first);
        rows(&mut inside, first..count.min(first + (view.height() / row_height) as usize + 2));
    });
}

pub fn centred_note(ui: &mut Ui, text: &str) {
    let text = RichText::new(as_sentence(text)).weak();
    // A label in a justified layout would stretch its lines.
    let laid_out = egui::WidgetText::from(text).into_galley(ui, None, ui.available_width(), egui::TextStyle::Body);
    let mut job = laid_out.job.as_ref().clone();
    job.halign = egui::Align::Center;
    let galley = ui.fonts_mut(|fonts| fonts.layout_job(job));
    ui.centered_and_justified(|ui| ui.label(galley));
}

/// Gives `contents` this much room, and scroll bars if there is less.
pub fn at_least(ui: &mut Ui, size: egui::Vec2, contents: impl FnOnce(&mut Ui)) {
    let room = ui.available_size();
    let size = size.max(room);
    ScrollArea::new([room.x < size.x, room.y < size.y]).auto_shrink(false).show(ui, |ui| {
        let rect = Rect::from_min_size(ui.cursor().min, size);
        contents(&mut ui.new_child(UiBuilder::new().max_rect(rect)));
        ui.advance_cursor_after_rect(rect);
    });
}

pub fn enlarge_button(ui: &mut Ui, view: &mut View<'_>) {
    let button = ui.add(Button::new("Enlarge").selected(view.is_enlarged));
    view.is_enlarged ^= button.on_hover_text("Give the picture the whole tab, or go back").clicked();
}

/// The first chart that was drawn in this frame.
pub fn chart_in_view(ui: &Ui) -> Option<String> {
    let (frame, name): (u64, String) = ui.data(|data| data.get_temp(egui::Id::unique("chart in view")))?;
    (frame == ui.ctx().cumulative_pass_nr()).then_some(name)
}

pub fn note_chart(ui: &Ui, name: &str) {
    let noted = (ui.ctx().cumulative_pass_nr(), chart_in_view(ui).unwrap_or_else(|| name.to_owned()));
    ui.data_mut(|data| data.insert_temp(egui::Id::unique("chart in view"), noted));
}
