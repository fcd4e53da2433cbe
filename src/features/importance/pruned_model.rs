//! Exports a pruned model. It is drafted, checked and timed before it takes the place of an earlier export.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::analysis::batch::translate_all;
use crate::common::control::Control;
use crate::common::output::{InputFiles, OutputFolder};
use crate::data::corpus::Corpus;
use crate::engine::checkpoint::{CONFIG_FILE, Checkpoint, Config, PRUNING_FIELD};
use crate::engine::decode::{Setup, Translator};
use crate::engine::heads::HeadMask;
use crate::engine::model::{ensure_foldable, pruned_files, write_pruned};

const MOST_SENTENCES: usize = 128;
/// It takes far longer over each.
const MOST_SENTENCES_OF_LANGUAGE_MODEL: usize = 8;
pub const WHY_NOT_REMOVED: &str =
    "A language model's heads may share their keys and values, so they can be zeroed but not deleted";
/// Both models take turns for about this long, and each keeps its best time.
const TIMING: Duration = Duration::from_secs(3);

#[derive(Serialize)]
pub struct PrunedReport {
    pub heads: usize,
    pub parameters_before: usize,
    pub parameters_after: usize,
    pub parameters_saved: usize,
    pub sentences: usize,
    /// How many the export translates as the mask does.
    pub same_translations: usize,
    /// The original runs under the mask, so that both write the same text.
    pub original_s: f64,
    pub exported_s: f64,
    pub speed_up: f64,
}

/// Fails, and says why, if no folder can hold this model under this mask.
pub fn ensure_exportable(model: &Translator, mask: &HeadMask) -> Result<()> {
    ensure!(!mask.is_empty(), "no head is masked, so there is nothing to prune");
    let is_as_trained = model.switched_word_level().is_none();
    ensure!(is_as_trained, "a model folder cannot record word-level attention: switch it off to export");
    model.ensure_unchanged()?;
    ensure_foldable(&Config::read(&model.checkpoint)?, mask)
}

pub fn export(
    setup: &Setup,
    corpus: &Corpus,
    mask: &HeadMask,
    removes: bool,
    folder: &Path,
    control: &dyn Control,
) -> Result<PrunedReport> {
    let model = &setup.model;
    let is_language_model = model.layout().is_decoder_only();
    ensure!(!(removes && is_language_model), "--remove does not work on this model. {WHY_NOT_REMOVED}");
    ensure_exportable(model, mask)?;
    let existing = Checkpoint::folder(folder);
    ensure!(!model.checkpoint.reads_from(&existing), "{} is the model itself: choose another folder", folder.display());
    let is_export =
        existing.json::<serde_json::Value>(CONFIG_FILE).is_ok_and(|config| config[PRUNING_FIELD].is_object());
    ensure!(is_export || !existing.holds_model(), "{} already holds a model: choose another folder", folder.display());

    let folder = OutputFolder::open(folder, InputFiles::default())?;
    let names = pruned_files();
    let draft = folder.draft(&names, is_export)?;
    let [parameters_before, parameters_after] =
        write_pruned(&model.checkpoint, model.layout(), mask, removes, draft.path())?;
    let exported = setup.with_model(Translator::open_on(&Checkpoint::folder(draft.path()), model.backend.clone())?)?;

    let most = if is_language_model { MOST_SENTENCES_OF_LANGUAGE_MODEL } else { MOST_SENTENCES };
    let sentences: Vec<_> = corpus.pairs.iter().take(most).map(|pair| (&*pair.source, &[][..])).collect();
    let mut seconds = [f64::INFINITY; 2];
    let mut outputs = [Vec::new(), Vec::new()];
    let started = Instant::now();
    for round in (0..10).take_while(|&round| round < 2 || started.elapsed() < TIMING) {
        for side in [round % 2, 1 - round % 2] {
            let (setup, mask) = [(setup, mask), (&exported, HeadMask::NONE)][side];
            let turn_started = Instant::now();
            outputs[side] = translate_all(setup, &sentences, mask, control)?;
            seconds[side] = seconds[side].min(turn_started.elapsed().as_secs_f64());
        }
    }
    // Windows cannot move files that are open.
    drop(exported);
    draft.commit()?;
    let [original_s, exported_s] = seconds;
    Ok(PrunedReport {
        heads: mask.len(),
        parameters_before,
        parameters_after,
        parameters_saved: parameters_before - parameters_after,
        sentences: sentences.len(),
        same_translations: outputs[0].iter().zip(&outputs[1]).filter(|(one, other)| one == other).count(),
        original_s,
        exported_s,
        speed_up: original_s / exported_s,
    })
}
