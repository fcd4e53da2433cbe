//! A second model beside the open one. `two-models.json` has PyTorch's translations, sacreBLEU's scores and NumPy's bootstrap.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use headscope::internals::analysis::beside::{ensure_comparable, following, names};
use headscope::internals::analysis::figures::SideBySide;
use headscope::internals::app::{Action, Export, ModelSource, State, Workspace, open_beside};
use headscope::internals::common::checksummed;
use headscope::internals::engine::decode::{Prompt, Setup};
use headscope::internals::engine::heads::HeadId;
use headscope::internals::engine::kernels::Backend;
use headscope::internals::features::characters::{self, Characters, Pane};
use headscope::internals::features::importance::{self, Column, Pass, Study, start};
use headscope::internals::features::probes::{self, ProbeSource, ProbeView, Probes, view_probes};
use headscope::internals::features::translate;
use headscope::internals::features::two_models::{ComparisonPage, TAB, show_comparison};
use serde::Deserialize;

use crate::commands::run_in;
use crate::support::*;
use crate::workspace::{masking, opened, settle};

type Row = HashMap<String, String>;

#[derive(Deserialize)]
struct Fixture {
    pruned: String,
    outputs: [Vec<String>; 2],
    chrf: [Vec<f64>; 2],
    scores: HashMap<String, HashMap<String, f64>>,
    pruned_delta_bleu: HashMap<String, f64>,
}

fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap_or_else(|_| panic!("{column} is no number in {row:?}"))
}

fn beside(folder: impl AsRef<Path>) -> Action {
    open_beside(Some(ModelSource::named(in_repository("").join(folder).to_str().unwrap())))
}

/// Holds the export `pruned`.
fn folder_with_export(flags: &str) -> (tempfile::TempDir, Fixture) {
    let (folder, expected) = (tempfile::tempdir().unwrap(), fixture::<Fixture>("two-models"));
    run_in(folder.path(), &format!("export-model --limit 1 --mask {} --out pruned {flags}", expected.pruned), "")
        .unwrap();
    (folder, expected)
}

#[test]
fn scores_are_sacrebleus_and_the_interval_is_numpys() {
    let (folder, expected) = folder_with_export("--remove");
    let printed = run_in(folder.path(), "compare --beside pruned --limit 40 --out out", "").unwrap();
    assert_eq!(printed, std::fs::read_to_string(folder.path().join("out/compare-scores.csv")).unwrap());
    let scores = read_csv(&folder.path().join("out/compare-scores.csv"));
    assert_eq!(scores.len(), 2);
    for row in &scores {
        let wanted = &expected.scores[&row["metric"]];
        // The two bootstraps draw different resamples.
        let slack = 0.03 * (wanted["high"] - wanted["low"]);
        let columns =
            [("open", 1e-4), ("second", 1e-4), ("difference", 1e-4), ("low", slack), ("high", slack), ("p", 0.025)];
        for (column, tolerance) in columns {
            assert_near(&[number(row, column)], &[wanted[column]], tolerance);
        }
        assert_eq!(row["significant"], (wanted["p"] <= 0.05).to_string());
        assert_eq!([&row["model"], &row["mask"], &row["beside"], &row["sentences"]], ["zh-en", "none", "pruned", "40"]);
        assert_eq!(row["beside_mask"], expected.pruned);
    }

    let sentences = read_csv(&folder.path().join("out/compare-sentences.csv"));
    assert_eq!(sentences.len(), 40);
    assert!(sentences.is_sorted_by(|one, next| number(one, "words_differing") >= number(next, "words_differing")));
    for row in &sentences {
        let place = number(row, "row") as usize - 1;
        assert_eq!([&row["open"], &row["second"]], [&expected.outputs[0][place], &expected.outputs[1][place]]);
        assert_eq!(number(row, "words_differing") > 0.0, row["open"] != row["second"]);
        let chrf = [number(row, "open_chrf"), number(row, "second_chrf")];
        assert_near(&chrf, &[expected.chrf[0][place], expected.chrf[1][place]], 1e-4);
    }
}

