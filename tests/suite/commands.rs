//! The binary, run from an empty folder with no display and no network.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::support::*;

pub fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_headscope"));
    command
        .args(arguments.split_whitespace())
        .current_dir(folder)
        .env("HF_HUB_OFFLINE", "1")
        .env("HEADSCOPE_HOME", folder.join("home"))
        .env("HEADSCOPE_CACHE", folder.join("cache"));
    command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
    command
}

/// Standard output if it succeeds, else standard error.
pub fn run_in(folder: &Path, arguments: &str, input: &str) -> Result<String, String> {
    let mut child =
        command(folder, arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

pub fn run(arguments: &str, input: &str) -> Result<String, String> {
    run_in(tempfile::tempdir().unwrap().path(), arguments, input)
}

fn case(number: usize) -> Value {
    fixture::<Value>("zh-en")["cases"][number].take()
}

#[test]
fn translate_keeps_blank_lines_and_applies_the_mask() {
    let (first, second) = (case(10), case(11));
    let field = |case: &Value, name: &str| case[name].as_str().unwrap().to_owned();
    let input = format!("{}\r\n\r\n{}", field(&first, "source"), field(&second, "source"));
    let output = run(&format!("translate --corpus - --mask {}", field(&first, "mask")), &input).unwrap();
    assert_eq!(output, format!("{}\n\n{}\n", field(&first, "text"), field(&second, "text")));
}

#[test]
fn likelihood_gives_pytorchs_log_probabilities_and_keeps_a_refused_row() {
    let case = case(10);
    let [source, text, mask] = ["source", "text", "mask"].map(|name| case[name].as_str().unwrap());
    let input = format!("source\treference\n{source}\t\n{source}\t{text}\n");
    let output = run(&format!("likelihood --corpus - --mask {mask}"), &input).unwrap();
    let rows: Vec<Value> = output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let log_probs = |row: &Value| serde_json::from_value::<Vec<f64>>(row["log_probs"].clone()).unwrap();
    assert!(rows[0]["log_prob"].is_null());
    assert_near(&log_probs(&rows[1]), &log_probs(&case), 1e-3);
    assert_near(&[rows[1]["log_prob"].as_f64().unwrap()], &[log_probs(&case).iter().sum::<f64>()], 1e-2);
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let script = run(&format!("--completions {shell}"), "").unwrap();
        assert!(script.contains("export-model") && script.contains("against-zeroing"), "{shell}");
    }
}

#[test]
fn trace_prints_json_and_writes_figures() {
    let folder = tempfile::tempdir().unwrap();
    let line: Value = serde_json::from_str(
        &run_in(folder.path(), "trace --limit 1 --out out --head enc.1.2 --compare No.", "").unwrap(),
    )
    .unwrap();
    assert_eq!([&line["source_ids"], &line["target_ids"]], [&case(0)["source_ids"], &case(0)["target_ids"]]);
    assert_eq!(line["attention"]["cross"][5][7].as_array().unwrap().len(), line["log_probs"].as_array().unwrap().len());
    for name in ["translation", "effects", "contrast", "attention-enc.1.2", "lines-enc.1.2", "attention-enc.1"] {
        for extension in ["svg", "pdf", "png", "csv"] {
            assert!(
                std::fs::metadata(folder.path().join(format!("out/row-1/{name}.{extension}"))).unwrap().len() > 200
            );
        }
    }
}

#[test]
fn bench_reports_the_translations_that_it_timed() {
    let report: Value = serde_json::from_str(&run("bench --limit 2", "").unwrap()).unwrap();
    assert!(
        ["cold_ms", "click_ms", "click_p95_ms", "pass_s"].iter().all(|field| report[field].as_f64().unwrap() > 0.0)
    );
    let (clicks, corpus) = (report["clicks"].as_array().unwrap(), demo(2));
    assert_eq!(clicks.len(), 10);
    for click in clicks {
        let source = &corpus.pairs[click["row"].as_u64().unwrap() as usize].source;
        assert_eq!(click["translation"], plain_text(source, &mask(click["head"].as_str().unwrap())));
    }
}

#[test]
fn bad_arguments_fail_with_the_cause() {
    let cases = [
        ("translate --mask enc.6.0", "there is no head enc.6.0"),
        ("--tab nowhere", "there is no --tab nowhere: choose among"),
        // A flag's value may be the name of a command.
        ("--tab train", "there is no --tab train: choose among"),
        ("--corpus train translate", "cannot read train"),
        ("corpus.tsv translate", "takes its files through --model and --corpus"),
        ("likelihood --columns 1", "has no references"),
        ("translate --mask encoder", "is not a head"),
        ("translate --model missing", "there is no model missing"),
        ("translate --corpus missing.tsv", "cannot read missing.tsv"),
        ("translate --corpus -", "standard input has no sentences"),
        ("sweep --shard 0/2 --out out", "K from 1 to N"),
        ("sweep --columns 1 --measures loss", "has no references"),
        ("prune --columns 1", "with a reference"),
        ("export-model --out out", "no head is masked"),
        ("translate --columns 1,9", "there is no column 9"),
        ("trace --limit 1 --out out --word zebra", "has no word \"zebra\""),
    ];
    for (arguments, cause) in cases {
        let error = run(arguments, "").unwrap_err();
        assert!(error.contains(cause), "{arguments}: {error}");
    }
}

#[test]
fn a_folder_named_like_a_bundled_model_is_used_only_when_it_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments: &str| run_in(folder.path(), &format!("{arguments} --limit 1"), "").unwrap();
    let (full, masked) = (run("translate"), run("translate --mask cross.5.3"));
    run("export-model --mask cross.5.3 --out zh-en");
    assert!(full != masked && [run("translate"), run("translate --model zh-en")] == [full, masked]);
}

#[test]
fn an_over_long_row_keeps_its_line_and_does_not_stop_the_run() {
    let output = run("translate --corpus -", &format!("{}\n{FIRST_SOURCE}", "好 ".repeat(900))).unwrap();
    assert_eq!(output, format!("\n{}\n", case(0)["text"].as_str().unwrap()));
}

#[cfg(target_os = "linux")]
#[test]
fn without_a_display_the_message_points_to_the_commands() {
    assert!(run("", "").unwrap_err().contains("headscope --help"));
}
