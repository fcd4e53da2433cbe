//! The key to a scale, drawn under a picture.

use emath::{Pos2, Rect, lerp, pos2, vec2};

use super::{Scale, tick_text};
use crate::plot::{Anchor, Label, Mark, Scene, Style};

const SHADES: usize = 96;

pub fn height(style: &Style) -> f32 {
    0.7 * style.text + 2.2 * style.line_height()
}

/// Returns its bottom.
pub fn draw(scene: &mut Scene, corner: Pos2, width: f32, scale: &Scale, unit: &str) -> f32 {
    let style = scene.style;
    let bar = draw_shades(scene, corner, width, scale);
    draw_ticks(scene, bar, scale);
    let unit = &scene.worded(unit);
    let unit = if scale.is_square_root { &format!("{unit} (square-root scale)") } else { unit };
    scene.explain(bar.with_max_y(corner.y + height(&style)), scale.explanation());
    let unit = style.label(unit.trim()).sized(0.9).centred();
    // A page can grow, and a screen cannot.
    let lines = if style.is_print { unit.wrapped(width) } else { vec![unit.fitted(width)] };
    let extra_lines = lines.len().saturating_sub(1) as f32;
    for (number, line) in lines.into_iter().enumerate() {
        scene.text(pos2(bar.center().x, bar.bottom() + (1.65 + number as f32) * style.line_height()), line);
    }
    corner.y + height(&style) + extra_lines * style.line_height()
}

/// The bar alone. Returns its place.
pub fn draw_shades(scene: &mut Scene, corner: Pos2, width: f32, scale: &Scale) -> Rect {
    let style = scene.style;
    let bar = Rect::from_min_size(corner, vec2(width, 0.7 * style.text));
    let strengths = scale.strength(if scale.is_diverging { -scale.limit } else { 0.0 })..=scale.strength(scale.limit);
    let colours =
        (0..SHADES).map(|step| scale.shade(lerp(strengths.clone(), step as f32 / (SHADES - 1) as f32), &style));
    scene.marks.push(Mark::Cells(bar, colours.collect(), SHADES));
    scene.outline(bar, style.rule, style.hairline());
    bar
}

/// The numbers under the `bar`.
pub fn draw_ticks(scene: &mut Scene, bar: Rect, scale: &Scale) {
    let style = scene.style;
    let ticks = scale.ticks();
    let label = |value: f64| style.faint(&tick_text(value)).sized(0.85);
    let last = ticks.len() - 1;
    let is_crowded = 1.7 * Label::widest(ticks.iter().copied().map(label)) > bar.width() / last as f32;
    for (number, &value) in ticks.iter().enumerate().step_by(if is_crowded { 2 } else { 1 }) {
        let x = lerp(bar.x_range(), number as f32 / last as f32);
        let anchor = match number {
            0 => Anchor::Start,
            _ if number == last => Anchor::End,
            _ => Anchor::Middle,
        };
        scene.line(pos2(x, bar.bottom()), pos2(x, bar.bottom() + 0.2 * style.text), style.faint_ink, style.hairline());
        scene.text(pos2(x, bar.bottom() + 0.65 * style.line_height()), Label { anchor, ..label(value) });
    }
}
