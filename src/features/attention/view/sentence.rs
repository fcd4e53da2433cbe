//! The card with the open sentence: its source, its reference, and its translations.

use egui::{ScrollArea, Ui, vec2};

use super::source_field::{SourceField, sentence_field};
use super::words::Line;
use crate::analysis::diff::WordDiff;
use crate::app::Action;
use crate::features::attention::Attention;
use crate::features::explain::{self, Explain};
use crate::features::pairs;
use crate::gui::View;
use crate::gui::theme::Palette;
use crate::gui::widgets::named_row;
use crate::plot::fonts;

pub fn show(ui: &mut Ui, view: &mut View<'_>) {
    ScrollArea::vertical().max_height(0.45 * ui.available_height()).auto_shrink([false, true]).show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 4.0;
        let source = named_row(ui, "Source", |ui| SourceField::show(ui, view));
        named_row(ui, "Reference", |ui| {
            let mut text = view.state.sentence.reference.clone();
            let field = sentence_field(&mut text, "A correct translation, if you have one", vec2(6.0, 3.0));
            if ui.add(field.id_salt("reference")).accessible_name("Reference").changed() {
                view.act(Action::EditReference(text));
            }
        });
        let attended = translations(ui, view);
        explain::view::show(ui, view, pairs::view::add_button);
        missing_fonts(ui, view);
        if let Some(links) = view.state.feature::<Attention>().links(view.state) {
            source.annotate(ui, &links.masked, attended.unwrap_or_default());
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

/// Returns the attention that the word under the pointer gives to each source word.
fn translations<'a>(ui: &mut Ui, view: &mut View<'a>) -> Option<&'a [f32]> {
    let state = view.state;
    if let Some(cause) = state.refusal() {
        named_row(ui, "Full model", |ui| ui.colored_label(Palette::of(ui).warning, format!("Not translated: {cause}")));
        return None;
    }
    let is_masking = !state.mask.get().is_empty();
    let full = state.results.full.as_deref();
    let is_waiting = state.ready_mask().is_none();
    let masked = state.results.masked.as_deref().filter(|_| is_masking && !is_waiting);
    let diff = full.zip(masked).map(|(full, masked)| WordDiff::new(&full.words, &masked.words));
    let links = state.feature::<Attention>().links(state);
    let picked = state.feature::<Explain>().picked_word(state);

    let from_full = named_row(ui, "Full model", |ui| {
        let line = Line {
            name: "Full model",
            answer: full?,
            is_current: state.full_answer().is_some(),
            changed: diff.as_ref().map_or(&[], |diff| &diff.removed),
            lost_in: masked,
            links: links.map(|links| &links.full),
            picked: picked.filter(|_| !is_masking),
        };
        line.show(ui, view)
    });
    let from_masked = named_row(ui, "Masked", |ui| {
        if !is_masking || is_waiting {
            ui.horizontal(|ui| {
                ui.add_space(6.0);
                ui.weak(if is_waiting { "Waiting for the means…" } else { "Click a head in the grid to mask it" });
            });
        }
        let line = Line {
            name: "Masked",
            answer: masked?,
            is_current: state.answer().is_some(),
            changed: diff.as_ref().map_or(&[], |diff| &diff.added),
            lost_in: None,
            links: links.map(|links| &links.masked),
            picked,
        };
        line.show(ui, view)
    });
    from_masked.or(from_full)
}
