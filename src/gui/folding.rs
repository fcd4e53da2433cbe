//! Panels that fold to a strip, so that their neighbour gets the room.

use std::f32::consts::FRAC_PI_2;

use egui::epaint::TextShape;
use egui::{CursorIcon, Id, Pos2, Rect, Role, Sense, Shape, Stroke, StrokeKind, Ui, UiBuilder, WidgetInfo, pos2, vec2};

use super::theme::{Palette, font};
use super::widgets::filling_card;

pub const STRIP_WIDTH: f32 = 26.0;
/// With less room than this, one of two cards starts folded.
const WIDTH_FOR_TWO: f32 = 700.0;
const GAP: f32 = 10.0;
const HANDLE_HEIGHT: f32 = 44.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
}

/// Fills what room is left with two named cards, and tells `contents` whether it is in the left one.
pub fn two_cards(ui: &mut Ui, left_share: f32, names: [&str; 2], mut contents: impl FnMut(&mut Ui, bool)) {
    let room = ui.available_rect_before_wrap();
    let is_narrow = room.width() < WIDTH_FOR_TWO;
    let memory = Id::unique("folded card").with((names, is_narrow));
    let at_first = is_narrow.then_some(Side::Right);
    let mut folded: Option<Side> = ui.data(|data| data.get_temp(memory)).unwrap_or(at_first);

    let border = match folded {
        None => room.left() + left_share * room.width(),
        Some(Side::Left) => room.left() + STRIP_WIDTH + GAP / 2.0,
        Some(Side::Right) => room.right() - STRIP_WIDTH - GAP / 2.0,
    };
    let (left, right) = room.split_left_right_at_x(border.round());
    let left = left.with_max_x(left.right() - GAP / 2.0);
    let right = right.with_min_x(right.left() + GAP / 2.0);
    let was_folded = folded;
    for (rect, side, other, name) in
        [(left, Side::Left, Side::Right, names[0]), (right, Side::Right, Side::Left, names[1])]
    {
        if was_folded == Some(side) {
            if strip(ui, rect, side, name) {
                folded = is_narrow.then_some(other);
            }
            continue;
        }
        let mut inside = ui.new_child(UiBuilder::new().id_salt(side == Side::Left).max_rect(rect));
        filling_card(&mut inside, |ui| contents(ui, side == Side::Left));
        let step = if side == Side::Left { -0.5 } else { 0.5 };
        let place = pos2(border.round(), room.center().y + step * HANDLE_HEIGHT);
        if was_folded.is_none() && handle(ui, place, side, name) {
            folded = Some(side);
        }
    }
    if folded != was_folded {
        ui.data_mut(|data| data.insert_temp(memory, folded));
        ui.ctx().request_repaint();
    }
}

/// The small arrow that folds a panel towards its `side`. True if it is clicked.
pub fn handle(ui: &Ui, centre: Pos2, side: Side, name: &str) -> bool {
    let palette = Palette::of(ui);
    let rect = Rect::from_center_size(centre, vec2(GAP + 4.0, HANDLE_HEIGHT - 4.0));
    let (is_hovered, is_clicked) = respond(ui, rect, &format!("Fold away: {name}"));
    if is_hovered {
        ui.painter().rect_filled(rect, 4.0, palette.selection);
    }
    arrow(ui, centre, if side == Side::Left { -1.0 } else { 1.0 });
    is_clicked
}

/// What is left of a folded panel. True if it is clicked.
pub fn strip(ui: &Ui, rect: Rect, side: Side, name: &str) -> bool {
    let palette = Palette::of(ui);
    let (is_hovered, is_clicked) = respond(ui, rect, &format!("Unfold: {name}"));
    let fill = if is_hovered { palette.selection } else { palette.card };
    ui.painter().rect(rect, 6.0, fill, Stroke::new(1.0, palette.rule), StrokeKind::Inside);
    arrow(ui, rect.center_top() + vec2(0.0, 16.0), if side == Side::Left { 1.0 } else { -1.0 });
    let galley = ui.painter().layout_no_wrap(name.to_owned(), font(13.5, true), palette.ink);
    let corner = rect.center_top() + vec2(-galley.size().y / 2.0, 32.0 + galley.size().x);
    ui.painter_at(rect).add(TextShape::new(corner, galley, palette.ink).with_angle(-FRAC_PI_2));
    is_clicked
}

/// Whether it is pointed at, and whether it is clicked.
fn respond(ui: &Ui, rect: Rect, name: &str) -> (bool, bool) {
    let response = ui.interact(rect, ui.scope_id().with(name), Sense::click());
    response.widget_info(|| WidgetInfo::labeled(Role::Button, true, name));
    let response = response.on_hover_cursor(CursorIcon::PointingHand).on_hover_text_at_pointer(name);
    (response.hovered() || response.has_focus(), response.clicked())
}

fn arrow(ui: &Ui, centre: Pos2, direction: f32) {
    let points = [vec2(-2.0 * direction, -5.0), vec2(2.0 * direction, 0.0), vec2(-2.0 * direction, 5.0)];
    let stroke = Stroke::new(1.5, Palette::of(ui).faint_ink);
    ui.painter().add(Shape::line(points.map(|point| centre + point).to_vec(), stroke));
}
