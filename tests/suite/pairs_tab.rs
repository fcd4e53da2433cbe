//! The Pairs tab, in the real window and as lists of actions.

use std::path::Path;

use egui::Theme;
use egui_kittest::kittest::Queryable;
use headscope::internals::app::{Action, Export, ModelSource, Stage, State, Workspace};
use headscope::internals::data::contrastive::ContrastiveRow;
use headscope::internals::data::corpus::CorpusSource;
use headscope::internals::engine::heads::Ablation;
use headscope::internals::features::pairs::{self, *};
use headscope::internals::features::translate;
use headscope::internals::features::why::{Effect, Why};
use headscope::internals::plot::Paper;

use crate::support::*;
use crate::window::Window;
use crate::workspace::{masking, opened, settle};

const HER: &str = "She wrote a long letter to her mother.";
const HIS: &str = "She wrote a long letter to his mother.";

fn shown(state: &State) -> pairs::Shown<'_> {
    state.feature::<Pairs>().shown(state)
}

/// In the full model, and under the mask.
fn margins(state: &State, row: usize) -> [f32; 2] {
    let scored = shown(state).accuracy.finished().unwrap();
    let preference = scored.preferences.rows.get(row).unwrap().as_ref().unwrap();
    [preference.full, preference.masked]
}

fn first_pairs(count: usize) -> Action {
    open_set(CorpusSource { limit: Some(count), ..CorpusSource::default() })
}

fn open_file(path: &Path) -> Action {
    open_set(CorpusSource::files(&[path.to_owned()]))
}

fn letter() -> ContrastiveRow {
    ContrastiveRow { source: FIRST_SOURCE.into(), correct: HER.into(), wrong: vec![HIS.into()], ..Default::default() }
}

/// With few pairs, so that the test is quick.
fn window_on_pairs(count: usize) -> Window {
    let mut window = Window::open(Theme::Light, 2);
    window.0.state_mut().workspace().dispatch(first_pairs(count));
    window.settle();
    window.click("Pairs");
    window
}

fn click_first(window: &mut Window, part_of_label: &str) {
    window.0.get_all_by_label_contains(part_of_label).next().unwrap().click();
    window.settle();
}

#[test]
fn the_tab_opens_on_the_bundled_pairs_and_borrows_the_grid() {
    let mut workspace = opened(1);
    assert!(workspace.state().feature::<Pairs>().basis(workspace.state()).is_none(), "it worked out of view");
    let state = settle(&mut workspace, [Action::ShowTab(pairs::TAB)]);
    assert!(shown(state).accuracy.finished().unwrap().groups[0].full.accuracy > 50.0);
    assert!(state.is_coloured_by(&ByPairs(HeadValue::Margin)) && state.grid().unwrap().is_finished);
    assert!(shown(state).fewest.findings.is_none() && shown(state).positions.findings.is_none());
    assert!(settle(&mut workspace, [Action::ShowSentence]).is_coloured_by(&Effect::Sentence));
}

#[test]
fn a_click_the_grid_and_compare_agree_on_a_pairs_margin() {
    let mut window = window_on_pairs(1);
    let state = window.click("cross.5.3");
    let [full, masked] = margins(state, 0);
    // Masking this head turns "her" into "his".
    assert!(full > 0.0 && masked < 0.0);
    let effect = shown(state).heads.finished().unwrap().heads.effects[&"cross.5.3".parse().unwrap()];
    assert_near(&[effect.margin.change], &[masked - full], 1e-4);

    let state = window.click(&format!("Pair 1: {FIRST_SOURCE}"));
    assert!(state.tab == translate::TAB && state.is_coloured_by(&Effect::Contrast));
    let compared = state.feature::<Why>().contrast(state).flatten().unwrap();
    assert_near(&[compared.margin(false).now], &[masked], 1e-3);
}

#[test]
fn every_page_leads_on() {
    let mut window = window_on_pairs(8);
    click_first(&mut window, "own possessive (");
    window.0.get_by_label_contains("pairs: own possessive");
    window.click("Heads");
    click_first(&mut window, "cross.5.3: margin");
    window.0.get_by_label("The pairs that cross.5.3 moves most");
    assert!(shown(window.click("Patching")).heads.finished().unwrap().heads.gap().is_some());

    window.click("Positions");
    window.click("By word");
    window.0.get_by_label("Chart: The words at which cross.5.3 acts");
    let state = window.click(&format!("Pair 1: {FIRST_SOURCE}"));
    assert_eq!(shown(state).positions.finished().unwrap().positions.row, Some(0));

    window.click("Fewest heads");
    let found = shown(window.click("Zeroing")).fewest.finished().unwrap().fewest.mask();
    assert!(!found.is_empty());
    assert_eq!(*window.click("Apply").mask.get(), found);
}

