//! The files that a run reads, which it must never write over, however their paths are spelt.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::ensure_writable;
use crate::common::files::folder_of;

/// Files, and the folders of models and annotators.
#[derive(Clone, Default)]
pub struct InputFiles(Vec<PathBuf>);

impl InputFiles {
    pub fn new(paths: impl IntoIterator<Item = PathBuf>) -> Self {
        // Standard input may come from a file.
        let named = paths.into_iter().map(|path| if path == Path::new("-") { "/dev/stdin".into() } else { path });
        Self(named.filter_map(|path| path.canonicalize().ok()).collect())
    }

    pub(super) fn contains(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| self.0.contains(&path))
    }

    /// For a file that the user has named, which may replace anything but an input.
    pub fn ensure_spared_by(&self, output: &Path) -> Result<()> {
        let is_in_input_folder = output.exists() && self.contains(folder_of(output));
        ensure!(
            !self.contains(output) && !is_in_input_folder,
            "{} is one of the inputs: choose another name",
            output.display()
        );
        Ok(())
    }

    /// As [`Self::ensure_spared_by`], and fails now if writing would fail after the work.
    pub fn ensure_can_write(&self, output: &Path) -> Result<()> {
        ensure!(!output.is_dir(), "{} is a folder: name a file", output.display());
        self.ensure_spared_by(output)?;
        ensure_writable(folder_of(output))
    }
}
