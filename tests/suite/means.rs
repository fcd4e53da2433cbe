//! Means, and the flags that edit heads, against what `tests/fixtures/means.py` finds in PyTorch.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use headscope::internals::analysis::attention::{Reading, layer_maps};
use headscope::internals::analysis::command_line::CommandLine;
use headscope::internals::analysis::means;
use headscope::internals::analysis::run_context::RunContext;
use headscope::internals::analysis::store::Store;
use headscope::internals::analysis::trace::Trace;
use headscope::internals::common::control::Uninterrupted;
use headscope::internals::data::corpus::{Corpus, CorpusSource, Pair};
use headscope::internals::engine::decode::{Prompt, Setup};
use headscope::internals::engine::heads::{Edit, HeadId, HeadMask, Means};
use headscope::internals::engine::kernels::Backend;
use headscope::internals::plot::Paper;
use serde::Deserialize;

use crate::commands::{command, run, run_in};
use crate::support::*;

#[derive(Deserialize)]
struct Case {
    model: String,
    shots: Vec<[String; 2]>,
    /// The means are over all of them, and the first is translated.
    texts: Vec<String>,
    mask: String,
    means: BTreeMap<HeadId, Vec<f32>>,
    target_ids: Vec<u32>,
    log_probs: Vec<f32>,
    /// To first order, what restoring each edited head does, and what its mean does to each other head.
    #[serde(default)]
    estimates: Vec<f32>,
}

fn cases() -> Vec<Case> {
    fixture("means")
}

fn measured(setup: &Setup, texts: &[String], source: Option<&CorpusSource>) -> Arc<Means> {
    let pairs = texts.iter().map(|text| Pair { source: text.clone(), references: Vec::new() }).collect();
    let context = RunContext { setup, store: &Store::default(), control: &Uninterrupted, report: &drop };
    means::of_open_corpus(context, &Corpus { pairs, ..Corpus::default() }, source).unwrap()
}

fn notes(folder: &Path, arguments: &str) -> String {
    let output = command(folder, arguments).output().unwrap();
    let notes = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{notes}");
    notes
}

#[test]
fn means_and_what_they_give_equal_pytorchs() {
    for case in cases() {
        for backend in [Backend::Tuned, Backend::Plain(candle_core::Device::Cpu)] {
            let mut setup = open(&in_repository(&case.model), backend);
            if !case.shots.is_empty() {
                setup = setup.with_prompt(Prompt { shots: case.shots.clone(), ..Prompt::default() }).unwrap();
            }
            let means = measured(&setup, &case.texts, None);
            for (head, expected) in &case.means {
                assert_near(
                    &means.by_layer[&head.layer][head.index * expected.len()..][..expected.len()],
                    expected,
                    1e-4,
                );
            }
            let traced = trace(&setup, &case.texts[0], &mask(&case.mask).with_means(&means));
            assert_eq!(traced.target.ids(), case.target_ids, "{}", case.model);
            assert_near(&traced.log_probs, &case.log_probs, 1e-3);
        }
    }
}

#[test]
fn a_beam_and_rows_that_cannot_be_translated_change_no_mean() {
    let texts = cases().swap_remove(0).texts;
    let with_bad_rows = [&[" ".to_owned()], &texts[..], &["长信".repeat(2000)]].concat();
    let plain = measured(&ZH_EN, &texts, None);
    let other = measured(&Setup { beam: 4, ..ZH_EN.clone() }, &with_bad_rows, None);
    assert_eq!((&plain.origin, &plain.by_layer), (&other.origin, &other.by_layer));
    assert_ne!(plain, measured(&ZH_EN, &texts[1..], None));
}

#[test]
fn estimated_effects_of_means_equal_pytorchs_gradients() {
    let Case { model, shots, texts, mask: typed, target_ids, estimates, .. } = cases().swap_remove(1);
    let setup =
        open(&in_repository(&model), Backend::Tuned).with_prompt(Prompt { shots, ..Prompt::default() }).unwrap();
    let source = setup.source(&texts[0]).unwrap().ids();
    let means = measured(&setup, &texts, None);
    let edited = mask(&typed).with_means(&means);
    let (tokens, ablation) = (0..target_ids.len(), Edit::Mean(Some(means)));
    let effects = setup.model.network.gate_effects(&source, &target_ids, &edited, tokens, &ablation, &Uninterrupted);
    assert_near(&effects.unwrap(), &estimates, 5e-3);
}

