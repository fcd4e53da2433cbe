//! Word alignment: reading and scoring gold links, the links of a model, and attention on the forced reference.

use std::path::Path;

use headscope::internals::analysis::alignment::{Method, Splitting, WordAttention};
use headscope::internals::analysis::attention::{Reading, RowLabel, layer_maps};
use headscope::internals::analysis::scope::Scope;
use headscope::internals::analysis::trace::Trace;
use headscope::internals::app::Action;
use headscope::internals::common::control::Uninterrupted;
use headscope::internals::data::corpus::CorpusSource;
use headscope::internals::data::links::{GoldSource, as_line};
use headscope::internals::engine::heads::{HeadId, HeadMask};
use headscope::internals::engine::kernels::Backend;
use headscope::internals::features::alignment::{Alignment, ErrorRates, open_gold};
use headscope::internals::features::attention::{AttentionView, view_attention};
use headscope::internals::plot::Paper;
use headscope::internals::plot::export::save;
use serde_json::Value;

use crate::commands::{command, run_in};
use crate::support::*;
use crate::workspace::{masking, opened, settle};

const REFERENCE: &str = "She wrote her mother a long letter.";
const PAIRS: &str = "我 爱 你 。 ||| I love you very much .\n她 写 了 一 封 信 。 ||| She wrote a letter .\n";
/// Counted from 1, with the source first.
const GOLD: &str = "1-1 2-2 3-3 2p4 2p5 4-6\n1-1 2-2 3p2 4-3 6-4 7-5\n";

fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    folder
}

/// Of the first row of a table of scores.
fn attention_of(trace: &Trace, splitting: Splitting) -> WordAttention {
    WordAttention::of_recording(&trace.setup.model, &trace.source, &trace.target, &trace.recording, splitting).unwrap()
}

fn error_rate(csv: &str) -> f64 {
    let mut rows = csv::Reader::from_reader(csv.as_bytes()).into_deserialize();
    let first: std::collections::HashMap<String, String> = rows.next().unwrap().unwrap();
    first["error_rate"].parse().unwrap()
}

fn score(gold: &str, flags: &str) -> Result<f64, String> {
    let folder = folder_with(&[("pairs.txt", PAIRS), ("gold", gold), ("links", "0-0 1-1 1-3 0-4\n0-0 2-1 6-4\n")]);
    run_in(folder.path(), &format!("align --links links --gold gold {flags}"), "").map(|csv| error_rate(&csv))
}

#[test]
fn every_convention_of_gold_links_gives_the_same_error_rate() {
    // Of 7 links, 4 are sure and 2 more possible. The gold has 9 sure ones.
    let expected = 100.0 * (1.0 - (4.0 + 6.0) / (7.0 + 9.0));
    let from_zero = "0-0 1-1 2-2 1?3 1?4 3-5\n0-0 1-1 2?1 3-2 5-3 6-4\n";
    let turned = "1-1 2-2 3-3 4p2 5p2 6-4\n1-1 2-2 2p3 3-4 4-6 5-7\n";
    for gold in [GOLD, from_zero, turned] {
        assert_near(&[score(gold, "--corpus pairs.txt").unwrap()], &[expected], 1e-9);
    }
    assert_near(&[score(from_zero, "").unwrap()], &[expected], 1e-9);
    assert_near(&[score(turned, "--gold-from 1 --gold-order target-first").unwrap()], &[expected], 1e-9);
}

