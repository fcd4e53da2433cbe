//! The dialogs that export one figure, or all.

mod preview;
mod wording;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use egui::{ComboBox, Label, Rect, Ui, UiBuilder, vec2};
use rfd::FileDialog;

use self::preview::Preview;
use self::wording::Texts;
use super::View;
use super::dialogs::{Dialog, confirmed};
use super::path_field::{Entry, PathField};
use super::theme::Palette;
use super::widgets::{centred_note, chart_in_view, choice, faint};
use crate::analysis::command_line::CommandLine;
use crate::analysis::figures::{Grid, GridOptions};
use crate::app::{Action, Export, Exportable, State};
use crate::common::by_address::ByAddress;
use crate::common::wording::out_of;
use crate::plot::{Figure, Format, Paper, Width, Wording};

const FORMATS: [(Format, &str, &str); 5] = [
    (Format::Pdf, "PDF", "Sharp at any size, with text that can be selected. The best for a paper"),
    (Format::Svg, "SVG", "Sharp at any size, and needs no fonts. For the web, or a drawing program"),
    (Format::Png, "PNG", "An image of 300 dots an inch, for slides"),
    (Format::Csv, "CSV", "The numbers behind the figure"),
    (Format::Latex, "LaTeX", "The numbers, as a table"),
];

const WIDTHS: [(Width, &str, &str); 3] = [
    (Width::Natural, "Natural", "As wide as the figure needs"),
    (Width::OneColumn, "One column", "7.7 cm: one column of a paper in the ACL's style"),
    (Width::TwoColumns, "Two columns", "16 cm: the whole width of such a paper"),
];

const CONTROLS_WIDTH: f32 = 316.0;
/// Of the four at the bottom right.
const BUTTONS_WIDTH: f32 = 400.0;
const GAP: f32 = 16.0;
/// What the window's height must leave for the dialog's frame, and for the two rows under the preview.
const HEIGHT_AROUND_PREVIEW: f32 = 132.0;
const TALLEST_PREVIEW: f32 = 720.0;

#[derive(Default)]
pub struct ExportDialog {
    figure: usize,
    paper: Paper,
    /// By the figure's name.
    wordings: HashMap<String, Wording>,
    preview: Preview,
    /// The form of the grids was switched in the frame before.
    are_grids_outdated: bool,
    file: PathField,
    everything: PathField,
}

impl ExportDialog {
    /// The controls, and a page of two columns at its true size.
    pub const WIDTH: f32 = 1000.0;

    /// The figures stay as they were when the dialog opened, until they are asked for in another form.
    pub fn renew(&mut self, found: &mut [Exportable], state: &State) {
        if !std::mem::take(&mut self.are_grids_outdated) {
            return;
        }
        for new in state.exportable().into_iter().filter(|new| new.figure.picture::<Grid>().is_some()) {
            // Two models' figures may have one name and title.
            let is_same = |old: &Figure| old.name == new.figure.name && old.title == new.figure.title;
            let is_of_same_model = |old: &CommandLine| old.model == new.command.model;
            if let Some(old) = found.iter_mut().find(|old| is_same(&old.figure) && is_of_same_model(&old.command)) {
                *old = new;
            }
        }
    }

    pub fn figure(&mut self, ui: &mut Ui, view: &mut View<'_>, found: &[Exportable], is_new: bool) {
        if found.is_empty() {
            ui.heading("Export a figure");
            ui.label("No figure is finished yet.");
            confirmed(ui, "Save", None::<()>, false, |_| {});
            return;
        }
        let before = self.figure;
        if is_new {
            let in_view = chart_in_view(ui).and_then(|name| found.iter().position(|found| found.figure.name == name));
            self.figure = in_view.unwrap_or(0);
        }
        let height = (ui.ctx().content_rect().height() - HEIGHT_AROUND_PREVIEW).clamp(260.0, TALLEST_PREVIEW);
        let (_, body) = ui.allocate_space(vec2(ui.available_width(), height));
        let part = |ui: &mut Ui, name: &str, rect: Rect| ui.new_child(UiBuilder::new().id_salt(name).max_rect(rect));
        let mut controls = part(ui, "controls", body.with_max_x(body.left() + CONTROLS_WIDTH));
        let mut beside = part(ui, "preview", body.with_min_x(body.left() + CONTROLS_WIDTH + GAP));

        controls.heading("Export a figure");
        self.choose_figure(&mut controls, found);
        let Exportable { figure, command } = &found[self.figure];
        let is_edited = if figure.formats().contains(&Format::Pdf) {
            self.choose_paper(&mut controls, view, figure.picture::<Grid>().is_some());
            let wording = self.wordings.entry(figure.name.clone()).or_default();
            let labels = self.preview.show(&mut beside, view, ByAddress::of(figure), self.paper, wording.clone());
            let texts = Texts::new(figure, self.paper.is_bare, &labels);
            texts.show(&mut controls, wording);
            texts.are_edited(wording)
        } else {
            controls.label(faint(&figure.note));
            beside.painter().rect_filled(beside.max_rect(), 6.0, Palette::of(ui).control);
            centred_note(&mut beside, "This is a table of numbers, so it has no page to preview");
            false
        };

        let entry = self.choose_file(ui, figure, is_new || self.figure != before);
        let reworded = || self.wordings.get(&figure.name).map_or(figure.clone(), |wording| wording.applied_to(figure));
        ui.horizontal(|ui| {
            let size = vec2(ui.available_width() - BUTTONS_WIDTH, 26.0);
            ui.allocate_ui(size, |ui| show_command(ui, command, self.paper, is_edited));
            let more = |ui: &mut Ui| {
                if figure.formats().contains(&Format::Png) {
                    let copy = ui.button("Copy the image").on_hover_text("To the clipboard, for a slide or a message");
                    if copy.clicked() {
                        view.act(Action::Export(Export::Clipboard(reworded(), self.paper)));
                        ui.close();
                    }
                }
                if ui.button("Export all…").on_hover_text("Every tab's figures and tables, into a folder").clicked() {
                    view.dialog = Some(Dialog::ExportAll);
                }
            };
            if let Some(path) = confirmed_save(ui, self.file.path(), entry, more) {
                view.act(Action::Export(Export::File(reworded(), self.paper, path)));
            }
        });
    }

