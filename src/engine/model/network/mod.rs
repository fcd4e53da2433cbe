//! A loaded model, whatever its architecture, and the passes that decoding runs on it.

mod contributions;
mod gradient;
mod inspect;
mod lens;
mod margin;
mod margin_slopes;
mod output;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use candle_core::Tensor;

use super::body::{Body, Capture, DecoderState, Pass, Passed, Recording, Source, StackRecord, Step, ToScore, WordEnds};
use super::families::{self, Parts};
use crate::common::control::Control;
use crate::engine::checkpoint::{Config, Weights, ensure_room_for};
use crate::engine::heads::{HeadLayout, HeadMask};
use crate::engine::kernels::{Backend, Batching, OutputLayer};

/// Immutable, so that threads can share it. What a sentence needs is in its [`DecoderState`].
#[derive(Clone)]
pub struct Network {
    body: Arc<dyn Body>,
    output: Arc<OutputLayer>,
    layout: HeadLayout,
    max_positions: usize,
    parameters: usize,
    pub batching: Arc<Batching>,
    /// With these, cross-attention sees only the ends of words.
    pub word_level: Option<Arc<WordEnds>>,
    /// Heads whose weights were deleted. They keep their places in the grid.
    pub removed: HeadMask,
    pub start_token: u32,
    pub end_token: u32,
    pub forced_first_token: Option<u32>,
}

impl Network {
    pub fn load(config: &Config, weights: &Weights, backend: &Backend) -> Result<Self> {
        let Parts { body, output, logit_cap, layout, max_positions } = families::load(config, weights, backend)?;
        weights.ensure_all_read()?;
        let Config { start_token, end_token, forced_first_token, .. } = *config;
        let known = output.outputs();
        for token in config.end_tokens.iter().copied().chain([start_token]).chain(forced_first_token) {
            ensure!((token as usize) < known, "its config names token {token}, but it has only {known}");
        }
        layout.check_mask(&config.removed)?;
        Ok(Self {
            body,
            output: Arc::new(OutputLayer::new(output, logit_cap).within_memory(|bytes| ensure_room_for(bytes).is_ok())),
            layout,
            max_positions,
            parameters: weights.parameters(),
            batching: Arc::new(Batching::new(backend)),
            word_level: None,
            removed: config.removed.clone(),
            start_token,
            end_token,
            forced_first_token,
        })
    }

    pub fn is_tuned(&self) -> bool {
        self.output.linear.is_tuned()
    }

    pub fn vocabulary_size(&self) -> usize {
        self.output.linear.outputs()
    }

    pub fn layout(&self) -> HeadLayout {
        self.layout
    }

    /// The most tokens that a source or a target may have.
    pub fn max_positions(&self) -> usize {
        self.max_positions.min(families::MOST_POSITIONS)
    }

    /// The most that a language model's prompt and output may have together.
    pub fn max_shared_positions(&self) -> usize {
        self.max_positions
    }

    pub fn parameters(&self) -> usize {
        self.parameters
    }

    /// How many keys and values a translation keeps for each token of its source.
    pub fn values_per_source_token(&self) -> usize {
        let reading = self.layout.layers_of(self.layout.source_kind()).filter_map(|layer| self.body.heads(layer));
        reading.map(|heads| 2 * heads.attention.key_heads * heads.attention.head_width).sum()
    }

    pub fn checks_drafts(&self) -> bool {
        self.body.checks_drafts()
    }

    /// The input that the first token of a translation follows: the start token, or a prompt's last.
    pub fn first_input(&self, source: &[u32]) -> u32 {
        source.last().copied().filter(|_| self.layout.is_decoder_only()).unwrap_or(self.start_token)
    }

    /// The most rows that a source adds to the pass of its first inputs. Only a prompt adds any.
    pub fn prompt_rows(&self, source: &[u32]) -> usize {
        if self.layout.is_decoder_only() { source.len().saturating_sub(1) } else { 0 }
    }

