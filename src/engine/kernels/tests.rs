//! The tuned kernels against candle's, and against themselves in other batches.

use candle_core::{DType, Device, Tensor, Var};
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
    OutputLayer::new(Linear::new(weight, Some(&bias), &Backend::Tuned).unwrap().into(), None)
}

fn screened_best(layer: &OutputLayer, states: &Tensor, anchors: &[Option<&Anchors>]) -> Vec<Option<u32>> {
    layer.screened_best(states, anchors, &|| Ok(())).unwrap()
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
    let of_language_model = (6, 2, 20, true, Some(11), Some(0.7));
    let others = [(2, 2, 5, true, None, None), (3, 3, 16, false, None, None), (2, 2, 80, true, None, None)];
    for (heads, key_heads, head_width, is_causal, window, score_cap) in others.into_iter().chain([of_language_model]) {
        let (width, key_width) = (heads * head_width, key_heads * head_width);
        let by_head: Vec<_> = (0..heads).map(|_| values(&random(rng, &[129]))).collect();
        let (old, new, queries) =
            (random(rng, &[27, 2 * key_width]), random(rng, &[31, 2 * key_width]), random(rng, &[31, width]));
        let [tuned, plain] = [Backend::Tuned, PLAIN].map(|backend| {
            let bias = Some(PositionBias { by_head: by_head.clone(), reach: 64 });
            let attention = Attention {
                key_heads,
                is_causal,
                window,
                score_cap,
                bias,
                ..Attention::new(heads, head_width, 0.5, &backend)
            };
            let (mut long, mut short) = (KeyValues::default(), KeyValues::default());
            KeyValues::extend(&attention, vec![adding(&mut long, 0, 20), adding(&mut short, 0, 7)], &old).unwrap();
            KeyValues::extend(&attention, vec![adding(&mut long, 9, 30), adding(&mut short, 7, 1)], &new).unwrap();
            let sequences = [
                Queries { count: 30, first_position: 9, memory: &long, unread_heads: &[] },
                Queries { count: 1, first_position: 7, memory: &short, unread_heads: &[] },
            ];
            let Attended { context, weights } = attention.forward(&queries, &sequences, true).unwrap();
            [context, weights[0].clone(), weights[1].clone(), long.values(&attention).unwrap()]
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
    let with_nan_at = |place| Vec::from_iter((0..70).map(|token| if token == place { f32::NAN } else { token as f32 }));
    let rows = (0..70).map(|place| (with_nan_at(place), true)).chain([(vec![f32::NAN; 70], false)]);
    for (row, is_tuned) in rows {
        let logits = Logits { values: Tensor::from_vec(row, (1, 70), &Device::Cpu).unwrap(), is_tuned };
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
        let attention = Attention::new(2, 4, 0.5, &backend);
        let mut stores = vec![KeyValues::default(); lengths.len()];
        let additions = stores.iter_mut().zip(&lengths).map(|(store, &count)| adding(store, 0, count));
        KeyValues::extend(&attention, additions.collect(), &memory).unwrap();
        KeyValues::compact(stores.iter_mut().skip(100).step_by(7).collect()).unwrap();
        let sequences = stores.iter().zip(&lengths).map(|(memory, &count)| Queries {
            count,
            first_position: 0,
            memory,
            unread_heads: &[],
        });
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
        let screened = screened_best(&layer, &moved, &owners);
        assert!(screened.iter().flatten().count() >= fewest_settled, "at {noise}");
        assert!(
            screened.iter().zip(whole).all(|(screened, whole)| screened.is_none_or(|token| token == whole)),
            "at {noise}"
        );
    }
}

#[test]
fn the_byte_screen_chooses_as_the_whole_layer_does_and_leaves_anchors() {
    let rng = &mut ChaCha8Rng::seed_from_u64(7);
    let (tokens, width) = (65_539, 64);
    // Every token has a twin that bytes cannot tell from it, or rank wrongly. A few weights are far above the rest.
    let outliers = (random(rng, &[tokens / 2, width]).powf(99.0).unwrap() * 3.0).unwrap();
    let half = (random(rng, &[tokens / 2, width]) + outliers).unwrap();
    let twins = (&half + (random(rng, &[tokens / 2, width]) * 1e-3).unwrap()).unwrap();
    let weight = Tensor::cat(&[half, twins, random(rng, &[1, width])], 0).unwrap();
    let bias = (0..tokens).map(|token| if token % 5 == 0 { f32::NEG_INFINITY } else { -40.0 });
    let bias = Tensor::from_iter(bias, &Device::Cpu).unwrap();
    for precision in [Precision::F32, Precision::F16, Precision::Bf16] {
        let layer = OutputLayer::new(kept_in(precision, &weight, Some(&bias)).0.into(), None);
        for rows in [1, 2, 3, 7, 101] {
            let (states, anchors) = (random(rng, &[rows, width]), Anchors::default());
            let is_screened = cfg!(target_arch = "x86_64") || (rows <= 3 && precision == Precision::F32);
            // The first round leaves its bounds as anchors for the others.
            for noise in [0.0, 1e-3, 0.1] {
                let moved = (&states + (random(rng, &[rows, width]) * noise).unwrap()).unwrap();
                let whole = layer.logits(&moved).unwrap().best_tokens().unwrap();
                let expected = Vec::from_iter(whole.into_iter().map(|token| is_screened.then_some(token)));
                assert_eq!(screened_best(&layer, &moved, &vec![Some(&anchors); rows]), expected);
            }
        }
        let damaged = Tensor::full(f32::NAN, (1, width), &Device::Cpu).unwrap().contiguous().unwrap();
        assert_eq!(screened_best(&layer, &damaged, &[None]), [None]);
    }
}

#[test]
fn the_anchors_try_harder_once_memory_has_refused_the_byte_screen() {
    let (tokens, width) = (65_536, 64);
    // One group in 16 has a token that ties for the best, which is too many if the byte screen is to follow.
    let bias = Vec::from_iter((0..tokens).map(|token| if token % 256 == 5 { 1.0 } else { 0.0 }));
    let weight = Tensor::zeros((tokens, width), DType::F32, &Device::Cpu).unwrap();
    let layer = output_layer(&weight, bias).within_memory(|_| false);
    let (state, anchors) = (random(&mut ChaCha8Rng::seed_from_u64(8), &[1, width]), Anchors::default());
    layer.anchor(&state, &layer.logits(&state).unwrap(), &[Some(&anchors)]).unwrap();
    assert_eq!(screened_best(&layer, &state, &[None]), [None], "there is no room for the byte screen");
    assert_eq!(screened_best(&layer, &state, &[Some(&anchors)]), [Some(5)]);
}

#[test]
fn gelu_with_a_gradient_is_candles() {
    let x = Var::from_tensor(&(random(&mut ChaCha8Rng::seed_from_u64(8), &[50]) * 4.0).unwrap()).unwrap();
    assert_close(&Activation::TanhGelu.plain(&x).unwrap(), &x.gelu().unwrap());
}

/// A layer that keeps `weight` in `precision`, and those rounded weights in float32.
fn kept_in(precision: Precision, weight: &Tensor, bias: Option<&Tensor>) -> (Linear, Tensor) {
    let dtype = match precision {
        Precision::F32 => DType::F32,
        Precision::F16 => DType::F16,
        Precision::Bf16 => DType::BF16,
    };
    let stored = weight.to_dtype(dtype).unwrap();
    let read =
        |rows: std::ops::Range<usize>, mut bytes: &mut [u8]| Ok(rows_of(&stored, &rows)?.write_bytes(&mut bytes)?);
    let layer = Linear::read(precision, weight.dims2().unwrap().into(), &read, bias).unwrap();
    (layer, stored.to_dtype(DType::F32).unwrap())
}

#[test]
fn weights_kept_in_16_bits_change_no_bit() {
    let rng = &mut ChaCha8Rng::seed_from_u64(9);
    for (rows, inputs, outputs) in [(1, 1, 1), (2, 7, 17), (1, 1100, 330), (13, 601, 70), (100, 600, 49)] {
        // The higher powers are subnormal in float16.
        let weight = random(rng, &[outputs, inputs]).powf(5.0).unwrap();
        let (bias, dense) = (random(rng, &[outputs]), random(rng, &[rows, inputs]));
        let sparse = (&dense - 0.8).unwrap().relu().unwrap();
        for precision in [Precision::F32, Precision::F16, Precision::Bf16] {
            let (kept, widened) = kept_in(precision, &weight, Some(&bias));
            let wide = Linear::new(&widened, Some(&bias), &Backend::Tuned).unwrap();
            for (x, from) in [(&dense, None), (&sparse, Some(Activation::Relu))] {
                let ours = kept.forward_from(x, from, Finish::Nothing).unwrap();
                assert_eq!(values(&ours), values(&wide.forward(x, Finish::Nothing).unwrap()));
            }
            assert_eq!(values(&kept.rows(&Vec::from_iter(0..outputs as u32)).unwrap()), values(&widened));
        }
    }
}

#[test]
fn a_packed_layer_passes_candles_gradient_to_its_input() {
    let rng = &mut ChaCha8Rng::seed_from_u64(10);
    for (rows, inputs, outputs) in [(1, 3, 5), (17, 250, 140), (70, 33, 300)] {
        let [x, residual] = [inputs, outputs].map(|width| Var::from_tensor(&random(rng, &[rows, width])).unwrap());
        let slopes = random(rng, &[rows, outputs]);
        for precision in [Precision::F32, Precision::F16, Precision::Bf16] {
            let (tuned, widened) = kept_in(precision, &random(rng, &[outputs, inputs]), None);
            let plain = Linear::new(&widened, None, &PLAIN).unwrap();
            let gradient = |layer: &Linear, input: &Tensor, of: &Var| {
                let y = layer.forward(input, Finish::Add(&residual)).unwrap();
                (y * &slopes).unwrap().sum_all().unwrap().backward().unwrap().remove(of).unwrap()
            };
            assert_close(&gradient(&tuned, &x, &x), &gradient(&plain, &x, &x));
            assert_close(&gradient(&tuned, &x.detach(), &residual), &slopes);
        }
    }
}

#[test]
fn capped_logits_match_candle_and_the_screens_choose_among_their_ties() {
    let rng = &mut ChaCha8Rng::seed_from_u64(11);
    let weight = random(rng, &[65_539, 64]);
    // The largest logits are near 11, so the smaller caps make many of them equal.
    for (cap, precision) in
        [(30.0, Precision::Bf16), (30.0, Precision::F32), (1.5, Precision::F16), (0.5, Precision::F32)]
    {
        let (tuned, widened) = kept_in(precision, &weight, None);
        let layer = OutputLayer::new(tuned.into(), Some(cap));
        let plain = OutputLayer::new(Linear::new(&widened, None, &PLAIN).unwrap().into(), Some(cap));
        let (states, anchors) = (random(rng, &[3, 64]), Anchors::default());
        let logits = layer.logits(&states).unwrap();
        assert_close(&logits.values, &plain.logits(&states).unwrap().values);
        assert!(values(&logits.values).iter().all(|logit| logit.abs() <= cap));
        layer.anchor(&states, &logits, &[Some(&anchors); 3]).unwrap();
        for (noise, anchors) in [(0.0, Some(&anchors)), (0.02, Some(&anchors)), (1.0, None)] {
            let moved = (&states + (random(rng, &[3, 64]) * noise).unwrap()).unwrap();
            let whole = layer.logits(&moved).unwrap().best_tokens().unwrap();
            let screened = screened_best(&layer, &moved, &[anchors; 3]);
            assert!(cap < 30.0 || anchors.is_none() || screened.iter().all(Option::is_some));
            assert!(screened.iter().zip(whole).all(|(screened, whole)| screened.is_none_or(|token| token == whole)));
        }
    }
}
