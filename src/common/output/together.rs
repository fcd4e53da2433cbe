//! Files that only make sense together, such as a model's. They are drafted in a hidden subfolder, and take the place
//! of the old ones once all are whole.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::{OutputFolder, manifest, place_in_earlier};

/// Dropping it leaves the folder as it was.
pub struct Draft<'a> {
    folder: &'a OutputFolder,
    names: &'a [&'a str],
    /// Whether the old files move to `earlier/`, for want of proof that they are unchanged.
    keeps_old: bool,
    drafted: TempDir,
}

struct Move {
    from: PathBuf,
    to: PathBuf,
}

impl OutputFolder {
    /// `names` are all that such a set may have. The last is the one without which it does not open.
    /// `looks_ours` says that the files now there bear our marks, which counts only if none is recorded.
    pub fn draft<'a>(&'a self, names: &'a [&'a str], looks_ours: bool) -> Result<Draft<'a>> {
        let keeps_old = looks_ours && names.iter().all(|name| self.manifest().hashes_of(name).is_empty());
        if !keeps_old {
            self.reserve(names)?;
        }
        Ok(Draft { folder: self, names, keeps_old, drafted: self.hidden_subfolder()? })
    }

    fn hidden_subfolder(&self) -> Result<TempDir> {
        let made = tempfile::Builder::new().prefix(".headscope-").tempdir_in(&self.path);
        made.with_context(|| format!("cannot write in {}", self.path.display()))
    }
}

impl Draft<'_> {
    /// Where to write the new files.
    pub fn path(&self) -> &Path {
        self.drafted.path()
    }

    pub fn commit(self) -> Result<()> {
        let folder = &self.folder.path;
        let discarded = self.folder.hidden_subfolder()?;
        let mut old_place = discarded.path().to_owned();
        if self.keeps_old {
            old_place = place_in_earlier(folder, "export", "")?;
            std::fs::create_dir(&old_place)?;
        } else {
            self.folder.reserve(self.names)?;
        }
        // The last name leaves first and arrives last, so that a mix of old and new never opens.
        let mut moves = Vec::new();
        for name in self.names.iter().rev().filter(|name| folder.join(name).exists()) {
            moves.push(Move { from: folder.join(name), to: old_place.join(name) });
        }
        for name in self.names.iter().filter(|name| self.path().join(name).exists()) {
            let from = self.path().join(name);
            self.folder.manifest().record(name, &manifest::hash_of_file(&from)?)?;
            moves.push(Move { from, to: folder.join(name) });
        }
        move_all_or_none(&moves).inspect_err(|_| {
            // It stays if an old file could not be moved back.
            let _ = std::fs::remove_dir(discarded.keep());
        })
    }
}

fn move_all_or_none(moves: &[Move]) -> Result<()> {
    for (done, next) in moves.iter().enumerate() {
        if let Err(error) = std::fs::rename(&next.from, &next.to) {
            moves[..done].iter().rev().try_for_each(|undone| std::fs::rename(&undone.to, &undone.from))?;
            return Err(error).with_context(|| format!("cannot move {}", next.from.display()));
        }
    }
    Ok(())
}
