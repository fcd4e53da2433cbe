//! A translation as words that are shaded by their probability, and can be pointed at and picked.

use std::sync::Arc;

use egui::epaint::TextShape;
use egui::{Color32, CursorIcon, Galley, Rect, Sense, Stroke, StrokeKind, Tooltip, Ui, WidgetInfo, pos2, vec2};

use super::lighting::{Lighting, WordAt, glow};
use super::look::Look;
use crate::app::{Action, Answer};
use crate::common::wording::percent;
use crate::engine::text::{Role, Word};
use crate::features::why::{compare, pick_word};
use crate::gui::View;
use crate::gui::theme::{Palette, figure_style, font};
use crate::gui::widgets::{STALE, faint, strong};

const INDENT: f32 = 6.0;
/// In units of the text's size.
const SPACE: f32 = 0.28;
/// The probabilities between which a word's shade changes.
const SURE: f32 = 0.8;
const GUESSED: f32 = 0.15;
/// A word that is lit more than this loses its shade, which would be hard to read there.
const BRIGHT: f32 = 0.3;

pub struct Line<'a> {
    pub name: &'a str,
    pub look: Look,
    pub answer: &'a Answer,
    pub is_current: bool,
    /// For each word, whether the other translation lacks it.
    pub changed: &'a [bool],
    /// That other translation, if it is the masked one. Otherwise the changed words are new.
    pub lost_in: Option<&'a Answer>,
    pub lighting: Option<&'a dyn Lighting>,
    /// A word that is pointed at in the source or in a picture.
    pub pointed_elsewhere: Option<WordAt>,
    pub picked: Option<&'a Word>,
}

