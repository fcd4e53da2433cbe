//! When a translation is over: where the model ends it, or at the length cap.

use super::{Setup, ToTranslate, Translator};
use crate::engine::text::TokenId;

const LONGEST_OUTPUT: usize = 511;

/// The rule that a search stops by.
#[derive(Clone, Copy)]
pub(super) struct Ending<'a>(pub &'a Setup);

impl Ending<'_> {
    pub fn is_reached(self, output: &[TokenId]) -> bool {
        self.0.model.has_ended(output)
    }

    /// The most tokens that the translation may have.
    pub fn length_cap(self, request: &ToTranslate<'_>) -> usize {
        let source = request.source.tokens;
        let network = &self.0.model.network;
        let (length, room) = match &self.0.prompter {
            // The output shares its positions with the prompt, but its last token takes none.
            Some(prompter) => {
                (prompter.source_length(source), network.max_shared_positions().saturating_sub(source.len()) + 1)
            }
            None => (source.len(), network.max_positions()),
        };
        (3 * length + 16).min(LONGEST_OUTPUT).min(room)
    }
}

impl Translator {
    fn has_ended(&self, output: &[TokenId]) -> bool {
        match &self.tokenizer.causal {
            Some(causal) => causal.has_ended(output),
            None => output.last() == Some(&self.network.end_token),
        }
    }

    pub fn is_capped(&self, translation: &[TokenId]) -> bool {
        !translation.is_empty() && !self.has_ended(translation)
    }
}
