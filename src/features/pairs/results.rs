//! The files in a result folder from which a later `contrast` takes up the heads' sweep, or merges its shards.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{ByRow, HeadMargins, HeadSweep};
use crate::analysis::experiment::Run;
use crate::analysis::result_files;
use crate::analysis::store::{edit_key, mask_key};
use crate::common::checksummed;
use crate::common::files::{file_name, hash_of};
use crate::common::output::move_to_earlier;

const VERSION: u32 = 1;
/// Not that of a sweep's files, which may lie in the same folder.
const ENDING: &str = ".pairs.json";

#[derive(Serialize, Deserialize)]
struct ResultFile {
    version: u32,
    of: Subject,
    rows: ByRow<HeadMargins>,
}

/// What decides the margins, described so that it can be recognised on another machine.
#[derive(PartialEq, Serialize, Deserialize)]
struct Subject {
    run: Run,
    base: String,
    ablation: String,
    /// A hash of the rows' sentences.
    set: String,
}

impl Subject {
    fn of(sweep: &HeadSweep) -> Self {
        let basis = &sweep.basis;
        let sentences = basis.set.rows.iter().map(|row| (&row.source, &row.correct, &row.wrong, &row.counterfactual));
        Self {
            // Names do not count.
            run: Run { model: String::new(), ..Run::of(&basis.setup) },
            base: mask_key(&basis.base()),
            ablation: edit_key(&sweep.ablation),
            set: hash_of(serde_json::json!(Vec::from_iter(sentences)).to_string()),
        }
    }
}

/// Loses nothing: it adds to a file of the same run, and moves any other into the subfolder `earlier`.
pub fn write(sweep: &HeadSweep, folder: &Path, name: &str) -> Result<()> {
    let path = folder.join(format!("{name}{ENDING}"));
    let mut whole = sweep.clone();
    if path.exists() && !absorb(&mut whole, &path).unwrap_or(false) {
        move_to_earlier(folder, name, ENDING)?;
    }
    checksummed::write(&path, &ResultFile { version: VERSION, of: Subject::of(sweep), rows: whole.rows })
}

/// Takes in what the folder has of this run. Returns each file that it did not use, with the error if it is damaged.
pub fn take_up(sweep: &mut HeadSweep, folder: &Path) -> Vec<(String, Option<anyhow::Error>)> {
    let files = result_files::ending_in(folder, ENDING).into_iter();
    let unused = files.filter_map(|file| match absorb(sweep, &file) {
        Ok(true) => None,
        outcome => Some((file_name(&file), outcome.err())),
    });
    unused.collect()
}

/// Fills the sweep's gaps from the file, if that is of the same run.
fn absorb(sweep: &mut HeadSweep, file: &Path) -> Result<bool> {
    let cannot_open = || format!("cannot open the results in {}", file_name(file));
    let ResultFile { of, rows, .. } = checksummed::read(file, VERSION).with_context(cannot_open)?;
    if of != Subject::of(sweep) {
        return Ok(false);
    }
    let heads = sweep.basis.heads_to_try().len();
    let fits = rows.is_within(sweep.rows.total) && rows.scored().all(|(_, margins)| margins.by_head.len() == heads);
    ensure!(fits, "{}: its rows do not fit its set and model", cannot_open());
    sweep.rows.absorb(rows);
    Ok(true)
}
