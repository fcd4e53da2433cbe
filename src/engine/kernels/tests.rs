//! The tuned kernels against candle's, and against themselves in other batches.

use candle_core::{Device, Tensor};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

const PLAIN: Backend = Backend::Plain(Device::Cpu);

fn random(rng: &mut ChaCha8Rng, shape: &[usize]) -> Tensor {
    let values: Vec<f32> = (0..shape.iter().product()).map(|_| rng.random_range(-1.0..1.0)).collect();
    Tensor::from_vec(values, shape, &Device::Cpu).unwrap()
}

fn values(tensor: &Tensor) -> Vec<f32> {
    tensor.flatten_all().unwrap().to_vec1().unwrap()
}

fn adding(store: &mut KeyValues, kept: usize, count: usize) -> Addition<'_> {
    Addition { store, kept, count }
}

fn output_layer(weight: &Tensor, bias: Vec<f32>) -> OutputLayer {
    let bias = Tensor::new(bias, &Device::Cpu).unwrap();
    OutputLayer::new(Linear::new(weight, Some(&bias), &Backend::Tuned).unwrap().into())
}

#[track_caller]
fn assert_close(tuned: &Tensor, plain: &Tensor) {
    assert_eq!(tuned.dims(), plain.dims());
    for (tuned, plain) in values(tuned).into_iter().zip(values(plain)) {
        assert!((tuned - plain).abs() < 2e-4, "{tuned} is not {plain}");
    }
}

#[test]
fn linear_layers_match_candle_and_ignore_the_batch() {
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    for (rows, inputs, outputs) in [(1, 1, 1), (5, 7, 17), (13, 128, 40), (7, 1100, 49), (200, 96, 330)] {
        let (weight, bias) = (random(rng, &[outputs, inputs]), random(rng, &[outputs]));
        let (x, residual) = (random(rng, &[rows, inputs]), random(rng, &[rows, outputs]));
        let [tuned, plain] =
            [Backend::Tuned, PLAIN].map(|backend| Linear::new(&weight, Some(&bias), &backend).unwrap());
        let activations = [Activation::Relu, Activation::Swish, Activation::Gelu, Activation::TanhGelu];
        for finish in activations.map(Finish::Activate).into_iter().chain([Finish::Nothing, Finish::Add(&residual)]) {
            assert_close(&tuned.forward(&x, finish).unwrap(), &plain.forward(&x, finish).unwrap());
        }
        let finish = Finish::Activate(Activation::Swish);
        let alone = tuned.forward(&x.narrow(0, rows - 1, 1).unwrap(), finish).unwrap();
        assert_eq!(values(&alone), values(&tuned.forward(&x, finish).unwrap().get(rows - 1).unwrap()));
    }
}

#[test]
fn norms_match_candle() {
    let rng = &mut ChaCha8Rng::seed_from_u64(2);
    for width in [3, 16, 100] {
        let (x, scale, shift) = (random(rng, &[4, width]), random(rng, &[width]), random(rng, &[width]));
        for shift in [None, Some(&shift)] {
            let normed = |backend| Norm::new(&scale, shift, 1e-5, &backend).unwrap().forward(&x).unwrap();
            assert_close(&normed(Backend::Tuned), &normed(PLAIN));
        }
    }
}

