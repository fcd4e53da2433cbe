//! The menu with the attention picture's rarer choices.

use egui::{Grid, Ui};

use crate::analysis::attention::{Reading, RowLabel};
use crate::features::alignment;
use crate::features::attention::{AttentionView, Side};
use crate::gui::View;
use crate::gui::widgets::{choice, lasting_menu};

const SIDES: [(Side, &str, &str); 4] = [
    (Side::Full, "Full", "The full model, on its own translation"),
    (Side::Masked, "Masked", "The masked model, on its own translation"),
    (Side::Both, "Both", "Before and after the mask, as two heatmaps with the same columns and colours"),
    (Side::Difference, "Difference", "Masked minus full, with both made to write the masked translation"),
];
const UNITS: [(bool, &str, &str); 2] = [
    (false, "Tokens", "The pieces of words that the model reads and writes"),
    (true, "Words", "Each word's pieces merged: columns are added up, and rows are averaged"),
];
const WEIGHTINGS: [(bool, &str, &str); 2] = [
    (false, "Raw", "The attention weights: how much of its attention a row gives to each column"),
    (
        true,
        "Norm-weighted",
        "Each weight times the size of what the head takes from there. A word can be looked at and give nothing \
         (Kobayashi et al. 2020)",
    ),
];
const EXTENTS: [(bool, &str, &str); 2] = [
    (false, "Source", "The output against the source, with one column for each other part of the prompt"),
    (true, "Whole prompt", "Every token of the prompt and the output against every other"),
];
const TARGETS: [(bool, &str, &str); 2] = [
    (false, "Translation", "Attention as the model writes its own translation"),
    (true, "Reference", "Attention as the model is made to write the reference"),
];
const ROW_LABELS: [(RowLabel, &str, &str); 2] = [
    (RowLabel::Predicted, "Predicted token", "Suits a head that looks at the word to translate next"),
    (RowLabel::Input, "Input token", "Suits a head that looks at the word that was just translated"),
];

/// Its title counts the choices that are not the usual ones, since they are out of sight.
pub fn menu(ui: &mut Ui, view: &mut View<'_>, chosen: &mut AttentionView) {
    let title = match unusual_choices(*chosen) {
        0 => "Options".to_owned(),
        count => format!("Options ({count})"),
    };
    let items = |ui: &mut Ui| {
        // A menu's own padding would run the choices together.
        ui.spacing_mut().button_padding = ui.ctx().global_style().spacing.button_padding;
        Grid::new("choices").spacing([10.0, 4.0]).show(ui, |ui| choices(ui, view, chosen));
        hiding_checkbox(ui, view, &mut chosen.reading);
        ui.separator();
        alignment::view::gold_items(ui, view);
    };
    lasting_menu(ui, &title, items).on_hover_text("Other ways to read the attention");
}

fn unusual_choices(AttentionView { side, reading, .. }: AttentionView) -> usize {
    let Reading { by_word, is_norm_weighted, hides_special, shows_whole_prompt, is_of_reference, rows } = reading;
    let switches = [by_word, is_norm_weighted, hides_special, shows_whole_prompt, is_of_reference];
    switches.into_iter().chain([side != Side::default(), !rows.is_default()]).filter(|&is_on| is_on).count()
}

fn choices(ui: &mut Ui, view: &View<'_>, AttentionView { side, reading, .. }: &mut AttentionView) {
    let no_mask = view.state.mask.get().is_empty().then_some("Mask a head to compare the two models");
    let no_reference = view.state.sentence.reference.trim().is_empty().then_some("This sentence has no reference");
    row(ui, "Model", side, &SIDES, no_mask);
    row(ui, "Split into", &mut reading.by_word, &UNITS, None);
    row(ui, "Weights", &mut reading.is_norm_weighted, &WEIGHTINGS, None);
    if has_prompt(view) {
        row(ui, "Columns", &mut reading.shows_whole_prompt, &EXTENTS, None);
    }
    row(ui, "Writing the", &mut reading.is_of_reference, &TARGETS, no_reference);
    row(ui, "Name rows by", &mut reading.rows, &ROW_LABELS, None);
}

/// With an `obstacle`, the choice is greyed out and says why.
fn row<T: Copy + PartialEq>(
    ui: &mut Ui,
    name: &str,
    chosen: &mut T,
    values: &[(T, &str, &str)],
    obstacle: Option<&str>,
) {
    ui.weak(name).on_hover_text(
        values.iter().map(|(_, name, meaning)| format!("{name}: {meaning}")).collect::<Vec<_>>().join("\n"),
    );
    let buttons = ui.add_enabled_ui(obstacle.is_none(), |ui| ui.horizontal(|ui| choice(ui, chosen, values)));
    buttons.response.on_disabled_hover_text(obstacle.unwrap_or_default());
    ui.end_row();
}

fn hiding_checkbox(ui: &mut Ui, view: &View<'_>, reading: &mut Reading) {
    let hidden = match has_prompt(view) {
        true => "special tokens, the first token, the instruction and the shots",
        false => "the tokens that are not text: the start, the end (</s>) and any task prefix",
    };
    let meaning = format!("Leave out {hidden}. The other weights stay as they are.");
    ui.checkbox(&mut reading.hides_special, "Hide special tokens").on_hover_text(meaning);
}

fn has_prompt(view: &View<'_>) -> bool {
    view.state.layout().is_some_and(|layout| layout.is_decoder_only())
}
