//! `sweep --top`: its cells are the full sweep's, and nothing takes the other heads for harmless.

use std::collections::HashMap;

use headscope::internals::analysis::figures::Grid;
use headscope::internals::app::{Action, State};
use headscope::internals::features::importance::*;
use headscope::internals::plot::Paper;

use crate::commands::{run, run_in};
use crate::support::*;
use crate::workspace::{opened, settle};

type Row = HashMap<String, String>;

fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}

/// Without the baseline.
fn measured(rows: &[Row]) -> Vec<&Row> {
    rows[1..].iter().filter(|row| !row["bleu"].is_empty()).collect()
}

#[test]
fn measured_cells_are_the_full_sweeps_and_are_corrected_over_all_heads() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    let sweep = |flags: &str| {
        run_in(folder.path(), &format!("sweep --limit 30 --measures translations --out out {flags}"), "").unwrap();
        read_csv(&out.join("heads.csv"))
    };
    let top = sweep("--top 10 --no-cache");
    let shortlist = measured(&top);
    assert!((20..72).contains(&shortlist.len()), "{}", shortlist.len());
    assert!(!out.join("layers.csv").exists() && !out.join("layer-counts.csv").exists());
    for (row, cell) in top[1..].iter().zip(read_csv(&out.join("heads-bleu.csv"))) {
        let is_left_out = row["bleu"].is_empty();
        let cells = [&row["delta_bleu"], &row["changed"], &row["delta_bleu_significant"], &cell["significant"]];
        assert!(cells.iter().all(|cell| cell.is_empty() == is_left_out), "{}", row["head"]);
    }
    // Benjamini and Hochberg's, with p = 1 for the others.
    let mut all_p = Vec::from_iter(shortlist.iter().map(|row| number(row, "delta_bleu_p")));
    all_p.resize(144, 1.0);
    all_p.sort_by(f64::total_cmp);
    for row in &shortlist {
        let from_here = all_p.iter().zip(1..).filter(|&(&p, _)| p >= number(row, "delta_bleu_p"));
        let expected = from_here.map(|(p, rank)| p * 144.0 / f64::from(rank)).fold(1.0, f64::min);
        assert_near(&[number(row, "delta_bleu_corrected_p")], &[expected], 1e-3);
    }
    let reopened = Results::open(&out).unwrap().sweep;
    assert_eq!((reopened.settled_top(), reopened.done(Pass::Translations)), (Some(10), 0));

    let full = sweep("");
    assert!(measured(&full).len() == 144 && out.join("layers.csv").exists());
    assert!(Results::open(&out).unwrap().sweep.shortlist().is_none());
    assert_same_cells(&top, &full);

    let mut ranked = measured(&full);
    ranked.sort_by(|a, b| number(a, "bleu").total_cmp(&number(b, "bleu")));
    assert!(ranked[..3].iter().all(|first| shortlist.iter().any(|row| row["head"] == first["head"])));
}

fn assert_same_cells(top: &[Row], full: &[Row]) {
    for (ours, theirs) in top.iter().zip(full).filter(|(ours, _)| !ours["bleu"].is_empty()) {
        let is_corrected = |column: &str| column.ends_with("corrected_p") || column.ends_with("significant");
        for column in ours.keys().filter(|column| !is_corrected(column)) {
            assert_eq!(ours[column], theirs[column], "{column} of {}", ours["head"]);
        }
    }
}

#[test]
fn under_means_and_a_mask_it_copes_with_rows_that_cannot_be_scored() {
    let folder = tempfile::tempdir().unwrap();
    let corpus = "source\treference\n我喜欢茶。\tI like tea.\n他是我的老师。\tHe is my teacher.\n今天很冷。\t\n\
        \tNothing.\n我们去学校吧。\tLet's go to school.\n她有一只猫。\tShe has a cat.\n\
        你住在哪里？\tWhere do you live?\n我不知道他的名字。\tI don't know his name.\n";
    std::fs::write(folder.path().join("corpus.tsv"), corpus).unwrap();
    let sweep = |flags: &str, out: &str| {
        let edits = "--mask enc.0.3=0,dec.2.5=mean,cross.5.3=0.5 --ablation mean";
        let command =
            format!("sweep --corpus corpus.tsv --measures translations --no-cache {edits} {flags} --out {out}");
        run_in(folder.path(), &command, "").unwrap();
        read_csv(&folder.path().join(out).join("heads.csv"))
    };
    let top = sweep("--top 5", "top");
    assert!((10..100).contains(&measured(&top).len()));
    assert_same_cells(&top, &sweep("", "full"));
}

#[test]
fn on_very_few_rows_no_head_drops_out() {
    let folder = tempfile::tempdir().unwrap();
    run_in(folder.path(), "sweep --limit 4 --measures translations --top 5 --out out", "").unwrap();
    assert_eq!(measured(&read_csv(&folder.path().join("out/heads.csv"))).len(), 144);
}

#[test]
fn what_needs_all_rows_or_all_heads_is_refused() {
    for (flags, named) in [
        ("--top 0", "--top"),
        ("--top 5 --shard 1/2 --out out", "--shard"),
        ("--top 5 --ablation mean --against-zeroing", "--against-zeroing"),
        ("--top 5 --measures loss", "needs translations"),
        ("--top 5 --sentence 你好。", "no references"),
    ] {
        let message = run(&format!("sweep {flags}"), "").unwrap_err();
        assert!(message.contains(named), "{flags}: {message}");
    }
}

#[test]
fn the_window_marks_the_rest_until_all_heads_are_swept() {
    let grid = |state: &State| state.grid().unwrap().figure.into_picture::<Grid>().unwrap();
    let mut workspace = opened(8);
    let chrf = Action::colour_by(ByColumn(Column::Chrf));
    let state = settle(&mut workspace, [Action::ShowTab(TAB), start(Study::Top(3), None), chrf]);
    let shown = grid(state);
    assert!(!shown.unmeasured.is_empty() && shown.values.len() + shown.unmeasured.len() == 144);
    assert!(state.studied().unwrap().layer_charts.iter().all(Option::is_none));
    let table = state.exportable().into_iter().find(|found| found.figure.name == "heads").unwrap();
    assert!(table.command.line(Paper::default()).unwrap().contains("--top 3"));

    let state = settle(&mut workspace, [start(Study::Curves { same_split: false }, None)]);
    let curves = state.studied().unwrap().results.curves.as_ref().unwrap();
    assert_eq!((curves.counts().last(), &grid(state).values), (Some(&144), &shown.values));

    let all = grid(settle(&mut workspace, [start(Study::Pass(Pass::Translations), None)]));
    assert!(all.unmeasured.is_empty() && shown.values.iter().all(|(head, value)| all.values[head] == *value));
}
