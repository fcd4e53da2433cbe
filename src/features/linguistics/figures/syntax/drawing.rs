//! Draws one sentence: its words in a row, under their arcs or their tree.

use ecolor::Color32;
use emath::{Pos2, Rangef, Rect, pos2, vec2};

use super::Line;
use crate::common::wording::shortened;
use crate::data::annotate::glossary::{Meaning, phrase_name};
use crate::data::annotate::{ROOT, Word};
use crate::plot::{Label, Mark, Scene, Style};

fn form(word: &Word, style: &Style) -> Label {
    style.label(&shortened(&word.form, 24))
}

/// What its tag and its relation stand for.
fn explained(word: &Word) -> String {
    let codes = [(word.tag(), Meaning::of_tag(word.tag())), (&word.relation, Meaning::of_relation(&word.relation))];
    let lines = codes.into_iter().filter_map(|(code, meaning)| Some(meaning?.explaining(code)));
    Vec::from_iter([format!("“{}”", word.form)].into_iter().chain(lines)).join("\n")
}

impl Line {
    /// From its top left corner. Returns the bottom right one.
    pub(super) fn draw(&self, scene: &mut Scene, corner: Pos2) -> Pos2 {
        let style = scene.style;
        let height = style.line_height();
        scene.text(corner + vec2(0.0, 0.5 * height), style.faint(&scene.worded(self.name)).sized(0.9).bold());
        let (xs, right) = self.columns(&style, corner.x);
        let top = corner.y + 1.1 * height;
        let y = if self.shows_tree { self.draw_tree(scene, &xs, top) } else { self.draw_arcs(scene, &xs, top) };
        for ((word, mark), x) in self.sentence.words.iter().zip(&self.marks).zip(xs) {
            let marked = |label: Label| match mark {
                Some(ink) => label.bold().coloured(ink.colour(&style)).centred(),
                None => label.centred(),
            };
            let above = if self.shows_tree { word.tag() } else { &word.relation };
            scene.text(pos2(x, y + 0.5 * height), marked(style.faint(above).sized(0.85)));
            scene.text(pos2(x, y + 1.5 * height), marked(form(word, &style)));
            let half_width = form(word, &style).width().max(style.faint(above).width()) / 2.0;
            scene
                .explain(Rect::from_x_y_ranges(x - half_width..=x + half_width, y..=y + 2.9 * height), explained(word));
            if !self.shows_tree {
                scene.text(pos2(x, y + 2.4 * height), style.faint(word.tag()).sized(0.75).centred());
            }
        }
        pos2(right, y + height * if self.shows_tree { 2.0 } else { 2.9 })
    }

    /// The middle of each word, and the right end of the last.
    fn columns(&self, style: &Style, mut x: f32) -> (Vec<f32>, f32) {
        let phrases = self.sentence.tree.iter().flat_map(|tree| &tree.0).filter(|_| self.shows_tree);
        let column = |(index, word): (usize, &Word)| {
            // The name of a longer phrase has the room of several words.
            let short = phrases.clone().filter(|phrase| phrase.words().contains(&index) && phrase.words().len() < 3);
            let relation = if self.shows_tree { "" } else { &word.relation };
            let names = short.map(|phrase| &*phrase.label).chain([word.tag(), relation]);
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
        let words = &self.sentence.words;
        let mut arcs: Vec<_> = (0..words.len()).filter_map(|word| Some((word, words[word].head?, 0))).collect();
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
            if words[word].head.is_none() && self.sentence.has_dependencies() {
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
        let place = |node: Node| pos2(node.span.center(), y(node.height));
        for (index, (child, parent)) in edges.into_iter().enumerate() {
            let (colour, width) = self.stroke(index, &style);
            let from = place(nodes[parent]) + vec2(0.0, line);
            let fork = from + vec2(0.0, 0.2 * line);
            scene.marks.push(Mark::Line(
                vec![from, fork, pos2(child.span.center(), fork.y), place(child)],
                colour,
                width,
            ));
        }
        for (&node, name) in nodes.iter().zip(tree.0.iter().map(|phrase| &*phrase.label).chain([ROOT])) {
            let at = place(node) + vec2(0.0, 0.5 * line);
            let label = style.label(name).sized(0.85).centred();
            if let Some(phrase) = phrase_name(name) {
                scene.explain(label.bounds(at), format!("{name}: {phrase}"));
            }
            scene.text(at, label);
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
    fn adopt(&mut self, child: Self) {
        self.height = self.height.max(child.height + 1);
        self.span = Rangef::new(self.span.min.min(child.span.center()), self.span.max.max(child.span.center()));
    }
}
