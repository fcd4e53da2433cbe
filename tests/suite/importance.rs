//! The sweep, pruning and their store, against PyTorch and sacreBLEU.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use candle_core::Device;
use headscope::internals::analysis::experiment::Experiment;
use headscope::internals::analysis::figures::GridOptions;
use headscope::internals::analysis::run_context::RunContext;
use headscope::internals::analysis::store::Store;
use headscope::internals::app::{Action, Filter, ModelSource};
use headscope::internals::common::control::{Control, Uninterrupted};
use headscope::internals::data::metrics::Scores;
use headscope::internals::engine::decode::{Setup, ToTranslate, Translator};
use headscope::internals::engine::heads::{Edit, HeadId, HeadMask};
use headscope::internals::engine::kernels::{Backend, Batching};
use headscope::internals::features::importance::figures::{Findings, pruning};
use headscope::internals::features::importance::{self, *};
use headscope::internals::features::why::Effect;
use serde::Deserialize;

use crate::commands::{run, run_in};
use crate::figures::assert_labels_are_clear;
use crate::support::*;
use crate::workspace::{masking, opened, settle};

/// Of the first twelve sentences of the demo.
#[derive(Deserialize)]
struct Fixture {
    /// By head, and for `none`: each column of the table that PyTorch can give.
    heads: BTreeMap<String, BTreeMap<String, f64>>,
    /// BLEU with the five most and the five least important heads masked.
    pruned: [(String, f64); 2],
}

type Rows = Vec<HashMap<String, String>>;

fn rows_of(csv: &str) -> Rows {
    csv::Reader::from_reader(csv.as_bytes()).deserialize().map(Result::unwrap).collect()
}

fn number(row: &HashMap<String, String>, column: &str) -> f64 {
    row[column].parse().unwrap_or_else(|_| panic!("{column} is \"{}\"", row[column]))
}

#[test]
fn every_column_of_the_sweep_equals_pytorch() {
    let printed = run("sweep --limit 12 --measures translations,loss,gradient,roles", "").unwrap();
    assert!(printed.starts_with("head,bleu,delta_bleu,") && printed.lines().nth(1).unwrap().starts_with("none,"));
    let (rows, expected) = (rows_of(&printed), fixture::<Fixture>("sweep").heads);
    assert_eq!(rows.len(), 145);
    for row in &rows {
        for (column, value) in &expected[&row["head"]] {
            let found = number(row, column);
            assert!((found - value).abs() < 1e-3, "{} has {column} {found}, not {value}", row["head"]);
        }
        assert_eq!(row["delta_bleu_significant"], "", "twelve sentences are too few to test");
    }
    assert_eq!([&rows[144]["previous"], &rows[49]["next"], &rows[49]["end"]], ["", "", ""]);
}

#[test]
fn gradients_equal_finite_differences() {
    for (folder, source, target) in [
        ("models/zh-en", FIRST_SOURCE, "She sent a letter."),
        ("tests/fixtures/tiny-t5", "a red hat", "ein Hut"),
        ("models/fi-en-char-d7-word", "Hän lukee.", "She reads."),
    ] {
        let setup = open(&in_repository(folder), Backend::Tuned);
        let (source, target) = (setup.source(source).unwrap().ids(), setup.target(source, target).unwrap().ids());
        let model = &setup.model;
        let network = model.differentiable_network().unwrap();
        let gradients = network.gate_gradients(&source, &target, HeadMask::NONE, &Edit::Zero, &Uninterrupted).unwrap();
        for head in (0..gradients.len()).step_by(gradients.len().div_ceil(7)) {
            let [below, above] = [0.99, 1.01].map(|gate| {
                let scaled = HeadMask::NONE.with(model.layout().heads().nth(head), &Edit::scale(gate).unwrap());
                let sentence = ToTranslate::new(&source, &scaled).scoring(&target);
                -model.score(&[sentence], &Uninterrupted).unwrap()[0].iter().sum::<f32>()
            });
            assert_near(&[gradients[head]], &[(above - below) / 0.02], 0.003 + 0.02 * f64::from(gradients[head].abs()));
        }
    }
}

