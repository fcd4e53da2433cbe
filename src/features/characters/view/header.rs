//! The card at the top of the Characters tab: the page, what is measured, and the model beside.

use egui::{Button, Checkbox, Label, RichText, TextEdit, Ui};

use super::{CharactersPanel, Page};
use crate::app::{Action, State};
use crate::common::wording::{decimal, shortened};
use crate::features::characters::{Characters, Class, Group, Pane, Reach, Separators, open_beside, view_characters};
use crate::gui::View;
use crate::gui::dialogs::{Dialog, FeatureDialog, ModelDialog};
use crate::gui::top_bar::menu;
use crate::gui::widgets::{choice, from_right, text_field};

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
    (Reach::Head, "Head", "The pinned head, if it reads the source"),
    (Reach::Layer, "Layer", "The mean of that head's layer"),
    (Reach::All, "All", "The mean of all heads in use that read the source"),
];

impl CharactersPanel {
    pub(super) fn header(&mut self, ui: &mut Ui, view: &mut View<'_>) {
        let state = view.state;
        let Some(model) = state.setup().map(|setup| &setup.model) else { return };
        let characters = state.feature::<Characters>();
        let mut chosen = characters.view.clone();
        ui.horizontal(|ui| {
            if choice(ui, &mut self.page, &PAGES) && self.page == Page::Heads {
                view.act(Action::colour_by(Separators));
            }
            from_right(ui, |ui| beside_menu(ui, view, characters));
        });
        ui.horizontal_wrapped(|ui| {
            if model.layout().heads().count() > 1 {
                choice(ui, &mut chosen.reach, &REACHES);
            }
            let hint = "Each weight times the length of the vector that it carries, as a share";
            ui.checkbox(&mut chosen.choices.is_norm_weighted, "Norm-weighted").on_hover_text(hint);
            if let Some(longest) = model.longest_trained {
                let hint = format!("Leave out those longer than the {longest} tokens that the model was trained on");
                ui.checkbox(&mut chosen.choices.short_only, "Short sentences only").on_hover_text(hint);
            }
            let mut is_word_level = model.is_word_level();
            let hint = "Cross-attention sees only each word's separator, or its last subword, and </s>";
            let has_cross_attention = !model.layout().is_decoder_only();
            let switch = ui.add_enabled(has_cross_attention, Checkbox::new(&mut is_word_level, "Word-level attention"));
            let why_not = "It narrows cross-attention, which a language model does not have";
            if switch.on_hover_text(hint).on_disabled_hover_text(why_not).changed() {
                view.act(Action::SetWordLevel(is_word_level));
            }
        });
        if let Some(note) = model.word_level_note() {
            let scores = scores_of_switch(state, characters).unwrap_or_default();
            ui.add(Label::new(format!("{scores}{note}.")).truncate());
        }
        if self.page == Page::Sentence {
            let mut source = state.sentence.source.clone();
            if text_field(ui, &mut source, "Source", "Type a sentence").changed() {
                view.act(Action::EditSource(source));
            }
        } else if self.page == Page::Character {
            ui.horizontal(|ui| {
                ui.label("Type a character, or click its bar under Corpus:");
                let field = TextEdit::singleline(&mut self.typed).desired_width(44.0);
                if ui.add(field).accessible_name("Character").changed() {
                    chosen.group = (!self.typed.is_empty()).then(|| Group::Class(Class::typed(&self.typed)));
                }
            });
        }
        if chosen != characters.view {
            view.act(view_characters(chosen));
        }
    }
}

/// What switching word-level attention has done to BLEU, once that is known.
fn scores_of_switch(state: &State, characters: &Characters) -> Option<String> {
    let tally = characters.tally(state, Pane::Open).filter(|tally| tally.is_finished())?;
    let [trained, now] = [tally.counts_as_trained?, tally.counts?].map(|counts| decimal(counts.scores().bleu, 1));
    Some(format!("BLEU {trained} as trained, {now} now. "))
}

fn beside_menu(ui: &mut Ui, view: &mut View<'_>, characters: &Characters) {
    let open = characters.beside.as_ref().map(|setup| setup.model.checkpoint.name.as_str());
    menu(ui, &format!("Beside: {}", shortened(open.unwrap_or("nothing"), 20)), |ui| {
        if ui.selectable_label(open.is_none(), "Nothing").clicked() {
            view.act(open_beside(None));
        }
        for model in view.state.options.library.bundled {
            let item = Button::selectable(open == Some(model.name), model.name);
            if ui.add(item.right_text(RichText::new(model.description).weak())).accessible_name(model.name).clicked() {
                view.act(open_beside(Some(view.state.model_named(model.name))));
            }
        }
        if ui.selectable_label(false, "Another model…").clicked() {
            view.dialog = Some(Dialog::of::<BesideDialog>());
        }
    });
}

#[derive(Default)]
struct BesideDialog(ModelDialog);

impl FeatureDialog for BesideDialog {
    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, is_new: bool) {
        if let Some(source) = self.0.ask(ui, view.state, is_new) {
            view.act(open_beside(Some(source)));
        }
    }
}
