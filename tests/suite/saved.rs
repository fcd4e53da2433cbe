//! Workspace files, and the copy that survives a crash.

use std::path::Path;
use std::sync::Arc;

use headscope::internals::app::{Action, Export, MaskAction, ModelSource, Options, Session, State, Workspace};
use headscope::internals::data::corpus::CorpusSource;
use headscope::internals::features::explain;
use headscope::internals::features::importance::{ByColumn, Study, start};
use headscope::internals::features::importance::{Column, Pass};

use crate::support::*;
use crate::workspace::{masking, opened, settle};

fn blank() -> Workspace {
    Workspace::new(offline_options(), || {})
}

/// Without the corpus, unless results carry it.
fn save(workspace: &mut Workspace, path: &Path) {
    let export = Export::Workspace(Box::new(workspace.state().snapshot().embedding_corpus(false)), path.to_owned());
    assert!(!settle(workspace, [Action::Export(export)]).notice.as_ref().unwrap().is_error);
}

/// Saves `study/a.headscope` beside its model and its corpus, with or without a sweep.
fn study(root: &Path, sweeps: bool) {
    let folder = root.join("study");
    std::fs::create_dir(&folder).unwrap();
    std::fs::rename(copy_of("models/zh-en").keep(), folder.join("model")).unwrap();
    std::fs::write(folder.join("test.csv"), "=Hello,你好\nThanks,谢谢\n").unwrap();
    let (mut workspace, corpus) =
        (blank(), CorpusSource { columns: vec![2, 1], ..CorpusSource::files(&[folder.join("test.csv")]) });
    settle(
        &mut workspace,
        [Action::OpenModel(ModelSource::named(folder.join("model").to_str().unwrap())), Action::OpenCorpus(corpus)],
    );
    let named = Action::Mask(MaskAction::Name("top".to_owned()));
    settle(
        &mut workspace,
        [
            Action::SetBeam(2, 0.5),
            masking("cross.5.0"),
            named,
            masking("enc.1.1"),
            Action::SelectRow(1),
            Action::ShowTab(explain::TAB),
        ],
    );
    settle(&mut workspace, sweeps.then_some(start(Study::Pass(Pass::Translations), None)));
    save(&mut workspace, &folder.join("a.headscope"));
}

#[track_caller]
fn assert_is_the_study(state: &State) {
    assert_eq!(
        (state.mask.get(), &state.named_masks[..]),
        (&mask("enc.1.1"), &[("top".to_owned(), mask("cross.5.0"))][..])
    );
    assert_eq!(
        (state.tab, state.setup().unwrap().decoding().search_name()),
        (explain::TAB, "Beam 2, length penalty 0.5".to_owned())
    );
    assert_eq!(state.corpus.as_ref().unwrap().corpus.pairs[0].references, ["=Hello"]);
    assert!(state.missing.model.is_none() && state.missing.corpus.is_none() && state.answer().is_some());
}

#[test]
fn a_folder_sent_to_a_colleague_opens_whole_and_names_no_local_path() {
    let root = tempfile::tempdir().unwrap();
    study(root.path(), true);
    std::fs::rename(root.path().join("study"), root.path().join("sent")).unwrap();
    let file = root.path().join("sent/a.headscope");
    assert!(!std::fs::read_to_string(&file).unwrap().contains(root.path().file_name().unwrap().to_str().unwrap()));
    for has_corpus in [true, false] {
        let mut workspace = blank();
        let state = settle(&mut workspace, [Action::OpenWorkspace(file.clone())]);
        assert_is_the_study(state);
        assert_eq!(
            (state.sentence.row, state.is_coloured_by(&ByColumn(Column::Bleu)), state.notice.is_none()),
            (Some(1), true, has_corpus)
        );
        assert!(state.studied().unwrap().results.sweep.is_finished(Pass::Translations));
        std::fs::write(root.path().join("sent/test.csv"), "changed,改\n").unwrap();
    }
}

#[test]
fn what_has_moved_is_asked_for_and_nothing_is_lost_meanwhile() {
    let root = tempfile::tempdir().unwrap();
    study(root.path(), false);
    let (alone, mut workspace) = (root.path().join("a.headscope"), blank());
    std::fs::rename(root.path().join("study/a.headscope"), &alone).unwrap();
    settle(&mut workspace, [Action::OpenWorkspace(alone.clone())]);
    save(&mut workspace, &alone);
    let missing = &settle(&mut workspace, [Action::OpenWorkspace(alone)]).missing;
    assert!(
        missing.model.as_ref().unwrap().cause.contains("is not there")
            && missing.corpus.as_ref().unwrap().cause.contains("test.csv")
    );
    let model = ModelSource::named(root.path().join("study/model").to_str().unwrap());
    assert_is_the_study(settle(
        &mut workspace,
        [Action::OpenModel(model), Action::OpenCorpus(CorpusSource::files(&[root.path().join("study/test.csv")]))],
    ));
}

