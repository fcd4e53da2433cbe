//! The attention of one head or of many, and the part of it that is in view.

use std::ops::Range;

use emath::{Rect, Vec2, pos2, vec2};
use serde::{Deserialize, Serialize};

use super::signs::{self, Sign};
use super::{Cell, Mark, Scale, Scene, Sheet, colour_bar, heatmap, lines, multiples};
use crate::analysis::attention::HeadMap;
use crate::analysis::matrix::Matrix;

/// The cells that all small multiples may have together, so that laying them out stays quick.
const PREVIEW_CELLS: usize = 600_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum MapsForm {
    #[default]
    Heatmap,
    Lines,
    Layer,
    AllHeads,
}

pub struct Maps {
    pub form: MapsForm,
    pub heads: Vec<HeadMap>,
    pub scale: Scale,
    pub unit: String,
    /// For small multiples, a reduced copy of each head's values.
    pub(super) previews: Vec<Matrix>,
}

/// What zooming and pointing have chosen in a picture of one head.
#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    /// In shares of all keys (x) and all queries (y).
    pub shown: Rect,
    /// The query whose lines stand out.
    pub query: Option<usize>,
}

impl Default for Window {
    fn default() -> Self {
        Self { shown: Rect::from_min_max(pos2(0.0, 0.0), pos2(1.0, 1.0)), query: None }
    }
}

impl Window {
    /// The whole queries and keys in view.
    pub fn cells(&self, values: &Matrix) -> (Range<usize>, Range<usize>) {
        let whole = |start: f32, share: f32, count: usize| {
            let length = ((share * count as f32).round() as usize).clamp(1, count);
            let first = ((start * count as f32).round() as usize).min(count - length);
            first..first + length
        };
        (
            whole(self.shown.top(), self.shown.height(), values.rows),
            whole(self.shown.left(), self.shown.width(), values.columns),
        )
    }

    /// Zooms by `factor` about a point and then pans, both given in shares of the view.
    pub fn steer(&mut self, values: &Matrix, factor: f32, about: Vec2, pan: Vec2) {
        let smallest = (4.0 / values.rows.max(values.columns) as f32).min(1.0);
        let size = (self.shown.size() / factor).clamp(Vec2::splat(smallest), Vec2::splat(1.0));
        let corner = self.shown.min + about * (self.shown.size() - size) - pan * size;
        self.shown = Rect::from_min_size(corner.clamp(pos2(0.0, 0.0), pos2(1.0, 1.0) - size), size);
    }
}

impl Maps {
    pub fn new(form: MapsForm, heads: Vec<HeadMap>, scale: Scale, unit: String) -> Self {
        let side = (PREVIEW_CELLS / heads.len().max(1)).isqrt();
        let previewed = heads.iter().filter(|_| matches!(form, MapsForm::Layer | MapsForm::AllHeads));
        let previews =
            previewed.map(|map| map.values.pooled(0..map.values.rows, 0..map.values.columns, [side; 2])).collect();
        Self { form, heads, scale, unit, previews }
    }

    /// The one head that is shown, unless these are small multiples.
    pub fn single(&self) -> Option<&HeadMap> {
        self.heads.first().filter(|_| self.previews.is_empty())
    }

    pub(super) fn draw(&self, scene: &mut Scene, room: Rect, window: &Window) -> Rect {
        let style = scene.style;
        let above_bar = room.with_max_y(room.bottom() - colour_bar::height(&style) - 0.6 * style.text);
        let first_mark = scene.marks.len();
        let used = match self.form {
            MapsForm::Heatmap => heatmap::draw(scene, above_bar, self, window),
            MapsForm::Lines => lines::draw(scene, above_bar, self, window),
            MapsForm::Layer => multiples::draw_layer(scene, above_bar, self),
            MapsForm::AllHeads => multiples::draw_all(scene, above_bar, self),
        };
        let has_notches = scene.marks[first_mark..].iter().any(|mark| matches!(mark, Mark::Polygon(..)));
        let width = (17.0 * style.text).min(room.width());
        let left = (used.center().x - width / 2.0).max(room.left());
        let bottom =
            colour_bar::draw(scene, pos2(left, used.bottom() + 0.6 * style.text), width, &self.scale, &self.unit);
        let bottom =
            signs::draw_legend(scene, pos2(left, bottom), width, has_notches.then_some(Sign::NEGATIVE).as_slice());
        Rect::from_min_max(room.min, pos2(used.right().max(left + width), bottom))
    }

    /// Fills `rect` with some of `values`.
    pub(super) fn draw_cells(
        &self,
        scene: &mut Scene,
        rect: Rect,
        values: &Matrix,
        shown: (Range<usize>, Range<usize>),
        is_masked: bool,
    ) {
        let style = scene.style;
        let pooled = values.pooled(
            shown.0,
            shown.1,
            [rect.height(), rect.width()].map(|length| (length / style.pixel) as usize),
        );
        let shades: Vec<_> = (-127..=127i8).map(|shade| Scale::colour_at(f32::from(shade) / 127.0, &style)).collect();
        let colours =
            pooled.cells().iter().map(|&value| shades[(self.scale.strength(value.into()) * 127.0 + 127.5) as usize]);
        scene.marks.push(Mark::Cells(rect, colours.collect(), pooled.columns));
        let cell = rect.size() / vec2(pooled.columns as f32, pooled.rows as f32);
        let has_room_for_notches = style.is_print && cell.min_elem() > 0.25 * style.text;
        for (at, &value) in pooled.cells().iter().enumerate().filter(|_| has_room_for_notches) {
            let strength = self.scale.strength(value.into());
            // Anything weaker has the colour of 0.
            if strength * 127.0 < -0.5 {
                let corner = rect.min + cell * vec2((at % pooled.columns) as f32, (at / pooled.columns) as f32);
                signs::notch(scene, Rect::from_min_size(corner, cell), strength);
            }
        }
        if is_masked {
            scene.hatch(rect, style.faint_ink.gamma_multiply(0.45));
        }
        scene.outline(rect, style.rule, style.hairline());
    }

    pub(super) fn sheet(&self) -> Sheet<'_> {
        let rows = self.heads.iter().flat_map(|map| {
            (0..map.values.rows).flat_map(move |query| {
                map.values.row(query).iter().enumerate().map(move |(key, &value)| {
                    let [query_label, key_label] =
                        [&map.queries.units[query], &map.keys.units[key]].map(|unit| Cell::text(&unit.label));
                    let head = Cell::text(&map.name);
                    vec![
                        head,
                        Cell::Count(query),
                        query_label,
                        Cell::Count(key),
                        key_label,
                        Cell::Single(value),
                        Cell::Flag(map.is_masked),
                    ]
                })
            })
        });
        Sheet::new(&["head", "query_index", "query", "key_index", "key", "value", "masked"], rows)
            .with_constants([("measure", self.unit.clone())])
    }
}
