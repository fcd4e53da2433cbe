//! The commands: each turns its flags into a request, runs it, and writes the files.

pub(super) mod export;
pub(super) mod prune;
pub(super) mod sweep;

use anyhow::Result;

use super::{Results, Sweep};
use crate::analysis::basis::Basis;
use crate::analysis::result_files;
use crate::cli::inputs::Inputs;
use crate::common::files::file_name;
use crate::common::output::OutputFolder;

/// What `--out` has of this run already, unless `--no-cache` forbids reading it.
pub fn earlier_results(basis: &Basis, inputs: &Inputs) -> Results {
    let mut results = Results::new(Sweep::new(basis.experiment()));
    if let Some(folder) = inputs.folder.as_ref().filter(|_| !inputs.no_cache) {
        take_up(&mut results, folder);
    }
    results
}

/// `name` is the file's, without its ending.
pub fn deliver_results(results: &Results, name: &'static str, inputs: &Inputs) -> Result<()> {
    let results = results.clone();
    inputs.output().deliver_results(move |folder| results.write(folder, name))
}

/// Takes in what the folder has of this run, warns of damaged files, and names those of other runs.
fn take_up(results: &mut Results, folder: &OutputFolder) -> Vec<String> {
    let mut of_other_runs = Vec::new();
    for file in result_files::at(folder.path()) {
        match Results::read(&file).and_then(|part| results.take_up(part)) {
            Ok(true) => {}
            Ok(false) => of_other_runs.push(file_name(&file)),
            Err(error) => say!("warning: {error:#}; it is not used"),
        }
    }
    of_other_runs
}
