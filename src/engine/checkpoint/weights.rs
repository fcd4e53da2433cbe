//! A model's tensors by name, read one at a time so that its files are never held whole.
//!
//! The names are those that a loader should ask for: copies of the embedding table have been settled (`tables.rs`), and
//! an adapter's changes are added as each tensor is read (`adapter.rs`).

use std::collections::HashSet;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use candle_core::Tensor;
use safetensors::tensor::Dtype;

use super::adapter::{Adapter, Updates};
use super::stored::{Stored, Tensors};
use super::tables::Tying;
use super::{CONFIG_FILE, Checkpoint, memory, tables};
use crate::common::wording::counted;
use crate::engine::kernels::{Backend, Linear, Precision};

/// Parts of the names of tensors that files hold although they decide nothing: sines and frequencies, which are computed
/// again; markers left by fairseq and by older transformers; a bias that the first T5 files have by mistake; the
/// value head of reinforcement learning; and the parts of Gemma 3 that read pictures.
const IDLE_TENSORS: [&str; 9] = [
    "embed_positions.weight",
    "rotary_emb.inv_freq",
    "._float_tensor",
    "coder.version",
    ".position_ids",
    "decoder.block.0.layer.1.EncDecAttention.relative_attention_bias",
    "v_head.",
    "vision_tower.",
    "multi_modal_projector.",
];

/// A model of up to this many parameters stays in the processor's cache even in float32, so it is widened once.
const FITS_IN_CACHE: usize = 8_000_000;

#[derive(Default)]
pub struct Weights {
    stored: Tensors,
    updates: Updates,
    /// The stored tensors that no loader has asked for yet.
    unread: Mutex<HashSet<String>>,
    /// In place of files, for a model in training.
    made: Option<Made>,
    /// What was chosen, where stored copies of the embedding table disagree.
    pub note: Option<String>,
}

struct Made {
    names: Vec<String>,
    make: Box<Make>,
}

type Make = dyn Fn(&str, &[usize]) -> Result<Tensor> + Send + Sync;

impl Weights {
    pub fn open(checkpoint: &Checkpoint) -> Result<Self> {
        let mut stored = Tensors::new();
        for file in checkpoint.weight_files()?.into_iter().filter(|file| !file.ends_with(".json")) {
            stored.extend(Stored::all_in(checkpoint, &file)?);
        }
        // Some BART checkpoints and language models were saved without the wrapper that gives their names this start.
        if ["encoder.layers.0.fc1.weight", "layers.0.mlp.up_proj.weight"].iter().any(|name| stored.contains_key(*name))
        {
            stored = stored.into_iter().map(|(name, tensor)| (format!("model.{name}"), tensor)).collect();
        }
        let config: serde_json::Value = checkpoint.json(CONFIG_FILE)?;
        let tying = Tying::of(&config);
        let note = tables::settle(&mut stored, tying)?;
        let updates = match Adapter::read(checkpoint)? {
            Some(adapter) => adapter.apply_to(checkpoint, &mut stored, tying)?,
            None => Updates::new(),
        };
        let is_switched_off =
            |name: &str| config["normalize_embedding"] == false && name.contains("layernorm_embedding");
        let is_idle = |name: &str| is_switched_off(name) || IDLE_TENSORS.iter().any(|part| name.contains(part));
        let unread = Mutex::new(stored.keys().filter(|name| !is_idle(name)).cloned().collect());
        Ok(Self { stored, updates, unread, made: None, note })
    }

    /// For a model in training. `make` is given a name and a shape.
    pub fn made_by(
        names: Vec<String>,
        make: impl Fn(&str, &[usize]) -> Result<Tensor> + Send + Sync + 'static,
    ) -> Self {
        Self { made: Some(Made { names, make: Box::new(make) }), ..Self::default() }
    }

    pub fn parameters(&self) -> usize {
        self.stored.values().map(Stored::elements).sum()
    }

    /// Fails if a network made of these would not fit in memory. A CUDA device reports its own lack of room.
    pub fn ensure_room(&self, backend: &Backend) -> Result<()> {
        let bytes_each = |name: &str| match (backend, self.packable_precision(name)) {
            (Backend::Tuned, Some(Precision::F16 | Precision::Bf16)) => 2,
            // The backward pass has a transposed copy.
            (Backend::Differentiable(_), _) => 8,
            _ => 4,
        };
        let wanted = self.unread.lock().unwrap_or_else(PoisonError::into_inner);
        let bytes = wanted.iter().map(|name| self.stored[name].elements() as u64 * bytes_each(name));
        if backend.device().is_cuda() { Ok(()) } else { memory::ensure_room_for(bytes.sum()) }
    }

    pub fn names(&self) -> Vec<String> {
        self.stored.keys().cloned().collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.stored.contains_key(name)
            || self.made.as_ref().is_some_and(|made| made.names.iter().any(|known| known == name))
    }

