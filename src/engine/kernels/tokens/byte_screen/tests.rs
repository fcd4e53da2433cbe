//! The bounds against the float32 product, in every instruction set that this processor has.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::engine::kernels::matrix::Rows;
use crate::engine::kernels::tokens::cap::first_largest;

/// Makes a weight or an input from its column and a number between -1 and 1.
type Shape = fn(usize, f32) -> f32;

const SHAPES: [Shape; 8] = [
    |_, value| value,
    // Outliers, columns of very unlike sizes, and a mean far from zero.
    |_, value| value / (1.001 - value.abs()),
    |column, value| value * 10f32.powi(column as i32 % 7 - 3),
    |_, value| value + 300.0,
    // The largest bytes on both sides, which would saturate a narrow sum.
    |_, value| value.signum(),
    |column, value| if column % 3 == 0 { 2.0 } else { value },
    // Squares that underflow, and large ones.
    |_, value| value * 1e-24,
    |_, value| value * 1e9,
];

fn matrix(rng: &mut ChaCha8Rng, rows: usize, width: usize, shape: Shape) -> Vec<f32> {
    (0..rows * width).map(|at| shape(at % width, rng.random_range(-1.0..1.0))).collect()
}

/// Checks every bound and token, and that all instruction sets agree. Counts the states that were settled.
fn settled_rightly(layer: &Packed, states: Rows<'_>) -> usize {
    let screen = ByteScreen::new(layer).unwrap();
    let whole = layer.product(states);
    let states = Vec::from_iter((0..states.count).map(|row| states.row(row)));
    let mut all_peaks = Vec::new();
    for dot in Dot::available() {
        let mut own_peaks = Vec::new();
        for (settled, logits) in screen.settle(layer, Cap(None), &states, dot).iter().zip(whole.chunks(layer.outputs)) {
            let Some(Settled { token, peaks }) = settled else { continue };
            assert!(logits.chunks(GROUP).zip(&peaks.values).all(|(group, &peak)| maximum(group) <= peak), "{dot:?}");
            assert_eq!(*token, (0..).zip(logits.iter().copied()).reduce(first_largest).unwrap().0, "{dot:?}");
            own_peaks.push(peaks.values.clone());
        }
        all_peaks.push(own_peaks);
    }
    assert!(all_peaks.iter().all(|peaks| *peaks == all_peaks[0]));
    all_peaks[0].len()
}

#[test]
fn no_logit_exceeds_its_bound() {
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    // With at most nine groups no state has too many rivals. The bound is tightest with few inputs.
    for (tokens, width) in [(1, 1), (130, 1), (140, 2), (37, 3), (100, 21), (144, 64), (65, 515)] {
        for (weights, inputs) in SHAPES.into_iter().flat_map(|weights| SHAPES.map(|inputs| (weights, inputs))) {
            let bias_size = [0.0, 1.0, 1e4][rng.random_range(0..3)];
            let bias = |token| if token % 7 == 3 { f32::NEG_INFINITY } else { bias_size * rng.random_range(-1.0..0.0) };
            let bias = Vec::from_iter((0..tokens).map(bias));
            let layer = Packed::new(Rows::dense(&matrix(rng, tokens, width, weights), width), &bias);
            let rows = rng.random_range(1..14);
            assert_eq!(settled_rightly(&layer, Rows::dense(&matrix(rng, rows, width, inputs), width)), rows);
        }
    }
}

#[test]
fn a_state_that_points_along_a_token_overflows_no_sum() {
    let rng = &mut ChaCha8Rng::seed_from_u64(4);
    for shape in SHAPES {
        // With its opposites, the mean row is zero.
        let mut weights = matrix(rng, 64, 200, shape);
        weights.extend(weights.clone().into_iter().map(|weight| -weight));
        let rows = Rows::dense(&weights, 200);
        assert_eq!(settled_rightly(&Packed::new(rows, &[]), rows), 128);
    }
}

#[test]
fn twins_are_told_apart_and_the_first_wins_a_tie() {
    let rng = &mut ChaCha8Rng::seed_from_u64(2);
    for difference in [0.0, 1e-7, 1e-4, 1e-2] {
        let mut weights = matrix(rng, 1501, 50, SHAPES[0]);
        let twins = Vec::from_iter(weights.iter().map(|weight| weight + difference * rng.random_range(-1.0..1.0)));
        weights.extend(twins);
        let layer = Packed::new(Rows::dense(&weights, 50), &[]);
        assert_eq!(settled_rightly(&layer, Rows::dense(&matrix(rng, 100, 50, SHAPES[0]), 50)), 100);
        assert_eq!(settled_rightly(&layer, Rows::dense(&[0.0; 50], 50)), 0, "all tokens tie");
    }
}

#[test]
fn what_is_not_a_number_is_left_to_the_whole_layer() {
    let weights = matrix(&mut ChaCha8Rng::seed_from_u64(3), 40, 5, SHAPES[0]);
    for damage in [f32::NAN, f32::INFINITY, f32::MAX] {
        let layer = Packed::new(Rows::dense(&weights, 5), &[]);
        assert_eq!(settled_rightly(&layer, Rows::dense(&[1.0, 2.0, damage, 4.0, 5.0, 1.0, 2.0, 3.0, 4.0, 5.0], 5)), 1);
        let mut damaged = weights.clone();
        damaged[123] = damage;
        assert!(ByteScreen::new(&Packed::new(Rows::dense(&damaged, 5), &[])).is_none());
    }
    for damage in [f32::NAN, f32::INFINITY] {
        assert!(ByteScreen::new(&Packed::new(Rows::dense(&weights, 5), &[0.0, damage])).is_none());
    }
}
