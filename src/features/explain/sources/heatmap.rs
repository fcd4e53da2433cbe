//! The output against the source, in the picture that attention has.

use std::sync::Arc;

use super::{HEATMAP, ONLY_ATTENTION};
use crate::analysis::attention::{Axis, HeadMap, Unit, units};
use crate::analysis::contributions::{Contributions, Method, Shares};
use crate::analysis::figures::{Maps, MapsForm};
use crate::analysis::matrix::Matrix;
use crate::analysis::source_part::SourcePart;
use crate::analysis::trace::Trace;
use crate::common::wording::percent;
use crate::plot::{Figure, Provenance, Scale};

pub fn figure(trace: &Trace, contributions: &Contributions, by_word: bool, provenance: Provenance) -> Figure {
    let layout = trace.setup.model.layout();
    let source = SourcePart::of(&trace.source, layout);
    let is_in_source = |unit: &Unit| unit.positions.iter().any(|position| source.positions.contains(position));
    let (columns, keys): (Vec<_>, Vec<_>) =
        units(&trace.source, by_word).into_iter().enumerate().filter(|(_, unit)| is_in_source(unit)).unzip();
    let shares = if by_word { &contributions.by_word } else { &contributions.by_token };
    let mut values = columns_of(shares, &columns);
    // The first token and the wording take so much that the sentence would be blank.
    if layout.is_decoder_only() {
        values.rows_mut().for_each(stretch_to_one);
    }

    let (title, unit, note) = wording(contributions, layout.is_decoder_only());
    let scale = Scale::covering(values.largest_magnitude().into(), false);
    let map = HeadMap {
        name: "all".to_owned(),
        head: layout.first_pinned(),
        queries: Arc::new(Axis { title: "Translation", units: units(&trace.target, by_word) }),
        keys: Arc::new(Axis { title: "Source", units: keys }),
        values,
        is_masked: false,
        hidden_share: 0.0,
        weight_by_part: Default::default(),
    };
    Figure::new(HEATMAP, title, &note, provenance, Maps::new(MapsForm::Heatmap, vec![map], scale, unit.to_owned()))
}

fn columns_of(matrix: &Matrix, columns: &[usize]) -> Matrix {
    let mut chosen = Matrix::zeros(matrix.rows, columns.len());
    for (row, cells) in chosen.rows_mut().enumerate() {
        cells.iter_mut().zip(columns).for_each(|(cell, &column)| *cell = matrix.row(row)[column]);
    }
    chosen
}

/// A row stays 0 where a mask or a sliding window keeps the source away.
fn stretch_to_one(row: &mut [f32]) {
    let total: f32 = row.iter().sum();
    if total > 0.0 {
        row.iter_mut().for_each(|share| *share /= total);
    }
}

/// The title, the unit and the note.
fn wording(contributions: &Contributions, has_prompt: bool) -> (&'static str, &'static str, String) {
    const TITLE: &str = "Where each word came from";
    let Shares { source, prompt, output } = contributions.totals;
    let [source, prompt, output] = [source, prompt, output].map(|share| percent(share.into()));
    match contributions.method {
        Method::Attention => ("Where each word attends", "Attention weight", ONLY_ATTENTION.to_owned()),
        Method::Alti if has_prompt => {
            let totals = format!("the source gives {source}, the rest of the prompt {prompt} and the output {output}");
            (TITLE, "Share within the source (ALTI+)", format!("In all, {totals}."))
        }
        Method::Alti => {
            let note = format!("The source gives {source}. The earlier words give the rest of each row, {output}.");
            (TITLE, "Contribution (ALTI+)", note)
        }
    }
}
