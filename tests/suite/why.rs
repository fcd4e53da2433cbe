//! Effects, contrasts and readings of attention, against values from PyTorch.

use std::collections::BTreeMap;
use std::sync::Arc;

use headscope::internals::analysis::attention::{Reading, layer_differences, layer_maps};
use headscope::internals::analysis::effects::Effects;
use headscope::internals::analysis::trace::Trace;
use headscope::internals::app::Action;
use headscope::internals::common::control::Uninterrupted;
use headscope::internals::engine::heads::{Edit, HeadId, HeadKind, HeadMask};
use headscope::internals::features::attention::links::Links;
use headscope::internals::features::why;
use headscope::internals::features::why::measure::{Contrast, alternatives};
use headscope::internals::features::why::{Known, Why};
use serde::Deserialize;

use crate::support::*;
use crate::workspace::{masking, opened, settle};

#[derive(Deserialize)]
struct Fixture {
    mask: String,
    other: String,
    /// Per toggled head: the change at each token, then of the margin at the fork and overall.
    toggles: BTreeMap<HeadId, (Vec<f32>, f64, f64)>,
    /// The last query's row.
    norm_weighted: BTreeMap<HeadId, Vec<f32>>,
    /// Each source token's share of the cross-attention of the heads in use.
    received: Vec<f32>,
    /// The two likeliest tokens for the first word.
    first_pieces: [(String, f64); 2],
}

fn traced() -> (Fixture, Trace) {
    let expected: Fixture = fixture("why");
    let traced = trace(&ZH_EN, FIRST_SOURCE, &mask(&expected.mask));
    (expected, traced)
}

#[test]
fn effects_and_contrasts_equal_pytorch() {
    let (expected, traced) = traced();
    let effects = Effects::measure(
        &traced,
        &expected.toggles.keys().copied().collect::<Vec<_>>(),
        &Default::default(),
        &Uninterrupted,
    )
    .unwrap();
    let contrast =
        Contrast::measure(&traced, &expected.other, &Edit::Zero, &Known::default(), &Uninterrupted).unwrap().unwrap();
    for (head, (by_token, at_fork, overall)) in &expected.toggles {
        assert_near(&effects.0[head], by_token, 1e-3);
        assert_near(&[contrast.at_fork.changes[head], contrast.overall.changes[head]], &[*at_fork, *overall], 1e-3);
    }
    assert_eq!(
        Contrast::measure(&traced, &traced.target.text, &Edit::Zero, &Known::default(), &Uninterrupted).unwrap(),
        None
    );
}

#[test]
fn a_contrast_takes_the_effects_that_are_known_and_measures_the_rest() {
    let (expected, traced) = traced();
    let traced = Arc::new(traced);
    let known_head = traced.setup.model.layout().heads().find(|head| !expected.toggles.contains_key(head)).unwrap();
    // No pass would give these, so they show whether the head was measured again.
    let planted = vec![1000.0; traced.log_probs.len()];
    let known = Known { trace: Some(traced.clone()), effects: Effects([(known_head, planted)].into()) };
    let contrast = Contrast::measure(&traced, &expected.other, &Edit::Zero, &known, &Uninterrupted).unwrap().unwrap();
    assert!(contrast.at_fork.changes[&known_head] > 900.0);
    for (head, (_, at_fork, overall)) in &expected.toggles {
        assert_near(&[contrast.at_fork.changes[head], contrast.overall.changes[head]], &[*at_fork, *overall], 1e-3);
    }
}

#[test]
fn a_mask_that_flips_a_to_b_turns_the_margin_negative() {
    let mut workspace = opened(1);
    let state = workspace.state();
    let head = state.toggles().unwrap().changing[0];
    let a = plain_text(FIRST_SOURCE, HeadMask::NONE);
    let b = state.translation_if_toggled(head).unwrap();

    let state = settle(&mut workspace, [why::compare(None, b.clone())]);
    let before = state.feature::<Why>().contrast(state).unwrap().unwrap().at_fork.clone();
    let state = settle(&mut workspace, [masking(&head.to_string())]);
    let after = state.feature::<Why>().contrast(state).unwrap().unwrap().at_fork.now;
    assert_eq!(state.answer().unwrap().translation.text, b);
    assert_eq!(state.feature::<Why>().translation_a(state), Some(&*a));
    // Greedy search takes the likelier token at the fork.
    assert!(before.now > 0.0 && after < 0.0);
    assert_near(&[after], &[before.now + before.changes[&head]], 1e-3);

    // An A that was chosen under a mask outlasts it, and the saving of the workspace.
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("saved.headscope");
    let state = settle(&mut workspace, [why::compare(Some(b), a), masking(&head.to_string())]);
    state.snapshot().write(&path).unwrap();
    let mut reopened = opened(1);
    settle(&mut reopened, [Action::OpenWorkspace(path)]);
    let state = settle(&mut reopened, [masking("")]);
    assert_near(&[state.feature::<Why>().contrast(state).unwrap().unwrap().at_fork.now], &[-before.now], 1e-3);
}

