//! The copies of workspaces that were closed, replaced or cut short by a crash.
//!
//! A copy is named `kept-<what was made by hand>-<a random part> <label>.headscope`. An old one is dropped only if a
//! newer one has the same named masks and pasted text, since nothing could make those again.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::{EXTENSION, Snapshot};
use crate::common::files::{file_name, hash_of};
use crate::common::wording::counted;

const PREFIX: &str = "kept-";
/// This many of the newest stay, whatever they hold.
const ALWAYS_KEPT: usize = 30;
const LONGEST_LABEL: usize = 48;

pub struct KeptCopy {
    pub path: PathBuf,
    pub written: SystemTime,
}

impl KeptCopy {
    pub fn label(&self) -> String {
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy();
        stem.split_once(' ').map_or("A workspace", |(_, label)| label).to_owned()
    }

    /// `None` for a file that was not named here, which always stays.
    fn handmade_hash(&self) -> Option<String> {
        Some(file_name(&self.path).strip_prefix(PREFIX)?.split_once('-')?.0.to_owned())
    }
}

/// Every workspace in `folder`, newest first.
pub(super) fn list(folder: &Path) -> Vec<KeptCopy> {
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut copies: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|found| found == EXTENSION))
        .filter_map(|path| Some(KeptCopy { written: path.metadata().ok()?.modified().ok()?, path }))
        .collect();
    copies.sort_by_key(|copy| std::cmp::Reverse(copy.written));
    copies
}

pub(super) fn keep(folder: &Path, snapshot: &Snapshot) -> Result<()> {
    let settings = &snapshot.settings;
    let pasted = settings.corpus.as_ref().and_then(|source| source.pasted.as_deref());
    let handmade = hash_of(serde_json::to_vec(&(&settings.named_masks, pasted))?);
    let unique = hash_of(format!("{} {:?}", std::process::id(), SystemTime::now()));
    let name = format!("{PREFIX}{}-{} {}.{EXTENSION}", &handmade[..16], &unique[..12], label_of(snapshot));
    snapshot.write(&folder.join(name))?;
    drop_superseded(folder);
    Ok(())
}

/// Such as "zh-en, 3 heads, gender, top", in characters that every system allows in a name.
fn label_of(snapshot: &Snapshot) -> String {
    let settings = &snapshot.settings;
    let model = settings.model.as_ref().map(|model| file_name(Path::new(&model.name)));
    let names = settings.named_masks.iter().map(|(name, _)| name.clone());
    let parts: Vec<_> = model.into_iter().chain([counted(settings.mask.len(), "head")]).chain(names).collect();
    let is_allowed = |character: &char| character.is_alphanumeric() || " ,-_".contains(*character);
    parts.join(", ").chars().filter(is_allowed).take(LONGEST_LABEL).collect()
}

fn drop_superseded(folder: &Path) {
    let mut newer = HashSet::new();
    for (place, copy) in list(folder).into_iter().enumerate() {
        let is_repeat = copy.handmade_hash().is_some_and(|hash| !newer.insert(hash));
        if is_repeat && place >= ALWAYS_KEPT {
            // It does no harm by staying.
            let _ = std::fs::remove_file(&copy.path);
        }
    }
}
