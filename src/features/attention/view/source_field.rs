//! The field in which the source is typed, with a gloss under each word, and a bar for how much the translation uses it.

use std::ops::Range;

use egui::epaint::RectShape;
use egui::layers::ShapeIdx;
use egui::text::CCursor;
use egui::text_edit::TextEditOutput;
use egui::{Frame, Margin, Rect, RichText, Shape, Stroke, StrokeKind, TextBuffer, TextEdit, Tooltip, Ui, vec2};

use super::gloss;
use super::lighting::{Lighting, WordAt, glow};
use super::look::Look;
use crate::analysis::alignment::Gloss;
use crate::analysis::contributions::{Contributions, Method};
use crate::app::Action;
use crate::common::wording::percent;
use crate::engine::text::{Role, Word};
use crate::features::attention::links::Links;
use crate::gui::View;
use crate::gui::theme::{Palette, figure_style, font};
use crate::gui::widgets::faint;
use crate::plot::Scale;

pub fn sentence_field<'t>(text: &'t mut String, hint: &str, look: Look, margin: impl Into<Margin>) -> TextEdit<'t> {
    let field = TextEdit::multiline(text).desired_rows(1).desired_width(f32::INFINITY).return_key(None);
    let hint = RichText::new(hint).font(font(13.5, false));
    field.font(font(look.text_size(), false)).hint_text(hint).frame(Frame::NONE.inner_margin(margin))
}

pub struct SourceField {
    output: TextEditOutput,
    behind_text: ShapeIdx,
    look: Look,
}

impl SourceField {
    pub fn show(ui: &mut Ui, view: &mut View<'_>, look: Look) -> Self {
        let palette = Palette::of(ui);
        let background = ui.painter().add(Shape::Noop);
        let behind_text = ui.painter().add(Shape::Noop);
        let mut text = view.state.sentence.source.clone();
        // egui centres text in a tall line, so the margins move it up over its gloss.
        let lift = if text.is_empty() { 0 } else { gloss::HEIGHT as i8 / 2 };
        let (top, bottom) = if look.is_long { (3, 6) } else { (3 - lift, 2 + lift) };
        let margin = Margin { left: 6, right: 6, top, bottom };
        let glosses = if look.is_long { &[] } else { view.state.glosses() };
        let mut spread = |ui: &Ui, text: &dyn TextBuffer, width| gloss::spread(ui, text.as_str(), glosses, look, width);
        let field = sentence_field(&mut text, "Type a sentence", look, margin).id_salt("source");
        let output = if look.is_long { field } else { field.layouter(&mut spread) }.show(ui);
        let response = (*output.response).clone().accessible_name("Source");
        let stroke = Stroke::new(1.0, if response.has_focus() { palette.accent } else { palette.rule });
        ui.painter().set(background, RectShape::new(response.rect, 5.0, palette.field, stroke, StrokeKind::Inside));
        if response.changed() {
            view.act(Action::EditSource(text));
        }
        let field = Self { output, behind_text, look };
        field.write_glosses(ui, glosses);
        field
    }

    fn write_glosses(&self, ui: &Ui, glosses: &[Gloss]) {
        let left_edge = self.output.response.rect.left() + 4.0;
        for gloss in glosses {
            let lettering = gloss::lettering(ui, gloss);
            let mut corner = self.place_of(&gloss.span).center_bottom() + vec2(-lettering.size().x / 2.0, 3.0);
            corner.x = corner.x.max(left_edge);
            ui.painter().galley(corner, lettering, Palette::of(ui).faint_ink);
        }
    }

    /// The word under the pointer, which gets its tooltip.
    pub fn hovered(
        &self,
        links: &Links,
        used: Option<&Contributions>,
        glosses: &[Gloss],
        lighting: Option<&dyn Lighting>,
    ) -> Option<WordAt> {
        let response = &*self.output.response;
        let at = response.hover_pos().filter(|_| !response.changed())?;
        let below = if self.look.is_long { 1.0 } else { gloss::HEIGHT };
        let with_gloss = |word: Rect| word.expand(1.0).with_max_y(word.bottom() + below);
        let (index, _) = self.places(&links.source).into_iter().find(|(_, rect)| with_gloss(*rect).contains(at))?;
        self.look.show_tooltip(Tooltip::for_enabled(response).at_pointer().gap(12.0), |ui| {
            if let Some(gloss) = glosses.iter().find(|gloss| gloss.span == links.source[index].span) {
                ui.label(format!("By the model's own attention, it becomes “{}”.", gloss.text));
            }
            describe(ui, links, used, index);
            if let Some(lighting) = lighting {
                lighting.describe(ui, WordAt::Source(index));
            }
        });
        Some(WordAt::Source(index))
    }

