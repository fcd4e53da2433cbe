//! From text to placed glyphs. A line is cut into runs of one direction and one font, and HarfBuzz's rules shape each.
//!
//! All lengths are in units of the font's size.

use std::ops::Range;

use emath::{Vec2, vec2};
use rustybuzz::{Direction, UnicodeBuffer};
use unicode_bidi::ParagraphBidiInfo;

use super::fonts::{self, Font, FontId};

/// Stands for a character that no font has.
const BOX: char = '□';

pub struct Run {
    pub font: &'static Font,
    pub text: String,
    /// From left to right.
    pub glyphs: Vec<Glyph>,
}

pub struct Glyph {
    pub id: u16,
    pub advance: f32,
    /// From the pen, with y upward.
    pub offset: Vec2,
    /// The bytes of the run's text that it helps to draw.
    pub cluster: Range<usize>,
}

impl Run {
    pub fn width(&self) -> f32 {
        self.glyphs.iter().map(|glyph| glyph.advance).sum()
    }
}

/// The program's own fonts are measured without shaping, which is quick, and errs on the wide side.
pub fn width(text: &str, is_bold: bool) -> f32 {
    let unshaped: Option<f32> = text.chars().map(|character| fonts::own_advance(character, is_bold)).sum();
    unshaped.unwrap_or_else(|| shape(text, is_bold).iter().map(Run::width).sum())
}

/// The runs of one line, from left to right.
pub fn shape(text: &str, is_bold: bool) -> Vec<Run> {
    if text.is_empty() {
        return Vec::new();
    }
    let (levels, stretches) = ParagraphBidiInfo::new(text, None).visual_runs(0..text.len());
    let mut runs = Vec::new();
    for stretch in stretches {
        let is_backwards = levels[stretch.start].is_rtl();
        let mut pieces = split_by_font(&text[stretch], is_bold);
        if is_backwards {
            pieces.reverse();
        }
        runs.extend(pieces.into_iter().filter_map(|piece| piece.shape(is_backwards)));
    }
    runs
}

/// Text, with the fonts that have all of it.
struct Piece {
    text: String,
    fonts: Vec<FontId>,
}

/// A piece grows for as long as one font has all of it, since letters join only within a font.
fn split_by_font(text: &str, is_bold: bool) -> Vec<Piece> {
    let mut pieces: Vec<Piece> = Vec::new();
    for mut character in text.chars() {
        if fonts::is_invisible(character) {
            if let Some(last) = pieces.last_mut() {
                last.text.push(character);
            }
            continue;
        }
        let mut choices = fonts::choices(character, is_bold);
        if choices.is_empty() {
            character = BOX;
            choices = fonts::choices(BOX, is_bold);
        }
        match pieces.last_mut().filter(|last| last.fonts.iter().any(|font| choices.contains(font))) {
            Some(last) => {
                last.text.push(character);
                last.fonts.retain(|font| choices.contains(font));
            }
            None => pieces.push(Piece { text: character.to_string(), fonts: choices }),
        }
    }
    pieces
}

impl Piece {
    fn shape(self, is_backwards: bool) -> Option<Run> {
        let font = self.fonts.iter().find_map(|font| font.load())?;
        let mut buffer = UnicodeBuffer::new();
        buffer.push_str(&self.text);
        buffer.set_direction(if is_backwards { Direction::RightToLeft } else { Direction::LeftToRight });
        let shaped = rustybuzz::shape(&font.face, &[], buffer);

        let mut starts: Vec<_> = shaped.glyph_infos().iter().map(|glyph| glyph.cluster as usize).collect();
        starts.push(self.text.len());
        starts.sort_unstable();
        let glyphs = shaped.glyph_infos().iter().zip(shaped.glyph_positions()).map(|(glyph, position)| {
            let start = glyph.cluster as usize;
            Glyph {
                id: glyph.glyph_id as u16,
                advance: position.x_advance as f32 * font.scale(),
                offset: vec2(position.x_offset as f32, position.y_offset as f32) * font.scale(),
                cluster: start..starts[starts.partition_point(|&other| other <= start)],
            }
        });
        Some(Run { font, glyphs: glyphs.collect(), text: self.text })
    }
}
