//! Sweeps under means and on an edited baseline, against PyTorch; their store and files; and exports with edits.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use headscope::internals::analysis::means;
use headscope::internals::analysis::run_context::RunContext;
use headscope::internals::analysis::store::Store;
use headscope::internals::app::{Action, State};
use headscope::internals::common::control::Uninterrupted;
use headscope::internals::data::corpus::{Corpus, Pair};
use headscope::internals::engine::decode::{Setup, ToTranslate};
use headscope::internals::engine::heads::{Ablation, HeadMask, Means};
use headscope::internals::engine::kernels::Backend;
use headscope::internals::engine::model::write_pruned;
use headscope::internals::features::importance::*;
use headscope::internals::plot::Paper;
use serde::Deserialize;

use crate::commands::{run, run_in};
use crate::figures::assert_labels_are_clear;
use crate::support::*;
use crate::workspace::{opened, settle};

/// Of the first three sentences of the demo, which also give the means.
#[derive(Deserialize)]
struct Fixture {
    heads: BTreeMap<String, BTreeMap<String, f64>>,
    zero_delta_loss: BTreeMap<String, f64>,
    spearman: f64,
}

const BASELINE: &str = "enc.0.3=0,dec.2.5=mean,cross.5.3=0.5";

fn number(row: &HashMap<String, String>, column: &str) -> f64 {
    row[column].parse().unwrap()
}

#[test]
fn a_sweep_under_means_and_its_comparison_with_zeroing_equal_pytorch() {
    let folder = tempfile::tempdir().unwrap();
    let flags = format!("--limit 3 --mask {BASELINE} --ablation mean --measures translations,loss,gradient");
    run_in(folder.path(), &format!("sweep {flags} --against-zeroing --out out"), "").unwrap();
    let out = folder.path().join("out");
    let expected: Fixture = fixture("mean-sweep");
    for row in read_csv(&out.join("heads.csv")) {
        assert_eq!(row["ablation"], "mean");
        let Some(columns) = expected.heads.get(&row["head"]) else {
            assert_eq!(number(&row, "delta_loss"), 0.0, "{} is out of use", row["head"]);
            continue;
        };
        for (column, value) in columns {
            let found = number(&row, column);
            assert!((found - value).abs() < 1e-3, "{} has {column} {found}, not {value}", row["head"]);
        }
    }
    let compared = read_csv(&out.join("zeroing-against-means-loss.csv"));
    assert_eq!(compared.len(), 142);
    for row in &compared {
        assert_near(&[number(row, "zero_delta_loss")], &[expected.zero_delta_loss[&row["head"]]], 1e-3);
    }

    // The folder has both sweeps, so the window shows the figure without running either.
    let mut workspace = opened(1);
    let state = settle(&mut workspace, [Action::OpenResults(out, None)]);
    let figure = state.feature::<Importance>().comparison(state, Column::Loss).unwrap();
    assert!(figure.note.contains(&format!("is {:.2},", expected.spearman)), "{}", figure.note);
    assert_labels_are_clear(figure);
    let (scene, _) = figure.page(Paper::default());
    let named = Vec::from_iter(compared.iter().filter(|row| row["named"] == "true"));
    assert_eq!(named.len(), 6);
    assert!(named.iter().all(|row| scene.labels().any(|(_, label)| label.text == row["head"])));
}

#[test]
fn neither_the_store_nor_a_folder_passes_one_edit_off_as_another() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("other.txt"), "你好\n谢谢你。\n").unwrap();
    let all_flags = [
        "--mask cross.5.3",
        "--mask cross.5.3=0.5",
        "--mask cross.5.3=mean",
        "--mask cross.5.3=mean --mean-corpus other.txt",
        "--mask cross.5.3=0 --ablation mean",
        "--mask cross.5.3=0 --ablation mean --mean-corpus other.txt",
    ];
    let mut losses = Vec::new();
    for flags in all_flags {
        let sweep = format!("sweep --limit 1 --measures translations,loss {flags}");
        let afresh = run_in(folder.path(), &format!("{sweep} --no-cache"), "").unwrap();
        assert_eq!(run_in(folder.path(), &sweep, "").unwrap(), afresh, "{flags}");
        let last_head = csv::Reader::from_reader(afresh.as_bytes()).deserialize().last().unwrap().unwrap();
        let loss = number(&last_head, "loss");
        assert!(!losses.contains(&loss), "{flags}");
        losses.push(loss);
    }

    let shard = |flags: &str| {
        run_in(folder.path(), &format!("sweep --limit 2 --measures loss --out out --shard {flags}"), "").unwrap();
        folder.path().join("out/heads.csv").exists()
    };
    assert!(!shard("1/2") && !shard("2/2 --ablation mean"));
    assert!(shard("1/2 --ablation mean"));
    let whole = run_in(folder.path(), "sweep --limit 2 --measures loss --ablation mean", "").unwrap();
    assert_eq!(std::fs::read_to_string(folder.path().join("out/heads.csv")).unwrap(), whole);
}

#[test]
fn curves_under_means_replace_heads_and_leave_the_baseline_as_it_is() {
    let printed = run("prune --limit 2 --counts 2 --ablation mean --mask enc.0.3=0", "").unwrap();
    for row in csv::Reader::from_reader(printed.as_bytes()).deserialize::<HashMap<String, String>>() {
        let row = row.unwrap();
        assert!(mask(&row["heads"]).get("enc.0.3".parse().unwrap()).unwrap().is_zero());
        assert_eq!(row["heads"].matches("=mean").count().to_string(), row["masked"]);
    }
    assert!(run("sweep --limit 1 --against-zeroing", "").unwrap_err().contains("needs --ablation mean"));
}

