//! An opened model with its tokenizer.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::queue::Queue;
use super::{ToScore, ToTranslate, forced};
use crate::common::control::{Control, Uninterrupted};
use crate::common::language::Languages;
use crate::engine::checkpoint::{Checkpoint, Config, Generation, PrefixTask, Weights};
use crate::engine::heads::{HeadLayout, HeadMask};
use crate::engine::kernels::{Backend, DeviceChoice, Dropout, is_device_failure};
use crate::engine::model::{Capture, Network, Recording, WordEnds};
use crate::engine::text::{Framing, TokenId, Tokenized, Tokenizer};

/// No token is this long, so a longer line is refused without tokenising it.
const MOST_BYTES_PER_TOKEN: usize = 64;

/// Cheap to clone.
#[derive(Clone)]
pub struct Translator {
    pub checkpoint: Checkpoint,
    /// Of the files as they were when it was opened.
    pub fingerprint: String,
    pub tokenizer: Arc<Tokenizer>,
    pub word_ends: Arc<WordEnds>,
    /// In tokens, where the model says.
    pub longest_trained: Option<usize>,
    pub is_trained_word_level: bool,
    pub network: Network,
    pub backend: Backend,
    pub tasks: Vec<PrefixTask>,
    pub generation: Generation,
    /// What the user should know about how its files were read.
    pub notes: Vec<String>,
    /// As its files name them.
    pub own_languages: Languages,
    /// The source's and the target's, in a model that translates between many.
    pub tags: Option<[String; 2]>,
}

pub fn word_ends(tokenizer: &Tokenizer, end_token: TokenId) -> WordEnds {
    let [starts, ends] = tokenizer.word_marks();
    WordEnds { starts, ends, reads_characters: tokenizer.reads_characters(), end_token }
}

impl Translator {
    pub fn open(checkpoint: &Checkpoint, device: DeviceChoice) -> Result<Self> {
        device.ensure_built_in()?;
        Self::open_starting(checkpoint, |parameters| device.start(parameters))
    }

    /// `start` is given the model's size. If its device does not start, or fails, the CPU takes over.
    pub fn open_starting(checkpoint: &Checkpoint, start: impl FnOnce(usize) -> Result<Backend>) -> Result<Self> {
        let mut has_failed_to_start = false;
        match Self::open_with(checkpoint, |parameters| start(parameters).inspect_err(|_| has_failed_to_start = true)) {
            Err(error) if has_failed_to_start || is_device_failure(&error) => Self::open_after(checkpoint, &error),
            opened => opened,
        }
    }

    /// On the CPU, with a note that says why.
    pub fn open_after(checkpoint: &Checkpoint, failure: &anyhow::Error) -> Result<Self> {
        let mut model = Self::open_on(checkpoint, Backend::Tuned)?;
        model.notes.insert(0, format!("The GPU failed, so the CPU is used: {}", failure.root_cause()));
        Ok(model)
    }

    pub fn open_on(checkpoint: &Checkpoint, backend: Backend) -> Result<Self> {
        Self::open_with(checkpoint, |_| Ok(backend))
    }

    fn open_with(checkpoint: &Checkpoint, backend_for: impl FnOnce(usize) -> Result<Backend>) -> Result<Self> {
        Self::load(checkpoint, backend_for).with_context(|| format!("cannot open the model {}", checkpoint.name))
    }

    fn load(checkpoint: &Checkpoint, backend_for: impl FnOnce(usize) -> Result<Backend>) -> Result<Self> {
        let config = Config::read(checkpoint)?;
        let weights = Weights::open(checkpoint)?;
        let backend = backend_for(weights.parameters())?;
        weights.ensure_room(&backend)?;
        let ((tokenizer, fingerprint), network) = rayon::join(
            || (Tokenizer::load(checkpoint, &config), checkpoint.fingerprint()),
            || Network::load(&config, &weights, &backend),
        );
        let (tokenizer, network) = (tokenizer?, network?);
        let Config { mut tasks, mut languages, generation, longest_trained, end_token, is_word_level, .. } = config;
        match tokenizer.framing {
            Framing::TagFirst | Framing::TagLast => {
                let first_tokens = network.forced_first_token.into_iter().chain([network.start_token]);
                let mut pieces = first_tokens.map(|id| tokenizer.target_piece(id).0.to_owned());
                languages.target = pieces.find(|piece| tokenizer.language_tags.contains(piece)).or(languages.target);
            }
            Framing::TypedTag | Framing::End => tasks = [PrefixTask::of_tags(&tokenizer.language_tags), tasks].concat(),
        }
        let translator = Self {
            checkpoint: checkpoint.clone(),
            fingerprint: fingerprint?,
            word_ends: Arc::new(word_ends(&tokenizer, end_token)),
            tokenizer: Arc::new(tokenizer),
            network,
            longest_trained,
            is_trained_word_level: is_word_level,
            backend,
            tasks,
            notes: weights.note.clone().into_iter().chain(generation.note()).collect(),
            generation,
            own_languages: languages.clone(),
            tags: None,
        };
        let translator = translator.with_word_level(is_word_level).with_languages(&languages)?;
        translator.try_one_step()?;
        Ok(translator)
    }

    /// Finds damaged weights now, while the model that was open before can still stay.
    fn try_one_step(&self) -> Result<()> {
        let end = [self.network.end_token];
        self.score(&[ToTranslate::new(&end, HeadMask::NONE).scoring(&end)], &Uninterrupted)?;
        Ok(())
    }

