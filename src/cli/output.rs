//! Where a command's figures go: into `--out`, to a caller that keeps them, or else as one table to the terminal.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::console::{Console, Printed, Product};
use crate::common::output::OutputFolder;
use crate::plot::export::{FontWarning, file_names};
use crate::plot::{Figure, Format, Paper, export};

/// Fails if the user has a file that one of these tables or figures would replace. Call it before the work.
pub fn reserve(
    folder: Option<&OutputFolder>,
    tables: impl IntoIterator<Item: AsRef<str>>,
    figures: impl IntoIterator<Item: AsRef<str>>,
) -> Result<()> {
    let Some(folder) = folder else { return Ok(()) };
    folder.reserve([file_names(tables, &Format::OF_TABLE), file_names(figures, &Format::ALL)].concat())
}

/// [`Inputs::output`](super::inputs::Inputs::output) gives a command's.
pub struct Output {
    pub(super) console: Console,
    pub(super) paper: Paper,
    pub folder: Option<OutputFolder>,
    /// The subfolders that lead here, each with a slash after it.
    pub(super) prefix: String,
}

impl Output {
    pub fn within(&self, subfolder: &str) -> Result<Self> {
        let folder = self.folder.as_ref().map(|folder| folder.subfolder(subfolder)).transpose()?;
        Ok(Self {
            console: self.console.clone(),
            paper: self.paper,
            folder,
            prefix: format!("{}{subfolder}/", self.prefix),
        })
    }

    /// Whether more than the first table is wanted.
    pub fn takes_everything(&self) -> bool {
        self.folder.is_some() || self.console.keeps_products()
    }

    /// Refuses a flag that is given, but whose only result would go nowhere.
    pub fn ensure_room_for(&self, flag: &str, is_given: bool) -> Result<()> {
        ensure!(!is_given || self.takes_everything(), "{flag} only adds to what is written, so it needs --out");
        Ok(())
    }

    /// Hands over every figure or, where they are not wanted, prints the first one's table.
    pub fn deliver(&self, figures: impl IntoIterator<Item: Into<Arc<Figure>>>) -> Result<()> {
        let figures = Vec::from_iter(figures.into_iter().map(Into::into));
        if !self.takes_everything() {
            return figures.first().map_or(Ok(()), |first| self.print_table(first));
        }
        figures.iter().for_each(|figure| self.keep(figure));
        let Some(folder) = &self.folder else { return Ok(()) };
        let save = |figure: &Arc<Figure>| export::save_all(figure, self.paper, folder);
        warn_of_missing_fonts(figures.par_iter().map(save).collect::<Result<_>>()?);
        Ok(())
    }

    /// As [`Self::deliver`], and removes what an earlier run wrote under a command's `own` names, which would pass as this run's.
    pub fn replace(
        &self,
        own: impl IntoIterator<Item: AsRef<str>>,
        figures: impl IntoIterator<Item: Into<Arc<Figure>>>,
    ) -> Result<()> {
        let figures: Vec<Arc<Figure>> = figures.into_iter().map(Into::into).collect();
        self.deliver(figures.clone())?;
        let Some(folder) = &self.folder else { return Ok(()) };
        let stale = own.into_iter().filter(|name| figures.iter().all(|figure| figure.name != name.as_ref()));
        file_names(stale, &Format::ALL).iter().try_for_each(|name| folder.remove_stale(name))
    }

    /// Writes no file.
    pub fn keep(&self, figure: &Arc<Figure>) {
        self.console.keep(Product::Figure { name: format!("{}{}", self.prefix, figure.name), figure: figure.clone() });
    }

    pub fn print_table(&self, figure: &Figure) -> Result<()> {
        let mut csv = Vec::new();
        figure.sheet().write_csv(&mut csv)?;
        self.console.print(Printed::Text(String::from_utf8(csv)?))
    }

    pub fn deliver_summary(&self, file_name: &str, summary: &serde_json::Value) -> Result<()> {
        let json = format!("{summary:#}");
        if let Some(folder) = &self.folder {
            folder.write(file_name, |out| Ok(writeln!(out, "{json}")?))?;
        }
        self.console.keep(Product::Summary { name: format!("{}{file_name}", self.prefix), json });
        Ok(())
    }

    /// `write` puts the file that the window opens into a folder.
    pub fn deliver_results(&self, write: impl Fn(&Path) -> Result<()> + Send + Sync + 'static) -> Result<()> {
        if let Some(folder) = &self.folder {
            write(folder.path())?;
        }
        self.console.keep(Product::Results(Box::new(write)));
        Ok(())
    }
}

/// The figures in `folder` whose names begin with one of `prefixes`. A user's own copy lacks some of the formats.
pub fn earlier_files(folder: Option<&OutputFolder>, prefixes: &[String]) -> BTreeSet<String> {
    let entries = folder.and_then(|folder| folder.path().read_dir().ok()).into_iter().flatten().flatten();
    let is_whole = |path: &PathBuf| Format::ALL.iter().all(|format| path.with_extension(format.extension()).exists());
    let names = entries
        .map(|entry| entry.path())
        .filter(is_whole)
        .filter_map(|path| Some(path.file_stem()?.to_str()?.to_owned()));
    names.filter(|name| prefixes.iter().any(|prefix| name.starts_with(prefix))).collect()
}

/// Says each thing once, however many rows have it.
fn warn_of_missing_fonts(warnings: Vec<FontWarning>) {
    static SAID: std::sync::Mutex<Vec<String>> = std::sync::Mutex::new(Vec::new());
    for warning in warnings.into_iter().flatten() {
        if let Ok(mut said) = SAID.lock()
            && !said.contains(&warning)
        {
            say!("warning: {warning}");
            said.push(warning);
        }
    }
}
