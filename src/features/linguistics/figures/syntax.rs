//! Annotated sentences, as dependency arcs or as trees.

use ecolor::Color32;
use emath::{Pos2, Rangef, Rect, pos2, vec2};

use crate::common::wording::shortened;
use crate::data::annotate::{Level, ROOT, Sentence, Word, folded};
use crate::plot::{Cell, Figure, Format, Ink, Label, Mark, Picture, Provenance, Scene, Sheet, Style};

pub struct Syntax {
    pub shows_trees: bool,
    lines: Vec<Line>,
}

struct Line {
    name: &'static str,
    sentence: Sentence,
    /// For each word whose arc or path the other translation lacks, the ink that marks it.
    marks: Vec<Option<Ink>>,
}

fn paths(sentence: &Sentence) -> Vec<Option<String>> {
    sentence.tree.as_ref().map(|tree| tree.paths(&sentence.words)).unwrap_or_default()
}

/// What each word's arc or path is matched by.
fn keys(sentence: &Sentence, level: Level) -> Vec<String> {
    let paths = paths(sentence);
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
pub fn figure(sentences: &[Sentence], shows_trees: bool, provenance: Provenance, annotator: &str) -> Figure {
    let level = if shows_trees { Level::Tree } else { Level::Dependency };
    // Each is compared with the sentence of this number.
    let roles = [("Reference", 0, Ink::Grey), ("Full model", 2, Ink::Orange), ("Masked", 1, Ink::Blue)];
    let line = |(sentence, (name, other, ink)): (&Sentence, (_, usize, _))| {
        let mut others = keys(sentences.get(other).unwrap_or(sentence), level);
        let mark = |key: String| {
            let Some(at) = others.iter().position(|other| *other == key) else { return Some(ink) };
            others.swap_remove(at);
            None
        };
        Line { name, sentence: sentence.clone(), marks: keys(sentence, level).into_iter().map(mark).collect() }
    };
    let lines = sentences.iter().zip(roles).map(line).filter(|line| !line.marks.is_empty()).collect();
    let (name, title) = if shows_trees { ("trees", "Syntax trees") } else { ("dependencies", "Dependencies") };
    let changes = if sentences.len() > 2 { " In bold, orange is lost under the mask and blue is new." } else { "" };
    let note = format!("An automatic parse, which can be wrong.{changes}");
    Figure::new(name, title, &note, provenance.with("annotator", annotator.to_owned()), Syntax { shows_trees, lines })
}

fn form(word: &Word, style: &Style) -> Label {
    style.label(&shortened(&word.form, 24))
}

fn tag(word: &Word) -> &str {
    if word.xpos.is_empty() { &word.upos } else { &word.xpos }
}

impl Syntax {
    fn draw_lines(&self, scene: &mut Scene, corner: Pos2) -> Rect {
        let style = scene.style;
        let height = style.line_height();
        let mut used = Rect::from_min_size(corner, vec2(6.0 * style.text, 0.0));
        for line in &self.lines {
            let top = used.bottom() + if used.height() > 0.0 { 0.8 * style.text } else { 0.0 };
            scene.text(pos2(corner.x, top + 0.5 * height), style.faint(line.name).sized(0.9).bold());
            let (xs, right) = line.columns(&style, corner.x, self.shows_trees);
            let top = top + 1.1 * height;
            let y = if self.shows_trees { line.draw_tree(scene, &xs, top) } else { line.draw_arcs(scene, &xs, top) };
            for ((word, mark), x) in line.sentence.words.iter().zip(&line.marks).zip(xs) {
                let marked = |label: Label| match mark {
                    Some(ink) => label.bold().coloured(ink.colour(&style)).centred(),
                    None => label.centred(),
                };
                let above = if self.shows_trees { tag(word) } else { &word.relation };
                scene.text(pos2(x, y + 0.5 * height), marked(style.faint(above).sized(0.85)));
                scene.text(pos2(x, y + 1.5 * height), marked(form(word, &style)));
                if !self.shows_trees {
                    scene.text(pos2(x, y + 2.4 * height), style.faint(tag(word)).sized(0.75).centred());
                }
            }
            used.extend_with(pos2(right, y + height * if self.shows_trees { 2.0 } else { 2.9 }));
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
        let rows = self.lines.iter().flat_map(|Line { name, sentence, marks }| {
            let paths = paths(sentence);
            sentence.words.iter().enumerate().map(move |(index, word)| {
                let mut cells = vec![Cell::text(name.to_lowercase()), Cell::Count(index + 1)];
                cells.extend([&word.form, &word.upos, &word.xpos, &word.feats, &word.relation].map(Cell::text));
                cells.push(Cell::Count(word.head.map_or(0, |head| head + 1)));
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

impl Line {
    /// The middle of each word, and the right end of the last.
    fn columns(&self, style: &Style, mut x: f32, shows_trees: bool) -> (Vec<f32>, f32) {
        let phrases = self.sentence.tree.iter().flat_map(|tree| &tree.0).filter(|_| shows_trees);
        let column = |(index, word): (usize, &Word)| {
            // The name of a longer phrase has the room of several words.
            let short = phrases.clone().filter(|phrase| phrase.words().contains(&index) && phrase.words().len() < 3);
            let relation = if shows_trees { "" } else { &word.relation };
            let names = short.map(|phrase| &*phrase.label).chain([tag(word), relation]);
            let labels = names.map(|name| style.label(name).sized(0.85)).chain([form(word, style)]);
            let width = Label::widest(labels.map(Label::bold)).max(style.text) + 0.8 * style.text;
            x += width;
            x - width / 2.0
        };
        (self.sentence.words.iter().enumerate().map(column).collect(), x)
    }

    /// Of the line that leads to a word. Past the last word, that of a phrase.
    fn stroke(&self, word: usize, style: &Style) -> (Color32, f32) {
        let mark = self.marks.get(word).copied().flatten();
        mark.map_or((style.faint_ink, style.hairline()), |ink| (ink.colour(style), 1.8 * style.hairline()))
    }

    /// An arc passes over all shorter ones that it spans. Returns the bottom.
    fn draw_arcs(&self, scene: &mut Scene, xs: &[f32], top: f32) -> f32 {
        let style = scene.style;
        let mut arcs: Vec<_> =
            self.sentence.words.iter().enumerate().filter_map(|(index, word)| Some((index, word.head?, 0))).collect();
        arcs.sort_by_key(|&(word, head, _)| word.abs_diff(head));
        // The highest arc so far over each gap between words.
        let mut heights = vec![0; xs.len()];
        for (word, head, height) in &mut arcs {
            let gaps = &mut heights[*word.min(head)..*word.max(head)];
            *height = gaps.iter().max().unwrap_or(&0) + 1;
            gaps.fill(*height);
        }
        let step = 0.8 * style.text;
        let bottom = top + step * (heights.iter().max().unwrap_or(&0) + 1) as f32;
        for (word, &x) in xs.iter().enumerate() {
            if self.sentence.words[word].head.is_none() && self.sentence.has_dependencies() {
                self.draw_arrow(scene, word, vec![pos2(x, top)], pos2(x, bottom));
            }
        }
        let bend = 0.35 * style.text;
        for (word, head, height) in arcs {
            let to = xs[word];
            let way = (to - xs[head]).signum();
            let from = xs[head] + 0.4 * way * style.text;
            let y = bottom - step * (height as f32 + 0.2);
            let rise = [pos2(from, bottom), pos2(from, y + bend), pos2(from + way * bend, y)];
            let fall = [pos2(to - way * bend, y), pos2(to, y + bend)];
            self.draw_arrow(scene, word, [&rise[..], &fall].concat(), pos2(to, bottom));
        }
        bottom
    }

    /// Through `points`, and then straight down to `tip`.
    fn draw_arrow(&self, scene: &mut Scene, word: usize, mut points: Vec<Pos2>, tip: Pos2) {
        let (colour, width) = self.stroke(word, &scene.style);
        let size = 0.2 * scene.style.text;
        points.push(tip - vec2(0.0, size));
        scene.marks.push(Mark::Line(points, colour, width));
        scene.marks.push(Mark::Polygon(vec![tip, tip - vec2(size, 2.0 * size), tip + vec2(size, -2.0 * size)], colour));
    }

    /// Each phrase stands over the middle of its children. Returns the bottom.
    fn draw_tree(&self, scene: &mut Scene, xs: &[f32], top: f32) -> f32 {
        let Some(tree) = &self.sentence.tree else { return top };
        let style = scene.style;
        let parents = tree.parents(xs.len());
        let root = tree.0.len();
        // One for each phrase, and last for the root.
        let mut nodes = vec![Node { height: 1, span: Rangef::NOTHING }; root + 1];
        // Each child with its parent: the words, and then the phrases from the inside out.
        let mut edges = Vec::new();
        for (&x, parent) in xs.iter().zip(&parents.of_words) {
            let word = Node { height: 0, span: Rangef::point(x) };
            nodes[parent.unwrap_or(root)].adopt(word);
            edges.push((word, parent.unwrap_or(root)));
        }
        for (index, parent) in parents.of_phrases.iter().enumerate().rev() {
            let phrase = nodes[index];
            nodes[parent.unwrap_or(root)].adopt(phrase);
            edges.push((phrase, parent.unwrap_or(root)));
        }
        let line = style.line_height();
        let y = |height: usize| top + 1.5 * line * (nodes[root].height - height) as f32;
        let place = |node: Node| pos2(node.middle(), y(node.height));
        for (index, (child, parent)) in edges.into_iter().enumerate() {
            let (colour, width) = self.stroke(index, &style);
            let from = place(nodes[parent]) + vec2(0.0, line);
            let fork = from + vec2(0.0, 0.2 * line);
            scene.marks.push(Mark::Line(vec![from, fork, pos2(child.middle(), fork.y), place(child)], colour, width));
        }
        for (&node, name) in nodes.iter().zip(tree.0.iter().map(|phrase| &*phrase.label).chain([ROOT])) {
            scene.text(place(node) + vec2(0.0, 0.5 * line), style.label(name).sized(0.85).centred());
        }
        y(0)
    }
}

/// A word or a phrase of a tree.
#[derive(Clone, Copy)]
struct Node {
    /// In levels over the words.
    height: usize,
    /// From the middle of its first child to that of its last.
    span: Rangef,
}

impl Node {
    fn middle(self) -> f32 {
        (self.span.min + self.span.max) / 2.0
    }

    fn adopt(&mut self, child: Self) {
        self.height = self.height.max(child.height + 1);
        self.span = Rangef::new(self.span.min.min(child.middle()), self.span.max.max(child.middle()));
    }
}
