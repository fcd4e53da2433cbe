//! `contrast`, against the reference's margins on zh-en.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use serde::Deserialize;
use tempfile::TempDir;

use crate::commands::{command, run_in};
use crate::support::*;

const HEADER: &str = "source\tcorrect\twrong\tcounterfactual\tcategory\n";

/// Lists are by row, or under `positions` by position in the first row.
#[derive(Deserialize)]
struct Expected {
    rows: Vec<[String; 5]>,
    full: Vec<f64>,
    counterfactual: Vec<f64>,
    zero: BTreeMap<String, Vec<f64>>,
    mean: BTreeMap<String, Vec<f64>>,
    patch: BTreeMap<String, Vec<f64>>,
    positions: BTreeMap<String, Vec<f64>>,
}

type Row = HashMap<String, String>;

/// It holds the fixture's rows as `set.tsv`, with any `more`.
fn folder_with_set(more: &str) -> (TempDir, Expected) {
    let expected: Expected = fixture("minimal-pairs");
    let rows: String = expected.rows.iter().map(|row| row.join("\t") + "\n").collect();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("set.tsv"), [HEADER, &rows, more].concat()).unwrap();
    (folder, expected)
}

fn printed(folder: &Path, flags: &str) -> Vec<Row> {
    let table = run_in(folder, &format!("contrast {flags}"), "").unwrap();
    csv::Reader::from_reader(table.as_bytes()).deserialize().map(Result::unwrap).collect()
}

/// Standard error, of a run that succeeds.
fn said(folder: &Path, flags: &str) -> String {
    let output = command(folder, &format!("contrast {flags}")).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{said}");
    said
}

fn numbers<'a>(rows: impl IntoIterator<Item = &'a Row>, column: &str) -> Vec<f64> {
    rows.into_iter().map(|row| row[column].parse().unwrap()).collect()
}

fn mean(margins: &[f64]) -> f64 {
    margins.iter().sum::<f64>() / margins.len() as f64
}

fn accuracy(margins: &[f64]) -> f64 {
    100.0 * margins.iter().filter(|&&margin| margin > 0.0).count() as f64 / margins.len() as f64
}

#[test]
fn the_table_of_heads_has_the_references_margins_under_each_ablation() {
    let (folder, expected) = folder_with_set("");
    let full = &expected.full;
    for (ablation, by_head) in [("zero", &expected.zero), ("mean", &expected.mean), ("patch", &expected.patch)] {
        let table = printed(folder.path(), &format!("--corpus set.tsv --measures heads --ablation {ablation}"));
        assert_eq!((table.len(), table[0]["head"].as_str()), (145, "none"));
        for (head, margins) in by_head.iter().map(|(head, margins)| (head.as_str(), margins)).chain([("none", full)]) {
            let row = table.iter().find(|row| row["head"] == head).unwrap();
            let ours = ["accuracy", "margin", "delta_accuracy", "delta_margin"].map(|name| numbers([row], name)[0]);
            let change = mean(margins) - mean(full);
            assert_near(&ours, &[accuracy(margins), mean(margins), accuracy(margins) - accuracy(full), change], 1e-3);
            assert_eq!(row["delta_margin_p"], "", "four rows are too few to test");
            if ablation == "patch" {
                let share = change / (mean(&expected.counterfactual) - mean(full));
                assert_near(&numbers([row], "recovered"), &[share], 1e-3);
            }
        }
    }
    let table = run_in(folder.path(), "contrast --corpus set.tsv", "").unwrap();
    assert!(table.starts_with("head,accuracy,margin,delta_accuracy,delta_margin,"));
}

#[test]
fn rows_and_categories_show_the_full_model_beside_the_mask_and_bad_rows_are_named() {
    let long = format!("{}\tYes.\tNo.\t\t\n", "好，".repeat(600));
    let (folder, expected) =
        folder_with_set(&format!("你好。\tA ﬁsh.\tA fish.\t\t\n{long}你好。\tHi.\tHi <pad>.\t\t\n"));
    let said = said(folder.path(), "--corpus set.tsv --measures accuracy --mask cross.5.3 --out out");
    for (pair, cause) in [(5, "the same tokens"), (6, "this model takes"), (7, "never writes")] {
        let is_named = |line: &str| line.contains(&format!("pair {pair} (")) && line.contains(cause);
        assert!(said.lines().any(is_named), "{said}");
    }
    let rows = read_csv(&folder.path().join("out/contrast-rows.csv"));
    let masked = &expected.zero["cross.5.3"];
    assert_near(&numbers(&rows[..4], "full_margin"), &expected.full, 1e-3);
    assert_near(&numbers(&rows[..4], "margin"), masked, 1e-3);
    assert!(rows[4..].iter().all(|row| row["margin"].is_empty() && !row["left_out"].is_empty()));

    let groups = read_csv(&folder.path().join("out/contrast-categories.csv"));
    assert_eq!(Vec::from_iter(groups.iter().map(|group| &group["category"])), ["all", "her", "his"]);
    let means = [mean(masked), mean(&[masked[0], masked[3]]), mean(&masked[1..3])];
    assert_near(&numbers(&groups, "margin"), &means, 1e-3);
}

