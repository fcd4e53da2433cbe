//! The menus that choose the model, the corpus and the decoding, and the row of tabs.

use std::collections::HashSet;

use egui::{Button, RichText, Sides, TextStyle, TextWrapMode, Theme, Ui, WidgetText};

use super::View;
use super::dialogs::Dialog;
use super::prompt_dialog::PromptDialog;
use super::widgets::strong;
use crate::app::Action;
use crate::common::language::{self, Languages};
use crate::common::wording::{duration, grouped, shortened};
use crate::data::corpus::CorpusSource;
use crate::engine::decode::{Decoding, Prompter, Setup};
use crate::engine::kernels::DeviceChoice;

const SUGGESTED_MODELS: [(&str, &str); 4] = [
    ("Helsinki-NLP/opus-mt-zh-en", "Chinese to English; about 310 MB"),
    ("Helsinki-NLP/opus-mt-fi-en", "Finnish to English; about 300 MB"),
    ("google-t5/t5-small", "English to German, French or Romanian; 242 MB"),
    ("HuggingFaceTB/SmolLM2-360M-Instruct", "a language model, German to English; 724 MB"),
];
/// Of a longer prompt, a tooltip shows the end.
const MOST_PROMPT_LINES: usize = 16;
/// What the bar takes on one row, with a language model's menus and long names.
const WIDTH_WITH_PROMPT: f32 = 1320.0;
const BEAMS: [usize; 6] = [1, 2, 4, 5, 8, 12];

pub fn show(ui: &mut Ui, view: &mut View<'_>) {
    let has_prompt = view.state.setup().is_some_and(|setup| setup.prompt().is_some());
    let needs_second_row = has_prompt && ui.available_width() < WIDTH_WITH_PROMPT;
    ui.horizontal(|ui| {
        file_menu(ui, view);
        model_menu(ui, view);
        corpus_menu(ui, view);
        if !needs_second_row {
            decoding_menus(ui, view);
        }
        ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
            if ui.button("Help").clicked() {
                view.dialog = Some(Dialog::Help);
            }
            let (name, other) = if ui.visuals().dark_mode { ("Light", Theme::Light) } else { ("Dark", Theme::Dark) };
            if ui.button(name).on_hover_text("Switch the colours").clicked() {
                ui.ctx().set_theme(other);
            }
            if ui.add_enabled(view.state.layout().is_some(), Button::new("Export…")).clicked() {
                view.dialog = Some(Dialog::Export(view.state.exportable()));
            }
        });
    });
    if needs_second_row {
        ui.horizontal(|ui| decoding_menus(ui, view));
    }
}

pub fn tabs(ui: &mut Ui, view: &mut View<'_>, hint: &str) {
    let buttons = |ui: &mut Ui| {
        ui.spacing_mut().item_spacing.x = 1.0;
        ui.spacing_mut().button_padding.x = 8.0;
        for tab in view.state.tabs() {
            if ui.add(Button::selectable(tab == view.state.tab, strong(tab.0))).clicked() {
                view.act(Action::ShowTab(tab));
            }
        }
    };
    Sides::new().shrink_right().show(ui, buttons, |ui| {
        let hint = WidgetText::from(RichText::new(hint).weak());
        let hint = hint.into_galley(ui, Some(TextWrapMode::Extend), f32::INFINITY, TextStyle::Body);
        // Half a hint is no help.
        if hint.size().x <= ui.available_width() {
            ui.label(hint);
        }
    });
}

pub fn menu(ui: &mut Ui, title: &str, contents: impl FnOnce(&mut Ui)) {
    let menu = egui::ComboBox::from_id_salt(ui.next_auto_id())
        .selected_text(title)
        .width(0.0)
        .height(ui.ctx().content_rect().height() - 80.0);
    let contents = |ui: &mut Ui| {
        ui.spacing_mut().item_spacing.y = 2.0;
        contents(ui);
    };
    menu.show_ui(ui, contents).response.accessible_name(title);
}