impl Line<'_> {
    /// Returns the word under the pointer.
    pub fn show(&self, ui: &mut Ui, view: &mut View<'_>) -> Option<WordAt> {
        ui.set_opacity(if self.is_current { 1.0 } else { STALE });
        let palette = Palette::of(ui);
        let (text_size, line_height) = (self.look.text_size(), self.look.line_height());
        let space = SPACE * text_size;
        let room = ui.available_rect_before_wrap();
        let mut cursor = room.min + vec2(INDENT, 0.0);
        let mut place = |width: f32, gap: f32| {
            cursor.x += gap;
            if cursor.x + width > room.right() && cursor.x > room.left() + INDENT + gap {
                cursor = pos2(room.left() + INDENT, cursor.y + line_height);
            }
            cursor.x += width;
            Rect::from_min_size(cursor - vec2(width, -1.0), vec2(width, line_height - 2.0))
        };

        let mut hovered = None;
        let mut placed = Vec::new();
        for (index, word) in self.answer.words.iter().enumerate() {
            // The text leaves these out, so they are small; the end of the sentence is there to be picked too.
            let is_dropped = word.span.is_empty();
            let size = if is_dropped { 11.0 } else { text_size };
            let ink = self.ink(word, &palette);
            let galley = ui.painter().layout_no_wrap(word.label.clone(), font(size, false), ink);
            let gap = if index > 0 && (word.follows_space || is_dropped) { space } else { 0.0 };
            let rect = place(galley.size().x, gap);
            let id = ui.scope_id().with((self.name, index));
            let response = ui.interact(rect.expand2(vec2(1.0, 0.0)), id, Sense::CLICK);
            response.widget_info(|| {
                WidgetInfo::labeled(egui::Role::Button, true, format!("{}: {}", self.name, word.label))
            });
            hovered = hovered.or(response.hovered().then_some(WordAt::Output(index)));
            if response.clicked() && self.is_current {
                view.act(self.on_click(index));
            }
            let response = response.on_hover_cursor(CursorIcon::PointingHand);
            self.look.show_tooltip(Tooltip::for_enabled(&response), |ui| self.describe(ui, index));
            placed.push((rect, galley));
        }
        let write = |rect: Rect, galley: Arc<Galley>, ink: Option<Color32>| {
            let corner = rect.left_center() - vec2(0.0, galley.size().y / 2.0);
            ui.painter().add(TextShape { override_text_color: ink, ..TextShape::new(corner, galley, palette.ink) });
        };
        // A word's marks depend on which one is hovered, so they wait until all are placed.
        let pointed = hovered.or(self.pointed_elsewhere);
        let lit = self.lighting.zip(pointed).map(|(lighting, pointed)| lighting.lit_by(pointed)).unwrap_or_default();
        for (index, (rect, galley)) in placed.into_iter().enumerate() {
            let light = lit.output.get(index).copied();
            self.mark(ui, index, rect, light, pointed);
            write(rect, galley, (light > Some(BRIGHT)).then_some(palette.ink));
        }
        if self.answer.is_capped {
            let text = "stopped at the length cap".to_owned();
            let galley = ui.painter().layout_no_wrap(text, font(12.0, true), palette.warning);
            write(place(galley.size().x, 2.0 * space), galley, None);
        }
        ui.allocate_space(vec2(room.width(), cursor.y + line_height - room.top()));
        hovered
    }

    fn ink(&self, word: &Word, palette: &Palette) -> Color32 {
        let sure = if word.span.is_empty() { palette.faint_ink } else { palette.ink };
        match &self.answer.trace {
            _ if word.role == Role::Unknown => palette.warning,
            // The background stays free for the other marks, so it is the letters that show how likely a word is.
            Some(trace) => sure.lerp_to_gamma(palette.doubt, doubt(trace.log_prob(word.tokens.clone()).exp())),
            None => sure,
        }
    }

    fn is_changed(&self, index: usize) -> bool {
        self.changed.get(index) == Some(&true)
    }

    fn on_click(&self, index: usize) -> Action {
        match self.lost_in.filter(|_| self.is_changed(index)) {
            // A word that the mask has lost cannot be picked, so the two translations are compared.
            Some(masked) => compare(Some(self.answer.translation.text.clone()), masked.translation.text.clone()),
            None => pick_word(Some(self.answer.words[index].clone()).filter(|word| Some(word) != self.picked)),
        }
    }

    /// Shows whether a word is lost or new, how much it is `lit`, and whether it is pointed at or picked.
    fn mark(&self, ui: &Ui, index: usize, rect: Rect, lit: Option<f32>, pointed: Option<WordAt>) {
        let palette = Palette::of(ui);
        let style = figure_style(ui);
        let padded = rect.expand2(vec2(2.0, 0.0));
        if self.is_changed(index) {
            let level = if self.lost_in.is_some() { rect.center().y + 1.0 } else { rect.bottom() - 2.0 };
            ui.painter().rect_filled(padded, 4.0, style.highlight());
            ui.painter().hline(rect.x_range(), level, Stroke::new(1.2, palette.ink));
        }
        if let Some(strength) = lit {
            ui.painter().rect_filled(padded, 4.0, glow(strength, &style));
        }
        let is_picked = self.picked == Some(&self.answer.words[index]);
        if is_picked || pointed == Some(WordAt::Output(index)) {
            let stroke = if is_picked { Stroke::new(2.0, palette.accent) } else { Stroke::new(1.0, palette.faint_ink) };
            ui.painter().rect_stroke(padded, 4.0, stroke, StrokeKind::Middle);
        }
    }

    fn describe(&self, ui: &mut Ui, index: usize) {
        let word = &self.answer.words[index];
        ui.spacing_mut().item_spacing.y = 3.0;
        if let Some(trace) = &self.answer.trace {
            let probability = |tokens| percent(trace.log_prob(tokens).exp());
            ui.label(strong(format!("{}: probability {}", word.label, probability(word.tokens.clone()))));
            if word.tokens.len() > 1 {
                let piece =
                    |token: usize| format!("{} {}", trace.target.tokens[token].piece, probability(token..token + 1));
                ui.label(word.tokens.clone().map(piece).collect::<Vec<_>>().join(" · "));
            }
        }
        if word.span.is_empty() {
            ui.label("This token is left out of the text.");
        }
        if let Some(lighting) = self.lighting {
            lighting.describe(ui, WordAt::Output(index));
        }
        ui.label(faint("The less likely a word, the more violet. Click to see which heads carry it."));
    }
}

/// From 0 for a word that the model is sure of, to 1 for a guess.
fn doubt(probability: f64) -> f32 {
    ((SURE - probability as f32) / (SURE - GUESSED)).clamp(0.0, 1.0)
}