    pub(super) fn with_word_level(mut self, is_on: bool) -> Self {
        self.network.word_level = is_on.then(|| self.word_ends.clone());
        self
    }

    /// Whether its tasks are its targets' tags, such as `>>fra<<` or `<2de>`.
    pub fn has_target_tags(&self) -> bool {
        self.tasks.first().is_some_and(PrefixTask::is_tag)
    }

    pub fn is_language_model(&self) -> bool {
        self.tokenizer.causal.is_some()
    }

    pub fn is_word_level(&self) -> bool {
        self.network.word_level.is_some()
    }

    /// Whether word-level attention is on, if it is otherwise than in training.
    pub fn switched_word_level(&self) -> Option<bool> {
        Some(self.is_word_level()).filter(|&is_on| is_on != self.is_trained_word_level)
    }

    pub fn word_level_note(&self) -> Option<&'static str> {
        match (self.is_word_level(), self.is_trained_word_level) {
            (true, true) => Some("Trained with word-level attention, as in Tang et al"),
            (true, false) => {
                Some("Word-level attention is on in a model trained without it, which is not the paper's experiment")
            }
            (false, true) => Some("Word-level attention is off in a model trained with it"),
            (false, false) => None,
        }
    }

    /// The network again, on kernels that carry gradients. A language model is too large to load twice, and its own do.
    pub fn differentiable_network(&self) -> Result<Network> {
        if self.layout().is_decoder_only() {
            return Ok(self.network.clone());
        }
        self.ensure_unchanged()?;
        let backend = &self.backend.learning(Dropout::default());
        let weights = Weights::open(&self.checkpoint)?;
        weights.ensure_room(backend)?;
        let mut network = Network::load(&Config::read(&self.checkpoint)?, &weights, backend)?;
        network.word_level = self.network.word_level.clone();
        network.start_token = self.network.start_token;
        Ok(network)
    }

    /// For whatever reads the files again.
    pub fn ensure_unchanged(&self) -> Result<()> {
        ensure!(
            self.checkpoint.fingerprint()? == self.fingerprint,
            "the files of {} have changed since it was opened: open it again",
            self.checkpoint.name
        );
        Ok(())
    }

    /// All the heads that are out of use under `mask`.
    pub fn with_removed(&self, mask: &HeadMask) -> HeadMask {
        mask.merged(&self.network.removed)
    }

    pub fn layout(&self) -> HeadLayout {
        self.network.layout()
    }

    /// A text that starts with one of the model's tasks gets no second one.
    pub fn source(&self, prefix: &str, text: &str) -> Result<Tokenized> {
        let starts_with_task = |text: &str| {
            let mut starts = self.tasks.iter().map(|task| task.prefix.trim_end());
            starts.any(|start| !start.is_empty() && text.starts_with(start))
        };
        let prefix = if starts_with_task(text) && starts_with_task(prefix) { "" } else { prefix };
        let tag = self.tags.as_ref().map(|[source, _]| source.as_str());
        self.within_limit(text, || self.tokenizer.encode_source(prefix, text, tag))
    }

    pub(super) fn target(&self, text: &str) -> Result<Tokenized> {
        let tag = self.tags.as_ref().map(|[_, target]| target.as_str());
        self.ensure_known(self.within_limit(text, || self.tokenizer.encode_target(text, tag))?)
    }

    pub(super) fn ensure_known(&self, tokenized: Tokenized) -> Result<Tokenized> {
        let known = self.network.vocabulary_size();
        let is_known = tokenized.tokens.iter().all(|token| (token.id as usize) < known);
        ensure!(is_known, "the tokenizer has more tokens than the model's {known}");
        Ok(tokenized)
    }

    pub(super) fn within_limit(&self, text: &str, tokenize: impl FnOnce() -> Result<Tokenized>) -> Result<Tokenized> {
        let most = self.network.max_positions();
        ensure!(text.len() <= most * MOST_BYTES_PER_TOKEN, "the sentence is too long: this model takes {most} tokens");
        let tokenized = tokenize()?;
        let count = tokenized.tokens.len();
        let sentence = if self.is_language_model() { "the sentence with its prompt" } else { "the sentence" };
        ensure!(count <= most, "{sentence} has {count} tokens, but this model takes {most}");
        Ok(tokenized)
    }

    /// The log-probability of each token of each target.
    pub fn score(&self, requests: &[ToScore<'_>], control: &dyn Control) -> Result<Vec<Vec<f32>>> {
        Queue::answer(&self.network, requests, |queue| forced::score(&self.network, queue, control))
    }

    /// A pass for [`ToTranslate::with_base`], where that saves time: a GPU is quicker to compute it all again in one batch.
    pub fn base(
        &self,
        source: &[TokenId],
        target: &[TokenId],
        mask: &HeadMask,
        control: &dyn Control,
    ) -> Result<Option<Recording>> {
        self.network.is_tuned().then(|| self.record(source, target, mask, Capture::States, control)).transpose()
    }

    pub fn record(
        &self,
        source: &[TokenId],
        target: &[TokenId],
        mask: &HeadMask,
        capture: Capture,
        control: &dyn Control,
    ) -> Result<Recording> {
        self.network.record(&[[source, target]], mask, capture, control)?.pop().context("nothing was recorded")
    }
}
