//! The pages Sources and Source share. A word that is pointed at stands out in the heatmap and in the sentences alike.

use std::ops::Range;

use egui::{Pos2, Rect, Stroke, StrokeKind, Ui};

use super::page;
use super::stretch::Stretches;
use crate::analysis::attention::{Axis, HeadMap};
use crate::analysis::figures::Maps;
use crate::engine::text::Word;
use crate::features::attention::view::{CellsInView, Picture, WordAt};
use crate::features::explain::Explain;
use crate::features::explain::work::Flow;
use crate::gui::View;
use crate::gui::remedies::other_model_buttons;
use crate::gui::theme::Palette;

/// How much of the card's colour lies over the cells of the other words.
const VEIL: f32 = 0.6;
/// The labels stand within this distance of the cells.
const LABEL_REACH: f32 = 70.0;

#[derive(Default)]
pub struct SourcesPage {
    picture: Picture,
}

impl SourcesPage {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, in_card: Option<WordAt>) -> Option<WordAt> {
        let state = view.state;
        let shown = state.feature::<Explain>().sources(state);
        let figure = &page::of_sentence(ui, view, &page::SOURCES, &shown)?.sources.heatmap;
        page::heading(ui, figure);
        let room = ui.available_rect_before_wrap();
        let cells = self.picture.show(ui, view, figure)?;
        let heatmap = Heatmap { flow: shown.current()?, map: figure.picture::<Maps>()?.single()?, cells };
        let pointer = ui.ctx().pointer_hover_pos().filter(|_| ui.rect_contains_pointer(room));
        let pointed = pointer.and_then(|at| heatmap.word_at(at));
        if let Some(band) = pointed.or(in_card).and_then(|word| heatmap.band_of(word)) {
            // Whoever reads the cells themselves wants to see them all.
            let is_among_cells = pointer.is_some_and(|at| heatmap.cells.area.contains(at));
            mark(ui, heatmap.cells.area, band, !is_among_cells);
        }
        pointed
    }
}

pub fn show_shares(ui: &mut Ui, view: &mut View<'_>, stretches: &mut Stretches) {
    let shown = view.state.feature::<Explain>().sources(view.state);
    let Some(flow) = page::of_sentence(ui, view, &page::SOURCES, &shown) else { return };
    let obstacle =
        "These shares cannot be followed through an LSTM, which carries what it has read from token to token.";
    match &flow.sources.shares {
        Some(figure) => stretches.show(ui, figure),
        None => page::SOURCES.blocked(ui, obstacle, |ui| other_model_buttons(ui, view)),
    }
}

/// Finds words among the rows and the columns, which may be tokens and may be zoomed.
struct Heatmap<'a> {
    flow: &'a Flow,
    map: &'a HeadMap,
    cells: CellsInView,
}

impl Heatmap<'_> {
    /// A cell stands for its row, as does the label beside that. The label below a column stands for the column.
    fn word_at(&self, at: Pos2) -> Option<WordAt> {
        let CellsInView { area, rows, columns } = &self.cells;
        let word = |words: &[Word], axis: &Axis, shown: &Range<usize>, share: f32| {
            let unit = axis.units[shown.clone()].get((share * shown.len() as f32) as usize)?;
            words.iter().position(|word| unit.positions.iter().any(|token| word.tokens.contains(token)))
        };
        let share = (at - area.min) / area.size();
        if area.with_min_x(area.left() - LABEL_REACH).contains(at) {
            word(&self.flow.output_words, &self.map.queries, rows, share.y).map(WordAt::Output)
        } else if area.with_max_y(area.bottom() + LABEL_REACH).contains(at) {
            word(&self.flow.source_words, &self.map.keys, columns, share.x).map(WordAt::Source)
        } else {
            None
        }
    }

    /// The word's rows or columns, if any are in view.
    fn band_of(&self, word: WordAt) -> Option<Rect> {
        let CellsInView { area, rows, columns } = &self.cells;
        let (word, axis, shown, direction) = match word {
            WordAt::Source(index) => (self.flow.source_words.get(index)?, &self.map.keys, columns, 0),
            WordAt::Output(index) => (self.flow.output_words.get(index)?, &self.map.queries, rows, 1),
        };
        let is_own = |&unit: &usize| axis.units[unit].positions.iter().any(|token| word.tokens.contains(token));
        let first = shown.clone().find(is_own)?;
        let last = shown.clone().rfind(is_own)?;
        let pitch = area.size()[direction] / shown.len() as f32;
        let mut band = *area;
        band.min[direction] = area.min[direction] + pitch * (first - shown.start) as f32;
        band.max[direction] = area.min[direction] + pitch * (last + 1 - shown.start) as f32;
        Some(band)
    }
}

fn mark(ui: &Ui, area: Rect, band: Rect, veils_the_rest: bool) {
    let palette = Palette::of(ui);
    if veils_the_rest {
        let above_and_below = [area.with_max_y(band.top()), area.with_min_y(band.bottom())];
        let beside = [area.with_max_x(band.left()), area.with_min_x(band.right())];
        for rest in above_and_below.into_iter().chain(beside).filter(|rest| rest.size().min_elem() > 0.5) {
            ui.painter().rect_filled(rest, 0.0, palette.card.gamma_multiply(VEIL));
        }
    }
    ui.painter().rect_stroke(band, 1.0, Stroke::new(1.5, palette.accent), StrokeKind::Outside);
}
