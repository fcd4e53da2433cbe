//! What a figure draws, read as a reader would and held against the figure's own CSV.

use std::any::Any;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use ecolor::Color32;
use emath::{Pos2, Rect};
use headscope::internals::analysis::figures::{
    Grid, GridOptions, GridSpot, Maps, MapsForm, PanelSpot, SideBySide, provenance,
};
use headscope::internals::app::{Action, ModelSource, open_beside};
use headscope::internals::data::annotate::AnnotatorChoice;
use headscope::internals::data::corpus::CorpusSource;
use headscope::internals::features::attention::figures::Diff;
use headscope::internals::features::attention::view_attention;
use headscope::internals::features::attention::{AttentionView, Side};
use headscope::internals::features::explain::depth::DepthTable;
use headscope::internals::features::explain::lens::{LensSpot, LensTable};
use headscope::internals::features::explain::{self, ExplainPage};
use headscope::internals::features::importance::Pass;
use headscope::internals::features::importance::{Study, start};
use headscope::internals::features::linguistics::choose_annotator;
use headscope::internals::features::linguistics::figures::syntax::Syntax;
use headscope::internals::features::pairs::{self, PairsPage, open_set, pick_pair, view_pairs};
use headscope::internals::features::two_models::figures::ScoreTable;
use headscope::internals::features::two_models::{ComparisonPage, show_comparison};
use headscope::internals::features::{characters, importance, linguistics, translate, why};
use headscope::internals::plot::export::save;
use headscope::internals::plot::*;

use crate::explain_tab::{show_depth_scores, show_page};
use crate::support::*;
use crate::workspace::{masking, opened, settle};

type Row = HashMap<String, String>;

fn number(text: &str) -> Option<f64> {
    text.replace('−', "-").parse().ok()
}

/// A figure as printed, and its CSV.
struct Printed<'a> {
    figure: &'a Figure,
    scene: Scene,
    rows: Vec<Row>,
}

impl<'a> Printed<'a> {
    fn new(figure: &'a Figure) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("figure.csv");
        save(figure, Paper::default(), &path).unwrap();
        Self { figure, scene: figure.page(Paper::default()).0, rows: read_csv(&path) }
    }

    fn says(&self, text: &str) -> bool {
        self.scene.labels().any(|(_, label)| label.text == text)
    }

    /// The colour bar's caption may wrap, and go on about the scale.
    fn assert_names_its_measure(&self) {
        let text = Vec::from_iter(self.scene.labels().map(|(_, label)| label.text.as_str())).join(" ");
        assert!(text.contains(&self.rows[0]["measure"]), "{}: {text}", self.figure.name);
    }

    fn count(&self, is_wanted: impl Fn(&Mark) -> bool) -> usize {
        self.scene.marks.iter().filter(|mark| is_wanted(mark)).count()
    }

    fn flagged(&self, column: &str) -> usize {
        self.rows.iter().filter(|row| row.get(column).is_some_and(|flag| flag == "true")).count()
    }

    fn blocks(&self) -> Vec<(Rect, &[Color32], usize)> {
        let blocks = self.scene.marks.iter().filter_map(|mark| match mark {
            Mark::Cells(rect, colours, columns) => Some((*rect, &colours[..], *columns)),
            _ => None,
        });
        blocks.collect()
    }

    /// The middles of the triangles that have the paper's colour, or of the others.
    fn triangles(&self, are_notches: bool) -> Vec<Pos2> {
        let middles = self.scene.marks.iter().filter_map(|mark| match mark {
            Mark::Polygon(points, colour)
                if (*colour == Color32::WHITE && points[1].x <= points[0].x) == are_notches =>
            {
                Some(Rect::from_points(points).center())
            }
            _ => None,
        });
        middles.collect()
    }

    /// The colour must be found on the colour bar, between the two ticks that the value lies between.
    fn colour_reader(&self) -> impl Fn(Color32, f64) {
        self.reader_of(self.blocks().pop().unwrap())
    }

