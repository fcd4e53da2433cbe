//! One head's cell: its colour, and the signs on it.

use ecolor::Color32;
use emath::{Pos2, Rect, Vec2, vec2};

use super::Grid;
use crate::analysis::figures::signs::{self, Sign};
use crate::common::wording::decimal;
use crate::engine::heads::HeadId;
use crate::plot::{Mark, Scene, Style};

impl Grid {
    pub fn colour_of(&self, head: HeadId, style: &Style) -> Color32 {
        let scale = self.scale();
        match (self.value_or_estimate(head), self.earlier_strength(head)) {
            (Some(value), _) => scale.colour(value, style),
            _ if self.is_switched_off(head) => style.faint_ink.lerp_to_gamma(style.paper, 0.6),
            (None, Some(strength)) => scale.shade(strength, style).lerp_to_gamma(style.paper, 0.6),
            (None, None) => style.paper,
        }
    }

    pub fn value_or_estimate(&self, head: HeadId) -> Option<f64> {
        self.values.get(&head).or(self.approximations.get(&head)).copied()
    }

    pub(super) fn draw_cell(&self, scene: &mut Scene, spot: Rect, head: HeadId) {
        let style = scene.style;
        // In a wide figure of many layers, a full gap would leave nothing of the cell.
        let gap = style.hairline().min(0.1 * spot.size().min_elem());
        let rect = spot.shrink(gap.max(style.pixel));
        let colour = self.colour_of(head, &style);
        self.draw_ground(scene, rect, head, colour);
        self.draw_signs(scene, rect, head, Style::ink_on(colour));
    }

    fn draw_ground(&self, scene: &mut Scene, rect: Rect, head: HeadId, colour: Color32) {
        let style = scene.style;
        let scale = self.scale();
        let is_estimate = self.approximations.contains_key(&head);
        if is_estimate {
            scene.marks.push(Mark::Polygon(signs::diamond(rect), colour));
        } else {
            scene.fill(rect, colour);
        }
        if let Some(&value) = self.values.get(&head).filter(|&&value| self.has_notch(value, &style)) {
            signs::notch(scene, rect, scale.strength(value));
        }
        let is_pale = self.value_or_estimate(head).is_none_or(|value| scale.strength(value).abs() < 0.2);
        if is_pale && !self.mask.contains(head) {
            let (edge, rule) = (rect.shrink(style.hairline() / 2.0), style.rule.gamma_multiply(0.6));
            if is_estimate {
                let closed = [signs::diamond(edge), vec![edge.center_top()]].concat();
                scene.marks.push(Mark::Line(closed, rule, style.hairline()));
            } else {
                scene.outline(edge, rule, style.hairline());
            }
        }
        if self.unmeasured.contains(&head) {
            let stroke = style.faint_ink.lerp_to_gamma(style.paper, 0.5);
            scene.line(rect.left_bottom(), rect.right_top(), stroke, style.hairline());
        } else if self.is_awaited(head) {
            scene.hatch(rect, style.faint_ink.lerp_to_gamma(style.paper, 0.65));
        }
    }

    fn draw_signs(&self, scene: &mut Scene, rect: Rect, head: HeadId, ink: Color32) {
        let style = scene.style;
        let scale = self.scale();
        let value = self.values.get(&head).copied();
        let printed = value.filter(|_| self.options.prints_values);
        if let Some(value) = printed {
            let label = style.label(&decimal(value, scale.places())).sized(0.8).fitted(0.8 * rect.width());
            scene.text(rect.center(), label.coloured(ink).centred());
        }
        // A printed value keeps the middle, and the signs move to the corners.
        let corner_size = 0.36 * rect.size().min_elem().min(1.5 * style.text);
        let corner =
            |at: Pos2, inward: Vec2| Rect::from_center_size(at + inward * 0.6 * corner_size, Vec2::splat(corner_size));
        // In a small cell the signs take more of the room, and the frame less.
        let is_small = rect.size().min_elem() < style.text;
        let (sign_share, frame) = if is_small { (0.7, style.hairline()) } else { (0.55, 2.0 * style.hairline()) };
        let sign_size = (sign_share * rect.size().min_elem()).min(1.5 * style.text);
        let middle = Rect::from_center_size(rect.center(), Vec2::splat(sign_size));
        let edit = self.mask.get(head);
        if let Some(edit) = edit {
            if !self.is_switched_off(head) {
                scene.outline(rect.shrink(frame / 2.0), style.ink, frame);
            }
            let place = if printed.is_some() { corner(rect.left_bottom(), vec2(1.0, -1.0)) } else { middle };
            Sign::of_edit(edit).draw(scene, place, ink);
        }
        if self.has_dot(head) {
            let is_crowded = printed.is_some() || edit.is_some();
            let alone = middle.shrink(0.12 * middle.width());
            Sign::Dot.draw(scene, if is_crowded { corner(rect.right_top(), vec2(-1.0, 1.0)) } else { alone }, ink);
        }
        if value.is_some_and(|value| scale.clamps(value)) {
            Sign::Clamped.draw(scene, Rect::from_min_size(rect.min, Vec2::splat(1.2 * corner_size)), ink);
        }
    }
}