#[test]
fn both_grids_are_pytorchs_and_pruned_heads_have_no_value() {
    let (folder, expected) = folder_with_export("--remove");
    run_in(folder.path(), "compare --beside pruned --limit 12 --heads --out out", "").unwrap();
    let rows = read_csv(&folder.path().join("out/compare-heads.csv"));
    let of_full = &fixture::<serde_json::Value>("sweep")["heads"];
    assert_eq!(rows.len(), 144);
    for row in &rows {
        assert_near(&[number(row, "open")], &[of_full[&row["head"]]["delta_bleu"].as_f64().unwrap()], 1e-3);
        if mask(&expected.pruned).contains(row["head"].parse().unwrap()) {
            assert_eq!([&row["second"], &row["difference"]], ["", ""]);
        } else {
            assert_near(&[number(row, "difference")], &[number(row, "second") - number(row, "open")], 1e-9);
        }
    }
    for (head, wanted) in &expected.pruned_delta_bleu {
        assert_near(&[number(rows.iter().find(|row| row["head"] == *head).unwrap(), "second")], &[*wanted], 1e-3);
    }

    // Pearson's correlation of the mean ranks.
    let shared = Vec::from_iter(rows.iter().filter(|row| !row["second"].is_empty()));
    let [open, second] = ["open", "second"].map(|column| {
        let mut sorted = Vec::from_iter(shared.iter().map(|row| number(row, column)));
        sorted.sort_by(f64::total_cmp);
        let centred_rank = |value: f64| {
            let ties = sorted.partition_point(|&other| other < value) + sorted.partition_point(|&other| other <= value);
            (ties as f64 - sorted.len() as f64) / 2.0
        };
        Vec::from_iter(shared.iter().map(|row| centred_rank(number(row, column))))
    });
    let dot = |one: &[f64], other: &[f64]| one.iter().zip(other).map(|(one, other)| one * other).sum::<f64>();
    let correlation = dot(&open, &second) / (dot(&open, &open) * dot(&second, &second)).sqrt();
    assert_near(&[number(&rows[0], "spearman")], &[correlation], 1e-9);
}

#[test]
fn an_export_equals_the_original_under_its_mask_cell_for_cell() {
    for flags in ["", "--remove"] {
        let (folder, expected) = folder_with_export(flags);
        let arguments = format!("compare --mask {} --beside pruned --limit 2 --heads --out out", expected.pruned);
        run_in(folder.path(), &arguments, "").unwrap();
        let table = |name: &str| read_csv(&folder.path().join(format!("out/compare-{name}.csv")));
        for name in ["scores", "sentences", "heads"] {
            table(name).iter().for_each(|row| assert_eq!(row["open"], row["second"], "{flags}: {row:?}"));
        }
        let heads = table("heads");
        assert_eq!(heads.iter().filter(|row| row["open"].is_empty()).count(), 5);
        assert!(heads.iter().any(|row| row["open"].parse::<f64>().is_ok_and(|change| change != 0.0)));
        assert_near(&[number(&heads[0], "spearman")], &[1.0], 1e-9);
    }
}

#[test]
fn rows_that_one_model_cannot_take_are_named_and_no_references_are_needed() {
    let folder = tempfile::tempdir().unwrap();
    // As characters the second row is too long, and as subwords it is not.
    let sources =
        format!("Hän lukee kirjaa.\n{}\n\nMinä asun Helsingissä.\n", "Hän kirjoitti pitkän kirjeen. ".repeat(40));
    std::fs::write(folder.path().join("fi.txt"), sources).unwrap();
    let arguments = "compare --model fi-en-bpe-d7 --beside fi-en-char --corpus fi.txt --heads --out out";
    let output = crate::commands::command(folder.path(), arguments).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(said.contains("fi-en-char cannot take row 2") && said.contains("heads do not pair up"), "{said}");
    assert!(!folder.path().join("out/compare-scores.csv").exists());

    let sentences = read_csv(&folder.path().join("out/compare-sentences.csv"));
    assert_eq!(sentences.len(), 3);
    assert_eq!([&sentences[2]["row"], &sentences[2]["words_differing"], &sentences[2]["second"]], ["2", "", ""]);
    let heads = read_csv(&folder.path().join("out/compare-heads.csv"));
    assert!(!heads[0].contains_key("difference") && heads[0]["measure"] == "Share of sentences changed");
    assert_eq!(heads.iter().filter(|row| !row["open"].is_empty()).count(), 1, "an LSTM has one head");
}

