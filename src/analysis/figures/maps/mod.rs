//! The attention of one head or of many, and the part of it that is in view.

mod axis;
mod edges;
mod heatmap;
mod key;
mod layer;
mod lines;
mod parts;
mod tensors;
mod thumbnails;
mod two_models;

use std::ops::Range;

use ecolor::Color32;
use emath::{Rect, Vec2, pos2, vec2};
use serde::{Deserialize, Serialize};

pub use axis::separator_sign;
pub use tensors::write_tensors;
pub use thumbnails::Thumbnails;
pub use two_models::PicturedModel;

use super::signs;
use crate::analysis::attention::HeadMap;
use crate::analysis::matrix::Matrix;
use crate::engine::heads::HeadId;
use crate::plot::{Cell, Format, Mark, Picture, Scale, Scene, Sheet, Style, cell_at};

/// The cells that all small multiples may have together, so that laying them out stays quick.
const PREVIEW_CELLS: usize = 600_000;
/// How much of the paper's colour lies over the thumbnail of a masked head.
const MASKED_VEIL: f32 = 0.6;
/// On a linear scale, a weight below this share of the strongest is hard to see.
const FAINT_SHARE: f32 = 0.3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum MapsForm {
    #[default]
    Heatmap,
    Lines,
    Layer,
    AllHeads,
}

impl MapsForm {
    /// Whether it has a small picture for each of several heads.
    pub fn has_many_heads(self) -> bool {
        matches!(self, Self::Layer | Self::AllHeads)
    }
}

pub struct Maps {
    pub form: MapsForm,
    pub heads: Vec<HeadMap>,
    pub scale: Scale,
    pub unit: String,
    /// Whose each of the `heads` is, if they are of two models.
    pub models: Vec<PicturedModel>,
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
    /// The cells of the heatmap with this number, or the ends of its lines.
    Queries(usize),
    Keys(usize),
    /// Where a row of that heatmap is named. A letter may be written both by itself and in its word.
    Query {
        map: usize,
        query: usize,
    },
    /// Where a column is named.
    Key(usize),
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
        let previewed = heads.iter().filter(|_| form.has_many_heads());
        let previews =
            previewed.map(|map| map.values.pooled(0..map.values.rows, 0..map.values.columns, [side; 2])).collect();
        let grey = Grey::of(form, &heads, &scale);
        Self { form, heads, scale, unit, models: Vec::new(), previews, grey }
    }

    /// The one head that is shown, unless there are several.
    pub fn single(&self) -> Option<&HeadMap> {
        self.heads.first().filter(|_| !self.form.has_many_heads() && self.models.is_empty())
    }

    pub fn draw_in_view(&self, scene: &mut Scene, room: Rect, viewport: &Viewport) -> Rect {
        self.draw_with_key(scene, room, |scene, room| match self.form {
            MapsForm::Heatmap if self.models.is_empty() => heatmap::draw_one(scene, room, self, 0, viewport),
            MapsForm::Heatmap => heatmap::draw_two(scene, room, self, viewport),
            MapsForm::Lines => lines::draw(scene, room, self, viewport),
            MapsForm::Layer => layer::draw(scene, room, self),
            MapsForm::AllHeads => thumbnails::draw_all(scene, room, self),
        })
    }

    /// One of many heads by itself, with its labels, in the colours that its thumbnail has.
    pub fn draw_enlarged(&self, scene: &mut Scene, room: Rect, index: usize) -> Rect {
        self.draw_with_key(scene, room, |scene, room| heatmap::draw_one(scene, room, self, index, &Viewport::default()))
    }

    fn draw_thumbnail(&self, scene: &mut Scene, rect: Rect, index: usize) {
        let (style, map) = (scene.style, &self.heads[index]);
        self.draw_cells(scene, rect, map, &self.previews[index], &Viewport::default());
        scene.spot(rect, MapSpot::Head(map.head));
        if map.is_masked {
            scene.fill(rect, style.paper.gamma_multiply(MASKED_VEIL));
            scene.outline(rect, style.ink, style.hairline());
            let word = style.label("masked").bold().sized(0.9).fitted(0.92 * rect.width()).centred();
            if word.size >= 0.6 * style.text && word.size < rect.height() {
                scene.text(rect.center(), word);
            }
        }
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

/// It reaches the strongest weight of all `maps`. Where a few peaks would leave most rows of one blank, it is not linear.
pub fn revealing_scale(maps: &[&HeadMap]) -> Scale {
    let largest = maps.iter().map(|map| map.largest_to_colour()).fold(0.0, f32::max);
    let is_faint = |map: &&HeadMap| {
        let is_faint_row = |row: &usize| map.values.row(*row).iter().all(|&weight| weight < FAINT_SHARE * largest);
        2 * (0..map.values.rows).filter(is_faint_row).count() > map.values.rows
    };
    Scale { is_square_root: maps.iter().any(is_faint), ..Scale::covering(largest.into(), false) }
}

fn grey(style: &Style) -> Color32 {
    style.rule.lerp_to_gamma(style.faint_ink, 0.3)
}

impl Picture for Maps {
    fn sheet(&self) -> Sheet<'_> {
        let rows = self.heads.iter().enumerate().flat_map(|(index, map)| {
            let model = self.models.get(index);
            (0..map.values.rows).flat_map(move |query| {
                let cells = map.values.row(query).iter().enumerate();
                cells.filter(move |&(key, _)| model.is_none_or(|model| model.reads(key))).map(move |(key, &value)| {
                    let mut row = vec![
                        Cell::text(&map.name),
                        Cell::Count(query),
                        Cell::text(&map.queries.units[query].label),
                        Cell::Count(key),
                        Cell::text(&map.keys.units[key].label),
                        Cell::Single(value),
                        Cell::Flag(map.is_masked),
                    ];
                    row.extend(model.map(|model| Cell::text(&model.name)));
                    row
                })
            })
        });
        let columns: &[_] = &["head", "query_index", "query", "key_index", "key", "value", "masked", "of_model"];
        let columns = &columns[..columns.len() - usize::from(self.models.is_empty())];
        Sheet::new(columns, rows).with_constants([("measure", self.unit.clone())])
    }

    fn draw(&self, scene: &mut Scene, room: Rect) -> Rect {
        self.draw_in_view(scene, room, &Viewport::default())
    }

    fn formats(&self) -> &'static [Format] {
        &Format::WITHOUT_LATEX
    }
}
