//! The Attention tab: the open sentence, and the picture with its controls.

mod gloss;
mod lighting;
mod look;
mod picture;
pub mod sentence;
mod source_field;
mod words;

use egui::{Label, Ui};

use super::{Attention, AttentionView, Side, TAB, view_attention};
use crate::analysis::attention::{Reading, RowLabel};
use crate::analysis::figures::{MapsForm, Viewport};
use crate::app::{Latest, State, Tab};
use crate::features::alignment;
use crate::gui::widgets::{
    card, centred_note, choice, enlarge_button, fade_unless, faint, filling_card, lasting_menu, title_row,
};
use crate::gui::{Page, View};
pub use lighting::{Lighting, Lightings, Lit, WordAt, glow};
pub use picture::{CellsInView, Picture};

const FORMS: [(MapsForm, &str, &str); 4] = [
    (MapsForm::Heatmap, "Heatmap", "The pinned head. Scroll to zoom, drag to pan."),
    (MapsForm::Lines, "Lines", "The pinned head, as lines between words"),
    (MapsForm::Layer, "Layer", "Every head of the pinned head's layer. Click one to pin it."),
    (MapsForm::AllHeads, "All heads", "Every head of the model. Click one to pin it."),
];
const UNITS: [(bool, &str, &str); 2] = [
    (false, "Tokens", "The pieces that the model reads and writes"),
    (true, "Words", "Pieces merged: summed where they are attended to, averaged where they attend"),
];
const WEIGHTINGS: [(bool, &str, &str); 2] = [
    (false, "Raw", "The attention weights"),
    (true, "Norm-weighted", "Each weight times the length of the vector that it carries (Kobayashi et al. 2020)"),
];
const EXTENTS: [(bool, &str, &str); 2] = [
    (false, "Source", "The output against the source, with one column for each other part of the prompt"),
    (true, "Whole prompt", "Every token of the prompt and the output against every other"),
];
const TARGETS: [(bool, &str, &str); 2] = [
    (false, "Translation", "Attention as the model writes its own translation"),
    (true, "Reference", "Attention as the model is forced to write the reference"),
];
const ROW_LABELS: [(RowLabel, &str, &str); 2] = [
    (RowLabel::Predicted, "Predicted token", "Suits a head that looks at the word to translate next"),
    (RowLabel::Input, "Input token", "Suits a head that looks at the word that was just translated"),
];
const SIDES: [(Side, &str, &str); 3] = [
    (Side::Full, "Full", "The full model, on its own translation"),
    (Side::Masked, "Masked", "The masked model, on its own translation"),
    (Side::Difference, "Difference", "Masked minus full, with both forced through the masked translation"),
];

#[derive(Default)]
pub struct AttentionPanel {
    picture: Picture,
}

impl Page for AttentionPanel {
    fn tab(&self) -> Tab {
        TAB
    }

    fn purpose(&self) -> &'static str {
        "What does a head look at?"
    }

    fn hint(&self, _: &State) -> &'static str {
        "Point at a head, or at a word."
    }

    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        if !view.is_enlarged {
            card(ui, |ui| sentence::show(ui, view));
        }
        filling_card(ui, |ui| self.show_in_full(ui, view));
    }
}

impl AttentionPanel {
    /// For another tab, with only the choice of tokens or words.
    pub fn show_brief(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        self.show_with(ui, view, |ui, _, chosen| {
            choice(ui, &mut chosen.reading.by_word, &UNITS);
        });
    }

    fn show_in_full(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let before = view.state.feature::<Attention>().view;
        let mut chosen = before;
        ui.horizontal_wrapped(|ui| {
            choice(ui, &mut chosen.form, &FORMS);
            choice(ui, &mut chosen.reading.by_word, &UNITS);
            choice(ui, &mut chosen.reading.is_norm_weighted, &WEIGHTINGS);
            let has_prompt = view.state.layout().is_some_and(|layout| layout.is_decoder_only());
            if has_prompt {
                choice(ui, &mut chosen.reading.shows_whole_prompt, &EXTENTS);
            }
            let hidden = match has_prompt {
                true => "special tokens, the first token, the instruction and the shots",
                false => "</s>, the start token and any task prefix",
            };
            let hint = format!("Leave out {hidden}. The other weights stay as they are.");
            ui.checkbox(&mut chosen.reading.hides_special, "Hide special tokens").on_hover_text(hint);
        });
        if chosen != before {
            view.act(view_attention(chosen));
        }
        let is_masking = !view.state.mask.get().is_empty();
        self.show_with(ui, view, |ui, view, chosen| {
            lasting_menu(ui, "Alignment", |ui| alignment_items(ui, view, &mut chosen.reading));
            let sides = ui.add_enabled_ui(is_masking, |ui| choice(ui, &mut chosen.side, &SIDES));
            sides.response.on_disabled_hover_text("Mask a head to compare the two models");
        });
    }

    /// The picture under its title, with `controls` beside that.
    fn show_with(
        &mut self,
        ui: &mut Ui,
        view: &mut View<'_>,
        controls: impl FnOnce(&mut Ui, &mut View<'_>, &mut AttentionView),
    ) {
        let attention = view.state.feature::<Attention>();
        self.picture.load_zoom(ui);
        let picture = attention.picture(view.state);
        let mut chosen = attention.view;
        let title = picture.as_ref().map_or("Attention", |picture| &picture.value.title);
        let is_brief = view.state.tab != TAB;
        title_row(ui, &if is_brief { title.replace(" self-attention", "") } else { title.to_owned() }, |ui| {
            if !is_brief {
                enlarge_button(ui, view);
            }
            controls(ui, view, &mut chosen);
            if self.picture.viewport.shown != Viewport::default().shown && ui.button("Reset zoom").clicked() {
                self.picture.viewport = Viewport::default();
            }
        });
        if chosen != attention.view {
            view.act(view_attention(chosen));
        }
        let Some(Latest { value: figure, is_current, .. }) = picture else {
            return centred_note(ui, "Attention appears with the translation");
        };
        fade_unless(ui, is_current);
        ui.add_space(-6.0);
        ui.add(Label::new(faint(format!("{} ", figure.note))).truncate());
        self.picture.show(ui, view, figure);
        self.picture.store_zoom(ui);
    }
}

fn alignment_items(ui: &mut Ui, view: &mut View<'_>, reading: &mut Reading) {
    // A menu's own padding would run the choices together.
    ui.spacing_mut().button_padding = ui.ctx().global_style().spacing.button_padding;
    ui.weak("Read attention on the");
    let has_reference = !view.state.sentence.reference.trim().is_empty();
    let mut is_of_reference = reading.is_of_reference && has_reference;
    let targets =
        ui.add_enabled_ui(has_reference, |ui| ui.horizontal(|ui| choice(ui, &mut is_of_reference, &TARGETS)).inner);
    if targets.inner {
        reading.is_of_reference = is_of_reference;
    }
    targets.response.on_disabled_hover_text("This sentence has no reference");
    ui.weak("Label each row by its");
    ui.horizontal(|ui| choice(ui, &mut reading.rows, &ROW_LABELS));
    ui.separator();
    alignment::view::gold_items(ui, view);
}
