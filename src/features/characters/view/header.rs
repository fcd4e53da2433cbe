//! The card at the top of the Characters tab: the page, the heads, and a menu of the rarer switches.

use egui::{Checkbox, Label, TextEdit, Ui};

use super::{CharactersPanel, Page};
use crate::app::{Action, State};
use crate::common::wording::decimal;
use crate::engine::decode::Translator;
use crate::features::characters::{Characters, Choices, Class, Group, Pane, Reach, Separators, view_characters};
use crate::gui::View;
use crate::gui::top_bar::menu;
use crate::gui::widgets::{choice, faint, from_right, is_low, lasting_menu, text_field};

const PAGES: [(Page, &str, &str); 5] = [
    (Page::Sentence, "Sentence", "The open sentence, character by character. Point along the translation."),
    (Page::Corpus, "Corpus", "Total and mean attention on each character (Tang et al., Figs. 7 and 8)"),
    (
        Page::Separators,
        "Separators",
        "How often a separator draws the most attention, and attention by position in the word",
    ),
    (Page::Character, "One character", "The weights on one character, and the sentences where it draws the most"),
    (Page::Heads, "Heads", "Which heads look at separators, against how much they matter"),
];
const REACHES: [(Reach, &str, &str); 3] = [
    (Reach::Head, "Pinned head", "The pinned head, if it reads the source"),
    (Reach::Layer, "Its layer", "The mean of that head's layer"),
    (Reach::All, "All heads", "The mean of all heads in use that read the source"),
];

impl CharactersPanel {
    pub(super) fn header(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let state = view.state;
        let Some(model) = state.setup().map(|setup| &setup.model) else { return };
        let characters = state.feature::<Characters>();
        let mut chosen = characters.view.clone();
        ui.spacing_mut().item_spacing.y = if is_low(ui) { 3.0 } else { 6.0 };
        ui.horizontal(|ui| {
            if is_low(ui) {
                ui.spacing_mut().button_padding.x = 6.0;
            }
            if choice(ui, &mut self.page, &PAGES) && self.page == Page::Heads {
                view.act(Action::colour_by(Separators));
            }
            from_right(ui, |ui| options_menu(ui, view, model, &mut chosen.choices));
        });
        from_right(ui, |ui| {
            if model.layout().heads().count() > 1 {
                reach_menu(ui, &mut chosen.reach);
            }
            if self.page == Page::Sentence {
                let mut source = state.sentence.source.clone();
                if text_field(ui, &mut source, "Source", "Type a sentence").changed() {
                    view.act(Action::EditSource(source));
                }
                return;
            }
            ui.with_layout(egui::Layout::left_to_right(egui::Align::Center), |ui| match self.page {
                Page::Character => self.character_field(ui, &mut chosen.group),
                _ => drop(ui.add(Label::new(faint(measured(state, model, chosen.choices))).truncate())),
            });
        });
        if let Some(note) = model.word_level_note() {
            let scores = scores_of_switch(state, characters).unwrap_or_default();
            ui.add(Label::new(faint(format!("{scores}{note}."))).truncate());
        }
        if chosen != characters.view {
            view.act(view_characters(chosen));
        }
    }

    fn character_field(&mut self, ui: &mut Ui, group: &mut Option<Group>) {
        let field = ui.add(TextEdit::singleline(&mut self.typed).desired_width(44.0)).accessible_name("Character");
        if field.on_hover_text("The character whose attention is charted").changed() {
            *group = (!self.typed.is_empty()).then(|| Group::Class(Class::typed(&self.typed)));
        }
        ui.add(Label::new("Type a character, or click its bar under Corpus").truncate());
    }
}

fn reach_menu(ui: &mut Ui, reach: &mut Reach) {
    let (_, title, _) = REACHES.into_iter().find(|(known, ..)| known == reach).unwrap_or(REACHES[0]);
    let items = |ui: &mut Ui| {
        for (value, name, meaning) in REACHES {
            ui.selectable_value(reach, value, name).on_hover_text(meaning);
        }
    };
    menu(ui, title, items)
        .on_hover_text("Whose attention is shown. A second model always shows the mean of all its heads");
}

/// Its title counts the switches that are on, since they are out of sight.
fn options_menu(ui: &mut Ui, view: &mut View<'_>, model: &Translator, choices: &mut Choices) {
    let title = match switches_on(model, *choices).count() {
        0 => "Options".to_owned(),
        count => format!("Options ({count})"),
    };
    let items = |ui: &mut Ui| {
        let meaning = "Count each attention weight by the size of what the head takes from that character. \
            A character can be looked at and give nothing";
        ui.checkbox(&mut choices.is_norm_weighted, "Norm-weighted").on_hover_text(meaning);
        if let Some(longest) = model.longest_trained {
            let meaning = format!("Leave out those longer than the {longest} tokens that the model was trained on");
            ui.checkbox(&mut choices.short_only, "Short sentences only").on_hover_text(meaning);
        }
        let mut is_word_level = model.is_word_level();
        let meaning =
            "Let the decoder look only at the end of each source word, and of the sentence. It holds in every tab";
        let has_cross_attention = !model.layout().is_decoder_only();
        let switch = ui.add_enabled(has_cross_attention, Checkbox::new(&mut is_word_level, "Word-level attention"));
        let why_not = "It narrows cross-attention, which a language model does not have";
        if switch.on_hover_text(meaning).on_disabled_hover_text(why_not).changed() {
            view.act(Action::SetWordLevel(is_word_level));
        }
    };
    lasting_menu(ui, &title, items).on_hover_text("Other ways to measure the attention");
}

fn switches_on(model: &Translator, choices: Choices) -> impl Iterator<Item = &'static str> {
    let switches = [
        choices.is_norm_weighted.then_some("norm-weighted"),
        (choices.short_only && model.longest_trained.is_some()).then_some("short sentences only"),
        model.is_word_level().then_some("word-level attention"),
    ];
    switches.into_iter().flatten()
}

/// Which models the charts are of, and under which switches.
fn measured(state: &State, model: &Translator, choices: Choices) -> String {
    let models = match state.model_labels() {
        Some([open, second]) => format!("{open}, beside {second}"),
        None => "Over the whole corpus".to_owned(),
    };
    switches_on(model, choices).fold(models, |text, switch| format!("{text} · {switch}"))
}

/// What switching word-level attention has done to BLEU, once that is known.
fn scores_of_switch(state: &State, characters: &Characters) -> Option<String> {
    let tally = characters.tally(state, Pane::Open).filter(|tally| tally.is_finished())?;
    let [trained, now] = [tally.counts_as_trained?, tally.counts?].map(|counts| decimal(counts.scores().bleu, 1));
    Some(format!("BLEU {trained} as trained, {now} now. "))
}
