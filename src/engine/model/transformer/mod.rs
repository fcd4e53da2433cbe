//! The Transformer: an encoder and a decoder, which are the same kind of stack of blocks.
//!
//! Given a recording of the same sentence, each stack resumes at the first block whose gates differ.

mod block;
mod stack;

pub use block::{Attending, Block, BlockHeads, FeedForward, Placing, Residual, Segment};
pub use stack::Stack;

use anyhow::Result;
use candle_core::Tensor;

use super::body::{
    Body, Capture, DecoderState, Embedding, Encoded, Heads, Pass, Passed, Recording, Source, StackRecord, Step,
};
use crate::engine::heads::{HeadKind, LayerId};
use crate::engine::kernels::KeyValues;

pub struct Transformer {
    pub encoder: Stack,
    pub decoder: Stack,
}

impl Transformer {
    fn encode(&self, sources: &[Source<'_>], pass: Pass<'_>) -> Result<Passed> {
        let blocks = self.encoder.blocks.len();
        let mut memories = vec![KeyValues::default(); sources.len() * blocks];
        let segments =
            sources.iter().zip(memories.chunks_mut(blocks)).map(|(&Source { tokens, mask, base, donor }, memories)| {
                let resume = base.and_then(|base| Some(self.encoder.resume(base.encoder.as_ref()?, &base.mask, mask)));
                Segment { tokens, first_position: 0, silent: 0, mask, donor, memories, resume }
            });
        self.encoder.forward(segments.collect(), pass)
    }
}

impl Body for Transformer {
    fn state_for<'a>(&self, source: Source<'a>) -> DecoderState<'a> {
        let encodes_alike =
            |base: &&Recording| self.encoder.first_difference(&base.mask, source.mask) == self.encoder.blocks.len();
        DecoderState::new(source, source.base.filter(encodes_alike), self.decoder.blocks.len())
    }

    fn read_sources(&self, states: Vec<&mut DecoderState<'_>>, pass: Pass<'_>) -> Result<Vec<StackRecord>> {
        let passed = self.encode(&Vec::from_iter(states.iter().map(|state| state.source)), pass)?;
        let (mut encoded, seen) = Encoded::new(&passed, states, pass.word_level)?;
        for (index, block) in self.decoder.blocks.iter().enumerate() {
            if block.layer.kind == HeadKind::Cross {
                block.remember(&seen, encoded.additions(index))?;
            }
        }
        Ok(passed.records)
    }

    fn advance(&self, steps: Vec<Step<'_, '_>>, pass: Pass<'_>) -> Result<Passed> {
        let segments = steps.into_iter().map(|Step { state, inputs }| {
            let Source { mask, donor, .. } = state.source;
            let base = state.resumed.take().filter(|base| base.had_inputs(state.len, inputs));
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
        let stack = if layer.kind == HeadKind::Encoder { &self.encoder } else { &self.decoder };
        stack.heads(layer)
    }

    fn target_embedding(&self) -> &Embedding {
        &self.decoder.embedding
    }

    fn encoder_depth(&self) -> usize {
        self.encoder.blocks.len()
    }

    fn encoder_states(&self, sources: &[Source<'_>], pass: Pass<'_>) -> Result<Vec<Tensor>> {
        self.encode(sources, Pass { capture: Some(Capture::States), ..pass })?.states()
    }
}
