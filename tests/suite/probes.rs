//! Probes: their data, their inputs and their classifier.

use std::collections::{HashMap, HashSet};

use headscope::internals::app::{Action, Export, ModelSource};
use headscope::internals::common::control::Uninterrupted;
use headscope::internals::data::annotate::read_conllu;
use headscope::internals::features::probes::{
    self, Comparison, ProbeData, ProbeSource, ProbeView, Probes, Sample, Split, fit, set_started, task_name,
    view_probes,
};
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use serde_json::Value;

use crate::commands::run_in;
use crate::figures::assert_labels_are_clear;
use crate::support::*;
use crate::workspace::{masking, opened, settle};

/// Sentences such as `Näin 7 talossa.`, whose noun's ending tells its case.
fn treebank(sentences: usize) -> String {
    let sentence = |number: usize| {
        let (ending, case) = [("ssa", "Ine"), ("sta", "Ela"), ("lle", "All")][number % 3];
        let noun = ["talo", "koulu", "auto", "kuva", "sauna", "kissa", "laiva"][number % 7];
        let words = [
            ("Näin".to_owned(), "VERB", "Number=Sing|Person=1|Voice=Act".to_owned(), "_"),
            (number.to_string(), "NUM", "_".to_owned(), "_"),
            (format!("{noun}{ending}"), "NOUN", format!("Case={case}|Number=Sing"), "SpaceAfter=No"),
            (".".to_owned(), "PUNCT", "_".to_owned(), "_"),
        ];
        (1..)
            .zip(words)
            .map(|(id, (form, tag, feats, misc))| format!("{id}\t{form}\t_\t{tag}\t_\t{feats}\t_\t_\t_\t{misc}\n"))
            .collect::<String>()
            + "\n"
    };
    (0..sentences).map(sentence).collect()
}

#[test]
fn tasks_follow_the_paper_and_no_sentence_is_in_two_splits() {
    let data = ProbeData::of_morphology("twice", &read_conllu(&treebank(250).repeat(2)).unwrap(), 5000);
    let sizes = Vec::from_iter(data.tasks.iter().map(|task| (&*task.name, task.examples.len())));
    assert_eq!(sizes, [("pos", 1000), ("locative", 250), ("number", 500), ("Case", 250)]);
    assert_eq!(data.task("number").unwrap().labels, ["Sing", "Sing1"]);
    let reasons: HashMap<_, _> = data.left_out.iter().map(|left| (&*left.task, &*left.reason)).collect();
    assert_eq!(
        [reasons["infinitive"], reasons["voice"]],
        ["it has 0 examples, and a probe needs 200", "all its examples have one label"]
    );
    let size = |split| data.tasks[1].examples.iter().filter(|example| example.split == split).count();
    assert_eq!([Split::Train, Split::Dev, Split::Test].map(size), [200, 25, 25]);

    let senses = ProbeData::of_senses("sample".as_ref(), usize::MAX).unwrap();
    for (data, task) in [&data, &senses].into_iter().flat_map(|data| data.tasks.iter().map(move |task| (data, task))) {
        let mut splits = HashMap::new();
        for example in &task.examples {
            let first = *splits.entry(&data.sentences[example.sentence]).or_insert(example.split);
            assert_eq!(example.split, first, "{}", task.name);
        }
    }
    // Of each word's twelve sentences, the fifth and sixth of each sense are subtitles.
    let tested =
        senses.task("sense-out-of-domain").unwrap().examples.iter().filter(|example| example.split == Split::Test);
    assert_eq!(tested.map(|example| example.sentence).collect::<HashSet<_>>().len(), 8 * 4);
}

