//! The key to a scale, drawn under a picture.

use emath::{Pos2, Rect, lerp, pos2, vec2};

use super::scale::tick_text;
use super::{Anchor, Label, Mark, Scale, Scene, Style};

const STEPS: usize = 96;

pub(super) fn height(style: &Style) -> f32 {
    0.7 * style.text + 2.2 * style.line_height()
}

/// Returns its bottom.
pub(super) fn draw(scene: &mut Scene, corner: Pos2, width: f32, scale: &Scale, unit: &str) -> f32 {
    let style = scene.style;
    let bar = Rect::from_min_size(corner, vec2(width, 0.7 * style.text));
    let strengths = scale.strength(if scale.is_diverging { -scale.limit } else { 0.0 })..=scale.strength(scale.limit);
    let colours =
        (0..STEPS).map(|step| Scale::colour_at(lerp(strengths.clone(), step as f32 / (STEPS - 1) as f32), &style));
    scene.marks.push(Mark::Cells(bar, colours.collect(), STEPS));
    scene.outline(bar, style.rule, style.hairline());

    let ticks = scale.ticks();
    let label = |value: f64| style.label(&tick_text(value)).sized(0.85).faint(&style);
    let widest = ticks.iter().map(|&value| label(value).width()).fold(0.0, f32::max);
    let last = ticks.len() - 1;
    let every = if 1.7 * widest > width / last as f32 { 2 } else { 1 };
    for (number, &value) in ticks.iter().enumerate().step_by(every) {
        let x = lerp(bar.x_range(), number as f32 / last as f32);
        let anchor = [(0, Anchor::Start), (last, Anchor::End)]
            .into_iter()
            .find(|end| end.0 == number)
            .map_or(Anchor::Middle, |end| end.1);
        scene.line(pos2(x, bar.bottom()), pos2(x, bar.bottom() + 0.2 * style.text), style.faint_ink, style.hairline());
        scene.text(pos2(x, bar.bottom() + 0.65 * style.line_height()), Label { anchor, ..label(value) });
    }
    let at = pos2(bar.center().x, bar.bottom() + 1.65 * style.line_height());
    scene.text(at, style.label(unit).sized(0.9).fitted(width).centred());
    corner.y + height(&style)
}
