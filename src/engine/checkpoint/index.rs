//! Where each tensor lies in a file of weights: safetensors, or PyTorch's zip or older format.

use std::collections::HashMap;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use safetensors::tensor::{Dtype, Metadata};

use super::pickle::{Node, Pickle, number};

const MOST_DIMENSIONS: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Entry {
    pub dtype: Dtype,
    pub shape: Vec<usize>,
    /// In elements.
    pub strides: Vec<usize>,
    /// Of its first element, in the file.
    pub offset: u64,
}

type Index = Vec<(String, Entry)>;

/// A tensor of a PyTorch file. Its offset counts from the start of its storage, which tensors may share.
struct Pickled {
    name: String,
    storage: String,
    entry: Entry,
}

impl Entry {
    pub fn element_bytes(&self) -> usize {
        self.dtype.bitsize().div_ceil(8)
    }

    /// The bytes from its first element to the end of its last, unless that overflows.
    pub fn extent(&self) -> Option<usize> {
        let mut elements = usize::from(!self.shape.contains(&0));
        for (length, &stride) in self.shape.iter().zip(&self.strides) {
            elements = elements.checked_add(length.saturating_sub(1).checked_mul(stride)?)?;
        }
        elements.checked_mul(self.element_bytes())
    }

    /// Whether it lies inside `room` bytes, and has no more elements than would fit there.
    fn fits(&self, room: u64) -> bool {
        let bytes = self.shape.iter().try_fold(self.element_bytes(), |bytes, &length| bytes.checked_mul(length));
        [self.extent(), bytes].into_iter().all(|bytes| bytes.is_some_and(|bytes| bytes as u64 <= room))
    }
}

pub(super) fn dense_strides(shape: &[usize]) -> Vec<usize> {
    let stride = |axis: usize| shape[axis + 1..].iter().copied().fold(1, usize::saturating_mul);
    (0..shape.len()).map(stride).collect()
}

/// In the file's order. Every entry lies inside the file.
pub(super) fn read(stream: &mut (impl Read + Seek), file: &str) -> Result<Index> {
    let size = stream.seek(SeekFrom::End(0))?;
    stream.rewind()?;
    let first = number(stream, 8).ok().context("it is empty")?;
    ensure!(&first.to_le_bytes() != b"version ", "it is a Git LFS pointer, not the weights: run git lfs pull");
    if file.ends_with(".safetensors") {
        return safetensors(stream, first, size);
    }
    stream.rewind()?;
    if first.to_le_bytes().starts_with(b"PK") { zipped(stream, size) } else { legacy(stream, size) }
}

fn safetensors(stream: &mut impl Read, index_size: u64, size: u64) -> Result<Index> {
    ensure!(index_size <= size - 8, "it is cut short, or is not a safetensors file");
    let index: Metadata = serde_json::from_reader(BufReader::new(stream.take(index_size)))?;
    let expected = (8 + index_size).saturating_add(index.data_len() as u64);
    ensure!(size >= expected, "it is cut short, at {size} of {expected} bytes");
    let entry = |name: String| {
        let info = index.info(&name).filter(|info| info.shape.len() <= MOST_DIMENSIONS)?;
        let entry = Entry {
            dtype: info.dtype,
            shape: info.shape.clone(),
            strides: dense_strides(&info.shape),
            offset: 8 + index_size + info.data_offsets.0 as u64,
        };
        entry.fits(size - entry.offset).then_some((name, entry))
    };
    Ok(index.offset_keys().into_iter().filter_map(entry).collect())
}

fn zipped(stream: &mut (impl Read + Seek), size: u64) -> Result<Index> {
    let mut archive =
        zip::ZipArchive::new(BufReader::new(stream)).ok().context("it is cut short, or is not a PyTorch file")?;
    let mut storages = HashMap::new();
    let mut pickle = None;
    for number in 0..archive.len() {
        let file = archive.by_index_raw(number)?;
        ensure!(
            file.compression() == zip::CompressionMethod::Stored || !file.name()?.contains("/data"),
            "it has been compressed again since PyTorch wrote it"
        );
        let name = file.name()?.into_owned();
        if let Some((_, key)) = name.rsplit_once("/data/") {
            let start = file.data_start().filter(|&start| start <= size).context("it is cut short")?;
            storages.insert(key.to_owned(), start..size.min(start.saturating_add(file.size())));
        } else if name.ends_with("/data.pkl") {
            pickle = Some(Pickle::read(&mut BufReader::new(file))?);
        }
    }
    placed(tensors(&pickle.context("it is not a PyTorch file")?)?, &storages)
}