#[test]
fn nothing_is_current_for_another_mask_set_means_or_model() {
    let mut workspace = opened(2);
    settle(&mut workspace, [first_pairs(2), Action::ShowTab(pairs::TAB)]);
    workspace.dispatch(masking("cross.5.3"));
    let state = workspace.state();
    assert!(shown(state).accuracy.findings.is_none() && shown(state).heads.finished().is_some());
    assert!(state.exportable().iter().all(|found| found.figure.name != Preferences::TABLE));

    workspace.dispatch(Action::SetAblation(Ablation::Mean));
    assert!(shown(workspace.state()).heads.findings.is_none());
    let means_of = |state: &State| shown(state).heads.finished().unwrap().heads.sweep.ablation.clone();
    let of_two_rows = means_of(settle(&mut workspace, []));
    let longer = Action::OpenCorpus(CorpusSource { limit: Some(3), ..CorpusSource::default() });
    assert_ne!(means_of(settle(&mut workspace, [longer])), of_two_rows);

    workspace.dispatch(add_pair(letter()));
    assert!(shown(workspace.state()).accuracy.findings.is_none() && shown(workspace.state()).heads.findings.is_none());

    let finnish = ModelSource::named(in_repository("models/fi-en-bpe-d7").to_str().unwrap());
    let state = settle(&mut workspace, [Action::OpenModel(finnish), first_pairs(2)]);
    let basis = &shown(state).accuracy.finished().unwrap().preferences.basis;
    assert!(Some(&basis.setup) == state.setup() && basis.set.rows[0].source != FIRST_SOURCE);
}

#[test]
fn a_comparison_becomes_a_pair_that_the_workspace_and_a_file_keep() {
    let folder = tempfile::tempdir().unwrap();
    let mut window = Window::open(Theme::Dark, 1);
    window.type_in("Compare", HIS);
    window.click("Add to Pairs…");
    assert_eq!(window.click("Add").feature::<Pairs>().sets.own_rows(), [letter()]);
    let state = window.click("Pairs");
    let before = margins(state, 0);
    assert!(state.exportable()[0].command.line(Paper::default()).unwrap_err().contains("from a file"));

    let saved = folder.path().join("study.headscope");
    state.snapshot().write(&saved).unwrap();
    let mut reopened = Workspace::new(offline_options(), || {});
    assert_eq!(margins(settle(&mut reopened, [Action::OpenWorkspace(saved)]), 0), before);

    window.click("Set: my pairs");
    window.click("Save my pairs…");
    window.type_in("Set file", folder.path().join("letter").to_str().unwrap());
    let state = window.click("Save");
    assert!(state.exportable()[0].command.line(Paper::default()).unwrap().contains("letter.tsv"));
    assert_eq!(margins(state, 0), before);
}

#[test]
fn bad_rows_are_named_and_a_bad_file_loses_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("set.csv");
    let text = format!("source,correct,wrong\n{FIRST_SOURCE},{HER},{HIS}\n你好,Hello,Hello\n");
    std::fs::write(&file, &text).unwrap();
    let mut window = window_on_pairs(1);
    click_first(&mut window, "Set: demo pairs");
    window.click("Open a set…");
    window.type_in("Set file", file.to_str().unwrap());
    window.click("Open");
    window.0.get_by_label_contains("left out 1 row with equal translations");
    window.click("Heads");
    assert!(window.click("Patching").notice.is_none());
    window.0.get_by_label_contains("add a column named counterfactual");

    let workspace = window.0.state_mut().workspace();
    let state = settle(workspace, [open_file(&folder.path().join("missing.tsv"))]);
    assert!(state.notice.as_ref().unwrap().text.contains("missing.tsv"));
    assert_eq!(state.feature::<Pairs>().basis(state).unwrap().set.name, "set.csv");

    let figure = state.exportable().remove(0).figure;
    let state = settle(workspace, [Action::Export(Export::File(figure, Paper::default(), file.clone()))]);
    assert!(state.notice.as_ref().unwrap().text.contains("one of the inputs"));
    assert_eq!(std::fs::read_to_string(&file).unwrap(), text);

    let equal = ContrastiveRow { wrong: vec![HER.into()], ..letter() };
    assert!(settle(workspace, [add_pair(equal)]).feature::<Pairs>().sets.own_rows().is_empty());
}

#[test]
fn a_language_model_gets_a_first_look_and_waits_to_be_asked_for_more() {
    let mut workspace = Workspace::new(offline_options(), || {});
    let model = ModelSource::named(in_repository("tests/fixtures/tiny-llama").to_str().unwrap());
    let pair = ContrastiveRow { source: "ja".into(), correct: "yes".into(), wrong: vec!["no".into()], ..letter() };
    settle(&mut workspace, [Action::OpenModel(model)]);
    let state = settle(&mut workspace, [add_pair(pair), Action::ShowTab(pairs::TAB)]);
    assert!(shown(state).first_look.finished().is_some() && shown(state).heads.stage == Stage::Idle);
    assert!(state.is_coloured_by(&ByPairs(HeadValue::Margin)) && !state.grid().unwrap().is_finished);
    let state = settle(&mut workspace, [start_page(PairsPage::Heads), Action::ShowSentence]);
    assert!(shown(state).heads.finished().is_some());
}
