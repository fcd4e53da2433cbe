//! Where each word of a translation came from, by ALTI+: as shares of the source's words and of the words before it.
//!
//! The network gives shares between tokens. Here they are merged into words as attention is: the pieces of a word that
//! contributes add up, and the pieces of a word that is written are averaged. Words are numbered as in
//! [`Tokenized::words`], which counts `</s>`, a prefix and a prompt's wording too.

use anyhow::Result;
use candle_core::Tensor;

use super::matrix::Matrix;
use super::source_part::SourcePart;
use super::trace::Trace;
use crate::common::control::Control;
use crate::engine::model::{Network, Recording};
use crate::engine::text::{Role, Tokenized, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Alti,
    /// An LSTM's attention stands in. It is all on the source, or 0 if the head is masked, so its shares say nothing.
    Attention,
}

pub struct Contributions {
    pub method: Method,
    /// Output tokens x (the input's tokens, then the decoder's inputs). Each row sums to 1. A language model has no
    /// start token, so there the prompt is followed by the output but for its last token.
    pub by_token: Matrix,
    /// Output words x input words. The rest of each row comes from the output before it.
    pub by_word: Matrix,
    /// For each output token.
    pub token_shares: Vec<Shares>,
    /// For each output word.
    pub word_shares: Vec<Shares>,
    /// For each input word: what it gives to all tokens of the output together, where the sentence's average word
    /// gives 1. `None` for what is no word of the sentence, such as `</s>` or a prompt's wording.
    pub uses: Vec<Option<f32>>,
    /// The mean over the output's tokens.
    pub totals: Shares,
}

/// They sum to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Shares {
    /// All that an encoder read, or the source sentence within a language model's prompt.
    pub source: f32,
    /// The rest of a language model's prompt.
    pub prompt: f32,
    /// The output so far, with the start token.
    pub output: f32,
}

impl Contributions {
    pub fn of(trace: &Trace, control: &dyn Control) -> Result<Self> {
        Self::of_recording(&trace.setup.model.network, &trace.recording, [&trace.source, &trace.target], control)
    }

    /// The recording must have every head's attention.
    pub fn of_recording(
        network: &Network,
        recording: &Recording,
        [input, output]: [&Tokenized; 2],
        control: &dyn Control,
    ) -> Result<Self> {
        let (method, by_token) = match network.has_contributions() {
            true => (Method::Alti, network.contributions(recording, control)?),
            false => (Method::Attention, attention_in_use(network, recording)?),
        };
        let by_token = Matrix::of_tensor(&by_token)?;
        let source = SourcePart::of(input, network.layout());
        let token_shares = Vec::from_iter((0..by_token.rows).map(|row| {
            let (of_input, of_output) = by_token.row(row).split_at(input.tokens.len());
            Shares::of(&source, of_input, of_output)
        }));
        let (input_words, output_words) = (input.words(), output.words());
        let by_word = merged(&by_token, &output_words, &input_words);
        Ok(Self {
            word_shares: output_words.iter().map(|word| Shares::mean(&token_shares[word.tokens.clone()])).collect(),
            uses: uses(&by_token, &input_words),
            totals: Shares::mean(&token_shares),
            method,
            by_token,
            by_word,
            token_shares,
        })
    }
}

impl Shares {
    fn of(source: &SourcePart, of_input: &[f32], of_output: &[f32]) -> Self {
        let of_source: f32 = source.weights(of_input).sum();
        let prompt = (of_input.iter().sum::<f32>() - of_source).max(0.0);
        // An empty sum would be a negative zero.
        Self { source: of_source + 0.0, prompt, output: of_output.iter().sum::<f32>() + 0.0 }
    }

    fn mean(all: &[Self]) -> Self {
        let mean = |part: fn(&Self) -> f32| all.iter().map(part).sum::<f32>() / all.len().max(1) as f32;
        Self {
            source: mean(|shares| shares.source),
            prompt: mean(|shares| shares.prompt),
            output: mean(|shares| shares.output),
        }
    }
}

/// Of an LSTM's one head, with the columns that ALTI+ has.
fn attention_in_use(network: &Network, recording: &Recording) -> Result<Tensor> {
    let head = network.layout().first_pinned();
    let weights = network.attention(recording, head.layer)?.flatten_from(1)?;
    let is_used = recording.mask.get(head).is_none_or(|edit| edit.factor() != 0.0);
    let weights = if is_used { weights } else { weights.zeros_like()? };
    Ok(weights.pad_with_zeros(1, 0, recording.target.len())?)
}

fn merged(by_token: &Matrix, output: &[Word], input: &[Word]) -> Matrix {
    let mut by_word = Matrix::zeros(output.len(), input.len());
    for (row, written) in by_word.rows_mut().zip(output) {
        for token in written.tokens.clone() {
            for (cell, read) in row.iter_mut().zip(input) {
                *cell += by_token.row(token)[read.tokens.clone()].iter().sum::<f32>() / written.tokens.len() as f32;
            }
        }
    }
    by_word
}

/// Of the ways to sum them that `scripts/dropped_words.py` tries, this one finds dropped words best.
fn uses(by_token: &Matrix, input: &[Word]) -> Vec<Option<f32>> {
    let is_of_sentence = |word: &Word| matches!(word.role, Role::Text | Role::Unknown) && !word.span.is_empty();
    let given = |word: &Word| (0..by_token.rows).flat_map(|row| &by_token.row(row)[word.tokens.clone()]).sum::<f32>();
    let mut uses = Vec::from_iter(input.iter().map(|word| is_of_sentence(word).then(|| given(word))));
    let average = uses.iter().flatten().sum::<f32>() / uses.iter().flatten().count() as f32;
    if average > 0.0 {
        uses.iter_mut().flatten().for_each(|given| *given /= average);
    }
    uses
}