    /// The first of `names` that it has.
    pub fn first_of<'a>(&self, names: &[&'a str]) -> &'a str {
        names.iter().find(|name| self.has(name)).unwrap_or(&names[0])
    }

    /// A tensor's type, its shape, and its bytes row after row: as it is stored, unless an adapter changes it.
    pub fn raw(&self, name: &str) -> Result<(Dtype, Vec<usize>, Vec<u8>)> {
        let stored = self.stored(name)?;
        let shape = stored.shape().to_vec();
        if self.updates.contains_key(name) {
            let values: Vec<f32> = self.get(name, &shape)?.flatten_all()?.to_vec1()?;
            return Ok((Dtype::F32, shape, bytemuck::cast_slice(&values).to_vec()));
        }
        Ok((stored.dtype(), shape, stored.bytes()?))
    }

    pub fn shape(&self, name: &str) -> Result<&[usize]> {
        self.stored(name).map(Stored::shape)
    }

    fn stored(&self, name: &str) -> Result<&Stored> {
        self.stored.get(name).with_context(|| format!("its weights have no tensor {name}"))
    }

    /// The named matrices as one layer, with their outputs side by side. Each has `shape`, outputs by inputs.
    pub fn linear(
        &self,
        names: &[String],
        shape: [usize; 2],
        bias: Option<&Tensor>,
        backend: &Backend,
    ) -> Result<Linear> {
        let precisions = Vec::from_iter(names.iter().map(|name| self.packable_precision(name)));
        let keeps_precision = matches!(backend, Backend::Tuned) && self.parameters() > FITS_IN_CACHE;
        let are_alike = precisions.iter().all(|precision| *precision == precisions[0]);
        let Some(precision) = precisions[0].filter(|_| keeps_precision && are_alike) else {
            return Linear::new(&self.stacked(names.iter().cloned(), &shape)?, bias, backend);
        };
        let parts = names.iter().map(|name| self.take(name, &shape)).collect::<Result<Vec<_>>>()?;
        let [outputs, inputs] = shape;
        let read = |rows: Range<usize>, bytes: &mut [u8]| {
            let row_bytes = bytes.len() / rows.len();
            for (part, first) in parts.iter().zip((0..).step_by(outputs)) {
                let (start, end) = (rows.start.max(first), rows.end.min(first + outputs));
                if start < end {
                    let own = &mut bytes[(start - rows.start) * row_bytes..(end - rows.start) * row_bytes];
                    part.read_into((start - first) * row_bytes, own)?;
                }
            }
            Ok(())
        };
        Linear::read(precision, [names.len() * outputs, inputs], &read, bias)
    }

    /// `None` for a tensor that must pass through float32, as one does that an adapter changes.
    fn packable_precision(&self, name: &str) -> Option<Precision> {
        self.stored.get(name).filter(|_| !self.updates.contains_key(name))?.packable_precision()
    }

    /// Tensors of one shape, joined along their first dimension.
    pub fn stacked(&self, names: impl Iterator<Item = String>, shape: &[usize]) -> Result<Tensor> {
        Ok(Tensor::cat(&names.map(|name| self.get(&name, shape)).collect::<Result<Vec<_>>>()?, 0)?)
    }

    /// Fails unless the files have this tensor in this shape.
    pub fn check(&self, name: &str, shape: &[usize]) -> Result<()> {
        if self.made.is_some() {
            return Ok(());
        }
        let stored = self.stored(name)?.shape();
        ensure!(stored == shape, "{name} has the shape {stored:?}, but config.json asks for {shape:?}");
        ensure!(!shape.contains(&0), "{name} is empty");
        Ok(())
    }

    /// In float32, on the CPU.
    pub fn get(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        if let Some(made) = &self.made {
            return (made.make)(name, shape);
        }
        let tensor = self.take(name, shape)?.values()?;
        match self.updates.get(name) {
            Some(update) => update.added_to(&tensor).with_context(|| format!("the adapter does not fit {name}")),
            None => Ok(tensor),
        }
    }

    /// Checks a tensor, and notes that a loader has a place for it.
    fn take(&self, name: &str, shape: &[usize]) -> Result<&Stored> {
        self.check(name, shape)?;
        self.unread.lock().unwrap_or_else(PoisonError::into_inner).remove(name);
        self.stored(name)
    }

    /// For when a loader is done. A tensor that it left is a part of the model that would not run.
    pub fn ensure_all_read(&self) -> Result<()> {
        let unread = self.unread.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(first) = unread.iter().min() else { return Ok(()) };
        anyhow::bail!(
            "its weights hold {} that the model in config.json has no place for, such as {first}",
            counted(unread.len(), "tensor")
        )
    }
}
