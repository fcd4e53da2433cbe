//! Results on disk, one small file a sentence, found by everything that decides them.
//!
//! A file appears whole or not at all, so any number of runs can share a store, and a killed one loses only what it had not written.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::common::files::{hash_of, write_unsynced};
use crate::engine::decode::Setup;
use crate::engine::heads::{Edit, HeadMask};

/// Raised whenever the files' layout or the engine's results change, so that old ones are not found.
const VERSION: u32 = 3;

#[derive(Clone, Debug, Default)]
pub struct Store {
    /// Without one, nothing is read or written.
    pub folder: Option<PathBuf>,
}

impl Store {
    pub fn from_environment() -> Self {
        let chosen = std::env::var_os("HEADSCOPE_CACHE").filter(|folder| !folder.is_empty()).map(PathBuf::from);
        Self { folder: chosen.or_else(|| Some(dirs::cache_dir()?.join("headscope"))) }
    }

    /// A damaged file counts as missing.
    pub fn get<T: DeserializeOwned>(&self, setup: &Setup, key: &[&str]) -> Option<T> {
        let file = std::fs::read(self.path(setup, key)?).ok()?;
        let (checksum, json) = file.split_at_checked(33)?;
        serde_json::from_slice(json).ok().filter(|_| checksum == format!("{}\n", hash_of(json)).as_bytes())
    }

    pub fn put(&self, setup: &Setup, key: &[&str], value: &impl Serialize) -> Result<()> {
        let Some(path) = self.path(setup, key) else { return Ok(()) };
        let json = serde_json::to_string(value)?;
        // Waiting for the disk would take longer than some results do, and the checksum finds what a power cut damages.
        write_unsynced(&path, |out| Ok(write!(out, "{}\n{json}", hash_of(&json))?))
            .context("cannot store results (what is stored so far is kept; HEADSCOPE_CACHE names another folder)")
    }

    fn path(&self, setup: &Setup, key: &[&str]) -> Option<PathBuf> {
        let model = &setup.model;
        let run = hash_of(serde_json::json!([model.fingerprint, model.backend.name(), setup.decoding()]).to_string());
        let folder = self.folder.as_ref()?.join(format!("v{VERSION}")).join(run);
        Some(folder.join(hash_of(serde_json::json!(key).to_string())))
    }
}

/// How a key names an edit. Unlike its text, this tells the means of one corpus from those of another.
pub fn edit_key(edit: &Edit) -> String {
    match edit {
        Edit::Mean(Some(means)) => format!("mean@{}", means.origin.id),
        Edit::Patch(patch) if let Some(position) = patch.position => format!("patch@{position}"),
        _ => edit.to_string(),
    }
}

/// How a key names a mask. One that only zeroes is named by its text.
pub fn mask_key(mask: &HeadMask) -> String {
    let entry = |(head, edit): (_, &Edit)| match edit {
        Edit::Zero => format!("{head}"),
        _ => format!("{head}={}", edit_key(edit)),
    };
    Vec::from_iter(mask.edits().map(entry)).join(",")
}
