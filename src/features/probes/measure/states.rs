//! The states of the sentences of some tasks: an encoder's, or a language model's on the source's part of its prompt.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, ensure};
use candle_core::{Device, Tensor};
use rayon::prelude::*;

use crate::analysis::run_context::{Progress, RunContext};
use crate::analysis::source_part::SourcePart;
use crate::engine::heads::{HeadLayout, HeadMask};
use crate::engine::text::{Role, TokenId, Tokenized};
use crate::features::probes::words::{ProbeData, ProbeTask};

const SENTENCES_AT_ONCE: usize = 32;
/// Every layer of a whole prompt is recorded, which in a language model is large.
const PROMPT_TOKENS_AT_ONCE: usize = 192;
const MOST_BYTES: usize = 4 << 30;
/// T5's states grow to thousands, where no probe trains well. A layer whose root mean square is larger is scaled down to this.
pub(super) const LARGEST_SIZE: f64 = 4.0;

/// A sentence that the model can take.
struct Input {
    number: usize,
    ids: Vec<TokenId>,
    part: SourcePart,
}

struct Encoded {
    tokenized: Tokenized,
    /// By its number, each layer that is kept.
    layers: BTreeMap<usize, Layer>,
}

struct Layer {
    /// One row a token.
    values: Vec<f32>,
    sum_of_squares: f64,
}

pub struct States {
    pub(super) width: usize,
    bytes: usize,
    /// Those that the model cannot take are missing.
    sentences: BTreeMap<usize, Encoded>,
    end_token: TokenId,
}

fn sentences_of(tasks: &[ProbeTask]) -> BTreeSet<usize> {
    tasks.iter().flat_map(|task| &task.examples).map(|example| example.sentence).collect()
}

fn sentences_at_once(inputs: &[Input], layout: HeadLayout) -> usize {
    if !layout.is_decoder_only() {
        return SENTENCES_AT_ONCE;
    }
    let tokens: usize = inputs.iter().map(|input| input.ids.len()).sum();
    (PROMPT_TOKENS_AT_ONCE * inputs.len() / tokens.max(1)).max(1)
}

impl States {
    pub fn compute(
        context: RunContext<'_>,
        data: &ProbeData,
        mask: &HeadMask,
        layers: &BTreeSet<usize>,
    ) -> Result<Self> {
        let network = &context.setup.model.network;
        let tokenize = |number: usize| {
            let input = context.setup.source(&data.sentences[number]).ok()?;
            Some(Input { number, ids: input.ids(), part: SourcePart::of(&input, network.layout()) })
        };
        let inputs: Vec<_> = sentences_of(&data.tasks).into_par_iter().filter_map(tokenize).collect();
        let width = network.target_embeddings(&[network.end_token])?.dim(1)?;
        let token_count: usize = inputs.iter().map(|input| input.part.positions.len()).sum();
        let bytes = size_of::<f32>() * width * layers.len() * token_count;
        ensure!(
            bytes <= MOST_BYTES,
            "these states would take {} GiB, and the limit is {}: probe fewer sentences, or use the command's --words or --layers",
            bytes.div_ceil(1 << 30),
            MOST_BYTES >> 30
        );
        let encode = |block: &[Input]| -> Result<Vec<_>> {
            let ids = Vec::from_iter(block.iter().map(|input| input.ids.as_slice()));
            let states = network.encoder_states(&ids, mask, context.control)?;
            let mut first_row = 0;
            let cut = |Input { number, ids, part }: &Input| {
                let mut encoded = Encoded { tokenized: part.sentence.clone(), layers: BTreeMap::new() };
                let rows = Tensor::from_iter(
                    part.positions.iter().map(|position| (first_row + position) as u32),
                    &Device::Cpu,
                )?;
                for &layer in layers {
                    let values: Vec<f32> =
                        states[layer].contiguous()?.index_select(&rows, 0)?.flatten_all()?.to_vec1()?;
                    let sum_of_squares = values.iter().map(|value| f64::from(value * value)).sum();
                    encoded.layers.insert(layer, Layer { values, sum_of_squares });
                }
                first_row += ids.len();
                Ok((*number, encoded))
            };
            block.iter().map(cut).collect()
        };
        let at_once = sentences_at_once(&inputs, network.layout());
        let mut sentences = BTreeMap::new();
        let total = inputs.len();
        for round in inputs.chunks(2 * at_once * rayon::current_num_threads()) {
            (context.report)(Progress { stage: "Encoding".to_owned(), done: sentences.len(), total, time_left: None });
            let blocks: Vec<_> = round.par_chunks(at_once).map(encode).collect::<Result<_>>()?;
            sentences.extend(blocks.into_iter().flatten());
        }
        Ok(Self { width, bytes, sentences, end_token: network.end_token })
    }

    /// What scales a layer down to [`LARGEST_SIZE`]. Only the task's own sentences count, so no other task sways it.
    pub(super) fn factor(&self, task: &ProbeTask, layer: usize) -> f32 {
        let own = sentences_of(std::slice::from_ref(task));
        let layers = own.iter().filter_map(|number| Some(&self.sentences.get(number)?.layers[&layer]));
        let squares: f64 = layers.clone().map(|layer| layer.sum_of_squares).sum();
        let count: usize = layers.map(|layer| layer.values.len()).sum();
        (LARGEST_SIZE / f64::sqrt(squares / count as f64)).min(1.0) as f32
    }

    /// The tokens that stand for some of a sentence's bytes, and the separator after them if that is wanted and there.
    pub fn tokens(&self, sentence: usize, bytes: &Range<usize>, with_separator: bool) -> Option<Range<usize>> {
        let tokens = &self.sentences.get(&sentence)?.tokenized.tokens;
        let is_inside = |&place: &usize| {
            let token = &tokens[place];
            let overlaps = token.span.start.max(bytes.start) < token.span.end.min(bytes.end);
            overlaps && matches!(token.role, Role::Text | Role::Unknown) && !token.is_bare_separator()
        };
        let first = (0..tokens.len()).find(is_inside)?;
        let end = (0..tokens.len()).rfind(is_inside)? + 1;
        let has_separator = tokens.get(end).is_some_and(|next| next.is_bare_separator() || next.id == self.end_token);
        Some(first..end + usize::from(with_separator && has_separator))
    }

    /// For tokens that [`States::tokens`] gave, on a layer that is kept.
    pub(super) fn rows(&self, layer: usize, sentence: usize, tokens: &Range<usize>) -> &[f32] {
        &self.sentences[&sentence].layers[&layer].values[tokens.start * self.width..tokens.end * self.width]
    }
}

/// The states that were computed last, by a key and the newest first, so that later probes find them.
#[derive(Default)]
pub struct StateCache(Mutex<Vec<(String, Arc<States>)>>);

impl StateCache {
    /// Besides the newest.
    const KEPT_BYTES: usize = 1 << 30;

    pub(super) fn get(&self, key: String, compute: impl FnOnce() -> Result<States>) -> Result<Arc<States>> {
        let kept = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, states)) = kept().iter().find(|(known, _)| *known == key) {
            return Ok(states.clone());
        }
        let mut bytes = 0;
        kept().retain(|(_, states)| {
            bytes += states.bytes;
            bytes <= Self::KEPT_BYTES
        });
        let states = Arc::new(compute()?);
        kept().insert(0, (key, states.clone()));
        Ok(states)
    }
}
