//! Builds a body from a checkpoint. Only here does the architecture matter: a family is its loader.

mod bart;
mod llama;
mod loader;
mod lstm;
mod t5;

pub use loader::{MOST_POSITIONS, Parts, Projections, Readers};

use anyhow::{Result, bail};

use self::loader::Loader;
use crate::engine::checkpoint::{Architecture, Config, Weights};
use crate::engine::heads::LayerId;
use crate::engine::kernels::Backend;

pub fn load(Config { architecture, removed, .. }: &Config, weights: &Weights, backend: &Backend) -> Result<Parts> {
    match architecture {
        Architecture::Bart(config) => Loader { config, removed, weights, backend }.load(),
        Architecture::T5(config) => Loader { config, removed, weights, backend }.load(),
        Architecture::Causal(config) => Loader { config: &**config, removed, weights, backend }.load(),
        Architecture::Lstm(config) => Loader { config, removed, weights, backend }.load(),
    }
}

/// Where a checkpoint keeps the weights that pruning changes.
pub fn projections(config: &Config, layer: LayerId) -> Result<Projections> {
    match &config.architecture {
        Architecture::Bart(config) => Ok(bart::projections(config, layer)),
        Architecture::T5(config) => Ok(t5::projections(config, layer)),
        Architecture::Causal(config) => Ok(llama::projections(config, layer)),
        Architecture::Lstm(_) => bail!("an LSTM has one head, which it cannot do without. It can be exported scaled"),
    }
}

/// Where a checkpoint keeps the weights that a scale or a mean is folded into.
pub fn readers(config: &Config, layer: LayerId) -> Readers {
    match &config.architecture {
        Architecture::Bart(config) => Readers::of(bart::projections(config, layer), true),
        Architecture::T5(config) => Readers::of(t5::projections(config, layer), false),
        Architecture::Causal(config) => Readers::of(llama::projections(config, layer), config.biases.attention_output),
        Architecture::Lstm(config) => lstm::readers(config),
    }
}
