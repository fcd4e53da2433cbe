//! Labels that have their places along an edge, and how they are drawn.

use emath::{Pos2, Rect, Vec2, pos2, vec2};

use super::{Band, Labels};
use crate::analysis::figures::MapSpot;
use crate::engine::text::{SEPARATOR, piece_label};
use crate::plot::{Anchor, Label, Mark, Scene};

const SEPARATOR_MEANING: &str = "A separator: the space between two words, which this model reads like a letter.";
const WORD_START_MEANING: &str = "A token: a word, or a piece of one. The low line marks one that begins a word.";

/// Of the cells, or of the span of the lines.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Edge {
    Left,
    Right,
    Bottom,
}

impl Edge {
    /// The point that lies so far `along` this edge of `rect`, and so far `out` from it.
    fn point(self, rect: Rect, along: f32, out: f32) -> Pos2 {
        match self {
            Self::Left => pos2(rect.left() - out, rect.top() + along),
            Self::Right => pos2(rect.right() + out, rect.top() + along),
            Self::Bottom => pos2(rect.left() + along, rect.bottom() + out),
        }
    }
}

pub struct Lettering<'a> {
    labels: &'a Labels<'a>,
    /// Of the edge.
    pub(super) length: f32,
    pub(super) written: Vec<Written>,
    /// How far the labels reach from the edge.
    pub depth: f32,
}

pub(super) struct Written {
    pub band: Band,
    pub label: Label,
    pub along: f32,
    pub out: f32,
    /// How far out its bracket runs, if the label may stand away from its units.
    pub bracket: Option<f32>,
}

impl<'a> Lettering<'a> {
    pub(super) fn new(labels: &'a Labels<'a>, length: f32) -> Self {
        Self { labels, length, written: Vec::new(), depth: 0.0 }
    }

    /// `spot` names the place where a unit is written, for the pointer to light.
    pub fn draw(&self, scene: &mut Scene, rect: Rect, edge: Edge, spot: impl Fn(usize) -> MapSpot) {
        for written in &self.written {
            self.draw_bracket(scene, rect, edge, written);
        }
        for Written { band, label, along, out, bracket } in &self.written {
            let at = edge.point(rect, *along, *out);
            let ends_at_edge = edge == Edge::Left && label.anchor == Anchor::Start;
            let label = if ends_at_edge { label.clone().ending() } else { label.clone() };
            let bounds = label.bounds(at);
            if edge == Edge::Bottom && bracket.is_some() {
                // The ties of lower lines pass behind it.
                scene.fill(bounds, scene.style.paper);
            }
            if bracket.is_none() && self.labels.axis.units[band.units.start].is_separator {
                let sign = Rect::from_center_size(at, label.size * vec2(0.55, 1.0));
                draw_separator(scene, sign);
                scene.spot(sign, spot(band.units.start));
                continue;
            }
            if !scene.style.is_print {
                self.places_in(band, &label, bounds).for_each(|(unit, place)| scene.spot(place, spot(unit)));
            }
            if label.text.starts_with(SEPARATOR) {
                scene.explain(bounds, WORD_START_MEANING);
            }
            scene.text(at, label);
        }
    }

    /// A line along the label's units, tied to the label. Separators are dots between the lines.
    fn draw_bracket(&self, scene: &mut Scene, rect: Rect, edge: Edge, written: &Written) {
        let Some(bracket) = written.bracket else { return };
        let style = scene.style;
        let [start, end] = self.labels.letters_stretch(&written.band, self.length);
        let inset = (0.08 * style.text).min((end - start) / 4.0);
        let point = |along, out| edge.point(rect, along, out);
        scene.line(point(start + inset, bracket), point(end - inset, bracket), style.faint_ink, style.hairline());
        let clearance = if edge == Edge::Bottom { 0.55 * written.label.size } else { 0.2 * style.text };
        let ends = [point(start.midpoint(end), bracket), point(written.along, written.out - clearance)];
        scene.line(ends[0], ends[1], style.faint_ink.gamma_multiply(0.7), style.hairline());

        let [_, band_end] = self.labels.stretch(&written.band.units, self.length);
        if band_end > end {
            let radius = (0.1 * style.text).min(0.4 * (band_end - end));
            scene.marks.push(Mark::Dot(point(end.midpoint(band_end), bracket), style.ink, radius));
        }
    }

    /// Where each unit of `band` stands in its label. One that cannot be found there has the whole label.
    fn places_in(&self, band: &Band, label: &Label, bounds: Rect) -> impl Iterator<Item = (usize, Rect)> {
        let x_at = move |byte: usize| bounds.left() + Label { text: label.text[..byte].to_owned(), ..*label }.width();
        let mut read = 0;
        band.units.clone().map(move |index| {
            let unit = &self.labels.axis.units[index];
            let (rest, piece) = (label.text[read..].trim_start(), piece_label(&unit.label));
            if unit.is_separator {
                let gap = Rect::from_min_size(pos2(x_at(read), bounds.top()), label.size * vec2(0.3, 1.0));
                return (index, gap);
            }
            if band.units.len() == 1 || !rest.starts_with(piece) {
                return (index, bounds);
            }
            let start = label.text.len() - rest.len();
            read = start + piece.len();
            (index, bounds.with_min_x(x_at(start)).with_max_x(x_at(read)))
        })
    }
}

/// The outline of an open box, the usual sign of a space, in the `place` of a letter.
pub fn separator_sign(place: Rect) -> Vec<Pos2> {
    let foot = place.bottom() - 0.18 * place.height();
    let [left, right] = [place.left(), place.right()].map(|x| pos2(x, foot));
    let rise = Vec2::Y * 0.25 * place.height();
    vec![left - rise, left, right, right - rise]
}

fn draw_separator(scene: &mut Scene, place: Rect) {
    scene.marks.push(Mark::Line(separator_sign(place), scene.style.faint_ink, scene.style.hairline()));
    scene.explain(place, SEPARATOR_MEANING);
}