    /// For each source, a state that is ready for its [`Network::first_input`].
    pub fn start<'a>(
        &self,
        sources: impl Iterator<Item = Source<'a>>,
        control: &dyn Control,
    ) -> Result<Vec<DecoderState<'a>>> {
        let mut states = Vec::from_iter(sources.map(|source| self.body.state_for(source)));
        self.read_sources(&mut states, self.pass(control))?;
        Ok(states)
    }

    /// The last layer's output for every input, in the order of `steps`.
    pub fn advance(&self, steps: Vec<Step<'_, '_>>, control: &dyn Control) -> Result<Tensor> {
        self.body.advance(steps, self.pass(control))?.in_order()
    }

    /// The last layer's output before each token of each target.
    pub fn force(&self, sentences: &[ToScore<'_>], control: &dyn Control) -> Result<Tensor> {
        let (_, decoded) = self.teacher_forced(sentences, self.pass(control))?;
        decoded.in_order()
    }

    /// One pass over sources, each with its target.
    pub fn record(
        &self,
        pairs: &[[&[u32]; 2]],
        mask: &HeadMask,
        capture: Capture,
        control: &dyn Control,
    ) -> Result<Vec<Recording>> {
        if capture > Capture::States && self.layout.is_decoder_only() {
            let lengths = pairs.iter().map(|[prompt, output]| (prompt.len() + output.len()) as u64);
            let weights = self.layout.heads().count() as u64 * lengths.map(|length| length * length).sum::<u64>();
            ensure_room_for(4 * weights).context("the attention on a prompt this long cannot be recorded")?;
        }
        let sentences =
            Vec::from_iter(pairs.iter().map(|[source, target]| ToScore { source: Source::new(source, mask), target }));
        self.record_sentences(&sentences, capture, control)
    }

    /// They have no bases, and their encoders stop at the same layer.
    fn record_sentences(
        &self,
        sentences: &[ToScore<'_>],
        capture: Capture,
        control: &dyn Control,
    ) -> Result<Vec<Recording>> {
        let (encoded, decoded) =
            self.teacher_forced(sentences, Pass { capture: Some(capture), ..self.pass(control) })?;
        let mut encoded = encoded.into_iter();
        let recorded = sentences.iter().zip(decoded.records);
        Ok(recorded.map(|(sentence, decoder)| Recording::new(sentence, encoded.next(), decoder)).collect())
    }

    /// One that captures nothing and has no hook.
    fn pass<'a>(&'a self, control: &'a dyn Control) -> Pass<'a> {
        Pass { capture: None, hook: None, word_level: self.word_level.as_deref(), control }
    }

    /// Skips the states whose memories came from a base.
    fn read_sources(&self, states: &mut [DecoderState<'_>], pass: Pass<'_>) -> Result<Vec<StackRecord>> {
        let unread = Vec::from_iter(states.iter_mut().filter(|state| state.resumed.is_none()));
        if unread.is_empty() { Ok(Vec::new()) } else { self.body.read_sources(unread, pass) }
    }

    /// Feeds the decoder each target as if it had chosen it. Gives the encoder's records and the decoder's pass.
    fn teacher_forced(&self, sentences: &[ToScore<'_>], pass: Pass<'_>) -> Result<(Vec<StackRecord>, Passed)> {
        let mut states = Vec::from_iter(sentences.iter().map(|sentence| self.body.state_for(sentence.source)));
        let encoded = self.read_sources(&mut states, pass)?;
        let inputs = Vec::from_iter(sentences.iter().map(|sentence| self.inputs_for(sentence)));
        let steps = states.iter_mut().zip(&inputs).map(|(state, inputs)| Step { state, inputs });
        Ok((encoded, self.body.advance(steps.collect(), pass)?))
    }

    /// The token before each of the target's.
    fn inputs_for(&self, ToScore { source, target }: &ToScore<'_>) -> Vec<u32> {
        [self.first_input(source.tokens)].into_iter().chain(target.iter().copied()).take(target.len()).collect()
    }
}
