//! Sorts the paths that were dropped on the window, or given at start-up.

use std::path::{Path, PathBuf};

use crate::analysis::result_files;
use crate::data::corpus::CorpusSource;
use crate::engine::checkpoint::{ADAPTER_CONFIG, CONFIG_FILE, as_typed};

/// That of a workspace file.
pub const EXTENSION: &str = "headscope";

#[derive(Default)]
pub struct Paths {
    pub model: Option<String>,
    pub corpus: Option<CorpusSource>,
    pub results: Option<PathBuf>,
    pub workspace: Option<PathBuf>,
}

/// Of several models, results or workspaces, the first counts.
pub fn sort_paths(paths: &[PathBuf]) -> Paths {
    let mut sorted = Paths::default();
    let mut texts = Vec::new();
    for path in paths {
        if !result_files::at(path).is_empty() {
            sorted.results.get_or_insert_with(|| path.clone());
        } else if path.extension().is_some_and(|found| found == EXTENSION) {
            sorted.workspace.get_or_insert_with(|| path.clone());
        } else if is_model(path) {
            sorted.model.get_or_insert_with(|| as_typed(&path.to_string_lossy()));
        } else {
            texts.push(path.clone());
        }
    }
    sorted.corpus = (!texts.is_empty()).then(|| CorpusSource::files(&texts));
    sorted
}

fn is_model(path: &Path) -> bool {
    let ending = path.extension().map(|ending| ending.to_string_lossy());
    let is_model_file = matches!(ending.as_deref(), Some("safetensors" | "spm" | "bin" | "model" | "pt" | "npz"));
    // An id may have a dot, as in nllb-200-1.3B.
    let has_no_ending = ending.is_none_or(|ending| ending.starts_with(|c: char| c.is_ascii_digit()));
    let is_hub_id = !path.exists() && (has_no_ending || path.to_string_lossy().contains('@'));
    path.is_dir() || is_model_file || is_hub_id || path.ends_with(CONFIG_FILE) || path.ends_with(ADAPTER_CONFIG)
}
