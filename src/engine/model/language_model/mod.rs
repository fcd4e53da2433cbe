//! A language model: one stack, which reads the prompt and then goes on writing.
//!
//! The prompt's last token plays the start token's part, so the searches need not know the difference. The tokens
//! before it go in the same pass as the first inputs, since each pass has to read all the weights.

mod recent;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use candle_core::Tensor;

use self::recent::RecentPrompts;
use super::body::{
    BlockRecord, Body, Capture, DecoderState, Embedding, Heads, Pass, Passed, Recording, Source, StackRecord, Step,
    common_length,
};
use super::transformer::{Segment, Stack};
use crate::common::control::Control;
use crate::engine::heads::{Edit, HeadMask, LayerId};
use crate::engine::kernels::Mixing;

/// A pass of its own for the start that prompts share must save at least this many rows.
const ROWS_WORTH_A_PASS: usize = 12;

pub struct LanguageModel {
    stack: Stack,
    recent: RecentPrompts,
}

/// A state, and how many tokens of its prompt it is to have read.
type Reading<'s, 'a> = (&'s mut DecoderState<'a>, usize);

impl LanguageModel {
    pub fn new(stack: Stack) -> Self {
        Self { stack, recent: RecentPrompts::default() }
    }

    /// Reads the start that the prompts under each mask share, once for all of them.
    fn share_starts(&self, states: Vec<&mut DecoderState<'_>>, pass: Pass<'_>) -> Result<()> {
        let mut by_mask = BTreeMap::<_, Vec<_>>::new();
        for state in states {
            by_mask.entry(state.source.mask).or_default().push(state);
        }
        let mut groups = Vec::new();
        let mut saved_rows = 0;
        for group in by_mask.into_values() {
            let first = lead_of(group[0].source);
            let shared = group.iter().map(|state| common_length(first, lead_of(state.source))).min().unwrap_or(0);
            let behind = Vec::from_iter(group.into_iter().filter(|state| state.prompt_read < shared));
            if behind.len() > 1 {
                saved_rows += behind[1..].iter().map(|state| shared - state.prompt_read).sum::<usize>();
                groups.push((behind, shared));
            }
        }
        if saved_rows < ROWS_WORTH_A_PASS {
            return Ok(());
        }
        self.read_prompts(groups.iter_mut().map(|(group, shared)| (&mut *group[0], *shared)).collect(), pass)?;
        for (mut group, shared) in groups {
            let memories = group[0].memories.clone();
            for state in &mut group[1..] {
                state.memories.clone_from(&memories);
                state.prompt_read = shared;
            }
        }
        Ok(())
    }

    /// A pass that only fills memories.
    fn read_prompts(&self, readings: Vec<Reading<'_, '_>>, pass: Pass<'_>) -> Result<()> {
        let segments = readings.into_iter().filter(|(state, end)| state.prompt_read < *end).map(|(state, end)| {
            let Source { tokens, base, .. } = state.source;
            let first_position = std::mem::replace(&mut state.prompt_read, end);
            // A segment needs one row of output, though nothing reads it.
            Segment {
                silent: end - first_position - 1,
                ..self.segment(state, &tokens[first_position..end], first_position, base)
            }
        });
        let segments = Vec::from_iter(segments);
        if !segments.is_empty() {
            self.stack.forward(segments, pass)?;
        }
        Ok(())
    }

    /// `base` must have had `tokens` at the same positions.
    fn segment<'s>(
        &self,
        state: &'s mut DecoderState<'_>,
        tokens: &'s [u32],
        first_position: usize,
        base: Option<&'s Recording>,
    ) -> Segment<'s> {
        let Source { mask, donor, .. } = state.source;
        let resume = base.map(|base| {
            let mut resume = self.stack.resume(&base.decoder, &base.mask, mask);
            // The recording has no output for the prompt, so even an equal mask goes through the last block.
            resume.block = resume.block.min(self.stack.blocks.len() - 1);
            // A block's keys and values come before its gates, so those up to this one are as recorded.
            for (memory, recorded) in state.memories.iter_mut().zip(&base.decoder.blocks[..=resume.block]) {
                memory.clone_from(&recorded.memory);
            }
            resume
        });
        Segment { tokens, first_position, silent: 0, mask, donor, memories: &mut state.memories, resume }
    }
}

/// The prompt without its last token.
fn lead_of(source: Source<'_>) -> &[u32] {
    &source.tokens[..source.tokens.len().saturating_sub(1)]
}

/// The base from which the whole of a step can resume: only one with the inputs that it recorded can.
fn base_for<'a>(Step { state, inputs }: &Step<'_, 'a>) -> Option<&'a Recording> {
    state.source.base.filter(|base| state.follows(base, inputs))
}

