//! Two models' heatmaps of one source, on the same columns and the same colours.

use std::sync::Arc;

use super::{Maps, MapsForm, revealing_scale};
use crate::analysis::attention::{Axis, HeadMap, Unit};
use crate::analysis::matrix::Matrix;

/// One of two models in a picture.
pub struct PicturedModel {
    pub name: String,
    /// What stands above its heatmap.
    pub heading: String,
    /// The columns that only the other model reads, such as a separator of its own.
    pub(super) lacking_columns: Vec<usize>,
}

impl PicturedModel {
    pub fn new(name: &str, heading: String) -> Self {
        Self { name: name.to_owned(), heading, lacking_columns: Vec::new() }
    }

    pub fn reads(&self, column: usize) -> bool {
        !self.lacking_columns.contains(&column)
    }
}

impl Maps {
    pub fn of_two_models(maps: [&HeadMap; 2], mut models: [PicturedModel; 2], unit: String) -> Self {
        let columns = lined_up(maps.map(|map| &map.keys.units[..]));
        let keys = Arc::new(Axis { title: maps[0].keys.title, units: shared_units(maps, &columns) });
        let mut heads = Vec::new();
        for (side, (map, model)) in maps.into_iter().zip(&mut models).enumerate() {
            let mut values = Matrix::zeros(map.values.rows, columns.len());
            for (row, cells) in values.rows_mut().enumerate() {
                for (cell, own) in cells.iter_mut().zip(&columns) {
                    *cell = own[side].map_or(0.0, |column| map.values.row(row)[column]);
                }
            }
            model.lacking_columns = (0..columns.len()).filter(|&column| columns[column][side].is_none()).collect();
            heads.push(HeadMap { keys: keys.clone(), values, ..map.clone() });
        }
        let scale = revealing_scale(&maps);
        Self { models: models.into(), ..Self::new(MapsForm::Heatmap, heads, scale, unit) }
    }
}

/// For each shared column, its number in either model. Both spell the same text, so they differ only in separators,
/// in special tokens, and in characters that one of them drops.
fn lined_up([one, other]: [&[Unit]; 2]) -> Vec<[Option<usize>; 2]> {
    let [ones, others] = [one, other].map(|units| Vec::from_iter(units.iter().map(|unit| &unit.label)));
    let mut columns = Vec::new();
    for step in similar::capture_diff_slices(similar::Algorithm::Myers, &ones, &others) {
        let (tag, own, theirs) = step.as_tag_tuple();
        if tag == similar::DiffTag::Equal {
            columns.extend(own.zip(theirs).map(|(own, theirs)| [Some(own), Some(theirs)]));
        } else {
            columns.extend(own.map(|own| [Some(own), None]).chain(theirs.map(|theirs| [None, Some(theirs)])));
        }
    }
    columns
}

fn shared_units(maps: [&HeadMap; 2], columns: &[[Option<usize>; 2]]) -> Vec<Unit> {
    let unit = |own: &[Option<usize>; 2]| (0..2).find_map(|side| Some(maps[side].keys.units[own[side]?].clone()));
    let mut units = Vec::from_iter(columns.iter().filter_map(unit));
    // The two may number their words differently, and a separator must not become a word of its own.
    for place in 1..units.len() {
        if units[place].is_separator {
            units[place].word = units[place - 1].word.clone();
        }
    }
    units
}
