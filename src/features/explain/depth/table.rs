//! A row for each depth of the encoder, with the full model's translation beside the masked one's.

use emath::{Rect, pos2};

use crate::common::wording::shortened;
use crate::plot::{Cell, Label, Mark, Picture, Scene, Sheet, Style};

/// In characters. An output that ran to the length cap is nearly always a loop, whose start says enough.
const LONGEST_CAPPED: usize = 90;
/// In units of ordinary text.
const MARGIN: f32 = 4.5;
const PADDING: f32 = 0.35;
const WIDEST_COLUMN: f32 = 55.0;

pub struct DepthTable {
    pub full: Side,
    /// `None` if no head is masked.
    pub masked: Option<Side>,
}

/// From no encoder layer to all.
pub type Side = Vec<Translation>;

#[derive(PartialEq)]
pub struct Translation {
    pub text: String,
    pub is_capped: bool,
}

impl Translation {
    fn label(&self, style: &Style) -> Label {
        match self.text.trim() {
            "" => style.faint("(nothing)"),
            text if self.is_capped => style.label(&format!("{} (length cap)", shortened(text, LONGEST_CAPPED))),
            text => style.label(text),
        }
    }
}

impl DepthTable {
    fn sides(&self) -> impl Iterator<Item = (&'static str, &Side)> {
        [("Full", &self.full)].into_iter().chain(self.masked.iter().map(|masked| ("Masked", masked)))
    }
}

impl Picture for DepthTable {
    fn draw(&self, scene: &mut Scene, room: Rect) -> Rect {
        let style = scene.style;
        let padding = PADDING * style.text;
        let left = room.left() + MARGIN * style.text;
        let count = self.sides().count() as f32;
        let translations = self.sides().flat_map(|(_, side)| side);
        let wanted = Label::widest(translations.map(|translation| translation.label(&style))) + 3.0 * padding;
        let most = ((room.right() - left) / count).min(WIDEST_COLUMN * style.text);
        let width = wanted.min(most).max(6.0 * style.text);
        let right = left + count * width;
        let left_of = |place: usize| left + place as f32 * width;

        let heading = room.top() + 0.5 * style.line_height();
        scene.text(
            pos2(room.left(), heading),
            style.faint(&scene.worded("Layers")).bold().fitted(left_of(0) - room.left()),
        );
        for (place, (name, _)) in self.sides().enumerate() {
            let name = if self.masked.is_some() { name } else { "Translation" };
            scene.text(
                pos2(left_of(place) + padding, heading),
                style.faint(&scene.worded(name)).bold().fitted(width - padding),
            );
        }
        let mut top = room.top() + style.line_height() + padding;
        for (layers, full) in self.full.iter().enumerate() {
            let first_mark = scene.marks.len();
            scene.line(pos2(room.left(), top), pos2(right, top), style.rule, style.hairline());
            let name = if layers + 1 == self.full.len() { format!("All {layers}") } else { layers.to_string() };
            scene.text(pos2(room.left(), top + padding + 0.5 * style.line_height()), style.faint(&name));
            let mut bottom = top;
            for (place, (_, side)) in self.sides().enumerate() {
                let corner = pos2(left_of(place) + padding, top + padding);
                let foot = scene.paragraph(corner, width - 2.0 * padding, side[layers].label(&style));
                bottom = bottom.max(foot + padding);
            }
            if self.masked.as_ref().is_some_and(|masked| masked[layers] != *full) {
                // Its height is known only now, but it lies under the text.
                let cell = Rect::from_min_max(pos2(left_of(1), top), pos2(right, bottom));
                scene.marks.insert(first_mark, Mark::Fill(cell, style.highlight()));
            }
            top = bottom;
        }
        Rect::from_min_max(room.min, pos2(right, top))
    }

    fn sheet(&self) -> Sheet<'_> {
        let rows = self.sides().flat_map(move |(name, side)| {
            side.iter().enumerate().map(move |(layers, translation)| {
                vec![
                    Cell::text(name.to_lowercase()),
                    Cell::Count(layers),
                    Cell::text(&translation.text),
                    Cell::Flag(translation.is_capped),
                    Cell::Flag(*translation != self.full[layers]),
                ]
            })
        });
        Sheet::new(&["side", "encoder_layers", "translation", "capped", "changed"], rows)
    }
}
