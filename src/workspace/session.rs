//! What outlasts a window: a copy of its workspace that survives a crash, and the recent models.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};

use super::Event;
use super::saved::{EXTENSION, Snapshot};
use super::worker::Job;
use crate::checkpoint::Library;
use crate::control::Control;
use crate::files::write_json;

/// The copy is written once nothing has changed for this long.
const QUIET: Duration = Duration::from_millis(700);
const MOST_RECENT: usize = 6;

/// A window holds the lock on its own file, so a copy whose lock is free was left by a crash.
pub struct Session {
    folder: PathBuf,
    copy: PathBuf,
    /// `None` once it has ended.
    lock: Mutex<Option<File>>,
}

/// The models that the menu offers besides the bundled ones.
#[derive(Default)]
pub struct Shelf {
    pub recent: Vec<String>,
    pub cached: Vec<String>,
}

impl Session {
    pub fn folder() -> Option<PathBuf> {
        std::env::var_os("HEADSCOPE_HOME")
            .filter(|folder| !folder.is_empty())
            .map(PathBuf::from)
            .or_else(|| Some(dirs::data_local_dir()?.join("headscope")))
    }

    pub fn begin(folder: &Path) -> Result<Self> {
        let begin = || -> Result<_> {
            std::fs::create_dir_all(folder)?;
            let (lock, path) =
                tempfile::Builder::new().prefix("window-").suffix(".lock").tempfile_in(folder)?.keep()?;
            lock.lock()?;
            Ok(Self { folder: folder.to_owned(), copy: path.with_extension(EXTENSION), lock: Mutex::new(Some(lock)) })
        };
        begin().with_context(|| format!("the workspace cannot be kept in {}", folder.display()))
    }

    /// The workspace of the window that was closed last.
    pub fn last(&self) -> PathBuf {
        self.folder.join("last").with_extension(EXTENSION)
    }

    /// The workspace of the window that crashed last. It is handed out once, so that it cannot crash every start.
    pub fn recover(&self) -> Option<PathBuf> {
        let paths = self.folder.read_dir().ok()?.flatten().map(|entry| entry.path());
        let is_free = |lock: &PathBuf| {
            lock.extension().is_some_and(|found| found == "lock")
                && File::open(lock).is_ok_and(|file| file.try_lock().is_ok())
        };
        let written =
            |lock: &PathBuf| lock.with_extension(EXTENSION).metadata().and_then(|about| about.modified()).ok();
        let lock = paths.filter(is_free).max_by_key(written)?;
        let moved = std::fs::rename(lock.with_extension(EXTENSION), self.last());
        std::fs::remove_file(lock).and(moved).ok().map(|()| self.last())
    }

    /// If the last workspace cannot be written, the copy stays, as after a crash.
    pub(super) fn end(&self, snapshot: &Snapshot) -> Result<()> {
        let mut lock = self.lock.lock().unwrap_or_else(PoisonError::into_inner);
        // A window that is closed while it starts must not replace what it was about to restore.
        if !snapshot.is_blank() {
            snapshot.write(&self.last())?;
        }
        *lock = None;
        [self.copy.clone(), self.copy.with_extension("lock")]
            .iter()
            .filter(|path| path.exists())
            .try_for_each(std::fs::remove_file)
            .map_err(Into::into)
    }
}

pub(super) fn autosave_job(session: Arc<Session>, snapshot: Snapshot) -> Job {
    Box::new(move |reporter| {
        std::thread::sleep(QUIET);
        let lock = session.lock.lock().unwrap_or_else(PoisonError::into_inner);
        reporter.proceed()?;
        lock.iter().try_for_each(|_| snapshot.write(&session.copy))
    })
}

/// Notes that a model was opened, and lists what there is to open.
pub(super) fn shelf_job(library: Library, session: Option<Arc<Session>>, opened: Option<String>) -> Job {
    Box::new(move |reporter| {
        let file = session.map(|session| session.folder.join("recent-models-1.json"));
        let mut recent: Vec<String> =
            file.as_ref().and_then(|file| serde_json::from_slice(&std::fs::read(file).ok()?).ok()).unwrap_or_default();
        if let Some(opened) = opened.filter(|name| !library.bundled.iter().any(|model| model.name == name)) {
            recent.retain(|name| *name != opened);
            recent.insert(0, opened);
            recent.truncate(MOST_RECENT);
            file.iter().try_for_each(|file| write_json(file, &recent))?;
        }
        reporter.send(Event::Shelved(Shelf { recent, cached: library.hub.cached() }));
        Ok(())
    })
}
