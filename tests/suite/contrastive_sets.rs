//! Contrastive sets in the layouts that people have. The files in `fixtures/contrastive` are model-written, in the
//! layouts of the published sets.

use std::path::Path;

use anyhow::Result;
use headscope::internals::common::language::Languages;
use headscope::internals::data::contrastive::{ContrastiveRow, ContrastiveSet};
use headscope::internals::data::corpus::{Ambiguous, CorpusSource};

use crate::support::in_repository;

const SOURCE: &str = "Sie wohnt in Bonn.";
const CORRECT: &str = "She lives in Bonn.";
const WRONG: &str = "He lives in Bonn.";
const ALSO_WRONG: &str = "It lives in Bonn.";
const COUNTERFACTUAL: &str = "Er wohnt in Bonn.";

fn languages(source: &str, target: &str) -> Languages {
    Languages { source: Some(source.to_owned()), target: Some(target.to_owned()) }
}

fn open(path: &Path, source: CorpusSource) -> Result<ContrastiveSet> {
    ContrastiveSet::load(&CorpusSource { file: Some(path.to_owned()), ..source }, &languages("de", "en"))
}

/// `$S`, `$C`, `$W`, `$A` and `$F` in `text` stand for the sentences above.
fn load_with(name: &str, text: &str, source: CorpusSource) -> Result<ContrastiveSet> {
    let sentences = [("$S", SOURCE), ("$C", CORRECT), ("$W", WRONG), ("$A", ALSO_WRONG), ("$F", COUNTERFACTUAL)];
    let text = sentences.iter().fold(text.to_owned(), |text, (mark, sentence)| text.replace(mark, sentence));
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, text).unwrap();
    open(&path, source)
}

fn load(name: &str, text: &str) -> Result<ContrastiveSet> {
    load_with(name, text, CorpusSource::default())
}

fn in_columns(columns: &[usize]) -> CorpusSource {
    CorpusSource { columns: columns.to_vec(), ..CorpusSource::default() }
}

fn published(name: &str) -> ContrastiveSet {
    open(&in_repository("tests/fixtures/contrastive").join(name), CorpusSource::default()).unwrap()
}

fn row(source: &str, correct: &str, wrong: &[&str], category: Option<&str>) -> ContrastiveRow {
    ContrastiveRow {
        source: source.to_owned(),
        correct: correct.to_owned(),
        wrong: wrong.iter().map(|&text| text.to_owned()).collect(),
        counterfactual: None,
        category: category.map(str::to_owned),
    }
}

fn whole_row() -> ContrastiveRow {
    let row = row(SOURCE, CORRECT, &[WRONG, ALSO_WRONG], Some("gender"));
    ContrastiveRow { counterfactual: Some(COUNTERFACTUAL.to_owned()), ..row }
}

fn report(set: &ContrastiveSet) -> String {
    set.report().collect::<Vec<_>>().join("\n")
}

#[test]
fn every_layout_gives_the_same_row() {
    let object = r#"{"id": "a", "wrong": ["$W", "$A"], "source": "$S", "correct": "$C", "counterfactual": "$F", "category": "gender"}"#;
    let cases = [
        ("a.tsv", "source\tcorrect\twrong\twrong\tcounterfactual\tcategory\n$S\t$C\t$W\t$A\t$F\tgender\n"),
        ("a.csv", "Category;id;Wrong 1;Wrong 2;Counterfactual source;Correct;Source\ngender;7;$W;$A;$F;$C;$S\n"),
        ("a.csv", "src,reference,incorrect_a,incorrect_b,counterfactual,phenomenon\n$S,$C,$W,$A,$F,gender\n"),
        ("a.csv", "de,correct,wrong,counterfactual,category\n$S,$C,\"[\"\"$W\"\", \"\"$A\"\"]\",$F,gender\n"),
        ("a.csv", "source,de,correct,wrong,wrong,counterfactual,category\nwmt_19,$S,$C,$W,$A,$F,gender\n"),
        ("headerless.tsv", "$S\t$C\t$W\t$A\t$F\tgender\n"),
        ("numbered.txt", "1 ||| $S ||| $C ||| $W ||| $F ||| $A ||| gender\n"),
        ("a.jsonl", object),
        ("a.json", &format!("{{\"data\": [{object}]}}")),
    ];
    for (name, text) in cases {
        let set = load(name, text).unwrap_or_else(|error| panic!("{text}: {error:#}"));
        assert_eq!(set.rows, [whole_row()], "{text}");
        assert_eq!(set.notes, [""; 0], "{text}");
    }
}

