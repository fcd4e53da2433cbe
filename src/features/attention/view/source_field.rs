//! The field in which the source is typed, with each word's attention painted behind its text.

use std::ops::Range;

use egui::epaint::RectShape;
use egui::layers::ShapeIdx;
use egui::text::CCursor;
use egui::text_edit::TextEditOutput;
use egui::{Frame, Margin, Rect, RichText, Shape, Stroke, StrokeKind, TextEdit, Ui, vec2};

use super::words::{TEXT_SIZE, glow, lighting_note};
use crate::app::Action;
use crate::common::wording::percent;
use crate::engine::heads::HeadKind;
use crate::engine::text::Role;
use crate::features::attention::links::Links;
use crate::gui::View;
use crate::gui::theme::{Palette, figure_style, font};
use crate::plot::Scale;

pub fn sentence_field<'t>(text: &'t mut String, hint: &str, margin: impl Into<Margin>) -> TextEdit<'t> {
    let field = TextEdit::multiline(text).desired_rows(1).desired_width(f32::INFINITY).return_key(None);
    let hint = RichText::new(hint).font(font(13.5, false));
    field.font(font(TEXT_SIZE, false)).hint_text(hint).frame(Frame::NONE.inner_margin(margin))
}

pub struct SourceField {
    output: TextEditOutput,
    behind_text: ShapeIdx,
}

impl SourceField {
    pub fn show(ui: &mut Ui, view: &mut View<'_>) -> Self {
        let palette = Palette::of(ui);
        let background = ui.painter().add(Shape::Noop);
        let behind_text = ui.painter().add(Shape::Noop);
        let mut text = view.state.sentence.source.clone();
        let margin = Margin { left: 6, right: 6, top: 3, bottom: 6 };
        let output = sentence_field(&mut text, "Type a sentence", margin).id_salt("source").show(ui);
        let response = (*output.response).clone().accessible_name("Source");
        let stroke = Stroke::new(1.0, if response.has_focus() { palette.accent } else { palette.rule });
        ui.painter().set(background, RectShape::new(response.rect, 5.0, palette.field, stroke, StrokeKind::Inside));
        if response.changed() {
            view.act(Action::EditSource(text));
        }
        Self { output, behind_text }
    }

    /// Underlines each word by the attention that it receives, and lights up those that are `attended` to.
    pub fn annotate<'a>(self, ui: &Ui, links: &'a Links, mut attended: &'a [f32]) {
        let response = &*self.output.response;
        if response.changed() {
            return;
        }
        let shown = links.source.iter().enumerate().filter(|(_, word)| !word.span.is_empty());
        let placed: Vec<_> = shown.map(|(index, word)| (index, self.place_of(&word.span))).collect();
        let pointed = response.hover_pos().and_then(|at| placed.iter().find(|(_, rect)| rect.expand(1.0).contains(at)));
        if let Some(&(index, _)) = pointed {
            attended = links.given_by_word(HeadKind::Encoder, index);
            response.clone().on_hover_ui_at_pointer(|ui| describe(ui, links, index));
        }
        let style = figure_style(ui);
        let most = placed.iter().filter_map(|&(index, _)| links.received_by(index)).fold(f32::MIN_POSITIVE, f32::max);
        let mut shapes = Vec::new();
        for (index, rect) in placed {
            shapes.extend(attended.get(index).map(|&weight| Shape::rect_filled(rect, 3.0, glow(weight, &style))));
            if let Some(share) = links.received_by(index) {
                let bar = Rect::from_min_size(rect.left_bottom(), vec2(rect.width(), 3.0)).shrink2(vec2(1.0, 0.0));
                shapes.push(Shape::rect_filled(bar, 1.0, Scale::colour_at(0.1 + 0.7 * share / most, &style)));
            }
            if links.source[index].role == Role::Unknown {
                shapes.push(Shape::rect_stroke(
                    rect,
                    3.0,
                    Stroke::new(1.5, Palette::of(ui).warning),
                    StrokeKind::Middle,
                ));
            }
        }
        ui.painter().set(self.behind_text, shapes);
    }

    /// A word that is broken over two lines is marked on the second.
    fn place_of(&self, span: &Range<usize>) -> Rect {
        let galley = &self.output.galley;
        let edge = |byte: usize, prefer_next_row| {
            let characters = galley.text().get(..byte).unwrap_or_default().chars().count();
            galley.pos_from_cursor(CCursor { prefer_next_row, ..CCursor::new(characters) })
        };
        let start = edge(span.start, true);
        let end = edge(span.end, false);
        let left = if start.top() == end.top() { start.left() } else { 0.0 };
        end.with_min_x(left).translate(self.output.galley_pos.to_vec2())
    }
}

fn describe(ui: &mut Ui, links: &Links, index: usize) {
    let word = &links.source[index];
    ui.spacing_mut().item_spacing.y = 3.0;
    if word.role == Role::Unknown {
        let warning = format!("The model reads “{}”, or a part of it, as <unk>.", word.label);
        ui.colored_label(Palette::of(ui).warning, warning);
    }
    if let Some(share) = links.received_by(index) {
        let whole = if links.is_of_language_model { "the output's attention" } else { "all cross-attention" };
        ui.label(format!("“{}” receives {} of {whole}.", word.label, percent(share.into())));
    }
    lighting_note(ui, links, &[HeadKind::Encoder]);
}