#[test]
fn the_classifier_learns_what_no_line_separates_and_nothing_from_shuffled_labels() {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let points: Vec<[f32; 5]> = (0..3000).map(|_| std::array::from_fn(|_| random.random_range(-1.0..1.0))).collect();
    let mut labels: Vec<_> = points.iter().map(|point| usize::from(point[0] * point[1] > 0.0)).collect();
    let accuracy = |labels: &[usize]| {
        let sample = |example: usize| {
            let split = [Split::Train, Split::Dev, Split::Test][example % 3];
            Sample { example, inputs: &points[example], label: labels[example], split }
        };
        fit(&Vec::from_iter((0..points.len()).map(sample)), 100, 0, &Uninterrupted).unwrap().accuracy
    };
    assert!(accuracy(&labels) > 95.0);
    labels.shuffle(&mut random);
    // Three standard errors of a fair coin on 1,000 examples.
    assert!((accuracy(&labels) - 50.0).abs() < 4.75);
}

#[test]
fn inputs_are_composed_from_the_states_that_pytorch_has() {
    let (folder, expected) = (tempfile::tempdir().unwrap(), fixture::<Value>("states"));
    std::fs::write(folder.path().join("a.conllu"), treebank(50)).unwrap();
    for case in expected.as_array().unwrap() {
        let probes = "--treebank a.conllu --tasks pos --poolings mean,max,last,first";
        let flags = case["flags"].as_str().unwrap();
        run_in(folder.path(), &format!("probe {probes} --export-inputs out {flags}"), "").unwrap();
        let written = std::fs::read_to_string(folder.path().join("out")).unwrap();
        let first_sentence = written.lines().filter(|line| line.contains("Näin 0 talossa."));
        let lines: Vec<Value> = first_sentence.map(|line| serde_json::from_str(line).unwrap()).collect();
        for wanted in case["inputs"].as_array().unwrap() {
            let line = lines
                .iter()
                .find(|line| ["word", "pooling", "separator"].iter().all(|field| line[field] == wanted[field]))
                .unwrap();
            let numbers = |line: &Value| {
                Vec::from_iter(line["inputs"].as_array().unwrap()[..8].iter().map(|value| value.as_f64().unwrap()))
            };
            assert_near(&numbers(line), &numbers(wanted), 1e-4);
        }
    }
}

/// T5's states are scaled down, and the window has every task at hand where its copied command has one.
#[test]
fn a_tasks_inputs_are_the_same_beside_another_task() {
    let inputs = |tasks: &str| {
        let folder = tempfile::tempdir().unwrap();
        let model = in_repository("tests/fixtures/tiny-t5");
        let flags = format!("--model {} --mucow sample --tasks {tasks} --poolings first", model.display());
        run_in(folder.path(), &format!("probe {flags} --export-inputs out"), "").unwrap();
        let written = std::fs::read_to_string(folder.path().join("out")).unwrap();
        let lines = written.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let own = lines.filter(|line| line["task"] == "sense-in-domain");
        Vec::from_iter(own.map(|line| line["inputs"][0].as_f64().unwrap()))
    };
    let alone = inputs("sense-in-domain");
    assert!(!alone.is_empty());
    assert_near(&inputs("sense,sense-in-domain"), &alone, 1e-4);
}

#[test]
fn the_command_finds_case_in_the_endings_and_stores_what_it_trains() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.conllu"), treebank(250)).unwrap();
    let shared = "probe --model fi-en-char-d7 --treebank a.conllu --seeds 2 --layers 0";
    let run = |more: &str| run_in(folder.path(), &format!("{shared} {more}"), "");
    let table = run("--tasks locative,voice --poolings first,last,randlstm").unwrap();
    assert!(table.starts_with("task,layer,pooling,separator,accuracy,sd,majority,control,"));
    run("--tasks locative --poolings first,last,randlstm --beside fi-en-bpe-d7 --positions 0 --out out --threads 1 --no-cache").unwrap();
    let rows = read_csv(&folder.path().join("out/probes.csv"));
    let accuracy = |pooling: &str, separator: &str| {
        rows.iter().find(|row| row["pooling"] == pooling && row["separator"] == separator).unwrap()["accuracy"]
            .parse::<f64>()
            .unwrap()
    };
    // Among the embeddings, the last but one letter tells the case, and the first letter and the separator tell nothing.
    assert_eq!([accuracy("character -2", "false"), accuracy("randLSTM", "true")], [100.0, 100.0]);
    assert!(accuracy("first", "false") < 60.0 && accuracy("last", "true") < 60.0);
    assert!(std::fs::read_to_string(folder.path().join("out/probes.csv")).unwrap().starts_with(&table));
    assert!(run("--tasks sense").unwrap_err().contains("needs --mucow"));
    assert!(run("--tasks voice").unwrap_err().contains("voice is left out: all its examples have one label"));
}

