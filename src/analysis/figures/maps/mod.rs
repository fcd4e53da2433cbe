//! The attention of one head or of many, and the part of it that is in view.

mod axis;
mod heatmap;
mod lines;
mod multiples;
mod parts;
mod tensors;

use std::ops::Range;

use ecolor::Color32;
use emath::{Rect, Vec2, pos2, vec2};
use serde::{Deserialize, Serialize};

pub use tensors::write_tensors;

use super::signs::{self, Sign};
use crate::analysis::attention::HeadMap;
use crate::analysis::matrix::Matrix;
use crate::engine::heads::HeadId;
use crate::plot::{Cell, Format, Mark, Picture, Scale, Scene, Sheet, Style, cell_at, colour_bar};

/// The cells that all small multiples may have together, so that laying them out stays quick.
const PREVIEW_CELLS: usize = 600_000;
/// In a lower room on screen, in units of ordinary text, the colour bar would leave a heatmap next to nothing.
const LOWEST_WITH_BAR: f32 = 20.0;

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
    previews: Vec<Matrix>,
    grey: Grey,
}

/// Which of a language model's weights are drawn in grey, so that those on the source stand out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Grey {
    Nothing,
    BeyondRange,
    /// In shades. Among hundreds of panels, these few strong columns would be all that one sees.
    Groups,
}

impl Grey {
    fn of(form: MapsForm, heads: &[HeadMap], scale: &Scale) -> Self {
        let exceeds = |map: &HeadMap| map.values.cells().iter().any(|&value| scale.clamps(value.into()));
        // A difference keeps the colour of its sign.
        match heads.first().filter(|map| map.is_of_language_model() && !scale.is_diverging) {
            Some(map) if form == MapsForm::AllHeads && !parts::has_strips(map) => Self::Groups,
            Some(_) if heads.iter().any(exceeds) => Self::BeyondRange,
            _ => Self::Nothing,
        }
    }

    fn meaning(self) -> Option<&'static str> {
        match self {
            Self::Nothing => None,
            Self::BeyondRange => Some("beyond the range"),
            Self::Groups => Some("outside the source"),
        }
    }
}

/// What lies under the pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MapSpot {
    /// One of the small multiples.
    Head(HeadId),
    /// The cells of a heatmap, or the ends of its lines.
    Queries,
    Keys,
}

/// What zooming and pointing have chosen in a picture of one head.
#[derive(Clone, Debug, PartialEq)]
pub struct Viewport {
    /// In shares of all keys (x) and all queries (y).
    pub shown: Rect,
    /// The query whose lines stand out.
    pub query: Option<usize>,
}

impl Default for Viewport {
    fn default() -> Self {
        Self { shown: Rect::from_min_max(pos2(0.0, 0.0), pos2(1.0, 1.0)), query: None }
    }
}

impl Viewport {
    /// The queries and the keys in view, rounded to whole cells.
    pub fn cells(&self, values: &Matrix) -> (Range<usize>, Range<usize>) {
        let whole = |start: f32, share: f32, count: usize| {
            let length = ((share * count as f32).round() as usize).max(1).min(count);
            let first = ((start * count as f32).round() as usize).min(count - length);
            first..first + length
        };
        let queries = whole(self.shown.top(), self.shown.height(), values.rows);
        (queries, whole(self.shown.left(), self.shown.width(), values.columns))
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
        let grey = Grey::of(form, &heads, &scale);
        Self { form, heads, scale, unit, previews, grey }
    }

    /// The one head that is shown, unless these are small multiples.
    pub fn single(&self) -> Option<&HeadMap> {
        self.heads.first().filter(|_| self.previews.is_empty())
    }

