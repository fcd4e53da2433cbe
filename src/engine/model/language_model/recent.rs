//! The keys and values of the last few prompts, so that the next need not compute the start that it shares with one.
//!
//! A token's keys and values depend only on the mask and the tokens up to it, so this changes no result. A few prompts
//! are enough, since a queue hands out the sentences of one mask together.

use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use super::lead_of;
use crate::engine::heads::HeadMask;
use crate::engine::kernels::KeyValues;
use crate::engine::model::body::{DecoderState, common_length};

/// On each shelf. While the user types, there are two masks: the window's and the full model's.
const MOST_MASKS: usize = 2;

/// Prompts with a base have a shelf of their own, so that trying every head does not push out the open sentence.
#[derive(Default)]
pub struct RecentPrompts {
    without_base: Shelf,
    with_base: Shelf,
}

/// One prompt for each mask, oldest first.
type Shelf = Mutex<Vec<Prompt>>;

struct Prompt {
    mask: HeadMask,
    tokens: Vec<u32>,
    /// One for each block. They may go on past the tokens.
    memories: Vec<KeyValues>,
}

impl RecentPrompts {
    /// Gives a new state the longest start of its prompt that is known under its mask.
    pub fn recall(&self, state: &mut DecoderState<'_>) {
        for shelf in [&self.without_base, &self.with_base] {
            let prompts = shelf.lock().unwrap_or_else(PoisonError::into_inner);
            let Some(prompt) = prompts.iter().find(|prompt| prompt.mask == *state.source.mask) else { continue };
            let shared = common_length(&prompt.tokens, lead_of(state.source));
            if shared > state.prompt_read {
                state.memories.clone_from(&prompt.memories);
                state.prompt_read = shared;
            }
        }
    }

    /// `state` must have read its prompt.
    pub fn keep(&self, state: &DecoderState<'_>) -> Result<()> {
        let mut memories = state.memories.clone();
        // On a GPU, they would keep the whole batch's alive.
        memories.iter_mut().try_for_each(|memory| KeyValues::compact(vec![memory]))?;
        let shelf = if state.source.base.is_some() { &self.with_base } else { &self.without_base };
        let mut prompts = shelf.lock().unwrap_or_else(PoisonError::into_inner);
        prompts.retain(|prompt| prompt.mask != *state.source.mask);
        if prompts.len() == MOST_MASKS {
            prompts.remove(0);
        }
        prompts.push(Prompt { mask: state.source.mask.clone(), tokens: lead_of(state.source).to_vec(), memories });
        Ok(())
    }
}
