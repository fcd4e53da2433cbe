//! Reads a model's tensors one at a time, so that its files are never held whole.

use std::collections::{BTreeMap, HashSet};
use std::io::{Read, SeekFrom};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use candle_core::{DType, Device, Tensor};
use safetensors::tensor::Dtype;

use super::index::{self, Entry, dense_strides};
use super::{Checkpoint, Stream};

pub struct Weights {
    files: Vec<Mutex<Box<dyn Stream>>>,
    /// With the number of its file.
    entries: BTreeMap<String, (usize, Entry)>,
    /// In place of files: the names that it has, and what gives their tensors.
    made: Option<(Vec<String>, Box<Make>)>,
}

type Make = dyn Fn(&str, &[usize]) -> Result<Tensor> + Send + Sync;

impl Weights {
    pub fn open(checkpoint: &Checkpoint) -> Result<Self> {
        let (mut files, mut entries) = (Vec::new(), BTreeMap::new());
        for file in checkpoint.weight_files()?.into_iter().filter(|file| !file.ends_with(".json")) {
            let (mut stream, mut seen) = (checkpoint.require(&file)?, HashSet::new());
            let listed = index::read(&mut stream, file.ends_with(".safetensors"))
                .with_context(|| format!("{file} is damaged"))?;
            // PyTorch lists tied embeddings under each of their names, and safetensors under one.
            let is_first = |(name, entry): &(String, Entry)| {
                !["shared", "embed_tokens", "lm_head", "output_projection"].iter().any(|part| name.contains(part))
                    || seen.insert(entry.offset)
            };
            entries.extend(listed.into_iter().filter(is_first).map(|(name, entry)| (name, (files.len(), entry))));
            files.push(Mutex::new(stream));
        }
        // Some BART checkpoints were saved without the wrapper that gives their names this start.
        if entries.contains_key("encoder.layers.0.fc1.weight") {
            entries = entries.into_iter().map(|(name, entry)| (format!("model.{name}"), entry)).collect();
        }
        Ok(Self { files, entries, made: None })
    }

    /// For a model in training. `make` is given a name and a shape.
    pub fn made_by(
        names: Vec<String>,
        make: impl Fn(&str, &[usize]) -> Result<Tensor> + Send + Sync + 'static,
    ) -> Self {
        Self { files: Vec::new(), entries: BTreeMap::new(), made: Some((names, Box::new(make))) }
    }

    pub fn parameters(&self) -> usize {
        self.entries
            .values()
            .map(|(_, entry)| entry.shape.iter().fold(1, |count: usize, &length| count.saturating_mul(length)))
            .sum()
    }

    pub fn names(&self) -> Vec<String> {
        self.entries.keys().cloned().collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.entries.contains_key(name)
            || self.made.as_ref().is_some_and(|made| made.0.iter().any(|known| known == name))
    }

    /// The first of `names` that the files have, since tied weights are saved under any one of theirs.
    pub fn first_of<'a>(&self, names: &[&'a str]) -> &'a str {
        names.iter().find(|name| self.has(name)).unwrap_or(&names[0])
    }

    /// A tensor as it is stored: its type, its shape, and its bytes row after row.
    pub fn raw(&self, name: &str) -> Result<(Dtype, Vec<usize>, Vec<u8>)> {
        let (file, entry) = self.entry(name)?;
        let mut bytes = vec![0; entry.extent().unwrap_or(0)];
        {
            let mut stream = self.files[*file].lock().unwrap_or_else(PoisonError::into_inner);
            stream.seek(SeekFrom::Start(entry.offset))?;
            stream.read_exact(&mut bytes).with_context(|| format!("cannot read {name}"))?;
        }
        if entry.strides != dense_strides(&entry.shape) && !entry.shape.contains(&0) {
            let widen = |places: Vec<usize>, (&length, &stride): (&usize, &usize)| {
                places.into_iter().flat_map(|place| (0..length).map(move |step| place + step * stride)).collect()
            };
            let (places, width) = (entry.shape.iter().zip(&entry.strides).fold(vec![0], widen), entry.element_bytes());
            bytes = places.into_iter().flat_map(|place| &bytes[place * width..][..width]).copied().collect();
        }
        Ok((entry.dtype, entry.shape.clone(), bytes))
    }

    fn entry(&self, name: &str) -> Result<&(usize, Entry)> {
        self.entries.get(name).with_context(|| format!("its weights have no tensor {name}"))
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
        let stored = &self.entry(name)?.1.shape;
        ensure!(stored == shape, "{name} has the shape {stored:?}, but config.json asks for {shape:?}");
        ensure!(!shape.contains(&0), "{name} is empty");
        Ok(())
    }

    /// In float32, on the CPU.
    pub fn get(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        if let Some((_, make)) = &self.made {
            return make(name, shape);
        }
        self.check(name, shape)?;
        let (dtype, _, bytes) = self.raw(name)?;
        let dtype = match dtype {
            Dtype::F32 => DType::F32,
            Dtype::F16 => DType::F16,
            Dtype::BF16 => DType::BF16,
            other => bail!("{name} is stored as {other}: Headscope reads float32, float16 and bfloat16"),
        };
        Ok(Tensor::from_raw_buffer(&bytes, dtype, shape, &Device::Cpu)?.to_dtype(DType::F32)?)
    }
}