#[test]
fn attention_matches_candle_after_a_rejected_draft() {
    let rng = &mut ChaCha8Rng::seed_from_u64(3);
    for (heads, head_width, is_causal) in [(2, 5, true), (3, 16, false), (2, 80, true)] {
        let width = heads * head_width;
        let by_head: Vec<_> = (0..heads).map(|_| values(&random(rng, &[129]))).collect();
        let (old, new, queries) =
            (random(rng, &[27, 2 * width]), random(rng, &[31, 2 * width]), random(rng, &[31, width]));
        let [tuned, plain] = [Backend::Tuned, PLAIN].map(|backend| {
            let bias = Some(PositionBias { by_head: by_head.clone(), reach: 64 });
            let attention = Attention { heads, head_width, scale: 0.5, is_causal, bias, backend };
            let (mut long, mut short) = (KeyValues::default(), KeyValues::default());
            KeyValues::extend(&attention, vec![adding(&mut long, 0, 20), adding(&mut short, 0, 7)], &old).unwrap();
            KeyValues::extend(&attention, vec![adding(&mut long, 9, 30), adding(&mut short, 7, 1)], &new).unwrap();
            let sequences = [
                Queries { count: 30, first_position: 9, memory: &long },
                Queries { count: 1, first_position: 7, memory: &short },
            ];
            let Attended { context, weights } = attention.forward(&queries, &sequences, true).unwrap();
            [context, weights[0].clone(), weights[1].clone(), long.values().unwrap()]
        });
        for (tuned, plain) in tuned.iter().zip(&plain) {
            assert_close(tuned, plain);
        }
    }
}

#[test]
fn candidates_are_ranked_and_normalised() {
    let mut logits = vec![f32::NEG_INFINITY; 700];
    for (token, odds) in [(3, 1f32), (300, 3.0), (600, 3.0), (699, 1.0)] {
        logits[token] = odds.ln();
    }
    for is_tuned in [true, false] {
        let logits = Logits { values: Tensor::from_slice(&logits, (1, 700), &Device::Cpu).unwrap(), is_tuned };
        assert_eq!(logits.best_tokens().unwrap(), [300]);
        let top = logits.top_candidates(6).unwrap().remove(0);
        assert_eq!(top.iter().map(|c| c.token).collect::<Vec<_>>(), [300, 600, 3, 699]);
        assert!((top[0].log_prob.exp() - 0.375).abs() < 1e-6);
        assert!((logits.log_probs_of(&[699]).unwrap()[0].exp() - 0.125).abs() < 1e-6);
    }
}

#[test]
fn a_nan_logit_is_an_error() {
    for (row, is_tuned) in [([1.0, f32::NAN, 2.0], true), ([f32::NAN; 3], false)] {
        let logits = Logits { values: Tensor::new(&[row], &Device::Cpu).unwrap(), is_tuned };
        assert!(logits.best_tokens().unwrap_err().to_string().contains("NaN"));
        assert!(logits.log_probs_of(&[0]).is_err());
    }
}

#[test]
fn a_ragged_batch_too_large_to_pad_as_one_keeps_its_order() {
    let rng = &mut ChaCha8Rng::seed_from_u64(6);
    let lengths: Vec<usize> = (0..300).map(|index| if index == 17 { 400 } else { rng.random_range(1..30) }).collect();
    let total = lengths.iter().sum();
    let (memory, queries) = (random(rng, &[total, 16]), random(rng, &[total, 8]));
    let [tuned, plain] = [Backend::Tuned, PLAIN].map(|backend| {
        let attention = Attention { heads: 2, head_width: 4, scale: 0.5, is_causal: false, bias: None, backend };
        let mut stores = vec![KeyValues::default(); lengths.len()];
        let additions = stores.iter_mut().zip(&lengths).map(|(store, &count)| adding(store, 0, count));
        KeyValues::extend(&attention, additions.collect(), &memory).unwrap();
        KeyValues::compact(stores.iter_mut().skip(100).step_by(7).collect()).unwrap();
        let sequences =
            stores.iter().zip(&lengths).map(|(memory, &count)| Queries { count, first_position: 0, memory });
        attention.forward(&queries, &Vec::from_iter(sequences), true).unwrap()
    });
    assert_close(&tuned.context, &plain.context);
    assert_eq!(plain.weights.len(), lengths.len());
    for (tuned, plain) in tuned.weights.iter().zip(&plain.weights) {
        assert_close(tuned, plain);
    }
}