#[test]
fn a_workspace_keeps_its_probes_and_shows_none_of_another_mask() {
    let (mut workspace, folder) = (opened(1), tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join("a.conllu"), treebank(200)).unwrap();
    let model = Action::OpenModel(ModelSource::named(in_repository("models/fi-en-char").to_str().unwrap()));
    let view = ProbeView {
        source: ProbeSource::Treebank(folder.path().join("a.conllu")),
        task: Some("locative".to_owned()),
        ..settle(&mut workspace, [model]).feature::<Probes>().view.clone()
    };
    let state = settle(&mut workspace, [Action::ShowTab(probes::TAB), view_probes(view.clone()), set_started(true)]);
    state.probe_figures().iter().for_each(assert_labels_are_clear);
    let export = Export::Workspace(Box::new(state.snapshot()), folder.path().join("a.headscope"));
    settle(&mut workspace, [Action::Export(export)]);

    let mut reopened = opened(1);
    reopened.dispatch(Action::OpenWorkspace(folder.path().join("a.headscope")));
    reopened.wait_until(|state| state.tab == probes::TAB);
    // Otherwise what is missing would be trained, and pass for what was kept.
    assert!(settle(&mut reopened, [set_started(false)]).has_finished_probes());
    let errors = view_probes(ProbeView { comparison: Comparison::Errors, ..view });
    settle(&mut reopened, [errors]).probe_figures().iter().for_each(assert_labels_are_clear);
    assert!(settle(&mut reopened, [masking("enc.0.0")]).probe_figures().is_empty());
}

#[test]
fn the_full_model_is_added_only_where_there_is_one_to_compare() {
    let written = |flags: &str, chart: &str| {
        let folder = tempfile::tempdir().unwrap();
        let probes = "--tasks sense-in-domain --layers 1 --poolings first,last --seeds 1 --epochs 2";
        run_in(folder.path(), &format!("probe --model fi-en-char --mucow sample {probes} --out out {flags}"), "")
            .unwrap();
        read_csv(&folder.path().join(format!("out/{chart}-sense-in-domain.csv")))
    };
    for (mask, chart) in [("--mask enc.0.0,enc.0.1", "by-composition"), ("--mask dec.0.0", "by-layer")] {
        assert_eq!(written(&format!("{mask} --with-full"), chart), written(mask, chart));
    }
    assert_eq!(written("--mask enc.0.0,enc.0.1 --with-full", "by-layer").len(), 2);
}

#[test]
fn workspaces_store_the_errors_page_as_null() {
    for (comparison, stored) in [(Comparison::Errors, Value::Null), (Comparison::Poolings, "Poolings".into())] {
        assert_eq!(serde_json::to_value(comparison).unwrap(), stored);
        assert_eq!(<Comparison as serde::Deserialize>::deserialize(&stored).unwrap(), comparison);
    }
}

#[test]
fn a_task_is_found_by_its_title() {
    let typed = ["Grammatical case", "locative_case", "Locative-Case", " UPOS", "Word sense", "Case"];
    assert_eq!(typed.map(task_name), ["grammatical", "locative", "locative", "pos", "sense", "Case"]);
}