    fn reader_of<'b>(&'b self, (bar, colours, steps): (Rect, &'b [Color32], usize)) -> impl Fn(Color32, f64) {
        let is_under_bar =
            |at: &Pos2| (0.0..10.0).contains(&(at.y - bar.bottom())) && bar.expand(1.0).x_range().contains(at.x);
        let under_bar = self.scene.labels().filter(|(at, _)| is_under_bar(at));
        let ticks: Vec<_> = under_bar.map(|(at, label)| (number(&label.text).unwrap(), at.x)).collect();
        assert!(ticks.len() >= 2);
        move |colour, value| {
            let distance =
                |step: &usize| (0..3).map(|at| u32::from(colours[*step][at].abs_diff(colour[at]))).sum::<u32>();
            let x = bar.left() + bar.width() * (0..steps).min_by_key(distance).unwrap() as f32 / (steps - 1) as f32;
            let from = ticks.iter().rfind(|tick| tick.0 <= value).map_or(bar.left(), |tick| tick.1);
            let to = ticks.iter().find(|tick| tick.0 >= value).map_or(bar.right(), |tick| tick.1);
            assert!((from - 3.0..to + 3.0).contains(&x), "{}: {value} has the wrong colour", self.figure.name);
        }
    }

    fn check_grid(&self) {
        let read_colour = self.colour_reader();
        let limit = self.figure.picture::<Grid>().unwrap().scale().limit;
        let [notches, corners] = [true, false].map(|are_notches| self.triangles(are_notches));
        let mut seen = HashSet::new();
        for row in &self.rows {
            let spot = GridSpot::Head(row["head"].parse().unwrap());
            let cell = self.scene.spots::<GridSpot>().find(|found| found.1 == spot).unwrap().0;
            let value = number(&row["value"]);
            let is_set = |column: &str| row.get(column).is_some_and(|flag| flag == "true");
            let has_dot = self.count(|mark| matches!(mark, Mark::Dot(at, ..) if cell.contains(*at))) > 0;
            let strokes =
                self.count(|mark| matches!(mark, Mark::Line(ends, ..) if ends.len() == 2 && cell.contains(ends[0])));
            let signs = [
                ("below 0", notches.iter().any(|at| cell.contains(*at)), value.is_some_and(|value| value < 0.0)),
                (
                    "beyond the range",
                    corners.iter().any(|at| cell.contains(*at)),
                    value.is_some_and(|value| value.abs() > 1.000_001 * limit),
                ),
                ("masked", strokes > 0, is_set("masked")),
                ("significant", has_dot && row.contains_key("significant"), is_set("significant")),
                ("changes the text", has_dot && !row.contains_key("significant"), is_set("changes_the_text")),
            ];
            for (name, is_drawn, is_so) in signs {
                assert_eq!(is_drawn, is_so, "{}: {name} in {row:?}", self.figure.name);
                seen.extend(is_drawn.then_some(name));
            }
            for mark in &self.scene.marks {
                if let (Mark::Fill(rect, colour), Some(value)) = (mark, value)
                    && cell.contains_rect(*rect)
                {
                    read_colour(*colour, value);
                }
            }
        }
        for name in ["below 0", "beyond the range", "masked", "significant", "changes the text"] {
            assert_eq!(self.says(name), seen.contains(name), "{}: {name} in the legend", self.figure.name);
        }
        self.assert_names_its_measure();
        if let Some((_, claim)) = self.figure.note.split_once("Significant: ") {
            assert!(claim.starts_with(&format!("{} head", self.flagged("significant"))), "{claim}");
        }
    }

