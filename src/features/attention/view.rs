//! The attention picture, with its controls, zooming and values.

use std::sync::Arc;

use egui::{Button, CursorIcon, Label, Rect, Response, Role, Sense, Stroke, StrokeKind, Ui, Vec2, WidgetInfo, vec2};

use super::{Attention, AttentionView, Side, TAB, sentence_view, view_attention};
use crate::analysis::attention::{Axis, HeadMap};
use crate::analysis::figures::{MapSpot, Maps, MapsForm, Viewport};
use crate::app::{Action, Latest, State, Tab};
use crate::common::by_address::ByAddress;
use crate::common::wording::decimal;
use crate::gui::canvas::{Canvas, Drawn};
use crate::gui::theme::Palette;
use crate::gui::widgets::{
    card, centred_note, choice, enlarge_button, fade_unless, faint, filling_card, strong, title_row,
};
use crate::gui::{Page, View};
use crate::plot::Figure;

const FORMS: [(MapsForm, &str, &str); 4] = [
    (MapsForm::Heatmap, "Heatmap", "The pinned head. Scroll to zoom, drag to pan."),
    (MapsForm::Lines, "Lines", "The pinned head, as lines between words"),
    (MapsForm::Layer, "Layer", "Every head of the pinned head's layer. Click one to pin it."),
    (MapsForm::AllHeads, "All heads", "Every head of the model. Click one to pin it."),
];
const UNITS: [(bool, &str, &str); 2] = [
    (false, "Tokens", "The pieces that the model reads and writes"),
    (true, "Words", "Pieces merged: summed where they are attended to, averaged where they attend"),
];
const WEIGHTINGS: [(bool, &str, &str); 2] = [
    (false, "Raw", "The attention weights"),
    (true, "Norm-weighted", "Each weight times the length of the vector that it carries (Kobayashi et al. 2020)"),
];
const SIDES: [(Side, &str, &str); 3] = [
    (Side::Full, "Full", "The full model, on its own translation"),
    (Side::Masked, "Masked", "The masked model, on its own translation"),
    (Side::Difference, "Difference", "Masked minus full, with both forced through the masked translation"),
];

#[derive(Default)]
pub struct AttentionPanel {
    picture: Picture,
}

/// Attention that can be zoomed and pointed at.
#[derive(Default)]
pub struct Picture {
    canvas: Canvas<(ByAddress<Figure>, Viewport)>,
    window: Viewport,
    /// The axes that the zoom was chosen on.
    zoomed_on: Option<[Arc<Axis>; 2]>,
}

impl Page for AttentionPanel {
    fn tab(&self) -> Tab {
        TAB
    }

    fn hint(&self, _: &State) -> &'static str {
        "Point at a head, or at a word."
    }

    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        if !view.is_enlarged {
            card(ui, |ui| sentence_view::show(ui, view));
        }
        filling_card(ui, |ui| self.show_in_full(ui, view));
    }
}

impl AttentionPanel {
    pub fn show_brief(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        self.show_with(ui, view, |ui, chosen| {
            choice(ui, &mut chosen.reading.by_word, &UNITS);
        });
    }

    fn show_in_full(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let before = view.state.feature::<Attention>().view;
        let mut chosen = before;
        ui.horizontal_wrapped(|ui| {
            choice(ui, &mut chosen.form, &FORMS);
            choice(ui, &mut chosen.reading.by_word, &UNITS);
            choice(ui, &mut chosen.reading.is_norm_weighted, &WEIGHTINGS);
            let hides = ui.checkbox(&mut chosen.reading.hides_special, "Hide special tokens");
            hides.on_hover_text(
                "Leave out </s>, the start token and any task prefix. The other weights stay as they are.",
            );
        });
        if chosen != before {
            view.act(view_attention(chosen));
        }
        let is_masking = !view.state.mask.get().is_empty();
        self.show_with(ui, view, |ui, chosen| {
            let sides = ui.add_enabled_ui(is_masking, |ui| choice(ui, &mut chosen.side, &SIDES));
            sides.response.on_disabled_hover_text("Mask a head to compare the two models");
        });
    }

    fn show_with(&mut self, ui: &mut Ui, view: &mut View<'_>, controls: impl FnOnce(&mut Ui, &mut AttentionView)) {
        let attention = view.state.feature::<Attention>();
        let picture = attention.picture(view.state);
        let mut chosen = attention.view;
        let title = picture.as_ref().map_or("Attention", |picture| &picture.value.title);
        let is_brief = view.state.tab != TAB;
        title_row(ui, &if is_brief { title.replace(" self-attention", "") } else { title.to_owned() }, |ui| {
            if !is_brief {
                enlarge_button(ui, view);
            }
            controls(ui, &mut chosen);
            if self.picture.window.shown != Viewport::default().shown && ui.add(Button::new("Reset zoom")).clicked() {
                self.picture.window = Viewport::default();
            }
        });
        if chosen != attention.view {
            view.act(view_attention(chosen));
        }
        let Some(Latest { value: figure, is_current, .. }) = picture else {
            return centred_note(ui, "Attention appears with the translation");
        };
        fade_unless(ui, is_current);
        ui.add_space(-6.0);
        ui.add(Label::new(faint(format!("{} ", figure.note))).truncate());
        self.picture.show(ui, view, figure);
    }
}

