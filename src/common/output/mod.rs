//! The folder that a run writes into, which may also hold the user's own files.
//!
//! A file is replaced or removed only if the folder's `manifest` shows that we wrote exactly these bytes. One that
//! merely bears the `marks` of our work is moved into `earlier/`. Any other is the user's: a run that knows its names
//! in advance is refused before it starts, and one that learns them late writes beside that file and fails at its end.

mod inputs;
mod manifest;
mod marks;
mod together;

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};

use crate::common::files::write_whole;
pub use inputs::InputFiles;
use manifest::{Hashing, Manifest};

#[derive(Clone)]
pub struct OutputFolder {
    path: PathBuf,
    inputs: InputFiles,
    /// What went under another name, here or in a subfolder, and why.
    diverted: Arc<Mutex<Vec<String>>>,
}

/// What lies under a name.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Occupant {
    Nothing,
    /// Recorded, and unchanged since.
    Ours,
    /// Made by Headscope but never recorded, so it may have been edited.
    LooksOurs,
    /// The user's, with the reason to think so.
    Theirs(&'static str),
}

impl OutputFolder {
    /// Makes the folder, and fails unless a file can be written there.
    pub fn open(path: &Path, inputs: InputFiles) -> Result<Self> {
        ensure_writable(path)?;
        Ok(Self { path: path.to_owned(), inputs, diverted: Arc::default() })
    }

    pub fn subfolder(&self, name: &str) -> Result<Self> {
        Ok(Self { diverted: self.diverted.clone(), ..Self::open(&self.path.join(name), self.inputs.clone())? })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Fails if a file of the user's has one of these names. Call it before the work.
    pub fn reserve(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<()> {
        for name in names {
            if let Occupant::Theirs(reason) = self.occupant(name.as_ref()) {
                let file = self.path.join(name.as_ref());
                bail!("{} would be replaced, but {reason}: move it, or choose another folder", file.display());
            }
        }
        Ok(())
    }

    /// Writes and records a file. If the name is the user's, it takes another, and [`Self::finish`] says so.
    pub fn write(&self, wanted: &str, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let mut name = wanted.to_owned();
        match self.occupant(wanted) {
            Occupant::Nothing | Occupant::Ours => {}
            Occupant::LooksOurs => self.set_aside(wanted)?,
            Occupant::Theirs(reason) => {
                name = self.name_beside(wanted);
                let message =
                    format!("{} is kept, since {reason}; this run's is {name}", self.path.join(wanted).display());
                self.diverted.lock().unwrap_or_else(PoisonError::into_inner).push(message);
            }
        }
        // Recorded before it appears, so that a killed run leaves no file that passes for the user's.
        write_whole(&self.path.join(&name), |out| {
            let mut hashing = Hashing::new(out);
            write(&mut hashing)?;
            self.manifest().record(&name, &hashing.hash())
        })
    }

    /// Takes away what an earlier run wrote under this name, which would pass for this run's.
    pub fn remove_stale(&self, name: &str) -> Result<()> {
        let file = self.path.join(name);
        match self.occupant(name) {
            Occupant::Nothing | Occupant::Theirs(_) => Ok(()),
            Occupant::LooksOurs => self.set_aside(name),
            Occupant::Ours => {
                unless_gone(std::fs::remove_file(&file)).with_context(|| format!("cannot remove {}", file.display()))
            }
        }
    }

    /// Fails if a file had to take another name, so that no script reads the user's file as this run's.
    pub fn finish(&self) -> Result<()> {
        let mut diverted = self.diverted.lock().unwrap_or_else(PoisonError::into_inner);
        diverted.sort();
        ensure!(diverted.is_empty(), "everything is written, but under other names:\n{}", diverted.join("\n"));
        Ok(())
    }

    fn manifest(&self) -> Manifest {
        Manifest::of(&self.path)
    }

    fn occupant(&self, name: &str) -> Occupant {
        let file = self.path.join(name);
        let Ok(about) = file.symlink_metadata() else { return Occupant::Nothing };
        if self.inputs.contains(&file) {
            return Occupant::Theirs("this run reads it");
        }
        if !about.is_file() {
            return Occupant::Theirs("it is a folder or a link");
        }
        let recorded = self.manifest().hashes_of(name);
        match manifest::hash_of_file(&file) {
            Ok(hash) if recorded.contains(&hash) => Occupant::Ours,
            Err(error) if error.kind() == ErrorKind::NotFound => Occupant::Nothing,
            Err(_) => Occupant::Theirs("it cannot be read"),
            Ok(_) if !recorded.is_empty() => Occupant::Theirs("it was changed after Headscope wrote it"),
            Ok(_) if marks::are_on(&file) => Occupant::LooksOurs,
            Ok(_) => Occupant::Theirs("Headscope did not write it"),
        }
    }

    fn name_beside(&self, name: &str) -> String {
        let (stem, ending) = split_ending(name);
        let is_free = |name: &String| matches!(self.occupant(name), Occupant::Nothing | Occupant::Ours);
        (1..).map(|number| format!("{stem}-new-{number}{ending}")).find(is_free).unwrap_or_default()
    }

    fn set_aside(&self, name: &str) -> Result<()> {
        let (stem, ending) = split_ending(name);
        move_to_earlier(&self.path, stem, ending)
    }
}

/// Makes the folder, and tries a file in it.
pub fn ensure_writable(folder: &Path) -> Result<()> {
    let trial = std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder)?.write_all(b"\n"));
    trial.with_context(|| format!("cannot write in {}", folder.display()))
}

/// Moves the file `<stem><ending>` of `folder` into its subfolder `earlier`, under a number.
pub fn move_to_earlier(folder: &Path, stem: &str, ending: &str) -> Result<()> {
    let file = folder.join(format!("{stem}{ending}"));
    let moved = place_in_earlier(folder, stem, ending).and_then(|place| std::fs::rename(&file, place));
    unless_gone(moved).with_context(|| format!("cannot move {}", file.display()))
}

fn place_in_earlier(folder: &Path, stem: &str, ending: &str) -> std::io::Result<PathBuf> {
    let earlier = folder.join("earlier");
    std::fs::create_dir_all(&earlier)?;
    let mut numbered = (1..).map(|number| earlier.join(format!("{stem}-{number}{ending}")));
    Ok(numbered.find(|path| !path.exists()).unwrap_or_default())
}

/// The ending includes its dot.
fn split_ending(name: &str) -> (&str, &str) {
    name.split_at(name.rfind('.').unwrap_or(name.len()))
}

/// Another shard may have moved or removed the file just now.
fn unless_gone(outcome: std::io::Result<()>) -> std::io::Result<()> {
    outcome.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
