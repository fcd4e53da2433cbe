//! The page Layers: the logit lens's table, whose columns follow the word that is pointed at.

use egui::{Rect, Stroke, StrokeKind, Ui};

use super::page;
use crate::engine::heads::HeadLayout;
use crate::features::attention::view::WordAt;
use crate::features::explain::Explain;
use crate::features::explain::lens::{Lens, LensSpot, LensTable};
use crate::gui::View;
use crate::gui::canvas::{Drawn, ScrollingFigure};
use crate::gui::theme::Palette;

#[derive(Default)]
pub struct LayersPage {
    table: ScrollingFigure,
    /// Of the model whose table was last drawn.
    layout: Option<HeadLayout>,
}

impl LayersPage {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, in_card: Option<WordAt>) -> Option<WordAt> {
        let state = view.state;
        if page::is_refused(ui, view, &page::LAYERS, state.setup().map(Lens::check)) {
            return None;
        }
        let shown = state.feature::<Explain>().layers(state);
        let figure = &page::of_sentence(ui, view, &page::LAYERS, &shown)?.figure;
        let table = figure.picture::<LensTable>()?;
        let words = state.answer().filter(|_| shown.current().is_some()).map_or(&[][..], |answer| &answer.words);
        // The translation under the mask has the last panel.
        let panel = usize::from(!state.mask.get().is_empty());
        let is_new_model = std::mem::replace(&mut self.layout, state.layout()) != state.layout();
        page::heading(ui, figure);
        self.table.show(ui, figure, |ui, drawn, response| {
            if is_new_model {
                reveal_last_layer(ui, drawn);
            }
            if let Some(WordAt::Output(word)) = in_card {
                for token in words.get(word).into_iter().flat_map(|word| word.tokens.clone()) {
                    frame_column(ui, drawn, panel, token);
                }
            }
            let at = response.hover_pos()?;
            let (cell, spot) = drawn.spots::<LensSpot>().find(|(cell, _)| cell.contains(at))?;
            ui.painter().rect_stroke(cell, 1.0, Stroke::new(1.5, Palette::of(ui).ink), StrokeKind::Middle);
            response.on_hover_text_at_pointer(table.describe(spot)?);
            let word = words.iter().position(|word| word.tokens.contains(&spot.token));
            word.filter(|_| spot.panel == panel).map(WordAt::Output)
        })
    }
}

/// A deep model settles on its words in the last layers, which would lie below the edge.
fn reveal_last_layer(ui: &Ui, drawn: &Drawn) {
    let first_column = drawn.spots::<LensSpot>().filter(|(_, spot)| spot.panel == 0 && spot.token == 0);
    if let Some((cell, _)) = first_column.max_by_key(|(_, spot)| spot.layer) {
        ui.scroll_to_rect_animation(cell, None, egui::style::ScrollAnimation::none());
    }
}

fn frame_column(ui: &Ui, drawn: &Drawn, panel: usize, token: usize) {
    let cells = drawn.spots::<LensSpot>().filter(|(_, spot)| spot.panel == panel && spot.token == token);
    if let Some(column) = cells.map(|(cell, _)| cell).reduce(Rect::union) {
        ui.painter().rect_stroke(column, 1.0, Stroke::new(2.0, Palette::of(ui).ink), StrokeKind::Middle);
        if !ui.clip_rect().intersects(column) {
            ui.scroll_to_rect(column, None);
        }
    }
}