    /// Underlines each word by how much it is `used`, lights up those that are `lit`, and frames the `pointed` one.
    pub fn annotate(self, ui: &Ui, links: &Links, used: Option<&Contributions>, lit: &[f32], pointed: Option<WordAt>) {
        if self.output.response.changed() {
            return;
        }
        let placed = self.places(&links.source);
        let palette = Palette::of(ui);
        let style = figure_style(ui);
        let use_of = |index: usize| used?.uses[index];
        let most = placed.iter().filter_map(|&(index, _)| use_of(index)).fold(f32::MIN_POSITIVE, f32::max);
        let bar_height = if self.look.is_long { 2.0 } else { 3.0 };
        let mut shapes = Vec::new();
        for (index, rect) in placed {
            shapes.extend(lit.get(index).map(|&strength| Shape::rect_filled(rect, 3.0, glow(strength, &style))));
            if let Some(share) = use_of(index) {
                let bar =
                    Rect::from_min_size(rect.left_bottom(), vec2(rect.width(), bar_height)).shrink2(vec2(1.0, 0.0));
                shapes.push(Shape::rect_filled(bar, 1.0, Scale::amount_at(0.1 + 0.7 * share / most, &style)));
            }
            if links.source[index].role == Role::Unknown {
                shapes.push(Shape::rect_stroke(rect, 3.0, Stroke::new(1.5, palette.warning), StrokeKind::Middle));
            } else if pointed == Some(WordAt::Source(index)) {
                shapes.push(Shape::rect_stroke(rect, 3.0, Stroke::new(1.0, palette.faint_ink), StrokeKind::Outside));
            }
        }
        ui.painter().set(self.behind_text, shapes);
    }

    /// Of the words that the field shows, each with its number.
    fn places(&self, words: &[Word]) -> Vec<(usize, Rect)> {
        let shown = words.iter().enumerate().filter(|(_, word)| !word.span.is_empty());
        shown.map(|(index, word)| (index, self.place_of(&word.span))).collect()
    }

    /// A word that is broken over two lines is marked on the second.
    fn place_of(&self, span: &Range<usize>) -> Rect {
        let galley = &self.output.galley;
        let edge = |byte: usize, prefer_next_row| {
            let characters = galley.text().get(..byte).unwrap_or_default().chars().count();
            galley.pos_from_cursor(CCursor { prefer_next_row, ..CCursor::new(characters) })
        };
        let start = edge(span.start, true);
        // The edge after a word is the start of the next, which may lie beyond the room made for a gloss.
        let last = galley.text().floor_char_boundary(span.end.saturating_sub(1)).max(span.start);
        let before_last = edge(last, true);
        let row = galley.rows.iter().find(|row| row.rect().y_range().contains(before_last.center().y));
        let glyph =
            row.and_then(|row| row.glyphs.iter().find(|glyph| row.pos.x + glyph.max_x() > before_last.left() + 1.0));
        let end = before_last.with_max_x(before_last.left() + glyph.map_or(0.0, |glyph| glyph.advance_width));
        let left = if start.top() == end.top() { start.left() } else { 0.0 };
        let of_glosses = if self.look.is_long { 0.0 } else { gloss::HEIGHT / 2.0 };
        end.with_min_x(left).shrink2(vec2(0.0, of_glosses)).translate(self.output.galley_pos.to_vec2())
    }
}

fn describe(ui: &mut Ui, links: &Links, used: Option<&Contributions>, index: usize) {
    let word = &links.source[index];
    ui.spacing_mut().item_spacing.y = 3.0;
    if word.role == Role::Unknown {
        let warning = format!("The model reads “{}”, or a part of it, as <unk>.", word.label);
        ui.colored_label(Palette::of(ui).warning, warning);
    }
    if let Some((method, share)) = used.and_then(|used| Some((used.method, used.uses[index]?))) {
        ui.label(format!("“{}” is used {} as much as the average word.", word.label, percent(share.into())));
        ui.label(faint(match method {
            Method::Alti => "The bar shows this, by ALTI+. A faint one may be a dropped word.",
            Method::Attention => "The bar shows this, by attention: an LSTM has no ALTI+.",
        }));
    }
    if let Some(share) = links.received_by(index) {
        let whole = if links.is_of_language_model { "the output's attention" } else { "all cross-attention" };
        ui.label(format!("“{}” receives {} of {whole}.", word.label, percent(share.into())));
    }
}
