//! What outlasts a window: a copy of its workspace that survives a crash, copies of earlier ones, and the recent models.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};

use super::copies::KeptCopy;
use super::{EXTENSION, Snapshot, copies};
use crate::common::control::Control;
use crate::common::files::{file_name, write_json};
use crate::engine::checkpoint::Library;

/// The copy is written once nothing has changed for this long.
const QUIET: Duration = Duration::from_millis(700);
const WINDOW_PREFIX: &str = "window-";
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
pub struct RecentModels {
    pub recent: Vec<String>,
    pub cached: Vec<String>,
}

impl RecentModels {
    /// Notes that a model was `opened`, and lists what there is to open.
    pub(super) fn list(library: &Library, session: Option<&Session>, opened: Option<String>) -> Result<Self> {
        let file = session.map(|session| session.folder.join("recent-models-1.json"));
        let stored = file.as_ref().and_then(|file| std::fs::read(file).ok());
        let mut recent: Vec<String> = stored.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
        if let Some(opened) = opened.filter(|name| !library.bundled.iter().any(|model| model.name == name)) {
            recent.retain(|name| *name != opened);
            recent.insert(0, opened);
            recent.truncate(MOST_RECENT);
            if let Some(file) = &file {
                write_json(file, &recent)?;
            }
        }
        Ok(Self { recent, cached: library.hub.cached() })
    }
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
                tempfile::Builder::new().prefix(WINDOW_PREFIX).suffix(".lock").tempfile_in(folder)?.keep()?;
            // Some network file systems have no locks, and a copy is worth keeping there too.
            let _ = lock.lock();
            Ok(Self { folder: folder.to_owned(), copy: path.with_extension(EXTENSION), lock: Mutex::new(Some(lock)) })
        };
        begin().with_context(|| format!("the workspace cannot be kept in {}", folder.display()))
    }

    /// True once for each user.
    pub fn claim_tour(&self) -> bool {
        File::create_new(self.folder.join("tour-shown")).is_ok()
    }

    /// The workspaces that were closed, replaced or cut short by a crash, newest first.
    pub fn earlier(&self) -> Vec<KeptCopy> {
        copies::list(&self.folder).into_iter().filter(|copy| !is_of_window(copy)).collect()
    }

    /// Moves the copies of crashed windows among the earlier ones, and gives the newest.
    /// It is handed out once, so that it cannot crash every start.
    pub fn recover(&self) -> Option<PathBuf> {
        let has_crashed = |copy: &KeptCopy| {
            is_of_window(copy) && copy.path != self.copy && !is_held(&copy.path.with_extension("lock"))
        };
        let rescue = |copy: KeptCopy| {
            let name = format!("crashed-{} After a crash.{EXTENSION}", copy.path.file_stem()?.display());
            let rescued = self.folder.join(name);
            std::fs::rename(&copy.path, &rescued).ok()?;
            // Without its copy, a lock means nothing.
            let _ = std::fs::remove_file(copy.path.with_extension("lock"));
            Some(rescued)
        };
        let rescued: Vec<_> = copies::list(&self.folder).into_iter().filter(has_crashed).filter_map(rescue).collect();
        rescued.into_iter().next()
    }

    /// Adds a workspace to the earlier ones. That of a window that has only just started has nothing to keep.
    pub(in crate::app) fn keep(&self, snapshot: &Snapshot) -> Result<()> {
        if snapshot.is_blank() { Ok(()) } else { copies::keep(&self.folder, snapshot) }
    }

    /// Renews the copy that a crash would leave, unless the workspace changes again soon.
    pub(super) fn autosave(&self, snapshot: &Snapshot, control: &dyn Control) -> Result<()> {
        std::thread::sleep(QUIET);
        let lock = self.lock.lock().unwrap_or_else(PoisonError::into_inner);
        control.proceed()?;
        if lock.is_some() { snapshot.write(&self.copy) } else { Ok(()) }
    }

    /// If the workspace cannot be kept, the running copy stays, as after a crash.
    pub(in crate::app) fn end(&self, snapshot: &Snapshot) -> Result<()> {
        let mut lock = self.lock.lock().unwrap_or_else(PoisonError::into_inner);
        self.keep(snapshot)?;
        *lock = None;
        [self.copy.clone(), self.copy.with_extension("lock")]
            .iter()
            .filter(|path| path.exists())
            .try_for_each(std::fs::remove_file)
            .map_err(Into::into)
    }
}

fn is_of_window(copy: &KeptCopy) -> bool {
    file_name(&copy.path).starts_with(WINDOW_PREFIX)
}

/// On NFS, only a file that is open for writing can be locked.
fn is_held(lock: &Path) -> bool {
    File::options().write(true).open(lock).is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
}
