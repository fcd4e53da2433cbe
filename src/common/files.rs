//! Naming files in messages, and writing them so that they are whole or untouched.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub fn file_name(path: &Path) -> String {
    if path == Path::new("-") {
        return "standard input".to_owned();
    }
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

pub fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Makes the folder if needed, writes beside `path`, and renames once `write` has succeeded.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    write_and_rename(path, write, File::sync_data)
}

/// As [`write_whole`], but does not wait for the disk. A power cut may damage the file, so its reader must check it.
pub fn write_unsynced(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    write_and_rename(path, write, |_| Ok(()))
}

fn write_and_rename(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
    sync: fn(&File) -> std::io::Result<()>,
) -> Result<()> {
    let failed = || format!("cannot write {}", path.display());
    let folder = folder_of(path);
    std::fs::create_dir_all(folder).with_context(failed)?;
    // Opened by hand, because a temporary file would keep its owner-only permissions.
    let draft = tempfile::Builder::new().prefix(".headscope-").make_in(folder, |draft| File::create_new(draft));
    let draft = draft.with_context(failed)?;
    let mut out = BufWriter::new(draft.as_file());
    write(&mut out).map_err(|error| {
        if error.chain().count() == 1 && error.is::<std::io::Error>() { error.context(failed()) } else { error }
    })?;
    out.into_inner().map_err(std::io::IntoInnerError::into_error).and_then(sync).with_context(failed)?;
    draft.persist(path).map_err(|error| error.error).with_context(failed)?;
    Ok(())
}

pub fn write_lines<'a>(path: &Path, lines: impl IntoIterator<Item = &'a str>) -> Result<()> {
    write_whole(path, |out| {
        Ok(lines.into_iter().try_for_each(|line| writeln!(out, "{}", line.replace(['\n', '\r'], " ")))?)
    })
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_whole(path, |out| Ok(serde_json::to_writer(out, value).map_err(std::io::Error::from)?))
}

/// JSON whose `version` is at most `newest`.
pub fn parse_versioned<T: DeserializeOwned>(bytes: &[u8], newest: u32) -> Result<T> {
    ensure!(version_of(bytes)? <= newest, "it was made by a later Headscope");
    serde_json::from_slice(bytes).context("it is damaged")
}

pub fn version_of(json: &[u8]) -> Result<u32> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }

    Ok(serde_json::from_slice::<Versioned>(json).context("it is damaged")?.version)
}

/// As 32 hexadecimal digits. Stored files hold these, so it must not change.
pub fn hash_of(bytes: impl AsRef<[u8]>) -> String {
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(bytes.as_ref()))
}
