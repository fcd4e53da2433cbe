//! Both models' grids of importance and their difference, all on one colour range, so that a small difference looks small.

use std::collections::BTreeMap;

use super::HEADS;
use crate::analysis::beside;
use crate::analysis::figures::{GridPanel, SideBySide, provenance};
use crate::common::wording::{counted, decimal, grouped, shortened};
use crate::engine::heads::{HeadId, HeadLayout, HeadMask};
use crate::features::importance::Column;
use crate::features::importance::figures::{column_text, worded_for};
use crate::features::two_models::ROLES;
use crate::features::two_models::measure::{HeadsCompared, SweptModel};
use crate::plot::{Field, Figure, Scale};

const LONGEST_TITLE: usize = 24;

pub fn grids(compared: &HeadsCompared) -> Figure {
    let request = &compared.request.models;
    let ablation = &request.basis.ablation;
    let differences = compared.differences();
    let of_models = compared.models.iter().flat_map(|model| model.values.values());
    let scale = Scale::fitting(of_models.chain(differences.values()), compared.column != Column::Changed);
    let mut panels = Vec::from(model_panels(compared, scale));
    panels.extend(compared.has_one_layout().then(|| difference_panel(compared, differences, scale)));

    let experiment = &compared.models[0].sweep.experiment;
    let mut provenance = request.provenance();
    provenance.0.extend(compared.column.score().and_then(|score| provenance::signature(experiment, score)));
    provenance.0.extend(ablation.is_zero().then(|| Field::new("ablation", "zero")));
    provenance = provenance::with_ablation(provenance, ablation);
    if let Some(correlation) = compared.rank_correlation() {
        provenance = provenance.with_uncaptioned("spearman", correlation.to_string());
    }
    let explanation = worded_for(ablation, column_text(compared.column).explanation);
    let note = format!("{explanation} {}", heads_verdict(compared));
    Figure::new(HEADS, "The importance of each head in two models", &note, provenance, SideBySide { panels })
}

fn model_panels(compared: &HeadsCompared, scale: Scale) -> [GridPanel; 2] {
    let request = &compared.request.models;
    let names = beside::names(request.setups());
    let masks = [&request.basis.mask, HeadMask::NONE];
    [0, 1].map(|place| {
        let SweptModel { sweep, values, estimates, out_of_use, .. } = &compared.models[place];
        GridPanel {
            code: ["open", "second"][place],
            title: shortened(&names[place], LONGEST_TITLE),
            subtitle: format!("{}, {}", ROLES[place], beside::mask_label(request.setups()[place], masks[place])),
            layout: sweep.experiment.run.layout,
            values: values.clone(),
            estimates: estimates.clone(),
            out_of_use: out_of_use.clone(),
            scale,
            unit: worded_for(&request.basis.ablation, column_text(compared.column).unit),
        }
    })
}

/// Under either measure, orange is a head that matters more in the second model.
fn difference_panel(compared: &HeadsCompared, values: BTreeMap<HeadId, f64>, of_models: Scale) -> GridPanel {
    let scale = Scale { is_diverging: true, is_reversed: compared.column == Column::Changed, ..of_models };
    GridPanel {
        code: "difference",
        title: "Difference".to_owned(),
        subtitle: "Orange: second needs it more".to_owned(),
        layout: compared.models[0].sweep.experiment.run.layout,
        values,
        estimates: BTreeMap::new(),
        out_of_use: compared.models.iter().flat_map(|model| model.out_of_use.clone()).collect(),
        scale,
        unit: "Second minus open".to_owned(),
    }
}

/// What the grids rest on, and how far they agree, or why that cannot be said.
pub fn heads_verdict(compared: &HeadsCompared) -> String {
    let [open, second] = compared.models.each_ref().map(|model| model.sentences);
    if !compared.is_finished() {
        let so_far = format!("{} and {}", grouped(open), counted(second, "sentence"));
        return format!("Estimates from {so_far} so far. They are compared once both sweeps are finished.");
    }
    let extent = match open == second {
        true => format!("Over {}.", counted(open, "sentence")),
        false => format!("Over the sentences that each can take: {} and {}.", grouped(open), grouped(second)),
    };
    if !compared.has_one_layout() {
        let setups = compared.request.models.setups();
        let [open_name, second_name] = beside::names(setups);
        let [open_shape, second_shape] = setups.map(|setup| shape_of(setup.model.layout()));
        return format!(
            "{extent} The heads do not pair up, so no difference is shown: {open_name} has {open_shape}, and {second_name} has {second_shape}."
        );
    }
    let shared = counted(compared.shared_heads().len(), "head");
    let meaning = match compared.models.iter().any(|model| model.is_mostly_noise) {
        true => "the corpus is too small to rank most heads, so noise lowers it and colours the difference",
        false => "1 would be the same order of importance",
    };
    match compared.rank_correlation() {
        Some(correlation) => {
            format!("{extent} Rank correlation (Spearman) {} across {shared}; {meaning}.", decimal(correlation, 2))
        }
        None => format!("{extent} With {shared} in common, there is no order of importance to compare."),
    }
}

fn shape_of(layout: HeadLayout) -> String {
    let layers = layout.kinds().map(|kind| format!("{} {}", layout.layer_count(kind), kind.name().to_lowercase()));
    let noun = if layout.layers().count() == 1 { "layer" } else { "layers" };
    format!("{} in {} {noun}", counted(layout.heads().count(), "head"), Vec::from_iter(layers).join(" + "))
}
