//! The folder of a run: the best model so far and, until the run ends, what it needs to go on.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use candle_core::{DType, Device, Tensor};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::optimiser::Optimiser;
use super::parameters::Parameters;
use super::start::Files;
use crate::common::files::write_whole;
use crate::common::output::{InputFiles, OutputFolder};
use crate::engine::checkpoint::{Checkpoint, WEIGHTS_FILE};
use crate::engine::model::write_weights;

const RECORD_FILE: &str = "training.json";
const STATE_FILE: &str = "training-state-1.bin";

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Reached {
    pub step: usize,
    pub best: Option<Best>,
}

/// The step with the least development loss.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Best {
    pub step: usize,
    pub loss: f64,
}

#[derive(Serialize, Deserialize)]
struct State {
    run: u128,
    reached: Reached,
    /// Both are in the parameters' order.
    weights: Vec<Vec<f32>>,
    moments: Vec<Vec<f32>>,
}

pub(super) struct Folder {
    path: PathBuf,
    files: Files,
    /// A hash of everything that decides the result.
    run: u128,
}

impl Folder {
    /// Fails if it holds a model, unless that is an unfinished run's.
    pub fn open(path: &Path, files: Files, settings: &impl Serialize) -> Result<Self> {
        let existing = Checkpoint::folder(path);
        ensure!(
            !existing.holds_model() || existing.has(STATE_FILE),
            "{} already holds a model: choose another folder",
            path.display()
        );
        if !existing.has(STATE_FILE) {
            let names = files.iter().map(|(name, _)| *name).chain([RECORD_FILE]);
            OutputFolder::open(path, InputFiles::default())?.reserve(names)?;
        }
        let run = xxhash_rust::xxh3::xxh3_128(&serde_json::to_vec(&(settings, &files))?);
        Ok(Self { path: path.to_owned(), files, run })
    }

    /// Takes up an unfinished run, or marks the folder as a new one's.
    pub fn restore(&self, parameters: &Parameters, optimiser: &mut Optimiser) -> Result<Reached> {
        let file = self.path.join(STATE_FILE);
        // A run that saved no model has nothing to lose.
        let is_ours =
            || std::fs::read(&file).ok().and_then(|bytes| postcard::from_bytes::<u128>(&bytes).ok()) == Some(self.run);
        if !self.path.join(WEIGHTS_FILE).exists() && !is_ours() {
            let start = Reached { step: 0, best: None };
            return self.write_state(parameters, optimiser, start).map(|()| start);
        }
        let damaged = || format!("{} is damaged", file.display());
        let state: State = postcard::from_bytes(&std::fs::read(&file)?).with_context(damaged)?;
        ensure!(
            state.run == self.run,
            "{} holds an unfinished run with other data or settings: repeat that command, or choose another folder",
            self.path.display()
        );
        ensure!(state.moments.iter().map(Vec::len).eq(optimiser.moments.values().map(Vec::len)), damaged());
        for (var, values) in parameters.learnt.values().zip(state.weights) {
            var.set(&Tensor::from_vec(values, var.shape(), &Device::Cpu)?).with_context(damaged)?;
        }
        for (moments, stored) in optimiser.moments.values_mut().zip(state.moments) {
            *moments = stored;
        }
        Ok(state.reached)
    }

    fn write(&self, file: &str, bytes: &[u8]) -> Result<()> {
        write_whole(&self.path.join(file), |out| Ok(out.write_all(bytes)?))
    }

    pub fn write_state(&self, parameters: &Parameters, optimiser: &Optimiser, reached: Reached) -> Result<()> {
        let weights = parameters.learnt.values().map(|var| var.flatten_all()?.to_vec1()).collect::<Result<_, _>>()?;
        let moments = optimiser.moments.values().cloned().collect();
        self.write(STATE_FILE, &postcard::to_stdvec(&State { run: self.run, reached, weights, moments })?)
    }

    pub fn write_model(&self, parameters: &Parameters, dtype: DType, record: &Value) -> Result<()> {
        self.files.iter().try_for_each(|(name, bytes)| self.write(name, bytes))?;
        let tensors =
            parameters.tensors().into_iter().map(|(name, tensor)| Ok((name, tensor.detach().to_dtype(dtype)?)));
        write_weights(tensors.collect::<Result<_>>()?, &self.path)?;
        self.write(RECORD_FILE, format!("{record:#}\n").as_bytes())
    }

    pub fn finish(self) -> Result<()> {
        Ok(std::fs::remove_file(self.path.join(STATE_FILE))?)
    }
}
