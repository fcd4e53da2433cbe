//! The open sentence: its source, its reference, and its translations.

use std::ops::Range;

use egui::layers::ShapeIdx;
use egui::text::CCursor;
use egui::text_edit::TextEditOutput;
use egui::{Frame, Rect, ScrollArea, Shape, Stroke, StrokeKind, TextEdit, Ui, vec2};

use super::Attention;
use super::words_view;
use super::words_view::{Line, TEXT_SIZE, glow};
use crate::analysis::diff::WordDiff;
use crate::app::{Action, Answer};
use crate::common::wording::percent;
use crate::engine::heads::HeadKind;
use crate::engine::text::Role;
use crate::features::attention::links::Links;
use crate::features::explain::{self, Explain, compare, pick_word};
use crate::gui::View;
use crate::gui::theme::{Palette, figure_style, font};
use crate::gui::widgets::{STALE, faint, named_row};
use crate::plot::{Scale, fonts};

pub fn show(ui: &mut Ui, view: &mut View<'_>) {
    ScrollArea::vertical().max_height(0.45 * ui.available_height()).auto_shrink([false, true]).show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 4.0;
        let mut source = None;
        named_row(ui, "Source", |ui| source = Some(SourceField::show(ui, view)));
        named_row(ui, "Reference", |ui| {
            let mut text = view.state.sentence.reference.clone();
            let field = sentence_field(&mut text, "A correct translation, if you have one")
                .frame(Frame::NONE.inner_margin(vec2(6.0, 3.0)));
            if ui.add(field.id_salt("reference")).accessible_name("Reference").changed() {
                view.act(Action::EditReference(text));
            }
        });
        let attended = translations(ui, view);
        explain::view::show(ui, view);
        missing_fonts(ui, view);
        if let (Some(source), Some(links)) = (source, view.state.feature::<Attention>().links(view.state)) {
            source.annotate(ui, &links.masked, attended);
        }
    });
}

fn missing_fonts(ui: &mut Ui, view: &View<'_>) {
    let state = view.state;
    let translation = state.answer().map_or("", |answer| &answer.translation.text);
    let texts =
        [&state.sentence.source, &state.sentence.reference, &state.feature::<Explain>().compared.b, translation];
    // The window has symbols of its own.
    let letters = texts.into_iter().flat_map(str::chars).filter(|character| character.is_alphabetic());
    if let Some(warning) = fonts::warning(letters) {
        named_row(ui, "Fonts", |ui| ui.colored_label(Palette::of(ui).warning, warning));
    }
}

fn sentence_field<'t>(text: &'t mut String, hint: &'static str) -> TextEdit<'t> {
    let hint = egui::RichText::new(hint).font(font(13.5, false));
    TextEdit::multiline(text)
        .font(font(TEXT_SIZE, false))
        .desired_rows(1)
        .desired_width(f32::INFINITY)
        .return_key(None)
        .hint_text(hint)
}

/// Returns the attention that the word under the pointer gives to each source word.
fn translations<'a>(ui: &mut Ui, view: &mut View<'a>) -> &'a [f32] {
    let state = view.state;
    if let Some(cause) = state.refusal() {
        named_row(ui, "Full model", |ui| ui.colored_label(Palette::of(ui).warning, format!("Not translated: {cause}")));
        return &[];
    }
    let is_masking = !state.mask.get().is_empty();
    let full = state.results.full.as_deref();
    let masked = state.results.masked.as_deref().filter(|_| is_masking);
    let diff = full.zip(masked).map(|(full, masked)| WordDiff::new(&full.words, &masked.words));
    let links = state.feature::<Attention>().links(state);
    let picked = state.feature::<Explain>().picked_word(state);

    let full_line = full.map(|answer| Line {
        name: "Full model",
        answer,
        changed: diff.as_ref().map_or(&[], |diff| &diff.removed),
        is_before: true,
        links: links.map(|links| &links.full),
        picked: picked.filter(|_| !is_masking),
    });
    let masked_line = masked.map(|answer| Line {
        name: "Masked",
        answer,
        changed: diff.as_ref().map_or(&[], |diff| &diff.added),
        is_before: false,
        links: links.map(|links| &links.masked),
        picked,
    });
    let in_full =
        named_row(ui, "Full model", |ui| translation(ui, view, &full_line?, state.full_answer().is_some(), masked));
    let in_masked = named_row(ui, "Masked", |ui| {
        if !is_masking {
            ui.horizontal(|ui| {
                ui.add_space(6.0);
                ui.weak("Click a head in the grid to mask it");
            });
        }
        translation(ui, view, &masked_line?, state.answer().is_some(), None)
    });
    let hovered =
        links.and_then(|links| in_masked.map(|word| (&links.masked, word)).or(in_full.map(|word| (&links.full, word))));
    hovered.map_or(&[], |(links, word)| links.from_word(HeadKind::Cross, word))
}

