//! The colours and sizes that differ between paper and the screen.

use ecolor::Color32;

use super::{Anchor, Label};

/// The height of a line, in units of the font's size.
pub(super) const LEADING: f32 = 1.3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Style {
    pub paper: Color32,
    pub ink: Color32,
    pub faint_ink: Color32,
    pub rule: Color32,
    pub is_dark: bool,
    /// The size of ordinary text, which sets every other length.
    pub text: f32,
    /// Nothing smaller than this can be seen.
    pub pixel: f32,
    /// A picture on screen grows to fill its room; in print it keeps to its text.
    pub is_print: bool,
    /// Whether a chart takes all the width that it is given, as in a paper's column.
    pub fills_width: bool,
}

impl Style {
    pub const PRINT_DOTS_PER_POINT: f32 = 300.0 / 72.0;

    pub fn print() -> Self {
        Self {
            paper: Color32::WHITE,
            ink: Color32::from_rgb(26, 29, 35),
            faint_ink: Color32::from_rgb(92, 98, 110),
            rule: Color32::from_rgb(205, 209, 216),
            is_dark: false,
            text: 8.0,
            pixel: Self::PRINT_DOTS_PER_POINT.recip(),
            is_print: true,
            fills_width: false,
        }
    }

    pub fn label(&self, text: &str) -> Label {
        // XML cannot hold control characters, and no font shows them.
        let text = text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), "\u{fffd}");
        Label { text, size: self.text, colour: self.ink, anchor: Anchor::Start, is_bold: false, reads_upward: false }
    }

    pub fn faint(&self, text: &str) -> Label {
        self.label(text).coloured(self.faint_ink)
    }

    pub fn line_height(&self) -> f32 {
        self.text * LEADING
    }

    pub fn hairline(&self) -> f32 {
        self.text / 14.0
    }

    /// Behind words that differ.
    pub fn highlight(&self) -> Color32 {
        if self.is_dark { Color32::from_rgb(92, 80, 22) } else { Color32::from_rgb(255, 238, 150) }
    }

    /// Black or white, whichever reads on `background`.
    pub fn ink_on(background: Color32) -> Color32 {
        if background.intensity() > 0.52 { Color32::from_gray(20) } else { Color32::WHITE }
    }
}
