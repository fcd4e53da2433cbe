//! The Explain tab: when its work runs, what pointing lights up, and what each page says.

use egui::{Role, Theme};
use egui_kittest::kittest::Queryable;
use headscope::internals::app::{Action, Export, ModelSource, Stage, State, Workspace};
use headscope::internals::features::attention::view::{Lighting, WordAt};
use headscope::internals::features::explain::{self, Choices, Explain, ExplainPage, view_explain};
use headscope::internals::features::translate;
use headscope::internals::gui::SMALLEST_WINDOW;

use crate::support::*;
use crate::window::Window;
use crate::workspace::{masking, opened, settle};

const PAGES: [(&str, &str); 5] = [
    ("Sources", "Picture: Where each word came from"),
    ("Source share", "Chart: The source against the earlier words"),
    ("Confidence", "Chart: How sure the model was"),
    ("Layers", "Picture: The best word after each layer"),
    ("Encoder depth", "Picture: The translation from each depth of the encoder"),
];

pub fn show_page(page: ExplainPage) -> Action {
    view_explain(Choices { page, ..Choices::default() })
}

pub fn show_depth_scores() -> Action {
    view_explain(Choices { page: ExplainPage::EncoderDepth, scores_corpus: true, ..Choices::default() })
}

fn exported(state: &State) -> Vec<String> {
    state.exportable().into_iter().map(|found| found.figure.name.clone()).collect()
}

fn open_in(window: &mut Window, folder: &str) {
    let model = ModelSource::named(in_repository(folder).to_str().unwrap());
    window.0.state_mut().workspace().dispatch(Action::OpenModel(model));
    window.settle();
}

#[test]
fn only_the_page_in_view_is_computed_and_its_last_picture_stays_but_is_not_exported() {
    let mut workspace = opened(1);
    let state = settle(&mut workspace, [show_page(ExplainPage::Layers)]);
    assert!(state.feature::<Explain>().sources(state).latest.is_none());
    assert!(state.feature::<Explain>().layers(state).latest.is_none());

    let state = settle(&mut workspace, [Action::ShowTab(explain::TAB)]);
    assert_eq!(exported(state)[0], "lens");
    assert!(state.feature::<Explain>().depths(state).latest.is_none());

    workspace.dispatch(masking("cross.5.3"));
    let layers = workspace.state().feature::<Explain>().layers(workspace.state());
    assert!(layers.latest.is_some() && layers.current().is_none());
    assert!(!exported(workspace.state()).contains(&"lens".to_owned()));
    assert_eq!(exported(settle(&mut workspace, []))[0], "lens");

    let state = settle(&mut workspace, [Action::ShowTab(translate::TAB), masking("cross.5.2")]);
    assert!(state.feature::<Explain>().layers(state).stage == Stage::Idle);
    assert!(state.feature::<Explain>().sources(state).stage == Stage::Idle);
}

#[test]
fn a_word_and_its_translation_light_each_other_up() {
    let mut workspace = opened(1);
    let state = settle(&mut workspace, [Action::ShowTab(explain::TAB)]);
    let flow = state.feature::<Explain>().sources(state).current().unwrap();
    let brightest = |lit: &[f32]| (0..lit.len()).max_by(|&one, &other| lit[one].total_cmp(&lit[other])).unwrap();
    let source = flow.source_words.iter().position(|word| word.label == "母亲").unwrap();
    let output = flow.output_words.iter().position(|word| word.label == "mother").unwrap();
    let from_output = flow.lit_by(WordAt::Output(output));
    assert_eq!(brightest(&from_output.source), source);
    assert_eq!(from_output.output.len(), output, "only the words before it can have given to it");
    assert_eq!(brightest(&flow.lit_by(WordAt::Source(source)).output), output);
    // A word of a translation that has just been replaced.
    assert!(flow.lit_by(WordAt::Output(99)).source.is_empty() && flow.lit_by(WordAt::Source(99)).output.is_empty());
}

#[test]
fn every_page_has_its_picture_and_a_row_of_the_corpus_opens_in_place() {
    let mut window = Window::open(Theme::Dark, 3);
    window.click("Explain");
    window.click("cross.5.3");
    for (page, picture) in PAGES {
        window.click(page);
        window.0.get_by_label(picture);
    }
    window.click("Corpus");
    window.0.get_by_label("Chart: BLEU by depth of the encoder");

    window.click("Sources");
    for word in ["Masked: mother", "Full model: mother"] {
        window.0.get_by_label(word).hover();
        window.0.run_steps(4);
        window.0.get_by_label_contains("Comes most from “母亲”");
    }
    window.0.get_by_label_contains("Row 2").click();
    let state = window.settle();
    assert_eq!((state.tab, state.sentence.row), (explain::TAB, Some(1)));
    assert!(state.feature::<Explain>().sources(state).current().is_some());

    window.type_in("Source", " ");
    window.0.get_by_label_contains("Type a sentence, or click one");
}

#[test]
fn an_lstm_and_a_language_model_show_what_they_have_and_say_why_not_the_rest() {
    let mut window = Window::open(Theme::Light, 1);
    window.click("Explain");
    for (model, pictured) in [("models/fi-en-bpe-d7", [0, 2].as_slice()), ("tests/fixtures/tiny-llama", &[0, 1, 2, 3])]
    {
        open_in(&mut window, model);
        for (number, (page, _)) in PAGES.into_iter().enumerate() {
            assert_eq!(window.click(page).notice, None);
            let has_picture = ["Picture: ", "Chart: "].map(|kind| window.0.query_all_by_label_contains(kind).count());
            assert_eq!(has_picture != [0, 0], pictured.contains(&number), "{model}: {page}");
            assert!(window.0.query_by_label_contains("Measuring").is_none(), "{model}: {page}");
        }
    }
}

#[test]
fn all_tabs_and_pages_fit_the_smallest_window() {
    let mut window = Window::open(Theme::Light, 1);
    window.click("Explain");
    let last_tab = *window.click("Encoder depth").tabs().last().unwrap();
    let place = |label| window.0.get_by_role_and_label(Role::Button, label).rect();
    assert!(place(last_tab.0).right() < SMALLEST_WINDOW.x);
    assert!(place("Encoder depth").right() < place("Enlarge").left());
}

#[test]
fn a_workspace_keeps_the_page() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("a.headscope");
    let choices = Choices { page: ExplainPage::Confidence, by_token: true, scores_corpus: true };
    let mut workspace = opened(1);
    let snapshot = settle(&mut workspace, [view_explain(choices), Action::ShowTab(explain::TAB)]).snapshot();
    settle(&mut workspace, [Action::Export(Export::Workspace(Box::new(snapshot), file.clone()))]);

    let mut again = Workspace::new(offline_options(), || {});
    let state = settle(&mut again, [Action::OpenWorkspace(file)]);
    assert_eq!(state.feature::<Explain>().choices, choices);
    assert_eq!(exported(state)[0], "confidence");
}
