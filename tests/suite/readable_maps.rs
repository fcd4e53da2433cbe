//! Attention pictures that can be read: whole upright words on the axes, shared axes, and large thumbnails.

use std::sync::Arc;

use egui::{Pos2, Rect, Theme, Vec2, vec2};
use egui_kittest::kittest::Queryable;
use headscope::internals::analysis::attention::Reading;
use headscope::internals::analysis::figures::{MapSpot, Maps, MapsForm};
use headscope::internals::app::Action;
use headscope::internals::common::control::Uninterrupted;
use headscope::internals::engine::heads::HeadMask;
use headscope::internals::engine::kernels::Backend;
use headscope::internals::features::attention::figures::Traces;
use headscope::internals::features::attention::{AttentionRequest, AttentionView, Side};
use headscope::internals::features::characters::{BothRequest, PictureRequest, Scope};
use headscope::internals::features::{explain, translate};
use headscope::internals::plot::{Figure, Mark, Paper, Scene, Style, Width};

use crate::support::*;
use crate::window::Window;
use crate::workspace::{opened, settle};

const SHORT: &str = "Hän kirjoitti äidilleen pitkän kirjeen.";
const LONG: &str =
    "Kun tulin eilen illalla kotiin, huomasin että ystäväni oli jättänyt pöydälle pitkän kirjeen ja kukkia.";
/// What a picture gets of a window of 1280x720, at 100% and at 150%.
const ROOMS: [Vec2; 2] = [vec2(880.0, 380.0), vec2(510.0, 210.0)];
const PROJECTOR: Vec2 = vec2(853.0, 480.0);

fn by_character(model: &str, source: &str) -> PictureRequest {
    PictureRequest {
        setup: open(&in_repository(&format!("models/{model}")), Backend::Tuned),
        mask: HeadMask::default(),
        source: source.to_owned(),
        origin: String::new(),
        scope: Scope::All,
        is_norm_weighted: false,
    }
}

fn on_screen(figure: &Figure, size: Vec2) -> Scene {
    let mut scene = Scene::new(Style { text: 13.0, pixel: 1.0, is_print: false, ..Style::print() });
    let room = Rect::from_min_size(Pos2::ZERO, size);
    figure.picture.draw(&mut scene, room);
    assert!(room.expand(2.0).contains_rect(scene.text_bounds(0)), "text leaves a room of {size}");
    scene
}

fn in_print(figure: &Figure, width: Width) -> Scene {
    figure.page(Paper { width, is_bare: true }).0
}

fn cells_of(scene: &Scene, map: usize) -> Rect {
    scene.spots::<MapSpot>().find(|(_, spot)| *spot == MapSpot::Queries(map)).unwrap().0
}

fn unspaced(text: &str) -> String {
    text.split_whitespace().collect()
}

/// The upright labels in `area`, in the order in which they are written.
fn read(scene: &Scene, area: Rect) -> String {
    let inside = scene.labels().filter(|(at, label)| area.contains(*at) && !label.reads_upward);
    inside.map(|(_, label)| unspaced(&label.text)).collect()
}

#[track_caller]
fn assert_spells_out(scene: &Scene, source: &str, translation: &str) {
    let cells = cells_of(scene, 0);
    let below = read(scene, Rect::everything_below(cells.bottom()));
    let beside = read(scene, Rect::everything_left_of(cells.left()));
    assert!(below.contains(&unspaced(source)), "below the columns: {below}");
    assert!(beside.contains(&unspaced(translation)), "beside the rows: {beside}");
    let boxes =
        Vec::from_iter(scene.labels().map(|(at, label)| (label.bounds(at).shrink(0.1 * label.size), &label.text)));
    for (number, (one, text)) in boxes.iter().enumerate() {
        let hit = boxes[..number].iter().find(|(other, _)| one.intersects(*other));
        assert!(hit.is_none(), "{text} collides with {hit:?}");
    }
}

#[test]
fn no_letter_of_a_character_axis_is_dropped_turned_or_covered() {
    for (model, source) in
        [("fi-en-char", SHORT), ("fi-en-char", LONG), ("fi-en-bpe-d7", SHORT), ("zh-en", FIRST_SOURCE)]
    {
        let request = by_character(model, source);
        let figure = request.run(&Uninterrupted).unwrap().unwrap();
        let translation = trace(&request.setup, source, HeadMask::NONE).target.text;
        for room in ROOMS {
            assert_spells_out(&on_screen(&figure, room), source, &translation);
        }
        for width in [Width::Natural, Width::OneColumn, Width::TwoColumns] {
            assert_spells_out(&in_print(&figure, width), source, &translation);
        }
    }
}

#[test]
fn a_character_models_own_tokens_are_spelled_out_too() {
    let traced = trace(&by_character("fi-en-char", LONG).setup, LONG, HeadMask::NONE);
    let translation = traced.target.text.clone();
    let traces = Traces::with_full_model(traced, String::new(), &Uninterrupted).unwrap();
    let request = AttentionRequest { head: "cross.5.1".parse().unwrap(), view: AttentionView::default() };
    let figure = traces.attention(request, &Uninterrupted).unwrap();
    assert_spells_out(&on_screen(&figure, ROOMS[0]), LONG, &translation);
    assert_spells_out(&in_print(&figure, Width::OneColumn), LONG, &translation);
}