#[test]
fn published_sets_open_as_they_are() {
    let commonmt = published("commonmt.csv");
    assert_eq!(commonmt.rows[1..], [row("她在吃醋。", "She is jealous.", &["She is eating vinegar."], None)]);
    assert!(report(&commonmt).contains("left out 1 row with equal translations: row 3"));

    let mucow = published("de-en.mucow.scoring.json");
    let wrong = ["He's cutting a pane of bread.", "He's cutting a disc of bread."];
    let slice = row("Er schneidet eine Scheibe Brot ab.", "He's cutting a slice of bread.", &wrong, Some("opensubs"));
    assert_eq!(mucow.rows[1..], [slice]);
    assert_eq!(mucow.notes, ["left out 1 row with no wrong translation: row 2"]);

    let wrong = ["Der Tisch? Sie ist neu.", "Der Tisch? Es ist neu."];
    let table = row("The table? It is new.", "Der Tisch? Er ist neu.", &wrong, Some("it:er"));
    assert_eq!(published("contrapro.json").rows[1..], [table]);

    let lone_entry = r#"{"source": "$S", "reference": "$C", "errors": [{"contrastive": "$W"}]}"#;
    assert_eq!(load("one.jsonl", lone_entry).unwrap().rows, [row(SOURCE, CORRECT, &[WRONG], None)]);
}

#[test]
fn rows_that_cannot_be_scored_are_named_by_their_lines() {
    let header = "source,correct,wrong,wrong2";
    let text =
        format!("{header}\n$S,$C,,$A\n\n,$C,$W,\n$S,,$W,\n$S,$C,,\n$S,$C,$W,$C\n$S,Café.,Cafe\u{301}.,\n{header}\n");
    let set = load("a.csv", &text).unwrap();
    assert_eq!(set.rows, [row(SOURCE, CORRECT, &[ALSO_WRONG], None)]);
    let expected = [
        "left out 1 row with no source: row 4",
        "left out 1 row with no correct translation: row 5",
        "left out 1 row with no wrong translation: row 6",
        "left out 2 rows with equal translations: rows 7, 8",
        "left out 1 row with the header again: row 9",
    ];
    assert_eq!(set.notes, expected);

    let limited = load_with("a.csv", &text, CorpusSource { limit: Some(2), ..CorpusSource::default() }).unwrap();
    assert_eq!(limited.notes, expected[..1]);
}

#[test]
fn fields_that_first_come_up_far_down_are_read() {
    let plain = "{\"source\": \"$S\", \"correct\": \"$C\", \"wrong\": [\"$W\"]}\n".repeat(1200);
    let last =
        r#"{"source": "$S", "correct": "$C", "wrong": ["$W", "$A"], "counterfactual": "$F", "category": "gender"}"#;
    assert_eq!(load("a.jsonl", &(plain + last)).unwrap().rows[1200], whole_row());
}

