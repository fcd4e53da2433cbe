//! Each family of language models against transformers, on tiny models with random weights.

use std::collections::HashMap;
use std::path::Path;

use candle_core::{Device, Tensor};
use headscope::internals::common::control::Uninterrupted;
use headscope::internals::engine::checkpoint::Checkpoint;
use headscope::internals::engine::decode::{Prompt, Setup, ToTranslate, Translator};
use headscope::internals::engine::heads::{HeadKind, HeadMask, LayerId};
use headscope::internals::engine::kernels::Backend;
use headscope::internals::engine::model::{Capture, write_pruned};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::*;

const FAMILIES: [&str; 6] = ["llama", "mistral", "qwen2", "qwen3", "gemma2", "gemma3"];
const PLAIN: Backend = Backend::Plain(Device::Cpu);
const LAST_LAYER: LayerId = LayerId { kind: HeadKind::Decoder, index: 2 };

#[derive(Deserialize)]
struct Fixture {
    shots: Vec<[String; 2]>,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    /// `plain`, `shots` or `chat`.
    prompt: String,
    source: String,
    mask: String,
    source_ids: Vec<u32>,
    target_ids: Vec<u32>,
    text: String,
    /// `token`, `newline` or `cap`.
    ending: String,
    log_probs: Vec<f32>,
    attention_rows: Vec<usize>,
    /// Of the last layer, as heads x `attention_rows` x keys.
    attention: Vec<Vec<Vec<f32>>>,
    given: String,
    given_ids: Vec<u32>,
    given_log_probs: Vec<f32>,
}

fn folder(family: &str) -> String {
    format!("tests/fixtures/tiny-{family}")
}

fn tiny(family: &str, backend: Backend) -> Setup {
    open(&in_repository(&folder(family)), backend)
}

fn cases(family: &str) -> Vec<Case> {
    fixture::<Fixture>(&format!("tiny-{family}")).cases
}

fn score(setup: &Setup, prompt: &[u32], target: &[u32], mask: &HeadMask) -> Vec<f32> {
    setup.model.score(&[ToTranslate::new(prompt, mask).scoring(target)], &Uninterrupted).unwrap().concat()
}

/// How far the log-probabilities of the first case, which has no mask, are from transformers' at most.
fn distance(family: &str, model: &Path) -> f32 {
    let case = cases(family).remove(0);
    let scores = score(&open(model, Backend::Tuned), &case.source_ids, &case.target_ids, HeadMask::NONE);
    scores.iter().zip(case.log_probs).map(|(ours, theirs)| (ours - theirs).abs()).max_by(f32::total_cmp).unwrap()
}

fn edited(family: &str, edit: impl FnOnce(&mut Value)) -> tempfile::TempDir {
    let copy = copy_of(&folder(family));
    let file = copy.path().join("config.json");
    let mut config = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    edit(&mut config);
    std::fs::write(file, config.to_string()).unwrap();
    copy
}

/// A copy whose config has `fields` set, and lacks those that are `missing`.
fn configured(family: &str, fields: &Value, missing: &[&str]) -> tempfile::TempDir {
    edited(family, |config| {
        let config = config.as_object_mut().unwrap();
        config.retain(|name, _| !missing.contains(&name.as_str()));
        config.extend(fields.as_object().unwrap().clone());
    })
}

fn edit_weights(model: &Path, edit: impl FnOnce(&mut HashMap<String, Tensor>)) {
    let file = model.join("model.safetensors");
    let mut weights = candle_core::safetensors::load(&file, &Device::Cpu).unwrap();
    edit(&mut weights);
    candle_core::safetensors::save(&weights, &file).unwrap();
}

fn for_every_family(check: impl Fn(&str) + std::panic::RefUnwindSafe) {
    let fails = |family: &&str| std::panic::catch_unwind(|| check(family)).is_err();
    assert_eq!(Vec::from_iter(FAMILIES.into_iter().filter(fails)), [""; 0]);
}

fn check_passes(family: &str, backend: Backend) {
    let setup = tiny(family, backend);
    for case in cases(family) {
        let (prompt, mask) = (&case.source_ids, mask(&case.mask));
        assert_near(&score(&setup, prompt, &case.target_ids, &mask), &case.log_probs, 1e-3);
        assert_near(&score(&setup, prompt, &case.given_ids, &mask), &case.given_log_probs, 1e-3);
        let recorded = setup.model.record(prompt, &case.target_ids, &mask, Capture::Attention, &Uninterrupted).unwrap();
        let weights = setup.model.network.attention(&recorded, LAST_LAYER).unwrap().to_vec3::<f32>().unwrap();
        for (head, rows) in case.attention.iter().enumerate() {
            for (&query, expected) in case.attention_rows.iter().zip(rows) {
                assert_near(&weights[query][head], expected, 1e-3);
            }
        }
    }
}

