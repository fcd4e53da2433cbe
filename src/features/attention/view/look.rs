//! How the card sets its sentences, which is the same for all of its rows.

use egui::{Pos2, RectAlign, Tooltip, Ui};

/// In bytes, so that a Chinese character, which says as much as several letters, counts for three.
const LONG_SOURCE: usize = 150;

#[derive(Clone, Copy)]
pub struct Look {
    /// A long sentence is set smaller, so that it stays in view with its translations.
    pub is_long: bool,
    /// The top right corner of a word's tooltip, where that must not hide the other words.
    tooltip_corner: Option<Pos2>,
}

impl Look {
    pub fn new(source: &str, tooltip_corner: Option<Pos2>) -> Self {
        Self { is_long: source.len() > LONG_SOURCE, tooltip_corner }
    }

    pub fn text_size(self) -> f32 {
        if self.is_long { 14.0 } else { 17.0 }
    }

    pub fn line_height(self) -> f32 {
        if self.is_long { 20.0 } else { 26.0 }
    }

    pub fn show_tooltip(self, mut tooltip: Tooltip<'_>, contents: impl FnOnce(&mut Ui)) {
        if let Some(corner) = self.tooltip_corner {
            tooltip.popup = tooltip.popup.at_position(corner).align(RectAlign::BOTTOM_END).gap(0.0);
        }
        tooltip.show(contents);
    }
}
