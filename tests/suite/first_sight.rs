//! What the pages of analyses show when they are first opened: results, an offer with its time, or why there is neither.

use std::time::Duration;

use egui::{Rect, Role, Theme, vec2};
use egui_kittest::kittest::{NodeT, Queryable};
use headscope::internals::app::{Action, ModelSource, State, open_beside};
use headscope::internals::common::wording::rough_duration;
use headscope::internals::data::corpus::CorpusSource;
use headscope::internals::features::importance::{self, Errand, Importance, cancel_studies};
use headscope::internals::features::why::Effect;

use crate::support::*;
use crate::window::Window;
use crate::workspace::{opened, settle};

/// 1280x720 at 150%.
const PROJECTOR: egui::Vec2 = vec2(853.0, 480.0);
const PAGES: [(&str, &[&str]); 4] = [
    ("Explain", &["Sources", "Confidence", "Layers", "Encoder depth"]),
    ("Importance", &["Sentences", "Layers", "Pruning", "Checks"]),
    ("Pairs", &["Accuracy", "Heads", "Positions", "Fewest heads"]),
    ("Linguistics", &["This mask", "Sentence", "Curves", "Losses", "Correlation"]),
];

fn dispatch(window: &mut Window, action: Action) -> &State {
    window.0.state_mut().workspace().dispatch(action);
    window.settle()
}

/// A label of the grid or of a card may have the same name.
fn click_button(window: &mut Window, name: &str) {
    window.0.get_all_by_role_and_label(Role::Button, name).last().unwrap().click();
    window.settle();
}

fn has(window: &Window, part_of_label: &str) -> bool {
    window.0.query_all_by_label_contains(part_of_label).count() > 0
}

fn use_english_annotator(window: &mut Window) {
    window.click("Choose an annotator…");
    window.type_in("Annotator folder, file or address", in_repository("models/annotators/en").to_str().unwrap());
    window.click("Use");
}

/// Opens a file of `rows`, each of which is a line of a table with this `header`.
fn open_table(window: &mut Window, header: &str, rows: impl Iterator<Item = String>) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("corpus.tsv");
    std::fs::write(&file, format!("{header}\n{}", Vec::from_iter(rows).join("\n"))).unwrap();
    assert_eq!(dispatch(window, Action::OpenCorpus(CorpusSource::files(&[file]))).notice, None);
}

#[test]
fn quick_work_starts_by_itself_and_the_grid_is_given_back() {
    let mut window = Window::open(Theme::Light, 4);
    assert!(window.settle().studied().is_none(), "it worked out of view");
    assert_eq!(window.click("Importance").colouring().name(), "Change in BLEU");
    for page in ["Layers", "Pruning", "Checks", "Means"] {
        click_button(&mut window, page);
        assert!(has(&window, "Chart: "), "{page}");
    }
    assert!(window.click("Translate").is_coloured_by(&Effect::Sentence));
}

#[test]
fn long_work_waits_and_says_what_it_gives_and_how_long_it_takes() {
    let mut window = Window::open(Theme::Light, 1);
    let pairs = demo(200).pairs;
    let rows = pairs.iter().cycle().take(1500).map(|pair| format!("{}\t{}", pair.source, pair.references[0]));
    open_table(&mut window, "source\treference", rows);
    window.click("Importance");
    for (page, question) in [("Sentences", "Which heads matter?"), ("Pruning", "How many heads can go?")] {
        click_button(&mut window, page);
        assert!(has(&window, question) && has(&window, "Takes "), "{page}");
    }
    assert!(window.settle().studied().is_none());
}

#[test]
fn a_beam_makes_a_sweep_too_long_to_start_by_itself() {
    let mut workspace = opened(200);
    assert!(Errand::Sweep.start_unasked(workspace.state()).is_some());
    workspace.dispatch(Action::SetBeam(12, 1.0));
    assert!(!workspace.state().is_quick(Errand::Sweep.workload(workspace.state())));
}

