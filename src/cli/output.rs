//! What the commands do with `--out`: reserve names, and deliver figures.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use rayon::prelude::*;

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

/// Writes every figure into the folder or, without one, prints the first one's table.
pub fn deliver(figures: &[Figure], paper: Paper, folder: Option<&OutputFolder>) -> Result<()> {
    let Some(folder) = folder else {
        return figures.first().map_or(Ok(()), |first| first.sheet().write_csv(&mut std::io::stdout()));
    };
    let warnings = figures.par_iter().map(|figure| export::save_all(figure, paper, folder)).collect::<Result<_>>()?;
    warn_of_missing_fonts(warnings);
    Ok(())
}

/// As [`deliver`], and removes what an earlier run wrote under a command's `own` names, which would pass as this run's.
pub fn replace(
    own: impl IntoIterator<Item: AsRef<str>>,
    figures: &[Figure],
    paper: Paper,
    folder: Option<&OutputFolder>,
) -> Result<()> {
    deliver(figures, paper, folder)?;
    let Some(folder) = folder else { return Ok(()) };
    let stale = own.into_iter().filter(|name| figures.iter().all(|figure| figure.name != name.as_ref()));
    file_names(stale, &Format::ALL).iter().try_for_each(|name| folder.remove_stale(name))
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
