//! One line of text, with its size, colour and direction.

use std::borrow::Borrow;

use ecolor::Color32;
use emath::{Pos2, Rect, vec2};

use crate::common::wording::shortened;
use crate::plot::text::{shaping, wrapping};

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
    pub fn sized(self, factor: f32) -> Self {
        Self { size: self.size * factor, ..self }
    }

    pub fn coloured(self, colour: Color32) -> Self {
        Self { colour, ..self }
    }

    pub fn bold(self) -> Self {
        Self { is_bold: true, ..self }
    }

    pub fn centred(self) -> Self {
        Self { anchor: Anchor::Middle, ..self }
    }

    pub fn ending(self) -> Self {
        Self { anchor: Anchor::End, ..self }
    }

    pub fn upward(self) -> Self {
        Self { reads_upward: true, ..self }
    }

    /// Smaller, if that is what it takes to fit `width`.
    pub fn fitted(self, width: f32) -> Self {
        let factor = (width / self.width()).clamp(0.1, 1.0);
        self.sized(factor)
    }

    /// Ending in an ellipsis, if that is what it takes to fit `width`.
    pub fn cut_to(self, width: f32) -> Self {
        let lengths = (1..=self.text.chars().count()).rev();
        let mut ever_shorter = lengths.map(|length| Self { text: shortened(&self.text, length), ..self.clone() });
        ever_shorter.find(|label| label.width() <= width).unwrap_or(self)
    }

    /// Its lines, each within `width`.
    pub fn wrapped(&self, width: f32) -> Vec<Self> {
        let measure = |text: &str| shaping::width(text.trim_end(), self.is_bold) * self.size;
        let lines = wrapping::lines(&self.text, width, measure);
        lines.iter().map(|line| Self { text: line.trim_end().to_owned(), ..self.clone() }).collect()
    }

    pub fn width(&self) -> f32 {
        shaping::width(&self.text, self.is_bold) * self.size
    }

    pub fn widest(labels: impl IntoIterator<Item: Borrow<Self>>) -> f32 {
        labels.into_iter().map(|label| label.borrow().width()).fold(0.0, f32::max)
    }

    /// The box that it covers when placed `at`.
    pub fn bounds(&self, at: Pos2) -> Rect {
        let width = self.width();
        let before = self.anchor.share() * width;
        if self.reads_upward {
            Rect::from_min_size(at + vec2(-self.size / 2.0, before - width), vec2(self.size, width))
        } else {
            Rect::from_min_size(at - vec2(before, self.size / 2.0), vec2(width, self.size))
        }
    }
}
