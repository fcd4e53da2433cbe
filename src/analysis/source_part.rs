//! The part of a model's input that its source is.
//!
//! An encoder reads little but the source, so all of its input counts. A language model's prompt is mostly wording and
//! examples, which would swamp a statistic of the source, so there only the sentence's own tokens do.

use std::borrow::Cow;

use crate::engine::heads::HeadLayout;
use crate::engine::text::{Role, Tokenized};

#[derive(Clone)]
pub struct SourcePart {
    /// With the part's tokens alone.
    pub sentence: Tokenized,
    /// Where each of them stands in the input.
    pub positions: Vec<usize>,
    input_length: usize,
}

impl SourcePart {
    pub fn of(input: &Tokenized, layout: HeadLayout) -> Self {
        let belongs = |&position: &usize| {
            !layout.is_decoder_only() || matches!(input.tokens[position].role, Role::Text | Role::Unknown)
        };
        let positions: Vec<_> = (0..input.tokens.len()).filter(belongs).collect();
        let tokens = positions.iter().map(|&position| input.tokens[position].clone()).collect();
        let sentence = Tokenized { text: input.text.clone(), tokens, ..*input };
        Self { sentence, positions, input_length: input.tokens.len() }
    }

    /// The part's weights out of a row that begins with the input's.
    pub fn weights<'a>(&'a self, row: &'a [f32]) -> impl Iterator<Item = f32> + 'a {
        self.positions.iter().map(|&position| row[position])
    }

    /// Those weights as shares of their sum. They stay 0 where a sliding window has left the part behind.
    pub fn shares<'a>(&'a self, row: &'a [f32]) -> impl Iterator<Item = f32> + 'a {
        let total: f32 = self.weights(row).sum();
        self.weights(row).map(move |weight| if total > 0.0 { weight / total } else { 0.0 })
    }

    /// From rows over the input to rows over the part that sum to 1, as those of cross-attention do already.
    pub fn rows<'a>(&self, rows: &'a [f32], layout: HeadLayout) -> Cow<'a, [f32]> {
        if !layout.is_decoder_only() {
            return rows.into();
        }
        rows.chunks(self.input_length).flat_map(|row| self.shares(row)).collect()
    }
}