fn check_translations(family: &str, backend: Backend) {
    let Fixture { shots, cases } = fixture(&format!("tiny-{family}"));
    let setup = tiny(family, backend);
    for case in cases {
        let shots = if case.prompt == "shots" { shots.clone() } else { Vec::new() };
        let setup = setup.with_prompt(Prompt { shots, is_chat: case.prompt == "chat", ..Prompt::default() }).unwrap();
        let traced = trace(&setup, &case.source, &mask(&case.mask));
        assert_eq!(traced.source.ids(), case.source_ids);
        assert_eq!((&traced.target.ids(), &traced.target.text), (&case.target_ids, &case.text));
        assert_eq!(setup.model.is_capped(&case.target_ids), case.ending == "cap");
        assert_near(&traced.log_probs, &case.log_probs, 1e-3);
        assert_eq!(setup.target(&case.source, &case.given).unwrap().ids(), case.given_ids);
    }
}

#[test]
fn every_family_is_prompted_and_translates_as_transformers_does() {
    for_every_family(|family| check_translations(family, Backend::Tuned));
}

#[test]
fn every_family_scores_and_attends_as_transformers_does() {
    for_every_family(|family| check_passes(family, Backend::Tuned));
}

#[test]
fn the_kernels_that_gpus_run_equal_transformers_in_every_family() {
    for_every_family(|family| check_translations(family, PLAIN));
    for_every_family(|family| check_passes(family, PLAIN));
}

#[test]
fn batches_drafts_bases_and_threads_change_no_bit_in_any_family() {
    for_every_family(|family| {
        let cases = cases(family);
        let masks = Vec::from_iter(cases.iter().map(|case| mask(&case.mask)));
        let plain =
            Vec::from_iter(cases.iter().zip(&masks).map(|(case, mask)| ToTranslate::new(&case.source_ids, mask)));
        let setup = tiny(family, Backend::Tuned);
        let outputs = Vec::from_iter(plain.iter().map(|&alone| setup.translate_one(alone, &Uninterrupted).unwrap()));
        let record = |(request, output): (&ToTranslate<'_>, &Vec<u32>)| {
            let other_mask = mask("dec.1.3");
            setup.model.record(request.source.tokens, output, &other_mask, Capture::States, &Uninterrupted).unwrap()
        };
        let bases = Vec::from_iter(plain.iter().zip(&outputs).map(record));
        let scores = Vec::from_iter(
            bases.iter().zip(&masks).map(|(base, mask)| score(&setup, &base.source, &base.target, mask)),
        );
        let resumed = Vec::from_iter(bases.iter().zip(&masks).map(|(base, mask)| ToTranslate::varying(base, mask)));
        let misled = Vec::from_iter(resumed.iter().map(|request| request.with_draft(&outputs[0])));
        for (threads, requests) in [(3, &plain), (1, &resumed), (2, &misled)] {
            let setup = tiny(family, Backend::Tuned);
            let given = Vec::from_iter(requests.iter().zip(&outputs).map(|(request, output)| request.scoring(output)));
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
                assert_eq!(setup.translate(requests, &Uninterrupted).unwrap(), outputs);
                assert_eq!(setup.model.score(&given, &Uninterrupted).unwrap(), scores);
            });
        }
    });
}

#[test]
fn a_zeroed_export_scores_as_the_mask_does_and_heads_cannot_be_removed() {
    for_every_family(|family| {
        let (setup, case, out) = (tiny(family, Backend::Tuned), cases(family).remove(1), tempfile::tempdir().unwrap());
        let heads = mask(&case.mask);
        let write = |removes| write_pruned(&setup.model.checkpoint, setup.model.layout(), &heads, removes, out.path());
        assert!(write(true).unwrap_err().to_string().contains("removed"));
        write(false).unwrap();
        let scores = score(&open(out.path(), Backend::Tuned), &case.source_ids, &case.target_ids, HeadMask::NONE);
        assert_near(&scores, &case.log_probs, 1e-3);
    });
}

/// Otherwise the fixtures could not tell whether it is implemented.
#[test]
fn every_mechanism_moves_the_result() {
    for (family, switched_off) in [
        ("llama", json!({"rope_scaling": null})),
        ("mistral", json!({"sliding_window": null})),
        (
            "qwen2",
            json!({"rope_scaling": {"type": "yarn", "factor": 4, "original_max_position_embeddings": 512, "attention_factor": 1}}),
        ),
        (
            "qwen2",
            json!({"rope_scaling": {"type": "yarn", "factor": 4, "original_max_position_embeddings": 512, "truncate": false}}),
        ),
        ("qwen2", json!({"use_sliding_window": false})),
        ("gemma2", json!({"attn_logit_softcapping": null})),
        ("gemma2", json!({"final_logit_softcapping": null})),
        ("gemma2", json!({"query_pre_attn_scalar": 8})),
        ("gemma3", json!({"rope_scaling": null})),
        ("gemma3", json!({"rope_local_base_freq": 1000})),
        ("gemma3", json!({"sliding_window": 7})),
    ] {
        assert!(distance(family, configured(family, &switched_off, &[]).path()) > 2e-3, "{family}: {switched_off}");
    }
}

