//! A chart with a bar for each token. Where their names would get too small to read, it shows a stretch at a time.

use std::ops::Range;

use egui::{Align, Button, Layout, Ui, UiBuilder};

use crate::gui::chart;
use crate::plot::{Chart, Datum, Figure, Series, SeriesKind, Table};

/// What a bar's name needs, in points.
const PITCH: f32 = 15.0;
/// What the y axis and the margins take.
const BESIDE_BARS: f32 = 75.0;
const BUTTON_HEIGHT: f32 = 20.0;

#[derive(Default)]
pub struct Stretches {
    /// Counted from 0.
    shown: usize,
}

impl Stretches {
    pub fn show(&mut self, ui: &mut Ui, figure: &Figure) {
        let Some(whole) = figure.picture::<Chart>() else { return };
        let room = ui.available_rect_before_wrap();
        let bars = whole.categories.len();
        let count = bars.div_ceil((((room.width() - BESIDE_BARS) / PITCH) as usize).max(1));
        if count <= 1 {
            self.shown = 0;
            chart::show(ui, figure);
            return;
        }
        self.shown = self.shown.min(count - 1);
        let stretch = bars * self.shown / count..bars * (self.shown + 1) / count;
        let Figure { name, title, note, provenance, .. } = figure;
        chart::show(ui, &Figure::new(name, title, note, provenance.clone(), part_of(whole, stretch)));

        // The buttons share the line of the axis's title.
        let line = UiBuilder::new().max_rect(room.with_min_y(room.bottom() - BUTTON_HEIGHT));
        let button = |layout, name, is_enabled, ui: &mut Ui| {
            let mut end = ui.new_child(line.clone().id_salt(name).layout(layout));
            let button = end.add_enabled(is_enabled, Button::new(name).small());
            button.on_hover_text("The translation is too long to name all its parts at once").clicked()
        };
        if button(Layout::left_to_right(Align::Max), "Earlier", self.shown > 0, ui) {
            self.shown -= 1;
        }
        if button(Layout::right_to_left(Align::Max), "Later", self.shown + 1 < count, ui) {
            self.shown += 1;
        }
    }
}

fn part_of(whole: &Chart, stretch: Range<usize>) -> Chart {
    let left = stretch.start as f64 - 0.5;
    let right = stretch.end as f64 - 0.5;
    let moved = |datum: &Datum| Datum { x: datum.x.clamp(left, right) - stretch.start as f64, ..datum.clone() };
    let cut = |series: &Series| {
        // A band or a guide runs across bars, and so ends at the edge.
        let runs_across = matches!(series.kind, SeriesKind::Band | SeriesKind::Guide);
        let kept = series.data.iter().filter(|datum| runs_across || (left..right).contains(&datum.x));
        Series { name: series.name.clone(), data: kept.map(moved).collect(), ..*series }
    };
    Chart {
        x_title: format!("{}: {} to {} of {}", whole.x_title, stretch.start + 1, stretch.end, whole.categories.len()),
        y_title: whole.y_title.clone(),
        categories: whole.categories[stretch.clone()].to_vec(),
        series: whole.series.iter().map(cut).collect(),
        table: Table::default(),
    }
}
