//! Models as users bring them: fine-tuned, extended, adapted, or converted with a fault.

use std::collections::HashMap;
use std::path::Path;

use candle_core::{DType, Device, Tensor};
use headscope::internals::engine::checkpoint::{Checkpoint, Weights};
use headscope::internals::engine::decode::{Setup, Translator};
use headscope::internals::engine::heads::HeadMask;
use headscope::internals::engine::kernels::Backend;
use headscope::internals::engine::model::write_pruned;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::commands::run_in;
use crate::parity::check;
use crate::support::*;

const SHARED: &str = "model.shared.weight";
const INPUTS: [&str; 2] = ["model.encoder.embed_tokens.weight", "model.decoder.embed_tokens.weight"];
const OUTPUT: &str = "lm_head.weight";
const LORA: &str = "tests/fixtures/brought/lora/checkpoint-500";

fn try_open(folder: &Path) -> Result<Setup, String> {
    let found = offline_library().find(folder.to_str().unwrap(), &|_| Ok(()));
    let model = found.and_then(|found| Translator::open_on(&found, Backend::Tuned));
    model.map(Setup::new).map_err(|error| format!("{error:#}"))
}

#[track_caller]
fn assert_refused(folder: &Path, cause: &str) {
    let error = try_open(folder).err().unwrap_or_else(|| panic!("it opened, in spite of {cause}"));
    assert!(error.contains(cause), "\"{error}\" does not say \"{cause}\"");
}

fn edit_json(path: &Path, fields: Value) {
    let mut all: Value = std::fs::read(path).map_or(json!({}), |bytes| serde_json::from_slice(&bytes).unwrap());
    all.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    std::fs::write(path, all.to_string()).unwrap();
}

fn edit_tensors(path: &Path, edit: impl FnOnce(&mut HashMap<String, Tensor>)) {
    let mut tensors = candle_core::safetensors::load(path, &Device::Cpu).unwrap();
    edit(&mut tensors);
    candle_core::safetensors::save(&tensors, path).unwrap();
}

/// The bundled model, with its table under the names `trained` and a random start under `untrained`.
fn zh_en_with_tables(trained: &[&str], untrained: &str) -> tempfile::TempDir {
    let copy = copy_of("models/zh-en");
    edit_tensors(&copy.path().join("model.safetensors"), |tensors| {
        let table = tensors.remove(SHARED).unwrap();
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let draws = (0..table.elem_count()).map(|_| random.random_range(-0.03f32..0.03));
        let noise = Tensor::from_iter(draws, &Device::Cpu).unwrap().reshape(table.shape()).unwrap();
        tensors.extend(trained.iter().map(|&name| (name.to_owned(), table.clone())));
        tensors.insert(untrained.to_owned(), noise.to_dtype(DType::F16).unwrap());
    });
    copy
}

fn tables_in(folder: &Path) -> Vec<String> {
    let names = candle_core::safetensors::load(folder.join("model.safetensors"), &Device::Cpu).unwrap().into_keys();
    names.filter(|name| [SHARED, INPUTS[0], INPUTS[1], OUTPUT].contains(&name.as_str())).collect()
}

/// Each must also survive an export, which writes its weights again.
fn check_with_export(name: &str, folder: &Path) {
    let setup = try_open(folder).unwrap();
    check(setup.clone(), &format!("brought/{name}"), 1);
    let (heads, out) = (mask("enc.0.1"), tempfile::tempdir().unwrap());
    write_pruned(&setup.model.checkpoint, setup.model.layout(), &heads, false, out.path()).unwrap();
    let exported = try_open(out.path()).unwrap();
    let text = "der Impfstoff";
    assert_eq!(trace(&exported, text, HeadMask::NONE).log_probs, trace(&setup, text, &heads).log_probs);
}

