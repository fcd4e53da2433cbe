//! Figures for a paper: their wording and preview, scales, outliers, slopes and marks, and Export all's translations.

use std::sync::{Arc, LazyLock};

use egui::{Theme, vec2};
use egui_kittest::kittest::Queryable;
use emath::{Pos2, Rect};
use headscope::internals::analysis::figures::provenance;
use headscope::internals::app::{Action, ModelSource, Options, Workspace};
use headscope::internals::data::annotate::AnnotatorChoice;
use headscope::internals::data::corpus::CorpusSource;
use headscope::internals::data::metrics::Scores;
use headscope::internals::engine::heads::HeadMask;
use headscope::internals::features::characters::{self, CharacterView, Group, Place, view_characters};
use headscope::internals::features::importance::figures::pruning;
use headscope::internals::features::importance::{self, Importance, Order, Pass, Search, Study, Verdict, start};
use headscope::internals::features::linguistics::{self, choose_annotator};
use headscope::internals::plot::export::{save, save_all};
use headscope::internals::plot::*;

use crate::figures::{assert_labels_are_clear, svg_texts};
use crate::marks::every_kind_of_figure;
use crate::support::*;
use crate::window::Window;
use crate::workspace::{masking, opened, settle};

const WIDTHS: [Width; 3] = [Width::Natural, Width::OneColumn, Width::TwoColumns];
/// The room that the axes get in the smallest cards.
const CARDS: [emath::Vec2; 2] = [vec2(500.0, 160.0), vec2(260.0, 150.0)];

/// The charts of a small character model, which has every kind of scatter.
static CHARTS: LazyLock<Vec<Arc<Figure>>> = LazyLock::new(|| {
    let mut workspace = Workspace::new(offline_options(), || {});
    let model = ModelSource::named(in_repository("models/fi-en-char").to_str().unwrap());
    let corpus = CorpusSource { limit: Some(3), ..CorpusSource::default() };
    settle(&mut workspace, [Action::OpenModel(model), Action::OpenCorpus(corpus)]);
    let mut figures = Vec::new();
    let mut add = |actions: Vec<Action>| {
        figures.extend(settle(&mut workspace, actions).exportable().into_iter().map(|found| found.figure));
    };
    let [sweep, gradient] = [Pass::Translations, Pass::Gradient].map(|pass| start(Study::Pass(pass), None));
    add(vec![Action::ShowTab(importance::TAB), sweep, gradient]);
    add(vec![importance::compare_ablations(Pass::Translations)]);
    let annotator = AnnotatorChoice::Paths(vec![in_repository("models/annotators/en")]);
    add(vec![choose_annotator(annotator), Action::ShowTab(linguistics::TAB)]);
    let view = CharacterView { group: Some(Group::Place(Place::Last)), ..CharacterView::default() };
    add(vec![Action::ShowTab(characters::TAB), view_characters(view)]);
    figures.retain(|figure| figure.picture::<Chart>().is_some());
    figures
});

fn chart_named(start: &str) -> &'static Figure {
    let found = CHARTS.iter().find(|figure| figure.name.starts_with(start));
    found.unwrap_or_else(|| panic!("no {start}"))
}

fn of_width(width: Width) -> Paper {
    Paper { width, ..Paper::default() }
}

fn printed(figure: &Figure, width: Width) -> Scene {
    figure.page(of_width(width)).0
}

/// Without any spaces, so that it does not matter where lines break.
fn says(scene: &Scene, text: &str) -> bool {
    let all: String = scene.labels().flat_map(|(_, label)| label.text.split_whitespace()).collect();
    all.contains(&String::from_iter(text.split_whitespace()))
}

/// As the window lays it out.
fn on_screen(chart: &Chart, size: emath::Vec2) -> (Scene, Rect) {
    let mut scene = Scene::new(Style { text: 11.5, pixel: 1.0, is_print: false, ..Style::print() });
    let layout = chart.draw_axes(&mut scene, Rect::from_min_size(Pos2::ZERO, size));
    chart.series.iter().for_each(|series| layout.draw_marks(&mut scene, series));
    layout.label_points(&mut scene);
    let plot = layout.plot;
    (scene, plot)
}