    /// Each cell's colour is read from the bar under its panel.
    fn check_side_by_side(&self, grids: &SideBySide) {
        let bars = self.blocks();
        assert_eq!(bars.len(), 2, "the two models share a bar, and their difference has its own");
        assert_eq!(self.scene.spots::<PanelSpot>().count(), 3 * self.rows.len());
        for (cell, PanelSpot { panel, head }) in self.scene.spots() {
            let row = self.rows.iter().find(|row| row["head"] == head.to_string()).unwrap();
            let fill = self.scene.marks.iter().find_map(|mark| match mark {
                Mark::Fill(rect, colour) if cell.contains_rect(*rect) => Some(*colour),
                _ => None,
            });
            let value = number(&row[grids.panels[panel].code]);
            assert_eq!(fill.is_some(), value.is_some(), "{row:?}");
            let bar = bars.iter().find(|(bar, ..)| bar.x_range().contains(cell.center().x)).unwrap();
            fill.zip(value).into_iter().for_each(|(fill, value)| self.reader_of(*bar)(fill, value));
        }
    }

    fn check_scores(&self) {
        let drawn = Vec::from_iter(self.scene.labels().filter_map(|(_, label)| number(&label.text)));
        let columns = ["open", "second", "difference"].into_iter();
        let written = columns.flat_map(|column| self.rows.iter().map(move |row| number(&row[column]).unwrap()));
        assert_near(&drawn, &Vec::from_iter(written), 0.0051);
    }

    fn check_maps(&self, maps: &Maps) {
        let read_colour = self.colour_reader();
        let mut values: Vec<_> = self.rows.iter().map(|row| number(&row["value"]).unwrap()).collect();
        self.assert_names_its_measure();
        assert_eq!(self.figure.note.contains("masked: "), self.flagged("masked") > 0);
        if maps.form == MapsForm::Lines {
            // The strongest lines are drawn last, and are wider than any rule.
            values.sort_by(|a, b| b.abs().total_cmp(&a.abs()));
            let lines = self.scene.marks.iter().rev().filter_map(|mark| match mark {
                Mark::Line(_, colour, width) if *width > self.scene.style.hairline() => Some(*colour),
                _ => None,
            });
            assert!(lines.zip(values).map(|(colour, value)| read_colour(colour, value)).count() > 0);
            return;
        }
        let notches = self.triangles(true);
        assert_eq!(self.says("below 0"), !notches.is_empty());
        let mut values = values.into_iter();
        for (block, colours, columns) in self.blocks().into_iter().take(maps.heads.len()) {
            let size = block.size() / emath::vec2(columns as f32, (colours.len() / columns) as f32);
            for (at, &colour) in colours.iter().enumerate() {
                let value = values.next().unwrap();
                let corner = block.min + size * emath::vec2((at % columns) as f32, (at / columns) as f32);
                let has_notch = notches.iter().any(|notch| Rect::from_min_size(corner, size).contains(*notch));
                let is_orange = colour.r() > colour.b();
                read_colour(colour, value);
                assert!(if has_notch { value < 0.0 } else { !is_orange || notches.is_empty() }, "{value}");
            }
        }
        assert_eq!(values.next(), None);
    }

    fn check_charts(&self, charts: &[&Chart]) {
        let numbers: Vec<_> = self.rows.iter().flat_map(Row::values).filter_map(|cell| number(cell)).collect();
        let all = || charts.iter().flat_map(|chart| &chart.series);
        for series in all() {
            let is_bars = matches!(series.kind, SeriesKind::Bars(_));
            // Marks that lead nowhere are guides, worked out from the numbers.
            for datum in series.data.iter().filter(|datum| datum.target.is_some()) {
                assert!(numbers.contains(&datum.y), "{}: {} is not in the CSV", self.figure.name, datum.y);
            }
            let ink = series.ink.colour(&self.scene.style);
            let drawn = self.count(|mark| match mark {
                Mark::Fill(rect, colour) => *colour == ink && rect.height() > 0.0,
                Mark::Dot(_, colour, _) | Mark::Polygon(_, colour) | Mark::Line(_, colour, _) => {
                    !is_bars && *colour == ink
                }
                _ => false,
            });
            // One mark is the legend's own.
            if !series.name.is_empty() {
                assert_eq!(self.says(&series.name), drawn > 1, "{}: {} in the legend", self.figure.name, series.name);
            }
        }
    }

