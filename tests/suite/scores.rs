//! BLEU and chrF against sacreBLEU.

use headscope::internals::data::metrics::{Counts, Tokenize, signatures};
use serde::Deserialize;

use crate::commands::run_in;
use crate::support::*;

#[derive(Deserialize)]
struct Fixture {
    outputs: Vec<String>,
    references: Vec<Vec<String>>,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    tokenize: Tokenize,
    rows: std::ops::Range<usize>,
    sets: usize,
    bleu: f64,
    chrf: f64,
    signatures: [String; 2],
}

#[test]
fn scores_and_signatures_equal_sacrebleu() {
    let Fixture { outputs, references, cases } = fixture("scores");
    assert!(cases.len() > 200);
    for case in cases {
        let count = |row: usize| {
            Counts::of(
                &[&outputs[row]],
                &references[..case.sets].iter().map(|set| set[row].clone()).collect::<Vec<_>>(),
                case.tokenize,
            )
        };
        let scores = case.rows.clone().flat_map(count).collect::<Vec<_>>().iter().sum::<Counts>().scores();
        assert!(
            (scores.bleu - case.bleu).abs() < 1e-4 && (scores.chrf - case.chrf).abs() < 1e-4,
            "{:?} {:?}: {scores:?}",
            case.tokenize,
            case.rows
        );
        assert_eq!(signatures(case.tokenize, [case.sets].into_iter()), case.signatures);
    }
}

#[test]
fn a_chinese_target_is_never_scored_with_13a() {
    let chosen = |language, reference| Tokenize::for_target(language, [reference].into_iter());
    assert_eq!(
        [chosen(Some("zho"), "ok"), chosen(None, "我有一个iPad。"), chosen(Some("en"), "你好")],
        [Tokenize::Zh; 3]
    );
    assert_eq!(
        [chosen(None, "猫が好きです"), chosen(None, "The word 猫 is a cat."), chosen(Some("de"), "")],
        [Tokenize::Char, Tokenize::V13a, Tokenize::V13a]
    );
}

#[test]
fn the_command_takes_several_references_and_refuses_unequal_files() {
    let (folder, Fixture { outputs, references, cases }) = (tempfile::tempdir().unwrap(), fixture("scores"));
    for (name, lines) in
        [("hyp", &outputs), ("a", &references[0]), ("b", &references[1]), ("short", &outputs[..3].to_vec())]
    {
        std::fs::write(folder.path().join(name), lines.join("\r\n") + "\r\n").unwrap();
    }
    let case = cases
        .iter()
        .find(|case| case.tokenize == Tokenize::Intl && case.sets == 2 && case.rows == (0..outputs.len()))
        .unwrap();
    let printed: serde_json::Value =
        serde_json::from_str(&run_in(folder.path(), "score hyp a b --tokenize intl --json", "").unwrap()).unwrap();
    assert_near(&["bleu", "chrf"].map(|name| printed[name].as_f64().unwrap()), &[case.bleu, case.chrf], 1e-4);
    assert_eq!(printed["signature"], case.signatures[0]);
    assert!(run_in(folder.path(), "score hyp short", "").unwrap_err().contains("but short has 3"));
}
