//! JSON files that notice damage: results and workspaces, from format 2 on.
//!
//! The first field is a hash of the very bytes that follow it, so it holds whatever fields a reader knows.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::common::files::{hash_of, parse_versioned, version_of, write_whole};

const BEFORE_HASH: &[u8] = br#"{"checksum":""#;
const AFTER_HASH: &[u8] = br#"","#;
const LAST_VERSION_WITHOUT: u32 = 1;

/// `value` is a struct with a `version`.
pub fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    write_merged(path, &[serde_json::to_vec(value)?])
}

/// Writes one object with the fields of all of these, which are JSON and not empty.
pub fn write_merged(path: &Path, objects: &[Vec<u8>]) -> Result<()> {
    let insides = objects.iter().map(|json| json.strip_prefix(b"{")?.strip_suffix(b"}"));
    let mut fields = insides.collect::<Option<Vec<_>>>().context("only an object can hold a checksum")?.join(&b',');
    fields.push(b'}');
    let hash = hash_of(&fields);
    let parts = [BEFORE_HASH, hash.as_bytes(), AFTER_HASH, &fields];
    write_whole(path, |out| Ok(parts.into_iter().try_for_each(|part| out.write_all(part))?))
}

/// Reads a file whose `version` is at most `newest`.
pub fn read<T: DeserializeOwned>(path: &Path, newest: u32) -> Result<T> {
    parse_versioned(&read_intact(path, newest)?, newest)
}

/// The file's JSON, unless it is damaged.
pub fn read_intact(path: &Path, newest: u32) -> Result<Vec<u8>> {
    let bytes = std::fs::read(path)?;
    // Editors and version control add a line ending.
    let is_intact = match bytes.trim_ascii_end().strip_prefix(BEFORE_HASH) {
        Some(rest) => matches_its_hash(rest),
        None => !(LAST_VERSION_WITHOUT + 1..=newest).contains(&version_of(&bytes)?),
    };
    ensure!(is_intact, "it is damaged or was edited, for its checksum does not match");
    Ok(bytes)
}

fn matches_its_hash(hash_and_fields: &[u8]) -> bool {
    const HASH_DIGITS: usize = 32;
    let Some((hash, rest)) = hash_and_fields.split_at_checked(HASH_DIGITS) else { return false };
    rest.strip_prefix(AFTER_HASH).is_some_and(|fields| hash_of(fields).as_bytes() == hash)
}
