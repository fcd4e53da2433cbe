//! Shapes and text at fixed places, which is all that a painter has to know.

use ecolor::Color32;
use emath::{Pos2, Rect, pos2, vec2};
use unicode_segmentation::UnicodeSegmentation;

use super::shaping;
use crate::heads::{HeadId, LayerId};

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

    pub fn line_height(&self) -> f32 {
        self.text * LEADING
    }

    pub fn hairline(&self) -> f32 {
        self.text / 14.0
    }

    /// Black or white, whichever reads on `background`.
    pub fn ink_on(background: Color32) -> Color32 {
        if background.intensity() > 0.52 { Color32::from_gray(20) } else { Color32::WHITE }
    }
}

/// Which part of a label lies at its position. Across its line, a label is centred.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

impl Anchor {
    /// How much of the label comes before its position.
    pub fn share(self) -> f32 {
        match self {
            Self::Start => 0.0,
            Self::Middle => 0.5,
            Self::End => 1.0,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Label {
    pub text: String,
    pub size: f32,
    pub colour: Color32,
    pub anchor: Anchor,
    pub is_bold: bool,
    pub reads_upward: bool,
}

impl Label {
    pub(super) fn sized(self, factor: f32) -> Self {
        Self { size: self.size * factor, ..self }
    }

    pub(super) fn coloured(self, colour: Color32) -> Self {
        Self { colour, ..self }
    }

    pub(super) fn faint(self, style: &Style) -> Self {
        self.coloured(style.faint_ink)
    }

    pub fn bold(self) -> Self {
        Self { is_bold: true, ..self }
    }

    pub(super) fn centred(self) -> Self {
        Self { anchor: Anchor::Middle, ..self }
    }

    pub(super) fn ending(self) -> Self {
        Self { anchor: Anchor::End, ..self }
    }

    pub(super) fn upward(self) -> Self {
        Self { reads_upward: true, ..self }
    }

    /// Smaller, if that is what it takes to fit `width`.
    pub(super) fn fitted(self, width: f32) -> Self {
        let factor = (width / self.width()).clamp(0.1, 1.0);
        self.sized(factor)
    }

    pub fn width(&self) -> f32 {
        shaping::width(&self.text, self.is_bold) * self.size
    }

    /// The box that it covers when placed `at`.
    pub fn bounds(&self, at: Pos2) -> Rect {
        let (width, half) = (self.width(), self.size / 2.0);
        let before = self.anchor.share() * width;
        if self.reads_upward {
            Rect::from_min_size(at + vec2(-half, before - width), vec2(self.size, width))
        } else {
            Rect::from_min_size(at - vec2(before, half), vec2(width, self.size))
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Mark {
    Fill(Rect, Color32),
    /// With its width.
    Line(Vec<Pos2>, Color32, f32),
    /// Convex, unless it is only for print.
    Polygon(Vec<Pos2>, Color32),
    /// With its radius.
    Dot(Pos2, Color32, f32),
    Text(Pos2, Label),
    /// Equal cells, row after row, in this many columns.
    Cells(Rect, Vec<Color32>, usize),
}

/// What lies under the pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Spot {
    Head(HeadId),
    Layer(LayerId),
    Column(usize),
    /// The cells of a heatmap, or the ends of its lines.
    Queries,
    Keys,
}

pub struct Scene {
    pub style: Style,
    pub marks: Vec<Mark>,
    pub spots: Vec<(Rect, Spot)>,
}

impl Scene {
    pub fn new(style: Style) -> Self {
        Self { style, marks: Vec::new(), spots: Vec::new() }
    }

    pub(super) fn text(&mut self, at: Pos2, label: Label) {
        if !label.text.is_empty() {
            self.marks.push(Mark::Text(at, label));
        }
    }

    pub fn labels(&self) -> impl Iterator<Item = (Pos2, &Label)> {
        self.marks.iter().filter_map(|mark| if let Mark::Text(at, label) = mark { Some((*at, label)) } else { None })
    }

    /// The box around the text of the marks from `first` on.
    pub(super) fn text_bounds(&self, first: usize) -> Rect {
        let boxes = self.marks[first..]
            .iter()
            .filter_map(|mark| if let Mark::Text(at, label) = mark { Some(label.bounds(*at)) } else { None });
        boxes.fold(Rect::NOTHING, Rect::union)
    }

    pub(super) fn fill(&mut self, rect: Rect, colour: Color32) {
        self.marks.push(Mark::Fill(rect, colour));
    }

    pub(super) fn line(&mut self, from: Pos2, to: Pos2, colour: Color32, width: f32) {
        self.marks.push(Mark::Line(vec![from, to], colour, width));
    }

    pub(super) fn outline(&mut self, rect: Rect, colour: Color32, width: f32) {
        let corners = [
            rect.center_top(),
            rect.right_top(),
            rect.right_bottom(),
            rect.left_bottom(),
            rect.left_top(),
            rect.center_top(),
        ];
        self.marks.push(Mark::Line(corners.to_vec(), colour, width));
    }

    /// Diagonal lines, for what exists but is not used.
    pub(super) fn hatch(&mut self, rect: Rect, colour: Color32) {
        let spacing = self.style.text * 0.8;
        for reach in (1..).map(|step| step as f32 * spacing).take_while(|reach| *reach < rect.width() + rect.height()) {
            let (across, down) = (reach.min(rect.width()), reach.min(rect.height()));
            self.line(
                rect.min + vec2(across, reach - across),
                rect.min + vec2(reach - down, down),
                colour,
                self.style.hairline(),
            );
        }
    }

    /// Wraps `label` into `width` from its top left corner, and returns its bottom.
    pub(super) fn paragraph(&mut self, corner: Pos2, width: f32, label: Label) -> f32 {
        let measure = |text: &str| shaping::width(text.trim_end(), label.is_bold) * label.size;
        let mut lines: Vec<String> = Vec::new();
        for part in unbreakable_parts(&label.text, |text| measure(text) / width) {
            match lines.last_mut() {
                Some(line) if measure(&format!("{line}{part}")) <= width => line.push_str(&part),
                _ => lines.push(part),
            }
        }
        let height = label.size * LEADING;
        for (number, line) in lines.iter().enumerate() {
            self.text(
                pos2(corner.x, corner.y + (number as f32 + 0.5) * height),
                Label { text: line.trim_end().to_owned(), ..label.clone() },
            );
        }
        corner.y + lines.len() as f32 * height
    }
}

/// What a line may break between. `share_of_line` measures a text.
fn unbreakable_parts(text: &str, share_of_line: impl Fn(&str) -> f32) -> Vec<String> {
    const OPENING: &str = "“‘«([（「『";
    const CLOSING: &str = "\"”’»)]）」』。，、！？：；.,:;!?·|";
    let mut parts: Vec<String> = Vec::new();
    for word in text.split_inclusive(' ') {
        // Chinese, or a very long word, may break anywhere.
        let pieces: Vec<_> = if share_of_line(word) > 0.5 { word.graphemes(true).collect() } else { vec![word] };
        for piece in pieces {
            let closes = piece.trim_end().chars().all(|character| CLOSING.contains(character));
            let clings_to = |last: &str| closes || last.ends_with(|character| OPENING.contains(character));
            match parts.last_mut() {
                Some(last) if clings_to(last) && share_of_line(&format!("{last}{piece}")) <= 1.0 => {
                    last.push_str(piece)
                }
                _ => parts.push(piece.to_owned()),
            }
        }
    }
    parts
}
