//! Edits a language model's prompt, and shows what the model would read for the open sentence.

use egui::{Button, Checkbox, Label, RichText, ScrollArea, TextEdit, TextStyle, Ui};
use rfd::FileDialog;

use super::View;
use super::dialogs::{FeatureDialog, confirmed};
use super::path_field::{Entry, PathField};
use super::theme::Palette;
use super::widgets::{card, strong};
use crate::app::{Action, PromptChoice};
use crate::common::wording::counted;
use crate::engine::decode::{Prompt, Setup};

const PREVIEW_HEIGHT: f32 = 170.0;

#[derive(Default)]
pub struct PromptDialog {
    typed_wording: String,
    shots_file: PathField,
    choice: PromptChoice,
    /// The prompt for the open sentence, or why there is none. It is made again after each edit.
    preview: Option<Result<String, String>>,
}

impl FeatureDialog for PromptDialog {
    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, is_new: bool) {
        let Some((setup, prompt)) = view.state.setup().and_then(|setup| Some((setup, setup.prompt()?))) else {
            return ui.close();
        };
        if is_new {
            *self = Self::editing(setup, prompt);
        }
        ui.heading("The prompt");
        let before = self.choice.clone();
        self.edit_wording(ui);
        self.edit_shots(ui);
        let has_template = setup.model.tokenizer.causal.as_ref().is_some_and(|causal| causal.has_chat_template());
        ui.add_enabled(has_template, Checkbox::new(&mut self.choice.is_chat, "Use the model's chat template"))
            .on_disabled_hover_text("This model has none");
        if self.choice != before || self.preview.is_none() {
            self.preview = Some(self.try_on(setup, &view.state.sentence.source).map_err(|error| format!("{error:#}")));
        }
        self.show_preview(ui);

        let usable = matches!(self.preview, Some(Ok(_))).then(|| self.choice.clone());
        view.actions.extend(confirmed(ui, "Apply", usable, false, |_| {}).map(Action::SetPrompt));
    }
}

impl PromptDialog {
    fn editing(setup: &Setup, prompt: &Prompt) -> Self {
        let mut shots_file = PathField::default();
        shots_file.text = setup.shots_file.as_ref().map(|file| file.display().to_string()).unwrap_or_default();
        let choice = PromptChoice::repeating(prompt, setup.shots_file.clone());
        Self { typed_wording: prompt.wording.clone(), shots_file, choice, preview: None }
    }

    fn edit_wording(&mut self, ui: &mut Ui) {
        ui.label("Its wording: {source} is the sentence, and {source_lang} and {target_lang} are the languages.");
        ScrollArea::vertical().id_salt("wording").max_height(90.0).show(ui, |ui| {
            let edit = TextEdit::multiline(&mut self.typed_wording).font(TextStyle::Monospace).desired_rows(3);
            ui.add(edit.desired_width(f32::INFINITY)).accessible_name("Wording");
        });
        if ui.add_enabled(self.typed_wording != Prompt::USUAL_WORDING, Button::new("Default wording")).clicked() {
            Prompt::USUAL_WORDING.clone_into(&mut self.typed_wording);
        }
        self.choice.wording = Some(Prompt::wording_from_typed(&self.typed_wording));
    }

    fn edit_shots(&mut self, ui: &mut Ui) {
        ui.horizontal(|ui| {
            ui.label("Shots: a file of sources with their translations.");
            let count = self.choice.shots.len();
            if count > 0 && ui.button(format!("Remove {}", counted(count, "shot"))).clicked() {
                self.choice.shots.clear();
                self.choice.shots_file = None;
                self.shots_file.text.clear();
            }
        });
        let entry = self.shots_file.show(ui, "Shots file", "optional", false, || FileDialog::new().pick_file());
        let file = self.shots_file.path();
        let is_to_be_read = file != self.choice.shots_file || (entry != Entry::Unfinished && file.is_some());
        if is_to_be_read {
            self.choice.shots.clear();
            self.choice.shots_file = file;
        }
    }

    /// Keeps the shots that it reads, so that their file is read once and the preview's are the ones applied.
    fn try_on(&mut self, setup: &Setup, source: &str) -> anyhow::Result<String> {
        if let Some(file) = self.choice.shots_file.as_ref().filter(|_| self.choice.shots.is_empty()) {
            // Reading a pipe would stop the window.
            anyhow::ensure!(file.is_file(), "there is no file {}", file.display());
        }
        let tried = self.choice.applied_to(setup, &setup.languages())?;
        let Some(prompter) = &tried.prompter else { return Ok(String::new()) };
        self.choice.shots.clone_from(&prompter.prompt.shots);
        Ok(prompter.text(source))
    }

    fn show_preview(&self, ui: &mut Ui) {
        let text = match &self.preview {
            Some(Ok(prompt)) => RichText::new(prompt).monospace(),
            Some(Err(problem)) => RichText::new(problem).color(Palette::of(ui).warning),
            None => return,
        };
        ui.label(strong("What the model reads"));
        card(ui, |ui| {
            let area = ScrollArea::vertical().id_salt("preview").auto_shrink(false).stick_to_bottom(true);
            area.min_scrolled_height(PREVIEW_HEIGHT)
                .max_height(PREVIEW_HEIGHT)
                .show(ui, |ui| ui.add(Label::new(text).wrap()));
        });
    }
}