#[test]
fn norm_weighted_attention_is_scaled_with_its_head_and_gone_under_a_mean() {
    let Case { texts, target_ids, .. } = cases().swap_remove(0);
    // Nothing before the last block is edited, so its weights and values are the full model's.
    let edited = mask("cross.5.0=-0.5,cross.5.1=mean").with_means(&measured(&ZH_EN, &texts, None));
    let [full, edited] = [HeadMask::NONE, &edited].map(|mask| {
        let traced = Trace::new(&ZH_EN, ZH_EN.source(&texts[0]).unwrap(), &target_ids, mask, &Uninterrupted).unwrap();
        let layer = "cross.5.0".parse::<HeadId>().unwrap().layer;
        layer_maps(&traced, layer, Reading { is_norm_weighted: true, ..Reading::default() }).unwrap()
    });
    for (head, factor) in [0.5, 0.0, 1.0].into_iter().enumerate() {
        let expected = Vec::from_iter(full[head].values.cells().iter().map(|cell| factor * cell));
        assert_near(edited[head].values.cells(), &expected, 1e-6);
        assert_eq!(edited[head].is_masked, factor == 0.0);
    }
}

#[test]
fn a_copied_command_gives_the_same_edits_and_means() {
    let Case { texts, mask: typed, target_ids, log_probs, .. } = cases().swap_remove(0);
    let folder = tempfile::tempdir().unwrap();
    let rows = texts.iter().chain(&texts[..2]).map(|text| format!("{FIRST_SOURCE}\t{text}\n"));
    std::fs::write(folder.path().join("two.tsv"), rows.collect::<String>()).unwrap();
    let source = means::source_named(Path::new("two.tsv"), Some(2), Some(texts.len()));
    let means = measured(&ZH_EN, &texts, Some(&source));
    let copied = CommandLine::new("trace", Some(&ZH_EN), &mask(&typed).with_means(&means))
        .ablating(&Edit::Mean(Some(means)))
        .on_sentence(&texts[0], "");
    let words = shlex::split(&copied.line(Paper::default()).unwrap()).unwrap();
    let without_figures = &words[1..words.len() - 2];
    let output = command(folder.path(), "").args(without_figures).output().unwrap();
    let line: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(line["target_ids"], serde_json::json!(target_ids));
    assert_near(&serde_json::from_value::<Vec<f32>>(line["log_probs"].clone()).unwrap(), &log_probs, 1e-3);
}

#[test]
fn means_are_announced_and_measured_only_where_they_are_used() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for unneeded in
        ["translate --ablation mean", "trace --ablation mean --mask enc.0.0=0", "tokenize --mask enc.0.0=mean"]
    {
        assert!(!notes(folder, &format!("{unneeded} --limit 2")).contains("means"), "{unneeded}");
    }
    assert!(!folder.join("cache").exists());
    assert!(notes(folder, "translate --limit 2 --mean-corpus absent.tsv").contains("--mean-corpus is not read"));
    assert!(notes(folder, "translate --limit 2 --ablation mean --mask enc.0.0").contains("over 2 rows of demo"));
    assert!(notes(folder, "translate --sentence 你好 --mask enc.0.0=mean").contains("over 256 rows of demo"));
}

#[test]
fn what_a_command_cannot_do_is_refused_by_name() {
    let refusal = |arguments| run(arguments, "").unwrap_err();
    assert!(refusal("sweep --ablation patch").contains("sweep takes no --ablation patch"));
    assert!(refusal("translate --mask enc.0.0=patch").contains("translate takes no patched head"));
    assert!(refusal("translate --mask enc.0.0=half").contains("\"half\" is not an edit"));
    assert!(refusal("translate --mask enc.0.0=mean --mean-corpus absent.tsv").contains("absent.tsv"));
    assert!(
        refusal("translate --sentence hei --source-lang sv --prefix= --mask enc.0.0=mean").contains("--mean-corpus")
    );

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("pairs.tsv"), "你好。\tHello.\n谢谢你。\tThank you.\n再见。\tGoodbye.\n")
        .unwrap();
    let training = "train --model zh-en --corpus pairs.tsv --mask dec.0.1=0.5 --out tuned";
    assert!(run_in(folder.path(), training, "").unwrap_err().contains("not dec.0.1=0.5"));
}
