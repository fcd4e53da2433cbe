//! The counts of Zhou et al.'s section 4.

use std::collections::HashMap;

use headscope::internals::analysis::figures::GridOptions;
use headscope::internals::app::{Action, Export, State};
use headscope::internals::common::control::Uninterrupted;
use headscope::internals::data::annotate::{Annotator, AnnotatorChoice, Category, read_conllu};
use headscope::internals::data::corpus::CorpusSource;
use headscope::internals::features::importance::{Study, start};
use headscope::internals::features::linguistics::figures::{LossMeasure, Report};
use headscope::internals::features::linguistics::measure::{Comparison, Count, Linguist, Tally};
use headscope::internals::features::linguistics::{
    ByCategory, CategoryView, Linguistics, choose_annotator, view_categories,
};
use headscope::internals::features::why::Effect;
use headscope::internals::features::{linguistics, translate};

use crate::annotators::{conllu, english_folder};
use crate::commands::run_in;
use crate::figures::assert_labels_are_clear;
use crate::support::*;
use crate::workspace::{masking, opened, settle};

const REFERENCE: &str = "The dog saw the dog of kings";
const SHORT: &str = "the Dog dog saw";
const LOOPING: &str = "the dog the dog the dog";

/// In `SHORT`, `saw` is a noun and the second `dog` a verb.
fn linguist() -> Linguist {
    let sentences = [
        conllu(
            "The/DET/DT/2/det dog/NOUN/NN/3/nsubj saw/VERB/VBD/0/root the/DET/DT/5/det dog/NOUN/NN/3/obj of/ADP/IN/7/case kings/NOUN/NNS/5/nmod:of",
            "(ROOT (S (NP-SBJ (DT The) (NN dog)) (VP (VBD saw) (NP (NP (DT the) (NN dog)) (PP (IN of) (NP (NNS kings)))))))",
        ),
        conllu(
            "the/DET/DT/2/det Dog/NOUN/NN/3/nsubj:pass dog/VERB/VBP/0/root saw/NOUN/NN/3/obj",
            "(ROOT (S (NP (DT the) (NN Dog)) (VP (VBP dog) (NP (NN saw)))))",
        ),
        conllu(
            "the/DET/DT/2/det dog/NOUN/NN/0/root the/DET/DT/4/det dog/NOUN/NN/2/appos the/DET/DT/6/det dog/NOUN/NN/2/appos",
            "(ROOT (NP (NP (DT the) (NN dog)) (NP (DT the) (NN dog)) (NP (DT the) (NN dog))))",
        ),
    ];
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, sentences.concat()).unwrap();
    Linguist::new(Annotator::open(&AnnotatorChoice::Paths(vec![file.path().to_owned()]), None, &[]).unwrap())
}

#[test]
fn counts_match_cases_worked_by_hand() {
    let linguist = linguist();
    let mut tallies = vec![Tally::default(); 4];
    linguist.tally(&mut tallies, &[()], |()| (REFERENCE, vec![SHORT, LOOPING, "", SHORT]), &Uninterrupted).unwrap();
    // The output, the category, then total, correct, unclipped, produced and precise.
    for (output, category, expected) in [
        // Both dogs count, and so does `saw`, whatever the output's tags.
        (0, "N", [3, 2, 2, 2, 2]),
        (0, "V", [1, 1, 1, 1, 1]),
        (0, "DT", [2, 1, 1, 1, 1]),
        (0, "IN", [1, 0, 0, 0, 0]),
        (0, "pos:NNS", [1, 0, 0, 0, 0]),
        (0, "pos:NOUN", [3, 2, 2, 2, 2]),
        (0, "dependency:nmod:of", [1, 0, 0, 0, 0]),
        (0, "det", [2, 1, 1, 1, 1]),
        // The same word and relation under another head is wrong.
        (0, "nsubj", [1, 0, 0, 1, 0]),
        (0, "root", [1, 0, 0, 1, 0]),
        (0, "nmod", [1, 0, 0, 0, 0]),
        (0, "tree:S-NP-NN", [1, 1, 1, 1, 1]),
        (0, "NP-NP-NN", [1, 0, 0, 0, 0]),
        (0, "NP-PP-IN", [1, 0, 0, 0, 0]),
        // A loop passes 100% only in the paper's unclipped count, and precision shows it.
        (1, "N", [3, 2, 2, 3, 2]),
        (1, "det", [2, 2, 3, 3, 2]),
        (1, "NP-NP-DT", [1, 1, 3, 3, 1]),
        (2, "N", [3, 0, 0, 0, 0]),
        (2, "amod", [0; 5]),
    ] {
        let Count { total, correct, unclipped, produced, precise } =
            linguist.count(&tallies[output], &category.parse().unwrap());
        assert_eq!([total, correct, unclipped, produced, precise], expected, "{category} in output {output}");
    }
    assert_eq!((tallies[1].length_ratio(), linguist.annotated()), (6.0 / 7.0, 4));

    let rows = [Comparison { row: 0, reference: REFERENCE, before: LOOPING, after: SHORT }];
    let lost = |category: &str| linguist.losses(&[category.parse().unwrap()], &rows, &Uninterrupted).unwrap().pop();
    assert_eq!(lost("det").map(|loss| (loss.count, loss.spans)), Some((1, vec![12..15, 16..19])));
    assert!(lost("N").is_none());
}