/// The box of each marker, without its rim of paper.
fn markers(scene: &Scene) -> Vec<Rect> {
    let boxes = scene.marks.iter().filter_map(|mark| match mark {
        Mark::Dot(at, colour, radius) => Some((Rect::from_center_size(*at, vec2(2.0, 2.0) * *radius), colour)),
        Mark::Polygon(corners, colour) => Some((Rect::from_points(corners), colour)),
        _ => None,
    });
    boxes.filter(|(_, colour)| **colour != scene.style.paper).map(|(rect, _)| rect).collect()
}

fn csv_of(figure: &Figure) -> Vec<u8> {
    let mut csv = Vec::new();
    figure.sheet().write_csv(&mut csv).unwrap();
    csv
}

#[test]
fn every_kind_of_picture_takes_new_words_and_keeps_its_numbers() {
    for figure in every_kind_of_figure().iter().filter(|figure| figure.formats().contains(&Format::Pdf)) {
        let labels = printed(figure, Width::Natural).worded_labels();
        assert!(!labels.is_empty(), "{} has no label to edit", figure.name);
        let mut wording = Wording::default();
        wording.set(TextRole::Title, &figure.title, "Ours".to_owned());
        for (number, label) in labels.iter().enumerate() {
            wording.set(TextRole::Label, label, format!("Word {number}"));
        }
        let edited = wording.applied_to(figure);
        let scene = printed(&edited, Width::Natural);
        assert!(says(&scene, "Ours"));
        assert!((0..labels.len()).all(|number| says(&scene, &format!("Word {number}"))), "{}", figure.name);
        assert_eq!((csv_of(&edited), &edited.provenance), (csv_of(figure), &figure.provenance));
    }
}

#[test]
fn long_labels_wrap_and_whatever_is_typed_stays_text() {
    const TYPED: &str = "</text><script>&amp; \\input{x} and a great many more words than any axis has room for";
    let figure = CHARTS.iter().find(|figure| figure.name == "gradient-against-ablation").unwrap();
    let mut wording = Wording::default();
    wording.set(TextRole::Title, &figure.title, "<b>\u{0}\n题".to_owned());
    wording.set(TextRole::Note, &figure.note, String::new());
    for label in printed(figure, Width::Natural).worded_labels() {
        wording.set(TextRole::Label, &label, TYPED.to_owned());
    }
    let edited = wording.applied_to(figure);
    assert_labels_are_clear(&edited);
    let scene = printed(&edited, Width::OneColumn);
    assert!(says(&scene, TYPED) && !says(&scene, "Spearman"));
    assert!(scene.labels().all(|(_, label)| label.size >= SMALLEST_TEXT));

    let folder = tempfile::tempdir().unwrap();
    save_all(&edited, Paper::default(), &output_folder(folder.path())).unwrap();
    let texts = svg_texts(&folder.path().join("gradient-against-ablation.svg"));
    assert!(texts.contains(&"<b>\u{fffd} 题".to_owned()), "{texts:?}");
    assert!(texts.iter().any(|text| text.starts_with("</text><script>&amp;")));
    assert!(texts.iter().any(|text| text.starts_with("model: fi-en-char; corpus: ")));
}

#[test]
fn the_dialog_previews_and_writes_the_edited_figure_on_a_projector() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("grid.svg");
    let size = vec2(853.0, 480.0);
    let mut window = Window::of_size(size, Theme::Dark, 2);
    window.click("Export…");
    window.click("One column");
    window.0.get_by_label_contains("7.7 × ");
    window.0.get_by_label_contains("Shown at ");
    assert!(window.0.query_by_label("It gives the original wording.").is_none());
    window.type_in("Figure title", "Heads & <tails>");
    window.type_in("Label: Head", "Kopf");
    window.0.get_by_label("It gives the original wording.");
    for part in ["Preview", "Save", "Copy the command", "Figure title"] {
        assert!(Rect::from_min_size(Pos2::ZERO, size).contains_rect(window.0.get_by_label(part).rect()), "{part}");
    }
    window.type_in("File to write", path.to_str().unwrap());
    window.click("Save");
    let texts = svg_texts(&path);
    assert!(["Heads & <tails>", "Kopf"].iter().all(|typed| texts.iter().any(|text| text == typed)), "{texts:?}");
    assert!(!texts.contains(&"Head".to_owned()));
}