    fn check_lens(&self) {
        let read_colour = self.colour_reader();
        assert_eq!(self.scene.spots::<LensSpot>().count(), self.rows.len());
        for row in &self.rows {
            let [layer, token] = ["layer", "position"].map(|column| row[column].parse().unwrap());
            let spot = LensSpot { panel: usize::from(row["side"] == "masked"), layer, token };
            let cell = self.scene.spots::<LensSpot>().find(|found| found.1 == spot).unwrap().0;
            let fill = self.scene.marks.iter().find_map(|mark| match mark {
                Mark::Fill(rect, colour) if cell.contains(rect.center()) => Some(*colour),
                _ => None,
            });
            read_colour(fill.unwrap(), number(&row["probability"]).unwrap());
            let (_, word) = self.scene.labels().find(|(at, _)| cell.contains(*at)).unwrap();
            assert_eq!(word.is_bold, row["best_token"] == row["token"], "{row:?}");
        }
    }

    fn check_caption(&self) {
        let text: String = self.scene.labels().flat_map(|(_, label)| label.text.split_whitespace()).collect();
        let row = &self.rows[0];
        for field in ["model", "corpus", "mask", "decoding"] {
            assert!(text.contains(&format!("{field}:{}", row[field].replace(' ', ""))), "{text}");
        }
        let shows = |score: &str| match row.get("measure") {
            Some(measure) => measure.to_lowercase().contains(score),
            None if row.contains_key("metric") => self.rows.iter().any(|row| row["metric"] == score),
            None => {
                row.keys().any(|column| column.ends_with(&format!("delta_{score}")))
                    || (score == "bleu" && (row.contains_key("most_important") || row.contains_key("bleu_corpus")))
            }
        };
        assert_eq!(text.contains("BLEU:nrefs"), shows("bleu"), "{}: {text}", self.figure.name);
        assert_eq!(text.contains("chrF:nrefs"), shows("chrf"), "{}: {text}", self.figure.name);
    }

    fn check(&self) {
        match &*self.figure.picture as &dyn Any {
            any if any.is::<Table>() => return,
            any if any.is::<Grid>() => self.check_grid(),
            any if let Some(maps) = any.downcast_ref() => self.check_maps(maps),
            any if let Some(chart) = any.downcast_ref() => self.check_charts(&[chart]),
            any if let Some(panels) = any.downcast_ref::<Panels>() => {
                self.check_charts(&Vec::from_iter(panels.charts.iter().map(|panel| &panel.1)))
            }
            any if let Some(grids) = any.downcast_ref() => self.check_side_by_side(grids),
            any if any.is::<ScoreTable>() => self.check_scores(),
            any if any.is::<LensTable>() => self.check_lens(),
            any if any.is::<Diff>() || any.is::<DepthTable>() => {
                assert_eq!(self.count(|mark| matches!(mark, Mark::Fill(..))), self.flagged("changed"))
            }
            any if any.is::<Syntax>() => {
                let inks = [Ink::Orange, Ink::Blue].map(|ink| ink.colour(&self.scene.style));
                let marked = self.scene.labels().filter(|(_, label)| inks.contains(&label.colour));
                // A word, and its relation or tag.
                assert_eq!(marked.count(), 2 * self.flagged("changed"));
            }
            any => {
                assert!(any.is::<Confusion>());
                let (cells, _) = self.scene.spots::<ConfusionCells>().next().unwrap();
                let in_cells = self.scene.labels().filter(|(at, _)| cells.contains(*at));
                let drawn: Vec<_> = in_cells.filter_map(|(_, label)| number(&label.text)).collect();
                let counts = self.rows.iter().filter_map(|row| number(&row["count"]));
                assert_eq!(drawn, Vec::from_iter(counts.filter(|&count| count > 0.0)));
            }
        }
        self.check_caption();
    }
}

