//! The encoder's states layer by layer, and the target embeddings, for probes.

use anyhow::Result;
use candle_core::{Device, Tensor};

use super::network::Body;
use super::stack::join_rows;
use super::{Keep, Network, Source};
use crate::control::Control;
use crate::heads::HeadMask;

impl Network {
    /// Not counting the embeddings.
    pub fn encoder_depth(&self) -> usize {
        match &self.parts.body {
            Body::Transformer(transformer) => transformer.encoder.blocks.len(),
            Body::Lstm(lstm) => lstm.encoder_depth(),
        }
    }

    /// For the embeddings and then each layer: one row a token, source after source. A Transformer's last has its final norm.
    pub fn encoder_states(&self, sources: &[&[u32]], mask: &HeadMask, control: &dyn Control) -> Result<Vec<Tensor>> {
        let states: Result<Vec<_>> = match &self.parts.body {
            Body::Lstm(lstm) => lstm.encoder_states(sources, control),
            Body::Transformer(transformer) => {
                let sources: Vec<_> = sources.iter().map(|tokens| Source { tokens, mask, base: None }).collect();
                let passed = transformer.encode(&Vec::from_iter(&sources), Some(Keep::States), control)?;
                let inputs = |block: usize| {
                    join_rows(&Vec::from_iter(passed.records.iter().map(|record| record.blocks[block].input.clone())))
                };
                (0..self.encoder_depth()).map(inputs).chain([Ok(passed.output.clone())]).collect()
            }
        };
        states?.iter().map(|layer| Ok(layer.to_device(&Device::Cpu)?)).collect()
    }

    /// One row a token, scaled as the decoder reads them, without positions.
    pub fn target_embeddings(&self, tokens: &[u32]) -> Result<Tensor> {
        match &self.parts.body {
            Body::Transformer(transformer) => transformer.decoder.embedding.of_tokens(tokens),
            Body::Lstm(lstm) => lstm.embedding.of_tokens(tokens),
        }
    }
}
