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
    /// The heads that were left out on purpose.
    pub unmeasured: Vec<HeadId>,
}

impl Measure {
    pub fn figure(self, layout: HeadLayout, provenance: Provenance, options: GridOptions) -> Figure {
        self.figure_so_far(BTreeMap::new(), layout, provenance, options)
    }

    /// The heads that have no value yet show their `approximations`.
    pub fn figure_so_far(
        self,
        mut approximations: BTreeMap<HeadId, f64>,
        layout: HeadLayout,
        provenance: Provenance,
        options: GridOptions,
    ) -> Figure {
        let Self { name, title, note, unit, values, scale: fitted_scale, dots, estimates, unmeasured } = self;
        approximations.retain(|head, _| !values.contains_key(head));
        let mask = provenance::mask_in(&provenance);
        let mut grid = Grid {
            layout,
            values,
            approximations,
            live: None,
            unit,
            fitted_scale,
            mask,
            dots,
            estimates,
            unmeasured,
            options,
        };
        if !grid.approximations.is_empty() {
            grid.refit_scale();
        }
        Figure { name, title, note, provenance, picture: Box::new(grid) }
    }
}