#[test]
fn curves_follow_the_ranking_and_by_default_hold_sentences_out() {
    let rows = rows_of(&run("prune --limit 12 --same-split --counts 5", "").unwrap());
    let expected: Fixture = fixture("sweep");
    for (order, (heads, bleu)) in ["important", "unimportant"].into_iter().zip(&expected.pruned) {
        let points: Vec<_> = rows.iter().filter(|row| row["order"] == order).collect();
        assert_eq!((&*points[1]["masked"], mask(&points[1]["heads"])), ("5", mask(heads)));
        assert_near(
            &[number(points[0], "bleu"), number(points[1], "bleu")],
            &[expected.heads["none"]["bleu"], *bleu],
            1e-3,
        );
    }
    let random: std::collections::BTreeSet<_> =
        rows.iter().filter(|row| row["order"] == "random" && row["masked"] == "5").map(|row| &row["heads"]).collect();
    assert_eq!(random.len(), 5);

    let experiment = Experiment::new(&ZH_EN, &demo(13).into(), HeadMask::NONE, None);
    let split = Split::halves(&experiment).unwrap();
    let mut all = [split.rank_rows.clone(), split.score_rows].concat();
    all.sort();
    assert_eq!((split.rank_rows.len(), all), (6, (0..13).collect()));
}

#[test]
fn ties_in_bleu_go_by_chrf_and_then_by_grid_order() {
    let heads: Vec<HeadId> = ZH_EN.model.layout().heads().take(4).collect();
    let scores = [(5.0, 2.0), (5.0, 1.0), (5.0, 2.0), (4.0, 9.0)].map(|(bleu, chrf)| Scores { bleu, chrf });
    let ranking = Ranking(heads.iter().copied().zip(scores).collect());
    assert_eq!(
        [ranking.order(Order::Important), ranking.order(Order::Unimportant)],
        [[3, 1, 0, 2], [0, 2, 1, 3]].map(|order| order.map(|place| heads[place]))
    );
}

/// Counts the engine's steps, and stops it after so many.
struct Steps(AtomicUsize, usize);

impl Control for Steps {
    fn proceed(&self) -> anyhow::Result<()> {
        anyhow::ensure!(self.0.fetch_add(1, Ordering::Relaxed) < self.1, "killed");
        Ok(())
    }
}

/// The sweep's results as JSON, if it ends within `most` steps, and the steps that it took.
fn sweep_within(setup: &Setup, base: &str, store: Option<&Path>, most: usize) -> (anyhow::Result<String>, usize) {
    let mut sweep = Sweep::new(Experiment::new(setup, &demo(5).into(), &mask(base), None));
    let steps = Steps(0.into(), most);
    let context =
        RunContext { setup, store: &Store { folder: store.map(Path::to_owned) }, control: &steps, report: &|_| {} };
    let outcome = sweep.extend(context, Pass::Translations, &[0, 1, 2, 3, 4], |_| {});
    (outcome.map(|()| serde_json::to_string(&sweep).unwrap()), steps.0.into_inner())
}

/// Fails as a GPU does, in the middle of six passes.
struct ScarceMemory(AtomicUsize);

impl Control for ScarceMemory {
    fn proceed(&self) -> anyhow::Result<()> {
        let step = self.0.fetch_add(1, Ordering::Relaxed);
        anyhow::ensure!(![8, 40, 120, 200, 280, 400].contains(&step), "CUDA_ERROR_OUT_OF_MEMORY");
        Ok(())
    }
}

#[test]
fn a_sweep_in_a_gpus_batches_loses_nothing_when_they_must_shrink() {
    let mut model = Translator::clone(&open(&in_repository("models/zh-en"), Backend::Plain(Device::Cpu)).model);
    model.network.batching = Batching::scaled(&model.backend, 128).into();
    let (setup, control) = (&Setup::new(model), &ScarceMemory(0.into()));
    let mut sweep = Sweep::new(Experiment::new(setup, &demo(12).into(), HeadMask::NONE, None));
    let context = RunContext { setup, store: &Store { folder: None }, control, report: &|_| {} };
    let rows = sweep.experiment.all_rows();
    sweep.extend(context, Pass::Translations, &rows, |_| {}).unwrap();

    assert_eq!(setup.model.network.batching.scale(), 2);
    let (expected, Ranking(found)) = (fixture::<Fixture>("sweep").heads, sweep.rank(&rows).1);
    assert_eq!(found.len(), 144);
    for (head, scores) in found {
        let expected = &expected[&head.to_string()];
        assert_near(&[scores.bleu, scores.chrf], &[expected["bleu"], expected["chrf"]], 1e-3);
    }
}

