//! The left panel: the states of a cell, the diagram, the room that it takes, and the wide form of the grid.

use std::collections::BTreeSet;

use egui::{Color32, Rect, Shape, Theme, Vec2, vec2};
use egui_kittest::kittest::Queryable;
use headscope::internals::analysis::figures::{Grid, GridOptions, GridSpot, Measure, provenance};
use headscope::internals::app::{Action, Colouring, MaskAction, ModelSource, State, Workspace};
use headscope::internals::engine::heads::{HeadId, HeadLayout, HeadMask};
use headscope::internals::features::importance::{self, Pass, Study};
use headscope::internals::features::why::{Effect, figures::effect};
use headscope::internals::gui::heads::showing::Showing;
use headscope::internals::plot::{Figure, Paper, Width};

use crate::figures::assert_labels_are_clear;
use crate::support::*;
use crate::window::Window;
use crate::workspace::{masking, opened, settle};

const PROJECTOR: Vec2 = vec2(1280.0, 720.0);
const ZOOMED_PROJECTOR: Vec2 = vec2(853.0, 480.0);

fn head(name: &str) -> HeadId {
    name.parse().unwrap()
}

fn opening(folder: &str) -> Action {
    Action::OpenModel(ModelSource::named(in_repository(folder).to_str().unwrap()))
}

fn exported(state: &State) -> Box<Grid> {
    state.grid().unwrap().figure.into_picture().unwrap()
}

fn is_grey(colour: Color32) -> bool {
    colour.r().abs_diff(colour.b()) < 20
}

impl Window {
    fn place(&self, label: &str) -> Rect {
        self.0.get_by_label(label).rect()
    }

    fn point_at(&mut self, label: &str) {
        self.0.get_by_label(label).hover();
        self.settle();
    }

    /// Of the rectangles that are painted in a head's cell, from the bottom up.
    fn fills_of(&self, head: &str) -> Vec<Color32> {
        let cell = self.place(head).expand(0.1);
        let fills = self.0.output().shapes.iter().filter_map(|clipped| match &clipped.shape {
            Shape::Rect(shape) if cell.contains_rect(shape.rect) && shape.fill.a() > 0 => Some(shape.fill),
            _ => None,
        });
        fills.collect()
    }
}

#[test]
fn a_masked_head_is_grey_in_the_window_and_keeps_its_value_everywhere_else() {
    let mut window = Window::of_size(PROJECTOR, Theme::Light, 2);
    assert!(!is_grey(window.fills_of("cross.5.3")[0]));
    let value = exported(window.click("cross.5.3")).values[&head("cross.5.3")];
    assert!(value < -0.1, "restoring it costs the masked translation, which once made it orange");
    assert!(is_grey(window.fills_of("cross.5.3")[0]));

    window.point_at("cross.5.2");
    window.point_at("cross.5.3");
    window.0.get_by_label("cross.5.3 is masked: it is switched off");
    window.0.get_by_label_contains("Restoring it makes the current text");
    let full = plain_text(FIRST_SOURCE, HeadMask::NONE);
    window.0.get_by_label(&format!("Restoring it changes the text to “{full}”"));
}

#[test]
fn a_sweep_shows_the_values_of_masked_heads() {
    let mut workspace = opened(2);
    let actions = [importance::start(Study::Pass(Pass::Translations), None), Action::ShowTab(importance::TAB)];
    settle(&mut workspace, actions);
    let state = settle(&mut workspace, [masking("cross.5.3")]);
    assert_eq!(state.colouring().name(), "Change in BLEU");
    let shown = Showing::default().update(state, 0.0).unwrap();
    assert!(shown.grid.mask.contains(head("cross.5.3")));
    assert_eq!((shown.grid.values.len(), &shown.grid.values), (144, &exported(state).values));
}

#[test]
fn a_change_of_log_probability_is_put_as_a_factor() {
    let factors = [
        (0.125, "8.0 times less likely"),
        (0.75, "25% less likely"),
        (1.001, "about as likely as it is now"),
        (1.5, "50% likelier"),
        (2500.0, "2,500 times as likely"),
        (1e-9, "over a million times less likely"),
    ];
    for (factor, words) in factors {
        assert_eq!(Effect::Sentence.consequence(f64::ln(factor)).unwrap(), format!("makes the current text {words}"));
    }
}

#[test]
fn among_many_heads_that_change_the_text_only_the_strongest_are_dotted() {
    let mut workspace = opened(1);
    settle(&mut workspace, [opening("models/fi-en-char")]);
    let state = settle(&mut workspace, [Action::EditSource("Kuusi palaa järven takana.".to_owned())]);
    let setup = state.setup().unwrap();
    let text =
        |mask: &HeadMask| setup.model.tokenizer.decode(&translate_plainly(setup, &state.sentence.source, mask)).text;
    let full = text(HeadMask::NONE);
    let is_changing = |head: &HeadId| text(&mask(&head.to_string())) != full;
    let changing: BTreeSet<_> = setup.model.layout().heads().filter(is_changing).collect();
    assert!(changing.len() > 16, "{}", changing.len());
    assert_eq!(BTreeSet::from_iter(exported(state).dots.unwrap().1), changing);

    let (meaning, dotted) = Showing::default().update(state, 0.0).unwrap().grid.dots.unwrap();
    assert_eq!((meaning, dotted.len()), (format!("top 8 of {} that change the text", changing.len()), 8));
    let shares = &state.toggles().unwrap().changed_shares;
    let least = dotted.iter().map(|head| shares[head]).fold(1.0, f32::min);
    assert!(changing.iter().all(|head| dotted.contains(head) || shares[head] <= least));
}