#[test]
fn a_workspace_of_format_1_opens_and_a_damaged_one_changes_nothing() {
    let (file, mut workspace) = (in_repository("tests/fixtures/format-1.headscope"), blank());
    let state = settle(&mut workspace, [Action::OpenWorkspace(file.clone())]);
    assert_eq!(
        (state.mask.get(), &*state.named_masks[0].0, state.notice.clone()),
        (&mask("cross.5.3"), "gender", None)
    );
    assert_eq!(state.studied().unwrap().summary.sentences(Column::Bleu), 2);

    let (folder, text) = (tempfile::tempdir().unwrap(), std::fs::read_to_string(file).unwrap());
    for (damaged, cause) in [
        (text.replacen("\"version\":1", "\"version\":4", 1), "a later Headscope"),
        ("{\"version\":1}".to_owned(), "damaged"),
    ] {
        std::fs::write(folder.path().join("b.headscope"), damaged).unwrap();
        let state = settle(&mut workspace, [Action::OpenWorkspace(folder.path().join("b.headscope"))]);
        assert!(state.notice.as_ref().unwrap().text.contains(cause) && state.studied().is_some());
    }
}

#[test]
fn a_workspace_of_format_2_brings_its_corpus_and_notices_a_change() {
    let file = in_repository("tests/fixtures/format-2.headscope");
    let mut workspace = blank();
    let state = settle(&mut workspace, [Action::OpenWorkspace(file.clone())]);
    assert_eq!(state.named_masks, [("gender".to_owned(), mask("cross.5.3"))]);
    assert_eq!(state.corpus.as_ref().unwrap().corpus.pairs[1].references, ["Thanks"]);

    let folder = tempfile::tempdir().unwrap();
    let changed = folder.path().join("b.headscope");
    std::fs::write(&changed, std::fs::read_to_string(file).unwrap().replace("Thanks", "Thankr")).unwrap();
    assert!(settle(&mut workspace, [Action::OpenWorkspace(changed)]).notice.as_ref().unwrap().text.contains("damaged"));
}

#[test]
fn a_small_corpus_is_embedded_unasked_and_a_large_one_on_request() {
    let folder = tempfile::tempdir().unwrap();
    let corpus = folder.path().join("test.tsv");
    let saved = folder.path().join("a.headscope");
    for (rows, is_asked, is_embedded) in [(2, false, true), (3000, false, false), (3000, true, true)] {
        std::fs::write(&corpus, format!("你好\t{}\n", "Hello ".repeat(150)).repeat(rows)).unwrap();
        let source = CorpusSource { columns: vec![1, 2], ..CorpusSource::files(std::slice::from_ref(&corpus)) };
        let snapshot = settle(&mut blank(), [Action::OpenCorpus(source)]).snapshot();
        if is_asked { snapshot.embedding_corpus(true) } else { snapshot }.write(&saved).unwrap();
        std::fs::remove_file(&corpus).unwrap();
        // A colleague who saves it again does not lose the corpus.
        for _ in 0..2 {
            let mut workspace = blank();
            let state = settle(&mut workspace, [Action::OpenWorkspace(saved.clone())]);
            assert_eq!(state.corpus.as_ref().map(|open| open.corpus.pairs.len()), is_embedded.then_some(rows));
            state.snapshot().write(&saved).unwrap();
        }
    }
}

#[test]
fn only_a_crashed_window_is_recovered_and_only_once() {
    let home = tempfile::tempdir().unwrap();
    let begin = || Arc::new(Session::begin(home.path()).unwrap());
    let window = |heads| {
        let mut workspace = Workspace::new(Options { session: Some(begin()), ..offline_options() }, || {});
        settle(&mut workspace, opening_actions(2));
        settle(&mut workspace, [masking(heads)]);
        workspace
    };
    let (mut closed, crashing, next) = (window("enc.0.0"), window("dec.1.1"), begin());
    closed.close().unwrap();
    assert_eq!(next.recover(), None, "the other window is still open");
    assert_eq!(
        settle(&mut opened(1), [Action::OpenWorkspace(next.earlier().remove(0).path)]).mask.get(),
        &mask("enc.0.0")
    );
    assert!(crashing.state().recent_models.recent[0].ends_with("zh-en"));

    drop(crashing);
    // Its threads let go of the lock a moment later.
    let recovered =
        (0..500).inspect(|_| std::thread::sleep(std::time::Duration::from_millis(10))).find_map(|_| next.recover());
    assert_eq!(settle(&mut blank(), [Action::OpenWorkspace(recovered.unwrap())]).mask.get(), &mask("dec.1.1"));
    assert_eq!(next.recover(), None);
}

#[test]
fn a_window_closed_before_anything_opened_keeps_the_last_workspace() {
    let home = tempfile::tempdir().unwrap();
    let session = Arc::new(Session::begin(home.path()).unwrap());
    let mut earlier = opened(1);
    settle(&mut earlier, [masking("dec.1.1")]);
    save(&mut earlier, &home.path().join("last.headscope"));

    let options = Options { session: Some(session.clone()), ..offline_options() };
    Workspace::new(options, || {}).close().unwrap();
    assert_eq!(
        settle(&mut blank(), [Action::OpenWorkspace(session.earlier().remove(0).path)]).mask.get(),
        &mask("dec.1.1")
    );
    assert_eq!(home.path().read_dir().unwrap().count(), 1, "its lock is gone");
}