#[test]
fn the_command_counts_the_stored_translations_and_takes_another_tools_parses() {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments: &str| run_in(folder.path(), arguments, "").unwrap();
    run("linguistics --same-split --limit 8 --out own");
    let rows = read_csv(&folder.path().join("own/accuracy.csv"));
    assert_eq!(rows.len(), 19 * 7 * 7);
    assert_eq!(read_csv(&folder.path().join("own/correlation.csv")).len(), 19);

    run("linguistics --limit 8 --counts 5 --out halves");
    let halves = std::fs::read_to_string(folder.path().join("halves/accuracy.csv")).unwrap();
    assert!(halves.contains("Ranked on 4 sentences and scored on the other 4"));

    run("linguistics --same-split --limit 8 --export-texts texts.txt");
    let parsed = run("annotate texts.txt");
    std::fs::write(folder.path().join("parsed.conllu"), &parsed).unwrap();
    run("linguistics --same-split --limit 8 --annotator parsed.conllu --out own --categories N,det");
    assert!(folder.path().join("own/heads-pos-N.pdf").exists() && !folder.path().join("own/heads-pos-V.pdf").exists());
    let counts = |rows: &[HashMap<String, String>]| {
        Vec::from_iter(
            rows.iter().filter(|row| ["N", "det"].contains(&&*row["category"])).map(|row| row["correct"].clone()),
        )
    };
    assert_eq!(counts(&read_csv(&folder.path().join("own/accuracy.csv"))), counts(&rows));

    // Nouns again, the slow way, under the five heads that the sweep ranks first.
    let mut heads = Vec::from_iter(
        csv::Reader::from_reader(run("sweep --limit 8").as_bytes())
            .deserialize::<HashMap<String, String>>()
            .flatten()
            .skip(1),
    );
    let scores = |row: &HashMap<String, String>| ["bleu", "chrf"].map(|name| row[name].parse::<f64>().unwrap());
    heads.sort_by(|a, b| scores(a).partial_cmp(&scores(b)).unwrap());
    let important = mask(&Vec::from_iter(heads[..5].iter().map(|row| &*row["head"])).join(","));
    let sentences: HashMap<_, _> =
        read_conllu(&parsed).unwrap().into_iter().map(|sentence| (sentence.text, sentence.words)).collect();
    let mut correct = 0;
    let mut total = 0;
    for pair in demo(8).pairs {
        let mut output: Vec<_> =
            sentences[&plain_text(&pair.source, &important)].iter().map(|word| word.form.to_lowercase()).collect();
        for noun in sentences[&pair.references[0]].iter().filter(|word| word.xpos.starts_with("NN")) {
            total += 1;
            if let Some(at) = output.iter().position(|word| *word == noun.form.to_lowercase()) {
                output.remove(at);
                correct += 1;
            }
        }
    }
    let row = rows
        .iter()
        .find(|row| ["level", "category", "order", "masked"].map(|name| &*row[name]) == ["pos", "N", "important", "5"])
        .unwrap();
    assert_eq!([&row["correct"], &row["total"]], [&correct.to_string(), &total.to_string()]);
}

