//! The application as lists of actions.

use headscope::internals::app::{Action, Filter, MaskAction, ModelSource, Order, State, Workspace};
use headscope::internals::data::corpus::CorpusSource;
use headscope::internals::engine::heads::HeadMask;
use headscope::internals::features::attention::Attention;
use headscope::internals::features::importance::Pass;
use headscope::internals::features::importance::{Study, start};
use headscope::internals::features::translate;

use crate::support::*;

pub fn opened(rows: usize) -> Workspace {
    let mut workspace = Workspace::new(offline_options(), || {});
    settle(&mut workspace, opening_actions(rows));
    workspace
}

pub fn settle(workspace: &mut Workspace, actions: impl IntoIterator<Item = Action>) -> &State {
    actions.into_iter().for_each(|action| workspace.dispatch(action));
    workspace.wait_until_idle();
    workspace.state()
}

pub fn masking(text: &str) -> Action {
    Action::Mask(MaskAction::Parse(text.to_owned()))
}

#[test]
fn dots_mark_exactly_the_heads_that_change_the_text_and_a_click_on_one_is_a_look_up() {
    let mut workspace = opened(1);
    let full = plain_text(FIRST_SOURCE, HeadMask::NONE);
    let heads = ZH_EN.model.layout().heads();
    let changing: Vec<_> = heads.filter(|&head| plain_text(FIRST_SOURCE, &mask(&head.to_string())) != full).collect();
    let mut dotted = workspace.state().toggles().unwrap().changing.clone();
    dotted.sort();
    assert_eq!(dotted, changing);

    workspace.dispatch(Action::Mask(MaskAction::Toggle(vec![changing[0]])));
    assert_eq!(
        workspace.state().answer().unwrap().translation.text,
        plain_text(FIRST_SOURCE, workspace.state().mask.get())
    );
    assert!(workspace.state().toggles().is_none(), "the colours were for the old mask");
}

#[test]
fn the_corpus_follows_the_mask_and_can_be_searched_and_sorted() {
    let mut workspace = opened(24);
    let sorted = Filter { order: Order::MostChanged, ..Filter::default() };
    let state = settle(&mut workspace, [masking("cross.5.0,cross.5.1"), Action::SetFilter(sorted)]);
    let table = state.table().unwrap();
    let mut changed = 0;
    for (index, pair) in table.corpus.pairs.iter().enumerate() {
        let text = plain_text(&pair.source, state.mask.get());
        changed += usize::from(text != plain_text(&pair.source, HeadMask::NONE));
        assert_eq!(table.row(index).unwrap().text, text);
    }
    assert!(changed > 0 && table.changed() == changed);
    let changes: Vec<_> = state.listed_rows(0..24).into_iter().map(|row| table.row(row).unwrap().change).collect();
    assert!(changes.len() == 24 && changes.is_sorted_by(|a, b| a >= b));

    let state =
        settle(&mut workspace, [Action::SetFilter(Filter { search: "LONG LETTER".to_owned(), ..Filter::default() })]);
    assert_eq!(state.listed_rows(0..24), [0]);
}

#[test]
fn bad_input_names_its_cause_and_leaves_what_was_open() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str, text: &str| {
        std::fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name)
    };
    let cases = [
        (Action::OpenModel(ModelSource::named("nowhere")), "there is no model nowhere"),
        (Action::OpenModel(ModelSource::named(folder.path().to_str().unwrap())), "config.json is missing"),
        (Action::OpenModel(ModelSource::named("owner/model")), "cannot download owner/model"),
        (Action::OpenCorpus(CorpusSource::files(&[file("empty.tsv", "\n")])), "empty.tsv has no sentences"),
        (
            Action::OpenCorpus(CorpusSource::files(&[file("a.zh", "一\n二\n"), file("a.en", "one\n")])),
            "a.zh has 2 lines but a.en has 1",
        ),
        (masking("cross.9.0"), "there is no head cross.9.0"),
    ];
    let mut workspace = opened(3);
    let before = settle(&mut workspace, [Action::SelectRow(2), masking("enc.0.1")]).question();
    for (action, cause) in cases {
        let state = settle(&mut workspace, [action]);
        let notice = state.notice.as_ref().unwrap();
        assert!(notice.is_error && notice.text.contains(cause), "{notice:?}");
        assert!(state.question() == before && state.answer().is_some() && state.table().unwrap().done() == 3);
    }
}

#[test]
fn a_source_that_is_too_long_is_refused_and_the_next_is_translated() {
    let mut workspace = opened(1);
    assert!(
        settle(&mut workspace, [Action::EditSource("我 ".repeat(3000))])
            .refusal()
            .unwrap()
            .contains("this model takes")
    );
    assert!(settle(&mut workspace, [Action::SelectRow(0)]).answer().is_some());
}

#[test]
fn a_sweep_comes_back_with_its_corpus_and_takes_over_the_grid() {
    let (mut workspace, sweep) = (opened(2), Study::Pass(Pass::Translations));
    let corpus = |rows| Action::OpenCorpus(CorpusSource { limit: Some(rows), ..CorpusSource::default() });
    assert!(settle(&mut workspace, [start(sweep, None)]).studied().is_some());
    assert!(settle(&mut workspace, [corpus(3)]).studied().is_none());
    let state = settle(&mut workspace, [corpus(2)]);
    assert!(state.studied().is_some_and(|studied| studied.results.sweep.is_finished(Pass::Translations)));
    assert!(state.grid().is_some_and(|grid| grid.is_finished && grid.figure.name == "heads-bleu"));
}

#[test]
fn results_of_the_open_model_and_sentence_leave_it_translated() {
    let mut workspace = opened(2);
    let state =
        settle(&mut workspace, [Action::OpenResults(in_repository("tests/fixtures/format-1.headscope.json"), None)]);
    assert_eq!(state.answer().unwrap().translation.text, plain_text(FIRST_SOURCE, HeadMask::NONE));
    let state = settle(&mut workspace, [Action::ShowTab(translate::TAB)]);
    assert!(state.feature::<Attention>().picture(state).unwrap().is_current);
}

#[test]
fn a_swept_corpus_that_is_opened_again_stays_filtered() {
    let (mut workspace, filter) = (opened(3), Filter { search: "blue cup".to_owned(), ..Filter::default() });
    settle(&mut workspace, [start(Study::Pass(Pass::Translations), None), Action::SetFilter(filter)]);
    assert_eq!(settle(&mut workspace, opening_actions(3).pop()).listed_rows(0..3), [1]);
}
