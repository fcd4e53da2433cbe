//! Finds the files in which a run over a corpus keeps its results.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use crate::common::files::file_name;

pub const ENDING: &str = ".headscope.json";

/// Those in a folder, or the path itself if it is one. The newest is first.
pub fn at(path: &Path) -> Vec<PathBuf> {
    ending_in(path, ENDING)
}

/// As [`at`], for results of another kind.
pub fn ending_in(path: &Path, ending: &str) -> Vec<PathBuf> {
    let listed = std::fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_result = |file: &PathBuf| file_name(file).ends_with(ending) && file.is_file();
    let mut files: Vec<_> = listed.chain([path.to_owned()]).filter(is_result).collect();
    files.sort_by_cached_key(|file| (Reverse(file.metadata().and_then(|about| about.modified()).ok()), file.clone()));
    files
}
