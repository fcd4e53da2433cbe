//! Work that was never saved outlasts whatever takes its place.

use std::path::Path;
use std::sync::Arc;

use headscope::internals::app::{Action, MaskAction, ModelSource, Options, Session, State, Workspace};
use headscope::internals::engine::heads::HeadMask;

use crate::support::*;
use crate::workspace::{masking, opened, settle};

fn in_session(home: &Path) -> Workspace {
    let session = Some(Arc::new(Session::begin(home).unwrap()));
    Workspace::new(Options { session, works_ahead: false, ..offline_options() }, || {})
}

fn with_named_mask(home: &Path, name: &str) -> Workspace {
    let mut workspace = in_session(home);
    settle(&mut workspace, opening_actions(1));
    settle(&mut workspace, naming(name));
    workspace
}

fn naming(name: &str) -> [Action; 2] {
    [masking("enc.0.0"), Action::Mask(MaskAction::Name(name.to_owned()))]
}

fn names(state: &State) -> Vec<&str> {
    state.named_masks.iter().map(|(name, _)| name.as_str()).collect()
}

fn opening_fixture() -> Action {
    Action::OpenWorkspace(in_repository("tests/fixtures/format-1.headscope"))
}

fn opening_model(name: &str) -> Action {
    Action::OpenModel(ModelSource::named(in_repository(name).to_str().unwrap()))
}

#[test]
fn named_masks_outlast_another_workspace_a_second_window_and_many_later_ones() {
    let home = tempfile::tempdir().unwrap();
    let [mut replaced, mut first, mut second] =
        ["replaced", "first", "second"].map(|name| with_named_mask(home.path(), name));
    assert_eq!(names(settle(&mut replaced, [opening_fixture()])), ["gender"]);
    first.close().unwrap();
    (0..40).for_each(|_| second.close().unwrap());

    let copies = Session::begin(home.path()).unwrap().earlier();
    assert_eq!(copies.len(), 32, "the newest 30, and the two whose named masks are nowhere else");
    for name in ["replaced", "first", "second"] {
        let copy = copies.iter().find(|copy| copy.label() == format!("zh-en, 1 head, {name}")).unwrap();
        assert_eq!(names(settle(&mut opened(1), [Action::OpenWorkspace(copy.path.clone())])), [name]);
    }
}

#[test]
fn where_no_copy_can_be_kept_the_named_masks_join_the_new_workspace() {
    let mut workspace = opened(1);
    settle(&mut workspace, naming("gender"));
    assert_eq!(names(settle(&mut workspace, [opening_fixture()])), ["gender", "gender (earlier)"]);
}

#[test]
fn results_keep_the_mask_and_its_history_and_no_old_mask_comes_back() {
    let mut workspace = Workspace::new(offline_options(), || {});
    let folder = in_repository("models/zh-en");
    let at_start = ModelSource { mask: mask("dec.3.3"), ..ModelSource::named(folder.to_str().unwrap()) };
    settle(&mut workspace, [Action::OpenModel(at_start)]);
    settle(&mut workspace, [masking("enc.0.0"), masking("enc.1.1")]);
    let results = Action::OpenResults(in_repository("tests/fixtures/format-1.headscope.json"), None);
    assert_eq!(settle(&mut workspace, [results]).mask.get(), &mask("enc.1.1"));
    assert_eq!(settle(&mut workspace, [Action::Mask(MaskAction::Undo)]).mask.get(), &mask("enc.0.0"));

    for model in ["models/fi-en-char", "models/zh-en"] {
        assert_eq!(settle(&mut workspace, [opening_model(model)]).mask.get(), HeadMask::NONE);
    }
    assert_eq!(settle(&mut workspace, [Action::Mask(MaskAction::Undo)]).mask.get(), &mask("enc.0.0"));
}