#[test]
fn the_window_shows_the_results_of_its_switch_and_compares_the_two() {
    let is_zeroing = |state: &State| state.studied().map(|studied| studied.experiment().ablation.is_zero());
    let loss = || start(Study::Pass(Pass::Loss), None);
    let mut workspace = opened(2);
    assert_eq!(is_zeroing(settle(&mut workspace, [loss()])), Some(true));
    assert_eq!(is_zeroing(settle(&mut workspace, [Action::SetAblation(Ablation::Mean)])), None);

    // The means are not measured yet when these are asked for.
    let mut workspace = opened(2);
    assert_eq!(is_zeroing(settle(&mut workspace, [Action::SetAblation(Ablation::Mean), loss()])), Some(false));
    let mut workspace = opened(2);
    let state = settle(&mut workspace, [Action::ShowTab(TAB), compare_ablations(Pass::Loss)]);
    assert_eq!(is_zeroing(state), Some(true));
    let found = state.exportable().into_iter().find(|found| found.figure.name == "zeroing-against-means-loss").unwrap();

    let folder = tempfile::tempdir().unwrap();
    let line = found.command.line(Paper::default()).unwrap();
    let status = crate::commands::command(folder.path(), "").args(&shlex::split(&line).unwrap()[1..]).output().unwrap();
    assert!(status.status.success(), "{line}");
    headscope::internals::plot::export::save(&found.figure, Paper::default(), &folder.path().join("window.csv"))
        .unwrap();
    let [by_window, by_command] = ["window.csv", "figures/zeroing-against-means-loss.csv"];
    assert_eq!(read_csv(&folder.path().join(by_window)), read_csv(&folder.path().join(by_command)));
}

fn means_of(setup: &Setup, text: &str) -> Arc<Means> {
    let context = RunContext { setup, store: &Store::default(), control: &Uninterrupted, report: &|_| {} };
    let corpus = Corpus { pairs: vec![Pair { source: text.to_owned(), references: Vec::new() }], ..Corpus::default() };
    means::of_open_corpus(context, &corpus, None).unwrap()
}

fn log_probs(setup: &Setup, source: &[u32], mask: &HeadMask) -> Vec<f32> {
    setup.model.score(&[ToTranslate::new(source, mask).scoring(&[7, 9, 5, 11])], &Uninterrupted).unwrap().remove(0)
}

#[test]
fn an_export_scores_as_the_edited_model_does() {
    let with_means = "enc.0.1=mean,enc.0.2=-0.7,dec.0.0,dec.1.2=mean,cross.0.1=1.3,cross.1.0=mean,cross.1.1=mean";
    let cases = [
        ("models/zh-en", with_means, true),
        ("tests/fixtures/families/bart", with_means, true),
        ("tests/fixtures/families/m2m100", with_means, true),
        ("tests/fixtures/tiny-t5", "enc.0.1=0.3,enc.0.2,cross.1.0=-1.7", true),
        ("tests/fixtures/tiny-qwen3", "dec.0.1=mean,dec.1.0=0.3,dec.2.1", false),
        ("tests/fixtures/tiny-gemma2", "dec.0.1=0.3,dec.2.0", false),
        ("models/fi-en-char-d4", "cross.0.0=0.3", false),
    ];
    let source = [8, 12, 6, 10, 2];
    for (model, edits, can_remove) in cases {
        let setup = open(&in_repository(model), Backend::Tuned);
        let edits = mask(edits).with_means(&means_of(&setup, "a red hat"));
        let expected = log_probs(&setup, &source, &edits);
        assert_ne!(expected, log_probs(&setup, &source, HeadMask::NONE));
        for removes in [false, can_remove] {
            let out = tempfile::tempdir().unwrap();
            write_pruned(&setup.model.checkpoint, setup.model.layout(), &edits, removes, out.path()).unwrap();
            assert_near(&log_probs(&open(out.path(), Backend::Tuned), &source, HeadMask::NONE), &expected, 2e-4);
        }
    }
}

#[test]
fn a_mean_that_no_bias_can_hold_is_refused_by_name() {
    let cases = [
        ("tests/fixtures/tiny-t5", "enc.0.1=mean", "this model has none"),
        ("tests/fixtures/tiny-qwen2", "dec.0.1=mean", "this model has none"),
        ("models/fi-en-char-d4", "cross.0.0=mean", "an LSTM"),
    ];
    for (model, edit, cause) in cases {
        let setup = open(&in_repository(model), Backend::Tuned);
        let refusal = pruned_model::ensure_exportable(&setup.model, &mask(edit)).unwrap_err().to_string();
        assert!(refusal.contains(edit) && refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn results_of_format_3_open_with_their_means_and_zeroing_is_still_written_as_format_2() {
    let results = Results::open(&in_repository("tests/fixtures/format-3.headscope.json")).unwrap();
    let experiment = &results.sweep.experiment;
    assert_eq!(experiment.base.to_string(), BASELINE.replace("=0,", ","));
    assert!(experiment.base.means().is_some_and(|means| Some(means) == experiment.ablation.means()));
    let changes = Summary::of(&results.sweep, 100).values(Column::Loss);
    for (head, expected) in fixture::<Fixture>("mean-sweep").heads.iter().filter(|(head, _)| *head != "none") {
        assert_near(&[changes[&head.parse().unwrap()]], &[expected["delta_loss"]], 1e-3);
    }

    let folder = tempfile::tempdir().unwrap();
    for (edits, version) in [("enc.0.0", 2), ("enc.0.0=0.5", 3)] {
        run_in(folder.path(), &format!("sweep --limit 1 --measures roles --mask {edits} --out out"), "").unwrap();
        let written = std::fs::read_to_string(folder.path().join("out/sweep.headscope.json")).unwrap();
        assert!(written.contains(&format!("\"version\":{version},")) && !written.contains("ablation"));
    }
}