#[test]
fn gold_links_that_are_in_doubt_or_do_not_fit_are_refused_with_the_cause() {
    for (gold, cause) in [
        ("1-1 2-2\n1-1\n", "--gold-from"),
        ("0-1 1-0 2-3\n0-0\n", "--gold-order"),
        ("0-0\n0-0 9-9\n", "Line 2 has 9-9"),
        ("0-0\n", "1 line"),
        ("0-0\n0:0\n", "line 2"),
        ("\n\n", "no links"),
    ] {
        let error = score(gold, "--corpus pairs.txt").unwrap_err();
        assert!(error.contains(cause), "{gold}: {error}");
    }
    assert!(score("1-1 2-2 4-2 5-1\n1-1 2-3 5-7\n", "--gold-from 1").unwrap_err().contains("changed round"));
    let with_link_to_no_word = score("1-1 2-2 2-4 1-5 0-3\n1-1 3-2 7-5\n", "--gold-order source-first");
    assert!(with_link_to_no_word.unwrap_err().contains("links to no word"));
}

#[test]
fn a_heads_links_follow_the_largest_weights_of_the_forced_trace() {
    // In the reference each word is one token, and the source is split as it is tokenized.
    let flags = ["--sentence", "我爱你。", "--sentence-reference", "I love you."];
    let printed = |arguments: &str| {
        let output = command(tempfile::tempdir().unwrap().path(), arguments).args(flags).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    let line: Value = serde_json::from_str(&printed("trace --on-reference")).unwrap();
    assert_eq!(line["target_tokens"], serde_json::json!(["▁I", "▁love", "▁you", ".", "</s>"]));
    let tokens: Vec<String> = serde_json::from_value(line["source_tokens"].clone()).unwrap();
    let weights: Vec<Vec<f32>> = serde_json::from_value(line["attention"]["cross"][4][2].clone()).unwrap();
    // A lone separator at the start belongs to the first word.
    let lone = usize::from(tokens[0] == "▁");
    let top_word = |row: &Vec<f32>| {
        let mut words = row[lone..tokens.len() - 1].to_vec();
        words[0] += row[..lone].iter().sum::<f32>();
        (0..words.len()).max_by(|&a, &b| words[a].total_cmp(&words[b])).unwrap()
    };
    for (rows, steps) in [("predicted", &weights[..4]), ("input", &weights[1..])] {
        let mut links = Vec::from_iter(steps.iter().map(top_word).zip(0..));
        links.sort();
        let expected = Vec::from_iter(links.iter().map(|(source, target)| format!("{source}-{target}"))).join(" ");
        assert_eq!(printed(&format!("align --heads cross.4.2 --rows {rows}")).trim(), expected);
    }
}

#[test]
fn the_vote_links_a_word_to_its_translation_and_masked_heads_have_none() {
    let attention_under = |mask: &HeadMask| {
        let trace = Trace::forcing(&ZH_EN, FIRST_SOURCE, REFERENCE, mask, &Uninterrupted).unwrap();
        attention_of(&trace, Splitting::AsShown)
    };
    let attention = attention_under(HeadMask::NONE);
    let links = attention.links(Method::Vote).unwrap();
    let source_of = |word: &str| {
        let link = links.iter().find(|link| attention.target[link.target].label == word).unwrap();
        attention.source[link.source].label.as_str()
    };
    assert!("母亲".contains(source_of("mother")), "{}", as_line(&links));
    assert!(source_of("letter").contains('信'), "{}", as_line(&links));

    let head: HeadId = "cross.1.0".parse().unwrap();
    let alone = Method::Mean { scope: Scope::Head(head), rows: RowLabel::Input };
    assert!(attention_under(&mask("cross.1.0")).links(alone).is_err());
    assert!(attention_under(&mask("cross.1.0=0.5")).links(alone).is_ok());
}

#[test]
fn rows_by_input_are_the_same_weights_under_the_token_before() {
    let llama = open(&in_repository("tests/fixtures/tiny-llama"), Backend::Tuned);
    for (setup, source) in [(&*ZH_EN, FIRST_SOURCE), (&llama, "Sie schrieb einen Brief.")] {
        let trace = Trace::forcing(setup, source, REFERENCE, HeadMask::NONE, &Uninterrupted).unwrap();
        let layer = setup.model.layout().first_pinned().layer;
        let map = |rows| layer_maps(&trace, layer, Reading { rows, ..Reading::default() }).unwrap().swap_remove(0);
        let [predicted, input] = RowLabel::ALL.map(map);
        assert_eq!(predicted.values, input.values);
        assert_eq!(predicted.queries.units[0].label, input.queries.units[1].label);
        let links = attention_of(&trace, Splitting::AtSpaces).links(Method::Vote).unwrap();
        assert_eq!(links.len(), REFERENCE.split(' ').count());
    }
}

#[test]
fn own_translations_keep_their_rows_and_a_source_of_spaces_has_no_links() {
    let folder = folder_with(&[("test.zh", &format!("我爱你。\n\n{}\n你好。\n", "猫 ".repeat(2000)))]);
    let align = |input: [&str; 2]| {
        let output = command(folder.path(), "align --own-translation --print words").args(input).output().unwrap();
        assert!(output.status.success(), "{input:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let [first, last] = ["我爱你。", "你好。"].map(|source| align(["--sentence", source]));
    assert_eq!(align(["--corpus", "test.zh"]), format!("{first}\n\n{last}"));
    assert_eq!(align(["--sentence", " "]), "\n");
}

#[test]
fn every_row_keeps_its_line_and_its_links_depend_on_no_other() {
    let sources = format!("我 爱 你 。\n\n{}\n你 好\n", "猫 ".repeat(2000));
    let folder = folder_with(&[("test.zh", &sources), ("test.en", "I love you .\n\nCats .\n\n")]);
    let align = |flags: &str| {
        run_in(folder.path(), &format!("align --pretokenized --corpus test.zh --reference test.en {flags}"), "")
            .unwrap()
    };
    let first = align("--limit 1");
    assert_eq!(first.split(' ').count(), 4);
    assert_eq!(align(""), format!("{first}\n\n\n"));
    assert_eq!(align("--limit 1 --print words"), format!("我 爱 你 。 ||| I love you . ||| {first}"));
}

#[test]
fn the_window_colours_the_grid_by_gold_links_and_its_commands_give_the_same() {
    let folder = folder_with(&[("pairs.txt", PAIRS), ("gold", GOLD), ("bad", "0-0\n")]);
    let place = |name: &str| folder.path().join(name);
    let gold = |name| open_gold(Some(GoldSource { file: place(name), first_number: None, order: None }));
    let reading = Reading { is_of_reference: true, rows: RowLabel::Input, ..Reading::default() };
    let mut workspace = opened(1);
    settle(&mut workspace, [Action::OpenCorpus(CorpusSource::files(&[place("pairs.txt")]))]);
    let view = view_attention(AttentionView { reading, ..AttentionView::default() });
    let actions = [Action::SelectRow(1), masking("cross.0.1"), view, gold("gold")];
    assert!(settle(&mut workspace, actions).is_coloured_by(&ErrorRates));

    let state = settle(&mut workspace, [gold("bad")]);
    assert!(state.notice.as_ref().unwrap().is_error);
    assert_eq!(state.feature::<Alignment>().gold(state).unwrap().name, "gold");
    let numbers = |file: &Path| {
        let mut rows = read_csv(file);
        rows.iter_mut().for_each(|row| row.retain(|column, _| column != "corpus"));
        rows
    };
    let found = state.exportable();
    for (name, made) in [("heads-alignment", "figures"), ("alignment", "figures"), ("attention", "figures/row-1")] {
        let found = found.iter().find(|found| found.figure.name.starts_with(name)).unwrap();
        let line = shlex::split(&found.command.line(Paper::default()).unwrap()).unwrap();
        assert!(command(folder.path(), "").args(&line[1..]).output().unwrap().status.success(), "{line:?}");
        save(&found.figure, Paper::default(), &place("window.csv")).unwrap();
        assert_eq!(numbers(&place(&format!("{made}/{}.csv", found.figure.name))), numbers(&place("window.csv")));
    }
}
