//! `--out` in a folder that also holds the user's files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use headscope::internals::common::control::{Cancelled, Control, Uninterrupted};
use headscope::internals::engine::kernels::Backend;
use headscope::internals::features::importance::pruned_model::export;
use headscope::internals::features::importance::{Column, Results, Summary};
use tempfile::TempDir;

use crate::commands::{command, run_in};
use crate::support::*;

const MINE: &str = "你好,Hello\n谢谢,Thanks\n";
const MANIFEST: &str = ".headscope-manifest";
const SWEEP: &str = "sweep --limit 1 --measures translations --out .";

fn folder_with(names: &[&str]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    names.iter().for_each(|name| std::fs::write(folder.path().join(name), MINE).unwrap());
    folder
}

fn text(folder: &TempDir, name: &str) -> String {
    std::fs::read_to_string(folder.path().join(name)).unwrap()
}

/// A subfolder counts as empty.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = folder.read_dir().unwrap().map(Result::unwrap);
    entries.map(|entry| (entry.file_name().into(), std::fs::read(entry.path()).unwrap_or_default())).collect()
}

#[test]
fn a_run_that_would_replace_a_users_file_or_its_input_is_refused_before_the_work() {
    let cases = [
        ("layers.csv", "sweep --out .", "did not write it"),
        ("heads-loss.pdf", "sweep --measures loss --out .", "did not write it"),
        ("budget.csv", "prune --budget 1 --out .", "did not write it"),
        ("curves.csv", "prune --rank-corpus curves.csv --out .", "this run reads it"),
        ("characters.csv", "characters --corpus characters.csv --out .", "this run reads it"),
        ("accuracy.csv", "linguistics --out .", "did not write it"),
        ("a.csv", "linguistics --corpus a.csv --export-texts ./a.csv", "one of the inputs"),
        ("a.csv", "probe --model fi-en-char --mucow sample --corpus a.csv --export-inputs a.csv", "one of the inputs"),
        ("training.json", "export-model --mask enc.0.0 --out .", "did not write it"),
        ("weights.gz", "train-annotator --language en none.conllu --out .", "did not write it"),
        ("file", "sweep --out file/results", "cannot write in"),
    ];
    for (name, arguments, cause) in cases {
        let folder = folder_with(&[name]);
        let error = run_in(folder.path(), &format!("{arguments} --limit 2"), "").unwrap_err();
        assert!(error.contains(cause), "{arguments}: {error}");
        assert_eq!(contents(folder.path()), BTreeMap::from([(name.into(), MINE.into())]), "{arguments}");
    }
}

#[test]
fn only_our_own_unchanged_files_are_replaced_or_removed() {
    let folder = folder_with(&["budget.csv", "heads-gradient.pdf"]);
    let run = |arguments: &str| run_in(folder.path(), arguments, "");
    run("sweep --limit 2 --measures translations,loss --out .").unwrap();
    run("prune --limit 2 --counts 1 --out .").unwrap();
    let edited = text(&folder, "heads-loss.csv") + "my note\n";
    std::fs::write(folder.path().join("heads-loss.csv"), &edited).unwrap();
    let first = text(&folder, "layers.csv");

    run(SWEEP).unwrap();
    assert_ne!(text(&folder, "layers.csv"), first);
    assert!(!folder.path().join("heads-loss.pdf").exists());
    let kept = ["budget.csv", "heads-gradient.pdf", "heads-loss.csv"].map(|name| text(&folder, name));
    assert_eq!(kept, [MINE, MINE, &edited]);
    assert!(run("sweep --limit 1 --measures loss --out .").unwrap_err().contains("was changed after"));
}

#[test]
fn a_folder_of_the_first_release_can_be_used_again_and_loses_nothing() {
    let folder = folder_with(&[]);
    let commands = [SWEEP, "characters --limit 1 --out ."];
    commands.iter().for_each(|arguments| drop(run_in(folder.path(), arguments, "").unwrap()));
    std::fs::remove_file(folder.path().join(MANIFEST)).unwrap();
    let before = contents(folder.path());

    commands.iter().for_each(|arguments| drop(run_in(folder.path(), arguments, "").unwrap()));
    let earlier = contents(&folder.path().join("earlier"));
    for (stem, ending) in
        ["pdf", "svg", "png", "csv", "tex"].map(|ending| ("layers", ending)).into_iter().chain([("summary", "json")])
    {
        assert!(earlier[Path::new(&format!("{stem}-1.{ending}"))] == before[Path::new(&format!("{stem}.{ending}"))]);
    }
}

