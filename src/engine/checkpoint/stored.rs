//! One tensor where it lies in a file, which is read only when it is asked for.

use std::collections::BTreeMap;
use std::io::{Read, SeekFrom};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, bail};
use candle_core::{DType, Device, Tensor};
use safetensors::tensor::Dtype;

use super::index::{Entry, dense_strides};
use super::{Checkpoint, Stream, index};
use crate::engine::kernels::Precision;

pub(super) type Tensors = BTreeMap<String, Stored>;

#[derive(Clone)]
pub(super) struct Stored {
    /// As its file has it.
    pub name: String,
    file: Arc<Mutex<Box<dyn Stream>>>,
    entry: Entry,
}

impl Stored {
    pub fn all_in(checkpoint: &Checkpoint, file: &str) -> Result<Tensors> {
        let mut stream = checkpoint.require(file)?;
        let listed = index::read(&mut stream, file).with_context(|| format!("{file} is damaged"))?;
        let file = Arc::new(Mutex::new(stream));
        Ok(listed.into_iter().map(|(name, entry)| (name.clone(), Self { name, file: file.clone(), entry })).collect())
    }

    pub fn shape(&self) -> &[usize] {
        &self.entry.shape
    }

    pub fn dtype(&self) -> Dtype {
        self.entry.dtype
    }

    pub fn elements(&self) -> usize {
        self.shape().iter().product()
    }

    /// `None` unless it holds floats that lie row after row, so that they can be packed as they are read.
    pub fn packable_precision(&self) -> Option<Precision> {
        match self.dtype() {
            _ if self.entry.strides != dense_strides(self.shape()) => None,
            Dtype::F32 => Some(Precision::F32),
            Dtype::F16 => Some(Precision::F16),
            Dtype::BF16 => Some(Precision::Bf16),
            _ => None,
        }
    }

    /// Row after row.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        let Entry { shape, strides, .. } = &self.entry;
        let bytes = self.read(0, self.extent())?;
        if *strides == dense_strides(shape) || shape.contains(&0) {
            return Ok(bytes);
        }
        let along_axis = |places: Vec<usize>, (&length, &stride): (&usize, &usize)| {
            places.into_iter().flat_map(|place| (0..length).map(move |step| place + step * stride)).collect()
        };
        let places = shape.iter().zip(strides).fold(vec![0], along_axis);
        let width = self.entry.element_bytes();
        Ok(places.into_iter().flat_map(|place| &bytes[place * width..][..width]).copied().collect())
    }

    /// In float32, on the CPU.
    pub fn values(&self) -> Result<Tensor> {
        let dtype = match self.dtype() {
            Dtype::F32 => DType::F32,
            Dtype::F16 => DType::F16,
            Dtype::BF16 => DType::BF16,
            other => bail!("{} is stored as {other}: Headscope reads float32, float16 and bfloat16", self.name),
        };
        Ok(Tensor::from_raw_buffer(&self.bytes()?, dtype, self.shape(), &Device::Cpu)?.to_dtype(DType::F32)?)
    }

    /// Whether the two are stored alike, byte for byte. A table may take a gigabyte, so they are compared in pieces.
    pub fn is_copy_of(&self, other: &Self) -> Result<bool> {
        const PIECE: usize = 1 << 18;
        // PyTorch lists a tied tensor under each of its names, and stores it once.
        if Arc::ptr_eq(&self.file, &other.file) && self.entry == other.entry {
            return Ok(true);
        }
        if self.entry != (Entry { offset: self.entry.offset, ..other.entry.clone() }) {
            return Ok(false);
        }
        for start in (0..self.extent()).step_by(PIECE) {
            let length = PIECE.min(self.extent() - start);
            if self.read(start, length)? != other.read(start, length)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn extent(&self) -> usize {
        self.entry.extent().unwrap_or(0)
    }

    fn read(&self, start: usize, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.read_into(start, &mut bytes)?;
        Ok(bytes)
    }

    /// Its bytes as they lie, from the byte `start` on.
    pub fn read_into(&self, start: usize, bytes: &mut [u8]) -> Result<()> {
        let mut stream = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        stream.seek(SeekFrom::Start(self.entry.offset + start as u64))?;
        stream.read_exact(bytes).with_context(|| format!("cannot read {}", self.name))
    }
}