/// By the textbook's formula, with none of the program's own statistics.
fn correlation(points: &[(f64, f64)], is_of_ranks: bool) -> f64 {
    let (mut xs, mut ys): (Vec<f64>, Vec<f64>) = points.iter().copied().unzip();
    if is_of_ranks {
        let rank = |all: &[f64], value: f64| {
            all.iter().map(|&other| if other < value { 1.0 } else { 0.5 * f64::from(other == value) }).sum::<f64>()
        };
        [xs, ys] = [xs, ys].map(|all| all.iter().map(|&value| rank(&all, value)).collect());
    }
    let moment = |one: &[f64], other: &[f64]| {
        let products: f64 = one.iter().zip(other).map(|(a, b)| a * b).sum();
        one.len() as f64 * products - one.iter().sum::<f64>() * other.iter().sum::<f64>()
    };
    moment(&xs, &ys) / (moment(&xs, &xs) * moment(&ys, &ys)).sqrt()
}

#[test]
fn a_scatter_slopes_as_its_correlation_says() {
    for name in ["gradient-against", "zeroing-against-means-bleu", "correlation-", "separators-against"] {
        let figure = chart_named(name);
        let (_, claim) = figure.note.split_once(" is ").unwrap();
        let stated: f64 =
            claim.split(' ').next().unwrap().trim_end_matches(['.', ',']).replace('−', "-").parse().unwrap();
        let chart = figure.picture::<Chart>().unwrap();
        let mut scene = Scene::new(Style::print());
        let layout = chart.draw_axes(&mut scene, Rect::from_min_size(Pos2::ZERO, vec2(400.0, 300.0)));
        let series = chart.series.iter().filter(|series| series.kind == SeriesKind::Points);
        let places = series.flat_map(|series| &series.data).map(|datum| layout.place(datum.x, datum.y));
        // A page's y runs downward.
        let seen = Vec::from_iter(places.map(|at| (f64::from(at.x), -f64::from(at.y))));
        let found = correlation(&seen, figure.note.starts_with("Spearman"));
        assert!(stated.abs() > 0.02 && (found - stated).abs() < 0.011, "{name}: {found} against {stated}");
    }
}

#[test]
fn the_outliers_are_the_points_that_stand_apart() {
    let crowd = (0..100).map(|place| (f64::from(place % 10), f64::from(place / 10)));
    let points = Vec::from_iter(crowd.chain([(60.0, 5.0), (100.0, 100.0)]));
    assert_eq!(outliers(&points, 6), [101, 100]);
    assert_eq!(outliers(&points, 1), [101]);
    assert!(outliers(&[(1.0, 1.0); 5], 6).is_empty() && outliers(&[], 6).is_empty());
}

#[test]
fn the_names_of_outliers_cover_no_marker_and_no_other_name() {
    for name in ["gradient-against", "zeroing-against-means-bleu", "correlation-", "separators-against"] {
        let figure = chart_named(name);
        let bare = WIDTHS.map(|width| (figure.page(Paper { is_bare: true, ..of_width(width) }).0, Rect::EVERYTHING));
        for (scene, plot) in bare.into_iter().chain(CARDS.map(|size| on_screen(figure.picture().unwrap(), size))) {
            let heads = scene
                .labels()
                .filter(|(_, label)| label.text.parse::<HeadMask>().is_ok() && label.text.matches('.').count() == 2);
            let names = Vec::from_iter(heads.map(|(at, label)| label.bounds(at)));
            assert!(!names.is_empty(), "{name} names no head");
            for (number, &bounds) in names.iter().enumerate() {
                assert!(plot.contains_rect(bounds), "{name}");
                assert!(
                    !markers(&scene).iter().chain(&names[..number]).any(|other| other.intersects(bounds)),
                    "{name}"
                );
            }
        }
    }
}

#[test]
fn charts_stay_readable_in_print_and_in_small_cards() {
    for figure in CHARTS.iter() {
        assert_labels_are_clear(figure);
        for size in CARDS {
            let (scene, plot) = on_screen(figure.picture().unwrap(), size);
            let card = Rect::from_min_size(Pos2::ZERO, size).expand2(vec2(0.5, 6.0));
            assert!(plot.height() > 75.0 && plot.width() > 160.0, "{}: {plot}", figure.name);
            for (at, label) in scene.labels() {
                assert!(label.size > 8.5 && card.contains_rect(label.bounds(at)), "{}: {label:?}", figure.name);
            }
        }
    }
}

