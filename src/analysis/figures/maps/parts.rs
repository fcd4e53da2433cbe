//! Marks the parts of a language model's prompt: lines between them, and coloured strips where the whole is shown.

use ecolor::Color32;
use emath::{Rect, Vec2};

use super::Viewport;
use crate::analysis::attention::{HeadMap, Part, Unit};
use crate::analysis::figures::signs::Sign;
use crate::plot::{Scene, Style};

const ACROSS: usize = 0;
const DOWN: usize = 1;

/// The room that a strip takes. Only a picture of the whole prompt has strips: in the other, the groups have labels.
pub(super) fn strip_room(map: &HeadMap, style: &Style) -> f32 {
    if has_strips(map) { 0.35 * style.text } else { 0.0 }
}

pub(super) fn legend(map: &HeadMap) -> Vec<(Sign, &'static str)> {
    let is_marked = |part: &Part| has_strips(map) && map.keys.units.iter().any(|unit| unit.part == Some(*part));
    Part::ALL.into_iter().filter(is_marked).map(|part| (Sign::Swatch(colour(part)), part.name())).collect()
}

/// The strips run above `cells` and left of them, inside the gap before the labels.
pub(super) fn mark_heatmap(scene: &mut Scene, cells: Rect, map: &HeadMap, viewport: &Viewport) {
    let style = scene.style;
    let (rows, columns) = viewport.cells(&map.values);
    let thickness = 0.8 * strip_room(map, &style);
    for (axis, units) in [(ACROSS, &map.keys.units[columns]), (DOWN, &map.queries.units[rows])] {
        for (_, run) in runs(cells, axis, units).skip(1) {
            let mut end = run.max;
            end[axis] = run.min[axis];
            scene.line(run.min, end, style.faint_ink, style.hairline());
        }
        let mut strip = cells;
        strip.max[1 - axis] = cells.min[1 - axis];
        strip.min[1 - axis] -= thickness;
        draw_strip(scene, strip, axis, units);
    }
}

/// The strips run down both sides of the `span` of the lines.
pub(super) fn mark_lines(scene: &mut Scene, span: Rect, map: &HeadMap, viewport: &Viewport) {
    let (rows, columns) = viewport.cells(&map.values);
    let outer = span.expand2(Vec2::X * 0.8 * strip_room(map, &scene.style));
    draw_strip(scene, outer.with_max_x(span.left()), DOWN, &map.queries.units[rows]);
    draw_strip(scene, outer.with_min_x(span.right()), DOWN, &map.keys.units[columns]);
}

/// Whether the `column` of so many `columns`, into which the keys are pooled, holds only the source.
pub(super) fn is_source_column(map: &HeadMap, column: usize, columns: usize) -> bool {
    let keys = &map.keys.units;
    let [first, end] = [column, column + 1].map(|edge| (edge * keys.len()).div_ceil(columns));
    keys[first..end].iter().all(|key| key.part == Some(Part::Source))
}

pub(super) fn has_strips(map: &HeadMap) -> bool {
    map.queries.units.iter().any(|unit| unit.part.is_some_and(|part| part != Part::Output))
}

fn draw_strip(scene: &mut Scene, strip: Rect, axis: usize, units: &[Unit]) {
    for (part, run) in runs(strip, axis, units).filter(|_| strip.is_positive()) {
        scene.fill(run, colour(part));
    }
}

/// Cuts `rect` along `axis` wherever the part changes.
fn runs(rect: Rect, axis: usize, units: &[Unit]) -> impl Iterator<Item = (Part, Rect)> {
    let pitch = rect.size()[axis] / units.len() as f32;
    let mut edge = rect.min[axis];
    units.chunk_by(|a, b| a.part == b.part).filter_map(move |run| {
        let mut piece = rect;
        piece.min[axis] = edge;
        edge += pitch * run.len() as f32;
        piece.max[axis] = edge;
        Some((run[0].part?, piece))
    })
}

/// None is the blue or the orange of the weights, and they differ in lightness for grey print.
fn colour(part: Part) -> Color32 {
    match part {
        Part::FirstToken | Part::Instruction => Color32::from_rgb(240, 175, 200),
        Part::Shots => Color32::from_rgb(204, 160, 30),
        Part::Source => Color32::from_rgb(0, 148, 108),
        Part::Output => Color32::from_rgb(136, 34, 105),
    }
}