#[test]
fn models_of_other_languages_are_refused_by_name() {
    let error = crate::commands::run("compare --beside fi-en-bpe-d7 --limit 1", "").unwrap_err();
    assert!(error.contains("zh-en reads Chinese") && error.contains("fi-en-bpe-d7 reads Finnish"), "{error}");
    let mut workspace = opened(1);
    let state = settle(&mut workspace, [beside("models/fi-en-bpe-d7")]);
    assert!(state.beside_obstacle().unwrap().contains("fi-en-bpe-d7 reads Finnish"));
    assert!(state.exportable().iter().all(|found| !found.figure.name.starts_with("compare")));
}

#[test]
fn the_search_the_task_and_the_prompt_carry_over() {
    let [t5, llama] =
        ["tiny-t5", "tiny-llama"].map(|name| open(&in_repository("tests/fixtures").join(name), Backend::Tuned));
    let prefix = "translate English to French: ".to_owned();
    let french = Setup { prefix, beam: 3, length_penalty: 0.5, ..t5.clone() };
    assert_eq!(following(&t5, &french).unwrap().decoding(), french.decoding());

    let prompted = following(&llama, &french).unwrap();
    assert_eq!(
        (prompted.prompt().unwrap().language_names(), prompted.beam),
        (["English", "French"].map(String::from), 3)
    );
    ensure_comparable(&french, &prompted).unwrap();
    let own_words = Prompt { wording: "{source} =".to_owned(), ..Prompt::default() };
    assert_eq!(following(&llama, &llama.with_prompt(own_words.clone()).unwrap()).unwrap().prompt(), Some(&own_words));

    let chinese = following(&ZH_EN, &french).unwrap();
    assert!(chinese.prefix.is_empty() && ensure_comparable(&french, &chinese).is_err());
}

#[test]
fn folders_of_one_name_are_told_apart() {
    let root = tempfile::tempdir().unwrap();
    let [first, second] = ["run-a", "run-b"].map(|run| {
        let folder = root.path().join(run).join("final");
        std::fs::create_dir(root.path().join(run)).unwrap();
        std::fs::rename(copy_of("tests/fixtures/tiny-t5").keep(), &folder).unwrap();
        open(&folder, Backend::Tuned)
    });
    assert_eq!(names([&first, &second]), ["run-a/final", "run-b/final"]);
    assert_eq!(following(&second, &first).unwrap().model.checkpoint.name, "run-b/final");
    assert_eq!(names([&first, &ZH_EN]), ["final", "zh-en"]);
}

#[test]
fn the_tab_comes_and_goes_with_the_second_model_which_characters_and_probes_share() {
    let mut workspace = opened(1);
    assert!(!settle(&mut workspace, [Action::ShowTab(importance::TAB)]).tabs().contains(&TAB));
    assert_eq!(settle(&mut workspace, [beside("models/zh-en")]).tab, TAB);
    let state = settle(&mut workspace, [masking("cross.5.3")]);
    assert_eq!(state.model_labels().unwrap(), ["zh-en, 1 head masked", "zh-en, unmasked"]);
    let state = settle(&mut workspace, [open_beside(None)]);
    assert!(state.tab == importance::TAB && !state.tabs().contains(&TAB));
    let state = settle(&mut workspace, [beside("models/none")]);
    assert!(state.tab == importance::TAB && state.notice.as_ref().unwrap().is_error);

    let state = settle(&mut workspace, [Action::ShowTab(characters::TAB), beside("models/fi-en-bpe-d7")]);
    let tally = state.feature::<Characters>().tally(state, Pane::Beside).unwrap();
    assert!(state.tab == characters::TAB && Some(&tally.request.basis.setup) == state.beside());
    let senses = ProbeView { source: ProbeSource::SampleSenses, ..ProbeView::default() };
    let state = settle(&mut workspace, [Action::ShowTab(probes::TAB), view_probes(senses)]);
    let sides = state.feature::<Probes>().shown(state).unwrap().sides;
    assert_eq!(Vec::from_iter(sides.iter().map(|side| &side.run.model)), ["zh-en", "fi-en-bpe-d7"]);
}

fn open_cells(state: &State) -> BTreeMap<HeadId, f64> {
    let found = state.exportable().into_iter().find(|found| found.figure.name == "compare-heads").unwrap();
    found.figure.picture::<SideBySide>().unwrap().panels[0].values.clone()
}

