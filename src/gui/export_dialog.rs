//! The dialogs that export one figure, or all.

use std::path::{Path, PathBuf};

use egui::{Label, ScrollArea, Ui};
use rfd::FileDialog;

use super::View;
use super::dialogs::{Dialog, confirmed};
use super::path_field::{Entry, PathField};
use super::widgets::{chart_in_view, choice, faint};
use crate::app::{Action, Export, Exportable};
use crate::plot::{Format, Paper, Width};

const FORMATS: [(Format, &str, &str); 5] = [
    (Format::Pdf, "PDF", "Vector, with selectable text"),
    (Format::Svg, "SVG", "Vector; needs no fonts"),
    (Format::Png, "PNG", "300 dots an inch"),
    (Format::Csv, "CSV", "The numbers behind the figure"),
    (Format::Latex, "LaTeX", "The numbers, as a table"),
];

const WIDTHS: [(Width, &str, &str); 3] = [
    (Width::Natural, "Natural", "As wide as the figure needs"),
    (Width::OneColumn, "One column", "7.7 cm"),
    (Width::TwoColumns, "Two columns", "16 cm"),
];

#[derive(Default)]
pub struct ExportDialog {
    figure: usize,
    paper: Paper,
    file: PathField,
    everything: PathField,
}

impl ExportDialog {
    pub const WIDTH: f32 = 540.0;

    pub fn figure(&mut self, ui: &mut Ui, view: &mut View<'_>, found: &[Exportable], is_new: bool) {
        ui.heading("Export a figure");
        let before = self.figure;
        let in_view = || chart_in_view(ui).and_then(|name| found.iter().position(|found| found.figure.name == name));
        self.figure = if is_new { in_view().unwrap_or(0) } else { before };
        ScrollArea::vertical().max_height(200.0).auto_shrink([false, true]).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            for (index, Exportable { figure, .. }) in found.iter().enumerate() {
                let model = Some(figure.provenance.get("model")).filter(|&model| {
                    model != found[0].figure.provenance.get("model") && !figure.title.ends_with(model)
                });
                let title = model.map_or(figure.title.clone(), |model| format!("{}, in {model}", figure.title));
                ui.radio_value(&mut self.figure, index, title);
            }
        });
        let Some(Exportable { figure, command }) = found.get(self.figure) else {
            ui.label("No figure is finished yet.");
            confirmed(ui, "Save", None::<()>, false, |_| {});
            return;
        };
        ui.separator();
        ui.add_enabled_ui(figure.formats().contains(&Format::Pdf), |ui| self.choose_paper(ui));

        let mut path = self.file.path().unwrap_or_else(|| std::path::absolute("figure").unwrap_or_default());
        let mut format = Format::of(&path, figure).unwrap_or(figure.formats()[0]);
        let offered: Vec<_> = FORMATS.into_iter().filter(|format| figure.formats().contains(&format.0)).collect();
        let is_other_figure = is_new || self.figure != before;
        let is_refilled = ui.horizontal(|ui| choice(ui, &mut format, &offered)).inner || is_other_figure;
        if is_refilled {
            path = if is_other_figure {
                path.with_file_name(format.file_name(&figure.name))
            } else {
                path.with_extension(format.extension())
            };
            self.file.text = path.to_string_lossy().into_owned();
        }
        let browser = FileDialog::new()
            .set_directory(path.parent().unwrap_or(Path::new(".")))
            .set_file_name(format.file_name(&figure.name));
        let entry = self.file.show(ui, "File to write", "figure.pdf", is_refilled, move || browser.save_file());
        if self.file.path().is_some_and(|path| path.exists()) {
            ui.label(faint("This file exists."));
        }
        show_command(ui, command.line(self.paper));
        let more = |ui: &mut Ui| {
            if figure.formats().contains(&Format::Png) && ui.button("Copy to the clipboard").clicked() {
                view.act(Action::Export(Export::Clipboard(figure.clone(), self.paper)));
                ui.close();
            }
            if ui.button("Export all…").clicked() {
                view.dialog = Some(Dialog::ExportAll);
            }
        };
        if let Some(path) = confirmed_save(ui, self.file.path(), entry, more) {
            view.act(Action::Export(Export::File(figure.clone(), self.paper, path)));
        }
    }

    pub fn all(&mut self, ui: &mut Ui, view: &mut View<'_>, is_new: bool) {
        ui.heading("Export all");
        ui.label("Every tab's finished figures and tables, in every format, with an index page.");
        self.choose_paper(ui);
        let entry =
            self.everything.show(ui, "Folder to write", "a new folder", is_new, || FileDialog::new().pick_folder());
        let is_used = self.everything.path().and_then(|path| path.read_dir().ok()?.next()).is_some();
        if is_used {
            ui.label(faint("This folder has files. Only those that Headscope wrote are replaced."));
        }
        let (verb, is_entered) = if is_used { ("Replace", false) } else { ("Save", entry == Entry::Entered) };
        if let Some(folder) = confirmed(ui, verb, self.everything.path(), is_entered, |_| {}) {
            view.act(Action::ExportAll(self.paper, folder));
        }
    }

    fn choose_paper(&mut self, ui: &mut Ui) {
        ui.horizontal(|ui| {
            choice(ui, &mut self.paper.width, &WIDTHS);
            ui.checkbox(&mut self.paper.is_bare, "No title or caption")
                .on_hover_text("The file's metadata still records the model, corpus, mask and decoding");
        });
    }
}

/// The system's dialog asks before it replaces a file, and here only the button may.
pub fn confirmed_save(ui: &mut Ui, path: Option<PathBuf>, entry: Entry, more: impl FnOnce(&mut Ui)) -> Option<PathBuf> {
    let exists = path.as_ref().is_some_and(|path| path.exists());
    let is_entered = entry == Entry::Browsed || (entry == Entry::Entered && !exists);
    confirmed(ui, if exists { "Replace" } else { "Save" }, path, is_entered, more)
}

fn show_command(ui: &mut Ui, line: Result<String, &str>) {
    let line = match line {
        Ok(line) => line,
        Err(obstacle) => {
            ui.label(faint(obstacle));
            return;
        }
    };
    ui.horizontal(|ui| {
        if ui.button("Copy the command").on_hover_text("It makes this result again, without the window").clicked() {
            ui.ctx().copy_text(line.clone());
        }
        ui.add(Label::new(faint(line)).truncate());
    });
}