#[test]
fn a_category_may_be_a_number() {
    let set = load("a.jsonl", r#"{"source": "$S", "correct": "$C", "wrong": "$W", "category": 3, "length": 5}"#);
    assert_eq!(set.unwrap().rows, [row(SOURCE, CORRECT, &[WRONG], Some("3"))]);
}

#[test]
fn columns_can_be_chosen() {
    let text = "tag\tb\ta\tsource\tother\treference\ngender\t$W\t$A\t$S\t$F\t$C\n";
    assert!(load("a.tsv", text).unwrap_err().is::<Ambiguous>());
    assert_eq!(load_with("a.tsv", text, in_columns(&[4, 6, 2, 3, 5, 1])).unwrap().rows, [whole_row()]);

    let named = "source\tcorrect\twrong\tcounterfactual\tcategory\n$S\t$C\t$W\t$F\tgender\n";
    let reversed = row(COUNTERFACTUAL, WRONG, &[CORRECT], Some("gender"));
    let reversed = ContrastiveRow { counterfactual: Some(SOURCE.to_owned()), ..reversed };
    assert_eq!(load_with("a.tsv", named, in_columns(&[4, 3, 2, 1])).unwrap().rows, [reversed]);
}

#[test]
fn what_is_no_set_is_refused_with_its_cause() {
    let cases = [
        ("", "has no sentences"),
        ("source\tcorrect\twrong\n", "has no sentences"),
        ("$S\n$F\n", "no column holds wrong translations"),
        ("source\ttarget\n$S\t$C\n", "no column holds wrong translations"),
        ("source\tref1\tref2\n$S\t$C\t$W\n", "no column is named wrong"),
        ("source\twrong\twrong2\n$S\t$W\t$A\n", "no column holds the correct translations"),
        ("correct\twrong\tcategory\n$C\t$W\tgender\n", "no column holds the sources"),
        ("$S\t$F\t$C\t$W\n", "do not seem to start with a source and its two translations"),
        ("source\tcorrect\twrong\n$S\t$C\t$C\n", "no row to score: left out 1 row with equal translations: row 2"),
        ("source\tcorrect\twrong\n$S\t$C\t['$W', '$A']\n", "a list that is not JSON"),
    ];
    for (text, cause) in cases {
        let message = format!("{:#}", load("a.tsv", text).unwrap_err());
        assert!(message.contains(cause), "{text}: {message}");
    }
    for (columns, cause) in [(&[1, 2][..], "three or more"), (&[1, 2, 2], "chosen twice"), (&[1, 2, 4], "no column 4")]
    {
        let message = format!("{:#}", load_with("a.tsv", "$S\t$C\t$W\n", in_columns(columns)).unwrap_err());
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn with_no_header_repeated_labels_are_the_categories_and_ids_are_not() {
    let set = load("a.tsv", "$S\t$C\t$W\tword_sense\tid_1\t\n$F\t$W\t$C\tword_sense\tid_2\t\n").unwrap();
    assert_eq!(set.rows[0], row(SOURCE, CORRECT, &[WRONG], Some("word_sense")));
}

#[test]
fn a_column_of_sentences_that_is_not_read_is_named() {
    let set = load("a.csv", "source,correct,wrong,wrnog2\n$S,$C,$W,$A\n").unwrap();
    assert!(report(&set).contains("column 4 (wrnog2)"));
}

#[test]
fn a_written_set_opens_with_the_same_rows() {
    let quoted = row("\"Ja\"", "\"Yes,\" she said.", &["\"No\tway\""], None);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("set.tsv");
    for rows in [vec![whole_row()], vec![quoted, whole_row()], vec![row("1", "2", &["3"], None)]] {
        let set = ContrastiveSet { rows, ..ContrastiveSet::default() };
        set.write_tsv(&path).unwrap();
        assert_eq!(open(&path, CorpusSource::default()).unwrap().rows, set.rows);
    }
}

#[test]
fn bundled_sets_are_whole_and_labelled() {
    for (source, target, count) in [("zho_Hans", "en", 48), ("fi", "en", 32), ("German", "en", 32), ("en", "de", 48)] {
        let set = ContrastiveSet::load(&CorpusSource::default(), &languages(source, target)).unwrap();
        assert_eq!((set.rows.len(), set.notes.len()), (count, 0));
        assert!(set.name.contains("model-written"));
        assert!(set.rows.iter().all(|row| row.counterfactual.is_some() && row.category.is_some()));
    }
    let refusal = ContrastiveSet::load(&CorpusSource::default(), &languages("en", "fr")).unwrap_err();
    assert!(refusal.to_string().contains("name one with --corpus"));
}