/// Returns the word under the pointer. `masked` is the translation that lacks the line's changed words.
fn translation(
    ui: &mut Ui,
    view: &mut View<'_>,
    line: &Line<'_>,
    is_current: bool,
    masked: Option<&Answer>,
) -> Option<usize> {
    ui.set_opacity(if is_current { 1.0 } else { STALE });
    let pointed = words_view::show(ui, line);
    if let Some(word) = pointed.clicked.filter(|_| is_current) {
        view.act(match masked.filter(|_| line.changed.get(word) == Some(&true)) {
            // A word that the mask has lost cannot be picked, so the two translations are compared.
            Some(masked) => compare(Some(line.answer.translation.text.clone()), masked.translation.text.clone()),
            None => pick_word(Some(line.answer.words[word].clone()).filter(|word| Some(word) != line.picked)),
        });
    }
    pointed.hovered
}

struct SourceField {
    output: TextEditOutput,
    behind_text: ShapeIdx,
    was_edited: bool,
}

impl SourceField {
    fn show(ui: &mut Ui, view: &mut View<'_>) -> Self {
        let (palette, mut text) = (Palette::of(ui), view.state.sentence.source.clone());
        let [background, behind_text] = [(); 2].map(|()| ui.painter().add(Shape::Noop));
        let margin = egui::Margin { left: 6, right: 6, top: 3, bottom: 6 };
        let output = sentence_field(&mut text, "Type a sentence")
            .id_salt("source")
            .frame(Frame::NONE.inner_margin(margin))
            .show(ui);
        let response = (*output.response).clone().accessible_name("Source");
        let stroke = Stroke::new(1.0, if response.has_focus() { palette.accent } else { palette.rule });
        ui.painter().set(
            background,
            egui::epaint::RectShape::new(response.rect, 5.0, palette.field, stroke, StrokeKind::Inside),
        );
        if response.changed() {
            view.act(Action::EditSource(text));
        }
        Self { output, behind_text, was_edited: response.changed() }
    }

    /// Underlines each word by the attention that it receives, and lights up those that are attended to.
    fn annotate<'a>(self, ui: &Ui, links: &'a Links, mut attended: &'a [f32]) {
        if self.was_edited {
            return;
        }
        let (palette, style) = (Palette::of(ui), figure_style(ui));
        let shown = links.source.iter().enumerate().filter(|(_, word)| !word.span.is_empty());
        let placed: Vec<_> = shown.map(|(index, word)| (index, word, self.place_of(&word.span))).collect();
        let received = |index: usize| links.received.as_ref().map(|shares| shares[index]);
        let pointer = self.output.response.hover_pos();
        if let Some(&(index, word, _)) =
            placed.iter().find(|word| pointer.is_some_and(|at| word.2.expand(1.0).contains(at)))
        {
            attended = links.from_word(HeadKind::Encoder, index);
            (*self.output.response).clone().on_hover_ui_at_pointer(|ui| {
                ui.spacing_mut().item_spacing.y = 3.0;
                if word.role == Role::Unknown {
                    ui.colored_label(
                        palette.warning,
                        format!("The model reads “{}”, or a part of it, as <unk>.", word.label),
                    );
                }
                if let Some(share) = received(index) {
                    ui.label(format!("“{}” receives {} of all cross-attention.", word.label, percent(share.into())));
                }
                if links.has(HeadKind::Encoder) {
                    ui.label(faint(words_view::lighting_note(links, HeadKind::Encoder)));
                }
            });
        }
        let most = placed.iter().filter_map(|word| received(word.0)).fold(f32::MIN_POSITIVE, f32::max);
        let mut shapes = Vec::new();
        for (index, word, rect) in placed {
            shapes.extend(attended.get(index).map(|&weight| Shape::rect_filled(rect, 3.0, glow(weight, &style))));
            let bar = Rect::from_min_size(rect.left_bottom(), vec2(rect.width(), 3.0)).shrink2(vec2(1.0, 0.0));
            shapes.extend(
                received(index)
                    .map(|share| Shape::rect_filled(bar, 1.0, Scale::colour_at(0.1 + 0.7 * share / most, &style))),
            );
            if word.role == Role::Unknown {
                shapes.push(Shape::rect_stroke(rect, 3.0, Stroke::new(1.5, palette.warning), StrokeKind::Middle));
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
        let (start, end) = (edge(span.start, true), edge(span.end, false));
        end.with_min_x(if start.top() == end.top() { start.left() } else { 0.0 })
            .translate(self.output.galley_pos.to_vec2())
    }
}
