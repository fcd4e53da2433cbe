//! Signs of a bad translation: the command's table, and the corpus list's orders.

use headscope::internals::analysis::store::Store;
use headscope::internals::analysis::suspicion::Sign;
use headscope::internals::app::{Action, Filter, ModelSource, Options, Order, Workspace};
use headscope::internals::features::attention::Attention;
use headscope::internals::plot::Paper;
use serde_json::Value;

use crate::commands::{command, run_in};
use crate::support::*;
use crate::workspace::{masking, opened, settle};

fn sorting_by(sign: Sign) -> Action {
    Action::SetFilter(Filter { order: Order::BySign(sign), ..Filter::default() })
}

#[test]
fn the_table_equals_pytorch_under_a_mask() {
    let expected: Value = fixture("suspects");
    let folder = tempfile::tempdir().unwrap();
    let arguments = format!("suspects --limit 2 --mask {} --out out", expected["mask"].as_str().unwrap());
    run_in(folder.path(), &arguments, "").unwrap();
    let rows = read_csv(&folder.path().join("out/suspects.csv"));
    assert_eq!(rows.len(), 2);
    for (ours, theirs) in rows.iter().zip(expected["rows"].as_array().unwrap()) {
        for (column, value) in theirs.as_object().unwrap() {
            match value.as_f64() {
                Some(number) => assert_near(&[ours[column].parse::<f64>().unwrap()], &[number], 1e-3),
                None => assert_eq!(ours[column], value.as_str().unwrap(), "{column}"),
            }
        }
    }
}

#[test]
fn the_list_measures_only_when_asked_and_only_shows_the_current_mask() {
    let mut workspace = opened(6);
    assert_eq!(workspace.state().table().unwrap().suspicions.done(), 0);
    for sign in Sign::ALL {
        let state = settle(&mut workspace, [sorting_by(sign)]);
        let value = |row| state.table().unwrap().suspicions.get(row).unwrap().finding(sign).unwrap().value;
        let values = Vec::from_iter(state.listed_rows(0..6).into_iter().map(value));
        assert!(values.is_sorted_by(|one, next| if sign == Sign::Repetition { one >= next } else { one <= next }));
    }
    workspace.dispatch(Action::SetFilter(Filter::default()));
    workspace.dispatch(masking("cross.5.3"));
    assert!(workspace.state().feature::<Attention>().contributions(workspace.state()).is_none());
    let state = settle(&mut workspace, []);
    assert!(state.table().unwrap().suspicions.get(0).is_none() && state.suspects().is_none());
    assert!(state.feature::<Attention>().contributions(state).is_some());
}

#[test]
fn the_windows_table_is_the_commands_whether_stored_or_not() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store { folder: Some(folder.path().join("cache")) };
    let mut workspace = Workspace::new(Options { store, ..offline_options() }, || {});
    settle(&mut workspace, opening_actions(3));
    settle(&mut workspace, [sorting_by(Sign::Confidence)]);
    let exported = settle(&mut workspace, [masking("cross.5.3=mean,dec.0.1=0.5")]).suspects().unwrap();
    let mut shown = Vec::new();
    exported.figure.sheet().write_csv(&mut shown).unwrap();
    let words = shlex::split(&exported.command.line(Paper::default()).unwrap()).unwrap();
    for more in [None, Some("--no-cache")] {
        assert!(command(folder.path(), "").args(&words[1..]).args(more).output().unwrap().status.success());
        assert_eq!(std::fs::read(folder.path().join("figures/suspects.csv")).unwrap(), shown);
    }
}

#[test]
fn an_lstm_has_every_sign_but_source_contribution() {
    let mut workspace = opened(2);
    let lstm = ModelSource::named(in_repository("models/fi-en-char-d7").to_str().unwrap());
    settle(&mut workspace, [Action::OpenModel(lstm)]);
    assert!(settle(&mut workspace, [sorting_by(Sign::SourceContribution)]).suspects().is_none());
    let state = settle(&mut workspace, [sorting_by(Sign::LeastUse)]);
    let suspicion = state.table().unwrap().suspicions.get(0).unwrap();
    assert_eq!(Sign::ALL.map(|sign| suspicion.finding(sign).is_some()), [false, true, true, true]);
}
