//! The search for a mask within a BLEU budget. `scripts/check_budget.py` tries its promise on real unseen text.

use std::path::Path;
use std::sync::Mutex;

use headscope::internals::analysis::experiment::Experiment;
use headscope::internals::analysis::run_context::{Progress, RunContext};
use headscope::internals::analysis::store::Store;
use headscope::internals::common::control::Uninterrupted;
use headscope::internals::data::corpus::Pair;
use headscope::internals::data::metrics::Counts;
use headscope::internals::features::importance::figures::pruning;
use headscope::internals::features::importance::{Loss, RankedOn, Results, Search, Study, Verdict, start};

use crate::commands::{command, run, run_in};
use crate::support::*;
use crate::workspace::{opened, settle};

/// 400 sentences with 100 n-grams of each order, so that BLEU is the mean of `matches`.
fn sentences(matches: impl Fn(usize) -> f64) -> Vec<Counts> {
    let sentence = |row| {
        let mut counts = Counts::default();
        counts.0[..10].fill(100.0);
        (1..=4).for_each(|order| counts.0[2 * order] = matches(row));
        counts
    };
    (0..400).map(sentence).collect()
}

/// From a BLEU of 50, each sentence loses `mean`, give or take `spread`.
fn loss(heads: usize, mean: f64, spread: f64) -> Loss {
    Loss::between(&sentences(|_| 50.0), &sentences(|row| 50.0 - mean + [spread, -spread][row % 2]), heads)
}

#[test]
fn a_bound_is_the_normal_prediction_limit_for_a_new_test_set() {
    let one_sentence: f64 = 50.0 / 400.0;
    let error = f64::sqrt(100.0 / 400.0 + 100.0 / 1500.0 + one_sentence.powi(2));
    assert_near(&[loss(4, 0.5, 10.0).bound()], &[0.5 + 1.645 * error], 0.04);
    // That no sentence changed does not show that none will.
    assert_near(&[loss(4, 0.0, 0.0).bound()], &[1.645 * one_sentence], 1e-9);
}

#[test]
fn larger_masks_narrow_a_bound_unless_they_cost_less_for_each_head() {
    let in_proportion = [loss(4, 0.5, 10.0), loss(16, 2.0, 10.0)];
    // The estimate is a fifth of the two losses' sum, and their noise is the same.
    let error = f64::sqrt(4.0 * 4.0 / 400.0 + 100.0 / 1500.0 + 0.125 * 0.125);
    assert_near(&[in_proportion[0].pooled_bound(&in_proportion).unwrap()], &[0.5 + 1.282 * error], 0.03);
    let first_heads_cost_all = [loss(4, 2.0, 10.0), loss(16, 2.0, 10.0)];
    assert_eq!(first_heads_cost_all[0].pooled_bound(&first_heads_cost_all), None);
}

pub fn write_corpus(folder: &Path, name: &str, pairs: &[Pair]) {
    let table: String = pairs.iter().map(|pair| format!("{}\t{}\n", pair.source, pair.references[0])).collect();
    std::fs::write(folder.join(format!("{name}.tsv")), table).unwrap();
    let references: String = pairs.iter().map(|pair| format!("{}\n", pair.references[0])).collect();
    std::fs::write(folder.join(format!("{name}.en")), references).unwrap();
}

#[test]
fn a_mask_is_checked_only_on_sentences_that_the_ranking_never_saw() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    let pairs = demo(120).pairs;
    write_corpus(folder, "rank", &pairs[..16]);
    write_corpus(folder, "unseen", &pairs[16..]);
    write_corpus(folder, "both", &pairs);
    run_in(folder, "prune --corpus both.tsv --rank-corpus rank.tsv --budget 4 --out out", "").unwrap();
    let rows = read_csv(&folder.join("out/budget.csv"));
    let number = |row: usize, column: &str| rows[row][column].parse::<f64>().unwrap();
    let measured = number(1, "baseline_bleu") - number(1, "bleu");
    assert!(number(1, "masked") > 0.0 && measured <= number(1, "loss_bound") && number(1, "loss_bound") <= 4.0);
    for (row, name) in ["rank", "unseen"].into_iter().enumerate() {
        let translate = format!("translate --corpus {name}.tsv --mask {}", rows[row]["heads"]);
        let translations = run_in(folder, &translate, "").unwrap();
        let scored = run_in(folder, &format!("score - {name}.en --json"), &translations).unwrap();
        let scored: serde_json::Value = serde_json::from_str(&scored).unwrap();
        assert_near(&[number(row, "bleu")], &[scored["bleu"].as_f64().unwrap()], 1e-9);
    }
    let stored = Results::open(&folder.join("out")).unwrap().search.unwrap();
    assert!(matches!(stored.verdict, Verdict::Within { .. }) && !stored.is_partial);
}