/// With its finished grid seen once, at time 0.
fn at_rest() -> (Workspace, Showing, Grid) {
    let (workspace, mut showing) = (opened(2), Showing::default());
    let shown = showing.update(workspace.state(), 0.0).unwrap();
    assert!(shown.progress.is_none() && shown.grid.values.len() == 144);
    (workspace, showing, shown.grid)
}

#[test]
fn a_quick_click_does_not_flicker_and_a_slow_one_shows_its_progress() {
    let (mut workspace, mut showing, before) = at_rest();
    workspace.dispatch(Action::Mask(MaskAction::Toggle(vec![head("enc.0.0")])));
    for time in [1.0, 1.05] {
        let shown = showing.update(workspace.state(), time).unwrap();
        assert!(shown.progress.is_none() && shown.changes_in.is_some());
        assert_eq!((shown.grid.values.len(), &shown.grid.dots), (143, &before.dots));
        assert!(shown.measured.values.is_empty(), "a tooltip gives no number of the mask before");
    }

    let shown = showing.update(workspace.state(), 2.0).unwrap();
    let live = shown.grid.live.unwrap();
    assert!(shown.progress.is_some() && shown.grid.values.is_empty() && live.is_measuring && !live.earlier.is_empty());

    let shown = showing.update(settle(&mut workspace, []), 3.0).unwrap();
    assert!(shown.progress.is_none() && !shown.grid.live.unwrap().is_measuring);
}

#[test]
fn another_sentences_colours_do_not_linger() {
    let (mut workspace, mut showing, _) = at_rest();
    workspace.dispatch(Action::SelectRow(1));
    showing.update(workspace.state(), 1.0);
    let shown = showing.update(workspace.state(), 2.0).unwrap();
    assert!(shown.progress.is_some() && shown.grid.values.is_empty() && shown.grid.live.unwrap().earlier.is_empty());
}

#[test]
fn another_models_colours_never_show() {
    let (mut workspace, mut showing, before) = at_rest();
    workspace.dispatch(opening("models/fi-en-char"));
    let shown = showing.update(workspace.state(), 0.01).unwrap();
    assert!(shown.progress.unwrap().stage.starts_with("Opening") && shown.grid.values.is_empty());

    // As if no frame had been drawn while it opened.
    let (mut workspace, mut showing, _) = at_rest();
    workspace.dispatch(opening("models/fi-en-char"));
    assert!(workspace.wait_until(|state| state.opening.is_none()));
    let shown = showing.update(workspace.state(), 0.01).unwrap();
    assert!(shown.grid.values.iter().all(|(head, value)| before.values[head] != *value));
    assert!(shown.progress.is_some() && shown.grid.live.unwrap().earlier.is_empty());
}

#[test]
fn the_diagram_and_the_grid_light_each_other() {
    let mut window = Window::of_size(PROJECTOR, Theme::Dark, 2);
    window.0.get_by_label("cross.5.0 reads the source, to pick the next word.");
    window.point_at("dec.2.1");
    let in_panel = window.place("Fold away: Heads").left();
    let mut titles = window.0.get_all_by_label("Decoder self-attention, layer 2, head 1");
    assert!(titles.any(|title| title.rect().left() < in_panel));
    drop(titles);
    window.0.get_by_label("It reads the words so far, to continue them.");

    // A decoder layer attends to itself, and then to the source.
    let order = ["Decoder self-attention, layer 0", "Cross-attention, layer 0", "Decoder self-attention, layer 1"];
    assert!(order.map(|name| window.place(&format!("Diagram: {name}")).left()).is_sorted());

    window.point_at("Diagram: Cross-attention, layer 3");
    let is_dimmed = |head| window.fills_of(head).len() == 2;
    assert_eq!(["cross.3.0", "cross.3.7", "cross.2.0", "dec.3.0"].map(is_dimmed), [false, false, true, true]);
    assert_eq!(window.click("Diagram: Encoder self-attention, layer 4").pinned, Some(head("enc.4.0")));
}

