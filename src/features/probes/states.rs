//! The encoder's states for the sentences of some tasks.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::ProbeData;
use crate::analysis::run_context::{Progress, RunContext};
use crate::engine::heads::HeadMask;
use crate::engine::text::{Role, TokenId, Tokenized};

const SENTENCES_AT_ONCE: usize = 32;
const MOST_BYTES: usize = 4 << 30;
/// T5's states grow to thousands, where no probe trains well. A layer whose root mean square is larger is scaled down to this.
pub(super) const LARGEST_SIZE: f64 = 4.0;

/// One sentence.
pub(super) struct Encoded {
    tokenized: Tokenized,
    /// For each layer that is kept, one row a token.
    layers: Vec<Vec<f32>>,
}

pub struct States {
    pub(super) width: usize,
    pub(super) bytes: usize,
    /// The layers that are kept, each with its factor.
    layers: Vec<(usize, f32)>,
    /// Those that the model cannot take are missing.
    sentences: BTreeMap<usize, Encoded>,
    end_token: TokenId,
}

impl States {
    pub fn compute(context: RunContext<'_>, data: &ProbeData, mask: &HeadMask, layers: &[usize]) -> Result<Self> {
        let needed: BTreeSet<_> =
            data.tasks.iter().flat_map(|task| &task.examples).map(|example| example.sentence).collect();
        let tokenized: Vec<_> = needed
            .into_par_iter()
            .filter_map(|number| Some((number, context.setup.source(&data.sentences[number]).ok()?)))
            .collect();
        let (network, mut sentences) = (&context.setup.model.network, BTreeMap::new());
        let width = network.target_embeddings(&[network.end_token])?.dim(1)?;
        let bytes =
            4 * width * layers.len() * tokenized.iter().map(|(_, sentence)| sentence.tokens.len()).sum::<usize>();
        ensure!(
            bytes <= MOST_BYTES,
            "these states would take {} GiB, and the limit is {}: probe fewer sentences, or use the command's --words or --layers",
            bytes.div_ceil(1 << 30),
            MOST_BYTES >> 30
        );
        let encode = |block: &[(usize, Tokenized)]| -> Result<Vec<_>> {
            let ids: Vec<_> = block.iter().map(|(_, tokenized)| tokenized.ids()).collect();
            let (states, mut first) =
                (network.encoder_states(&Vec::from_iter(ids.iter().map(Vec::as_slice)), mask, context.control)?, 0);
            let cut = |(number, tokenized): &(usize, Tokenized)| {
                let rows =
                    |&layer: &usize| states[layer].narrow(0, first, tokenized.tokens.len())?.flatten_all()?.to_vec1();
                let layers = layers.iter().map(rows).collect::<Result<_, _>>()?;
                first += tokenized.tokens.len();
                Ok((*number, Encoded { tokenized: tokenized.clone(), layers }))
            };
            block.iter().map(cut).collect()
        };
        for round in tokenized.chunks(2 * SENTENCES_AT_ONCE * rayon::current_num_threads()) {
            (context.report)(Progress {
                stage: "Encoding".to_owned(),
                done: sentences.len(),
                total: tokenized.len(),
                time_left: None,
            });
            sentences.extend(
                round.par_chunks(SENTENCES_AT_ONCE).map(encode).collect::<Result<Vec<_>>>()?.into_iter().flatten(),
            );
        }
        let factor = |place: usize| {
            let values = sentences.values().flat_map(|encoded: &Encoded| &encoded.layers[place]);
            let (squares, count) =
                values.fold((0.0, 0.0), |(squares, count), &value| (squares + f64::from(value * value), count + 1.0));
            (LARGEST_SIZE / f64::sqrt(squares / count)).min(1.0) as f32
        };
        let layers = layers.par_iter().enumerate().map(|(place, &layer)| (layer, factor(place))).collect();

        Ok(Self { width, bytes, layers, sentences, end_token: network.end_token })
    }

    pub(super) fn has(&self, layer: usize) -> bool {
        self.layers.iter().any(|kept| kept.0 == layer)
    }

    /// The tokens that stand for some of a sentence's bytes, and the separator after them if that is wanted and there.
    pub fn tokens(&self, sentence: usize, bytes: &Range<usize>, with_separator: bool) -> Option<Range<usize>> {
        let tokens = &self.sentences.get(&sentence)?.tokenized.tokens;
        let is_separator = |place: usize| tokens[place].is_bare_separator();
        let is_inside = |&place: &usize| {
            let token = &tokens[place];
            matches!(token.role, Role::Text | Role::Unknown)
                && token.span.start.max(bytes.start) < token.span.end.min(bytes.end)
                && !is_separator(place)
        };
        let (first, end) = ((0..tokens.len()).find(is_inside)?, (0..tokens.len()).rfind(is_inside)? + 1);
        let has_separator =
            with_separator && end < tokens.len() && (is_separator(end) || tokens[end].id == self.end_token);
        Some(first..end + usize::from(has_separator))
    }

    /// For tokens that [`States::tokens`] gave, on a layer that is kept.
    pub(super) fn rows(&self, layer: usize, sentence: usize, tokens: &Range<usize>) -> Vec<f32> {
        let place = self.layers.iter().position(|kept| kept.0 == layer).unwrap_or_default();
        let values = &self.sentences[&sentence].layers[place][tokens.start * self.width..tokens.end * self.width];
        values.iter().map(|value| value * self.layers[place].1).collect()
    }
}