#[test]
fn a_search_shows_growing_masks_and_one_count_of_its_work() {
    let experiment = Experiment::new(&ZH_EN, &demo(170).into(), &mask("dec.0.4"), None);
    let reports = Mutex::new(Vec::<Progress>::new());
    let report = |progress| reports.lock().unwrap().push(progress);
    let cache = tempfile::tempdir().unwrap();
    let store = Store { folder: Some(cache.path().to_owned()) };
    let context = RunContext { setup: &ZH_EN, store: &store, control: &Uninterrupted, report: &report };
    let mut shown = Vec::new();
    let found = Search::run(context, &experiment, None, &RankedOn::OtherPart, 4.0, |best| shown.push(best)).unwrap();
    assert!(shown.len() > 1 && shown.iter().all(|best| best.is_partial));
    assert_eq!(shown[0].mask.len(), 2, "the baseline's head and one more");
    assert!(shown.is_sorted_by(|smaller, larger| smaller.mask.merged(&larger.mask) == larger.mask));
    assert_eq!(shown.last().unwrap().mask, found.mask);
    let timed: Vec<_> = reports.lock().unwrap().extract_if(.., |progress| progress.time_left.is_some()).collect();
    assert!(timed.len() > 1 && timed.is_sorted_by(|a, b| a.done <= b.done && a.total == b.total));

    let nothing =
        Search::run(context, &experiment, None, &RankedOn::OtherPart, 0.0, |_| panic!("no mask is free for certain"))
            .unwrap();
    assert!(matches!(nothing.verdict, Verdict::NoHeadFits { .. }) && nothing.mask == experiment.base);
}

#[test]
fn a_small_corpus_gets_no_mask_however_often_it_is_repeated() {
    let folder = tempfile::tempdir().unwrap();
    write_corpus(folder.path(), "repeated", &Vec::from_iter(demo(10).pairs.into_iter().cycle().take(500)));
    let output = command(folder.path(), "prune --corpus repeated.tsv --budget 50 --out out").output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success() && said.contains("too small") && said.contains("5 different sentences"), "{said}");
    let rows = read_csv(&folder.path().join("out/budget.csv"));
    assert_eq!([&rows[1]["masked"], &rows[1]["loss_bound"]], ["0", ""]);

    let mut workspace = opened(4);
    let studied = settle(&mut workspace, [start(Study::Search { budget: 1.0 }, None)]).studied().unwrap();
    assert!(!studied.results.search.as_ref().unwrap().has_mask());
}

#[test]
fn a_budget_with_nothing_unseen_to_check_on_is_refused() {
    assert!(run("prune --budget 1 --same-split", "").unwrap_err().contains("leave out --same-split"));
    assert!(run("prune --budget 1 --limit 1", "").unwrap_err().contains("others to check on"));
    let folder = tempfile::tempdir().unwrap();
    write_corpus(folder.path(), "same", &demo(120).pairs);
    let refusal = run_in(folder.path(), "prune --budget 1 --corpus same.tsv --rank-corpus same.tsv", "").unwrap_err();
    assert!(refusal.contains("others to check on"), "{refusal}");
}

#[test]
fn a_search_of_format_1_keeps_its_mask_and_promises_nothing() {
    let results = Results::open(&in_repository("tests/fixtures/format-1.headscope.json")).unwrap();
    let search = results.search.unwrap();
    let stored = &fixture::<serde_json::Value>("format-1.headscope")["search"];
    assert_eq!(search.mask.len(), stored["mask"].as_array().unwrap().len());
    assert!(search.verdict == Verdict::Unchecked && search.has_mask());
    let table = pruning::search(&results.sweep.experiment, &search);
    assert!(table.note.contains("promises nothing") && table.note.contains("100.00 → 13.01"), "{}", table.note);
    assert!(!table.title.contains("within"));
}
