//! The card with the attention picture and its controls, and the card with the open sentence.

mod gloss;
mod lighting;
mod look;
mod options;
mod overview;
mod picture;
pub mod sentence;
mod source_field;
mod words;

use egui::{Label, TextStyle, Ui, WidgetText};

use super::{Attention, view_attention};
use crate::analysis::figures::MapsForm;
use crate::app::Latest;
use crate::gui::View;
use crate::gui::explaining::with_terms;
use crate::gui::top_bar::menu;
use crate::gui::widgets::{
    centred_note, choice, enlarge_button, fade_unless, faint, from_right, is_low, note_chart, strong,
};
use crate::plot::Figure;
pub use lighting::{Lighting, Lightings, Lit, WordAt, glow};
use overview::Overview;
pub use picture::{CellsInView, Picture, Row};

const FORMS: [(MapsForm, &str, &str); 4] = [
    (MapsForm::Heatmap, "Heatmap", "Each row shows where the pinned head looks. Scroll to zoom, drag to pan."),
    (MapsForm::Lines, "Lines", "The pinned head, as lines from each word to those that it looks at"),
    (MapsForm::Layer, "Layer", "Every head of the pinned head's layer. Click one to pin it."),
    (MapsForm::AllHeads, "All heads", "Every head of the model. Click one to pin it."),
];
const SMALL_TITLE: f32 = 11.5;
/// In a narrower card the forms are a menu.
const WIDTH_FOR_FORMS: f32 = 420.0;

#[derive(Default)]
pub struct AttentionPanel {
    picture: Picture,
    overview: Overview,
}

impl AttentionPanel {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let picture = view.state.feature::<Attention>().picture(view.state);
        ui.spacing_mut().item_spacing.y = 4.0;
        controls(ui, view, picture.as_ref().map(|picture| &**picture.value));
        let Some(Latest { value: figure, is_current, .. }) = picture else {
            return centred_note(ui, "Attention appears with the translation");
        };
        fade_unless(ui, is_current);
        let form = view.state.feature::<Attention>().view.form;
        if view.is_enlarged || form.has_many_heads() {
            note_chart(ui, &figure.name);
        }
        if !self.overview.show(ui, view, figure) {
            if !is_low(ui) {
                ui.horizontal(|ui| caption(ui, figure));
            }
            self.picture.show(ui, view, figure);
        }
    }
}

/// One row. In a low window it holds the picture's caption too.
fn controls(ui: &mut Ui, view: &mut View<'_>, figure: Option<&Figure>) {
    let before = view.state.feature::<Attention>().view;
    let mut chosen = before;
    let is_tight = is_low(ui) || ui.available_width() < WIDTH_FOR_FORMS;
    ui.horizontal(|ui| {
        if is_tight {
            forms_menu(ui, &mut chosen.form);
        } else {
            choice(ui, &mut chosen.form, &FORMS);
        }
        from_right(ui, |ui| {
            // There, many heads have the whole tab anyway.
            if !(is_low(ui) && before.form.has_many_heads()) {
                enlarge_button(ui, view);
            }
            options::menu(ui, view, &mut chosen);
            if let Some(figure) = figure.filter(|_| is_low(ui)) {
                ui.with_layout(egui::Layout::left_to_right(egui::Align::Center), |ui| title(ui, figure));
            }
        });
    });
    if chosen != before {
        view.act(view_attention(chosen));
    }
}

fn forms_menu(ui: &mut Ui, form: &mut MapsForm) {
    let (_, open, _) = FORMS.into_iter().find(|(known, ..)| known == form).unwrap_or(FORMS[0]);
    let items = |ui: &mut Ui| {
        for (value, name, meaning) in FORMS {
            ui.selectable_value(form, value, name).on_hover_text(meaning);
        }
    };
    menu(ui, open, items).on_hover_text("How attention is drawn");
}

fn caption(ui: &mut Ui, figure: &Figure) {
    title(ui, figure);
    ui.add(Label::new(faint(&figure.note)).truncate());
}

/// Pointing at it gives the figure's note, for which there may be no room.
pub fn title(ui: &mut Ui, figure: &Figure) {
    let text = strong(&figure.title);
    let unbroken = WidgetText::from(text.clone()).into_galley(ui, None, f32::INFINITY, TextStyle::Body);
    // It ends with the head's number, which must not be what is cut off.
    let text = if unbroken.size().x > ui.available_width() { text.size(SMALL_TITLE) } else { text };
    let title = with_terms(ui.add(Label::new(text).truncate()), &figure.title);
    if !figure.note.is_empty() {
        title.on_hover_text(&figure.note);
    }
}
