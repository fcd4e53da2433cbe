//! A Transformer's two stacks, each resuming from what an earlier pass has computed.

use anyhow::Result;

use super::recording::{Keep, Recording};
use super::stack::{Passed, Resume, Segment, Stack};
use super::{Source, Step};
use crate::control::Control;
use crate::kernels::KeyValues;

pub(super) struct Transformer {
    pub encoder: Stack,
    pub decoder: Stack,
}

impl Transformer {
    pub fn encode(&self, sources: &[&Source<'_>], keep: Option<Keep>, control: &dyn Control) -> Result<Passed> {
        let encoder = &self.encoder;
        let mut memories = vec![KeyValues::default(); sources.len() * encoder.blocks.len()];
        let segments = sources.iter().zip(memories.chunks_mut(encoder.blocks.len())).map(|(source, memories)| {
            let resume = source.base.and_then(|base| {
                Some(Resume {
                    record: base.encoder.as_ref()?,
                    block: encoder.first_difference(&base.mask, source.mask),
                })
            });
            Segment { tokens: source.tokens, first_position: 0, mask: source.mask, memories, resume }
        });
        encoder.forward(segments.collect(), keep, control)
    }

    pub fn decode(&self, steps: Vec<Step<'_, '_>>, keep: Option<Keep>, control: &dyn Control) -> Result<Passed> {
        let decoder = &self.decoder;
        let segments = steps.into_iter().map(|Step { state, inputs }| {
            let retraces =
                |base: &&Recording| inputs.len() <= base.target.len() && base.target.starts_with(&inputs[1..]);
            let base = state.base.take().filter(retraces);
            let resume = base
                .map(|base| Resume { record: &base.decoder, block: decoder.first_difference(&base.mask, state.mask) });
            state.len += inputs.len();
            Segment {
                tokens: inputs,
                first_position: state.len - inputs.len(),
                mask: state.mask,
                memories: &mut state.memories,
                resume,
            }
        });
        decoder.forward(segments.collect(), keep, control)
    }
}
