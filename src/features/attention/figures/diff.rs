//! A source, its translations with and without the mask, and the words in which they differ.

use emath::{Rect, pos2, vec2};
use unicode_bidi::ParagraphBidiInfo;

use crate::analysis::diff::WordDiff;
use crate::engine::text::Word;
use crate::plot::{Cell, Format, Label, Picture, Scene, Sheet, Style};

pub struct Diff {
    pub source: String,
    pub reference: String,
    /// Of the two translations.
    pub titles: [&'static str; 2],
    pub full: Vec<Word>,
    /// `None` if no head is masked.
    pub masked: Option<Vec<Word>>,
}

struct Translation<'a> {
    title: &'static str,
    words: &'a [Word],
    /// For each word, whether the other translation lacks it.
    changed: Vec<bool>,
    /// Whether such words are lost under the mask, and not gained.
    is_lost: bool,
}

impl Diff {
    pub const OF_MASK: [&str; 2] = ["Full model", "Masked"];

    fn translations(&self) -> impl Iterator<Item = Translation<'_>> {
        let WordDiff { removed, added } = WordDiff::new(&self.full, self.masked.as_ref().unwrap_or(&self.full));
        let full = Translation { title: self.titles[0], words: &self.full, changed: removed, is_lost: true };
        let masked = |words| Translation { title: self.titles[1], words, changed: added, is_lost: false };
        [full].into_iter().chain(self.masked.as_deref().map(masked))
    }

    fn plain_lines(&self) -> impl Iterator<Item = (&'static str, &str)> {
        [("Source", &*self.source), ("Reference", &*self.reference)].into_iter().filter(|(_, text)| !text.is_empty())
    }
}

impl Picture for Diff {
    fn draw(&self, scene: &mut Scene, room: Rect) -> Rect {
        let style = scene.style;
        let titles = self.plain_lines().map(|line| line.0).chain(self.translations().map(|line| line.title));
        let widest = Label::widest(titles.map(|title| style.faint(&scene.worded(title))));
        let margin = (widest + style.text).min(0.4 * room.width()).max(6.5 * style.text);
        let left = room.left() + margin;
        let height = 1.125 * style.line_height();
        let first_mark = scene.marks.len();
        let mut y = room.top();
        let name = |scene: &mut Scene, y: f32, name: &str| {
            let label = style.faint(&scene.worded(name)).fitted(margin - 0.5 * style.text);
            scene.text(pos2(room.left(), y + height / 2.0), label);
        };
        for (title, text) in self.plain_lines() {
            name(scene, y, title);
            y = scene.paragraph(pos2(left, y), room.right() - left, style.label(text).sized(1.125)) + 0.5 * style.text;
        }
        for Translation { title, words, changed, is_lost } in self.translations() {
            name(scene, y, title);
            let shown = words.iter().zip(changed).map(|(word, is_changed)| ShownWord {
                label: style.label(&word.label).sized(1.125).fitted(room.right() - left - style.text),
                follows_space: word.follows_space,
                is_changed,
            });
            for (number, line) in wrapped(shown, room.right() - left, &style).iter().enumerate() {
                y += if number > 0 { 1.1 * height } else { 0.0 };
                for (word, offset) in line.iter().zip(offsets(line, &style)) {
                    let rect = Rect::from_min_size(pos2(left + offset, y), vec2(word.width(&style), height));
                    word.draw(scene, rect, is_lost);
                }
            }
            y += height + 0.5 * style.text;
        }
        let right = scene.text_bounds(first_mark).right() + 0.2 * style.text;
        Rect::from_min_max(room.min, pos2(right, y - 0.5 * style.text))
    }

    fn sheet(&self) -> Sheet<'_> {
        let mut rows = Vec::new();
        for (title, text) in self.plain_lines() {
            rows.push(vec![Cell::text(title.to_lowercase()), Cell::Blank, Cell::text(text), Cell::Blank]);
        }
        for Translation { title, words, changed, .. } in self.translations() {
            for (index, word) in words.iter().enumerate() {
                let line = Cell::text(title.to_lowercase());
                rows.push(vec![line, Cell::Count(index), Cell::text(&word.label), Cell::Flag(changed[index])]);
            }
        }
        Sheet::new(&["line", "word_index", "text", "changed"], rows.into_iter())
    }

    fn formats(&self) -> &'static [Format] {
        &Format::WITHOUT_LATEX
    }
}

/// In units of ordinary text.
const SPACE: f32 = 0.33;

struct ShownWord {
    label: Label,
    follows_space: bool,
    is_changed: bool,
}

impl ShownWord {
    fn width(&self, style: &Style) -> f32 {
        self.label.width() + if self.is_changed { 0.3 * style.text } else { 0.0 }
    }

    fn draw(&self, scene: &mut Scene, rect: Rect, is_lost: bool) {
        let style = scene.style;
        if self.is_changed {
            scene.fill(rect, style.highlight());
            // Struck through or underlined, so that grey print tells them apart.
            let level = if is_lost { rect.center().y } else { rect.bottom() - style.hairline() };
            scene.line(pos2(rect.left(), level), pos2(rect.right(), level), style.ink, style.hairline());
        }
        scene.text(rect.center(), self.label.clone().centred());
    }
}

fn wrapped(words: impl Iterator<Item = ShownWord>, width: f32, style: &Style) -> Vec<Vec<ShownWord>> {
    let mut lines: Vec<Vec<ShownWord>> = Vec::new();
    let mut used = 0.0;
    for word in words {
        used += word.width(style) + if word.follows_space { SPACE * style.text } else { 0.0 };
        match lines.last_mut().filter(|_| used <= width) {
            Some(line) => line.push(word),
            None => {
                used = word.width(style);
                lines.push(vec![ShownWord { follows_space: false, ..word }]);
            }
        }
    }
    lines
}

/// The left edge of each word of a line. Those of Arabic or Hebrew run from the right.
fn offsets(line: &[ShownWord], style: &Style) -> Vec<f32> {
    // Each word and each space, with the byte at which it starts. A space has no number.
    let mut items = Vec::new();
    let mut text = String::new();
    for (number, word) in line.iter().enumerate() {
        if word.follows_space {
            items.push((None, text.len()));
            text.push(' ');
        }
        items.push((Some(number), text.len()));
        text += &word.label.text;
    }
    let bidi = ParagraphBidiInfo::new(&text, None);
    let level = |start: usize| bidi.levels.get(start).copied().unwrap_or(bidi.paragraph_level);
    let levels: Vec<_> = items.iter().map(|&(_, start)| level(start)).collect();

    let mut offsets = vec![0.0; line.len()];
    let mut x = 0.0;
    for place in ParagraphBidiInfo::reorder_visual(&levels) {
        match items[place] {
            (Some(number), _) => {
                offsets[number] = x;
                x += line[number].width(style);
            }
            (None, _) => x += SPACE * style.text,
        }
    }
    offsets
}
