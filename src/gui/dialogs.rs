//! The dialogs that open models, corpora, results and workspaces, and files dropped on the window.

use std::any::TypeId;
use std::collections::HashMap;
use std::path::PathBuf;

use egui::{Id, Modal, ScrollArea, TextEdit, Ui};
use rfd::FileDialog;

use super::export_dialog::ExportDialog;
use super::help::Help;
use super::path_field::{Entry, PathField};
use super::widgets::{from_right, primary_button};
use super::{View, columns};
use crate::app::{Action, EXTENSION, Export, Exportable, ModelSource, Paths, State, sort_paths};
use crate::data::corpus::CorpusSource;
use crate::engine::checkpoint::as_typed;

pub enum Dialog {
    OpenModel,
    OpenCorpus,
    Paste,
    Columns,
    OpenWorkspace,
    SaveWorkspace,
    OpenResults,
    /// The figures as they were when it opened.
    Export(Vec<Exportable>),
    ExportAll,
    Help,
    OfFeature(TypeId, fn() -> Box<dyn FeatureDialog>),
}

/// A feature's own dialog. It lasts as long as the window, so that it keeps what was typed.
pub trait FeatureDialog {
    /// `is_new` holds in its first frame.
    fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, is_new: bool);
}

impl Dialog {
    pub fn of<D: FeatureDialog + Default + 'static>() -> Self {
        Self::OfFeature(TypeId::of::<D>(), || Box::new(D::default()))
    }

    /// Unless the window is narrower.
    fn width(&self) -> f32 {
        match self {
            Self::Export(_) => ExportDialog::WIDTH,
            Self::Columns | Self::Help => 860.0,
            _ => 540.0,
        }
    }
}

#[derive(Default)]
pub struct ModelDialog(PathField);

impl ModelDialog {
    /// Returns the model once the user confirms it.
    pub fn ask(&mut self, ui: &mut Ui, state: &State, is_new: bool) -> Option<ModelSource> {
        ui.heading("Open a model");
        ui.label("Its folder, or its id on the Hugging Face hub: Opus-MT, T5, M2M100, NLLB, BART, mBART or FSMT, or a Llama, Mistral, Qwen or Gemma language model.");
        let browse = || FileDialog::new().pick_folder();
        let entry = self.0.show(ui, "Model folder or hub id", "google-t5/t5-small", is_new, browse);
        let path = confirmed(ui, "Open", self.0.path(), entry != Entry::Unfinished, |_| {})?;
        Some(state.model_named(&as_typed(&path.to_string_lossy())))
    }
}

#[derive(Default)]
pub struct Dialogs {
    open: Option<Dialog>,
    /// Whether the last dialog has just opened this one.
    is_replaced: bool,
    model: ModelDialog,
    corpus: PathField,
    references: PathField,
    results: PathField,
    workspace: PathField,
    pasted: String,
    embeds_corpus: bool,
    columns: Vec<usize>,
    export: ExportDialog,
    help: Help,
    of_features: HashMap<TypeId, Box<dyn FeatureDialog>>,
}

impl Dialogs {
    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    pub fn show(&mut self, ui: &Ui, view: &mut View<'_>) {
        open_dropped(ui, view);
        if view.state.undecided.is_some() && !self.is_open() {
            view.dialog = Some(Dialog::Columns);
        }
        let is_new = view.dialog.is_some() || std::mem::take(&mut self.is_replaced);
        let Some(mut dialog) = view.dialog.take().or(self.open.take()) else { return };
        if let Dialog::Export(figures) = &mut dialog {
            self.export.renew(figures, view.state);
        }
        let frame = egui::Frame::window(ui.style()).inner_margin(18);
        let room = ui.ctx().content_rect().size() - egui::Vec2::splat(56.0);
        let modal = Modal::new(Id::unique("dialog")).frame(frame).show(ui.ctx(), |ui| {
            ui.set_width(dialog.width().min(room.x));
            let area = ScrollArea::vertical().max_height(room.y).min_scrolled_height(room.y);
            area.show(ui, |ui| self.contents(ui, view, &dialog, is_new));
        });
        if matches!(dialog, Dialog::Columns) && modal.should_close() {
            view.act(Action::DismissColumns);
        }
        self.is_replaced = view.dialog.is_some();
        self.open = view.dialog.take().or(Some(dialog).filter(|_| !modal.should_close()));
    }

    fn contents(&mut self, ui: &mut Ui, view: &mut View<'_>, dialog: &Dialog, is_new: bool) {
        match dialog {
            Dialog::OpenModel => view.actions.extend(self.model.ask(ui, view.state, is_new).map(Action::OpenModel)),
            Dialog::OpenCorpus => self.open_corpus(ui, view, is_new),
            Dialog::Export(figures) => self.export.figure(ui, view, figures, is_new),
            Dialog::ExportAll => self.export.all(ui, view, is_new),
            Dialog::OpenResults => self.open_results(ui, view, is_new),
            Dialog::Paste => self.paste(ui, view, is_new),
            Dialog::Columns => columns::show(ui, view, &mut self.columns, is_new),
            Dialog::OpenWorkspace => self.open_workspace(ui, view, is_new),
            Dialog::SaveWorkspace => self.save_workspace(ui, view, is_new),
            Dialog::Help => self.help.show(ui, view),
            Dialog::OfFeature(id, new) => self.of_features.entry(*id).or_insert_with(new).show(ui, view, is_new),
        }
    }

