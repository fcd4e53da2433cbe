//! Folds scales and means into a model's weights.
//!
//! A head's output is only ever read through some columns of a matrix. Scaling the head is scaling those columns, and
//! a mean, which is a constant, comes through them as a constant that a bias can hold.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};

use super::families::{self, Readers};
use crate::engine::checkpoint::{Config, Weights};
use crate::engine::heads::{Edit, HeadId, HeadLayout, HeadMask};

/// Fails, and says why, if no weights can hold one of these edits.
pub fn ensure_foldable(config: &Config, mask: &HeadMask) -> Result<()> {
    for (head, edit) in mask.edits().filter(|&(head, _)| !config.removed.contains(head)) {
        match edit {
            Edit::Scale(_) => {}
            Edit::Zero => drop(families::projections(config, head.layer)?),
            Edit::Mean(_) => drop(bias_for(head, &families::readers(config, head.layer))?),
            Edit::Patch(_) => bail!("{head}=patch cannot be exported: a patch differs from sentence to sentence"),
        }
    }
    Ok(())
}

fn bias_for(head: HeadId, readers: &Readers) -> Result<String> {
    match &readers.bias {
        Ok(name) => Ok(name.clone()),
        Err(why) => bail!("{head}=mean cannot be exported: {why}"),
    }
}

/// The new values of the tensors that change, by name. The heads that take their mean are still to be zeroed.
pub(super) fn folded(
    config: &Config,
    weights: &Weights,
    layout: HeadLayout,
    mask: &HeadMask,
) -> Result<BTreeMap<String, Vec<f32>>> {
    let mut changes = Changes { weights, changed: BTreeMap::new() };
    for layer in layout.layers() {
        let readers = families::readers(config, layer);
        let present = Vec::from_iter(layout.heads_of(layer).filter(|&head| !config.removed.contains(head)));
        for (place, &head) in present.iter().enumerate() {
            let width = readers.head_width;
            let columns = Columns { from_end: (present.len() - place) * width, width };
            match mask.get(head) {
                Some(Edit::Scale(factor)) => {
                    readers.matrices.iter().try_for_each(|matrix| changes.scale(matrix, columns, factor.get()))?;
                }
                Some(Edit::Mean(means)) => {
                    let of_layer = means.as_ref().and_then(|means| means.by_layer.get(&layer));
                    let mean = of_layer.and_then(|values| values.chunks_exact(width).nth(place));
                    let mean = mean.context("the heads' means have not been measured")?;
                    changes.add_to_bias(&bias_for(head, &readers)?, &readers.matrices[0], columns, mean)?;
                }
                _ => {}
            }
        }
    }
    Ok(changes.changed)
}

/// Those of a matrix that read one head. They are counted from a row's end, since other inputs may come before the heads.
#[derive(Clone, Copy)]
struct Columns {
    from_end: usize,
    width: usize,
}

impl Columns {
    fn in_row_of(self, length: usize) -> std::ops::Range<usize> {
        let first = length - self.from_end;
        first..first + self.width
    }
}

struct Changes<'a> {
    weights: &'a Weights,
    changed: BTreeMap<String, Vec<f32>>,
}

impl Changes<'_> {
    /// Row after row, as it is so far.
    fn values(&self, name: &str) -> Result<Vec<f32>> {
        match self.changed.get(name) {
            Some(values) => Ok(values.clone()),
            None => Ok(self.weights.get(name, self.weights.shape(name)?)?.flatten_all()?.to_vec1()?),
        }
    }

    fn scale(&mut self, matrix: &str, columns: Columns, factor: f32) -> Result<()> {
        let inputs = self.weights.shape(matrix)?[1];
        let mut values = self.values(matrix)?;
        for row in values.chunks_mut(inputs) {
            row[columns.in_row_of(inputs)].iter_mut().for_each(|weight| *weight *= factor);
        }
        self.changed.insert(matrix.to_owned(), values);
        Ok(())
    }

    fn add_to_bias(&mut self, bias: &str, matrix: &str, columns: Columns, mean: &[f32]) -> Result<()> {
        let inputs = self.weights.shape(matrix)?[1];
        let mut values = self.values(bias)?;
        for (value, row) in values.iter_mut().zip(self.values(matrix)?.chunks(inputs)) {
            let products = row[columns.in_row_of(inputs)].iter().zip(mean);
            let added: f64 = products.map(|(&weight, &input)| f64::from(weight) * f64::from(input)).sum();
            *value = (f64::from(*value) + added) as f32;
        }
        self.changed.insert(bias.to_owned(), values);
        Ok(())
    }
}