/// An item of a menu that opens a dialog.
pub fn dialog_item(ui: &mut Ui, view: &mut View<'_>, name: &str, dialog: Dialog) {
    if ui.selectable_label(false, name).clicked() {
        view.dialog = Some(dialog);
    }
}

fn model_menu(ui: &mut Ui, view: &mut View<'_>) {
    let state = view.state;
    let open = state.setup().map(|setup| setup.model.checkpoint.name.as_str());
    menu(ui, &format!("Model: {}", shortened(open.unwrap_or("none"), 22)), |ui| {
        let bundled = view.state.options.library.bundled.iter().map(|model| (model.name, model.description));
        let recent = state.recent_models.recent.iter().map(|name| (name.as_str(), "recent"));
        let cached = state.recent_models.cached.iter().map(|name| (name.as_str(), "downloaded"));
        let mut listed = HashSet::new();
        for group in [bundled.collect(), recent.chain(cached).collect(), SUGGESTED_MODELS.to_vec()] {
            let is_first = listed.is_empty();
            let group: Vec<_> = group.into_iter().filter(|&(name, _)| listed.insert(name)).collect();
            if !is_first && !group.is_empty() {
                ui.separator();
            }
            for (name, description) in group {
                let item = Button::selectable(open == Some(name), name).right_text(RichText::new(description).weak());
                if ui.add(item).accessible_name(name).clicked() {
                    view.act(Action::OpenModel(state.model_named(name)));
                }
            }
        }
        ui.separator();
        dialog_item(ui, view, "Open a folder or a hub id…", Dialog::OpenModel);
    });
}

fn corpus_menu(ui: &mut Ui, view: &mut View<'_>) {
    let open = view.state.corpus.as_ref();
    let name = open.map(|open| format!("{} ({})", shortened(&open.corpus.name, 18), grouped(open.corpus.pairs.len())));
    menu(ui, &format!("Corpus: {}", name.as_deref().unwrap_or("none")), |ui| {
        let is_demo = view.state.corpus_source().is_some_and(CorpusSource::is_demo);
        let about = RichText::new("model-written, in Chinese, Finnish, German and English").weak();
        if ui.add(Button::selectable(is_demo, "demo").right_text(about)).clicked() {
            view.act(Action::OpenCorpus(CorpusSource::default()));
        }
        ui.separator();
        dialog_item(ui, view, "Open a corpus…", Dialog::OpenCorpus);
        dialog_item(ui, view, "Paste text…", Dialog::Paste);
        if view.state.corpus_source().is_some() {
            dialog_item(ui, view, "Choose or swap columns…", Dialog::Columns);
        }
    });
}

fn file_menu(ui: &mut Ui, view: &mut View<'_>) {
    menu(ui, "File", |ui| {
        dialog_item(ui, view, "Save the workspace…", Dialog::SaveWorkspace);
        dialog_item(ui, view, "Open a workspace…", Dialog::OpenWorkspace);
        dialog_item(ui, view, "Open a result folder…", Dialog::OpenResults);
        dialog_item(ui, view, "Export all…", Dialog::ExportAll);
        earlier_workspaces(ui, view);
    });
}

fn earlier_workspaces(ui: &mut Ui, view: &mut View<'_>) {
    let copies = view.state.options.session.as_ref().map(|session| session.earlier()).unwrap_or_default();
    let Some(last) = copies.first() else { return };
    ui.separator();
    if ui.selectable_label(false, "Reopen the last workspace").clicked() {
        view.act(Action::OpenWorkspace(last.path.clone()));
    }
    for copy in copies {
        let age = format!("{} ago", duration(copy.written.elapsed().unwrap_or_default()));
        let item = Button::selectable(false, copy.label()).right_text(RichText::new(age).weak());
        if ui.add(item).accessible_name(copy.label()).clicked() {
            view.act(Action::OpenWorkspace(copy.path));
        }
    }
}

