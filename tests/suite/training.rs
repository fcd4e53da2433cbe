//! `train`, on a toy task: numbers are read out in another language, from the last digit to the first.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;

use serde_json::Value;

use crate::commands::{command, run_in};

const TINY: &str = "--corpus toy.tsv --width 32 --encoder-layers 2 --decoder-layers 2 --heads 2 --rate 0.01";

fn pair(number: usize) -> [String; 2] {
    let digits =
        || (100 + number * 379 % 900).to_string().into_bytes().into_iter().map(|digit| usize::from(digit - b'0'));
    let names = ["nol", "yk", "kak", "kol", "nel", "vii", "kuu", "sei", "kah", "yh"];
    [
        Vec::from_iter(digits().map(|digit| digit.to_string())).join(" "),
        Vec::from_iter(digits().rev().map(|digit| names[digit])).join(" "),
    ]
}

fn toy() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("toy.tsv"),
        (50..900).map(|number| pair(number).join("\t") + "\n").collect::<String>(),
    )
    .unwrap();
    folder
}

/// Of 50 that training has not seen.
fn right_translations(folder: &Path, flags: &str) -> usize {
    let sources: String = (0..50).map(|number| pair(number)[0].clone() + "\n").collect();
    let output = run_in(folder, &format!("translate --corpus - {flags}"), &sources).unwrap();
    output.lines().zip(0..).filter(|&(line, number)| line == pair(number)[1]).count()
}

#[test]
fn an_lstm_on_characters_learns_the_task() {
    let folder = toy();
    run_in(folder.path(), &format!("train {TINY} --architecture lstm --unit char --word-level --steps 400 --batch-tokens 400 --dropout 0 --out lstm"), "").unwrap();
    assert!(right_translations(folder.path(), "--model lstm") >= 48);
    assert!(run_in(folder.path(), "characters --model lstm --corpus toy.tsv --limit 1 --out out", "").is_ok());
    assert!(
        std::fs::read_to_string(folder.path().join("out/summary.json"))
            .unwrap()
            .contains("Trained with word-level attention")
    );
}

#[test]
fn a_transformer_on_subwords_learns_the_task_and_recovers_from_a_mask() {
    let folder = toy();
    let run = |arguments: &str| run_in(folder.path(), arguments, "");
    run(&format!("train {TINY} --steps 300 --batch-tokens 200 --out full")).unwrap();
    assert!(right_translations(folder.path(), "--model full") >= 48);
    assert_eq!(serde_json::from_str::<Value>(&run("tokenize --model full --corpus toy.tsv --limit 1").unwrap()).unwrap()["reference"]["ids"].as_array().unwrap().len(), 4);
    assert!(run(&format!("train {TINY} --out full")).unwrap_err().contains("already holds a model"));

    let mask = "--mask cross.0.0,cross.0.1,cross.1.0";
    assert!(right_translations(folder.path(), &format!("--model full {mask}")) < 25);
    run(&format!("train --corpus toy.tsv --model full {mask} --steps 300 --batch-tokens 200 --rate 0.005 --out tuned"))
        .unwrap();
    assert!(right_translations(folder.path(), "--model tuned") >= 48);
    let worse = run("train --corpus toy.tsv --model full --steps 2 --rate 0.9 --target-lang fi --out worse").unwrap();
    assert!(worse.contains("\"saved_at_step\": 0"), "{worse}");
    assert!(std::fs::read_to_string(folder.path().join("worse/tokenizer_config.json")).unwrap().contains("\"fi\""));
    let log_probs = |flags: &str| {
        serde_json::from_str::<Value>(&run(&format!("trace --model tuned --corpus toy.tsv --limit 1 {flags}")).unwrap())
            .unwrap()["log_probs"]
            .take()
    };
    assert_eq!(log_probs(""), log_probs(mask));
}

#[test]
fn a_killed_run_goes_on_to_the_same_weights_on_any_threads() {
    let (folder, flags) = (toy(), format!("train {TINY} --steps 240 --batch-tokens 100"));
    let run = |more: &str| run_in(folder.path(), &format!("{flags} {more}"), "");
    let mut child = command(folder.path(), &format!("{flags} --out killed")).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    lines.find(|line| line.as_ref().unwrap().starts_with("Step 40"));
    child.kill().unwrap();
    assert!(!child.wait().unwrap().success());
    assert!(run("--out killed --seed 1").unwrap_err().contains("an unfinished run with other data or settings"));
    assert!(
        String::from_utf8(command(folder.path(), &format!("{flags} --out killed")).output().unwrap().stderr)
            .unwrap()
            .contains("going on from step")
    );
    run("--out whole --threads 1").unwrap();
    let [killed, whole] =
        ["killed", "whole"].map(|name| std::fs::read(folder.path().join(name).join("model.safetensors")).unwrap());
    assert!(killed == whole);
}
