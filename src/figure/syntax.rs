//! Annotated sentences, as dependency arcs or as trees.

use ecolor::Color32;
use emath::{Pos2, Rect, pos2, vec2};

use super::{Body, Cell, Figure, Ink, Mark, Provenance, Scene, Sheet, Style};
use crate::annotate::{Level, ROOT, Sentence, Word, folded};
use crate::wording::shortened;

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

/// What each word's arc or path is matched by.
fn keys(sentence: &Sentence, level: Level) -> Vec<String> {
    let paths = sentence.tree.as_ref().map(|tree| tree.paths(&sentence.words)).unwrap_or_default();
    let key = |(index, word): (usize, &Word)| match level {
        Level::Tree => format!("{} {:?}", folded(&word.form), paths.get(index)),
        _ => format!(
            "{} {} {:?}",
            folded(&word.form),
            word.base_relation(),
            word.head.map(|head| folded(&sentence.words[head].form))
        ),
    };
    sentence.words.iter().enumerate().map(key).collect()
}

/// `sentences` are the reference, the full model's translation and the masked one's. Those of no words are left out.
pub fn figure(sentences: &[Sentence], shows_trees: bool, provenance: Provenance, annotator: &str) -> Figure {
    let level = if shows_trees { Level::Tree } else { Level::Dependency };
    let roles = [("Reference", 0, Ink::Grey), ("Full model", 2, Ink::Orange), ("Masked", 1, Ink::Blue)];
    let line = |(sentence, (name, other, ink)): (&Sentence, (_, usize, _))| {
        let mut others = keys(sentences.get(other).unwrap_or(sentence), level);
        let mark = |key: String| {
            others.iter().position(|other| *other == key).map(|at| others.swap_remove(at)).map_or(Some(ink), |_| None)
        };
        Line { name, sentence: sentence.clone(), marks: keys(sentence, level).into_iter().map(mark).collect() }
    };
    let lines = sentences.iter().zip(roles).map(line).filter(|line| !line.marks.is_empty()).collect();
    let (name, title) = if shows_trees { ("trees", "Syntax trees") } else { ("dependencies", "Dependencies") };
    let changes = if sentences.len() > 2 { " In bold, orange is lost under the mask and blue is new." } else { "" };
    Figure {
        name: name.to_owned(),
        title: title.to_owned(),
        note: format!("An automatic parse, which can be wrong.{changes}"),
        provenance: provenance.with("annotator", annotator.to_owned()),
        body: Body::Syntax(Syntax { shows_trees, lines }),
    }
}

fn tag(word: &Word) -> &str {
    if word.xpos.is_empty() { &word.upos } else { &word.xpos }
}

impl Syntax {
    /// In print it shrinks to the room's width, and on screen it may pass it.
    pub(super) fn draw(&self, scene: &mut Scene, room: Rect) -> Rect {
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

    fn draw_lines(&self, scene: &mut Scene, corner: Pos2) -> Rect {
        let style = scene.style;
        let mut used = Rect::from_min_size(corner, vec2(6.0 * style.text, 0.0));
        for line in &self.lines {
            let top = used.bottom() + if used.height() > 0.0 { 0.8 * style.text } else { 0.0 };
            scene.text(
                pos2(corner.x, top + 0.5 * style.line_height()),
                style.label(line.name).sized(0.9).bold().faint(&style),
            );
            let (xs, right) = line.columns(&style, corner.x, self.shows_trees);
            let top = top + 1.1 * style.line_height();
            let y = if self.shows_trees { line.draw_tree(scene, &xs, top) } else { line.draw_arcs(scene, &xs, top) };
            for (index, word) in line.sentence.words.iter().enumerate() {
                let (above, height) = (if self.shows_trees { tag(word) } else { &word.relation }, style.line_height());
                let [above, form] =
                    [style.label(above).sized(0.85).faint(&style), style.label(&shortened(&word.form, 24))].map(
                        |label| {
                            line.marks[index]
                                .map_or(label.clone(), |ink| label.bold().coloured(ink.colour(&style)))
                                .centred()
                        },
                    );
                scene.text(pos2(xs[index], y + 0.5 * height), above);
                scene.text(pos2(xs[index], y + 1.5 * height), form);
                if !self.shows_trees {
                    scene.text(
                        pos2(xs[index], y + 2.4 * height),
                        style.label(tag(word)).sized(0.75).faint(&style).centred(),
                    );
                }
            }
            used.extend_with(pos2(right, y + style.line_height() * if self.shows_trees { 2.0 } else { 2.9 }));
        }
        used
    }

    pub(super) fn sheet(&self) -> Sheet<'_> {
        let rows = self.lines.iter().flat_map(|Line { name, sentence, marks }| {
            let paths = sentence.tree.as_ref().map(|tree| tree.paths(&sentence.words)).unwrap_or_default();
            sentence.words.iter().enumerate().map(move |(index, word)| {
                let labels = [&word.form, &word.upos, &word.xpos, &word.feats, &word.relation].map(Cell::text);
                let path = Cell::text(paths.get(index).cloned().flatten().unwrap_or_default());
                let rest =
                    [Cell::Count(word.head.map_or(0, |head| head + 1)), path, Cell::Flag(marks[index].is_some())];
                [Cell::text(name.to_lowercase()), Cell::Count(index + 1)]
                    .into_iter()
                    .chain(labels)
                    .chain(rest)
                    .collect()
            })
        });
        Sheet::new(&["line", "id", "form", "upos", "xpos", "feats", "relation", "head", "path", "changed"], rows)
    }
}

