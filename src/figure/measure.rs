//! The values that colour a grid.

use std::collections::BTreeMap;

use super::build::excerpt;
use super::{Body, Figure, Grid, GridOptions, Provenance, Scale};
use crate::analysis::why::Contrast;
use crate::heads::{HeadId, HeadLayout};
use crate::metrics::bootstrap::Estimate;
use crate::wording::signed;

/// What a grid's colours stand for, with their values.
pub struct Measure {
    pub name: String,
    pub title: String,
    pub note: String,
    pub unit: String,
    pub values: BTreeMap<HeadId, f64>,
    pub scale: Scale,
    pub dots: Option<(String, Vec<HeadId>)>,
    pub estimates: BTreeMap<HeadId, Estimate>,
}

impl Measure {
    fn of_toggles(name: &'static str, title: String, note: String, unit: &str, values: BTreeMap<HeadId, f64>) -> Self {
        let scale = Scale { is_square_root: true, ..Scale::fitting(values.values(), true) };
        Self {
            name: name.to_owned(),
            title,
            note,
            unit: unit.to_owned(),
            values,
            scale,
            dots: None,
            estimates: BTreeMap::new(),
        }
    }

    /// The effect of each toggle on a translation, or on one `word` of it.
    pub fn effect(translation: &str, word: Option<&str>, values: BTreeMap<HeadId, f64>) -> Self {
        let title = format!("Each head's effect on {}", word.map_or("the sentence".to_owned(), excerpt));
        let note = format!("The translation is held fixed at {}", excerpt(translation));
        Self::of_toggles("effects", title, note, "Change in log-probability when toggled", values)
    }

    /// Without a `contrast`, nothing has been measured yet.
    pub fn contrast(translations: [&str; 2], contrast: Option<&Contrast>, is_at_fork: bool) -> Self {
        let changes = contrast.map(|contrast| contrast.margin(is_at_fork).changes.clone()).unwrap_or_default();
        let reach = match contrast.map(|contrast| &contrast.fork) {
            Some([a, b]) if is_at_fork => format!("At the first difference, {a} against {b}"),
            _ => "Over the whole sentence".to_owned(),
        };
        let margin = contrast.map(|contrast| format!(", A − B is {}", signed(contrast.margin(is_at_fork).now, 2)));
        let [a, b] = translations.map(excerpt);
        let note =
            format!("A: {a} B: {b} {reach}{}. Below 0, a toggle moves it towards B.", margin.unwrap_or_default());
        let title = "Which heads favour A over B".to_owned();
        Self::of_toggles("contrast", title, note, "Change in log P(A) − log P(B) when toggled", changes)
    }

    #[must_use]
    pub fn marking_changes(self, changing: Vec<HeadId>) -> Self {
        Self { dots: Some(("changes the text".to_owned(), changing)), ..self }
    }

    pub fn figure(self, layout: HeadLayout, provenance: Provenance, options: GridOptions) -> Figure {
        let Self { name, title, note, unit, values, scale, dots, estimates } = self;
        let grid = Grid {
            layout,
            values,
            earlier: BTreeMap::new(),
            unit,
            fitted_scale: scale,
            mask: provenance.mask.clone(),
            dots,
            estimates,
            options,
        };
        Figure { name, title, note, provenance, body: Body::Grid(grid) }
    }
}