#[test]
fn short_names_and_the_names_of_layers_are_never_turned() {
    let letters = Vec::from_iter("的一是不了在人有我他这个们中来上大为和国".chars().map(String::from));
    let layers = Vec::from_iter(ZH_EN.model.layout().layers().map(|layer| layer.to_string()));
    let numbers = Vec::from_iter((0..=32).map(|layer| layer.to_string()));
    for (categories, fewest_shown) in [(letters, 20), (layers, 18), (numbers, 8)] {
        let data = vec![Datum { y: 1.0, ..Datum::default() }];
        let series = vec![Series { name: String::new(), kind: SeriesKind::Bars(0.7), ink: Ink::Green, data }];
        let chart =
            Chart { x_title: String::new(), y_title: String::new(), categories, series, table: Table::default() };
        for (scene, plot) in CARDS.map(|size| on_screen(&chart, size)) {
            let names = Vec::from_iter(scene.labels().filter(|(at, _)| at.y > plot.bottom() + 1.0));
            assert!(names.len() >= fewest_shown && names.iter().all(|(_, name)| !name.reads_upward), "{names:?}");
        }
    }
}

#[test]
fn a_histogram_has_true_widths_and_densities_on_the_scale_that_it_names() {
    let figure = chart_named("weight-distribution");
    let folder = tempfile::tempdir().unwrap();
    save(figure, Paper::default(), &folder.path().join("bins.csv")).unwrap();
    let scene = printed(figure, Width::Natural);
    assert!(says(&scene, "(square-root scale)"));
    let bins = scene.marks.iter().filter_map(|mark| if let Mark::Fill(rect, _) = mark { Some(*rect) } else { None });
    let bins = Vec::from_iter(bins);
    let rows = read_csv(&folder.path().join("bins.csv"));
    assert_eq!(bins.len(), rows.len());
    let (left, right) = (bins[0].left(), bins[bins.len() - 1].right());
    let total: f32 = bins.iter().map(|bin| bin.height().powi(2) * bin.width()).sum();
    for (bin, row) in bins.iter().zip(&rows) {
        let ends = Vec::from_iter(row["weight"].split('–').map(|end| end.parse::<f64>().unwrap()));
        assert_near(&[bin.left(), bin.right()].map(|x| (x - left) / (right - left)), &ends, 1e-4);
        assert_near(&[bin.height().powi(2) * bin.width() / total], &[row["share"].parse::<f64>().unwrap()], 1e-3);
    }
}

#[test]
fn a_confusion_matrix_says_that_its_colours_are_not_linear() {
    let confusion = Confusion { labels: vec!["a".into(), "b".into()], counts: vec![vec![3, 1], vec![0, 5]] };
    let figure = Figure::new("confusion", "", "", provenance::of_setup(&ZH_EN, "demo", HeadMask::NONE), confusion);
    let scene = printed(&figure, Width::OneColumn);
    assert!(says(&scene, "Share of the row (square-root scale)"));
    let fills =
        scene.marks.iter().filter_map(|mark| if let Mark::Fill(_, colour) = mark { Some(*colour) } else { None });
    // A quarter of its row is half way along the scale.
    assert_eq!(fills.clone().nth(1), Some(Scale::amount_at(0.5, &scene.style)));
    assert_labels_are_clear(&figure);
}

fn mark_of<'a>(figure: &'a Figure, start: &str) -> Option<(SeriesKind, &'a Datum)> {
    let series = figure.picture::<Chart>()?.series.iter().find(|series| series.name.starts_with(start))?;
    Some((series.kind, &series.data[0]))
}

