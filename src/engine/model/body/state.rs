//! One sentence on its way through a body: its source, and what the decoder remembers.

use anyhow::Result;
use candle_core::Tensor;

use super::donor::Donor;
use super::recording::{Passed, Recording};
use super::words::WordEnds;
use crate::engine::heads::HeadMask;
use crate::engine::kernels::{Addition, KeyValues, Span, pick};

/// A sentence to read under a mask.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub tokens: &'a [u32],
    pub mask: &'a HeadMask,
    /// A pass of the same network over the same sentence, under any mask. It saves work and changes no result.
    pub base: Option<&'a Recording>,
    /// What the mask's patches take their values from.
    pub donor: Option<&'a Donor>,
    /// A Transformer's encoder stops after this many layers, if it has more.
    pub encoder_layers: Option<usize>,
}

impl<'a> Source<'a> {
    pub fn new(tokens: &'a [u32], mask: &'a HeadMask) -> Self {
        Self { tokens, mask, base: None, donor: None, encoder_layers: None }
    }
}

/// A source with a translation that is given.
#[derive(Clone, Copy)]
pub struct ToScore<'a> {
    pub source: Source<'a>,
    pub target: &'a [u32],
}

/// One translation in progress. Clones share their memories until they differ.
#[derive(Clone)]
pub struct DecoderState<'a> {
    pub(crate) source: Source<'a>,
    /// The recording that the memories came from.
    pub(crate) resumed: Option<&'a Recording>,
    /// Whether it has had an input that its base did not have. No later row can resume from the base then.
    pub(crate) has_strayed: bool,
    /// One for each of the decoder's attention blocks.
    pub(crate) memories: Vec<KeyValues>,
    /// How many of a prompt's tokens the memories hold. The last does not count, since it is the first input.
    pub(crate) prompt_read: usize,
    /// How many inputs it has had.
    pub(crate) len: usize,
    /// How many of its next inputs need no output. A body may leave their rows out, and the work behind them.
    pub(crate) silent: usize,
    /// What a recurrent body's last step left.
    pub(crate) carried: Option<Span>,
}

impl<'a> DecoderState<'a> {
    pub(crate) fn new(source: Source<'a>, resumed: Option<&'a Recording>, blocks: usize) -> Self {
        let memories = match resumed {
            Some(base) => base.decoder.blocks.iter().map(|block| block.memory.clone()).collect(),
            None => vec![KeyValues::default(); blocks],
        };
        Self { source, resumed, has_strayed: false, memories, prompt_read: 0, len: 0, silent: 0, carried: None }
    }

    /// Whether `base` had these next inputs, and all before them.
    pub(crate) fn follows(&self, base: &Recording, inputs: &[u32]) -> bool {
        !self.has_strayed && base.had_inputs(self.len, inputs)
    }

    /// Forgets all but the first `len` inputs, as when a draft is rejected.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    /// Frees what finished translations have left beside the memories of these.
    pub fn compact(mut states: Vec<&mut Self>) -> Result<()> {
        for block in 0..states.first().map_or(0, |state| state.memories.len()) {
            KeyValues::compact(states.iter_mut().map(|state| &mut state.memories[block]).collect())?;
        }
        Ok(())
    }
}

/// Inputs to add to one state.
pub struct Step<'s, 'a> {
    pub state: &'s mut DecoderState<'a>,
    pub inputs: &'s [u32],
}

/// The states that an encoder's output is for, in the order of its rows, each with its number of rows.
pub struct Encoded<'s, 'a>(Vec<(&'s mut DecoderState<'a>, usize)>);

impl<'s, 'a> Encoded<'s, 'a> {
    /// Also gives the rows that cross-attention sees.
    pub fn new(
        passed: &Passed,
        states: Vec<&'s mut DecoderState<'a>>,
        word_level: Option<&WordEnds>,
    ) -> Result<(Self, Tensor)> {
        let mut placed = Vec::from_iter(states.into_iter().zip(&passed.rows));
        placed.sort_by_key(|(_, rows)| rows.start);
        let Some(word_ends) = word_level else {
            let counted = placed.into_iter().map(|(state, rows)| (state, rows.len()));
            return Ok((Self(counted.collect()), passed.output.clone()));
        };
        // A key that is hidden before the softmax may as well not be there.
        let mut seen = Vec::new();
        let mut counted = Vec::new();
        for (state, rows) in placed {
            let visible = word_ends.visible(state.source.tokens);
            seen.extend(visible.iter().map(|place| rows.start as u32 + place));
            counted.push((state, visible.len()));
        }
        Ok((Self(counted), pick(&passed.output, seen)?))
    }

    /// Where the keys and values of one of the decoder's blocks go.
    pub fn additions(&mut self, block: usize) -> Vec<Addition<'_>> {
        self.0
            .iter_mut()
            .map(|(state, count)| Addition { store: &mut state.memories[block], kept: 0, count: *count })
            .collect()
    }
}
