//! Warnings about scores that a corpus's preparation has spoilt.

use headscope::internals::analysis::doubts::Sample;
use headscope::internals::app::Action;
use headscope::internals::data::corpus::{CorpusSource, Pair};
use headscope::internals::data::metrics::Tokenize;

use crate::support::*;
use crate::workspace::{opened, settle};

const ROWS: usize = 24;

/// A column of the demo corpus: Chinese, Finnish, German, English.
fn column(number: usize) -> Vec<String> {
    let demo = std::fs::read_to_string(in_repository("assets/demo.tsv")).unwrap();
    demo.lines().skip(1).take(ROWS).map(|row| row.split('\t').nth(number).unwrap().to_owned()).collect()
}

fn english(change: impl Fn(&str) -> String) -> Vec<String> {
    column(3).iter().map(|text| change(text)).collect()
}

fn warnings(translations: &[String], references: &[String]) -> String {
    let pair =
        |(text, reference): (&String, &String)| Pair { source: text.clone(), references: vec![reference.clone()] };
    let pairs: Vec<_> = translations.iter().zip(references).map(pair).collect();
    Sample::of_translations(&pairs, Tokenize::V13a).warnings().join("\n")
}

fn table(references: &[String]) -> String {
    column(0).iter().zip(references).map(|(source, reference)| format!("{source}\t{reference}\n")).collect()
}

#[test]
fn each_spoilt_corpus_gets_its_own_cause_and_a_clean_one_none() {
    let right = column(3);
    for (references, cause) in [
        (english(|text| text.replace("er", "@@ er")), "references hold \"@@ \""),
        (english(|text| format!("▁{}", text.replace(' ', " ▁"))), "SentencePiece"),
        (english(|text| text.replace('.', " .").replace('?', " ?")), "references look tokenised"),
        ((0..ROWS).map(|row| row.to_string()).collect(), "the references are numbers"),
        (right[1..].to_vec(), "1 row further up"),
        (column(0), "another script"),
        (column(1), "another language"),
    ] {
        let found = warnings(&right, &references);
        assert!(found.contains(cause), "{cause}: {found}");
    }
    let words = english(|text| text.split(' ').next().unwrap().to_owned());
    assert!(warnings(&words, &words).contains("four words in a row"));
    assert!(warnings(&english(|text| text.replace('.', " .")), &right).contains("translations look tokenised"));
    for clean in (1..4).map(column) {
        assert_eq!(warnings(&clean, &clean), "");
    }
}

#[test]
fn the_window_warns_of_a_spoilt_corpus_under_any_mask() {
    let mut workspace = opened(ROWS);
    assert_eq!(workspace.state().table().unwrap().warnings(), [""; 0]);
    let pasted = Some(table(&column(1)).into());
    let actions =
        [crate::workspace::masking("enc.0.1"), Action::OpenCorpus(CorpusSource { pasted, ..CorpusSource::default() })];
    assert!(settle(&mut workspace, actions).table().unwrap().warnings()[0].starts_with("BLEU is near zero"));
}

#[cfg(feature = "bundled")]
#[test]
fn every_command_that_scores_warns() {
    let folder = tempfile::tempdir().unwrap();
    let split = english(|text| text.replace("er", "@@ er"));
    std::fs::write(folder.path().join("split.tsv"), table(&split)).unwrap();
    std::fs::write(folder.path().join("split.en"), split.join("\n")).unwrap();
    std::fs::write(folder.path().join("output.en"), column(3).join("\n")).unwrap();
    let on_corpus = ["sweep", "prune --counts 0,1", "characters", "linguistics --this-mask"]
        .map(|command| format!("{command} --corpus split.tsv --limit 2"));
    for arguments in on_corpus.iter().map(String::as_str).chain(["score output.en split.en"]) {
        let output = crate::commands::command(folder.path(), arguments).output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(
            output.status.success() && said.contains("warning: the references hold \"@@ \""),
            "{arguments}: {said}"
        );
    }
}