#[test]
fn the_pruning_chart_gives_a_height_only_to_what_was_scored_on_its_sentences() {
    let mut workspace = opened(4);
    let state =
        settle(&mut workspace, [Action::ShowTab(importance::TAB), start(Study::Curves { same_split: false }, None)]);
    assert!(mark_of(state.feature::<Importance>().curves_chart(state).unwrap(), "Current mask").is_none());
    let mut results = state.studied().unwrap().results.clone();
    let points = results.curves.clone().unwrap().points;
    let on_curve = points.iter().find(|point| point.order == Order::Unimportant && point.heads.len() == 20).unwrap();
    let heads = on_curve.mask(&results.sweep.experiment);

    // The curves scored this very mask by another way, on half of the corpus.
    let state = settle(&mut workspace, [masking(&heads.to_string())]);
    let found = state.exportable().into_iter().find(|found| found.figure.name == "curves").unwrap();
    let (kind, current) = mark_of(&found.figure, "Current mask").unwrap();
    assert_eq!((kind, current.x, current.y), (SeriesKind::Spotlight, 20.0, on_curve.scores.bleu));
    assert_ne!(current.y, state.table().unwrap().scores().unwrap()[1].bleu);
    assert!(found.command.shortfall.unwrap().contains("without the marks"));

    let scores = [90.0, 89.5].map(|bleu| Scores { bleu, ..Scores::default() });
    results.search = Some(Search {
        budget: 1.5,
        split: String::new(),
        ranked_on: None,
        is_held_out: true,
        mask: mask("enc.0.0,enc.0.1,dec.1.1"),
        searched: scores,
        held_out: scores,
        verdict: Verdict::Within { bound: 1.0 },
        is_partial: false,
    });
    let figure = pruning::curves_of(&results).unwrap();
    let (kind, budget) = mark_of(&figure, "Budget").unwrap();
    assert_eq!((kind, budget.y), (SeriesKind::Level, points[0].scores.bleu - 1.5));
    let (kind, search) = mark_of(&figure, "Search: 3 heads").unwrap();
    assert_eq!((kind, search.x), (SeriesKind::Upright, 3.0));
    assert!(figure.note.contains("a different set of sentences (90.00 → 89.50)"), "{}", figure.note);
    assert_eq!(figure.provenance.get("search_mask"), "enc.0.0,enc.0.1,dec.1.1");
    assert_labels_are_clear(&figure);

    results.search.as_mut().unwrap().held_out[0] = points[0].scores;
    let figure = pruning::curves_of(&results).unwrap();
    let (kind, search) = mark_of(&figure, "Search: 3 heads").unwrap();
    assert_eq!((kind, search.y), (SeriesKind::Spotlight, 89.5));
}

#[test]
fn export_all_has_every_row_before_and_after_and_never_passes_a_part_off_as_whole() {
    const MASK: &str = "cross.5.0,cross.5.1,cross.5.2,cross.5.3,cross.5.4,cross.5.5,cross.5.6,cross.5.7";
    let folder = tempfile::tempdir().unwrap();
    let (corpus, out) = (folder.path().join("corpus.tsv"), folder.path().join("all"));
    let too_long = "猫，".repeat(3000);
    std::fs::write(&corpus, format!("{FIRST_SOURCE}\t=1+1 <b>\n\tNothing\n{too_long}\tCats\n你好\tHello\n")).unwrap();
    let export = |works_ahead| {
        let mut workspace = Workspace::new(Options { works_ahead, ..offline_options() }, || {});
        let model = ModelSource::named(in_repository("models/zh-en").to_str().unwrap());
        let corpus = CorpusSource::files(std::slice::from_ref(&corpus));
        settle(&mut workspace, [Action::OpenModel(model), Action::OpenCorpus(corpus)]);
        settle(&mut workspace, [masking(MASK)]);
        let notice = settle(&mut workspace, [Action::ExportAll(Paper::default(), out.clone())]).notice.clone();
        (notice.unwrap().text, std::fs::read_to_string(out.join("index.html")).unwrap())
    };
    let [whole, unfinished] = ["", "-unfinished"].map(|ending| out.join(format!("corpus-translations{ending}.csv")));

    let (_, index) = export(true);
    assert!(index.contains("href=\"corpus-translations.csv\"") && index.contains("src=\"translation.svg\""));
    let rows = read_csv(&whole);
    assert_eq!(Vec::from_iter(rows.iter().map(|row| row["row"].as_str())), ["1", "2", "3", "4"]);
    let cases = &fixture::<serde_json::Value>("zh-en")["cases"];
    let expected = [0, 10].map(|case| cases[case]["text"].as_str().unwrap());
    assert_eq!([&rows[0]["full"], &rows[0]["masked"]], expected);
    assert_eq!([&rows[0]["reference"], &rows[0]["changed"], &rows[1]["status"]], ["'=1+1 <b>", "true", "blank"]);
    assert!(rows[2]["status"].starts_with("refused: ") && rows[2]["changed"].is_empty());

    // This window never gets to its corpus.
    let (message, index) = export(false);
    assert!(message.starts_with("Only 0 of 4 rows") && index.contains("(unfinished)"), "{message}");
    assert!(!whole.exists());
    assert_eq!(
        Vec::from_iter(read_csv(&unfinished).iter().map(|row| row["status"].clone())),
        ["not translated yet"; 4]
    );
}
