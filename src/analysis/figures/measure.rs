//! The values that colour a grid.

use std::collections::BTreeMap;

use super::{Grid, GridOptions, provenance};
use crate::data::metrics::bootstrap::Estimate;
use crate::engine::heads::{HeadId, HeadLayout};
use crate::plot::{Figure, Provenance, Scale};

/// What a grid's colours stand for, with their values.
pub struct Measure {
    pub name: String,
    pub title: String,
    pub note: String,
    pub unit: String,
    pub values: BTreeMap<HeadId, f64>,
    pub scale: Scale,
    /// What a dot means, and the heads that have one.
    pub dots: Option<(String, Vec<HeadId>)>,
    pub estimates: BTreeMap<HeadId, Estimate>,
}

impl Measure {
    pub fn figure(self, layout: HeadLayout, provenance: Provenance, options: GridOptions) -> Figure {
        let Self { name, title, note, unit, values, scale: fitted_scale, dots, estimates } = self;
        let mask = provenance::mask_in(&provenance);
        let earlier = BTreeMap::new();
        let grid = Grid { layout, values, earlier, unit, fitted_scale, mask, dots, estimates, options };
        Figure { name, title, note, provenance, picture: Box::new(grid) }
    }
}
