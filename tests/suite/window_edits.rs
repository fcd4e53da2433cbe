//! Means and scales in the window. What it shows must equal a translation made alone, with means measured apart.

use std::sync::Arc;

use egui::{Event, Modifiers, PointerButton, Theme, pos2};
use egui_kittest::kittest::Queryable;
use headscope::internals::analysis::figures::Grid;
use headscope::internals::analysis::means;
use headscope::internals::analysis::run_context::RunContext;
use headscope::internals::analysis::store::Store;
use headscope::internals::analysis::trace::Trace;
use headscope::internals::app::{Action, MaskAction, MeansWait, ModelSource, Options, State, Workspace};
use headscope::internals::common::control::Uninterrupted;
use headscope::internals::data::corpus::{Corpus, CorpusSource, Pair};
use headscope::internals::engine::heads::{Ablation, HeadId, HeadMask, Means};
use headscope::internals::features::why::{self, Why};

use crate::support::*;
use crate::window::Window;
use crate::workspace::{masking, opened, settle};

const MEAN: Action = Action::SetAblation(Ablation::Mean);
const UNDO: Action = Action::Mask(MaskAction::Undo);

fn head(name: &str) -> HeadId {
    name.parse().unwrap()
}

fn opening_model(folder: &str) -> Action {
    Action::OpenModel(ModelSource::named(in_repository(folder).to_str().unwrap()))
}

fn means_over(state: &State, texts: &[&str]) -> Arc<Means> {
    let (setup, store) = (state.setup().unwrap(), &Store::default());
    let context = RunContext { setup, store, control: &Uninterrupted, report: &|_| {} };
    let pairs = texts.iter().map(|&text| Pair { source: text.to_owned(), references: Vec::new() }).collect();
    means::of_open_corpus(context, &Corpus { pairs, ..Corpus::default() }, None).unwrap()
}

fn means_of_corpus(state: &State) -> Arc<Means> {
    let pairs = &state.corpus.as_ref().unwrap().corpus.pairs;
    means_over(state, &Vec::from_iter(pairs.iter().map(|pair| pair.source.as_str())))
}

#[track_caller]
fn assert_translates_under(state: &State, typed: &str, means: &Arc<Means>) {
    let expected = mask(typed).with_means(means);
    assert_eq!(state.mask.get(), &expected);
    let alone = trace(state.setup().unwrap(), &state.sentence.source, &expected);
    assert_eq!(state.trace().unwrap().log_probs, alone.log_probs);
    assert_eq!(state.table().unwrap().mask, expected);
}

#[test]
fn under_means_the_dots_are_exact_and_a_click_is_a_look_up() {
    let mut workspace = opened(3);
    workspace.dispatch(MEAN);
    let state = workspace.state();
    assert!(state.ablation().is_none() && state.toggles().is_none(), "those were for zeroing");
    assert!(state.answer().is_some() && matches!(state.means_wait(), Some(MeansWait::Measuring(_))));

    let state = settle(&mut workspace, []);
    let means = means_of_corpus(state);
    let under = |head: HeadId| plain_text(FIRST_SOURCE, &mask(&format!("{head}=mean")).with_means(&means));
    let full = plain_text(FIRST_SOURCE, HeadMask::NONE);
    let changing = Vec::from_iter(ZH_EN.model.layout().heads().filter(|&head| under(head) != full));
    let mut dotted = state.toggles().unwrap().changing.clone();
    dotted.sort();
    assert_eq!(dotted, changing);

    workspace.dispatch(Action::Mask(MaskAction::Toggle(vec![changing[0]])));
    assert_eq!(workspace.state().answer().unwrap().translation.text, under(changing[0]));
}

#[test]
fn a_language_model_thinks_ahead_under_each_ablation_apart() {
    let mut workspace = Workspace::new(offline_options(), || {});
    let pasted =
        CorpusSource { pasted: Some("Das Haus ist alt.\nDer Hund schläft.\n".into()), ..CorpusSource::default() };
    let state = settle(&mut workspace, [opening_model("tests/fixtures/tiny-llama"), Action::OpenCorpus(pasted)]);
    let by_zeroing = state.toggles().unwrap().effects.clone();

    let state = settle(&mut workspace, [MEAN]);
    let (setup, means) = (state.setup().unwrap(), means_of_corpus(state));
    assert_ne!(state.toggles().unwrap().effects, by_zeroing);
    for head in setup.model.layout().heads() {
        let alone = translate_plainly(setup, &state.sentence.source, &mask(&format!("{head}=mean")).with_means(&means));
        assert_eq!(state.toggles().unwrap().translations[&head], alone);
    }

    workspace.dispatch(Action::SetAblation(Ablation::Zero));
    assert_eq!(workspace.state().toggles().unwrap().effects, by_zeroing);
}

#[test]
fn compare_measures_what_a_click_would_do() {
    let (mut workspace, other) = (opened(3), "She wrote a long letter to his mother.");
    let state = settle(&mut workspace, [why::compare(None, other.to_owned()), MEAN]);
    let margin = |mask: &HeadMask| {
        let log_prob = |text| {
            let target = ZH_EN.target(FIRST_SOURCE, text).unwrap().ids();
            let traced = Trace::new(&ZH_EN, ZH_EN.source(FIRST_SOURCE).unwrap(), &target, mask, &Uninterrupted);
            traced.unwrap().log_prob(0..target.len())
        };
        log_prob(&state.answer().unwrap().translation.text) - log_prob(other)
    };
    let expected = margin(&mask("cross.5.3=mean").with_means(&means_of_corpus(state))) - margin(HeadMask::NONE);
    let contrast = state.feature::<Why>().contrast(state).unwrap().unwrap();
    assert_near(&[contrast.overall.changes[&head("cross.5.3")]], &[expected], 1e-4);
    assert!(state.grid().unwrap().figure.into_picture::<Grid>().unwrap().unit.ends_with("by means"));
}