#[test]
fn separators_and_their_lines_are_neither_orange_nor_blue() {
    let figure = by_character("fi-en-char", SHORT).run(&Uninterrupted).unwrap().unwrap();
    for mark in &on_screen(&figure, ROOMS[0]).marks {
        let colour = match mark {
            Mark::Line(_, colour, _) | Mark::Dot(_, colour, _) => colour,
            Mark::Text(_, label) => &label.colour,
            _ => continue,
        };
        assert!(colour.r().abs_diff(colour.b()) < 30, "{mark:?}");
    }
}

/// Its two heatmaps are above each other, and one colour bar serves both.
#[track_caller]
fn assert_shares_columns_and_colours(figure: &Figure) {
    let scene = in_print(figure, Width::Natural);
    assert_eq!(cells_of(&scene, 0).x_range(), cells_of(&scene, 1).x_range());
    assert_eq!(scene.marks.iter().filter(|mark| matches!(mark, Mark::Cells(..))).count(), 3);
    let maps = figure.picture::<Maps>().unwrap();
    assert_eq!(maps.heads[0].keys, maps.heads[1].keys);
    assert!(maps.heads.iter().all(|map| !maps.scale.clamps(map.values.largest_magnitude().into())));
}

#[test]
fn two_models_share_their_columns_and_their_colours() {
    let requests = ["fi-en-char", "fi-en-bpe-d7"].map(|model| by_character(model, SHORT));
    let pictures = requests.each_ref().map(|request| request.run(&Uninterrupted).unwrap());
    let both = BothRequest::new([(&requests[0], &pictures[0]), (&requests[1], &pictures[1])]).unwrap();
    let figure: Arc<Figure> = both.run().unwrap();
    assert_shares_columns_and_colours(&figure);
    for map in &figure.picture::<Maps>().unwrap().heads {
        // Lining up the columns loses none of a row's attention.
        let sums = Vec::from_iter((0..map.values.rows).map(|row| map.values.row(row).iter().sum::<f32>()));
        assert_near(&sums, &vec![1.0; sums.len()], 1e-4);
    }
    for room in ROOMS {
        assert!(read(&on_screen(&figure, room), Rect::EVERYTHING).contains(&unspaced(SHORT)));
    }
}

#[test]
fn before_and_after_a_mask_share_their_columns_and_their_colours() {
    let masked = trace(&ZH_EN, FIRST_SOURCE, &mask("cross.5.3"));
    let traces = Traces::with_full_model(masked, String::new(), &Uninterrupted).unwrap();
    let reading = Reading { by_word: true, is_norm_weighted: true, ..Reading::default() };
    let view = AttentionView { form: MapsForm::Heatmap, side: Side::Both, reading };
    let figure =
        traces.attention(AttentionRequest { head: "cross.5.0".parse().unwrap(), view }, &Uninterrupted).unwrap();
    assert_shares_columns_and_colours(&figure);
    // PyTorch writes "his mother" under this mask.
    let text = read(&in_print(&figure, Width::Natural), Rect::EVERYTHING);
    let (before, after) = text.split_once("Masked").unwrap();
    assert!(before.contains("hermother") && after.contains("hismother"), "{text}");
}

#[test]
fn all_heads_shows_one_kind_in_large_thumbnails_and_enlarges_the_one_pointed_at() {
    let mut window = Window::of_size(vec2(1280.0, 720.0), Theme::Light, 2);
    window.click("All heads");
    assert_eq!(window.0.query_all_by_label_contains("Pin cross.").count(), 6 * 8);
    assert!(window.0.get_by_label("Pin cross.2.6").rect().size().min_elem() >= 34.0);
    window.0.get_by_label("Pin cross.2.6").hover();
    window.settle();
    window.0.get_by_label("Picture: Cross-attention, layer 2, head 6");
    window.click("Pin cross.2.6");
    assert_eq!(window.click("Encoder").pinned, "enc.2.6".parse().ok());
    assert_eq!(window.0.query_all_by_label_contains("Pin cross.").count(), 0);

    let mut window = Window::of_size(PROJECTOR, Theme::Dark, 2);
    window.click("Heatmap");
    window.click("All heads");
    let thumbnail = window.0.get_by_label("Pin cross.0.7").rect();
    assert!(thumbnail.size().min_elem() >= 34.0 && thumbnail.right() < PROJECTOR.x, "{thumbnail}");
}

#[test]
fn a_workspace_saved_on_the_attention_tab_opens_on_translate() {
    let text = std::fs::read_to_string(in_repository("tests/fixtures/format-1.headscope")).unwrap();
    let models = serde_json::to_string(&in_repository("models/zh-en")).unwrap();
    let text = text.replace("\"./../../models/zh-en\"", &models);
    let text = text.replace(r#""tab":"Importance""#, r#""tab":"Attention""#);
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("old.headscope");
    std::fs::write(&file, text).unwrap();
    let mut workspace = opened(1);
    let state = settle(&mut workspace, [Action::ShowTab(explain::TAB), Action::OpenWorkspace(file)]);
    assert_eq!((state.tab, state.mask.get()), (translate::TAB, &mask("cross.5.3")));
}
