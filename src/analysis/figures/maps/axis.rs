//! Tokens or words along the edge of a picture, thinned so that they never overlap.

use std::ops::Range;

use emath::{Rect, pos2};

use crate::analysis::attention::{Axis, Unit};
use crate::common::wording::shortened;
use crate::plot::{Anchor, Label, Scale, Scene, Style};

const LONGEST_LABEL: usize = 24;
/// Labels shrink to this share of ordinary text before some are left out.
const SMALLEST: f32 = 0.7;
const SMALLEST_CHARACTER: f32 = 0.5;

pub(super) struct Labels {
    labels: Vec<Label>,
    widest: f32,
    are_characters: bool,
    gap: f32,
}

impl Labels {
    pub fn new(axis: &Axis, shown: Range<usize>, style: &Style) -> Self {
        let label = |unit: &Unit| {
            let colour = if unit.is_separator { Scale::colour_at(-0.75, style) } else { style.ink };
            style.label(&shortened(&unit.label, LONGEST_LABEL)).coloured(colour)
        };
        let labels: Vec<_> = axis.units[shown].iter().map(label).collect();
        let are_characters = axis.units.iter().any(|unit| unit.is_separator);
        Self { widest: Label::widest(&labels), labels, are_characters, gap: 0.4 * style.text }
    }

    pub fn len(&self) -> usize {
        self.labels.len()
    }

    /// The size of the text as a share of ordinary, and how many units each label stands for.
    fn stacked(&self, pitch: f32) -> (f32, usize) {
        // Every other character would spell nothing, so they shrink further first.
        let (leading, smallest) = if self.are_characters { (1.02, SMALLEST_CHARACTER) } else { (1.12, SMALLEST) };
        let line = leading * self.labels.first().map_or(1.0, |label| label.size);
        let factor = (pitch / line).clamp(smallest, 1.0);
        (factor, (factor * line / pitch - 1e-3).ceil().max(1.0) as usize)
    }

    /// The size at which they can stand side by side, if there is one.
    fn side_by_side(&self, pitch: f32) -> Option<f32> {
        // Single characters may stand close, and a long `</s>` among them is turned by itself.
        let (room, smallest) =
            if self.are_characters { (2.4 * self.gap, SMALLEST_CHARACTER) } else { (self.widest + self.gap, 0.8) };
        Some((pitch / room).min(1.0)).filter(|factor| *factor >= smallest)
    }

    pub fn width_beside_rows(&self, pitch: f32) -> f32 {
        let (factor, _) = self.stacked(pitch);
        self.widest * factor + self.gap
    }

    pub fn height_below_columns(&self, pitch: f32) -> f32 {
        match self.side_by_side(pitch) {
            Some(factor) if !self.are_characters => self.gap + 3.0 * self.gap * factor,
            Some(factor) => self.gap + factor * self.widest.max(3.0 * self.gap),
            None => self.width_beside_rows(pitch),
        }
    }

    /// Left of `rows` if they are anchored by their end, else right of it.
    pub fn draw_beside(&self, scene: &mut Scene, rows: Rect, anchor: Anchor) {
        let pitch = rows.height() / self.len() as f32;
        let (factor, every) = self.stacked(pitch);
        let x = if anchor == Anchor::End { rows.left() - self.gap } else { rows.right() + self.gap };
        for (row, label) in self.labels.iter().enumerate().skip(every / 2).step_by(every) {
            let y = rows.top() + (row as f32 + 0.5) * pitch;
            scene.text(pos2(x, y), Label { anchor, ..label.clone().sized(factor) });
        }
    }

    pub fn draw_below(&self, scene: &mut Scene, columns: Rect) {
        let pitch = columns.width() / self.len() as f32;
        let upright = self.side_by_side(pitch);
        let (factor, every) = upright.map_or_else(|| self.stacked(pitch), |factor| (factor, 1));
        for (column, label) in self.labels.iter().enumerate().skip(every / 2).step_by(every) {
            let label = label.clone().sized(factor);
            let x = columns.left() + (column as f32 + 0.5) * pitch;
            match upright.filter(|_| label.width() <= pitch) {
                Some(_) => scene.text(pos2(x, columns.bottom() + self.gap + 0.6 * label.size), label.centred()),
                None => scene.text(pos2(x, columns.bottom() + self.gap), label.ending().upward()),
            }
        }
    }
}