#[test]
fn a_mask_takes_the_means_of_the_open_model_and_corpus() {
    let typed = "enc.0.0=0.5,cross.0.0=mean";
    let mut workspace = opened(3);
    let state = settle(&mut workspace, [masking(typed), Action::Mask(MaskAction::Name("kept".to_owned()))]);
    let first = means_of_corpus(state);
    assert_translates_under(state, typed, &first);

    workspace.dispatch(Action::OpenCorpus(CorpusSource { limit: Some(2), ..CorpusSource::default() }));
    assert!(workspace.wait_until(|state| state.wanted.corpus.is_none()));
    let state = workspace.state();
    assert!(state.mask.get().means() != Some(&first));
    assert!(state.means().is_some() || (state.answer().is_none() && state.table().is_none()));
    let state = settle(&mut workspace, []);
    let second = means_of_corpus(state);
    assert_translates_under(state, typed, &second);

    let named = settle(&mut workspace, [opening_model("models/fi-en-char")]).named_masks[0].1.clone();
    let state = settle(&mut workspace, [Action::Mask(MaskAction::Set(named))]);
    assert_translates_under(state, typed, &means_of_corpus(state));

    settle(&mut workspace, [opening_model("models/zh-en")]);
    assert_translates_under(settle(&mut workspace, [UNDO]), typed, &second);
}

#[test]
fn a_workspace_keeps_the_switch_and_the_file_of_the_means() {
    let folder = tempfile::tempdir().unwrap();
    let (file, saved) = (folder.path().join("means.txt"), folder.path().join("a.headscope"));
    std::fs::write(&file, "你好\n谢谢\n").unwrap();
    let mut workspace = Workspace::new(
        Options { mean_corpus: Some(means::source_named(&file, None, None)), ..offline_options() },
        || {},
    );
    settle(&mut workspace, opening_actions(3));
    settle(&mut workspace, [MEAN, masking("cross.5.3 dec.0.1=0")]).snapshot().write(&saved).unwrap();

    let mut reopened = Workspace::new(offline_options(), || {});
    let state = settle(&mut reopened, [Action::OpenWorkspace(saved.clone())]);
    assert_eq!(state.switch, Ablation::Mean);
    assert_translates_under(state, "cross.5.3=mean,dec.0.1", &means_over(state, &["你好", "谢谢"]));

    std::fs::remove_file(file).unwrap();
    let state = settle(&mut reopened, [Action::OpenWorkspace(saved)]);
    assert!(matches!(state.means_wait(), Some(MeansWait::Impossible(cause)) if cause.contains("means.txt")));
    assert!(state.full_answer().is_some() && state.answer().is_none());
    assert_eq!(settle(&mut reopened, [Action::GiveUpMeans]).mask.get(), &mask("dec.0.1"));
    let state = settle(&mut reopened, [UNDO, Action::ForgetMeanCorpus]);
    assert_translates_under(state, "cross.5.3=mean,dec.0.1", &means_of_corpus(state));
}

#[test]
fn a_workspace_of_format_3_opens() {
    let mut workspace = Workspace::new(offline_options(), || {});
    let state = settle(&mut workspace, [Action::OpenWorkspace(in_repository("tests/fixtures/format-3.headscope"))]);
    assert_eq!((state.switch, state.mask.get()), (Ablation::Mean, &mask("enc.2.1=mean,dec.0.1,cross.5.3=0.5")));
    assert_eq!(state.named_masks, [("gender".to_owned(), mask("cross.5.3=mean"))]);
    assert_eq!(state.mean_corpus.as_ref().unwrap().name(), "means.txt");
}

#[test]
fn patching_is_refused_by_name() {
    let mut workspace = opened(1);
    let state = settle(&mut workspace, [masking("enc.0.0=patch")]);
    assert!(state.mask.get().is_empty() && state.notice.as_ref().unwrap().text.contains("Pairs tab"));
}

#[test]
fn the_switch_changes_the_click_and_a_drag_is_one_step() {
    let mut window = Window::open(Theme::Light, 2);
    window.click("More ways to mask");
    window.click("Mean");
    window.click("More ways to mask");
    assert_eq!(window.click("cross.5.3").mask.get().to_string(), "cross.5.3=mean");

    window.click("More ways to mask");
    let rail = window.0.get_by_label("Scale").rect();
    let at = |share: f32| pos2(rail.left() + share * rail.width(), rail.center().y);
    let button = |pos, pressed| Event::PointerButton {
        pos,
        button: PointerButton::Primary,
        pressed,
        modifiers: Modifiers::NONE,
    };
    window.0.event(Event::PointerMoved(at(0.3)));
    window.0.event(button(at(0.3), true));
    for (share, expected) in [(0.0, "cross.5.3"), (0.5, ""), (1.0, "cross.5.3=2")] {
        window.0.event(Event::PointerMoved(at(share)));
        let state = window.settle();
        assert_eq!(state.mask.get(), &mask(expected));
        assert_eq!(state.answer().unwrap().translation.text, plain_text(FIRST_SOURCE, &mask(expected)));
    }
    window.0.event(button(at(1.0), false));
    window.settle();
    window.click("More ways to mask");
    assert_eq!(window.click("Undo").mask.get().to_string(), "cross.5.3=mean");
    assert_eq!(window.click("Redo").mask.get().to_string(), "cross.5.3=2");
}
