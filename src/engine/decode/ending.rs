//! When a translation is over: where the model ends it, or at the length cap.

use anyhow::Result;

use super::{Setup, ToTranslate, Translator};
use crate::common::control::Control;
use crate::engine::model::Recording;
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

    /// For each step of a recording, the probability of all the tokens that would have ended the translation there.
    pub fn ending_probabilities(&self, recording: &Recording, control: &dyn Control) -> Result<Vec<f64>> {
        let endings = match &self.tokenizer.causal {
            Some(causal) => (0..self.network.vocabulary_size() as u32).filter(|&token| causal.can_end(token)).collect(),
            None => vec![self.network.end_token],
        };
        let states = &recording.decoder.output;
        let by_step = self.network.read_logits(states, control, |_, logits| logits.log_probs_among(&endings))?;
        let total = |(step, log_probs): (usize, Vec<f32>)| {
            let before = &recording.target[..step];
            // A newline ends nothing until there is some text.
            let has_text = !self.is_language_model() || !self.tokenizer.decode(before).text.is_empty();
            let ends = |token: TokenId| has_text || self.has_ended(&[before, &[token]].concat());
            let ending = endings.iter().zip(log_probs).filter(|&(&token, _)| ends(token));
            // Rounding must not take the sum past 1.
            ending.map(|(_, log_prob)| f64::from(log_prob).exp()).sum::<f64>().min(1.0)
        };
        Ok(by_step.into_iter().enumerate().map(total).collect())
    }

    pub fn is_capped(&self, translation: &[TokenId]) -> bool {
        !translation.is_empty() && !self.has_ended(translation)
    }
}
