//! Margins under every edit are PyTorch's (`tests/fixtures/margins.py`), and their shortcuts change no bit.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use candle_core::Device;
use headscope::internals::common::control::Uninterrupted;
use headscope::internals::engine::decode::{Contrast, Translator};
use headscope::internals::engine::heads::{Edit, HeadMask, Means, MeansOrigin, Patch};
use headscope::internals::engine::kernels::Backend;
use headscope::internals::engine::text::TokenId;
use serde::Deserialize;

use crate::support::*;

static EXPECTED: LazyLock<Expected> = LazyLock::new(|| fixture("margins"));

#[derive(Deserialize)]
struct Expected {
    rows: Vec<Row>,
    models: Vec<Case>,
}

/// The source, the counterfactual and the translations.
type Row = (Vec<TokenId>, Vec<TokenId>, Vec<Vec<TokenId>>);

#[derive(Deserialize)]
struct Case {
    folder: String,
    head_width: usize,
    masks: Vec<BTreeMap<String, String>>,
    margins: Vec<Vec<f64>>,
    /// Of the second row, towards each head's patch.
    slopes: Vec<f64>,
}

fn rows() -> Vec<Contrast> {
    let contrast = |(source, other, targets): Row| Contrast { source, targets, counterfactual: Some(other) };
    EXPECTED.rows.iter().cloned().map(contrast).collect()
}

impl Case {
    fn open(&self, backend: Backend) -> Arc<Translator> {
        open(&in_repository(&self.folder), backend).model
    }

    fn masks(&self, model: &Translator) -> Vec<HeadMask> {
        let layout = model.layout();
        let values = Vec::from_iter((0..layout.columns() * self.head_width).map(|column| (column as f32).sin() / 4.0));
        let means = Arc::new(Means {
            origin: MeansOrigin {
                id: "sines".into(),
                name: "sines".into(),
                rows: 1,
                file: None,
                column: None,
                limit: None,
            },
            by_layer: layout.layers().map(|layer| (layer, values.clone())).collect(),
        });
        let edit = |(head, typed): (&String, &String)| match typed.split_once('@') {
            Some((_, position)) => (head.parse().unwrap(), Edit::Patch(Patch::at(position.parse().unwrap()))),
            None => (head.parse().unwrap(), typed.parse().unwrap()),
        };
        self.masks.iter().map(|mask| HeadMask::from_iter(mask.iter().map(edit)).with_means(&means)).collect()
    }
}

#[test]
fn margins_match_pytorch_on_both_kernels() {
    for case in &EXPECTED.models {
        for backend in [Backend::Tuned, Backend::Plain(Device::Cpu)] {
            println!("{} on {}", case.folder, backend.name());
            let model = case.open(backend);
            let margins = model.margins(&rows(), HeadMask::NONE, &case.masks(&model), &Uninterrupted).unwrap();
            assert_near(&margins.concat(), &case.margins.concat(), 1e-3);
        }
    }
}

#[test]
fn no_base_batch_or_thread_count_changes_a_bit() {
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    for case in &EXPECTED.models {
        let model = case.open(Backend::Tuned);
        let (rows, masks) = (rows(), case.masks(&model));
        let margins = |rows: &[Contrast], base: &HeadMask, masks: &[HeadMask]| {
            model.margins(rows, base, masks, &Uninterrupted).unwrap().concat()
        };
        let together = margins(&rows, HeadMask::NONE, &masks);
        // A lone mask is not worth a recording.
        let alone = rows.chunks(1).flat_map(|row| masks.chunks(1).flat_map(|mask| margins(row, HeadMask::NONE, mask)));
        assert_eq!(Vec::from_iter(alone), together, "{}", case.folder);
        assert_eq!(margins(&rows, &masks[1], &masks), together, "{}", case.folder);
        assert_eq!(one_thread.install(|| margins(&rows, masks.last().unwrap(), &masks)), together, "{}", case.folder);
    }
}

#[test]
fn estimates_are_the_slopes_that_pytorch_finds() {
    let patch = Edit::Patch(Patch::default());
    for case in &EXPECTED.models {
        println!("{}", case.folder);
        let model = case.open(Backend::Tuned);
        let effects = model.approximate_margin_effects(&rows()[1], HeadMask::NONE, &patch, &Uninterrupted).unwrap();
        if model.layout().is_cross_only {
            assert_near(&effects, &[case.margins[1][3] - case.margins[1][0]], 1e-3);
        } else {
            let largest = case.slopes.iter().fold(1.0, |most, slope| slope.abs().max(most));
            assert_near(&effects, &case.slopes, 1e-3 * largest);
        }
    }
}

#[test]
fn bad_rows_are_refused_with_the_reason() {
    let good = rows().remove(0);
    let cases = [
        (Contrast { counterfactual: None, ..good.clone() }, "needs a counterfactual"),
        (Contrast { targets: vec![vec![5]], ..good.clone() }, "and a wrong one"),
        (Contrast { targets: vec![vec![5], vec![]], ..good.clone() }, "has 0 tokens"),
        (Contrast { targets: vec![vec![5], vec![TokenId::MAX]], ..good }, "more tokens than the model's"),
    ];
    for (row, reason) in cases {
        let error = ZH_EN.model.margins(&[row], HeadMask::NONE, &[mask("enc.0.0=patch")], &Uninterrupted).unwrap_err();
        assert!(error.to_string().contains(reason), "{error}");
    }
}
