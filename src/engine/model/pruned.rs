//! Writes a model folder in which masked heads are zeroed or gone, and other edits are part of the weights.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use safetensors::tensor::{Dtype, Metadata, TensorInfo, TensorView, View};
use serde::Deserialize;
use serde_json::{Value, json};

use super::families::{self, Projections};
use super::folding::{ensure_foldable, folded};
use crate::common::files::write_whole;
use crate::engine::checkpoint::{
    CONFIG_FILE, Checkpoint, Config, ORIGINAL_CARD, PRUNING_FIELD, PRUNING_VERSION, SMALL_FILES, WEIGHTS_FILE, Weights,
};
use crate::engine::heads::{Edit, HeadLayout, HeadMask};
use crate::engine::kernels::Backend;

const TRAINING_FILE: &str = "training.json";
const FOLDED_FIELD: &str = "folded_edits";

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
    let config = Config::read(checkpoint)?;
    let weights = Weights::open(checkpoint)?;
    ensure!(
        removes || config.removed.is_empty(),
        "this model already lacks heads, so only another export that removes them can be made"
    );
    ensure!(
        !(removes && config.is_language_model()),
        "a language model's heads can be zeroed but not removed, since they share keys and values"
    );
    ensure_foldable(&config, mask)?;
    weights.ensure_room(&Backend::Tuned).context("an export holds a second copy of the model")?;
    let mut tensors = BTreeMap::new();
    for name in weights.names() {
        let (dtype, shape, bytes) = weights.raw(&name)?;
        tensors.insert(name, Raw { dtype, shape, bytes });
    }
    for (name, values) in folded(&config, &weights, layout, mask)? {
        // In 16 bits these would be rounded, and the export would translate otherwise.
        let shape = weights.shape(&name)?.to_vec();
        tensors.insert(name, Raw { dtype: Dtype::F32, shape, bytes: bytemuck::cast_slice(&values).to_vec() });
    }
    let silenced = silenced_by(mask);
    for layer in layout.layers().filter(|&layer| silenced.within(layer).next().is_some()) {
        let Projections { queries, keys, values, output, head_width, .. } = families::projections(&config, layer)?;
        let present = layout.heads_of(layer).filter(|&head| !config.removed.contains(head));
        let stays: Vec<_> = present.map(|head| !silenced.contains(head)).collect();
        // To silence a head, its columns of the output projection are enough. To remove it, its input rows go too.
        let inputs = [queries, keys, values].into_iter().filter(|_| removes);
        let by_rows = inputs.flat_map(|name| ["weight", "bias"].map(|part| (format!("{name}.{part}"), 0)));
        for (name, axis) in by_rows.chain([(format!("{output}.weight"), 1)]) {
            let Some(Raw { shape, bytes, .. }) = tensors.get_mut(&name) else { continue };
            let bytes_per_head = bytes.len() / shape[..axis].iter().product::<usize>() / stays.len();
            let runs = bytes.chunks_mut(bytes_per_head).zip(stays.iter().cycle());
            if removes {
                *bytes = runs.filter(|&(_, &stays)| stays).flat_map(|(run, _)| &*run).copied().collect();
                shape[axis] = head_width * stays.iter().filter(|&&stays| stays).count();
            } else {
                for (run, _) in runs.filter(|&(_, &stays)| !stays) {
                    run.fill(0);
                }
            }
        }
    }
    tensors.retain(|_, tensor| !tensor.bytes.is_empty());

    let mut described: Value = checkpoint.json(CONFIG_FILE)?;
    let (mut zeroed, mut removed) = (zeroed_heads(&described), config.removed);
    let grown = if removes { &mut removed } else { &mut zeroed };
    *grown = grown.merged(&silenced);
    let all_folded = folded_edits(&described, mask);
    described[PRUNING_FIELD] =
        json!({"version": PRUNING_VERSION, "from": checkpoint.name, "zeroed_heads": zeroed, "removed_heads": removed});
    if !all_folded.is_empty() {
        described[PRUNING_FIELD][FOLDED_FIELD] = all_folded.into();
    }
    let write = |file: &str, bytes: &[u8]| write_whole(&folder.join(file), |out| Ok(out.write_all(bytes)?));
    write(CONFIG_FILE, &serde_json::to_vec_pretty(&described)?)?;
    for file in SMALL_FILES.into_iter().chain([TRAINING_FILE]).filter(|file| checkpoint.has(file)) {
        write(file, &checkpoint.bytes(file)?)?;
    }
    checkpoint.card()?.iter().try_for_each(|card| write(ORIGINAL_CARD, card))?;
    let views = tensors
        .iter()
        .map(|(name, raw)| Ok((name.clone(), TensorView::new(raw.dtype, raw.shape.clone(), &raw.bytes)?)));
    write_weights(views.collect::<Result<_>>()?, folder)?;
    Ok([weights.parameters(), tensors.values().map(|tensor| tensor.shape.iter().product::<usize>()).sum()])
}

/// The heads whose own output is no longer read: all but the scaled ones.
fn silenced_by(mask: &HeadMask) -> HeadMask {
    mask.edits().filter(|(_, edit)| !matches!(edit, Edit::Scale(_))).map(|(head, _)| head).collect()
}

/// For the record: the scales and means of earlier exports, and then those of `mask`.
fn folded_edits(config: &Value, mask: &HeadMask) -> Vec<Value> {
    let mut exports = config[PRUNING_FIELD][FOLDED_FIELD].as_array().cloned().unwrap_or_default();
    let edits = mask.edits().filter(|(_, edit)| !edit.is_zero());
    let edits: HeadMask = edits.map(|(head, edit)| (head, edit.clone())).collect();
    let origin = mask.means().map(|means| &means.origin);
    let means = origin.map(|origin| json!({"corpus": origin.name, "rows": origin.rows, "id": origin.id}));
    exports.extend((!edits.is_empty()).then(|| json!({"heads": edits, "means": means})));
    exports
}

/// A tensor in the type that it is stored in, so that pruning rounds nothing.
struct Raw {
    dtype: Dtype,
    shape: Vec<usize>,
    bytes: Vec<u8>,
}

/// Those that a `config.json` says an earlier export has zeroed.
pub fn zeroed_heads(config: &Value) -> HeadMask {
    HeadMask::deserialize(&config[PRUNING_FIELD]["zeroed_heads"]).unwrap_or_default()
}

/// One tensor after another, since safetensors would first copy them all, or leave the file to its owner alone.
pub fn write_weights(mut tensors: Vec<(String, impl View)>, folder: &Path) -> Result<()> {
    // The widest types go first, which keeps every tensor aligned.
    tensors.sort_by_key(|(name, tensor)| (Reverse(tensor.dtype()), name.clone()));
    let mut end = 0;
    let placed = tensors.iter().map(|(name, tensor)| {
        let start = end;
        end += tensor.data_len();
        (name.clone(), TensorInfo { dtype: tensor.dtype(), shape: tensor.shape().to_vec(), data_offsets: (start, end) })
    });
    // transformers requires this mark.
    let as_pytorch = HashMap::from([("format".to_owned(), "pt".to_owned())]);
    let mut header = serde_json::to_vec(&Metadata::new(Some(as_pytorch), placed.collect())?)?;
    header.resize(header.len().next_multiple_of(8), b' ');
    write_whole(&folder.join(WEIGHTS_FILE), |out| {
        out.write_all(&(header.len() as u64).to_le_bytes())?;
        out.write_all(&header)?;
        Ok(tensors.iter().try_for_each(|(_, tensor)| out.write_all(&tensor.data()))?)
    })
}