#[test]
fn a_sweep_that_is_asked_for_gives_the_grid_back_too() {
    let mut window = Window::open(Theme::Light, 2);
    dispatch(&mut window, cancel_studies());
    window.click("Importance");
    assert_eq!(window.click("Sweep all heads").colouring().name(), "Change in BLEU");
    assert!(window.click("Translate").is_coloured_by(&Effect::Sentence));
}

#[test]
fn after_a_cancel_nothing_starts_until_it_is_asked_for() {
    let mut workspace = opened(2);
    assert!(Errand::Sweep.start_unasked(workspace.state()).is_some());
    let state = settle(&mut workspace, [cancel_studies(), Action::ShowTab(importance::TAB)]);
    assert!(Errand::Sweep.start_unasked(state).is_none() && state.feature::<Importance>().is_idle());
    assert!(Errand::Sweep.is_done(settle(&mut workspace, Errand::Sweep.start(None))));
}

#[test]
fn a_page_that_cannot_be_filled_says_why_and_offers_a_way_on() {
    let mut window = Window::open(Theme::Light, 1);
    open_table(&mut window, "source", demo(2).pairs.into_iter().map(|pair| pair.source));
    window.click("Importance");
    click_button(&mut window, "Pruning");
    assert!(has(&window, "needs a corpus with references") && has(&window, "Use the demo"));

    let lstm = ModelSource::named(in_repository("models/fi-en-bpe-d7").to_str().unwrap());
    dispatch(&mut window, Action::OpenModel(lstm));
    window.click("Explain");
    click_button(&mut window, "Layers");
    assert!(has(&window, "LSTM") && has(&window, "Choose a model…"));
    window.click("Importance");
    assert!(has(&window, "only one head"));
}

#[test]
fn a_table_has_plain_headings_that_explain_themselves() {
    let mut window = Window::open(Theme::Light, 4);
    window.click("Linguistics");
    use_english_annotator(&mut window);
    window.0.get_by_role_and_label(Role::ColumnHeader, "Annotator's score").hover();
    window.0.run_steps(4);
    assert!(has(&window, "How well the annotator finds them"));
    assert!(has(&window, "nouns, Precision: "));
}

/// A list scrolls up and down, so only its sides count.
fn assert_buttons_fit(window: &Window, page: &str) {
    let buttons = Vec::from_iter(window.0.query_all_by_role(Role::Button));
    let across = Rect::from_x_y_ranges(0.0..=PROJECTOR.x, f32::MIN..=f32::MAX);
    for button in buttons {
        assert!(across.contains_rect(button.rect()), "{page}: {:?}", button.accesskit_node().label());
    }
}

#[test]
fn every_page_fits_a_projector() {
    let mut window = Window::of_size(PROJECTOR, Theme::Dark, 4);
    window.click("cross.5.3");
    for (tab, pages) in PAGES {
        window.click(tab);
        if tab == "Linguistics" {
            use_english_annotator(&mut window);
        }
        for page in pages {
            click_button(&mut window, page);
            assert_buttons_fit(&window, &format!("{tab}, {page}"));
        }
    }
}

#[test]
fn long_names_do_not_run_into_each_other_in_the_top_bar() {
    let mut window = Window::of_size(PROJECTOR, Theme::Dark, 1);
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("newstest2019-fien-src.fi.txt");
    std::fs::write(&file, "Hän kirjoitti kirjeen.").unwrap();
    let model = ModelSource::named(in_repository("models/fi-en-char-d7").to_str().unwrap());
    dispatch(&mut window, Action::OpenModel(model.clone()));
    dispatch(&mut window, open_beside(Some(model)));
    dispatch(&mut window, Action::OpenCorpus(CorpusSource::files(&[file])));
    let corpus = window.0.get_by_label_contains("Corpus: newstest").rect();
    assert!(!corpus.intersects(window.0.get_by_label("Export…").rect()) && corpus.right() < PROJECTOR.x);
}

#[test]
fn an_estimate_claims_no_precision() {
    let rough = |seconds| rough_duration(Duration::from_secs(seconds));
    assert_eq!([rough(3), rough(13), rough(44)], ["a few seconds", "about 15 s", "about 40 s"]);
}