    fn open_corpus(&mut self, ui: &mut Ui, view: &mut View<'_>, is_new: bool) {
        let browse = || FileDialog::new().pick_file();
        ui.heading("Open a corpus");
        ui.label("One sentence a line, TSV, CSV, xlsx, JSON Lines, Parquet, TMX, XLIFF, WMT's XML or SGML, or CoNLL-U; gzipped or not.");
        let first = self.corpus.show(ui, "Corpus file", "test.tsv", is_new, browse);
        ui.label("References, if they are in a file of their own:");
        let second = self.references.show(ui, "Reference file", "optional", false, browse);
        let is_entered = first == Entry::Entered || second == Entry::Entered;
        if let Some(path) = confirmed(ui, "Open", self.corpus.path(), is_entered, |_| {}) {
            let paths: Vec<_> = [path].into_iter().chain(self.references.path()).collect();
            view.act(Action::OpenCorpus(CorpusSource::files(&paths)));
        }
    }

    fn paste(&mut self, ui: &mut Ui, view: &mut View<'_>, is_new: bool) {
        ui.heading("Paste a corpus");
        ui.label("One sentence a line, with its reference after a tab if it has one.");
        ScrollArea::vertical().max_height(280.0).show(ui, |ui| {
            let edit = TextEdit::multiline(&mut self.pasted).lock_focus(true).desired_rows(10);
            let field = ui.add(edit.desired_width(f32::INFINITY)).accessible_name("Pasted text");
            if is_new {
                field.request_focus();
            }
        });
        let text = Some(self.pasted.as_str()).filter(|text| !text.trim().is_empty());
        if let Some(text) = confirmed(ui, "Open", text, false, |_| {}) {
            view.act(Action::OpenCorpus(CorpusSource { pasted: Some(text.into()), ..CorpusSource::default() }));
        }
    }

    fn open_workspace(&mut self, ui: &mut Ui, view: &mut View<'_>, is_new: bool) {
        ui.heading("Open a workspace");
        let browse = || FileDialog::new().add_filter("Workspace", &[EXTENSION]).pick_file();
        let entry = self.workspace.show(ui, "Workspace file", "study.headscope", is_new, browse);
        if let Some(path) = confirmed(ui, "Open", self.workspace.path(), entry != Entry::Unfinished, |_| {}) {
            view.act(Action::OpenWorkspace(path));
        }
    }

    fn save_workspace(&mut self, ui: &mut Ui, view: &mut View<'_>, is_new: bool) {
        ui.heading("Save the workspace");
        ui.label("The masks, settings and results, with where the model and the corpus are. Results always include the text of their corpus.");
        let browse = || FileDialog::new().set_file_name(format!("study.{EXTENSION}")).save_file();
        let entry = self.workspace.show(ui, "Workspace file", "study.headscope", is_new, browse);
        if is_new {
            self.embeds_corpus = view.state.snapshot().embeds_corpus();
        }
        ui.checkbox(&mut self.embeds_corpus, "Include the corpus, so that this one file is enough for a colleague");
        let is_named_so = |path: &PathBuf| path.extension().is_some_and(|found| found == EXTENSION);
        let path = self
            .workspace
            .path()
            .map(|path| if is_named_so(&path) { path } else { path.with_added_extension(EXTENSION) });
        let exists = path.as_ref().is_some_and(|path| path.exists());
        let verb = if exists { "Replace" } else { "Save" };
        if let Some(path) = confirmed(ui, verb, path, entry != Entry::Unfinished && !exists, |_| {}) {
            let snapshot = view.state.snapshot().embedding_corpus(self.embeds_corpus);
            view.act(Action::Export(Export::Workspace(Box::new(snapshot), path)));
        }
    }

    fn open_results(&mut self, ui: &mut Ui, view: &mut View<'_>, is_new: bool) {
        ui.heading("Open a result folder");
        ui.label("The folder that sweep or prune wrote with --out, here or on another machine.");
        let entry = self.results.show(ui, "Result folder", "results", is_new, || FileDialog::new().pick_folder());
        if let Some(path) = confirmed(ui, "Open", self.results.path(), entry != Entry::Unfinished, |_| {}) {
            view.act(Action::OpenResults(path, None));
        }
    }
}

/// A dialog's last row. Closes the dialog and gives `path` back if the user confirms.
pub fn confirmed<T>(
    ui: &mut Ui,
    verb: &str,
    path: Option<T>,
    is_entered: bool,
    more: impl FnOnce(&mut Ui),
) -> Option<T> {
    ui.add_space(4.0);
    let buttons = from_right(ui, |ui| {
        let is_clicked = ui.add_enabled(path.is_some(), primary_button(ui, verb)).clicked();
        more(ui);
        if ui.button("Cancel").clicked() {
            ui.close();
        }
        is_clicked
    });
    path.filter(|_| buttons || is_entered).inspect(|_| ui.close())
}

fn open_dropped(ui: &Ui, view: &mut View<'_>) {
    let paths: Vec<_> = ui.input(|input| input.raw.dropped_files.iter().map(|file| file.path().to_owned()).collect());
    let Paths { model, corpus, results, workspace } = sort_paths(&paths);
    if let Some(workspace) = workspace {
        return view.act(Action::OpenWorkspace(workspace));
    }
    if let Some(results) = results {
        return view.act(Action::OpenResults(results, model.map(|name| view.state.model_named(&name))));
    }
    view.actions.extend(model.map(|name| Action::OpenModel(view.state.model_named(&name))));
    let languages = view.state.setup().map(|setup| setup.languages());
    view.actions.extend(corpus.map(|corpus| Action::OpenCorpus(corpus.sources_first(languages))));
}
