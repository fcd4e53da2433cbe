//! One sentence's cross-attention, character by character.

use std::sync::Arc;

use anyhow::Result;

use super::scope::{Scope, mean_of};
use super::units::{Class, Units};
use crate::analysis::attention::{Axis, HeadMap, Unit};
use crate::analysis::matrix::Matrix;
use crate::analysis::trace::Trace;

/// `None` if every head of the scope is masked.
pub fn character_map(trace: &Trace, scope: Scope, is_norm_weighted: bool) -> Result<Option<HeadMap>> {
    let model = &trace.setup.model;
    let scopes = Scope::with_heads(model.layout(), &model.with_removed(trace.mask()));
    let Some((_, heads)) = scopes.into_iter().find(|entry| entry.0 == scope) else { return Ok(None) };
    let weights = model.network.cross_attention(&trace.recording, is_norm_weighted)?;
    let (source, target) = (Units::new(&trace.source), Units::new(&trace.target));

    let steps: Vec<_> = weights.chunks(weights.len() / trace.target.tokens.len()).collect();
    let (mut on_tokens, mut on_units) = (vec![0.0; trace.source.tokens.len()], vec![0.0; source.units.len()]);
    let mut values = Matrix::zeros(target.units.len(), source.units.len());
    // A character of the translation has the mean row of the steps that wrote it.
    for (unit, row) in values.rows_mut().enumerate() {
        let own: Vec<_> = target.parts.iter().filter(|part| part.1 == unit).map(|part| steps[part.0]).collect();
        for step in &own {
            mean_of(&heads, step, &mut on_tokens);
            source.spread(&on_tokens, &mut on_units);
            row.iter_mut().zip(&on_units).for_each(|(cell, weight)| *cell += weight / own.len() as f32);
        }
    }
    let axis = |title, units: Units| {
        let units = units
            .units
            .iter()
            .enumerate()
            .map(|(index, unit)| Unit::character(unit.class.label(), index, unit.class == Class::Separator));
        Arc::new(Axis { title, units: units.collect() })
    };
    let (queries, keys) = (axis("Translation, being predicted", target), axis("Source", source));
    Ok(Some(HeadMap {
        name: scope.to_string(),
        head: model.layout().first_pinned(),
        queries,
        keys,
        values,
        is_masked: false,
        hidden_share: 0.0,
    }))
}
