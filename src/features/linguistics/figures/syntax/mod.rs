//! Annotated sentences, as dependency arcs or as trees, with what a mask changes marked.

mod drawing;

use emath::{Pos2, Rect, pos2, vec2};

use crate::data::annotate::{Level, Sentence, Word, folded};
use crate::plot::{Cell, Figure, Format, Ink, Picture, Provenance, Scene, Sheet};

pub struct Syntax(Vec<Line>);

struct Line {
    name: &'static str,
    sentence: Sentence,
    shows_tree: bool,
    /// For each word whose arc or path the other translation lacks, the ink that marks it.
    marks: Vec<Option<Ink>>,
}

/// What each word's arc or path is matched by.
fn keys(sentence: &Sentence, level: Level) -> Vec<String> {
    let paths = sentence.paths();
    let key = |(index, word): (usize, &Word)| {
        let form = folded(&word.form);
        match level {
            Level::Tree => format!("{form} {:?}", paths.get(index)),
            _ => {
                let head = word.head.map(|head| folded(&sentence.words[head].form));
                format!("{form} {} {head:?}", word.base_relation())
            }
        }
    };
    sentence.words.iter().enumerate().map(key).collect()
}

/// `sentences` are the reference, the full model's translation and the masked one's. Those of no words are left out.
pub fn figure(sentences: &[Sentence], level: Level, provenance: Provenance) -> Figure {
    let shows_tree = level == Level::Tree;
    // Each is compared with the sentence of this number.
    let roles = [("Reference", 0, Ink::Grey), ("Full model", 2, Ink::Orange), ("Masked", 1, Ink::Blue)];
    let line = |(sentence, (name, other, ink)): (&Sentence, (_, usize, _))| {
        let mut others = keys(sentences.get(other).unwrap_or(sentence), level);
        let mark = |key: String| {
            let Some(at) = others.iter().position(|other| *other == key) else { return Some(ink) };
            others.swap_remove(at);
            None
        };
        let marks = keys(sentence, level).into_iter().map(mark).collect();
        Line { name, sentence: sentence.clone(), shows_tree, marks }
    };
    let lines = sentences.iter().zip(roles).map(line).filter(|line| !line.marks.is_empty()).collect();
    let (name, title) = if shows_tree { ("trees", "Syntax trees") } else { ("dependencies", "Dependencies") };
    let changes = if sentences.len() > 2 { " In bold, orange is lost under the mask and blue is new." } else { "" };
    Figure::new(name, title, &format!("An automatic parse, which can be wrong.{changes}"), provenance, Syntax(lines))
}

impl Syntax {
    fn draw_lines(&self, scene: &mut Scene, corner: Pos2) -> Rect {
        let mut used = Rect::from_min_size(corner, vec2(6.0 * scene.style.text, 0.0));
        for line in &self.0 {
            let gap = if used.height() > 0.0 { 0.8 * scene.style.text } else { 0.0 };
            used.extend_with(line.draw(scene, pos2(corner.x, used.bottom() + gap)));
        }
        used
    }
}

impl Picture for Syntax {
    /// In print it shrinks to the room's width, and on screen it may pass it.
    fn draw(&self, scene: &mut Scene, room: Rect) -> Rect {
        let style = scene.style;
        if style.is_print {
            let natural = self.draw_lines(&mut Scene::new(style), room.min);
            scene.style.text *= (room.width() / natural.width()).min(1.0);
        } else {
            scene.style.text *= 1.25;
        }
        let used = self.draw_lines(scene, room.min);
        scene.style = style;
        used
    }

    fn sheet(&self) -> Sheet<'_> {
        let rows = self.0.iter().flat_map(|Line { name, sentence, marks, .. }| {
            let paths = sentence.paths();
            sentence.words.iter().enumerate().map(move |(index, word)| {
                let mut cells = vec![Cell::text(name.to_lowercase()), Cell::Count(index + 1)];
                cells.extend([&word.form, &word.upos, &word.xpos, &word.feats, &word.relation].map(Cell::text));
                cells.push(Cell::Count(word.head_id()));
                cells.push(Cell::text(paths.get(index).cloned().flatten().unwrap_or_default()));
                cells.push(Cell::Flag(marks[index].is_some()));
                cells
            })
        });
        Sheet::new(&["line", "id", "form", "upos", "xpos", "feats", "relation", "head", "path", "changed"], rows)
    }

    fn formats(&self) -> &'static [Format] {
        &Format::WITHOUT_LATEX
    }

    fn may_span_columns(&self) -> bool {
        true
    }
}
