//! A model's weights as variables, which its own loader asks for by name.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use candle_core::{DType, Device, Tensor, Var};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::engine::checkpoint::{Config, Weights};
use crate::engine::kernels::Backend;
use crate::engine::model::Network;

pub(super) struct Parameters {
    pub learnt: BTreeMap<String, Var>,
    /// Stored tables of positions.
    fixed: BTreeMap<String, Tensor>,
}

pub(super) fn is_embedding(name: &str) -> bool {
    ["shared", "embed_tokens", "lm_head"].iter().any(|part| name.contains(part))
}

/// As PyTorch starts them, but with biases of zero.
fn initial(name: &str, shape: &[usize], seed: u64) -> Result<Tensor> {
    let reach = match *shape {
        [_, width] if is_embedding(name) => (3.0 / width as f32).sqrt(),
        [gates, _] if name.contains("weight_") => (4.0 / gates as f32).sqrt(),
        [_, inputs] if name.ends_with("weight") => (inputs as f32).sqrt().recip(),
        _ => return Ok(Tensor::full(f32::from(name.ends_with("weight")), shape, &Device::Cpu)?.contiguous()?),
    };
    let mut random = ChaCha8Rng::seed_from_u64(xxhash_rust::xxh3::xxh3_64_with_seed(name.as_bytes(), seed));
    let values = (0..shape.iter().product()).map(|_: usize| random.random_range(-reach..reach));
    Ok(Tensor::from_vec(values.collect(), shape, &Device::Cpu)?)
}

impl Parameters {
    /// Those of `stored`, or random ones.
    pub fn new(config: &Config, stored: Option<Weights>, seed: u64) -> Result<Self> {
        let asked = Arc::new(Mutex::new(BTreeMap::new()));
        let tied_and_biased = || vec!["model.shared.weight".to_owned(), "final_logits_bias".to_owned()];
        let names = stored.as_ref().map_or_else(tied_and_biased, Weights::names);
        let record = asked.clone();
        let start = config.start_token as usize;
        let weights = Weights::made_by(names, move |name, shape| {
            let mut tensor =
                stored.as_ref().map_or_else(|| initial(name, shape, seed), |stored| stored.get(name, shape))?;
            // The decoder starts from `<pad>`, which reads as zero.
            if stored.is_none() && is_embedding(name) {
                tensor = tensor.slice_scatter0(&Tensor::zeros((1, shape[1]), DType::F32, &Device::Cpu)?, start)?;
            }
            record.lock().unwrap_or_else(PoisonError::into_inner).insert(name.to_owned(), tensor.clone());
            Ok(tensor)
        });
        Network::load(config, &weights, &Backend::Tuned)?;
        let asked = std::mem::take(&mut *asked.lock().unwrap_or_else(PoisonError::into_inner));
        let (fixed, learnt): (BTreeMap<_, _>, BTreeMap<_, _>) =
            asked.into_iter().partition(|(name, _)| name.contains("embed_positions"));
        let learnt = learnt.into_iter().map(|(name, tensor)| Ok((name, Var::from_tensor(&tensor)?)));
        Ok(Self { fixed, learnt: learnt.collect::<Result<_>>()? })
    }

    pub fn count(&self) -> usize {
        self.learnt.values().map(|var| var.elem_count()).sum()
    }

    pub fn tensors(&self) -> HashMap<String, Tensor> {
        let learnt = self.learnt.iter().map(|(name, var)| (name.clone(), var.as_tensor().clone()));
        learnt.chain(self.fixed.clone()).collect()
    }

    /// With the present weights. Gradients reach them if the backend is one that learns.
    pub fn network(&self, config: &Config, backend: &Backend) -> Result<Network> {
        let learns = matches!(backend, Backend::Differentiable(_) | Backend::PlainTraining(..));
        let tensors = self.tensors();
        let weights = Weights::made_by(tensors.keys().cloned().collect(), move |name, _| {
            Ok(if learns { tensors[name].clone() } else { tensors[name].detach() })
        });
        Network::load(config, &weights, backend)
    }
}