#[test]
fn the_open_models_cells_are_the_importance_tabs_and_follow_the_mask() {
    let mut workspace = opened(2);
    let state = settle(&mut workspace, [start(Study::Pass(Pass::Translations), None)]);
    let of_importance = state.studied().unwrap().summary.values(Column::Bleu);
    let state = settle(&mut workspace, [beside("models/zh-en"), show_comparison(ComparisonPage::Heads)]);
    assert_eq!(open_cells(state), of_importance);

    workspace.dispatch(masking("cross.5.3"));
    assert!(workspace.state().exportable().iter().all(|found| found.figure.name != "compare-heads"));
    assert_eq!(open_cells(settle(&mut workspace, [])).len(), 143);
}

fn save(workspace: &mut Workspace, path: &Path) {
    let export = Export::Workspace(Box::new(workspace.state().snapshot()), path.to_owned());
    settle(workspace, [Action::Export(export)]);
}

#[test]
fn a_workspace_keeps_its_second_model_even_while_that_is_missing() {
    let root = tempfile::tempdir().unwrap();
    let [model, away, file] = ["second", "away", "a.headscope"].map(|name| root.path().join(name));
    std::fs::rename(copy_of("models/zh-en").keep(), &model).unwrap();
    let mut workspace = opened(1);
    settle(&mut workspace, [beside(&model), masking("enc.1.1")]);
    save(&mut workspace, &file);

    std::fs::rename(&model, &away).unwrap();
    let state = settle(&mut workspace, [Action::OpenWorkspace(file.clone())]);
    assert!(state.missing.beside.as_ref().unwrap().cause.contains("second is not there"));
    assert_eq!((state.tab, state.mask.get()), (translate::TAB, &mask("enc.1.1")));
    save(&mut workspace, &file);

    std::fs::rename(&away, &model).unwrap();
    let state = settle(&mut workspace, [Action::OpenWorkspace(file)]);
    assert!(state.missing.beside.is_none() && state.beside().unwrap().model.checkpoint.name == "second");
}

#[test]
fn a_released_workspace_with_a_model_beside_in_characters_opens_whole() {
    // Characters wrote the model under `beside`, in the form of `model`.
    let folder = copy_of_released_workspace();
    let mut workspace = Workspace::new(offline_options(), || {});
    let state = settle(&mut workspace, [Action::OpenWorkspace(folder.path().join("old.headscope"))]);
    assert_eq!(state.tab, characters::TAB);
    let tally = state.feature::<Characters>().tally(state, Pane::Beside).unwrap();
    assert_eq!(tally.request.basis.setup.model.checkpoint.name, "fi-en-bpe-d7");
}

fn copy_of_released_workspace() -> tempfile::TempDir {
    let json = checksummed::read_intact(&in_repository("tests/fixtures/format-1.headscope"), 3).unwrap();
    let mut file: serde_json::Value = serde_json::from_slice(&json).unwrap();
    let settings = &mut file["settings"];
    for (field, model) in [("beside", "models/fi-en-bpe-d7"), ("model", "models/zh-en")] {
        settings[field] = settings["model"].clone();
        settings[field]["name"] = in_repository(model).to_str().into();
        settings[field]["is_folder"] = true.into();
    }
    settings["tab"] = "Characters".into();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("old.headscope"), file.to_string()).unwrap();
    folder
}

#[cfg(feature = "gui")]
#[test]
fn a_differing_sentence_leads_to_its_diff_at_both_sizes() {
    use egui_kittest::kittest::Queryable;

    for size in [egui::vec2(1280.0, 720.0), egui::vec2(853.0, 480.0)] {
        let mut window = crate::window::Window::of_size(size, egui::Theme::Light, 2);
        window.click("Beside");
        window.0.get_by_label_contains("Compare with /").click();
        window.0.state_mut().workspace().dispatch(masking("cross.5.3"));
        window.0.state_mut().workspace().dispatch(Action::SelectRow(1));
        window.settle();
        window.0.get_by_label_contains("Differing row 1: ").click();
        assert_eq!(window.settle().tab, TAB);
        for line in [
            "Open model: She wrote a long letter to his mother.",
            "Second model: She wrote a long letter to her mother.",
        ] {
            window.0.get_by(|node| node.label().is_some_and(|label| label == line));
        }
        window.click("Heads compared");
        let picture = window.0.get_by_label("Picture: The importance of each head in two models").rect();
        assert!(picture.height() > 200.0 && picture.max.x < size.x && picture.max.y < size.y, "{picture}");
    }
}
