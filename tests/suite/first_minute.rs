//! What a newcomer meets: the tour, the glosses, Help and panels that fold.

use egui::{Theme, vec2};
use egui_kittest::kittest::Queryable;
use headscope::internals::app::{Action, State, TourStep};
use serde_json::Value;

use crate::support::*;
use crate::window::Window;

const PROJECTOR: egui::Vec2 = vec2(853.0, 480.0);

fn dispatch(window: &mut Window, action: Action) -> &State {
    window.0.state_mut().workspace().dispatch(action);
    window.settle()
}

#[test]
fn the_tour_has_a_head_masked_and_says_what_it_read() {
    let mut window = Window::of_size(PROJECTOR, Theme::Light, 2);
    window.click("cross.0.0");
    window.click("Help");
    assert!(window.click("Take the tour").mask.get().is_empty());
    let head = "cross.5.3".parse().unwrap();
    assert_eq!(window.click("Next").tour, Some(TourStep::Mask(Some(head))));
    let state = window.click("cross.5.3");
    assert_eq!(state.tour, Some(TourStep::Why(head)));

    // PyTorch writes "his" under this mask, and 她 is "she".
    let cases = fixture::<Value>("zh-en")["cases"].take();
    assert!(cases[0]["text"].as_str().unwrap().contains("her mother"));
    let lesson = state.lesson_of(head).unwrap();
    assert_eq!((lesson.lost.as_str(), lesson.gained.as_deref()), ("her", Some("his")));
    let read = lesson.read.unwrap();
    assert_eq!((read.label.as_str(), read.gloss.as_deref()), ("她", Some("She")));
    window.0.get_by_label_contains("of its attention to 她 (“She”)");

    window.click("Next");
    assert_eq!(window.click("Done").tour, None);
}

#[test]
fn the_tour_keeps_to_its_head_until_the_sentence_changes() {
    let mut window = Window::open(Theme::Dark, 2);
    dispatch(&mut window, Action::Tour(Some(TourStep::Mask(None))));
    let head = "cross.5.3".parse().unwrap();
    assert_eq!(window.click("dec.0.4").pinned, Some(head));
    let state = window.click("Click it for me");
    assert_eq!((state.tour, state.mask.get()), (Some(TourStep::Why(head)), &mask("cross.5.3")));

    dispatch(&mut window, Action::Tour(Some(TourStep::Mask(Some(head)))));
    assert_eq!(dispatch(&mut window, Action::EditSource(String::new())).tour, Some(TourStep::Mask(None)));
}

#[test]
fn the_hint_speaks_of_dots_only_where_there_are_some() {
    let mut window = Window::open(Theme::Dark, 40);
    window.0.get_by_label("Click a dotted head to change the text.");
    let is_firm = |row| dispatch(&mut window, Action::SelectRow(row)).toggles().unwrap().changing.is_empty();
    assert!((1..40).any(is_firm));
    window.0.get_by_label_contains("No single head changes this text.");
}

#[test]
fn the_tour_can_be_skipped() {
    let mut window = Window::open(Theme::Dark, 2);
    dispatch(&mut window, Action::Tour(Some(TourStep::Heads)));
    assert_eq!(window.click("Skip").tour, None);
}

#[test]
fn source_words_are_glossed_as_a_dictionary_has_them_whatever_the_mask() {
    let glossed = |state: &State| {
        let source = &state.sentence.source;
        Vec::from_iter(state.glosses().iter().map(|gloss| (source[gloss.span.clone()].to_owned(), gloss.text.clone())))
    };
    let mut window = Window::open(Theme::Light, 2);
    let glosses = glossed(window.settle());
    for (chinese, english) in [("她", "She"), ("母亲", "mother"), ("写了", "wrote"), ("长", "long"), ("信", "letter")]
    {
        assert!(glosses.iter().any(|(word, gloss)| word == chinese && gloss.contains(english)), "{glosses:?}");
    }
    assert_eq!(glossed(window.click("layer cross.5")), glosses);

    // Before the new ones are there, only the words ahead of the edit keep theirs.
    let workspace = window.0.state_mut().workspace();
    workspace.dispatch(Action::EditSource("她给父亲写了一封长信。".to_owned()));
    assert!(glossed(workspace.state()).iter().all(|(_, gloss)| !gloss.contains("mother")));
    assert!(glossed(window.settle()).iter().any(|(word, gloss)| word.contains('父') && gloss.contains("father")));
}

#[test]
fn help_has_the_concepts_and_every_page_of_the_windows_manual() {
    let mut window = Window::open(Theme::Light, 2);
    window.click("Help");
    window.0.get_by_label_contains("A translation model reads a sentence in small pieces");
    for file in std::fs::read_dir(in_repository("docs/window")).unwrap() {
        let page = std::fs::read_to_string(file.unwrap().path()).unwrap();
        let title = page.lines().next().unwrap().trim_start_matches("# ");
        let before = window.0.query_all_by_label(title).count();
        // A tab behind the dialog may have the same name, and comes first.
        window.0.get_all_by_role_and_label(egui::Role::Button, title).last().unwrap().click_accesskit();
        window.settle();
        assert!(window.0.query_all_by_label(title).count() > before, "{title} has no heading");
    }
}

#[test]
fn panels_fold_and_a_narrow_window_shows_one_card_at_a_time() {
    let has = |window: &Window, label: &str| window.0.query_all_by_label(label).count() > 0;
    let mut window = Window::of_size(vec2(1280.0, 720.0), Theme::Light, 2);
    window.click("Fold away: Heads");
    assert!(!has(&window, "cross.5.3"));
    window.click("Unfold: Heads");
    window.click("Fold away: Corpus");
    assert!(has(&window, "cross.5.3") && !has(&window, "Lost word"));

    let mut window = Window::of_size(PROJECTOR, Theme::Light, 2);
    window.click("Unfold: Corpus");
    assert!(has(&window, "Lost word") && has(&window, "Unfold: Attention"));
}