fn figure_names(state: &State) -> Vec<String> {
    state.exportable().iter().map(|found| found.figure.name.clone()).collect()
}

#[test]
fn the_workspace_follows_the_mask_and_keeps_the_analysis() {
    let mut workspace = opened(10);
    let folder = tempfile::tempdir().unwrap();
    let pronouns = view_categories(CategoryView { category: "pos:PRP$".parse().unwrap(), ..CategoryView::default() });
    let state = settle(
        &mut workspace,
        [choose_annotator(english_folder()), Action::ShowTab(linguistics::TAB), pronouns, masking("cross.5.3")],
    );
    // The mask turns "her mother" into "his mother".
    let found = state.feature::<Linguistics>().under_mask(state).unwrap().value.as_ref().unwrap();
    let first = found.losses.iter().find(|loss| loss.row == 0).unwrap();
    assert_eq!(&demo(1).pairs[0].references[0][first.spans[0].clone()], "her");
    let choices = found.choices.clone();

    let state = settle(
        &mut workspace,
        [start(Study::CategoryCurves { same_split: true }, None), Action::colour_by(ByCategory)],
    );
    let linguistics = state.feature::<Linguistics>();
    let counted = &linguistics.charts(state).unwrap().value.as_ref().unwrap().counted;
    let category = &linguistics.view.category;
    assert!(choices.contains(&(category.clone(), counted.baseline(category).total)));
    assert!(counted.changes(category)[&"cross.5.3".parse().unwrap()] < 0.0);
    let report = Report { counted, categories: &Vec::from_iter(Category::of_the_paper()) };
    for figure in report.grids(GridOptions::default()).chain(report.tables_and_charts(None, LossMeasure::Points)) {
        assert_labels_are_clear(&figure);
    }
    for found in state.exportable() {
        assert_labels_are_clear(&found.figure);
    }

    let names = figure_names(state);
    let path = folder.path().join("a.headscope");
    let export = Export::Workspace(Box::new(state.snapshot()), path.clone());
    settle(&mut workspace, [Action::Export(export)]);
    assert_eq!(figure_names(settle(&mut opened(1), [Action::OpenWorkspace(path.clone())])), names);
    assert!(names.contains(&"accuracy-tree".to_owned()));

    // A workspace never names a server, to which opening it would send the corpus.
    let state = settle(
        &mut workspace,
        [
            Action::ShowTab(translate::TAB),
            Action::colour_by(Effect::Sentence),
            choose_annotator(AnnotatorChoice::Server("http://127.0.0.1:1".to_owned())),
        ],
    );
    state.snapshot().write(&path).unwrap();
    assert!(!std::fs::read_to_string(&path).unwrap().contains("127.0.0.1"));
    assert!(serde_json::from_str::<AnnotatorChoice>(r#"{"Server": "http://127.0.0.1:1"}"#).is_err());
}

#[test]
fn the_window_offers_only_what_its_copied_commands_give() {
    let folder = tempfile::tempdir().unwrap();
    run_in(folder.path(), "linguistics --limit 2 --counts 3 --categories N --out own", "").unwrap();
    let mut workspace = opened(2);
    settle(&mut workspace, [choose_annotator(english_folder())]);
    settle(&mut workspace, [Action::OpenResults(folder.path().join("own"), None)]);
    let found = settle(&mut workspace, [Action::ShowTab(linguistics::TAB)]).exportable();
    let accuracy = found.iter().find(|found| found.figure.name == "accuracy").unwrap();
    assert!(format!("{:?}", accuracy.command).contains(r#""--counts", "0,3""#));

    let bare = CorpusSource {
        pasted: Some("她给母亲写了一封长信。\n我爱你。".into()), ..CorpusSource::default()
    };
    let names = figure_names(settle(&mut workspace, [Action::OpenCorpus(bare)]));
    assert!(names.contains(&"dependencies".to_owned()) && !names.contains(&"categories-under-mask".to_owned()));
}