fn files_under(folder: &Path) -> Vec<std::path::PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

#[test]
fn a_stopped_sweep_resumes_and_nothing_stale_or_damaged_is_reused() {
    let folder = tempfile::tempdir().unwrap();
    let store = Some(folder.path());
    let (whole, steps) = sweep_within(&ZH_EN, "", None, usize::MAX);
    let whole = whole.unwrap();
    let stops = (1..10).map(|tenths| sweep_within(&ZH_EN, "", store, steps * tenths / 10).0.is_err());
    assert!(stops.take_while(|_| files_under(folder.path()).is_empty()).all(|is_stopped| is_stopped));
    assert_eq!(files_under(folder.path()).len(), 2, "the first block is kept");
    assert_eq!(sweep_within(&ZH_EN, "", store, usize::MAX).0.unwrap(), whole);
    assert_eq!(sweep_within(&ZH_EN, "", store, 10).0.unwrap(), whole, "all of it comes from the store");

    let files = files_under(folder.path());
    std::fs::write(&files[0], "").unwrap();
    std::fs::write(&files[1], std::fs::read_to_string(&files[1]).unwrap().replacen("[[", "[[7,", 1)).unwrap();
    assert_eq!(sweep_within(&ZH_EN, "", store, usize::MAX).0.unwrap(), whole);

    let retrained = copy_of("models/zh-en");
    let mut weights = std::fs::read(retrained.path().join("model.safetensors")).unwrap();
    let middle = weights.len() / 4 * 2;
    weights[middle] ^= 1;
    std::fs::write(retrained.path().join("model.safetensors"), weights).unwrap();
    let others = [
        open(retrained.path(), Backend::Tuned),
        Setup { beam: 2, ..ZH_EN.clone() },
        Setup { prefix: "他".to_owned(), ..ZH_EN.clone() },
    ];
    assert!(others.iter().all(|setup| sweep_within(setup, "", store, 10).0.is_err()));
    assert!(sweep_within(&ZH_EN, "enc.0.0", store, 10).0.is_err());

    let full_disk = sweep_within(&ZH_EN, "", Some(&files[0]), usize::MAX).0.unwrap_err();
    assert!(full_disk.to_string().starts_with("cannot store results"));
}

#[test]
fn shards_merge_into_the_unsharded_result_which_the_window_opens() {
    let folder = tempfile::tempdir().unwrap();
    let sweep = |flags: &str| {
        run_in(folder.path(), &format!("sweep --limit 7 --no-cache --measures translations {flags}"), "").unwrap()
    };
    let out = folder.path().join("out");
    for shard in ["3/3", "1/3", "2/3"] {
        assert!(!out.join("heads.csv").exists());
        sweep(&format!("--shard {shard} --out out"));
    }
    assert_eq!(std::fs::read_to_string(out.join("heads.csv")).unwrap(), sweep(""));
    assert!(!folder.path().join("cache").exists());
    let latex = std::fs::read_to_string(out.join("layers.tex")).unwrap();
    assert!(
        latex.contains("\\begin{tabular}{lrr}\n\\hline\nlayer & summed delta bleu & absolute \\\\")
            && latex.contains("\ncross.5 & $"),
        "{latex}"
    );
    let (heads, layers) = (read_csv(&out.join("heads.csv")), read_csv(&out.join("layers.csv")));
    assert_near(
        &[number(&layers[17], "absolute")],
        &[heads[137..].iter().map(|row| number(row, "delta_bleu")).sum::<f64>().abs()],
        1e-9,
    );
    assert_eq!(
        read_csv(&out.join("layer-counts.csv")).iter().map(|row| number(row, "least_important")).sum::<f64>(),
        30.0
    );

    // The workspace has no bundled models, so the results open alone until their model does.
    let mut workspace = headscope::internals::app::Workspace::new(offline_options(), || {});
    let state = settle(&mut workspace, [Action::OpenResults(out, None)]);
    assert!(state.model.is_none() && state.tab == importance::TAB && state.grid().unwrap().is_finished);
    assert_eq!(
        state.feature::<Importance>().changes(state).unwrap().len() as f64,
        (7.0 * number(&heads[137], "changed")).round()
    );
    let state = settle(
        &mut workspace,
        [Action::OpenModel(ModelSource::named(in_repository("models/zh-en").to_str().unwrap()))],
    );
    assert!(state.is_coloured_by(&ByColumn(Column::Bleu)));
    assert_near(&[state.table().unwrap().scores().unwrap()[0].bleu], &[number(&heads[0], "bleu")], 1e-9);
}

