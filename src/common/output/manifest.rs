//! The record of what Headscope wrote into a folder: a line for each version of a file, with its hash and its name.
//!
//! Lines are only ever added, so runs that share the folder cannot undo each other's records.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xxhash_rust::xxh3::Xxh3;

const FILE: &str = ".headscope-manifest";

pub(super) struct Manifest(PathBuf);

impl Manifest {
    pub fn of(folder: &Path) -> Self {
        Self(folder.join(FILE))
    }

    /// A missing or damaged record proves nothing, so it can only make us more careful.
    pub fn hashes_of(&self, name: &str) -> Vec<String> {
        let text = std::fs::read_to_string(&self.0).unwrap_or_default();
        let entries = text.lines().filter_map(|line| line.split_once(' '));
        entries.filter(|&(_, recorded)| recorded == name).map(|(hash, _)| hash.to_owned()).collect()
    }

    pub fn record(&self, name: &str, hash: &str) -> Result<()> {
        if self.hashes_of(name).iter().any(|known| known == hash) {
            return Ok(());
        }
        let append = || {
            let mut file = File::options().create(true).append(true).open(&self.0)?;
            // Only NFS needs the lock to append, and some file systems have none to give.
            let _ = file.lock();
            file.write_all(format!("{hash} {name}\n").as_bytes())
        };
        append().with_context(|| format!("cannot write {}", self.0.display()))
    }
}

/// Hashes what passes through it.
pub(super) struct Hashing<W> {
    out: W,
    hasher: Xxh3,
}

impl<W> Hashing<W> {
    pub fn new(out: W) -> Self {
        Self { out, hasher: Xxh3::new() }
    }

    pub fn hash(&self) -> String {
        format!("{:032x}", self.hasher.digest128())
    }
}

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let count = self.out.write(bytes)?;
        self.hasher.update(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.out.flush()
    }
}

pub(super) fn hash_of_file(path: &Path) -> std::io::Result<String> {
    let mut hashing = Hashing::new(std::io::sink());
    std::io::copy(&mut File::open(path)?, &mut hashing)?;
    Ok(hashing.hash())
}
