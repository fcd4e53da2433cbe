//! Scatters with a point for each head.
//!
//! A scatter that states a correlation must plot the very values that were correlated, so that it slopes as it says.

use std::collections::BTreeMap;

use crate::engine::heads::{HeadId, HeadKind};
use crate::plot::{Datum, Ink, Series, SeriesKind, Target, outliers};

/// For a whole figure. A small panel has room for fewer.
pub const MOST_NAMED: usize = 6;

pub type HeadPoints = BTreeMap<HeadId, (f64, f64)>;

/// One series for each kind of head, in neither orange nor blue, which the grid beside it has for worse and better.
/// `describe` words an x and a y.
pub fn head_points(points: &HeadPoints, named: &[HeadId], describe: impl Fn(f64, f64) -> String) -> Vec<Series> {
    let datum = |(&head, &(x, y)): (&HeadId, &(f64, f64))| Datum {
        x,
        y,
        label: if named.contains(&head) { head.to_string() } else { String::new() },
        has_leader: true,
        description: format!("{head}: {}", describe(x, y)),
        target: Some(Target::to(head)),
        ..Datum::default()
    };
    let series = HeadKind::ALL.into_iter().zip([Ink::Green, Ink::Grey, Ink::Purple]).map(|(kind, ink)| {
        let data = points.iter().filter(|(head, _)| head.layer.kind == kind).map(datum).collect();
        Series { name: kind.name().to_owned(), kind: SeriesKind::Points, ink, data }
    });
    series.filter(|series| !series.data.is_empty()).collect()
}

/// Those that stand furthest from the others.
pub fn outlying_heads(points: &HeadPoints, most: usize) -> Vec<HeadId> {
    let (heads, places): (Vec<HeadId>, Vec<(f64, f64)>) = points.iter().map(|(&head, &place)| (head, place)).unzip();
    outliers(&places, most).into_iter().map(|place| heads[place]).collect()
}

/// Importance grows with this. Unlike a plain minus, it never gives −0.
pub fn bleu_lost(change: f64) -> f64 {
    0.0 - change
}
