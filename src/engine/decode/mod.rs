//! Translating and scoring. A [`Translator`] is an opened model, and a [`Setup`] adds the settings of its search.
//!
//! Sentences wait in a `queue`, from which each thread takes a batch through `greedy`, `beam`, `forced` or `contrast`.

mod beam;
mod contrast;
mod draft;
mod ending;
mod forced;
mod greedy;
mod languages;
mod prompt;
mod prompter;
mod queue;
mod room;
mod setup;
mod steering;
mod translator;

pub use crate::engine::model::ToScore;
pub use contrast::Contrast;
pub use prompt::Prompt;
pub use prompter::Prompter;
pub use setup::{Decoding, Setup};
pub use steering::Steering;
pub use translator::{Translator, word_ends};

use crate::engine::heads::HeadMask;
use crate::engine::model::{Network, Recording, Source};
use crate::engine::text::TokenId;

/// One sentence to translate under one mask. The base and the draft save time and change no result.
#[derive(Clone, Copy)]
pub struct ToTranslate<'a> {
    pub source: Source<'a>,
    /// A guess at the translation, such as the one under a similar mask.
    pub draft: &'a [TokenId],
    /// Tokens that greedy search must begin with.
    pub forced: &'a [TokenId],
}

impl<'a> ToTranslate<'a> {
    pub fn new(tokens: &'a [TokenId], mask: &'a HeadMask) -> Self {
        Self { source: Source::new(tokens, mask), draft: &[], forced: &[] }
    }

    /// The recorded sentence again, under another mask.
    pub fn varying(base: &'a Recording, mask: &'a HeadMask) -> Self {
        Self::new(&base.source, mask).with_base(Some(base)).with_draft(&base.target)
    }

    #[must_use]
    pub fn with_base(self, base: Option<&'a Recording>) -> Self {
        Self { source: Source { base, ..self.source }, ..self }
    }

    /// The network must have passed [`Network::ensure_encoder_lens`].
    #[must_use]
    pub fn with_encoder_layers(self, layers: usize) -> Self {
        Self { source: Source { encoder_layers: Some(layers), ..self.source }, ..self }
    }

    #[must_use]
    pub fn with_draft(self, draft: &'a [TokenId]) -> Self {
        Self { draft, ..self }
    }

    #[must_use]
    pub fn starting_with(self, forced: &'a [TokenId]) -> Self {
        Self { forced, ..self }
    }

    /// The same sentence, mask and base, with a translation that is given.
    pub fn scoring(self, target: &'a [TokenId]) -> ToScore<'a> {
        ToScore { source: self.source, target }
    }

    /// The tokens whose keys and values count against a batch's room, given the output's length cap.
    fn live_tokens(&self, model: &Network, cap: usize) -> usize {
        let output = match (model.layout().is_decoder_only(), self.source.base) {
            (false, _) => 0,
            // About as long as the source.
            (true, None) => cap / 3,
            // In a sweep, one bad mask after another may run to the cap.
            (true, Some(_)) => cap,
        };
        self.source.tokens.len() + output
    }
}
