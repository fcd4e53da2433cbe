//! Reads a network's insides: attention and values for pictures, states and embeddings for probes.
//!
//! A pass leaves out removed heads and hidden keys. Here they get their places back, filled with zeros.

use anyhow::{Context, Result};
use candle_core::{DType, Device, Tensor};

use super::Network;
use crate::common::control::Control;
use crate::engine::heads::{HeadKind, HeadMask, LayerId};
use crate::engine::model::body::{BlockRecord, Capture, Pass, Recording, Source, StackRecord, Step};

impl Network {
    /// A layer's weights, as queries x heads x keys. A language model's are square: the prompt, then the output but for its last token.
    pub fn attention(&self, recording: &Recording, layer: LayerId) -> Result<Tensor> {
        self.weights_in(recording.side(layer.kind)?, layer, &recording.source)
    }

    /// As steps x heads that read the source x source tokens. Norm-weighted, each head's weights at a step still sum to 1.
    /// In a language model, that sum includes the weights on the output, which are left out here.
    pub fn cross_attention(&self, recording: &Recording, is_norm_weighted: bool) -> Result<Vec<f32>> {
        let weights = self.step_weights_in(&recording.decoder, &recording.source)?;
        if !is_norm_weighted {
            return on_source(&weights, &recording.source);
        }
        let layers = self.layout.layers_of(self.layout.source_kind());
        let by_head = layers.map(|layer| self.value_norms(recording, layer)).collect::<Result<Vec<_>>>()?.concat();
        let mut weighted = weights.flatten_all()?.to_vec1::<f32>()?;
        for (row, norms) in weighted.chunks_mut(weights.dim(2)?).zip(by_head.iter().cycle()) {
            let total: f32 = row.iter().zip(norms).map(|(weight, norm)| weight * norm).sum();
            for (weight, norm) in row.iter_mut().zip(norms) {
                *weight = *weight * norm / total.max(f32::MIN_POSITIVE);
            }
        }
        on_source(&Tensor::from_vec(weighted, weights.shape(), &Device::Cpu)?, &recording.source)
    }

    /// As [`Network::advance`], for sources without a base. Also gives each step's [`Network::cross_attention`].
    pub fn advance_watching(&self, steps: Vec<Step<'_, '_>>, control: &dyn Control) -> Result<(Tensor, Vec<Vec<f32>>)> {
        let sources = Vec::from_iter(steps.iter().map(|step| step.state.source.tokens));
        let passed = self.body.advance(steps, Pass { capture: Some(Capture::CrossAttention), ..self.pass(control) })?;
        let weights = passed
            .records
            .iter()
            .zip(sources)
            .map(|(record, source)| on_source(&self.step_weights_in(record, source)?, source));
        Ok((passed.output, weights.collect::<Result<_>>()?))
    }

    /// For each head and key: the length of the value after that head's slice of the output projection.
    pub fn value_norms(&self, recording: &Recording, layer: LayerId) -> Result<Vec<Vec<f32>>> {
        let block = self.block_in(recording.side(layer.kind)?, layer)?;
        let keys = if layer.kind == HeadKind::Decoder { block.input.dim(0)? } else { recording.source.len() };
        let mut norms = vec![vec![0.0; keys]; self.layout.head_count(layer.kind)];
        if let Some(heads) = self.body.heads(layer) {
            let of_kept = self.on_all_keys(
                heads.value_norms(&block.memory.values(&heads.attention)?)?,
                layer,
                &recording.source,
            )?;
            for (&head, of_head) in heads.kept.iter().zip(of_kept.to_vec2()?) {
                norms[head] = of_head;
            }
        }
        Ok(norms)
    }

