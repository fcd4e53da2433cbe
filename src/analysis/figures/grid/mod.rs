//! One number for each head, as the grid of layers by heads.

mod arrangement;
mod cell;
mod live;
mod wide;

use std::collections::BTreeMap;

use emath::Rect;
use serde::{Deserialize, Serialize};

use super::signs::Sign;
use crate::data::metrics::bootstrap::Estimate;
use crate::engine::heads::{Edit, HeadId, HeadLayout, HeadMask, LayerId};
use crate::plot::{Cell, Picture, Scale, Scene, Sheet, Style};
pub use live::{Live, Meanings};

/// The user's choices, which outlast any one colouring.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GridOptions {
    pub prints_values: bool,
    /// Numbers all rows from 0, as Zhou et al. do, in place of the layers of each kind.
    pub numbers_rows: bool,
    /// A linear scale that ends here, in place of one fitted to the values.
    pub limit: Option<f64>,
    /// In print, the layers run from left to right, which makes a low figure.
    #[serde(default)]
    pub is_wide: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    pub layout: HeadLayout,
    /// A head that is not here has not been measured yet.
    pub values: BTreeMap<HeadId, f64>,
    /// First-order estimates for such heads, drawn as diamonds. Only the window has them, and they are no part of the sheet.
    pub approximations: BTreeMap<HeadId, f64>,
    /// Only the grid that is clicked in the window has this.
    pub live: Option<Live>,
    pub unit: String,
    pub fitted_scale: Scale,
    pub mask: HeadMask,
    /// What a dot means, and the heads that have one.
    pub dots: Option<(String, Vec<HeadId>)>,
    /// For the values that have an interval.
    pub estimates: BTreeMap<HeadId, Estimate>,
    /// The heads that were left out on purpose. They are struck through, so as not to pass for harmless.
    pub unmeasured: Vec<HeadId>,
    pub options: GridOptions,
}

/// What lies under the pointer: a cell, or the number of a row or a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum GridSpot {
    Head(HeadId),
    Layer(LayerId),
    Column(usize),
}

impl Grid {
    pub fn scale(&self) -> Scale {
        let linear = |limit| Scale { limit, is_square_root: false, ..self.fitted_scale };
        self.options.limit.map_or(self.fitted_scale, linear)
    }

    fn has_dot(&self, head: HeadId) -> bool {
        self.dots.as_ref().is_some_and(|(_, heads)| heads.contains(&head))
    }

    /// A printed value shows its own sign.
    fn has_notch(&self, value: f64, style: &Style) -> bool {
        style.is_print && !self.options.prints_values && value < 0.0
    }

    /// The signs that some cell has.
    fn legend(&self, style: &Style) -> Vec<(Sign, &str)> {
        let scale = self.scale();
        let of_edit =
            |sign, name| self.mask.edits().any(|(_, edit)| Sign::of_edit(edit) == sign).then_some((sign, name));
        let entries = [
            (!self.approximations.is_empty()).then_some((Sign::Diamond, "estimate")),
            (!self.unmeasured.is_empty()).then_some((Sign::Unmeasured, "not measured")),
            self.dots.as_ref().filter(|(_, heads)| !heads.is_empty()).map(|(name, _)| (Sign::Dot, name.as_str())),
            of_edit(Sign::Masked, if self.mask.only_zeroes() { "masked" } else { "zero" }),
            of_edit(Sign::Mean, "mean"),
            of_edit(Sign::ScaledDown, "scaled down"),
            of_edit(Sign::ScaledUp, "scaled up"),
            self.values.values().any(|&value| self.has_notch(value, style)).then_some(Sign::NEGATIVE),
            self.values.values().any(|&value| scale.clamps(value)).then_some((Sign::Clamped, "beyond the range")),
        ];
        entries.into_iter().flatten().collect()
    }
}

impl Picture for Grid {
    fn draw(&self, scene: &mut Scene, room: Rect) -> Rect {
        if self.options.is_wide && scene.style.is_print {
            self.draw_wide(scene, room)
        } else {
            self.draw_in_view(scene, room, None)
        }
    }

    fn may_span_columns(&self) -> bool {
        self.options.is_wide && self.options.prints_values
    }

    fn sheet(&self) -> Sheet<'_> {
        let dot_column = self.dots.as_ref().map(|(name, _)| name.replace(' ', "_"));
        let mut columns = vec!["head", "row", "value", "measure", "masked"];
        let names_edits = !self.mask.only_zeroes();
        columns.extend(names_edits.then_some("edit"));
        let omits_heads = !self.unmeasured.is_empty();
        columns.extend(omits_heads.then_some("measured"));
        columns.extend(dot_column.as_deref());
        if !self.estimates.is_empty() {
            columns.extend(["low", "high"]);
        }
        let mut rows = Vec::new();
        for (row, layer) in self.layout.layers().enumerate() {
            for head in self.layout.heads_of(layer) {
                let value = self.values.get(&head).map_or(Cell::Blank, |&value| Cell::Number(value));
                let mut cells = vec![Cell::text(head.to_string()), Cell::Count(row), value, Cell::text(&self.unit)];
                cells.push(Cell::Flag(self.mask.contains(head)));
                if names_edits {
                    cells.push(self.mask.get(head).map_or(Cell::Blank, edit_cell));
                }
                let is_measured = !self.unmeasured.contains(&head);
                cells.extend(omits_heads.then_some(Cell::Flag(is_measured)));
                cells.extend((self.dots.is_some() && is_measured).then(|| Cell::Flag(self.has_dot(head))));
                if let Some(estimate) = self.estimates.get(&head) {
                    cells.extend([estimate.low, estimate.high].map(Cell::Number));
                }
                cells.resize(columns.len(), Cell::Blank);
                rows.push(cells);
            }
        }
        Sheet::new(&columns, rows.into_iter())
    }
}

/// A factor is a number, since text that starts with a minus sign would be escaped.
fn edit_cell(edit: &Edit) -> Cell<'static> {
    let name = edit.to_string();
    name.parse().map_or_else(|_| Cell::text(name), Cell::Number)
}
