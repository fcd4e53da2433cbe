//! The card with the open sentence: its source, its reference, and its translations.

use egui::{Pos2, ScrollArea, Ui, vec2};

use super::lighting::{Lighting, Lightings, WordAt};
use super::look::Look;
use super::source_field::{SourceField, sentence_field};
use super::words::Line;
use crate::analysis::diff::WordDiff;
use crate::app::{Action, State};
use crate::features::attention::Attention;
use crate::features::pairs;
use crate::features::why::{self, Why};
use crate::gui::View;
use crate::gui::landmarks::Landmark;
use crate::gui::theme::Palette;
use crate::gui::widgets::{is_low, named_row};
use crate::plot::fonts;

/// How a tab wants the card.
pub struct Card<'a> {
    pub lightings: Lightings<'a>,
    /// A word that is pointed at in the tab's picture, which is of the translation under the mask.
    pub pointed_in_picture: Option<WordAt>,
    /// Leaves the room to the picture: no row for Compare until that is used, and none for a long sentence's reference.
    pub is_brief: bool,
    /// The top right corner of the words' tooltips. Without one, each stands by its word.
    pub tooltip_corner: Option<Pos2>,
}

/// A word under the pointer.
#[derive(Clone, Copy)]
struct Pointed<'a> {
    word: WordAt,
    lighting: Option<&'a dyn Lighting>,
    /// In the full model's translation, while the masked one stands below it.
    is_beside_masked: bool,
}

/// The card as most tabs have it, lit by attention.
pub fn show(ui: &mut Ui, view: &mut View<'_>) {
    let lightings = by_attention(view.state);
    Card { lightings, pointed_in_picture: None, is_brief: false, tooltip_corner: None }.show(ui, view);
}

fn by_attention(state: &State) -> Lightings<'_> {
    let links = state.feature::<Attention>().links(state);
    links.map(|links| Lightings { full: Some(&links.full), masked: Some(&links.masked) }).unwrap_or_default()
}

impl<'a> Card<'a> {
    /// In a low window it goes without the reference, and without Compare until a word is picked.
    /// Returns the word under the pointer, if it is of the source or of the translation under the mask.
    pub fn show(&self, ui: &mut Ui, view: &mut View<'_>) -> Option<WordAt> {
        let area = ScrollArea::vertical().max_height(0.5 * ui.available_height()).auto_shrink([false, true]);
        area.show(ui, |ui| self.rows(ui, view)).inner
    }

    fn rows(&self, ui: &mut Ui, view: &mut View<'_>) -> Option<WordAt> {
        let state = view.state;
        let links = state.feature::<Attention>().links(state);
        let used = state.feature::<Attention>().contributions(state).map(AsRef::as_ref);
        let look = Look::new(&state.sentence.source, self.tooltip_corner);
        let is_low = is_low(ui);
        ui.spacing_mut().item_spacing.y = if is_low { 1.0 } else { 4.0 };
        let source = named_row(ui, "Source", |ui| SourceField::show(ui, view, look));
        let in_source =
            links.and_then(|links| source.hovered(&links.masked, used, state.glosses(), self.lightings.masked));
        if !(is_low || self.is_brief && look.is_long) {
            named_row(ui, "Reference", |ui| reference_field(ui, view, look));
        }
        let elsewhere = in_source.or(self.pointed_in_picture);
        let translations = ui.scope(|ui| self.translations(ui, view, look, elsewhere));
        Landmark::Translations.note(ui, translations.response.rect.shrink2(vec2(0.0, 2.0)));
        let in_translation = translations.inner;
        let why = state.feature::<Why>();
        if !(self.is_brief || is_low) || why.picked_word(state).is_some() || !why.compared.b.is_empty() {
            why::view::show(ui, view, pairs::view::add_button);
        }
        missing_fonts(ui, view);

        let pointed = in_translation.or(elsewhere.map(|word| self.under_mask(word)));
        let lit = pointed.and_then(|pointed| Some(pointed.lighting?.lit_by(pointed.word))).unwrap_or_default();
        if let Some(links) = links {
            source.annotate(ui, &links.masked, used, &lit.source, elsewhere);
        }
        in_source.or(in_translation.filter(|pointed| !pointed.is_beside_masked).map(|pointed| pointed.word))
    }

    fn under_mask(&self, word: WordAt) -> Pointed<'a> {
        Pointed { word, lighting: self.lightings.masked, is_beside_masked: false }
    }

    fn translations(
        &self,
        ui: &mut Ui,
        view: &mut View<'_>,
        look: Look,
        elsewhere: Option<WordAt>,
    ) -> Option<Pointed<'a>> {
        let state = view.state;
        if let Some(cause) = state.refusal() {
            named_row(ui, "Full model", |ui| {
                ui.colored_label(Palette::of(ui).warning, format!("Not translated: {cause}"))
            });
            return None;
        }
        let is_masking = !state.mask.get().is_empty();
        let full = state.results.full.as_deref();
        let is_waiting = state.ready_mask().is_none();
        let masked = state.results.masked.as_deref().filter(|_| is_masking && !is_waiting);
        let diff = full.zip(masked).map(|(full, masked)| WordDiff::new(&full.words, &masked.words));
        let picked = state.feature::<Why>().picked_word(state);

        let from_full = named_row(ui, "Full model", |ui| {
            let line = Line {
                name: "Full model",
                look,
                answer: full?,
                is_current: state.full_answer().is_some(),
                changed: diff.as_ref().map_or(&[], |diff| &diff.removed),
                lost_in: masked,
                lighting: self.lightings.full,
                // The two translations number their words differently.
                pointed_elsewhere: elsewhere.filter(|word| !is_masking || matches!(word, WordAt::Source(_))),
                picked: picked.filter(|_| !is_masking),
            };
            line.show(ui, view)
        });
        let from_masked = named_row(ui, "Masked", |ui| {
            if !is_masking || is_waiting {
                ui.horizontal(|ui| {
                    ui.add_space(6.0);
                    ui.weak(if is_waiting {
                        "Waiting for the means…"
                    } else {
                        "Click a head in the grid to mask it"
                    });
                });
            }
            let line = Line {
                name: "Masked",
                look,
                answer: masked?,
                is_current: state.answer().is_some(),
                changed: diff.as_ref().map_or(&[], |diff| &diff.added),
                lost_in: None,
                lighting: self.lightings.masked,
                pointed_elsewhere: elsewhere,
                picked,
            };
            line.show(ui, view)
        });
        let from_full =
            from_full.map(|word| Pointed { word, lighting: self.lightings.full, is_beside_masked: is_masking });
        from_masked.map(|word| self.under_mask(word)).or(from_full)
    }
}

fn reference_field(ui: &mut Ui, view: &mut View<'_>, look: Look) {
    let mut text = view.state.sentence.reference.clone();
    let field = sentence_field(&mut text, "A correct translation, if you have one", look, vec2(6.0, 3.0));
    if ui.add(field.id_salt("reference")).accessible_name("Reference").changed() {
        view.act(Action::EditReference(text));
    }
}

fn missing_fonts(ui: &mut Ui, view: &View<'_>) {
    let state = view.state;
    let translation = state.answer().map_or("", |answer| &answer.translation.text);
    let texts = [&state.sentence.source, &state.sentence.reference, &state.feature::<Why>().compared.b, translation];
    // The window has symbols of its own.
    let letters = texts.into_iter().flat_map(str::chars).filter(|character| character.is_alphabetic());
    if let Some(warning) = fonts::warning(letters) {
        named_row(ui, "Fonts", |ui| ui.colored_label(Palette::of(ui).warning, warning));
    }
}