#[test]
fn a_head_is_patched_at_each_position() {
    let (folder, expected) = folder_with_set("");
    for (head, changes) in &expected.positions {
        let flags = format!("--corpus set.tsv --measures positions --head {head}");
        let tokens = printed(folder.path(), &format!("{flags} --pair 1"));
        assert_near(&numbers(&tokens, "delta_margin"), changes, 1e-3);
        // The sources differ in their first character, and the translations after "to".
        let (part, word) = if head.starts_with("enc") { ("the cue", "她") } else { ("the choice", "to") };
        let in_part = Vec::from_iter(tokens.iter().filter(|token| token["part"] == part));
        assert!(in_part.iter().all(|token| token["word"].starts_with(word)) && !in_part.is_empty(), "{tokens:?}");

        let parts = printed(folder.path(), &format!("{flags} --limit 1"));
        assert_near(&[numbers(&parts, "delta_margin").iter().sum::<f64>()], &[changes.iter().sum::<f64>()], 1e-2);
    }
}

#[test]
fn shards_merge_into_the_whole() {
    let (folder, _) = folder_with_set("");
    let flags = "--corpus set.tsv --measures heads --ablation patch --no-cache";
    said(folder.path(), &format!("{flags} --out whole"));
    assert!(said(folder.path(), &format!("{flags} --shard 2/2 --out parts")).contains("2 of 4 pairs"));
    said(folder.path(), &format!("{flags} --shard 1/2 --out parts"));
    let table = |name: &str| read_csv(&folder.path().join(name).join("contrast-heads.csv"));
    assert_eq!(table("parts"), table("whole"));

    // Under another ablation, those parts are of no use.
    let other = said(folder.path(), "--corpus set.tsv --measures heads --shard 1/2 --out parts");
    assert!(other.contains("shard-2-of-2-patch.pairs.json is of another") && other.contains("2 of 4 pairs"), "{other}");
    assert!(folder.path().join("parts/shard-1-of-2-patch.pairs.json").exists(), "and they stay");
}

#[test]
fn a_shard_of_format_1_is_taken_up_unless_it_is_damaged() {
    let (folder, expected) = folder_with_set("");
    let stored = std::fs::read_to_string(in_repository("tests/fixtures/format-1.pairs.json")).unwrap();
    let finish = |out: &str, first_part: &str| {
        std::fs::create_dir(folder.path().join(out)).unwrap();
        std::fs::write(folder.path().join(out).join("first.pairs.json"), first_part).unwrap();
        said(folder.path(), &format!("--corpus set.tsv --measures heads --ablation patch --shard 2/2 --out {out}"))
    };
    finish("whole", &stored);
    let table = read_csv(&folder.path().join("whole/contrast-heads.csv"));
    let row = table.iter().filter(|row| row["head"] == "cross.5.3");
    assert_near(&numbers(row, "margin"), &[mean(&expected.patch["cross.5.3"])], 1e-3);

    let damaged = finish("damaged", &stored.replacen("5.21", "6.21", 1));
    assert!(damaged.contains("checksum does not match") && damaged.contains("2 of 4 pairs"), "{damaged}");
}

#[test]
fn the_search_holds_out_whole_families_and_its_heads_do_what_it_reports() {
    let (folder, _) = folder_with_set("");
    let flags = "--corpus set.tsv --ablation patch";
    let found = &printed(folder.path(), &format!("{flags} --measures fewest"))[0];
    // The first two mirror each other.
    assert_eq!((found["held_out_pairs"].as_str(), found["is_flipped"].as_str()), ("3 4", "true"));
    assert_eq!(found["bleu"], "", "a corpus cannot be patched");
    // The column names each head's edit, so it needs no --ablation.
    said(folder.path(), &format!("--corpus set.tsv --measures accuracy --mask {} --out out", found["heads"]));
    let margins = numbers(&read_csv(&folder.path().join("out/contrast-rows.csv")), "margin");
    assert!(accuracy(&margins[..2]) <= 50.0);
    assert_near(&numbers([found], "margin"), &[mean(&margins[2..])], 1e-5);
}

#[test]
fn a_search_with_nothing_to_flip_says_so() {
    let folder = tempfile::tempdir().unwrap();
    let rows = "他把钥匙弄丢了。\tKeys his lost he.\tHe lost his keys.\t\t\n你好。\tBanana of.\tHello.\t\t\n";
    std::fs::write(folder.path().join("set.tsv"), [HEADER, rows].concat()).unwrap();
    assert!(said(folder.path(), "--corpus set.tsv --measures fewest --out out").contains("Nothing to flip"));
    let found = &read_csv(&folder.path().join("out/contrast-fewest-mask.csv"))[0];
    assert_eq!((found["heads"].as_str(), found["is_flipped"].as_str()), ("", "false"));

    let refusals = [
        ("--ablation patch", "a column named counterfactual"),
        ("--measures positions --head enc.0.0", "a column named counterfactual"),
        ("--measures positions --head enc.0.0 --mask enc.0.0=0.5", "enc.0.0 is in the mask"),
        ("--measures positions", "--head"),
        ("--head enc.0.0", "--measures positions"),
        ("--flip-to 20", "--measures fewest"),
        ("--measures fewest --limit 1", "share their sentences"),
    ];
    for (flags, cause) in refusals {
        let error = run_in(folder.path(), &format!("contrast --corpus set.tsv {flags}"), "").unwrap_err();
        assert!(error.contains(cause), "{flags}: {error}");
    }
}
