//! The menus that choose the model, the corpus and the decoding.

use std::collections::HashSet;

use egui::{Button, Response, RichText, Theme, Ui};

use super::View;
use super::dialogs::Dialog;
use super::prompt_dialog::PromptDialog;
use super::widgets::is_low;
use crate::app::Action;
use crate::common::language::{self, Languages};
use crate::common::wording::{duration, grouped, shortened, shortened_name};
use crate::data::corpus::CorpusSource;
use crate::engine::decode::{Decoding, Prompter, Setup};
use crate::engine::kernels::DeviceChoice;

const SUGGESTED_MODELS: [(&str, &str); 5] = [
    ("Helsinki-NLP/opus-mt-zh-en", "Chinese to English; about 310 MB"),
    ("Helsinki-NLP/opus-mt-fi-en", "Finnish to English; about 300 MB"),
    ("google-t5/t5-small", "English to German, French or Romanian; 242 MB"),
    ("HuggingFaceTB/SmolLM2-135M-Instruct", "A small language model, and often wrong; 269 MB"),
    ("HuggingFaceTB/SmolLM2-360M-Instruct", "A larger one, which translates better; 724 MB"),
];
/// Of a longer prompt, a tooltip shows the end.
const MOST_PROMPT_LINES: usize = 16;
/// What Export, the colours and Help take.
const RIGHT_END: f32 = 215.0;
const BEAMS: [usize; 6] = [1, 2, 4, 5, 8, 12];

type Menus = fn(&mut Ui, &mut View<'_>);

pub fn show(ui: &mut Ui, view: &mut View<'_>) {
    let movable: [(&str, Menus); 2] = [("corpus menu", corpus_menu), ("decoding menus", decoding_menus)];
    let mut second_row = Vec::new();
    ui.horizontal(|ui| {
        file_menu(ui, view);
        model_menu(ui, view);
        super::beside_menu::show(ui, view);
        for (name, menus) in movable {
            if second_row.is_empty() && last_width(ui, name) + RIGHT_END <= ui.available_width() {
                show_and_measure(ui, view, name, menus);
            } else {
                second_row.push((name, menus));
            }
        }
        ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| right_end(ui, view));
    });
    if !second_row.is_empty() {
        ui.horizontal(|ui| second_row.into_iter().for_each(|(name, menus)| show_and_measure(ui, view, name, menus)));
    }
}

/// How wide some menus are is known only from the frame before.
fn last_width(ui: &Ui, name: &str) -> f32 {
    ui.data(|data| data.get_temp(egui::Id::unique(name))).unwrap_or_default()
}

fn show_and_measure(ui: &mut Ui, view: &mut View<'_>, name: &str, menus: Menus) {
    let width = ui.scope(|ui| menus(ui, view)).response.rect.width();
    if (width - last_width(ui, name)).abs() > 0.5 {
        ui.data_mut(|data| data.insert_temp(egui::Id::unique(name), width));
        ui.ctx().request_repaint();
    }
}

fn right_end(ui: &mut Ui, view: &mut View<'_>) {
    if ui.button("Help").on_hover_text("The concepts, the keys, the manual and a short tour").clicked() {
        view.dialog = Some(Dialog::Help);
    }
    let (name, other) = if ui.visuals().dark_mode { ("Light", Theme::Light) } else { ("Dark", Theme::Dark) };
    if ui.button(name).on_hover_text("Switch the colours").clicked() {
        ui.ctx().set_theme(other);
    }
    let export = ui.add_enabled(view.state.layout().is_some(), Button::new("Export…"));
    if export.on_hover_text("Save a figure of this tab, or its numbers").clicked() {
        view.dialog = Some(Dialog::Export(view.state.exportable()));
    }
}

pub fn menu(ui: &mut Ui, title: &str, contents: impl FnOnce(&mut Ui)) -> Response {
    let menu = egui::ComboBox::from_id_salt(ui.next_auto_id())
        .selected_text(title)
        .width(0.0)
        .height(ui.ctx().content_rect().height() - 80.0);
    let contents = |ui: &mut Ui| {
        ui.spacing_mut().item_spacing.y = 2.0;
        contents(ui);
    };
    menu.show_ui(ui, contents).response.accessible_name(title)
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
    let without_owner = open.map(|name| name.split_once('/').map_or(name, |(_, own)| own));
    menu(ui, &format!("Model: {}", shortened_name(without_owner.unwrap_or("none"), 22)), |ui| {
        let bundled = view.state.options.library.bundled.iter().map(|model| (model.name, model.description));
        let recent = state.recent_models.recent.iter().map(|name| (name.as_str(), "recent"));
        let cached = state.recent_models.cached.iter().map(|name| (name.as_str(), "downloaded"));
        let mut listed = HashSet::new();
        for group in [bundled.collect(), SUGGESTED_MODELS.to_vec(), recent.chain(cached).collect()] {
            let is_first = listed.is_empty();
            let group: Vec<_> = group.into_iter().filter(|&(name, _)| listed.insert(name)).collect();
            if !is_first && !group.is_empty() {
                ui.separator();
            }
            for (name, description) in group {
                let item = Button::selectable(open == Some(name), name).right_text(RichText::new(description).weak());
                let mut item = ui.add(item).accessible_name(name);
                let is_suggested = SUGGESTED_MODELS.iter().any(|(suggested, _)| *suggested == name);
                if is_suggested && !state.recent_models.cached.iter().any(|cached| cached == name) {
                    item = item.on_hover_text("It is downloaded from the Hugging Face hub, once");
                }
                if item.clicked() {
                    view.act(Action::OpenModel(state.model_named(name)));
                }
            }
        }
        ui.separator();
        dialog_item(ui, view, "Open a folder or a hub id…", Dialog::OpenModel);
    })
    .on_hover_text("The model to look into");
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
    })
    .on_hover_text("The sentences that are translated and scored together, with their number");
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
    })
    .on_hover_text("The task that is written before each sentence, which tells the model the languages");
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
    })
    .on_hover_text(
        "How the model chooses its words. Greedy takes the likeliest at each step, and a beam keeps several beginnings",
    );
    let has_gpu =
        DeviceChoice::available().iter().any(|device| matches!(device, DeviceChoice::Cuda | DeviceChoice::Metal));
    // With nothing to choose, the menu is not worth a second row.
    if is_low(ui) && !has_gpu {
        return;
    }
    menu(ui, setup.model.backend.name(), |ui| {
        for device in DeviceChoice::available() {
            if ui.selectable_label(device == model.source.device, device.name()).clicked() {
                view.act(Action::OpenModel(model.moved_to(device, state.mask.get())));
            }
        }
    })
    .on_hover_text("The processor that does the computing");
}