impl Picture {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, figure: &Arc<Figure>) {
        let Some(maps) = figure.picture::<Maps>() else { return };
        let axes = maps.single().map(|map| [map.queries.clone(), map.keys.clone()]);
        if axes != self.zoomed_on {
            (self.window, self.zoomed_on) = (Viewport::default(), axes);
        }
        let (room, response) =
            ui.allocate_exact_size(ui.available_size().max(Vec2::splat(120.0)), Sense::CLICK | Sense::DRAG);
        response.widget_info(|| WidgetInfo::labeled(Role::Image, true, format!("Picture: {}", figure.title)));
        let key = (ByAddress(figure.clone()), self.window.clone());
        let drawn = self.canvas.show(ui, room, key, |(_, window), scene, room| maps.draw_in_view(scene, room, window));
        let Some(map) = maps.single() else { return pin_on_click(ui, view, drawn) };

        let before = self.window.clone();
        self.window.query = None;
        if let (Some(queries), Some(keys)) = (drawn.place_of(MapSpot::Queries), drawn.place_of(MapSpot::Keys)) {
            let is_lines = maps.form == MapsForm::Lines;
            steer(&mut self.window, &response, map, queries.union(keys), is_lines);
            if let Some(at) = response.hover_pos().filter(|&at| queries.contains(at) && !response.dragged()) {
                let (rows, columns) = before.cells(&map.values);
                let pitch = queries.size() / vec2(columns.len() as f32, rows.len() as f32);
                let cell =
                    ((at - queries.min) / pitch).floor().min(vec2(columns.len() as f32 - 1.0, rows.len() as f32 - 1.0));
                let (query, key) = (rows.start + cell.y as usize, columns.start + cell.x as usize);
                if is_lines {
                    self.window.query = Some(query);
                } else {
                    let outline = Rect::from_min_size(queries.min + cell * pitch, pitch);
                    ui.painter().rect_stroke(outline, 0.0, Stroke::new(1.5, Palette::of(ui).ink), StrokeKind::Outside);
                }
                response.on_hover_ui_at_pointer(|ui| describe(ui, map, &maps.unit, query, (!is_lines).then_some(key)));
            }
        }
        if self.window != before {
            ui.ctx().request_repaint();
        }
    }
}

fn steer(window: &mut Viewport, response: &Response, map: &HeadMap, cells: Rect, is_lines: bool) {
    if response.double_clicked() {
        *window = Viewport::default();
    } else if let Some(at) = response.hover_pos().or(response.interact_pointer_pos()) {
        let factor = response.ctx.input(|input| input.zoom_delta() * (input.smooth_scroll_delta().y / 300.0).exp());
        // Both ends of the lines run down the picture, so they move together.
        let shares =
            |length: Vec2| if is_lines { Vec2::splat(length.y / cells.height()) } else { length / cells.size() };
        window.steer(&map.values, factor, shares(cells.clamp(at) - cells.min), shares(response.drag_delta()));
    }
}

/// Without a `key`, the query's strongest few.
fn describe(ui: &mut Ui, map: &HeadMap, unit: &str, query: usize, key: Option<usize>) {
    let values = map.values.row(query);
    let mut keys: Vec<_> = key.map_or(0..values.len(), |key| key..key + 1).collect();
    keys.sort_by(|&a, &b| values[b].abs().total_cmp(&values[a].abs()));
    ui.spacing_mut().item_spacing.y = 3.0;
    for key in keys.into_iter().take(4) {
        ui.label(strong(format!(
            "{} → {}   {}",
            map.queries.units[query].label,
            map.keys.units[key].label,
            decimal(values[key].into(), 4)
        )));
    }
    ui.label(faint(format!("{unit}{}", if map.is_masked { ", not used" } else { "" })));
}

fn pin_on_click(ui: &Ui, view: &mut View<'_>, drawn: &Drawn) {
    for (rect, spot) in drawn.spots() {
        let MapSpot::Head(head) = spot else { continue };
        let response =
            ui.interact(rect, ui.scope_id().with(spot), Sense::CLICK).on_hover_cursor(CursorIcon::PointingHand);
        response.widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Pin {head}")));
        if response.hovered() || view.state.preview.or(view.state.pinned) == Some(head) {
            ui.painter().rect_stroke(rect, 1.0, Stroke::new(2.0, Palette::of(ui).accent), StrokeKind::Outside);
        }
        if response.double_clicked() {
            view.act(Action::on(|attention: &mut Attention| attention.view.form = MapsForm::Heatmap));
        }
        if response.on_hover_text(format!("{head}: click to pin, double-click to enlarge")).clicked() {
            view.act(Action::Pin(head));
        }
    }
}