#[test]
fn a_used_folder_loses_no_results_and_keeps_no_stale_figure() {
    let folder = tempfile::tempdir().unwrap();
    let (out, input) = (folder.path().join("out"), "你好\tHello <pad>\n谢谢\tThanks\n");
    run_in(folder.path(), "sweep --corpus - --measures translations,loss --mask cross.5.0 --out out", input).unwrap();
    assert!(number(&read_csv(&out.join("heads.csv"))[9], "loss").is_finite());
    run_in(folder.path(), "sweep --limit 1 --measures translations --out out", "").unwrap();
    assert!(!out.join("heads-loss.pdf").exists() && out.join("heads-bleu.pdf").exists());

    let (mut workspace, model) = (opened(1), |name| ModelSource::named(in_repository(name).to_str().unwrap()));
    settle(&mut workspace, [Action::OpenResults(out.join("earlier"), None)]);
    assert!(settle(&mut workspace, [Action::OpenModel(model("models/fi-en-char"))]).studied().is_none());
    let state = settle(&mut workspace, [Action::OpenModel(model("models/zh-en"))]);
    assert_eq!((state.mask.get(), state.studied().unwrap().summary.sentences(Column::Loss)), (&mask("cross.5.0"), 1));
}

#[test]
fn results_of_format_1_open_and_damaged_ones_are_refused() {
    let file = in_repository("tests/fixtures/format-1.headscope.json");
    let results = Results::open(&file).unwrap();
    let summary = Summary::of(&results.sweep, 100);
    let mut columns = Column::all().filter(|column| column.is_in(ZH_EN.model.layout()));
    assert!(columns.all(|column| summary.sentences(column) == 2) && results.search.is_some());
    let findings = Findings { sweep: &results.sweep, summary: &summary };
    let curves = pruning::curves_of(&results).unwrap();
    findings.figures(GridOptions::default()).iter().chain([&curves]).for_each(assert_labels_are_clear);

    let (folder, text) = (tempfile::tempdir().unwrap(), std::fs::read_to_string(file).unwrap());
    let damages = [
        ("\"version\":1", "\"version\":4", "a later Headscope"),
        ("\"choices\":[0", "\"choices\":[99", "lacks some"),
        ("{\"0\":{", "{\"9\":{", "a row that"),
    ];
    for (from, to, cause) in damages {
        std::fs::write(folder.path().join("a.headscope.json"), text.replacen(from, to, 1)).unwrap();
        assert!(format!("{:#}", Results::open(folder.path()).err().unwrap()).contains(cause), "{cause}");
    }
}

#[test]
fn the_workspace_scores_the_mask_and_hides_a_sweep_of_other_settings() {
    let (mut workspace, expected) = (opened(12), fixture::<Fixture>("sweep").heads);
    let state = settle(&mut workspace, [start(Study::Pass(Pass::Translations), None), masking("cross.5.2")]);
    let [full, masked] = state.table().unwrap().scores().unwrap();
    let cell = state.studied().unwrap().summary.values(Column::Bleu)[&"cross.5.2".parse().unwrap()];
    let wanted = [expected["none"]["bleu"], expected["cross.5.2"]["bleu"], expected["cross.5.2"]["delta_bleu"]];
    assert_near(&[full.bleu, masked.bleu, cell], &wanted, 1e-3);
    assert!(state.studied().unwrap().findings().basis(Column::Bleu).contains("too small to rank heads"));

    let lost = |word: &str| Action::SetFilter(Filter { search: word.to_owned(), is_lost: true, ..Filter::default() });
    assert_eq!(settle(&mut workspace, [lost("Long")]).listed_rows(0..12), [0]);
    assert_eq!(settle(&mut workspace, [lost("letter")]).listed_count(), 0);

    let state = settle(&mut workspace, [Action::SetBeam(2, 1.0)]);
    assert!(state.studied().is_none() && state.is_coloured_by(&Effect::Sentence));
    assert!(settle(&mut workspace, [Action::SetBeam(1, 1.0)]).studied().is_some());
}