impl Line {
    /// The middle of each word, and the right end of the last.
    fn columns(&self, style: &Style, mut x: f32, shows_trees: bool) -> (Vec<f32>, f32) {
        let phrases = self.sentence.tree.iter().flat_map(|tree| &tree.0).filter(|_| shows_trees);
        let column = |(index, word): (usize, &Word)| {
            let own = phrases
                .clone()
                .filter(|phrase| phrase.words().contains(&index) && phrase.words().len() < 3)
                .map(|phrase| &*phrase.label);
            let small = own
                .chain([tag(word), if shows_trees { "" } else { &word.relation }])
                .map(|text| style.label(text).sized(0.85).bold().width());
            let width = small.fold(style.label(&shortened(&word.form, 24)).bold().width(), f32::max).max(style.text)
                + 0.8 * style.text;
            x += width;
            x - width / 2.0
        };
        (self.sentence.words.iter().enumerate().map(column).collect(), x)
    }

    fn stroke(&self, word: usize, style: &Style) -> (Color32, f32) {
        self.marks[word].map_or((style.faint_ink, style.hairline()), |ink| (ink.colour(style), 1.8 * style.hairline()))
    }

    /// Returns the bottom, as the next does.
    fn draw_arcs(&self, scene: &mut Scene, xs: &[f32], top: f32) -> f32 {
        let style = scene.style;
        let mut arcs: Vec<_> =
            self.sentence.words.iter().enumerate().filter_map(|(index, word)| Some((index, word.head?, 0))).collect();
        arcs.sort_by_key(|arc| arc.0.abs_diff(arc.1));
        // The highest arc so far over each gap between words.
        let mut heights = vec![0; xs.len()];
        for (word, head, height) in &mut arcs {
            let gaps = &mut heights[*word.min(head)..*word.max(head)];
            *height = gaps.iter().max().unwrap_or(&0) + 1;
            gaps.fill(*height);
        }
        let step = 0.8 * style.text;
        let bottom = top + step * (heights.iter().max().unwrap_or(&0) + 1) as f32;
        let roots =
            (0..xs.len()).filter(|&word| self.sentence.words[word].head.is_none() && self.sentence.has_dependencies());
        let rooted = roots.map(|word| (word, vec![pos2(xs[word], top)]));
        let bent = arcs.into_iter().map(|(word, head, height)| {
            let (way, y, bend) =
                ((xs[word] - xs[head]).signum(), bottom - step * (height as f32 + 0.2), 0.35 * style.text);
            let (from, to) = (xs[head] + 0.4 * way * style.text, xs[word]);
            (
                word,
                vec![
                    pos2(from, bottom),
                    pos2(from, y + bend),
                    pos2(from + way * bend, y),
                    pos2(to - way * bend, y),
                    pos2(to, y + bend),
                ],
            )
        });
        for (word, mut points) in rooted.chain(bent) {
            let ((colour, width), tip, size) = (self.stroke(word, &style), pos2(xs[word], bottom), 0.2 * style.text);
            points.push(tip - vec2(0.0, size));
            scene.marks.push(Mark::Line(points, colour, width));
            scene
                .marks
                .push(Mark::Polygon(vec![tip, tip - vec2(size, 2.0 * size), tip + vec2(size, -2.0 * size)], colour));
        }
        bottom
    }

    fn draw_tree(&self, scene: &mut Scene, xs: &[f32], top: f32) -> f32 {
        let (style, Some(tree)) = (scene.style, &self.sentence.tree) else { return top };
        let (parents, root) = (tree.parents(xs.len()), tree.0.len());
        // For each phrase, and last for the root: its height over the tags, and where its children lie.
        let mut nodes = vec![(1usize, f32::INFINITY, f32::NEG_INFINITY); root + 1];
        let mut edges: Vec<_> =
            xs.iter().zip(&parents.of_words).map(|(&x, parent)| (x, 0, parent.unwrap_or(root))).collect();
        let middle = |node: (usize, f32, f32)| (node.1 + node.2) / 2.0;
        let hang = |nodes: &mut [(usize, f32, f32)], (x, height, parent): (f32, usize, usize)| {
            let node = &mut nodes[parent];
            *node = (node.0.max(height + 1), node.1.min(x), node.2.max(x));
        };
        edges.iter().for_each(|&edge| hang(&mut nodes, edge));
        for phrase in (0..root).rev() {
            let edge = (middle(nodes[phrase]), nodes[phrase].0, parents.of_phrases[phrase].unwrap_or(root));
            hang(&mut nodes, edge);
            edges.push(edge);
        }
        let step = 1.5 * style.line_height();
        let y = |height: usize| top + step * (nodes[root].0 - height) as f32;
        for (index, (x, height, parent)) in edges.into_iter().enumerate() {
            let (colour, width) =
                if index < xs.len() { self.stroke(index, &style) } else { (style.faint_ink, style.hairline()) };
            let (from, rail) =
                (pos2(middle(nodes[parent]), y(nodes[parent].0) + style.line_height()), 0.2 * style.line_height());
            scene.marks.push(Mark::Line(
                vec![from, from + vec2(0.0, rail), pos2(x, from.y + rail), pos2(x, y(height))],
                colour,
                width,
            ));
        }
        for (&node, label) in nodes.iter().zip(tree.0.iter().map(|phrase| &*phrase.label).chain([ROOT])) {
            let label = style.label(label).sized(0.85).centred();
            scene.text(pos2(middle(node), y(node.0) + 0.5 * style.line_height()), label);
        }
        y(0)
    }
}