    /// Each layer's outputs before their edits, as positions x the heads that have weights, side by side.
    /// A language model's positions begin with the prompt's.
    pub fn head_outputs<'a>(&self, recording: &'a Recording) -> impl Iterator<Item = (LayerId, &'a Tensor)> {
        let blocks = recording.encoder.iter().chain([&recording.decoder]).flat_map(|stack| &stack.blocks);
        blocks.filter(|block| self.body.heads(block.layer).is_some()).map(|block| (block.layer, &block.context))
    }

    /// Not counting the embeddings.
    pub fn encoder_depth(&self) -> usize {
        self.body.encoder_depth()
    }

    /// For the embeddings and then each layer: one row a token, source after source. A Transformer's last has its final norm.
    pub fn encoder_states(&self, sources: &[&[u32]], mask: &HeadMask, control: &dyn Control) -> Result<Vec<Tensor>> {
        let sources = Vec::from_iter(sources.iter().map(|tokens| Source::new(tokens, mask)));
        let states = self.body.encoder_states(&sources, self.pass(control))?;
        states.iter().map(|layer| Ok(layer.to_device(&Device::Cpu)?)).collect()
    }

    /// One row a token, scaled as the decoder reads them, without positions.
    pub fn target_embeddings(&self, tokens: &[u32]) -> Result<Tensor> {
        self.body.target_embedding().of_tokens(tokens)
    }

    fn block_in<'a>(&self, record: &'a StackRecord, layer: LayerId) -> Result<&'a BlockRecord> {
        self.layout.check(layer.head(0))?;
        record.blocks.iter().find(|block| block.layer == layer).context("a layer was not recorded")
    }

    fn weights_in(&self, record: &StackRecord, layer: LayerId, source: &[u32]) -> Result<Tensor> {
        let block = self.block_in(record, layer)?;
        let head_count = self.layout.head_count(layer.kind);
        let Some(heads) = self.body.heads(layer) else {
            let queries = block.input.dim(0)?;
            let keys = if layer.kind == HeadKind::Cross { source.len() } else { queries };
            return Ok(Tensor::zeros((queries, head_count, keys), DType::F32, &Device::Cpu)?);
        };
        let mut weights = block.weights.clone().context("attention was not recorded")?;
        if heads.kept.len() < head_count {
            weights = spread(&weights, 1, heads.kept.iter().map(|&head| head as u32).collect(), head_count)?;
        }
        self.on_all_keys(weights, layer, source)
    }

    /// Steps x heads that read the source x keys.
    fn step_weights_in(&self, record: &StackRecord, source: &[u32]) -> Result<Tensor> {
        let steps = record.output.dim(0)?;
        // A language model's queries begin in the prompt.
        let of_steps = |layer| {
            let weights = self.weights_in(record, layer, source)?;
            Ok(weights.narrow(0, weights.dim(0)? - steps, steps)?)
        };
        let layers = self.layout.layers_of(self.layout.source_kind()).map(of_steps).collect::<Result<Vec<_>>>()?;
        // A layer whose heads were all removed remembers nothing, so its zeros may be too few.
        let keys = layers.iter().map(|weights| weights.dims()[2]).fold(source.len(), usize::max);
        let padded = layers.iter().map(|weights| weights.pad_with_zeros(2, 0, keys - weights.dims()[2]));
        Ok(Tensor::cat(&padded.collect::<Result<Vec<_>, _>>()?, 1)?)
    }

    /// The keys are the last axis of `values`.
    pub(super) fn on_all_keys(&self, values: Tensor, layer: LayerId, source: &[u32]) -> Result<Tensor> {
        match self.word_level.as_ref().filter(|_| layer.kind == HeadKind::Cross) {
            Some(word_ends) => spread(&values, values.rank() - 1, word_ends.visible(source), source.len()),
            None => Ok(values),
        }
    }
}

/// The weights on the source, whose keys come first.
fn on_source(weights: &Tensor, source: &[u32]) -> Result<Vec<f32>> {
    Ok(weights.narrow(2, 0, source.len())?.flatten_all()?.to_vec1()?)
}

/// Moves the slices of `values` along `axis` to `places` among `count`, with zeros between.
fn spread(values: &Tensor, axis: usize, places: Vec<u32>, count: usize) -> Result<Tensor> {
    let mut shape = values.dims().to_vec();
    shape[axis] = count;
    let zeros = Tensor::zeros(shape, DType::F32, values.device())?;
    Ok(zeros.index_add(&Tensor::new(places, values.device())?, &values.contiguous()?, axis)?)
}
