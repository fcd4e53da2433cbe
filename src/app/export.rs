//! Figures and models on their way to a file or to the clipboard.

use std::path::PathBuf;
use std::sync::Arc;

use super::rows::Table;
use super::worker::Job;
use super::{Event, Snapshot, State, Studied};
use crate::common::files::write_lines;
use crate::common::output::{InputFiles, OutputFolder};
use crate::common::wording::{counted, grouped};
use crate::features::importance::pruned_model as pruned;
use crate::features::linguistics::texts_to_annotate;
use crate::plot::export::{self, Page};
use crate::plot::{Figure, Paper};

pub enum Export {
    File(Arc<Figure>, Paper, PathBuf),
    /// With an index page.
    Folder {
        figures: Vec<Arc<Figure>>,
        paper: Paper,
        folder: PathBuf,
        inputs: InputFiles,
    },
    Clipboard(Arc<Figure>, Paper),
    Workspace(Box<Snapshot>, PathBuf),
    /// The references and outputs of these, for another annotator.
    Texts(Option<Arc<Studied>>, Option<Arc<Table>>, PathBuf),
    /// The table gives the model, the mask, and the corpus to time it on.
    Model {
        table: Arc<Table>,
        removes: bool,
        folder: PathBuf,
    },
}

impl Export {
    fn font_warning(&self) -> Option<String> {
        match self {
            Self::File(figure, paper, _) | Self::Clipboard(figure, paper) => figure.font_warning(*paper),
            Self::Folder { figures, paper, .. } => figures.iter().find_map(|figure| figure.font_warning(*paper)),
            _ => None,
        }
    }
}

/// Opaque pixels, four bytes each.
pub struct Image {
    pub size: [usize; 2],
    pub rgba: Vec<u8>,
}

impl State {
    pub(super) fn queue_export(&mut self, export: Export) {
        if let Export::File(.., path) | Export::Texts(.., path) = &export
            && let Err(error) = self.input_files().ensure_spared_by(path)
        {
            return self.report(error.to_string());
        }
        self.exports.push_back(Arc::new(export));
    }

    /// The files of the open corpus.
    pub(super) fn input_files(&self) -> InputFiles {
        let source = self.corpus.as_ref().and_then(|open| open.source.as_ref());
        InputFiles::new(source.into_iter().flat_map(|source| source.file.iter().chain(&source.references)).cloned())
    }
}

pub(super) fn export_job(export: Arc<Export>) -> Job {
    Box::new(move |reporter| {
        let (message, image) = match &*export {
            Export::Folder { figures, paper, folder, inputs } => {
                anyhow::ensure!(!figures.is_empty(), "no figure is finished yet");
                let output = OutputFolder::open(folder, inputs.clone())?;
                export::save_with_index(&Vec::from_iter(figures.iter().map(|figure| &**figure)), *paper, &output)?;
                output.finish()?;
                (format!("Saved {} and index.html in {}", counted(figures.len(), "result"), folder.display()), None)
            }
            Export::File(figure, paper, path) => {
                (export::save(figure, *paper, path).map(|()| format!("Saved {}", path.display()))?, None)
            }
            Export::Model { table, removes, folder } => {
                let report = pruned::export(&table.setup, &table.corpus, &table.mask, *removes, folder, reporter)?;
                let (saved, speed) = (grouped(report.parameters_saved), report.speed_up);
                let change = match removes {
                    true => format!("{saved} parameters fewer, measured at {speed:.2} times the speed"),
                    false => format!("the weights of {} are zero", counted(table.mask.len(), "head")),
                };
                (format!("Saved {}: {change}", folder.display()), None)
            }
            Export::Workspace(snapshot, path) => {
                (snapshot.write(path).map(|()| format!("Saved {}", path.display()))?, None)
            }
            Export::Texts(studied, table, path) => {
                let mut texts = studied.as_ref().map(|studied| texts_to_annotate(&studied.results)).unwrap_or_default();
                texts.extend(
                    table
                        .iter()
                        .flat_map(|table| table.with_references())
                        .flat_map(|row| row.1)
                        .filter(|text| !text.is_empty()),
                );
                let message = format!("Saved {} in {}", counted(texts.len(), "text"), path.display());
                (write_lines(path, texts).map(|()| message)?, None)
            }
            Export::Clipboard(figure, paper) => {
                let pixels = Page::new(figure, *paper).pixels()?;
                let size = [pixels.width() as usize, pixels.height() as usize];
                ("Copied the figure".to_owned(), Some(Image { size, rgba: pixels.take() }))
            }
        };
        let message = export.font_warning().map_or(message.clone(), |warning| format!("{warning} {message}"));
        reporter.send(Event::Exported(message, image));
        Ok(())
    })
}
