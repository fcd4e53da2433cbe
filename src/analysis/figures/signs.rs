//! The small marks on a cell, and the legend that names them.

use ecolor::Color32;
use emath::{Pos2, Rect, Vec2, pos2, vec2};

use crate::engine::heads::Edit;
use crate::plot::{Mark, Scene, Style};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sign {
    Negative,
    Dot,
    /// A head that is zeroed.
    Masked,
    Mean,
    ScaledDown,
    ScaledUp,
    Clamped,
    /// The shape of a cell whose value is only an estimate.
    Diamond,
    /// A cell that is struck through.
    Unmeasured,
    Swatch(Color32),
}

/// Cuts a corner off a negative cell, since the two colours look alike in grey print.
/// The cut grows with the cell's strength and has the paper's colour, so that noise stays faint.
pub(super) fn notch(scene: &mut Scene, cell: Rect, strength: f32) {
    let side = 0.62 * cell.size().min_elem() * strength.abs().sqrt();
    let corner = cell.right_bottom();
    let points = vec![corner, corner - vec2(side, 0.0), corner - vec2(0.0, side)];
    scene.marks.push(Mark::Polygon(points, scene.style.paper));
}

pub(super) fn diamond(rect: Rect) -> Vec<Pos2> {
    vec![rect.center_top(), rect.right_center(), rect.center_bottom(), rect.left_center()]
}

impl Sign {
    pub const NEGATIVE: (Self, &'static str) = (Self::Negative, "below 0");

    pub fn of_edit(edit: &Edit) -> Self {
        match edit {
            Edit::Zero | Edit::Patch(_) => Self::Masked,
            Edit::Mean(_) => Self::Mean,
            Edit::Scale(factor) if factor.get() < 1.0 => Self::ScaledDown,
            Edit::Scale(_) => Self::ScaledUp,
        }
    }

    pub fn draw(self, scene: &mut Scene, rect: Rect, colour: Color32) {
        match self {
            Self::Dot => scene.marks.push(Mark::Dot(rect.center(), colour, 0.33 * rect.width())),
            Self::Masked => {
                scene.line(rect.left_top(), rect.right_bottom(), colour, 0.16 * rect.width());
                scene.line(rect.left_bottom(), rect.right_top(), colour, 0.16 * rect.width());
            }
            Self::Mean => scene.line(rect.left_center(), rect.right_center(), colour, 0.24 * rect.width()),
            Self::ScaledDown => {
                scene.marks.push(Mark::Polygon(vec![rect.left_top(), rect.right_top(), rect.center_bottom()], colour))
            }
            Self::ScaledUp => scene
                .marks
                .push(Mark::Polygon(vec![rect.center_top(), rect.right_bottom(), rect.left_bottom()], colour)),
            Self::Negative => {
                let cell = rect.expand(0.15 * rect.width());
                scene.fill(cell, scene.style.faint_ink);
                notch(scene, cell, 1.0);
            }
            Self::Diamond => scene.marks.push(Mark::Polygon(diamond(rect.expand(0.25 * rect.width())), colour)),
            Self::Unmeasured => {
                let cell = rect.expand(0.15 * rect.width());
                let (ink, width) = (scene.style.faint_ink, scene.style.hairline());
                scene.outline(cell, ink, width);
                scene.line(cell.left_bottom(), cell.right_top(), ink, width);
            }
            Self::Swatch(own) => scene.fill(rect.expand(0.15 * rect.width()), own),
            Self::Clamped => {
                scene.marks.push(Mark::Polygon(vec![rect.left_top(), rect.right_top(), rect.left_bottom()], colour))
            }
        }
    }
}

pub(super) fn legend_height(style: &Style) -> f32 {
    1.2 * style.line_height()
}

/// One line that ends at the right of `width`. Returns its bottom.
pub(super) fn draw_legend(scene: &mut Scene, corner: Pos2, width: f32, entries: &[(Sign, &str)]) -> f32 {
    let style = scene.style;
    let label = |text: &str| style.faint(text).sized(0.85);
    let worded = entries.iter().map(|(sign, text)| (sign, scene.worded(text)));
    let entries = &Vec::from_iter(worded.filter(|(_, text)| !text.is_empty()));
    let natural: f32 = entries.iter().map(|(_, text)| label(text).width() + 1.8 * style.text).sum();
    let shrink = (width / natural).min(1.0);
    let unit = shrink * style.text;
    let y = corner.y + 0.7 * style.line_height();
    let mut x = corner.x + width - shrink * natural + 0.8 * unit;
    for (sign, text) in entries {
        let label = label(text).sized(shrink);
        sign.draw(scene, Rect::from_center_size(pos2(x + 0.3 * unit, y), Vec2::splat(0.55 * unit)), style.ink);
        scene.text(pos2(x + 0.9 * unit, y), label.clone());
        x += label.width() + 1.8 * unit;
    }
    corner.y + if entries.is_empty() { 0.0 } else { legend_height(&style) }
}