    fn choose_figure(&mut self, ui: &mut Ui, found: &[Exportable]) {
        let title = |figure: &Figure| {
            let model = figure.provenance.get("model");
            let needs_model = model != found[0].figure.provenance.get("model") && !figure.title.ends_with(model);
            if needs_model { format!("{}, in {model}", figure.title) } else { figure.title.clone() }
        };
        let chosen = title(&found[self.figure].figure);
        let menu = ComboBox::from_id_salt("figure").selected_text(chosen).width(ui.available_width()).truncate();
        let shown = menu.height(320.0).show_ui(ui, |ui| {
            for (index, Exportable { figure, .. }) in found.iter().enumerate() {
                ui.selectable_value(&mut self.figure, index, title(figure));
            }
        });
        shown.response.accessible_name("Figure to export").on_hover_text("Any finished figure or table of this tab");
    }

    fn choose_file(&mut self, ui: &mut Ui, figure: &Figure, is_other_figure: bool) -> Entry {
        let mut path = self.file.path().unwrap_or_else(|| std::path::absolute("figure").unwrap_or_default());
        let mut format = Format::of(&path, figure).unwrap_or(figure.formats()[0]);
        let offered: Vec<_> = FORMATS.into_iter().filter(|format| figure.formats().contains(&format.0)).collect();
        let row = ui.horizontal(|ui| {
            let is_refilled = choice(ui, &mut format, &offered) || is_other_figure;
            if is_other_figure {
                path.set_file_name(format.file_name(&figure.name));
            } else if is_refilled {
                path.set_extension(format.extension());
            }
            if is_refilled {
                self.file.text = path.to_string_lossy().into_owned();
            }
            let browser = FileDialog::new()
                .set_directory(path.parent().unwrap_or(Path::new(".")))
                .set_file_name(format.file_name(&figure.name));
            self.file.show(ui, "File to write", "figure.pdf", is_refilled, move || browser.save_file())
        });
        row.inner
    }

    pub fn all(&mut self, ui: &mut Ui, view: &mut View<'_>, is_new: bool) {
        ui.heading("Export all");
        ui.label(
            "Every tab's finished figures and tables, in every format and in their original words, and the corpus \
             translated with and without the mask. An index page shows them all.",
        );
        if let Some(table) = view.state.table().filter(|table| !table.is_whole()) {
            let done = out_of(table.done(), table.corpus.pairs.len());
            let warning = format!("Only {done} rows are translated so far, so their table will be marked unfinished.");
            ui.colored_label(Palette::of(ui).warning, warning);
        }
        self.choose_paper(ui, view, true);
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

    fn choose_paper(&mut self, ui: &mut Ui, view: &mut View<'_>, has_grids: bool) {
        ui.horizontal(|ui| choice(ui, &mut self.paper.width, &WIDTHS));
        // Switches for the form of the page. Any that is a field of `Paper` reaches the preview and the files by itself.
        ui.horizontal_wrapped(|ui| {
            ui.checkbox(&mut self.paper.is_bare, "No title or caption")
                .on_hover_text("The file's metadata still records the model, corpus, mask and decoding");
            let mut is_wide = view.state.grid_options.is_wide;
            let explanation = "The layers run from left to right, which makes a low figure for a paper";
            if has_grids && ui.checkbox(&mut is_wide, "Wide grid").on_hover_text(explanation).changed() {
                view.act(Action::SetGridOptions(GridOptions { is_wide, ..view.state.grid_options }));
                self.are_grids_outdated = true;
            }
        });
    }
}

/// The system's dialog asks before it replaces a file, and here only the button may.
pub fn confirmed_save(ui: &mut Ui, path: Option<PathBuf>, entry: Entry, more: impl FnOnce(&mut Ui)) -> Option<PathBuf> {
    let exists = path.as_ref().is_some_and(|path| path.exists());
    let is_entered = entry == Entry::Browsed || (entry == Entry::Entered && !exists);
    confirmed(ui, if exists { "Replace" } else { "Save" }, path, is_entered, more)
}

/// Beside the button stands the command or, if it would not give this very figure, how it differs.
fn show_command(ui: &mut Ui, command: &CommandLine, paper: Paper, is_edited: bool) {
    let line = match command.line(paper) {
        Ok(line) => line,
        Err(obstacle) => {
            ui.add(Label::new(faint(obstacle)).truncate());
            return;
        }
    };
    let differences = is_edited.then_some("It gives the original wording.").into_iter().chain(command.shortfall);
    let differences = Vec::from_iter(differences).join(" ");
    let hint = format!("It makes this result again, without the window. {differences}");
    if ui.button("Copy the command").on_hover_text(hint).clicked() {
        ui.ctx().copy_text(line.clone());
    }
    let text = if differences.is_empty() { faint(line) } else { faint(differences).color(Palette::of(ui).ink) };
    ui.add(Label::new(text).truncate());
}
