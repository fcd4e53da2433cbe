//! A source, its translations with and without the mask, and the words in which they differ.

use emath::{Rect, pos2, vec2};

use super::{Cell, Scale, Scene, Sheet};
use crate::analysis::diff::WordDiff;
use crate::text::Word;

pub struct Diff {
    pub source: String,
    pub reference: String,
    pub full: Vec<Word>,
    /// `None` if no head is masked.
    pub masked: Option<Vec<Word>>,
}

impl Diff {
    /// Each translation's name and words, which of those the other lacks, and whether they are lost or gained.
    fn translations(&self) -> Vec<(&'static str, &[Word], Vec<bool>, bool)> {
        let WordDiff { removed, added } = WordDiff::new(&self.full, self.masked.as_ref().unwrap_or(&self.full));
        let masked = self.masked.as_deref().map(|masked| ("Masked", masked, added, false));
        [("Full model", &self.full[..], removed, true)].into_iter().chain(masked).collect()
    }

    fn plain_lines(&self) -> impl Iterator<Item = (&'static str, &str)> {
        [("Source", &*self.source), ("Reference", &*self.reference)].into_iter().filter(|line| !line.1.is_empty())
    }

    pub(super) fn draw(&self, scene: &mut Scene, room: Rect) -> Rect {
        let style = scene.style;
        let (left, height) = (room.left() + 6.5 * style.text, 1.125 * style.line_height());
        let first_mark = scene.marks.len();
        let mut y = room.top();
        let name = |scene: &mut Scene, y: f32, name: &str| {
            scene.text(pos2(room.left(), y + height / 2.0), style.label(name).faint(&style))
        };
        for (title, text) in self.plain_lines() {
            name(scene, y, title);
            y = scene.paragraph(pos2(left, y), room.right() - left, style.label(text).sized(1.125)) + 0.5 * style.text;
        }
        for (title, words, changed, is_lost) in self.translations() {
            name(scene, y, title);
            let mut x = left;
            for (word, is_changed) in words.iter().zip(changed) {
                let label = style.label(&word.label).sized(1.125).fitted(room.right() - left - style.text);
                let padding = if is_changed { 0.15 * style.text } else { 0.0 };
                x += if word.follows_space && x > left { 0.33 * style.text } else { 0.0 };
                if x + label.width() + 2.0 * padding > room.right() {
                    (x, y) = (left, y + 1.1 * height);
                }
                let rect = Rect::from_min_size(pos2(x, y), vec2(label.width() + 2.0 * padding, height));
                if is_changed {
                    let sign = if is_lost { -1.0 } else { 1.0 };
                    scene.fill(rect, Scale::colour_at(0.2 * sign, &style));
                    // Struck through or underlined, so that grey print tells them apart.
                    let level = if is_lost { rect.center().y } else { rect.bottom() - style.hairline() };
                    scene.line(
                        pos2(rect.left(), level),
                        pos2(rect.right(), level),
                        Scale::colour_at(0.8 * sign, &style),
                        style.hairline(),
                    );
                }
                scene.text(rect.left_center() + vec2(padding, 0.0), label);
                x = rect.right();
            }
            y += height + 0.5 * style.text;
        }
        Rect::from_min_max(
            room.min,
            pos2(scene.text_bounds(first_mark).right() + 0.2 * style.text, y - 0.5 * style.text),
        )
    }

    pub(super) fn sheet(&self) -> Sheet<'_> {
        let plain = self
            .plain_lines()
            .map(|(title, text)| vec![Cell::text(title.to_lowercase()), Cell::Blank, Cell::text(text), Cell::Blank]);
        let words = self.translations().into_iter().flat_map(|(title, words, changed, _)| {
            let cells = move |(index, (word, is_changed)): (usize, (&'_ Word, bool))| {
                vec![
                    Cell::text(title.to_lowercase()),
                    Cell::Count(index),
                    Cell::text(word.label.clone()),
                    Cell::Flag(is_changed),
                ]
            };
            words.iter().zip(changed).enumerate().map(cells)
        });
        Sheet::new(&["line", "word_index", "text", "changed"], plain.chain(words))
    }
}
