//! The counts of Zhou et al.'s section 4.

use std::collections::HashMap;
use std::sync::Arc;

use headscope::analysis::figures::GridOptions;
use headscope::app::{Action, Export};
use headscope::common::control::Uninterrupted;
use headscope::data::annotate::{Annotator, AnnotatorChoice, Category, read_conllu};
use headscope::features::explain::Effect;
use headscope::features::importance::{Study, start};
use headscope::features::linguistics::figures::Report;
use headscope::features::linguistics::{ByCategory, CategoryView, Linguistics, choose_annotator, view_categories};
use headscope::features::linguistics::{Count, Linguist};
use headscope::features::{linguistics, translate};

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
    let tallies = linguist.tally(4, &[()], |()| (REFERENCE, vec![SHORT, LOOPING, "", SHORT]), &Uninterrupted).unwrap();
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

    let lost = |category: &str, texts| {
        linguist
            .losses(&[category.parse().unwrap()], &[(0, texts)], &Uninterrupted)
            .unwrap()
            .pop()
            .map(|loss| (loss.count, loss.spans))
    };
    assert_eq!(lost("det", [REFERENCE, LOOPING, SHORT]), Some((1, vec![12..15, 16..19])));
    assert_eq!(lost("N", [REFERENCE, LOOPING, SHORT]), None);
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
    let (mut correct, mut total) = (0, 0);
    for pair in demo(8).pairs {
        let mut output: Vec<_> =
            sentences[&plain_text(&pair.source, &important)].iter().map(|word| word.form.to_lowercase()).collect();
        for noun in sentences[&pair.references[0]].iter().filter(|word| word.xpos.starts_with("NN")) {
            total += 1;
            correct += output
                .iter()
                .position(|word| *word == noun.form.to_lowercase())
                .map(|at| output.remove(at))
                .map_or(0, |_| 1);
        }
    }
    let row = rows
        .iter()
        .find(|row| ["level", "category", "order", "masked"].map(|name| &*row[name]) == ["pos", "N", "important", "5"])
        .unwrap();
    assert_eq!([&row["correct"], &row["total"]], [&correct.to_string(), &total.to_string()]);
}

#[test]
fn the_workspace_follows_the_mask_and_keeps_the_analysis() {
    let (mut workspace, folder) = (opened(10), tempfile::tempdir().unwrap());
    let pronouns = view_categories(CategoryView { category: "pos:PRP$".parse().unwrap(), ..CategoryView::default() });
    let state = settle(
        &mut workspace,
        [choose_annotator(english_folder()), Action::ShowTab(linguistics::TAB), pronouns, masking("cross.5.3")],
    );
    // The mask turns "her mother" into "his mother".
    let found = state.feature::<Linguistics>().categories_under_mask(state).unwrap().0.clone().unwrap();
    let first = found.losses.iter().find(|loss| loss.row == 0).unwrap();
    assert_eq!(&demo(1).pairs[0].references[0][first.spans[0].clone()], "her");

    let state = settle(
        &mut workspace,
        [start(Study::CategoryCurves { same_split: true }, None), Action::colour_by(ByCategory)],
    );
    let counted =
        Arc::clone(&state.feature::<Linguistics>().category_charts(state).unwrap().0.as_ref().unwrap().counted);
    let category = &state.feature::<Linguistics>().view.category;
    assert_eq!(
        counted.linguist.count(&counted.by_head[0], category).total,
        found.choices.iter().find(|choice| choice.0 == *category).unwrap().1
    );
    assert!(counted.changes(category)[&"cross.5.3".parse().unwrap()] < 0.0);
    let figures = Report { counted: &counted, categories: &Vec::from_iter(Category::of_the_paper()) }
        .figures(GridOptions::default());
    figures
        .iter()
        .chain(state.linguistic_figures().concat().iter().map(|figure| &**figure))
        .for_each(assert_labels_are_clear);

    let (names, path) = (
        Vec::from_iter(state.linguistic_figures().concat().iter().map(|figure| figure.name.clone())),
        folder.path().join("a.headscope"),
    );
    let export = Export::Workspace(Box::new(state.snapshot()), path.clone());
    settle(&mut workspace, [Action::Export(export)]);
    let mut reopened = opened(1);
    assert_eq!(
        Vec::from_iter(
            settle(&mut reopened, [Action::OpenWorkspace(path.clone())])
                .linguistic_figures()
                .concat()
                .iter()
                .map(|figure| figure.name.clone())
        ),
        names
    );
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