fn language_menus(ui: &mut Ui, view: &mut View<'_>, setup: &Setup) {
    for (side, chosen) in setup.model.tags.iter().flatten().enumerate() {
        menu(ui, &format!("{} {}", ["From", "To"][side], language::bare(chosen)), |ui| {
            let mut choices: Vec<_> =
                setup.model.language_choices().iter().map(|tag| (language::described(tag), tag)).collect();
            choices.sort();
            for (name, tag) in choices {
                if ui.selectable_label(tag == chosen, name).clicked() {
                    let [source, target] = [0, 1].map(|other| (other == side).then(|| tag.clone()));
                    view.act(Action::SetLanguages(Languages { source, target }));
                }
            }
        });
    }
}

fn prompt_menus(ui: &mut Ui, view: &mut View<'_>, prompter: &Prompter) {
    for (side, chosen) in prompter.prompt.language_names().into_iter().enumerate() {
        menu(ui, &format!("{} {}", ["From", "To"][side], shortened(&chosen, 12)), |ui| {
            for (name, code) in language::well_known() {
                if ui.selectable_label(name == chosen, name).clicked() {
                    let [source, target] = [0, 1].map(|other| (other == side).then(|| code.to_owned()));
                    view.act(Action::SetLanguages(Languages { source, target }));
                }
            }
        });
    }
    let show_prompt = |ui: &mut Ui| {
        let text = prompter.text(&view.state.sentence.source);
        let shown = match text.rmatch_indices('\n').nth(MOST_PROMPT_LINES) {
            Some((start, _)) => format!("…{}", &text[start..]),
            None => text,
        };
        ui.monospace(shown);
    };
    if ui.button("Prompt…").on_hover_ui(show_prompt).clicked() {
        view.dialog = Some(Dialog::of::<PromptDialog>());
    }
}

fn task_menu(ui: &mut Ui, view: &mut View<'_>, setup: &Setup) {
    const NO_TASK: &str = "No prefix";
    let title = match setup.prefix.trim() {
        "" => NO_TASK,
        prefix => prefix.trim_start_matches("translate "),
    };
    menu(ui, &shortened(title, 22), |ui| {
        let mut choices: Vec<_> = setup.model.tasks.iter().map(|task| (task.name(), task.prefix.as_str())).collect();
        if setup.model.has_target_tags() {
            choices.sort();
        }
        for (name, prefix) in choices.into_iter().chain([(NO_TASK.to_owned(), "")]) {
            if ui.selectable_label(prefix == setup.prefix, name).clicked() {
                view.act(Action::SetPrefix(prefix.to_owned()));
            }
        }
    });
}

fn decoding_menus(ui: &mut Ui, view: &mut View<'_>) {
    let state = view.state;
    let Some(model) = &state.model else { return };
    let setup = &model.setup;
    if !setup.model.tasks.is_empty() || !setup.prefix.is_empty() {
        task_menu(ui, view, setup);
    }
    let switch =
        setup.model.switched_word_level().map_or("", |is_on| if is_on { ", word-level" } else { ", not word-level" });
    match &setup.prompter {
        Some(prompter) => prompt_menus(ui, view, prompter),
        None => language_menus(ui, view, setup),
    }
    let current = setup.decoding();
    let generation = &setup.model.generation;
    menu(ui, &format!("{}{switch}", current.search_name().replace("length penalty", "penalty")), |ui| {
        let own = generation.preset.map(|preset| (preset, "the model's own"));
        for ((beam, length_penalty), whose) in BEAMS.into_iter().map(|beam| ((beam, 1.0), "")).chain(own) {
            let other = Decoding { beam, length_penalty, ..current.clone() };
            let item = Button::selectable(other == current, other.search_name());
            if ui.add(item.right_text(RichText::new(whose).weak())).clicked() {
                view.act(Action::SetBeam(beam, length_penalty));
            }
        }
        if !generation.unapplied.is_empty() {
            ui.separator();
            ui.weak(format!("Its settings that are not applied:\n{}", generation.unapplied.join("\n")));
        }
    });
    menu(ui, setup.model.backend.name(), |ui| {
        for device in DeviceChoice::available() {
            if ui.selectable_label(device == model.source.device, device.name()).clicked() {
                view.act(Action::OpenModel(model.moved_to(device, state.mask.get())));
            }
        }
    });
}