#[test]
fn the_panel_fits_a_zoomed_projector_and_keeps_still() {
    let mut window = Window::of_size(ZOOMED_PROJECTOR, Theme::Light, 2);
    let places =
        |window: &Window| Vec::from_iter(ZH_EN.model.layout().heads().map(|head| window.place(&head.to_string())));
    let before = places(&window);
    let above_hint = window.place("Click a dotted head to change the text.").top();
    for cell in &before {
        assert!(cell.height() > 10.9 && cell.right() <= 280.0 && cell.bottom() < above_hint, "{cell:?}");
    }
    assert!(window.place("Undo").bottom() < ZOOMED_PROJECTOR.y);

    assert!(window.0.query_by_label("Diagram: Source").is_none());
    window.point_at("enc.1.1");
    window.0.get_by_label_contains("Hold Shift for its diagram");
    window.0.event(egui::Event::ModifiersChanged(egui::Modifiers::SHIFT));
    window.settle();
    window.0.get_by_label("It reads the source, to relate its words.");
    window.0.event(egui::Event::ModifiersChanged(egui::Modifiers::NONE));

    window.click("cross.5.3");
    window.0.state_mut().workspace().dispatch(Action::ShowTab(importance::TAB));
    window.settle();
    assert_eq!(places(&window), before);
}

#[test]
fn one_head_takes_a_narrow_panel_and_a_language_model_has_no_encoder() {
    let mut window = Window::of_size(PROJECTOR, Theme::Light, 1);
    window.0.state_mut().workspace().dispatch(opening("models/fi-en-bpe-d7"));
    window.settle();
    assert!(window.place("Fold away: Heads").center().x < PROJECTOR.x / 6.0);
    window.0.get_by_label("Diagram: Encoder");

    window.0.state_mut().workspace().dispatch(opening("tests/fixtures/tiny-llama"));
    window.settle();
    window.0.get_by_label("Diagram: Prompt");
    assert!(window.0.query_by_label_contains("Diagram: Encoder").is_none());
}

fn grid_figure(layout: HeadLayout, options: GridOptions) -> Figure {
    let values = layout.heads().zip(0..).map(|(head, number)| (head, f64::from(number % 17) / 10.0 - 0.7)).collect();
    let dots = Some(("changes the text".to_owned(), layout.heads().step_by(29).collect()));
    let masked = HeadMask::from_iter([layout.first_pinned()]);
    let measure = Measure { dots, ..effect("A text.", None, values) };
    measure.figure(layout, provenance::of_setup(&ZH_EN, "demo", &masked), options)
}

#[test]
fn the_wide_grid_is_low_and_has_the_same_numbers() {
    let wide = GridOptions { is_wide: true, ..GridOptions::default() };
    let small = ZH_EN.model.layout();
    let large = HeadLayout { encoder_layers: 12, encoder_heads: 16, decoder_layers: 12, decoder_heads: 16, ..small };
    let shallow = HeadLayout { decoder_layers: 1, ..large };
    let language_models = [(30, 9), (40, 32), (80, 64)].map(|(layers, heads)| HeadLayout::decoder_only(layers, heads));
    for layout in [small, large, shallow, HeadLayout::ONE_HEAD].into_iter().chain(language_models) {
        let figure = grid_figure(layout, wide);
        assert_labels_are_clear(&figure);
        assert_labels_are_clear(&grid_figure(layout, GridOptions { numbers_rows: true, ..wide }));
        let (scene, size) = figure.page(Paper { width: Width::OneColumn, is_bare: true });
        let most_centimetres = if layout.columns() > 32 { 9.0 } else { 8.0 };
        assert!(size.y / 72.0 * 2.54 < most_centimetres, "{layout:?}: {size}");

        let cells = Vec::from_iter(scene.spots::<GridSpot>());
        assert!(cells.iter().map(|cell| cell.1).eq(layout.heads().map(GridSpot::Head)));
        assert!(cells.is_sorted_by_key(|(rect, _)| (rect.left(), rect.top())));
    }

    let csv = |options| {
        let mut bytes = Vec::new();
        grid_figure(small, options).sheet().write_csv(&mut bytes).unwrap();
        bytes
    };
    assert_eq!(csv(wide), csv(GridOptions::default()));
}

#[test]
fn the_wide_form_is_in_the_copied_command_and_older_options_still_open() {
    let older: GridOptions =
        serde_json::from_str(r#"{"prints_values":true,"numbers_rows":false,"limit":null}"#).unwrap();
    assert_eq!(older, GridOptions { prints_values: true, ..GridOptions::default() });

    let mut workspace = opened(1);
    let state = settle(&mut workspace, [Action::SetGridOptions(GridOptions { is_wide: true, ..older })]);
    let grid = state.exportable().into_iter().find(|found| found.figure.picture::<Grid>().is_some()).unwrap();
    assert!(grid.command.line(Paper::default()).unwrap().contains(" --wide-grid"));
}

#[test]
fn the_export_dialog_switches_to_the_wide_grid() {
    let folder = tempfile::tempdir().unwrap();
    let mut window = Window::of_size(PROJECTOR, Theme::Light, 1);
    let heights = [false, true].map(|is_wide| {
        let path = folder.path().join(format!("{is_wide}.png"));
        window.click("Export…");
        window.click("One column");
        if is_wide {
            window.click("Wide grid");
        }
        window.type_in("File to write", path.to_str().unwrap());
        window.click("Save");
        // Where a PNG's header has it.
        u32::from_be_bytes(std::fs::read(path).unwrap()[20..24].try_into().unwrap())
    });
    assert!(3 * heights[1] < 2 * heights[0], "{heights:?}");
}
