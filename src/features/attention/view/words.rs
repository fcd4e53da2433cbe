//! A translation as words that can be pointed at and picked.

use std::sync::Arc;

use egui::{Color32, CursorIcon, Galley, Rect, Sense, Stroke, StrokeKind, Ui, WidgetInfo, pos2, vec2};

use crate::app::{Action, Answer};
use crate::common::wording::percent;
use crate::engine::heads::HeadKind;
use crate::engine::text::{Role, Word};
use crate::features::attention::links::Links;
use crate::features::explain::{compare, pick_word};
use crate::gui::View;
use crate::gui::theme::{Palette, figure_style, font};
use crate::gui::widgets::{STALE, faint, strong};
use crate::plot::{Scale, Style};

pub const TEXT_SIZE: f32 = 17.0;
const LINE_HEIGHT: f32 = 26.0;
const INDENT: f32 = 6.0;
const SPACE: f32 = 0.28 * TEXT_SIZE;

pub struct Line<'a, 'diff> {
    pub name: &'a str,
    pub answer: &'a Answer,
    pub is_current: bool,
    /// For each word, whether the other translation lacks it.
    pub changed: &'diff [bool],
    /// That other translation, if it is the masked one. Otherwise the changed words are new.
    pub lost_in: Option<&'a Answer>,
    pub links: Option<&'a Links>,
    pub picked: Option<&'a Word>,
}

impl<'a> Line<'a, '_> {
    /// Returns the attention that the word under the pointer gives to each source word.
    pub fn show(&self, ui: &mut Ui, view: &mut View<'_>) -> Option<&'a [f32]> {
        ui.set_opacity(if self.is_current { 1.0 } else { STALE });
        let palette = Palette::of(ui);
        let room = ui.available_rect_before_wrap();
        let mut cursor = room.min + vec2(INDENT, 0.0);
        let mut place = |width: f32, gap: f32| {
            cursor.x += gap;
            if cursor.x + width > room.right() && cursor.x > room.left() + INDENT + gap {
                cursor = pos2(room.left() + INDENT, cursor.y + LINE_HEIGHT);
            }
            cursor.x += width;
            Rect::from_min_size(cursor - vec2(width, -1.0), vec2(width, LINE_HEIGHT - 2.0))
        };

        let mut hovered = None;
        let mut placed = Vec::new();
        for (index, word) in self.answer.words.iter().enumerate() {
            // The text leaves these out, so they are small; the end of the sentence is there to be picked too.
            let is_dropped = word.span.is_empty();
            let size = if is_dropped { 11.0 } else { TEXT_SIZE };
            let ink = if is_dropped { palette.faint_ink } else { palette.ink };
            let ink = if word.role == Role::Unknown { palette.warning } else { ink };
            let galley = ui.painter().layout_no_wrap(word.label.clone(), font(size, false), ink);
            let gap = if index > 0 && (word.follows_space || is_dropped) { SPACE } else { 0.0 };
            let rect = place(galley.size().x, gap);
            let id = ui.scope_id().with((self.name, index));
            let response = ui.interact(rect.expand2(vec2(1.0, 0.0)), id, Sense::CLICK);
            response.widget_info(|| {
                WidgetInfo::labeled(egui::Role::Button, true, format!("{}: {}", self.name, word.label))
            });
            hovered = hovered.or(response.hovered().then_some(index));
            if response.clicked() && self.is_current {
                view.act(self.on_click(index));
            }
            response.on_hover_cursor(CursorIcon::PointingHand).on_hover_ui(|ui| self.describe(ui, word));
            placed.push((rect, galley));
        }
        let write = |rect: Rect, galley: Arc<Galley>| {
            ui.painter().galley(rect.left_center() - vec2(0.0, galley.size().y / 2.0), galley, palette.ink);
        };
        // A word's marks depend on which one is hovered, so they wait until all are placed.
        for (index, (rect, galley)) in placed.into_iter().enumerate() {
            self.mark(ui, index, rect, hovered);
            write(rect, galley);
        }
        if self.answer.is_capped {
            let text = "stopped at the length cap".to_owned();
            let galley = ui.painter().layout_no_wrap(text, font(12.0, true), palette.warning);
            write(place(galley.size().x, 2.0 * SPACE), galley);
        }
        ui.allocate_space(vec2(room.width(), cursor.y + LINE_HEIGHT - room.top()));
        Some(self.links?.given_by_word(HeadKind::Cross, hovered?))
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

    /// Shows whether a word is lost or new, how much the `hovered` one attends to it, and whether it is picked.
    fn mark(&self, ui: &Ui, index: usize, rect: Rect, hovered: Option<usize>) {
        let palette = Palette::of(ui);
        let style = figure_style(ui);
        let padded = rect.expand2(vec2(2.0, 0.0));
        if self.is_changed(index) {
            let sign = if self.lost_in.is_some() { -1.0 } else { 1.0 };
            let level = if self.lost_in.is_some() { rect.center().y + 1.0 } else { rect.bottom() - 2.0 };
            ui.painter().rect_filled(padded, 4.0, Scale::colour_at(0.22 * sign, &style));
            ui.painter().hline(rect.x_range(), level, Stroke::new(1.2, Scale::colour_at(0.8 * sign, &style)));
        }
        if let Some(&weight) = self.links.and_then(|links| links.given_by_word(HeadKind::Decoder, hovered?).get(index))
        {
            ui.painter().rect_filled(padded, 4.0, glow(weight, &style));
        }
        let is_picked = self.picked == Some(&self.answer.words[index]);
        if is_picked || hovered == Some(index) {
            let stroke = if is_picked { Stroke::new(2.0, palette.accent) } else { Stroke::new(1.0, palette.faint_ink) };
            ui.painter().rect_stroke(padded, 4.0, stroke, StrokeKind::Middle);
        }
    }

    fn describe(&self, ui: &mut Ui, word: &Word) {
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
        if let Some(links) = self.links {
            lighting_note(ui, links, &[HeadKind::Cross, HeadKind::Decoder]);
        }
        ui.label(faint("Click to see which heads carry it."));
    }
}

/// The colour behind a word that gets this much attention. Text stays readable on the strongest.
pub fn glow(weight: f32, style: &Style) -> Color32 {
    Scale::colour_at(0.55, style).gamma_multiply(weight.clamp(0.0, 1.0).powf(0.7))
}

/// Says which heads of each kind light up the words, unless all of them are masked.
pub fn lighting_note(ui: &mut Ui, links: &Links, kinds: &[HeadKind]) {
    if links.is_of_language_model && links.has(HeadKind::Decoder) {
        let heads = links.head.map_or("the mean of the heads".to_owned(), |head| head.to_string());
        ui.label(faint(format!("Words are lit by {heads}, as shares of its attention on the source and the output.")));
        return;
    }
    for &kind in kinds.iter().filter(|&&kind| links.has(kind)) {
        let pinned = links.head.filter(|head| head.layer.kind == kind);
        let heads = pinned.map_or("the mean of its heads".to_owned(), |head| head.to_string());
        ui.label(faint(format!("{} is lit by {heads}.", kind.attention_name())));
    }
}