    pub fn draw_in_view(&self, scene: &mut Scene, room: Rect, viewport: &Viewport) -> Rect {
        let style = scene.style;
        if !style.is_print && self.form == MapsForm::Heatmap && room.height() < LOWEST_WITH_BAR * style.text {
            return heatmap::draw(scene, room, self, viewport);
        }
        let mut legend = if self.form == MapsForm::AllHeads { Vec::new() } else { parts::legend(&self.heads[0]) };
        legend.extend(self.grey.meaning().map(|meaning| (Sign::Swatch(grey(&style)), meaning)));
        let legend_height = if legend.is_empty() { 0.0 } else { signs::legend_height(&style) };
        let above_bar = room.with_max_y(room.bottom() - colour_bar::height(&style) - 0.6 * style.text - legend_height);
        let first_mark = scene.marks.len();
        let used = match self.form {
            MapsForm::Heatmap => heatmap::draw(scene, above_bar, self, viewport),
            MapsForm::Lines => lines::draw(scene, above_bar, self, viewport),
            MapsForm::Layer => multiples::draw_layer(scene, above_bar, self),
            MapsForm::AllHeads => multiples::draw_all(scene, above_bar, self),
        };
        let has_notches = scene.marks[first_mark..].iter().any(|mark| matches!(mark, Mark::Polygon(..)));
        let width = (17.0 * style.text).min(room.width());
        let left = (used.center().x - width / 2.0).max(room.left());
        let bottom =
            colour_bar::draw(scene, pos2(left, used.bottom() + 0.6 * style.text), width, &self.scale, &self.unit);
        legend.extend(has_notches.then_some(Sign::NEGATIVE));
        // A long legend may begin left of the bar.
        let slack = if legend.len() > 1 { left - room.left() } else { 0.0 };
        let bottom = signs::draw_legend(scene, pos2(left - slack, bottom), width + slack, &legend);
        Rect::from_min_max(room.min, pos2(used.right().max(left + width), bottom))
    }

    fn is_beyond_range(&self, value: f32) -> bool {
        self.grey == Grey::BeyondRange && self.scale.clamps(value.into())
    }

    /// Fills `rect` with the part of `values` that is in view. They are those of `map`, or their preview.
    fn draw_cells(&self, scene: &mut Scene, rect: Rect, map: &HeadMap, values: &Matrix, viewport: &Viewport) {
        let style = scene.style;
        let (rows, columns) = viewport.cells(values);
        let pixels = [rect.height(), rect.width()].map(|length| (length / style.pixel) as usize);
        let pooled = values.pooled(rows, columns, pixels);
        let shades: Vec<_> = (-127..=127i8).map(|shade| self.scale.shade(f32::from(shade) / 127.0, &style)).collect();
        let shade = |value: f32| shades[(self.scale.strength(value.into()) * 127.0 + 127.5) as usize];
        let grey = grey(&style);
        let colours = pooled.cells().iter().enumerate().map(|(at, &value)| {
            if self.grey == Grey::Groups && !parts::is_source_column(map, at % pooled.columns, pooled.columns) {
                return shade(0.0).lerp_to_gamma(grey, self.scale.strength(value.into()));
            }
            if self.is_beyond_range(value) { grey } else { shade(value) }
        });
        scene.marks.push(Mark::Cells(rect, colours.collect(), pooled.columns));
        let cell = rect.size() / vec2(pooled.columns as f32, pooled.rows as f32);
        let has_room_for_notches = style.is_print && cell.min_elem() > 0.25 * style.text;
        for (at, &value) in pooled.cells().iter().enumerate().filter(|_| has_room_for_notches) {
            let strength = self.scale.strength(value.into());
            // Anything weaker has the colour of 0.
            if strength * 127.0 < -0.5 {
                signs::notch(scene, cell_at(rect.min, cell, at % pooled.columns, at / pooled.columns), strength);
            }
        }
        if map.is_masked {
            scene.hatch(rect, style.faint_ink.gamma_multiply(0.45));
        }
        scene.outline(rect, style.rule, style.hairline());
    }
}

fn grey(style: &Style) -> Color32 {
    style.rule.lerp_to_gamma(style.faint_ink, 0.3)
}

impl Picture for Maps {
    fn sheet(&self) -> Sheet<'_> {
        let rows = self.heads.iter().flat_map(|map| {
            (0..map.values.rows).flat_map(move |query| {
                map.values.row(query).iter().enumerate().map(move |(key, &value)| {
                    vec![
                        Cell::text(&map.name),
                        Cell::Count(query),
                        Cell::text(&map.queries.units[query].label),
                        Cell::Count(key),
                        Cell::text(&map.keys.units[key].label),
                        Cell::Single(value),
                        Cell::Flag(map.is_masked),
                    ]
                })
            })
        });
        Sheet::new(&["head", "query_index", "query", "key_index", "key", "value", "masked"], rows)
            .with_constants([("measure", self.unit.clone())])
    }

    fn draw(&self, scene: &mut Scene, room: Rect) -> Rect {
        self.draw_in_view(scene, room, &Viewport::default())
    }

    fn formats(&self) -> &'static [Format] {
        &Format::WITHOUT_LATEX
    }
}
