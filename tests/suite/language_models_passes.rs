//! A language model's shortcuts change no bit, and its gradients are those of finite differences.

use candle_core::{Device, Tensor};
use headscope::internals::common::control::Uninterrupted;
use headscope::internals::engine::decode::{Setup, ToTranslate};
use headscope::internals::engine::heads::{Edit, HeadKind};
use headscope::internals::engine::kernels::Backend;
use headscope::internals::engine::model::Capture;
use headscope::internals::engine::text::TokenId;

use crate::support::*;

const MASKS: [&str; 5] = ["", "dec.0.1", "dec.1.2", "dec.2.0", "dec.0.3,dec.2.1"];
const TARGET: [TokenId; 6] = [41, 17, 58, 23, 17, 36];

/// Newly opened, so that it remembers no prompt.
fn tiny(family: &str) -> Setup {
    open(&in_repository(&format!("tests/fixtures/tiny-{family}")), Backend::Tuned)
}

/// Most share a long start. One is the start of another, one shares nothing, and one has a single token.
fn prompts() -> Vec<Vec<TokenId>> {
    let after_shared = |own: &[TokenId]| (10..31).chain(own.iter().copied()).collect();
    let sharing = [&[50, 51, 52, 9][..], &[50, 51], &[60, 44, 45, 46, 47, 9], &[50, 33, 9]].map(after_shared);
    sharing.into_iter().chain([vec![55, 12, 9], vec![10]]).collect()
}

fn translate(setup: &Setup, requests: &[ToTranslate<'_>]) -> Vec<Vec<TokenId>> {
    setup.translate(requests, &Uninterrupted).unwrap()
}

fn score(setup: &Setup, requests: &[ToTranslate<'_>], target: &[TokenId]) -> Vec<Vec<f32>> {
    setup.model.score(&Vec::from_iter(requests.iter().map(|request| request.scoring(target))), &Uninterrupted).unwrap()
}

#[test]
fn batches_shared_starts_bases_and_drafts_change_no_bit() {
    let (prompts, masks) = (prompts(), MASKS.map(mask));
    for (family, beam, count) in [("llama", 1, 6), ("gemma3", 1, 4), ("qwen3", 2, 2)] {
        let opened = || Setup { beam, ..tiny(family) };
        let cases = (0..count).flat_map(|prompt| masks.iter().map(move |mask| (prompt, mask)));
        let plain = Vec::from_iter(cases.clone().map(|(prompt, mask)| ToTranslate::new(&prompts[prompt], mask)));
        let outputs = Vec::from_iter(plain.iter().flat_map(|&request| translate(&opened(), &[request])));
        let scores = Vec::from_iter(plain.iter().flat_map(|&request| score(&opened(), &[request], &TARGET)));

        let setup = opened();
        let record = |prompt: usize, target| {
            setup.model.record(&prompts[prompt], target, &masks[0], Capture::States, &Uninterrupted).unwrap()
        };
        // Each search is given a base with its own target, and a base with another.
        let translated = Vec::from_iter((0..count).map(|prompt| record(prompt, &outputs[prompt * masks.len()][..])));
        let scored = Vec::from_iter((0..count).map(|prompt| record(prompt, &TARGET[..])));
        let [from_translated, from_scored] = [&translated, &scored].map(|bases| {
            Vec::from_iter(cases.clone().map(|(prompt, mask)| ToTranslate::varying(&bases[prompt], mask)))
        });
        let astray =
            Vec::from_iter(from_scored.iter().zip(&outputs).map(|(request, output)| request.with_draft(output)));
        for requests in [&plain, &from_translated, &from_scored, &astray] {
            assert_eq!(translate(&setup, requests), outputs, "{family}");
            assert_eq!(score(&setup, requests, &TARGET), scores, "{family}");
            // One after another, each finds what those before it left.
            for (request, expected) in requests.iter().zip(&scores).step_by(masks.len()) {
                assert_eq!(&score(&setup, &[*request], &TARGET)[0], expected, "{family}");
            }
        }
    }
}

#[test]
fn watching_gives_each_steps_weights_on_the_prompt() {
    let (setup, prompts, mask) = (tiny("mistral"), prompts(), mask("dec.0.1"));
    let network = &setup.model.network;
    let requests = Vec::from_iter(prompts.iter().map(|prompt| ToTranslate::new(prompt, &mask)));
    let read = |_, output: &[TokenId], weights: &[f32]| (output.to_vec(), weights.to_vec());
    for (prompt, (output, watched)) in prompts.iter().zip(setup.watch(&requests, false, &Uninterrupted, read).unwrap())
    {
        let recording = setup.model.record(prompt, &output, &mask, Capture::Attention, &Uninterrupted).unwrap();
        let layers = network.layout().layers_of(HeadKind::Decoder);
        let squares = Vec::from_iter(layers.map(|layer| network.attention(&recording, layer).unwrap()));
        let (heads, side) = (network.layout().decoder_heads, prompt.len() + output.len() - 1);
        assert_eq!(squares[0].dims(), [side, heads, side]);
        let rows = Tensor::cat(&squares, 1).unwrap().to_vec3::<f32>().unwrap();
        let expected = rows[prompt.len() - 1..].iter().flatten().flat_map(|row| &row[..prompt.len()]);
        assert_eq!(watched, Vec::from_iter(expected.copied()));
        assert_eq!(network.cross_attention(&recording, false).unwrap(), watched);
        assert_eq!(network.cross_attention(&recording, true).unwrap().len(), watched.len());
    }
}

#[test]
fn estimated_effects_equal_finite_differences() {
    let (prompt, tokens) = (&prompts()[0], 2..5);
    let tuned = ["llama", "mistral", "qwen2", "qwen3", "gemma2", "gemma3", "t5"].map(|family| (family, Backend::Tuned));
    let plain = ["llama", "gemma2", "gemma3"].map(|family| (family, Backend::Plain(Device::Cpu)));
    for (family, backend) in tuned.into_iter().chain(plain) {
        let setup = open(&in_repository(&format!("tests/fixtures/tiny-{family}")), backend);
        let network = &setup.model.network;
        let heads = Vec::from_iter(network.layout().heads());
        // With that head halved, T5's ReLUs bend within the step, and differences say little.
        let mask = mask(&format!("{},{}={}", heads[1], heads[2], if family == "t5" { 1.0 } else { 0.5 }));
        let factor = |head| mask.get(head).map_or(1.0, Edit::factor);
        let log_prob = |head, step: f32| {
            let moved = mask.with([head], &Edit::scale(factor(head) + step).unwrap());
            score(&setup, &[ToTranslate::new(prompt, &moved)], &TARGET)[0][tokens.clone()].iter().sum::<f32>()
        };
        let effects =
            network.gate_effects(prompt, &TARGET, &mask, tokens.clone(), &Edit::Zero, &Uninterrupted).unwrap();
        for (&head, effect) in heads.iter().zip(effects) {
            let way = if mask.contains(head) { 1.0 - factor(head) } else { -1.0 };
            let expected = way * (log_prob(head, 0.01) - log_prob(head, -0.01)) / 0.02;
            let is_near = (effect - expected).abs() < 0.003 + 0.02 * expected.abs();
            assert!(is_near, "{family} on {}: {head} has {effect}, not {expected}", setup.model.backend.name());
        }
    }
}
