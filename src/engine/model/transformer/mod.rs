//! The Transformer: an encoder and a decoder, which are the same kind of stack of blocks.
//!
//! Given a recording of the same sentence, each stack resumes at the first block whose gates differ.

mod block;
mod mixing;
mod stack;

pub use block::{Attending, Block, BlockHeads, FeedForward, Placing, Residual, Segment};
pub use stack::Stack;

use std::collections::BTreeMap;

use anyhow::Result;
use candle_core::Tensor;

use super::body::{
    BlockRecord, Body, Capture, DecoderState, Embedding, Encoded, Heads, Pass, Passed, Recording, Source, StackRecord,
    Step,
};
use crate::common::control::Control;
use crate::engine::heads::{HeadKind, HeadMask, LayerId};
use crate::engine::kernels::{KeyValues, Mixing};

pub struct Transformer {
    pub encoder: Stack,
    pub decoder: Stack,
}

impl Transformer {
    fn stack_of(&self, layer: LayerId) -> &Stack {
        if layer.kind == HeadKind::Encoder { &self.encoder } else { &self.decoder }
    }

    /// How many of the encoder's blocks read a source that asks for so many layers.
    fn depth_for(&self, encoder_layers: Option<usize>) -> usize {
        encoder_layers.unwrap_or(usize::MAX).min(self.encoder.blocks.len())
    }

    /// A recording is a base only for an encoder that stops where its own did.
    fn base_for<'a>(&self, source: &Source<'a>) -> Option<&'a Recording> {
        source.base.filter(|base| self.depth_for(base.encoder_layers) == self.depth_for(source.encoder_layers))
    }

    /// `depth` is that of all `sources`.
    fn encode(&self, sources: &[Source<'_>], depth: usize, pass: Pass<'_>) -> Result<Passed> {
        let blocks = self.encoder.blocks.len();
        let mut memories = vec![KeyValues::default(); sources.len() * blocks];
        let segments = sources.iter().zip(memories.chunks_mut(blocks)).map(|(source, memories)| {
            let Source { tokens, mask, donor, .. } = *source;
            let base = self.base_for(source);
            let resume = base.and_then(|base| Some(self.encoder.resume(base.encoder.as_ref()?, &base.mask, mask)));
            Segment { tokens, first_position: 0, silent: 0, mask, donor, memories, resume }
        });
        self.encoder.forward_through(depth, segments.collect(), pass)
    }
}

impl Body for Transformer {
    fn state_for<'a>(&self, source: Source<'a>) -> DecoderState<'a> {
        let depth = self.depth_for(source.encoder_layers);
        let encodes_alike = |base: &&Recording| self.encoder.first_difference(&base.mask, source.mask) >= depth;
        DecoderState::new(source, self.base_for(&source).filter(encodes_alike), self.decoder.blocks.len())
    }

    fn read_sources(&self, states: Vec<&mut DecoderState<'_>>, pass: Pass<'_>) -> Result<Vec<StackRecord>> {
        let mut by_depth = BTreeMap::<_, Vec<_>>::new();
        for state in states {
            by_depth.entry(self.depth_for(state.source.encoder_layers)).or_default().push(state);
        }
        let mut records = Vec::new();
        for (depth, states) in by_depth {
            let passed = self.encode(&Vec::from_iter(states.iter().map(|state| state.source)), depth, pass)?;
            let (mut encoded, seen) = Encoded::new(&passed, states, pass.word_level)?;
            for (index, block) in self.decoder.blocks.iter().enumerate() {
                if block.layer.kind == HeadKind::Cross {
                    block.remember(&seen, encoded.additions(index))?;
                }
            }
            records.extend(passed.records);
        }
        Ok(records)
    }

    fn advance(&self, steps: Vec<Step<'_, '_>>, pass: Pass<'_>) -> Result<Passed> {
        let segments = steps.into_iter().map(|Step { state, inputs }| {
            let Source { mask, donor, .. } = state.source;
            let base = state.resumed.filter(|base| state.follows(base, inputs));
            state.has_strayed = base.is_none();
            let resume = base.map(|base| self.decoder.resume(&base.decoder, &base.mask, mask));
            let first_position = state.len;
            state.len += inputs.len();
            let silent = std::mem::take(&mut state.silent);
            Segment { tokens: inputs, first_position, silent, mask, donor, memories: &mut state.memories, resume }
        });
        self.decoder.forward(segments.collect(), pass)
    }

    fn checks_drafts(&self) -> bool {
        true
    }

    fn heads(&self, layer: LayerId) -> Option<&Heads> {
        self.stack_of(layer).heads(layer)
    }

    fn mixing(&self, record: &BlockRecord, mask: &HeadMask, control: &dyn Control) -> Result<Option<Mixing>> {
        self.stack_of(record.layer).block(record.layer)?.mixing(record, mask, control)
    }

    fn target_embedding(&self) -> &Embedding {
        &self.decoder.embedding
    }

    fn early_outputs(&self, record: &StackRecord) -> Result<Vec<Tensor>> {
        self.decoder.early_outputs(record)
    }

    fn encoder_depth(&self) -> usize {
        self.encoder.blocks.len()
    }

    fn encoder_states(&self, sources: &[Source<'_>], pass: Pass<'_>) -> Result<Vec<Tensor>> {
        self.encode(sources, self.encoder_depth(), Pass { capture: Some(Capture::States), ..pass })?.states()
    }
}
