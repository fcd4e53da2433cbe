//! One sentence's part of a tally, read from its weights as soon as it is translated.

use std::ops::AddAssign;

use super::{Class, ScopeInUse, Units};
use crate::analysis::source_part::SourcePart;
use crate::engine::decode::Translator;
use crate::engine::text::{SEPARATOR, TokenId, Tokenized};

/// Where each bin of a distribution ends, but the last.
pub const BIN_EDGES: [f32; 11] = [0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9];
pub const BINS: usize = BIN_EDGES.len() + 1;

/// Decoding steps, counted by what they write. Only a model of characters has the last two kinds.
#[derive(Clone, Copy, Default)]
pub struct Steps {
    pub all: u64,
    pub ordinary: u64,
    pub separator: u64,
}

impl AddAssign for Steps {
    fn add_assign(&mut self, other: Self) {
        self.all += other.all;
        self.ordinary += other.ordinary;
        self.separator += other.separator;
    }
}

/// The weights of one scope on one unit, over all steps.
#[derive(Clone, Default)]
pub struct Received {
    pub total: f32,
    pub bins: [u16; BINS],
}

pub struct Sentence {
    pub units: Units,
    /// By scope and then by unit.
    pub received: Vec<Received>,
    pub steps: Steps,
    /// By scope, the steps whose top source position is a word's end.
    pub tops: Vec<Steps>,
    /// For each source position: whether it is a separator or, among subwords, a word's last piece.
    pub is_word_end: Vec<bool>,
}

impl Sentence {
    /// `weights` are steps x heads that read the source x tokens of the input.
    pub fn read(
        model: &Translator,
        scopes: &[ScopeInUse],
        part: &SourcePart,
        output: &[TokenId],
        weights: &[f32],
    ) -> Self {
        let layout = model.layout();
        let source = &part.sentence;
        let weights = part.rows(weights, layout);
        let units = Units::new(source);
        let reads_characters = model.word_ends.reads_characters;
        let is_word_end: Vec<_> = match reads_characters {
            true => units.all.iter().map(|unit| unit.class == Class::Separator).collect(),
            false if layout.is_decoder_only() => last_pieces(source),
            false => model.word_ends.of(&source.ids()),
        };
        let mut received = vec![Received::default(); scopes.len() * units.all.len()];
        let mut steps = Steps::default();
        let mut tops = vec![Steps::default(); scopes.len()];
        let mut token_buffer = vec![0.0; source.tokens.len()];
        let mut unit_buffer = vec![0.0; units.all.len()];
        // By whole hundredths, which all the edges are.
        let bin_of: [u8; 256] = std::array::from_fn(|hundredths| {
            BIN_EDGES.partition_point(|edge| 100.0 * edge < hundredths as f32 + 0.5) as u8
        });
        for (weights, &token) in weights.chunks(weights.len() / output.len()).zip(output) {
            let is_character = reads_characters && token != model.network.end_token;
            let is_separator = is_character && model.tokenizer.target_piece(token).0.starts_with(SEPARATOR);
            let step =
                Steps { all: 1, ordinary: (is_character && !is_separator).into(), separator: is_separator.into() };
            steps += step;
            for ((scope, received), tops) in scopes.iter().zip(received.chunks_mut(units.all.len())).zip(&mut tops) {
                let on_tokens = scope.mean_row(weights, &mut token_buffer);
                let on_units = units.spread(on_tokens, &mut unit_buffer);
                for (received, &weight) in received.iter_mut().zip(on_units) {
                    received.total += weight;
                    received.bins[usize::from(bin_of[usize::from((100.0 * weight) as u8)])] += 1;
                }
                let ranked = if reads_characters { on_units } else { on_tokens };
                let top = (1..ranked.len()).fold(0, |top, place| if ranked[place] > ranked[top] { place } else { top });
                // A sliding window can leave the whole source behind.
                let has_top = ranked[top] > 0.0 || !layout.is_decoder_only();
                if has_top && is_word_end[top] {
                    *tops += step;
                }
            }
        }
        Self { units, received, steps, tops, is_word_end }
    }
}

/// Whether each token ends a word, in a sentence that no `</s>` closes.
fn last_pieces(sentence: &Tokenized) -> Vec<bool> {
    let next_begins_word = sentence.tokens.iter().skip(1).map(|next| next.piece.starts_with(SEPARATOR));
    next_begins_word.chain([true]).collect()
}
