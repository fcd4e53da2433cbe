//! Encoding, decoder steps and recording, whatever the architecture.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use candle_core::{DType, Device, Tensor};

use super::heads::{Heads, value_norms};
use super::lstm::Lstm;
use super::recording::{BlockRecord, Keep, Recording, StackRecord};
use super::stack::Passed;
use super::transformer::Transformer;
use super::{WordEnds, bart, lstm, t5};
use crate::checkpoint::{Architecture, Config, Weights};
use crate::control::Control;
use crate::heads::{HeadKind, HeadLayout, HeadMask, LayerId};
use crate::kernels::{Additions, Anchors, Attention, Backend, Batching, KeyValues, Linear, Span, pick};

/// Immutable, so that threads can share it. What a sentence needs is in its [`DecoderState`].
#[derive(Clone)]
pub struct Network {
    pub(super) parts: Arc<Parts>,
    pub batching: Arc<Batching>,
    /// With these, cross-attention sees only the ends of words.
    pub word_level: Option<Arc<WordEnds>>,
    /// Heads whose weights were deleted. They keep their places in the grid.
    pub removed: HeadMask,
    pub start_token: u32,
    pub end_token: u32,
    pub forced_first_token: Option<u32>,
}

/// What a family's loader builds.
pub(super) struct Parts {
    pub layout: HeadLayout,
    pub max_positions: usize,
    pub body: Body,
    pub output: Arc<Linear>,
}

pub(super) enum Body {
    Transformer(Box<Transformer>),
    Lstm(Box<Lstm>),
}

/// A sentence to encode under a mask.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub tokens: &'a [u32],
    pub mask: &'a HeadMask,
    /// A pass of the same network over the same sentence, under any mask. It saves work and changes no result.
    pub base: Option<&'a Recording>,
}

/// One translation in progress. Clones share their memories until they differ.
#[derive(Clone)]
pub struct DecoderState<'a> {
    pub(super) mask: &'a HeadMask,
    /// Present while the encoder's output is that of the recording and nothing has been decoded.
    pub(super) base: Option<&'a Recording>,
    /// One for each of the decoder's attention blocks.
    pub(super) memories: Vec<KeyValues>,
    pub(super) len: usize,
    /// What an LSTM's last step left.
    pub(super) carried: Option<Span>,
}

impl DecoderState<'_> {
    /// Forgets all but the first `len` inputs, as when a draft is rejected. See [`Network::checks_drafts`].
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }
}

/// Inputs to add to one state.
pub struct Step<'s, 'a> {
    pub state: &'s mut DecoderState<'a>,
    pub inputs: &'s [u32],
}

impl Network {
    pub fn load(config: &Config, weights: &Weights, backend: &Backend) -> Result<Self> {
        let parts = match &config.architecture {
            Architecture::Bart(bart) => bart::load(bart, &config.removed, weights, backend)?,
            Architecture::T5(t5) => t5::load(t5, &config.removed, weights, backend)?,
            Architecture::Lstm(lstm) => lstm::load(lstm, weights, backend)?,
        };
        weights.ensure_all_read()?;
        let known = parts.output.outputs();
        for token in [config.start_token, config.end_token].into_iter().chain(config.forced_first_token) {
            ensure!((token as usize) < known, "its config names token {token}, but it has only {known}");
        }
        parts.layout.check_mask(&config.removed)?;
        let Config { start_token, end_token, forced_first_token, .. } = *config;
        Ok(Self {
            parts: Arc::new(parts),
            batching: Arc::new(Batching::new(backend)),
            word_level: None,
            removed: config.removed.clone(),
            start_token,
            end_token,
            forced_first_token,
        })
    }

    pub fn is_tuned(&self) -> bool {
        self.parts.output.is_tuned()
    }

    pub fn vocabulary_size(&self) -> usize {
        self.parts.output.outputs()
    }

    pub fn layout(&self) -> HeadLayout {
        self.parts.layout
    }

