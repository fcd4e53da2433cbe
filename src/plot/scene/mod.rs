//! Shapes and text at fixed places, which is all that a painter has to know.

mod label;
mod style;

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use ecolor::Color32;
use emath::{Pos2, Rect, Vec2, pos2, vec2};

pub use label::{Anchor, Label};
pub use style::Style;

use super::text::fonts;

#[derive(Clone, Debug, PartialEq)]
pub enum Mark {
    Fill(Rect, Color32),
    /// With its width.
    Line(Vec<Pos2>, Color32, f32),
    /// Convex.
    Polygon(Vec<Pos2>, Color32),
    /// An outline that runs along one edge, and back along the other with as many points.
    Band(Vec<Pos2>, Color32),
    /// With its radius.
    Dot(Pos2, Color32, f32),
    Text(Pos2, Label),
    /// Equal cells, row after row, in this many columns.
    Cells(Rect, Vec<Color32>, usize),
}

impl Mark {
    fn label(&self) -> Option<(Pos2, &Label)> {
        if let Self::Text(at, label) = self { Some((*at, label)) } else { None }
    }
}

/// One of many cells of size `pitch`, the first of which is at `corner`.
pub fn cell_at(corner: Pos2, pitch: Vec2, column: usize, row: usize) -> Rect {
    Rect::from_min_size(corner + pitch * vec2(column as f32, row as f32), pitch)
}

pub struct Scene {
    pub style: Style,
    pub marks: Vec<Mark>,
    spots: Vec<(Rect, Box<dyn Any + Send + Sync>)>,
    explanations: Vec<(Rect, String)>,
    /// The user's words for labels, by their original ones.
    rewordings: BTreeMap<String, String>,
    /// The labels that the picture has asked for. The lock lets it ask while it draws.
    worded: Mutex<Vec<String>>,
}

impl Scene {
    pub fn new(style: Style) -> Self {
        Self {
            style,
            marks: Vec::new(),
            spots: Vec::new(),
            explanations: Vec::new(),
            rewordings: BTreeMap::new(),
            worded: Mutex::default(),
        }
    }

    /// The words to draw for an axis's title, a legend's entry or any other name that a user may edit. Never for data.
    pub fn worded(&self, original: &str) -> String {
        let mut worded = self.worded.lock().unwrap_or_else(PoisonError::into_inner);
        if !original.is_empty() && !worded.iter().any(|earlier| earlier == original) {
            worded.push(original.to_owned());
        }
        self.rewordings.get(original).map_or(original, String::as_str).to_owned()
    }

    /// All that went through [`Self::worded`], in their original words.
    pub fn worded_labels(&self) -> Vec<String> {
        self.worded.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(super) fn reword(&mut self, rewordings: BTreeMap<String, String>) {
        self.rewordings = rewordings;
    }

    /// Records what lies in `rect`, in the picture's own terms, for a view that lets it be pointed at.
    pub fn spot(&mut self, rect: Rect, spot: impl Any + Send + Sync) {
        self.spots.push((rect, Box::new(spot)));
    }

    /// Those of type `S`.
    pub fn spots<S: Any + Copy>(&self) -> impl Iterator<Item = (Rect, S)> {
        self.spots.iter().filter_map(|(rect, spot)| Some((*rect, *spot.downcast_ref()?)))
    }

    /// What the window says when `rect` is pointed at. The terms in a label are explained without this.
    pub fn explain(&mut self, rect: Rect, text: impl Into<String>) {
        self.explanations.push((rect, text.into()));
    }

    pub fn explanations(&self) -> impl Iterator<Item = (Rect, &str)> {
        self.explanations.iter().map(|(rect, text)| (*rect, text.as_str()))
    }

    pub fn text(&mut self, at: Pos2, label: Label) {
        if !label.text.is_empty() {
            self.marks.push(Mark::Text(at, label));
        }
    }

    pub fn labels(&self) -> impl Iterator<Item = (Pos2, &Label)> {
        self.marks.iter().filter_map(Mark::label)
    }

    /// Names the scripts in its text that no font has.
    pub fn font_warning(&self) -> Option<String> {
        fonts::warning(self.labels().flat_map(|(_, label)| label.text.chars()))
    }

    /// The box around the text of the marks from `first` on.
    pub fn text_bounds(&self, first: usize) -> Rect {
        let boxes = self.marks[first..].iter().filter_map(Mark::label).map(|(at, label)| label.bounds(at));
        boxes.fold(Rect::NOTHING, Rect::union)
    }

    pub fn fill(&mut self, rect: Rect, colour: Color32) {
        self.marks.push(Mark::Fill(rect, colour));
    }

    pub fn line(&mut self, from: Pos2, to: Pos2, colour: Color32, width: f32) {
        self.marks.push(Mark::Line(vec![from, to], colour, width));
    }

    pub fn outline(&mut self, rect: Rect, colour: Color32, width: f32) {
        // It starts and ends in the middle of a side, so that all four corners are joined.
        let corners = [rect.right_top(), rect.right_bottom(), rect.left_bottom(), rect.left_top()];
        let points = [&[rect.center_top()][..], &corners, &[rect.center_top()]].concat();
        self.marks.push(Mark::Line(points, colour, width));
    }

    /// Diagonal lines, for what exists but is not used.
    pub fn hatch(&mut self, rect: Rect, colour: Color32) {
        let spacing = self.style.text * 0.8;
        for reach in (1..).map(|step| step as f32 * spacing).take_while(|reach| *reach < rect.width() + rect.height()) {
            let end = Vec2::splat(reach).min(rect.size());
            let from = rect.min + vec2(end.x, reach - end.x);
            self.line(from, rect.min + vec2(reach - end.y, end.y), colour, self.style.hairline());
        }
    }

    /// Wraps `label` into `width` from its top left corner, and returns its bottom.
    pub fn paragraph(&mut self, corner: Pos2, width: f32, label: Label) -> f32 {
        let lines = label.wrapped(width);
        let height = label.size * style::LEADING;
        for (number, line) in lines.iter().enumerate() {
            let y = corner.y + (number as f32 + 0.5) * height;
            self.text(pos2(corner.x, y), line.clone());
        }
        corner.y + lines.len() as f32 * height
    }
}
