//! One sentence's attention on its source, character by character.

use std::sync::Arc;

use anyhow::Result;

use super::{ALL_MASKED, ESTIMATE, Shown, WITHIN_SOURCE};
use crate::analysis::attention::{Axis, Character, HeadMap};
use crate::analysis::beside;
use crate::analysis::figures::{Maps, MapsForm, PicturedModel, provenance, revealing_scale};
use crate::analysis::matrix::Matrix;
use crate::analysis::source_part::SourcePart;
use crate::analysis::trace::Trace;
use crate::features::characters::measure::{Class, ScopeInUse, Units};
use crate::features::characters::{BothRequest, PictureRequest};
use crate::plot::Figure;

pub const BOTH_PICTURES: &str = "character-attention-both";

pub fn picture(request: &PictureRequest, trace: &Trace) -> Result<Shown> {
    let model = &request.setup.model;
    let scopes = ScopeInUse::all(model, &request.mask);
    let Some(scope) = scopes.iter().find(|in_use| in_use.scope == request.scope) else { return Ok(Err(ALL_MASKED)) };
    if SourcePart::of(&trace.source, model.layout()).positions.is_empty() {
        return Ok(Err("The sentence has no characters."));
    }
    let map = character_map(trace, scope, &model.network.cross_attention(&trace.recording, request.is_norm_weighted)?);
    let scale = revealing_scale(&[&map]);
    let unit = match request.is_norm_weighted {
        true => "Share of norm-weighted attention",
        false if model.layout().is_decoder_only() => "Share of attention on the source",
        false => "Attention weight",
    };
    let title = format!("Attention by character in {}", model.checkpoint.name);
    let caveats = [
        model.layout().is_decoder_only().then_some(WITHIN_SOURCE),
        (!model.word_ends.reads_characters).then_some(ESTIMATE),
    ];
    let caveats = Vec::from_iter(caveats.into_iter().flatten()).join(" ");
    let note = format!("{}. {caveats}", request.scope.description(model.layout()));
    let provenance = provenance::of_setup(&request.setup, &request.origin, &request.mask);
    let maps = Maps::new(MapsForm::Heatmap, vec![map], scale, unit.to_owned());
    Ok(Ok(Figure::new("character-attention", &title, note.trim(), provenance, maps).into()))
}

/// Two models' pictures of one sentence as one, with the same columns and the same colours.
pub fn both_pictures(BothRequest { requests, pictures }: &BothRequest) -> Option<Figure> {
    let [open, second] = [pictures[0].picture::<Maps>()?, pictures[1].picture::<Maps>()?];
    let setups = requests.each_ref().map(|request| &request.setup);
    let names = match beside::names(setups) {
        [open, second] if open == second => beside::labels(setups, &requests[0].mask),
        names => names,
    };
    let models = [0, 1].map(|side| {
        let estimate = if setups[side].model.word_ends.reads_characters { "" } else { " (estimate)" };
        PicturedModel::new(["open", "second"][side], format!("{}{estimate}", names[side]))
    });
    let unit = if open.unit == second.unit { &open.unit } else { "Share of attention" };
    let maps = Maps::of_two_models([&open.heads[0], &second.heads[0]], models, unit.to_owned());
    let note = [0, 1].map(|side| format!("{}: {}", names[side], pictures[side].note)).join(" ");
    let provenance = provenance::of_two_setups(setups, &requests[0].origin, &requests[0].mask);
    Some(Figure::new(BOTH_PICTURES, "Attention by character in two models", &note, provenance, maps))
}

/// `weights` are steps x heads that read the source x tokens of the input.
fn character_map(trace: &Trace, in_use: &ScopeInUse, weights: &[f32]) -> HeadMap {
    let layout = trace.setup.model.layout();
    let source_part = SourcePart::of(&trace.source, layout);
    let weights = source_part.rows(weights, layout);
    let source = Units::new(&source_part.sentence);
    let target = Units::new(&trace.target);
    let steps: Vec<_> = weights.chunks(weights.len() / trace.target.tokens.len()).collect();
    let mut token_buffer = vec![0.0; source_part.positions.len()];
    let mut unit_buffer = vec![0.0; source.all.len()];
    let mut values = Matrix::zeros(target.all.len(), source.all.len());
    // A character of the translation has the mean row of the steps that wrote it.
    for (unit, row) in values.rows_mut().enumerate() {
        let own: Vec<_> = target.parts.iter().filter(|part| part.unit == unit).map(|part| steps[part.token]).collect();
        for step in &own {
            let on_units = source.spread(in_use.mean_row(step, &mut token_buffer), &mut unit_buffer);
            for (cell, weight) in row.iter_mut().zip(on_units) {
                *cell += weight / own.len() as f32;
            }
        }
    }
    let name = in_use.scope.to_string();
    let head = layout.first_pinned();
    let queries = axis("Translation, being predicted", &target);
    HeadMap {
        name,
        head,
        queries,
        keys: axis("Source", &source),
        values,
        is_masked: false,
        hidden_share: 0.0,
        weight_by_part: Default::default(),
    }
}

fn axis(title: &'static str, units: &Units) -> Arc<Axis> {
    let characters = units.all.iter().map(|unit| {
        let kind = match unit.class {
            Class::Separator => Character::Separator,
            Class::Special(_) => Character::SpecialToken,
            _ if unit.starts_word() => Character::StartsWord,
            _ => Character::InsideWord,
        };
        (unit.class.label(), kind)
    });
    Arc::new(Axis::of_characters(title, &Vec::from_iter(characters)))
}