#[test]
fn skipping_zeros_changes_no_bit() {
    let rng = &mut ChaCha8Rng::seed_from_u64(4);
    for (rows, inputs, outputs, floor) in [(1, 40, 5, 0.8), (120, 700, 150, 0.9), (9, 64, 300, 2.0), (9, 64, 30, -0.5)]
    {
        let layer =
            Linear::new(&random(rng, &[outputs, inputs]), Some(&random(rng, &[outputs])), &Backend::Tuned).unwrap();
        let x = (random(rng, &[rows, inputs]) - floor).unwrap().relu().unwrap();
        let residual = random(rng, &[rows, outputs]);
        let [dense, sparse] =
            [None, Some(Activation::Relu)].map(|from| layer.forward_from(&x, from, Finish::Add(&residual)).unwrap());
        assert_eq!(values(&dense), values(&sparse));
    }
}

#[test]
fn the_screen_chooses_as_the_whole_layer_does() {
    let rng = &mut ChaCha8Rng::seed_from_u64(5);
    let (tokens, width) = (2003, 12);
    // Every token has a twin, to tie with or to differ from by a rounding error.
    let half = random(rng, &[tokens / 2, width]).broadcast_mul(&(random(rng, &[width]) * 9.0).unwrap()).unwrap();
    let twins = (&half + (random(rng, &[tokens / 2, width]) * 2e-7).unwrap()).unwrap();
    let weight = (Tensor::cat(&[half, twins, random(rng, &[1, width])], 0).unwrap() + 3.0).unwrap();
    let mut bias = vec![0.5; tokens];
    bias[7] = f32::NEG_INFINITY;
    let layer = output_layer(&weight, bias);
    let (states, anchors) = (random(rng, &[200, width]), Anchors::default());
    let owners = [Some(&anchors); 200];
    layer.anchor(&states, &layer.logits(&states).unwrap(), &owners).unwrap();
    for (noise, fewest_settled) in [(0.0, 200), (1e-6, 200), (0.05, 150), (0.3, 1), (3.0, 0)] {
        let moved = (&states + (random(rng, &[200, width]) * noise).unwrap()).unwrap();
        let whole = layer.logits(&moved).unwrap().best_tokens().unwrap();
        let screened = layer.screened_best(&moved, &owners).unwrap();
        assert!(screened.iter().flatten().count() >= fewest_settled, "at {noise}");
        assert!(
            screened.iter().zip(whole).all(|(screened, whole)| screened.is_none_or(|token| token == whole)),
            "at {noise}"
        );
    }
}

#[test]
fn the_bf16_screen_chooses_as_the_whole_layer_does() {
    let rng = &mut ChaCha8Rng::seed_from_u64(7);
    let (tokens, width) = (65_539, 64);
    // Every token has a twin that bfloat16 cannot tell from it, or ranks wrongly.
    let half = random(rng, &[tokens / 2, width]);
    let twins = (&half + (random(rng, &[tokens / 2, width]) * 1e-3).unwrap()).unwrap();
    let weight = Tensor::cat(&[half, twins, random(rng, &[1, width])], 0).unwrap();
    let bias: Vec<_> = (0..tokens).map(|token| if token % 5 == 0 { f32::NEG_INFINITY } else { -40.0 }).collect();
    let layer = output_layer(&weight, bias);
    for rows in (1..=3).cycle().take(60) {
        let states = random(rng, &[rows, width]);
        let whole = layer.logits(&states).unwrap();
        let expected = Vec::from_iter(whole.best_tokens().unwrap().into_iter().map(Some));
        assert_eq!(layer.screened_best(&states, &vec![None; rows]).unwrap(), expected);
    }
    let damaged = Tensor::full(f32::NAN, (1, width), &Device::Cpu).unwrap().contiguous().unwrap();
    assert_eq!(layer.screened_best(&damaged, &[None]).unwrap(), [None]);
}

#[test]
fn gelu_with_a_gradient_is_candles() {
    let x = candle_core::Var::from_tensor(&(random(&mut ChaCha8Rng::seed_from_u64(8), &[50]) * 4.0).unwrap()).unwrap();
    assert_close(&Activation::TanhGelu.plain(&x).unwrap(), &x.gelu().unwrap());
}