#[test]
fn a_clash_that_shows_only_after_the_work_loses_neither_file() {
    let folder = folder_with(&["character-attention.csv"]);
    let error = run_in(folder.path(), "characters --model fi-en-char --limit 1 --out .", "").unwrap_err();
    assert!(error.contains("character-attention-new-1.csv"), "{error}");
    assert_eq!(text(&folder, "character-attention.csv"), MINE);
    assert!(!read_csv(&folder.path().join("character-attention-new-1.csv")).is_empty());
}

#[test]
fn a_closed_standard_error_does_not_stop_a_run() {
    let folder = folder_with(&[]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert!(command(folder.path(), SWEEP).stderr(writer).stdout(Stdio::null()).status().unwrap().success());
    assert_eq!(read_csv(&folder.path().join("heads.csv")).len(), 145);
}

#[test]
fn every_heads_weights_are_written_only_on_request_and_equal_the_printed_ones() {
    let folder = folder_with(&[]);
    let file = |ending: &str| folder.path().join(format!("row-1/attention-all.{ending}"));
    let printed = run_in(folder.path(), "trace --limit 1 --out . --all-heads", "").unwrap();
    let printed: serde_json::Value = serde_json::from_str(&printed).unwrap();
    let expected: Vec<Vec<f32>> = serde_json::from_value(printed["attention"]["cross"][5][7].clone()).unwrap();
    let tensors = candle_core::safetensors::load(file("safetensors"), &candle_core::Device::Cpu).unwrap();
    assert_eq!(tensors.len(), 144);
    assert_near(&tensors["cross.5.7"].to_vec2::<f32>().unwrap().concat(), &expected.concat(), 1e-6);

    run_in(folder.path(), "trace --limit 1 --out .", "").unwrap();
    assert_eq!(["pdf", "csv", "safetensors"].map(|ending| file(ending).exists()), [true, false, false]);
}

#[test]
fn a_failed_export_leaves_the_earlier_one_whole_and_an_edited_or_unrecorded_one_is_kept() {
    struct Cancelling;
    impl Control for Cancelling {
        fn proceed(&self) -> anyhow::Result<()> {
            Err(Cancelled.into())
        }
    }

    let folder = folder_with(&["README.md"]);
    let setup = open(&in_repository("tests/fixtures/tiny-t5"), Backend::Tuned);
    let export = |heads, control: &dyn Control| export(&setup, &demo(1), &mask(heads), false, folder.path(), control);
    export("enc.0.0", &Uninterrupted).unwrap();
    let first = contents(folder.path());
    assert!(export("enc.0.1", &Cancelling).is_err());
    assert!(contents(folder.path()) == first);

    let edited = text(&folder, "config.json") + "\n";
    std::fs::write(folder.path().join("config.json"), &edited).unwrap();
    assert!(export("enc.0.1", &Uninterrupted).err().unwrap().to_string().contains("was changed after"));
    std::fs::remove_file(folder.path().join(MANIFEST)).unwrap();
    export("enc.0.1", &Uninterrupted).unwrap();
    assert_eq!([text(&folder, "earlier/export-1/config.json"), text(&folder, "README.md")], [&edited, MINE]);
}

#[test]
fn results_of_format_2_open_and_any_changed_bit_is_noticed() {
    let fixture = in_repository("tests/fixtures/format-2.headscope.json");
    assert_eq!(Summary::of(&Results::open(&fixture).unwrap().sweep, 100).sentences(Column::Bleu), 2);

    let folder = folder_with(&[]);
    let file = folder.path().join("sweep.headscope.json");
    let intact = std::fs::read(fixture).unwrap();
    for bit in (0..8 * 64).chain((8 * 64..8 * intact.len()).step_by(499)) {
        let mut damaged = intact.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        std::fs::write(&file, damaged).unwrap();
        assert!(format!("{:#}", Results::open(&file).err().unwrap()).contains("damaged"), "bit {bit}");
    }
    let said = command(folder.path(), SWEEP).output().unwrap().stderr;
    assert!(String::from_utf8(said).unwrap().contains("its checksum does not match"));
    assert!(Results::open(&file).is_ok() && folder.path().join("earlier/sweep-1.headscope.json").exists());
}
