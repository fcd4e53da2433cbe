//! How weights are kept: in their own precision, merged with an adapter, or not at all if they would not fit.

use std::collections::HashMap;
use std::path::Path;

use candle_core::{DType, Device, Tensor};
use headscope::internals::engine::decode::{Setup, Translator};
use headscope::internals::engine::heads::HeadMask;
use headscope::internals::engine::kernels::Backend;
use serde_json::{Value, json};

use crate::support::*;

type Tensors = HashMap<String, Tensor>;

fn edited(fixture: &str, edit: impl FnOnce(&mut Value, &mut Tensors)) -> tempfile::TempDir {
    let copy = copy_of(&format!("tests/fixtures/{fixture}"));
    let [config_file, weights_file] = ["config.json", "model.safetensors"].map(|file| copy.path().join(file));
    let mut config: Value = serde_json::from_slice(&std::fs::read(&config_file).unwrap()).unwrap();
    let mut tensors = candle_core::safetensors::load(&weights_file, &Device::Cpu).unwrap();
    edit(&mut config, &mut tensors);
    std::fs::write(config_file, config.to_string()).unwrap();
    candle_core::safetensors::save(&tensors, weights_file).unwrap();
    copy
}

/// With enough zeros in its feed-forward layers to count as a large model, which computes just what it did.
fn enlarged(fixture: &str) -> tempfile::TempDir {
    edited(fixture, |config, tensors| {
        let axis_of = |name: &str| match name.rsplit('.').nth(1)? {
            "gate_proj" | "up_proj" | "wi" | "wi_0" | "wi_1" => Some(0),
            "down_proj" | "wo" => Some(1),
            _ => None,
        };
        let growing = Vec::from_iter(tensors.iter_mut().filter_map(|(name, tensor)| Some((axis_of(name)?, tensor))));
        let added = 9_000_000 / growing.iter().map(|(axis, tensor)| tensor.dims()[1 - axis]).sum::<usize>();
        for (axis, tensor) in growing {
            *tensor = tensor.pad_with_zeros(axis, 0, added).unwrap();
        }
        let field = if config["model_type"] == "t5" { "d_ff" } else { "intermediate_size" };
        config[field] = json!(config[field].as_u64().unwrap() + added as u64);
    })
}

/// The log-probabilities of its translation of one sentence.
fn log_probs(folder: &Path) -> Vec<f32> {
    let checkpoint = offline_library().find(folder.to_str().unwrap(), &|_| Ok(())).unwrap();
    let setup = Setup::new(Translator::open_on(&checkpoint, Backend::Tuned).unwrap());
    trace(&setup, "Ja, gut.", HeadMask::NONE).log_probs
}

#[test]
fn a_large_model_keeps_its_precision_and_changes_no_bit() {
    for fixture in ["tiny-llama", "tiny-mistral", "tiny-gemma2", "tiny-t5"] {
        let small = in_repository(&format!("tests/fixtures/{fixture}"));
        assert_eq!(log_probs(enlarged(fixture).path()), log_probs(&small), "{fixture}");
    }
}

#[test]
fn an_adapter_is_merged_into_a_language_model() {
    let mut adapter = Tensors::new();
    let merged = edited("tiny-llama", |_, tensors| {
        for module in ["model.layers.0.self_attn.v_proj", "model.layers.1.self_attn.q_proj"] {
            let weight = tensors.get_mut(&format!("{module}.weight")).unwrap();
            let (outputs, inputs) = weight.dims2().unwrap();
            let waves = |rows: usize, columns: usize| {
                let values = Vec::from_iter((0..rows * columns).map(|place| (place as f32).sin() / 4.0));
                Tensor::from_vec(values, (rows, columns), &Device::Cpu).unwrap()
            };
            let (down, up) = (waves(2, inputs), waves(outputs, 2));
            *weight = (weight.to_dtype(DType::F32).unwrap() + (up.matmul(&down).unwrap() * 3.0).unwrap()).unwrap();
            adapter.insert(format!("base_model.model.{module}.lora_A.weight"), down);
            adapter.insert(format!("base_model.model.{module}.lora_B.weight"), up);
        }
    });
    let (base, folder) = (enlarged("tiny-llama"), tempfile::tempdir().unwrap());
    let config = json!({"peft_type": "LORA", "task_type": "CAUSAL_LM", "r": 2, "lora_alpha": 6, "base_model_name_or_path": base.path()});
    std::fs::write(folder.path().join("adapter_config.json"), config.to_string()).unwrap();
    candle_core::safetensors::save(&adapter, folder.path().join("adapter_model.safetensors")).unwrap();

    let expected = log_probs(merged.path());
    assert_near(&log_probs(folder.path()), &expected, 1e-5);
    assert_ne!(expected, log_probs(&in_repository("tests/fixtures/tiny-llama")));
}

#[cfg(feature = "bundled")]
#[test]
fn a_model_too_large_for_memory_is_refused_with_both_figures() {
    // Nine million weights of two bytes, and a tenth more.
    let model = enlarged("tiny-llama");
    for (gigabytes, cause) in [("0.01", "needs about 20 MB of memory, and 10 MB is available"), ("much", "a number")] {
        let mut command = crate::commands::command(model.path(), "translate --model . --device cpu --sentence Ja");
        let output = command.env("HEADSCOPE_MEMORY_GB", gigabytes).output().unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && error.contains(cause), "{error}");
    }
}
