//! The key to a scale, drawn beside a picture that has no height to spare.

use emath::{Pos2, Rect, lerp, pos2, vec2};

use super::{Scale, tick_text};
use crate::plot::{Label, Mark, Scene, Style};

const SHADES: usize = 96;
/// In units of ordinary text: before the bar, the bar, and between it and its numbers.
const GAP: f32 = 0.6;
const THICKNESS: f32 = 0.6;
const TICK_GAP: f32 = 0.25;

pub fn width(scale: &Scale, style: &Style) -> f32 {
    let numbers = Label::widest(scale.ticks().into_iter().map(|value| tick(value, style)));
    let lines = if scale.is_square_root { 2.0 } else { 1.0 };
    (GAP + THICKNESS + TICK_GAP + 0.2 + lines) * style.text + numbers
}

fn tick(value: f64, style: &Style) -> Label {
    style.faint(&tick_text(value)).sized(0.85)
}

/// Returns its box, whose top left is `corner`.
pub fn draw(scene: &mut Scene, corner: Pos2, height: f32, scale: &Scale, unit: &str) -> Rect {
    let style = scene.style;
    let whole = Rect::from_min_size(corner, vec2(width(scale, &style), height));
    let bar =
        Rect::from_min_size(corner + style.text * vec2(GAP, 0.5), vec2(THICKNESS * style.text, height - style.text));
    let strengths = scale.strength(scale.limit)..=scale.strength(if scale.is_diverging { -scale.limit } else { 0.0 });
    let shade = |step: usize| scale.shade(lerp(strengths.clone(), step as f32 / (SHADES - 1) as f32), &style);
    scene.marks.push(Mark::Cells(bar, (0..SHADES).map(shade).collect(), 1));
    scene.outline(bar, style.rule, style.hairline());

    let ticks = scale.ticks();
    for (number, &value) in ticks.iter().enumerate() {
        let y = lerp(bar.bottom()..=bar.top(), number as f32 / (ticks.len() - 1) as f32);
        scene.text(pos2(bar.right() + TICK_GAP * style.text, y), tick(value, &style));
    }
    let lines = [scale.is_square_root.then_some("(square-root scale)"), Some(unit)];
    for (from_right, text) in lines.into_iter().flatten().enumerate() {
        let at = pos2(whole.right() - (from_right as f32 + 0.5) * style.text, whole.center().y);
        scene.text(at, style.faint(text).sized(0.85).fitted(height).centred().upward());
    }
    scene.explain(whole, scale.explanation());
    whole
}