#[test]
fn the_other_spelling_and_the_defaults_give_the_same_model() {
    let (full, sliding) = ("full_attention", "sliding_attention");
    let by_layer = json!({full: {"rope_type": "linear", "factor": 8, "rope_theta": 1000}, sliding: {"rope_theta": 50}});
    let yarn = json!({"type": "yarn", "rope_theta": 100, "factor": null, "original_max_position_embeddings": 512});
    for (family, fields, missing) in [
        ("llama", json!({"head_dim": null, "partial_rotary_factor": 1.0}), "hidden_act attention_bias mlp_bias"),
        ("mistral", json!({}), "rope_parameters rms_norm_eps tie_word_embeddings"),
        (
            "qwen2",
            json!({"rope_parameters": yarn, "layer_types": [full, full, sliding]}),
            "rope_scaling rope_theta max_window_layers",
        ),
        ("qwen3", json!({"sliding_window": 4}), "rope_parameters layer_types use_sliding_window"),
        ("gemma2", json!({}), "rope_parameters layer_types hidden_activation tie_word_embeddings"),
        (
            "gemma3",
            json!({"rope_parameters": by_layer, "layer_types": [sliding, full, sliding]}),
            "rope_scaling rope_theta rope_local_base_freq sliding_window_pattern",
        ),
    ] {
        let copy = configured(family, &fields, &Vec::from_iter(missing.split(' ')));
        assert!(distance(family, copy.path()) < 1e-3, "{family}");
    }
}

#[test]
fn the_text_part_of_a_multimodal_gemma_opens() {
    let copy = edited("gemma3", |config| *config = json!({"model_type": "gemma3", "text_config": config.take()}));
    edit_weights(copy.path(), |weights| {
        let any = weights["model.norm.weight"].clone();
        *weights = weights.drain().map(|(name, tensor)| (format!("language_model.{name}"), tensor)).collect();
        weights.insert("vision_tower.vision_model.post_layernorm.weight".to_owned(), any.clone());
        weights.insert("multi_modal_projector.mm_soft_emb_norm.weight".to_owned(), any);
    });
    assert!(distance("gemma3", copy.path()) < 1e-3);
}

#[test]
fn what_is_not_implemented_is_refused_by_name() {
    for (family, fields, named) in [
        ("llama", json!({"model_type": "phi3"}), "phi3"),
        ("llama", json!({"rope_scaling": {"type": "dynamic", "factor": 2}}), "dynamic"),
        ("llama", json!({"rope_scaling": {"rope_type": "longrope"}}), "longrope"),
        ("llama", json!({"rope_scaling": {"rope_type": "llama3", "factor": 2}}), "low_freq_factor"),
        ("llama", json!({"rope_interleaved": true}), "rope_interleaved"),
        ("llama", json!({"partial_rotary_factor": 0.5}), "partial_rotary_factor"),
        ("llama", json!({"hidden_act": "relu2"}), "hidden_act"),
        ("llama", json!({"sliding_window": 4}), "sliding_window"),
        ("llama", json!({"num_key_value_heads": 3}), "num_key_value_heads"),
        ("llama", json!({"num_attention_heads": 0}), "num_attention_heads"),
        ("llama", json!({"num_hidden_layers": 2}), "model.layers.2."),
        ("llama", json!({"num_hidden_layers": 4_000_000_000u32}), "layers"),
        ("llama", json!({"head_dim": 4_000_000_000u32}), "q_proj"),
        ("llama", json!({"tie_word_embeddings": false}), "lm_head"),
        ("llama", json!({"quantization_config": {"quant_method": "awq"}}), "quantization_config"),
        ("llama", json!({"headscope_pruning": {"removed_heads": mask("dec.0.0")}}), "removed_heads"),
        ("mistral", json!({"layer_types": ["full_attention", "sliding_attention", "full_attention"]}), "layer_types"),
        ("mistral", json!({"sliding_window": 0}), "sliding_window"),
        ("qwen2", json!({"rope_scaling": {"type": "default", "mrope_section": [1, 1, 1]}}), "mrope_section"),
        ("qwen2", json!({"is_causal": false}), "is_causal"),
        ("qwen3", json!({"layer_types": ["full_attention", "linear_attention", "full_attention"]}), "linear_attention"),
        ("qwen3", json!({"attention_bias": false}), "_proj.bias"),
        ("gemma2", json!({"sliding_window": null}), "sliding_window"),
        ("gemma3", json!({"use_bidirectional_attention": true}), "use_bidirectional_attention"),
        ("gemma3", json!({"attn_logit_softcapping": 50}), "attn_logit_softcapping"),
    ] {
        let copy = configured(family, &fields, &[]);
        let opened = Translator::open_on(&Checkpoint::folder(copy.path()), Backend::Tuned);
        let error = opened.err().map(|error| format!("{error:#}")).unwrap_or_default();
        assert!(error.contains(named), "{fields} gives \"{error}\"");
    }
}