/// Until the prompt differs from its donor's, a patch gives a head of the full model what it had anyway.
fn skip_unpatched_start(state: &mut DecoderState<'_>) {
    let Source { mask, base: Some(base), donor: Some(donor), .. } = state.source else { return };
    let first_changed = |edit: &Edit| match edit {
        Edit::Patch(patch) => donor.common_start.max(patch.position.unwrap_or(0)),
        Edit::Zero | Edit::Scale(_) | Edit::Mean(_) => 0,
    };
    let edits = mask.edits().chain(base.mask.edits());
    state.prompt_read = edits.map(|(_, edit)| first_changed(edit)).fold(lead_of(state.source).len(), usize::min);
    state.memories = base.decoder.blocks.iter().map(|block| block.memory.clone()).collect();
}

impl Body for LanguageModel {
    fn state_for<'a>(&self, source: Source<'a>) -> DecoderState<'a> {
        DecoderState::new(source, None, self.stack.blocks.len())
    }

    /// Takes only what other prompts can give. The rest waits for the first inputs.
    fn read_sources(&self, states: Vec<&mut DecoderState<'_>>, pass: Pass<'_>) -> Result<Vec<StackRecord>> {
        ensure!(states.iter().all(|state| !state.source.tokens.is_empty()), "a prompt must have at least one token");
        // A recording needs a row for every token, and a hook changes what a prompt leaves in the memories.
        if pass.capture.is_none() && pass.hook.is_none() {
            // What a patched prompt leaves depends on its donor, so no other may share it.
            let (patched, mut others): (Vec<_>, Vec<_>) =
                states.into_iter().partition(|state| state.source.donor.is_some());
            patched.into_iter().for_each(skip_unpatched_start);
            others.iter_mut().for_each(|state| self.recent.recall(state));
            self.share_starts(others, pass)?;
        }
        Ok(Vec::new())
    }

    fn advance(&self, mut steps: Vec<Step<'_, '_>>, pass: Pass<'_>) -> Result<Passed> {
        // With inputs that its base did not have, a state can still resume the prompt, in a pass before.
        let astray = steps.iter_mut().filter(|step| step.state.source.base.is_some() && base_for(step).is_none());
        let readings = astray.map(|Step { state, .. }| {
            let end = lead_of(state.source).len();
            (&mut **state, end)
        });
        self.read_prompts(readings.collect(), pass)?;

        let with_unread =
            |Step { state, inputs }: &Step<'_, '_>| [&lead_of(state.source)[state.prompt_read..], inputs].concat();
        let tokens = Vec::from_iter(steps.iter().map(with_unread));
        let newest = steps.iter().rposition(|step| step.state.len == 0 && step.state.source.donor.is_none());
        let segments = steps.iter_mut().zip(&tokens).map(|(step, tokens)| {
            let base = base_for(step);
            let Step { state, inputs } = step;
            state.has_strayed = base.is_none();
            let first_position = state.prompt_read + state.len;
            let unread = tokens.len() - inputs.len();
            let silent = unread + std::mem::take(&mut state.silent);
            state.prompt_read += unread;
            state.len += inputs.len();
            Segment { silent, ..self.segment(state, tokens, first_position, base) }
        });
        // Here the source is read by self-attention.
        let capture = pass.capture.map(|capture| if capture == Capture::States { capture } else { Capture::Attention });
        let passed = self.stack.forward(segments.collect(), Pass { capture, ..pass })?;
        if let Some(newest) = newest.filter(|_| pass.hook.is_none()) {
            self.recent.keep(steps[newest].state)?;
        }
        Ok(passed)
    }

    fn checks_drafts(&self) -> bool {
        true
    }

    fn heads(&self, layer: LayerId) -> Option<&Heads> {
        self.stack.heads(layer)
    }

    fn mixing(&self, record: &BlockRecord, mask: &HeadMask, control: &dyn Control) -> Result<Option<Mixing>> {
        self.stack.block(record.layer)?.mixing(record, mask, control)
    }

    fn target_embedding(&self) -> &Embedding {
        &self.stack.embedding
    }

    fn early_outputs(&self, record: &StackRecord) -> Result<Vec<Tensor>> {
        self.stack.early_outputs(record)
    }

    fn encoder_depth(&self) -> usize {
        self.stack.blocks.len()
    }

    fn encoder_states(&self, sources: &[Source<'_>], pass: Pass<'_>) -> Result<Vec<Tensor>> {
        let mut states = Vec::from_iter(sources.iter().map(|&source| self.state_for(source)));
        let segments =
            states.iter_mut().zip(sources).map(|(state, source)| self.segment(state, source.tokens, 0, None));
        self.stack.forward(segments.collect(), Pass { capture: Some(Capture::States), ..pass })?.states()
    }
}