#[test]
fn tuned_tables_added_tokens_own_tokenizers_and_adapters_equal_transformers() {
    let folders = [
        "apart-t5",
        "apart-bart",
        "added-marian",
        "added-byt5",
        "added-t5",
        "added-older",
        "bart-metaspace",
        "bart-unframed",
        "t5-bytelevel",
        "slow-nllb",
        "madlad",
        "lora/checkpoint-500",
        "dora/checkpoint-500",
        "lora-and-modules/checkpoint-500",
    ];
    let fails = |folder: &&str| {
        let path = in_repository("tests/fixtures/brought").join(folder);
        std::panic::catch_unwind(|| check_with_export(folder.split('/').next().unwrap(), &path)).is_err()
    };
    assert_eq!(folders.into_iter().filter(fails).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_table_that_was_never_trained_gives_way_and_is_named() {
    for (trained, untrained) in [
        (vec![SHARED], OUTPUT),
        (vec![SHARED, INPUTS[0], INPUTS[1]], OUTPUT),
        (vec![INPUTS[0], INPUTS[1], OUTPUT], SHARED),
        (vec![SHARED], INPUTS[0]),
    ] {
        let copy = zh_en_with_tables(&trained, untrained);
        let setup = try_open(copy.path()).unwrap();
        check(setup.clone(), "zh-en", 9);
        let is_named = setup.model.notes.iter().any(|note| note.contains(&format!("{untrained} was never trained")));
        assert_eq!(is_named, untrained != SHARED, "{:?}", setup.model.notes);
    }
    let apart = try_open(&in_repository("tests/fixtures/brought/apart-bart")).unwrap();
    assert!(apart.model.notes[0].contains("each part uses its own"));
    assert!(ZH_EN.model.notes.is_empty());
}

#[test]
fn neither_an_export_nor_training_carries_an_untrained_table() {
    let (stale, out) = (zh_en_with_tables(&[SHARED], OUTPUT), tempfile::tempdir().unwrap());
    let run = |command: &str| run_in(out.path(), &format!("{command} --model {}", stale.path().display()), "").unwrap();
    run("export-model --mask enc.0.0 --limit 1 --out exported");
    std::fs::write(
        out.path().join("pairs.tsv"),
        (0..60).map(|row| format!("{row} 本书\t{row} books\n")).collect::<String>(),
    )
    .unwrap();
    run("train --corpus pairs.tsv --steps 1 --batch-tokens 100 --out trained");
    assert_eq!(tables_in(&out.path().join("exported")), [SHARED]);
    assert_eq!(tables_in(&out.path().join("trained")), [SHARED]);
}

#[test]
fn small100_takes_the_target_tag_on_the_source_alone() {
    let by_class = copy_of("tests/fixtures/families/m2m100");
    edit_json(&by_class.path().join("tokenizer_config.json"), json!({"tokenizer_class": "SMALL100Tokenizer"}));
    let by_its_code = copy_of("tests/fixtures/families/m2m100");
    std::fs::write(by_its_code.path().join("tokenization_small100.py"), "").unwrap();
    let case = fixture::<Value>("brought/small100")["cases"][0].take();
    for copy in [by_class, by_its_code] {
        check(try_open(copy.path()).unwrap(), "brought/small100", 1);
        assert_eq!(source_ids(copy.path(), "de", &case), case["source_ids"]);
    }
}

fn source_ids(model: &Path, target: &str, case: &Value) -> Value {
    let command = format!("tokenize --corpus - --target-lang {target} --model {}", model.display());
    let printed = run_in(tempfile::tempdir().unwrap().path(), &command, case["source"].as_str().unwrap()).unwrap();
    serde_json::from_str::<Value>(&printed).unwrap()["source"]["ids"].take()
}

#[test]
fn a_target_language_finds_an_added_tag_and_madlads() {
    for (name, target) in [("added-marian", "Swahili"), ("madlad", "de")] {
        let case = fixture::<Value>(&format!("brought/{name}"))["cases"][0].take();
        assert_eq!(source_ids(&in_repository("tests/fixtures/brought").join(name), target, &case), case["source_ids"]);
    }
}

#[test]
fn what_is_not_implemented_is_refused_by_name() {
    for (file, field, value) in [
        ("config.json", "quantization_config", json!({"load_in_8bit": true})),
        ("config.json", "auto_map", json!({"AutoModelForSeq2SeqLM": "modeling.Mine"})),
        ("config.json", "pruned_heads", json!({"0": [1]})),
        ("config.json", "normalize_before", json!(true)),
        ("config.json", "tie_word_embeddings", json!(false)),
        ("generation_config.json", "eos_token_id", json!([2, 5])),
        ("tokenizer_config.json", "tokenizer_class", json!("BertTokenizer")),
        ("tokenizer_config.json", "do_lower_case", json!(true)),
        ("tokenizer_config.json", "split_special_tokens", json!(true)),
        ("tokenizer_config.json", "sp_model_kwargs", json!({"enable_sampling": true})),
    ] {
        let copy = copy_of("tests/fixtures/families/bart");
        edit_json(&copy.path().join(file), json!({field: value}));
        assert_refused(copy.path(), field);
    }
    let copy = copy_of("tests/fixtures/brought/bart-metaspace");
    edit_json(
        &copy.path().join("tokenizer.json"),
        json!({"decoder": {"type": "WordPiece", "prefix": "##", "cleanup": true}}),
    );
    assert_refused(copy.path(), "WordPiece");

    // UMT5 has a position bias in every layer, and some of its files call themselves mT5.
    let (copy, own_bias) = (
        copy_of("tests/fixtures/families/mt5"),
        "encoder.block.1.layer.0.SelfAttention.relative_attention_bias.weight",
    );
    edit_tensors(&copy.path().join("model.safetensors"), |tensors| {
        tensors.insert(own_bias.to_owned(), tensors[&own_bias.replace("block.1", "block.0")].clone());
    });
    assert_refused(copy.path(), own_bias);
}

#[test]
fn an_adapter_that_cannot_be_merged_says_why() {
    let base = in_repository("tests/fixtures/families/m2m100");
    let adapter_with = |fields: Value| {
        let copy = copy_of(LORA);
        edit_json(&copy.path().join("adapter_config.json"), json!({"base_model_name_or_path": base}));
        edit_json(&copy.path().join("adapter_config.json"), fields);
        copy
    };
    for (fields, cause) in [
        (json!({"peft_type": "IA3"}), "IA3"),
        (json!({"init_lora_weights": "pissa"}), "pissa"),
        (json!({"layer_replication": [[0, 1]]}), "layer_replication"),
        (json!({"base_model_name_or_path": "/nowhere/base"}), "there is no model /nowhere/base"),
        (json!({"base_model_name_or_path": "t5-small"}), "cannot download t5-small"),
        (json!({"base_model_name_or_path": in_repository("models/zh-en")}), "does not fit"),
    ] {
        assert_refused(adapter_with(fields).path(), cause);
    }
    let on_tied_table = adapter_with(json!({}));
    edit_tensors(&on_tied_table.path().join("adapter_model.safetensors"), |tensors| {
        let any = tensors.values().next().unwrap().clone();
        tensors.insert("base_model.model.lm_head.lora_A.weight".to_owned(), any);
    });
    assert_refused(on_tied_table.path(), "lm_head, which is tied");
    assert_refused(in_repository(LORA).parent().unwrap(), "checkpoint-N");

    // Results are found by the fingerprint, so an adapter must not share its base model's, or another adapter's.
    let models = [base.clone(), in_repository(LORA)].map(|folder| try_open(&folder).unwrap());
    let stronger = try_open(adapter_with(json!({"lora_alpha": 4})).path()).unwrap();
    assert_ne!(models[0].model.fingerprint, models[1].model.fingerprint);
    assert_ne!(stronger.model.fingerprint, models[1].model.fingerprint);
    let sizes = [&models[1].model.checkpoint, &Checkpoint::folder(&base)]
        .map(|model| Weights::open(model).unwrap().parameters());
    assert_eq!(sizes[0], sizes[1]);
}
