//! The labels along an edge of a picture. None is ever skipped, and no character is turned.
//!
//! Where the rows or columns are too thin for a label each, whole words are written upright, each tied to its band by a
//! bracket. Words that are too many share a line, and only what even that cannot hold is cut short, with an ellipsis.

mod columns;
mod lettering;
mod rows;
mod spreading;

use std::ops::Range;

use crate::analysis::attention::{Axis, Unit};
use crate::common::wording::shortened;
use crate::plot::{Label, Style};
pub(super) use lettering::Edge;
pub use lettering::separator_sign;

const LONGEST_LABEL: usize = 24;
/// The least distance between two lines of labels, in units of their size.
const LEADING: f32 = 1.08;

pub(super) struct Labels<'a> {
    axis: &'a Axis,
    shown: Range<usize>,
    /// One for each unit in view.
    singles: Vec<Band>,
    /// The words that are in view, wholly or in part.
    words: Vec<Band>,
    are_characters: bool,
    style: Style,
}

/// Neighbouring units under one label.
#[derive(Clone)]
struct Band {
    units: Range<usize>,
    text: String,
    /// Of the text, at the ordinary size.
    width: f32,
}

impl Band {
    fn new(units: Range<usize>, text: String, style: &Style) -> Self {
        Self { units, width: style.label(&text).width(), text }
    }

    /// Cut short, if it is wider than `most`.
    fn within(&self, most: f32, style: &Style) -> Self {
        let mut band = self.clone();
        let mut kept = (self.text.chars().count() as f32 * most / self.width) as usize;
        while band.width > most {
            band = Self::new(self.units.clone(), shortened(&self.text, kept), style);
            let Some(fewer) = kept.checked_sub(1) else { break };
            kept = fewer;
        }
        band
    }
}

fn widest(bands: &[Band]) -> f32 {
    bands.iter().map(|band| band.width).fold(0.0, f32::max)
}

impl<'a> Labels<'a> {
    pub fn new(axis: &'a Axis, shown: Range<usize>, style: &Style) -> Self {
        let single = |index: usize| {
            let unit = &axis.units[index];
            // A separator is drawn as a sign, not written.
            let text = if unit.is_separator { String::new() } else { shortened(&unit.label, LONGEST_LABEL) };
            Band::new(index..index + 1, text, style)
        };
        let singles = shown.clone().map(single).collect();
        let in_view = word_ranges(&axis.units).filter(|word| word.start < shown.end && shown.start < word.end);
        let words = in_view.map(|word| Band::new(word.clone(), text_of(&axis.units[word]), style)).collect();
        Self { axis, shown, singles, words, are_characters: axis.is_of_characters(), style: *style }
    }

    pub fn len(&self) -> usize {
        self.shown.len()
    }

    /// The height of a row at which the labels can be read without sharing lines.
    pub fn readable_row(&self) -> f32 {
        let lines = if self.are_characters { 1.3 * self.words.len() as f32 / self.len() as f32 } else { 1.0 };
        lines * self.least_line()
    }

    /// Labels shrink to this share of ordinary text at most.
    fn smallest(&self) -> f32 {
        if self.style.is_print { 0.7 } else { 0.8 }
    }

    fn least_line(&self) -> f32 {
        LEADING * self.smallest() * self.style.text
    }

    /// Where the units that are in view begin and end, along an edge of this `length`.
    fn stretch(&self, units: &Range<usize>, length: f32) -> [f32; 2] {
        let place = |unit: usize| unit.clamp(self.shown.start, self.shown.end) - self.shown.start;
        [units.start, units.end].map(|unit| length * place(unit) as f32 / self.len() as f32)
    }

    /// The same, without the separators at either end.
    fn letters_stretch(&self, band: &Band, length: f32) -> [f32; 2] {
        let is_letter = |unit: &usize| !self.axis.units[*unit].is_separator;
        let first = band.units.clone().find(is_letter).unwrap_or(band.units.start);
        let last = band.units.clone().rfind(is_letter).unwrap_or(first);
        self.stretch(&(first..last + 1), length)
    }

    fn middle(&self, band: &Band, length: f32) -> f32 {
        let [start, end] = self.letters_stretch(band, length);
        start.midpoint(end)
    }

    /// The words, joined into at most `most` phrases of about equal stretches.
    fn phrases(&self, most: usize) -> Vec<Band> {
        if self.words.len() <= most {
            return self.words.clone();
        }
        let slot = |word: &Band| (self.middle(word, most as f32) as usize).min(most - 1);
        let join = |words: &[Band]| {
            let units = words[0].units.start..words[words.len() - 1].units.end;
            Band::new(units.clone(), text_of(&self.axis.units[units]), &self.style)
        };
        self.words.chunk_by(|a, b| slot(a) == slot(b)).map(join).collect()
    }

    fn label(&self, band: &Band, factor: f32) -> Label {
        self.style.label(&band.text).sized(factor)
    }
}

/// Punctuation goes with the word that it touches.
fn word_ranges(units: &[Unit]) -> impl Iterator<Item = Range<usize>> {
    let is_attached = |unit: &Unit| !unit.word.follows_space && !unit.word.text.contains(char::is_alphanumeric);
    let words = units.chunk_by(move |last, next| last.word == next.word || is_attached(next));
    words.scan(0, |end, word| {
        *end += word.len();
        Some(*end - word.len()..*end)
    })
}

fn text_of(units: &[Unit]) -> String {
    let mut text = String::new();
    for word in units.chunk_by(|a, b| a.word == b.word).map(|units| &units[0].word) {
        if word.follows_space && !text.is_empty() {
            text.push(' ');
        }
        text.push_str(&word.text);
    }
    text
}