#[test]
fn results_under_a_mask_are_shown_and_added_to_only_while_it_is_on() {
    let folder = tempfile::tempdir().unwrap();
    run_in(folder.path(), "sweep --limit 2 --measures roles --mask cross.5.0 --out out", "").unwrap();
    let mut workspace = opened(1);
    let state = settle(&mut workspace, [Action::OpenResults(folder.path().join("out"), None)]);
    assert_eq!(state.feature::<Importance>().baseline_note(state).unwrap(), "Measured with cross.5.0 masked.");

    // The pass keeps the baseline that it was started with.
    let loss = || start(Study::Pass(Pass::Loss), None);
    assert!(settle(&mut workspace, [loss(), masking("enc.0.0")]).studied().is_none());
    let under_mask = settle(&mut workspace, [masking("enc.0.0,cross.5.0")]).studied().unwrap();
    assert_eq!(under_mask.experiment().base, mask("cross.5.0"));
    assert!([Pass::Roles, Pass::Loss].iter().all(|&pass| under_mask.results.sweep.is_finished(pass)));

    let state = settle(&mut workspace, [masking("enc.0.0"), loss()]);
    let sweep = &state.studied().unwrap().results.sweep;
    assert!(sweep.experiment.base.is_empty() && sweep.is_finished(Pass::Loss) && sweep.done(Pass::Roles) == 0);
    assert_eq!(state.feature::<Importance>().baseline_note(state), None);
}

#[test]
fn a_run_never_adds_to_the_results_of_another_device() {
    let folder = tempfile::tempdir().unwrap();
    let mut experiment = Experiment::new(&ZH_EN, &demo(2).into(), HeadMask::NONE, None);
    experiment.run.device = "CUDA".to_owned();
    let mut results = Results::new(Sweep::new(experiment));
    let context = RunContext { setup: &ZH_EN, store: &Store::default(), control: &Uninterrupted, report: &|_| {} };
    results.sweep.extend(context, Pass::Roles, &[0, 1], |_| {}).unwrap();
    results.write(folder.path(), "sweep").unwrap();

    let mut workspace = opened(1);
    let shown = settle(&mut workspace, [Action::OpenResults(folder.path().to_owned(), None)]).studied().unwrap();
    assert!(shown.results.sweep.is_finished(Pass::Roles));
    let state = settle(&mut workspace, [start(Study::Pass(Pass::Loss), None)]);
    let sweep = &state.studied().unwrap().results.sweep;
    assert_eq!((&*sweep.experiment.run.device, sweep.done(Pass::Loss), sweep.done(Pass::Roles)), ("CPU", 2, 0));
    assert!(state.notice.as_ref().unwrap().text.contains("from CUDA"));

    // As "Compare the rankings" does, this asks also for a pass that only the other device's results have.
    let mut workspace = opened(1);
    settle(&mut workspace, [Action::OpenResults(folder.path().to_owned(), None)]);
    let state = settle(&mut workspace, [Pass::Loss, Pass::Roles].map(|pass| start(Study::Pass(pass), None)));
    let sweep = &state.studied().unwrap().results.sweep;
    assert_eq!((&*sweep.experiment.run.device, sweep.done(Pass::Loss), sweep.done(Pass::Roles)), ("CPU", 2, 2));
}

#[test]
fn one_sentence_cannot_be_held_out_and_the_refusal_names_the_way_around() {
    for command in ["prune", "linguistics"] {
        let refusal = run(&format!("{command} --limit 1"), "").unwrap_err();
        assert!(refusal.contains("--same-split") && !refusal.contains("pruning"), "{refusal}");
    }
}