/// Three pickles about the file, the state dict, and the keys of the storages, which then follow in that order.
fn legacy(stream: &mut (impl Read + Seek), size: u64) -> Result<Index> {
    let mut input = BufReader::new(stream);
    let pickles = (0..5).map(|_| Pickle::read(&mut input)).collect::<Result<Vec<_>>>()?;
    let tensors = tensors(&pickles[3])?;
    let keys = &pickles[4];
    let widths: HashMap<_, _> = tensors.iter().map(|tensor| (&*tensor.storage, tensor.entry.element_bytes())).collect();
    let mut storages = HashMap::new();
    for key in keys.items(keys.root).iter().filter_map(|&key| keys.text(key)) {
        let elements = number(&mut input, 8)?;
        let bytes = elements.saturating_mul(*widths.get(key).context("it holds more than a model's weights")? as u64);
        let start = input.stream_position()?;
        ensure!(bytes <= size - start, "it is cut short");
        input.seek(SeekFrom::Start(start + bytes))?;
        storages.insert(key.to_owned(), start..start + bytes);
    }
    placed(tensors, &storages)
}

fn tensors(pickle: &Pickle) -> Result<Vec<Pickled>> {
    let describe = |&[name, value]: &[usize; 2]| {
        let parameter = pickle.call_of(value, "_rebuild_parameter").unwrap_or_default();
        let tensor = parameter.first().copied().unwrap_or(value);
        let &[storage, offset, shape, strides, ..] = pickle.call_of(tensor, "_rebuild_tensor")? else { return None };
        let Node::Persistent(storage) = pickle.nodes[storage] else { return None };
        let &[_, class, key, ..] = pickle.items(storage) else { return None };
        let dtype = match pickle.text(class)?.strip_suffix("Storage")? {
            "Float" => Dtype::F32,
            "Half" => Dtype::F16,
            "BFloat16" => Dtype::BF16,
            "Double" => Dtype::F64,
            "Long" => Dtype::I64,
            "Int" => Dtype::I32,
            "Byte" | "Bool" | "Char" => Dtype::U8,
            _ => return None,
        };
        let sizes = |node: usize| {
            let items = Some(pickle.items(node)).filter(|items| items.len() <= MOST_DIMENSIONS)?;
            items.iter().map(|&item| pickle.size(item)).collect::<Option<Vec<_>>>()
        };
        let offset = (pickle.size(offset)? as u64).checked_mul(dtype.bitsize() as u64 / 8)?;
        let entry = Entry { dtype, shape: sizes(shape)?, strides: sizes(strides)?, offset };
        let short = |node: usize| pickle.text(node).filter(|text| text.len() < 256).map(str::to_owned);
        (entry.shape.len() == entry.strides.len()).then_some(Pickled {
            name: short(name)?,
            storage: short(key)?,
            entry,
        })
    };
    let found: Vec<_> = pickle.items(pickle.root).as_chunks().0.iter().filter_map(describe).collect();
    ensure!(!found.is_empty(), "it holds no weights by name, as transformers saves them");
    Ok(found)
}

/// `storages` gives the bytes of the file that each takes.
fn placed(tensors: Vec<Pickled>, storages: &HashMap<String, Range<u64>>) -> Result<Index> {
    let place = |Pickled { name, storage, entry }| {
        let room = |bytes: &Range<u64>| (bytes.end - bytes.start).checked_sub(entry.offset);
        let bytes = storages.get(&storage).filter(|bytes| room(bytes).is_some_and(|room| entry.fits(room)));
        let offset = bytes.with_context(|| format!("{name} is cut short"))?.start + entry.offset;
        Ok((name, Entry { offset, ..entry }))
    };
    tensors.into_iter().map(place).collect()
}