    /// The most tokens that a source or a target may have.
    pub fn max_positions(&self) -> usize {
        self.parts.max_positions
    }

    /// How many keys and values a translation keeps for each token of its source.
    pub fn values_per_source_token(&self) -> usize {
        match &self.parts.body {
            Body::Lstm(lstm) => 2 * lstm.attention.head_width,
            Body::Transformer(transformer) => {
                let cross = transformer.decoder.blocks.iter().filter(|block| block.layer.kind == HeadKind::Cross);
                cross
                    .map(
                        |block| if let Heads::Some(heads) = &block.heads { heads.keys_and_values.outputs() } else { 0 },
                    )
                    .sum()
            }
        }
    }

    /// An LSTM takes one step at a time, and cannot take one back.
    pub fn checks_drafts(&self) -> bool {
        matches!(self.parts.body, Body::Transformer(_))
    }

    pub fn encode<'a>(&self, sources: &[Source<'a>], control: &dyn Control) -> Result<Vec<DecoderState<'a>>> {
        Ok(self.encode_keeping(sources, None, control)?.0)
    }

    /// The decoder's last state for every input, in the order of `steps`.
    pub fn advance(&self, steps: Vec<Step<'_, '_>>, control: &dyn Control) -> Result<Tensor> {
        let Passed { output, rows, .. } = self.decode(steps, None, control)?;
        pick(&output, rows.into_iter().flatten().map(|row| row as u32).collect())
    }

    /// Frees what finished translations have left beside the memories of these.
    pub fn compact(&self, mut states: Vec<&mut DecoderState<'_>>) -> Result<()> {
        let blocks = states.first().map_or(0, |state| state.memories.len());
        (0..blocks).try_for_each(|block| {
            KeyValues::compact(states.iter_mut().map(|state| &mut state.memories[block]).collect())
        })
    }

    /// As [`Network::advance`], for sources without a base. Also gives, for each step, the weights of each cross layer.
    pub fn advance_watching(
        &self,
        steps: Vec<Step<'_, '_>>,
        sources: &[&[u32]],
        control: &dyn Control,
    ) -> Result<(Tensor, Vec<Vec<Tensor>>)> {
        let Passed { output, records, .. } = self.decode(steps, Some(Keep::CrossAttention), control)?;
        let weights = |(record, source): (&StackRecord, &&[u32])| {
            self.layout().layers_of(HeadKind::Cross).map(|layer| self.weights_in(record, layer, source)).collect()
        };
        Ok((output, records.iter().zip(sources).map(weights).collect::<Result<_>>()?))
    }

    /// The decoder's inputs while it writes `target`.
    pub fn inputs_for(&self, target: &[u32]) -> Vec<u32> {
        [self.start_token].into_iter().chain(target.iter().copied()).take(target.len()).collect()
    }

    /// One teacher-forced pass over sources, each with its target.
    pub fn record(
        &self,
        pairs: &[[&[u32]; 2]],
        mask: &HeadMask,
        keep: Keep,
        control: &dyn Control,
    ) -> Result<Vec<Recording>> {
        let sources: Vec<_> = pairs.iter().map(|[tokens, _]| Source { tokens, mask, base: None }).collect();
        let (mut states, encoded) = self.encode_keeping(&sources, Some(keep), control)?;
        let (inputs, mut encoded) =
            (Vec::from_iter(pairs.iter().map(|pair| self.inputs_for(pair[1]))), encoded.into_iter());
        let steps = states.iter_mut().zip(&inputs).map(|(state, inputs)| Step { state, inputs }).collect();
        let recording = |([source, target], decoder): (&[&[u32]; 2], _)| Recording {
            mask: mask.clone(),
            source: source.to_vec(),
            target: target.to_vec(),
            encoder: encoded.next(),
            decoder,
            anchors: Anchors::default(),
        };
        Ok(pairs.iter().zip(self.decode(steps, Some(keep), control)?.records).map(recording).collect())
    }

    /// A layer's weights, as queries x heads x keys. Those of a removed head, or on a hidden key, are zero.
    pub fn attention(&self, recording: &Recording, layer: LayerId) -> Result<Tensor> {
        self.weights_in(recording.side(layer.kind)?, layer, &recording.source)
    }

    fn weights_in(&self, record: &StackRecord, layer: LayerId, source: &[u32]) -> Result<Tensor> {
        let ((block, heads), queries) = (self.block_in(record, layer)?, record.output.dim(0)?);
        let (head_count, key_count) =
            (self.layout().head_count(layer.kind), if layer.kind == HeadKind::Cross { source.len() } else { queries });
        let Some((kept, ..)) = heads else {
            return Ok(Tensor::zeros((queries, head_count, key_count), DType::F32, &Device::Cpu)?);
        };
        let mut weights = block.weights.clone().context("attention was not recorded")?;
        if kept.len() < head_count {
            weights = spread(&weights, 1, kept.iter().map(|&head| head as u32).collect(), head_count)?;
        }
        self.on_all_keys(weights, 2, layer, source)
    }

    /// For each head and key: the length of the value after that head's slice of the output projection.
    pub fn value_norms(&self, recording: &Recording, layer: LayerId) -> Result<Vec<Vec<f32>>> {
        let (block, heads) = self.block_in(recording.side(layer.kind)?, layer)?;
        let keys = if layer.kind == HeadKind::Decoder { &recording.target } else { &recording.source }.len();
        let mut norms = vec![vec![0.0; keys]; self.layout().head_count(layer.kind)];
        if let Some((kept, attention, output)) = heads {
            let values = self.on_all_keys(
                value_norms(&block.memory.values()?, attention.head_width, output)?,
                1,
                layer,
                &recording.source,
            )?;
            kept.iter().zip(values.to_vec2()?).for_each(|(&head, values)| norms[head] = values);
        }
        Ok(norms)
    }

    fn on_all_keys(&self, values: Tensor, axis: usize, layer: LayerId, source: &[u32]) -> Result<Tensor> {
        match self.word_level.as_ref().filter(|_| layer.kind == HeadKind::Cross) {
            Some(word_ends) => spread(&values, axis, word_ends.visible(source), source.len()),
            None => Ok(values),
        }
    }

    /// A layer's record and, unless all were removed, its heads' numbers, their attention and their output projection.
    fn block_in<'a>(
        &self,
        record: &'a StackRecord,
        layer: LayerId,
    ) -> Result<(&'a BlockRecord, Option<HeadParts<'_>>)> {
        self.layout().check(layer.head(0))?;
        Ok(match &self.parts.body {
            Body::Lstm(lstm) => (&record.blocks[0], Some((&[0], &lstm.attention, &lstm.context))),
            Body::Transformer(transformer) => {
                let stack = if layer.kind == HeadKind::Encoder { &transformer.encoder } else { &transformer.decoder };
                let (block, record) = stack
                    .blocks
                    .iter()
                    .zip(&record.blocks)
                    .find(|(block, _)| block.layer == layer)
                    .context("a layer was not recorded")?;
                (
                    record,
                    if let Heads::Some(heads) = &block.heads {
                        Some((&heads.kept, &heads.attention, &heads.output))
                    } else {
                        None
                    },
                )
            }
        })
    }

    /// With each source's record, if they are kept and the encoder has attention.
    fn encode_keeping<'a>(
        &self,
        sources: &[Source<'a>],
        keep: Option<Keep>,
        control: &dyn Control,
    ) -> Result<(Vec<DecoderState<'a>>, Vec<StackRecord>)> {
        let mut states: Vec<_> = sources.iter().map(|source| self.state_for(source)).collect();
        let (unseen, targets): (Vec<&Source<'_>>, Vec<_>) =
            sources.iter().zip(&mut states).filter(|(_, state)| state.base.is_none()).unzip();
        if unseen.is_empty() {
            return Ok((states, Vec::new()));
        }
        let tokens: Vec<_> = unseen.iter().map(|source| source.tokens).collect();
        let passed = match &self.parts.body {
            Body::Transformer(transformer) => transformer.encode(&unseen, keep, control)?,
            Body::Lstm(lstm) => lstm.encode(&tokens, control)?,
        };
        self.remember(&passed, &tokens, targets)?;
        Ok((states, passed.records))
    }

    /// It has the base's memories if the source's mask leaves the encoder as it was.
    pub(super) fn state_for<'a>(&self, source: &Source<'a>) -> DecoderState<'a> {
        let (base, blocks) = match &self.parts.body {
            Body::Transformer(transformer) => {
                let encoder = &transformer.encoder;
                (
                    source
                        .base
                        .filter(|base| encoder.first_difference(&base.mask, source.mask) == encoder.blocks.len()),
                    transformer.decoder.blocks.len(),
                )
            }
            Body::Lstm(_) => (source.base, 1),
        };
        let memories = base.map_or_else(
            || vec![KeyValues::default(); blocks],
            |base| base.decoder.blocks.iter().map(|block| block.memory.clone()).collect(),
        );
        DecoderState { mask: source.mask, base, memories, len: 0, carried: None }
    }

    /// Gives each state the keys and values of its source.
    pub(super) fn remember(
        &self,
        encoded: &Passed,
        sources: &[&[u32]],
        states: Vec<&mut DecoderState<'_>>,
    ) -> Result<()> {
        let mut placed: Vec<_> = states
            .into_iter()
            .zip(&encoded.rows)
            .zip(sources)
            .map(|((state, rows), source)| (state, rows.clone(), source))
            .collect();
        placed.sort_by_key(|(_, rows, _)| rows.start);
        let (mut seen, mut counts): (_, Vec<usize>) =
            (encoded.output.clone(), placed.iter().map(|(_, rows, _)| rows.len()).collect());
        // A key that is hidden before the softmax may as well not be there.
        if let Some(word_ends) = &self.word_level {
            let visible = placed.iter().map(|(_, rows, source)| {
                word_ends.visible(source).into_iter().map(|place| rows.start as u32 + place).collect()
            });
            let visible: Vec<Vec<_>> = visible.collect();
            (seen, counts) = (pick(&seen, visible.concat())?, visible.iter().map(Vec::len).collect());
        }
        let mut give = |index: usize, remember: &dyn Fn(Additions<'_>) -> Result<()>| {
            remember(
                placed
                    .iter_mut()
                    .zip(&counts)
                    .map(|((state, ..), &count)| (&mut state.memories[index], 0, count))
                    .collect(),
            )
        };
        match &self.parts.body {
            Body::Lstm(lstm) => give(0, &|targets| lstm.remember(&seen, targets)),
            Body::Transformer(transformer) => {
                let mut cross = transformer
                    .decoder
                    .blocks
                    .iter()
                    .enumerate()
                    .filter(|(_, block)| block.layer.kind == HeadKind::Cross);
                cross.try_for_each(|(index, block)| give(index, &|targets| block.remember(&seen, targets)))
            }
        }
    }

    fn decode(&self, steps: Vec<Step<'_, '_>>, keep: Option<Keep>, control: &dyn Control) -> Result<Passed> {
        match &self.parts.body {
            Body::Transformer(transformer) => transformer.decode(steps, keep, control),
            Body::Lstm(lstm) => lstm.decode(steps, keep, &Ok, control),
        }
    }
}

type HeadParts<'a> = (&'a [usize], &'a Attention, &'a Linear);

/// Moves the slices of `values` along `axis` to `places` among `count`, with zeros between.
fn spread(values: &Tensor, axis: usize, places: Vec<u32>, count: usize) -> Result<Tensor> {
    let mut shape = values.dims().to_vec();
    shape[axis] = count;
    Ok(Tensor::zeros(shape, DType::F32, values.device())?.index_add(
        &Tensor::new(places, values.device())?,
        &values.contiguous()?,
        axis,
    )?)
}
