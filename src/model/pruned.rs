//! Writes a model folder in which masked heads are zeroed, or gone.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::{Result, ensure};
use safetensors::tensor::TensorView;
use serde_json::{Value, json};

use super::{bart, t5};
use crate::checkpoint::{
    Architecture, CONFIG_FILE, Checkpoint, Config, ORIGINAL_CARD, PRUNING_FIELD, PRUNING_VERSION, SMALL_FILES,
    WEIGHTS_FILE, Weights,
};
use crate::files::write_whole;
use crate::heads::{HeadLayout, HeadMask};

const TRAINING_FILE: &str = "training.json";

/// Every file that [`write_pruned`] may write. The weights come last.
pub fn pruned_files() -> Vec<&'static str> {
    [CONFIG_FILE, TRAINING_FILE, ORIGINAL_CARD].into_iter().chain(SMALL_FILES).chain([WEIGHTS_FILE]).collect()
}

/// Writes into an empty `folder`, and counts the weights before and after.
pub fn write_pruned(
    checkpoint: &Checkpoint,
    layout: HeadLayout,
    mask: &HeadMask,
    removes: bool,
    folder: &Path,
) -> Result<[usize; 2]> {
    let (config, weights) = (Config::read(checkpoint)?, Weights::open(checkpoint)?);
    ensure!(
        removes || config.removed.is_empty(),
        "this model already lacks heads, so only another export that removes them can be made"
    );
    let mut tensors: BTreeMap<_, _> =
        weights.names().into_iter().map(|name| Ok((name.clone(), weights.raw(&name)?))).collect::<Result<_>>()?;
    for layer in layout.layers() {
        let projections = match &config.architecture {
            Architecture::Bart(config) => bart::projections(config, layer),
            Architecture::T5(config) => t5::projections(config, layer),
            Architecture::Lstm(_) => anyhow::bail!("an LSTM has one head, which it cannot do without"),
        };
        let stays: Vec<_> = layout
            .heads_of(layer)
            .filter(|&head| !config.removed.contains(head))
            .map(|head| !mask.contains(head))
            .collect();
        let inputs = [&projections.queries, &projections.keys, &projections.values].into_iter().filter(|_| removes);
        let by_rows = inputs.flat_map(|name| ["weight", "bias"].map(|part| (format!("{name}.{part}"), 0)));
        for (name, axis) in by_rows.chain([(format!("{}.weight", projections.output), 1)]) {
            let Some((_, shape, bytes)) = tensors.get_mut(&name) else { continue };
            let run = bytes.len() / shape[..axis].iter().product::<usize>() / stays.len();
            if removes {
                *bytes = bytes
                    .chunks(run)
                    .zip(stays.iter().cycle())
                    .filter(|run| *run.1)
                    .flat_map(|run| run.0)
                    .copied()
                    .collect();
                shape[axis] = projections.head_width * stays.iter().filter(|&&stays| stays).count();
            } else {
                bytes.chunks_mut(run).zip(stays.iter().cycle()).filter(|run| !run.1).for_each(|run| run.0.fill(0));
            }
        }
    }
    tensors.retain(|_, tensor| !tensor.2.is_empty());

    let mut described: Value = checkpoint.json(CONFIG_FILE)?;
    let zeroed: HeadMask = serde_json::from_value(described[PRUNING_FIELD]["zeroed_heads"].take()).unwrap_or_default();
    let (zeroed, removed) = if removes {
        (zeroed, config.removed.with(mask.iter()))
    } else {
        (zeroed.with(mask.iter()), HeadMask::default())
    };
    described[PRUNING_FIELD] =
        json!({"version": PRUNING_VERSION, "from": checkpoint.name, "zeroed_heads": zeroed, "removed_heads": removed});
    let write = |file: &str, bytes: &[u8]| write_whole(&folder.join(file), |out| Ok(out.write_all(bytes)?));
    write(CONFIG_FILE, &serde_json::to_vec_pretty(&described)?)?;
    for file in SMALL_FILES.into_iter().chain([TRAINING_FILE]).filter(|file| checkpoint.has(file)) {
        write(file, &checkpoint.bytes(file)?)?;
    }
    checkpoint.card()?.iter().try_for_each(|card| write(ORIGINAL_CARD, card))?;
    let views =
        tensors.iter().map(|(name, (dtype, shape, bytes))| Ok((name, TensorView::new(*dtype, shape.clone(), bytes)?)));
    let format = HashMap::from([("format".to_owned(), "pt".to_owned())]);
    write(WEIGHTS_FILE, &safetensors::serialize(views.collect::<Result<Vec<_>>>()?, Some(format))?)?;
    Ok([weights.parameters(), tensors.values().map(|tensor| tensor.1.iter().product::<usize>()).sum()])
}