#[test]
fn the_next_best_word_is_the_second_likeliest() {
    let (expected, traced) = traced();
    let best = alternatives(&traced, &traced.target.words()[0], &Uninterrupted).unwrap().swap_remove(0);
    let (piece, probability) = &expected.first_pieces[1];
    assert_eq!(best.word, piece.trim_start_matches('▁'));
    assert_near(&[best.probability], &[*probability], 1e-4);
}

#[test]
fn norm_weighted_and_received_attention_equal_pytorch() {
    let (expected, traced) = traced();
    for (head, row) in &expected.norm_weighted {
        let map = layer_maps(&traced, head.layer, Reading { is_norm_weighted: true, ..Reading::default() })
            .unwrap()
            .swap_remove(head.index);
        assert_near(map.values.row(map.values.rows - 1), row, 1e-3);
    }
    let links = Links::measure(&traced, "cross.0.0".parse().unwrap(), &Uninterrupted).unwrap();
    let by_word: Vec<f32> =
        links.source.iter().map(|word| expected.received[word.tokens.clone()].iter().sum()).collect();
    assert_near(&links.received.unwrap(), &by_word, 1e-3);
}

#[test]
fn words_sum_over_keys_and_average_over_queries() {
    let setup = open(&in_repository("tests/fixtures/tiny-t5"), headscope::internals::engine::kernels::Backend::Tuned);
    let target = setup.target("bicycle yesterday", "Fahrrad kaufen").unwrap().ids();
    let traced =
        Trace::new(&setup, setup.source("bicycle yesterday").unwrap(), &target, HeadMask::NONE, &Uninterrupted)
            .unwrap();
    let layer = setup.model.layout().layers_of(HeadKind::Cross).next().unwrap();
    let [tokens, words] = [false, true]
        .map(|by_word| layer_maps(&traced, layer, Reading { by_word, ..Reading::default() }).unwrap().swap_remove(1));
    assert_eq!(words.keys.units.iter().map(|unit| &unit.label).collect::<Vec<_>>(), ["bicycle", "yesterday", "</s>"]);
    let (query, key) = (words.queries.units[0].positions.clone(), words.keys.units[1].positions.clone());
    assert!(query.len() > 1 && key.len() > 1);
    let weight = |(row, column): (usize, usize)| tokens.values.row(row)[column];
    let sum: f32 = query.iter().flat_map(|&row| key.iter().map(move |&column| (row, column))).map(weight).sum();
    assert_near(&[words.values.row(0)[1]], &[sum / query.len() as f32], 1e-6);
}

#[test]
fn a_difference_is_zero_below_the_mask_and_hiding_reports_its_share() {
    let (_, masked) = traced();
    let full = Trace::new(&ZH_EN, masked.source.clone(), &masked.target.ids(), HeadMask::NONE, &Uninterrupted).unwrap();
    let largest = |head: &str| {
        layer_differences(&masked, &full, head.parse::<HeadId>().unwrap().layer, Reading::default()).unwrap()[0]
            .values
            .largest_magnitude()
    };
    assert!(largest("enc.0.0") == 0.0 && largest("cross.5.0") > 1e-3);

    let layer = "enc.2.0".parse::<HeadId>().unwrap().layer;
    let [all, hidden] = [false, true].map(|hides_special| {
        layer_maps(&full, layer, Reading { hides_special, ..Reading::default() }).unwrap().swap_remove(0)
    });
    let end = all.values.columns - 1;
    assert_eq!(hidden.values.row(0), &all.values.row(0)[..end]);
    assert_near(
        &[hidden.hidden_share],
        &[(0..end).map(|row| all.values.row(row)[end]).sum::<f32>() / end as f32],
        1e-5,
    );
}