pub fn every_kind_of_figure() -> Vec<Arc<Figure>> {
    let mut workspace = opened(3);
    let mut figures = Vec::new();
    let mut add = |actions: Vec<Action>| {
        figures.extend(settle(&mut workspace, actions).exportable().into_iter().map(|found| found.figure));
    };
    add(Pass::ALL
        .map(|pass| start(Study::Pass(pass), None))
        .into_iter()
        .chain([Action::ShowTab(importance::TAB)])
        .collect());
    add(vec![importance::compare_ablations(Pass::Translations)]);
    let annotator = AnnotatorChoice::Paths(vec![in_repository("models/annotators/en")]);
    add(vec![choose_annotator(annotator), Action::ShowTab(linguistics::TAB)]);
    add(vec![Action::ShowTab(characters::TAB)]);
    add(vec![masking("cross.4.6,cross.5.2,cross.5.3"), Action::ShowTab(linguistics::TAB)]);
    add(vec![Action::ShowTab(translate::TAB), why::compare(None, "A letter.".to_owned())]);
    add(vec![Action::SetGridOptions(GridOptions { limit: Some(0.1), ..GridOptions::default() })]);
    for form in [MapsForm::Heatmap, MapsForm::Lines, MapsForm::Layer, MapsForm::AllHeads] {
        add(vec![view_attention(AttentionView { form, side: Side::Difference, ..AttentionView::default() })]);
    }
    add(vec![Action::ShowTab(explain::TAB), show_page(ExplainPage::Confidence)]);
    for action in [show_page(ExplainPage::Layers), show_page(ExplainPage::EncoderDepth), show_depth_scores()] {
        add(vec![action]);
    }
    let few_pairs = CorpusSource { limit: Some(8), ..CorpusSource::default() };
    add(vec![Action::SetGridOptions(GridOptions::default()), open_set(few_pairs), Action::ShowTab(pairs::TAB)]);
    for (page, is_patching) in [(PairsPage::Fewest, false), (PairsPage::Positions, true)] {
        add(vec![view_pairs(pairs::Choices { page, is_patching, ..pairs::Choices::default() })]);
    }
    add(vec![pick_pair(Some(0))]);
    let confusion = Confusion { labels: vec!["a".into(), "b".into()], counts: vec![vec![7, 0], vec![2, 5]] };
    let provenance = provenance::of_setup(&ZH_EN, "demo", &mask("enc.0.0"));
    figures.push(Arc::new(Figure::new("confusion", "Confusion", "", provenance, confusion)));
    figures
}

#[test]
fn marks_colours_legends_and_captions_agree_with_the_csv() {
    let figures = every_kind_of_figure();
    let kinds: HashSet<_> = figures.iter().map(|figure| (&*figure.picture as &dyn Any).type_id()).collect();
    let names: Vec<_> = figures.iter().map(|figure| figure.name.as_str()).collect();
    assert!(kinds.len() == 10 && names.contains(&"heads-loss") && names.contains(&"contrast"), "{names:?}");
    for name in ["categories", "margin", "recovered", "positions", "words", "fewest"] {
        assert!(names.contains(&format!("contrast-{name}").as_str()), "{name}: {names:?}");
    }
    for name in ["sources", "source-shares", "confidence", "lens", "depth-translations", "depth-bleu"] {
        assert!(names.contains(&name), "{name}: {names:?}");
    }
    figures.iter().for_each(|figure| Printed::new(figure).check());
}

#[test]
fn so_do_those_of_two_models() {
    let second = open_beside(Some(ModelSource::named(in_repository("models/zh-en").to_str().unwrap())));
    let mut workspace = opened(2);
    let found =
        settle(&mut workspace, [second, masking("cross.5.3"), show_comparison(ComparisonPage::Heads)]).exportable();
    let own = Vec::from_iter(found.iter().filter(|found| found.figure.name.starts_with("compare-")));
    assert_eq!(own.len(), 4);
    own.iter().for_each(|found| Printed::new(&found.figure).check());
}
