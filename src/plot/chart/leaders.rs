//! Names a few points in a crowd. Each label stands where there is room, and a line, its *leader*, points from it.
//!
//! Places all around a point are tried. One is possible if neither its label nor its leader touches another's, and the
//! label covers no point. Of those, the best has a short leader that crosses few points.

use std::f32::consts::TAU;

use emath::{Pos2, Rect, Vec2};

use crate::plot::{Scene, Style};

const DIRECTIONS: u8 = 24;
/// In units of ordinary text, as the costs are.
const LONGEST_LEADER: u8 = 12;
const COST_OF_CROSSING_POINT: f32 = 3.0;
const COST_OF_COVERING_GUIDE: f32 = 4.0;
/// A label there would wall in a point that has yet to get its own.
const COST_OF_CROWDING: f32 = 2.0;

pub(super) struct Leaders {
    plot: Rect,
    style: Style,
    points: Vec<Rect>,
    guides: Vec<[Pos2; 2]>,
    placed: Vec<Place>,
}

#[derive(Clone, Copy)]
struct Place {
    label: Rect,
    leader: [Pos2; 2],
}

impl Leaders {
    pub fn new(plot: Rect, style: Style, points: Vec<Rect>, guides: Vec<[Pos2; 2]>) -> Self {
        Self { plot, style, points, guides, placed: Vec::new() }
    }

    /// A label for which no place is possible is left out.
    pub fn draw(mut self, scene: &mut Scene, named: &[(Pos2, &str)]) {
        for (number, &(at, text)) in named.iter().enumerate() {
            let label = self.style.label(text).sized(0.9).centred();
            let size = label.bounds(at).size() + Vec2::splat(0.3 * self.style.text);
            let waiting = Vec::from_iter(named[number + 1..].iter().map(|&(at, _)| at));
            let Some(best) = self.best_place(at, size, &waiting) else { continue };
            scene.line(best.leader[0], best.leader[1], self.style.ink, self.style.hairline());
            scene.text(best.label.center(), label);
            self.placed.push(best);
        }
    }

    fn best_place(&self, at: Pos2, size: Vec2, waiting: &[Pos2]) -> Option<Place> {
        let mut best = None;
        let mut least = f32::INFINITY;
        for place in self.places_around(at, size) {
            // The window does this for every frame, and no longer leader can cost less.
            if self.length(&place) >= least {
                break;
            }
            let cost = if self.is_possible(&place) { self.cost(&place, waiting) } else { f32::INFINITY };
            if cost < least {
                (best, least) = (Some(place), cost);
            }
        }
        best
    }

    /// The nearest come first.
    fn places_around(&self, at: Pos2, size: Vec2) -> impl Iterator<Item = Place> {
        let text = self.style.text;
        let place = move |length: u8, turn: u8| {
            let direction = Vec2::angled(-TAU * f32::from(turn) / f32::from(DIRECTIONS));
            let end = at + direction * text * f32::from(length);
            // The leader ends on the label's edge.
            let to_middle = (size / 2.0 / direction.abs()).min_elem();
            let label = Rect::from_center_size(end + direction * to_middle, size);
            Place { label, leader: [at + direction * 0.35 * text, end] }
        };
        (1..=LONGEST_LEADER).flat_map(move |length| (0..DIRECTIONS).map(move |turn| place(length, turn)))
    }

    fn is_possible(&self, place: &Place) -> bool {
        let touches = |other: &Place| {
            other.label.intersects(place.label)
                || meets_box(other.leader, place.label)
                || meets_box(place.leader, other.label)
                || lines_cross(place.leader, other.leader)
        };
        self.plot.contains_rect(place.label)
            && !self.points.iter().any(|point| point.intersects(place.label))
            && !self.placed.iter().any(touches)
    }

    fn length(&self, place: &Place) -> f32 {
        place.leader[0].distance(place.leader[1]) / self.style.text
    }

    fn cost(&self, place: &Place, waiting: &[Pos2]) -> f32 {
        let text = self.style.text;
        let others = self.points.iter().filter(|point| !point.contains(place.leader[0]));
        let crossed = others.filter(|&&point| meets_box(place.leader, point)).count();
        let covered = self.guides.iter().filter(|&&guide| meets_box(guide, place.label)).count();
        let crowded = waiting.iter().filter(|&&at| place.label.distance_to_pos(at) < 1.5 * text).count();
        self.length(place)
            + COST_OF_CROSSING_POINT * crossed as f32
            + COST_OF_COVERING_GUIDE * covered as f32
            + COST_OF_CROWDING * crowded as f32
    }
}

/// Whether each line has the other's ends on its two sides.
fn lines_cross(one: [Pos2; 2], other: [Pos2; 2]) -> bool {
    let parts = |[start, end]: [Pos2; 2], ends: [Pos2; 2]| {
        let [first, second] = ends.map(|at| (end - start).rot90().dot(at - start));
        first * second < 0.0
    };
    parts(one, other) && parts(other, one)
}

/// A line that passes through a box crosses one of its diagonals.
fn meets_box(line: [Pos2; 2], rect: Rect) -> bool {
    let diagonals = [[rect.left_top(), rect.right_bottom()], [rect.left_bottom(), rect.right_top()]];
    line.iter().any(|&end| rect.contains(end)) || diagonals.into_iter().any(|diagonal| lines_cross(line, diagonal))
}
