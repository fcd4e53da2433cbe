//! Figures and other results on their way to a file or to the clipboard.

mod proof;
mod translations;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};

pub use self::proof::{Proof, ProofKey, Proofs};
use self::translations::Translations;
use super::{Jobs, News, Runner, Snapshot, State, Table, Urgency};
use crate::analysis::command_line::CommandLine;
use crate::common::by_address::ByAddress;
use crate::common::control::Control;
use crate::common::output::{InputFiles, OutputFolder};
use crate::common::wording::counted;
use crate::plot::export::{FontWarning, Page};
use crate::plot::{Figure, Paper, Style, export};

/// A figure that is finished and current, with the command that makes it again.
#[derive(Clone)]
pub struct Exportable {
    pub figure: Arc<Figure>,
    pub command: CommandLine,
}

impl Exportable {
    pub fn all(figures: impl IntoIterator<Item: Into<Arc<Figure>>>, command: &CommandLine) -> Vec<Self> {
        figures.into_iter().map(|figure| Self { figure: figure.into(), command: command.clone() }).collect()
    }
}

/// Writes something, and says what.
type Writer = Box<dyn Fn(&dyn Control) -> Result<String> + Send + Sync>;

pub enum Export {
    File(Arc<Figure>, Paper, PathBuf),
    Folder(Everything),
    Clipboard(Arc<Figure>, Paper),
    Workspace(Box<Snapshot>, PathBuf),
    /// A feature's own. If it writes one `file`, that is refused where it is the open corpus.
    OfFeature {
        file: Option<PathBuf>,
        write: Writer,
    },
}

/// What Export all writes into a folder, with an index page.
pub struct Everything {
    figures: Vec<Arc<Figure>>,
    /// The corpus under the current mask.
    table: Option<Arc<Table>>,
    paper: Paper,
    folder: PathBuf,
    inputs: InputFiles,
}

impl Everything {
    /// Says what it wrote.
    fn write(&self) -> Result<(String, FontWarning)> {
        let translations = self.table.as_ref().map(Translations::so_far);
        let shortfall = translations.as_ref().and_then(Translations::shortfall);
        let stale_file = translations.as_ref().map(Translations::other_file);
        let translations = translations.map(Translations::into_figure);
        let figures = Vec::from_iter(translations.iter().chain(self.figures.iter().map(Arc::as_ref)));
        ensure!(!figures.is_empty(), "no figure is finished yet");

        let output = OutputFolder::open(&self.folder, self.inputs.clone())?;
        let font_warning = export::save_with_index(&figures, self.paper, &output)?;
        stale_file.map_or(Ok(()), |name| output.remove_stale(&name))?;
        output.finish()?;
        let saved = format!("Saved {} and index.html in {}", counted(figures.len(), "result"), self.folder.display());
        Ok((shortfall.map_or(saved.clone(), |shortfall| format!("{shortfall} {saved}")), font_warning))
    }
}

/// Opaque pixels, four bytes each.
pub struct Image {
    pub size: [usize; 2],
    pub rgba: Vec<u8>,
}

impl Image {
    fn of(page: &Page<'_>, pixels_per_point: f32) -> Result<Self> {
        let pixels = page.pixels(pixels_per_point)?;
        Ok(Self { size: [pixels.width() as usize, pixels.height() as usize], rgba: pixels.take() })
    }
}

struct Exported {
    message: String,
    image: Option<Image>,
}

impl Export {
    fn run(&self, control: &dyn Control) -> Result<Exported> {
        control.proceed()?;
        let mut image = None;
        let mut font_warning = None;
        let message = match self {
            Self::File(figure, paper, path) => {
                font_warning = export::save(figure, *paper, path)?;
                format!("Saved {}", path.display())
            }
            Self::Folder(everything) => {
                let (message, warning) = everything.write()?;
                font_warning = warning;
                message
            }
            Self::Clipboard(figure, paper) => {
                let page = Page::new(figure, *paper);
                font_warning = page.font_warning();
                image = Some(Image::of(&page, Style::PRINT_DOTS_PER_POINT)?);
                "Copied the figure".to_owned()
            }
            Self::Workspace(snapshot, path) => {
                snapshot.write(path)?;
                format!("Saved {}", path.display())
            }
            Self::OfFeature { write, .. } => write(control)?,
        };
        let message = font_warning.map_or(message.clone(), |warning| format!("{warning} {message}"));
        Ok(Exported { message, image })
    }
}

#[derive(Default)]
pub(super) struct ExportJob(Runner<ByAddress<Export>, Exported>);

impl ExportJob {
    pub fn follow(&mut self, state: &mut State, jobs: &Jobs) {
        state.proofs.follow(jobs);
        let first = state.exports.front().map(ByAddress::of);
        for news in
            self.0.follow(jobs, Urgency::Files, first, |export, reporter| export.run(&reporter.sharing_device()))
        {
            state.exports.pop_front();
            if let News::Done(Exported { message, image }) = news {
                state.copied = image.or(state.copied.take());
                state.inform(message);
            }
        }
    }
}

impl State {
    pub fn is_exporting(&self) -> bool {
        !self.exports.is_empty()
    }

    /// Those of the open tab, the likeliest to be wanted first.
    pub fn exportable(&self) -> Vec<Exportable> {
        let grid = self.grid().filter(|grid| grid.is_finished).map(|grid| grid.figure);
        let grid = Exportable::all(grid, &self.colouring().command(self).with_grid(self.grid_options));
        let owner = self.features.iter().find(|feature| feature.tab() == Some(self.tab));
        without_repeats(owner.map(|feature| feature.exportable(self, grid)).unwrap_or_default())
    }

    pub fn queue_export(&mut self, export: Export) {
        if let Export::File(.., path) | Export::OfFeature { file: Some(path), .. } = &export
            && let Err(error) = self.input_files().ensure_spared_by(path)
        {
            return self.report(error.to_string());
        }
        self.exports.push_back(Arc::new(export));
    }

    pub(super) fn export_all(&mut self, paper: Paper, folder: PathBuf) {
        let open_tab = self.tab;
        let mut found = Vec::new();
        // A tab's results count as current only while it is the open one.
        for tab in self.tabs() {
            self.tab = tab;
            found.extend(self.exportable());
        }
        self.tab = open_tab;
        let figures = without_repeats(found).into_iter().map(|found| found.figure).collect();
        let table = self.table().cloned();
        self.queue_export(Export::Folder(Everything { figures, table, paper, folder, inputs: self.input_files() }));
    }

    /// The files of the open corpus, of the means, and of the features' own rows.
    fn input_files(&self) -> InputFiles {
        let of_features = self.features.iter().filter_map(|feature| feature.own_source());
        let corpora = self.corpus_source().into_iter().chain(&self.mean_corpus).chain(of_features);
        let files = corpora.flat_map(|source| source.file.iter().chain(&source.references));
        InputFiles::new(files.cloned())
    }
}

fn without_repeats(mut found: Vec<Exportable>) -> Vec<Exportable> {
    let mut seen = HashSet::new();
    found.retain(|Exportable { figure, command }| {
        seen.insert((figure.name.clone(), figure.provenance.fields(), command.model.clone()))
    });
    found
}
