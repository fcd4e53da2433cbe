use std::path::Path;

use headscope::internals::engine::checkpoint::Checkpoint;
use headscope::internals::engine::decode::Translator;
use headscope::internals::engine::kernels::DeviceChoice;

use crate::support::*;

fn error_after(damage: impl FnOnce(&Path)) -> String {
    let copy = copy_of("tests/fixtures/tiny-t5");
    damage(copy.path());
    format!("{:#}", Translator::open(&Checkpoint::folder(copy.path()), DeviceChoice::Cpu).err().expect("it opened"))
}

fn error_after_editing(file: &str, edit: impl FnOnce(&mut Vec<u8>)) -> String {
    error_after(|folder| {
        let mut bytes = std::fs::read(folder.join(file)).unwrap();
        edit(&mut bytes);
        std::fs::write(folder.join(file), bytes).unwrap();
    })
}

#[track_caller]
fn assert_names(error: &str, cause: &str) {
    assert!(error.contains(cause), "\"{error}\" does not say \"{cause}\"");
}

#[test]
fn damaged_files_are_named_with_the_cause() {
    for file in ["config.json", "model.safetensors"] {
        assert_names(
            &error_after(|folder| std::fs::remove_file(folder.join(file)).unwrap()),
            &format!("{file} is missing"),
        );
    }
    assert_names(&error_after_editing("config.json", |bytes| bytes.truncate(40)), "config.json is damaged");
    assert_names(&error_after_editing("spiece.model", |bytes| bytes.truncate(333)), "spiece.model");
    let weights = |edit: fn(&mut Vec<u8>)| error_after_editing("model.safetensors", edit);
    assert_names(&weights(|bytes| bytes.truncate(bytes.len() / 2)), "cut short");
    assert_names(&weights(|bytes| bytes.clear()), "empty");
    assert_names(
        &weights(|bytes| *bytes = b"version https://git-lfs.github.com/spec/v1\n".to_vec()),
        "Git LFS pointer",
    );
    assert_names(&weights(|bytes| bytes[20_000..].fill(0xff)), "NaN");
    for (file, advice) in
        [("model.npz", "convert_marian"), ("checkpoint_best.pt", "fairseq"), ("params.best", "Sockeye")]
    {
        assert_names(
            &error_after(|folder| std::fs::rename(folder.join("config.json"), folder.join(file)).unwrap()),
            advice,
        );
    }
}

#[test]
fn the_cpu_takes_over_from_a_gpu_that_does_not_start() {
    let checkpoint = Checkpoint::folder(&in_repository("tests/fixtures/tiny-t5"));
    let model = Translator::open_starting(&checkpoint, |_| anyhow::bail!("Metal error no device")).unwrap();
    assert_eq!(model.backend.name(), "CPU");
    assert_eq!(model.notes[0], "The GPU failed, so the CPU is used: Metal error no device");
}

#[test]
fn a_config_that_does_not_fit_the_weights_is_refused() {
    let cases = [
        ("model_type", "\"gpt2\"", "gpt2, is not supported"),
        ("d_model", "32", "has the shape [150, 24], but config.json asks for [150, 32]"),
        ("num_layers", "4", "no tensor encoder.block.3"),
        ("num_heads", "0", "layers and heads"),
        ("vocab_size", "4000000000000", "GB of memory"),
    ];
    for (field, value, cause) in cases {
        let error = error_after_editing("config.json", |bytes| {
            let mut config: serde_json::Value = serde_json::from_slice(bytes).unwrap();
            config[field] = serde_json::from_str(value).unwrap();
            *bytes = serde_json::to_vec(&config).unwrap();
        });
        assert_names(&error, cause);
    }
}
