//! A model with the settings that, with a mask, decide each sentence's translation.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::ending::Ending;
use super::greedy::Watch;
use super::queue::Queue;
use super::{Prompt, Prompter, ToTranslate, Translator, beam, greedy};
use crate::common::control::Control;
use crate::common::language::{self, Languages};
use crate::engine::checkpoint::PrefixTask;
use crate::engine::model::Capture;
use crate::engine::text::{TokenId, Tokenized};

#[derive(Clone)]
pub struct Setup {
    pub model: Arc<Translator>,
    /// Goes before every source, as T5's tasks do.
    pub prefix: String,
    /// 1 is greedy search.
    pub beam: usize,
    pub length_penalty: f32,
    /// Where translating stops the encoder, if that is before its end. No other pass can follow such a translation.
    pub encoder_layers: Option<usize>,
    /// Those that the user named, which win over what the model says.
    pub stated_languages: Languages,
    /// A language model's prompt.
    pub prompter: Option<Arc<Prompter>>,
    /// Where its shots were read from, if that is known. Only their text decides a result.
    pub shots_file: Option<PathBuf>,
}

/// Everything but the model and the mask that decides a translation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Decoding {
    pub beam: usize,
    pub length_penalty: f32,
    pub prefix: String,
    /// Word-level attention, where it is otherwise than in training.
    pub word_level: Option<bool>,
    /// The source's and the target's tags, in a model that translates between many.
    pub languages: Option<[String; 2]>,
    /// A language model's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<Prompt>,
    /// Where the encoder stops, if that is before its end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoder_layers: Option<usize>,
}

impl Default for Decoding {
    fn default() -> Self {
        Self {
            beam: 1,
            length_penalty: 1.0,
            prefix: String::new(),
            word_level: None,
            languages: None,
            prompt: None,
            encoder_layers: None,
        }
    }
}

impl Decoding {
    pub fn search_name(&self) -> String {
        match (self.beam, self.length_penalty) {
            (..=1, _) => "Greedy".to_owned(),
            (beam, 1.0) => format!("Beam {beam}"),
            (beam, penalty) => format!("Beam {beam}, length penalty {penalty}"),
        }
    }
}

impl PartialEq for Setup {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.model, &other.model)
            && (&self.prefix, self.beam, self.length_penalty) == (&other.prefix, other.beam, other.length_penalty)
            && self.encoder_layers == other.encoder_layers
            && self.prompt() == other.prompt()
    }
}

impl Setup {
    pub const WIDEST_BEAM: usize = 64;

    /// Greedy, with no prefix. A language model gets the usual prompt, from German to English.
    pub fn new(model: Translator) -> Self {
        let Decoding { prefix, beam, length_penalty, .. } = Decoding::default();
        let prompter = Prompter::new(Prompt::default(), &model.tokenizer).ok().map(Arc::new);
        Self {
            model: Arc::new(model),
            prefix,
            beam,
            length_penalty,
            encoder_layers: None,
            stated_languages: Languages::default(),
            prompter,
            shots_file: None,
        }
    }

    pub fn prompt(&self) -> Option<&Prompt> {
        self.prompter.as_ref().map(|prompter| &prompter.prompt)
    }

    pub fn with_prompt(&self, prompt: Prompt) -> Result<Self> {
        let has_same_shots = self.prompt().is_some_and(|old| old.shots == prompt.shots);
        let shots_file = self.shots_file.clone().filter(|_| has_same_shots);
        let prompter = match self.prompter.clone().filter(|prompter| prompter.prompt == prompt) {
            Some(same) => same,
            None => Arc::new(Prompter::new(prompt, &self.model.tokenizer)?),
        };
        // A prompt that leaves no room for a sentence is refused once, and not for each.
        let (count, most) = (prompter.source("")?.tokens.len(), self.model.network.max_positions());
        ensure!(
            count < most,
            "the prompt has {count} tokens, which leaves no room for a sentence: this model takes {most}"
        );
        Ok(Self { prompter: Some(prompter), shots_file, ..self.clone() })
    }

    #[must_use]
    pub fn with_word_level(&self, is_on: bool) -> Self {
        if is_on == self.model.is_word_level() || self.model.is_language_model() {
            return self.clone();
        }
        Self { model: Arc::new(Translator::clone(&self.model).with_word_level(is_on)), ..self.clone() }
    }

    /// `None` is the whole encoder, as is its own number of layers.
    pub fn with_encoder_layers(&self, layers: Option<usize>) -> Result<Self> {
        let network = &self.model.network;
        let depth = network.encoder_depth();
        if let Some(layers) = layers {
            network.ensure_encoder_lens().context("--encoder-layers does not apply")?;
            ensure!(layers <= depth, "--encoder-layers must be from 0 to {depth}, the depth of this model's encoder");
        }
        Ok(Self { encoder_layers: layers.filter(|&layers| layers < depth), ..self.clone() })
    }

    pub fn decoding(&self) -> Decoding {
        let word_level = self.model.switched_word_level();
        let languages = self.model.tags.clone();
        let length_penalty = if self.beam > 1 { self.length_penalty } else { 1.0 };
        let prompt = self.prompt().cloned();
        let Self { beam, encoder_layers, .. } = *self;
        Decoding { beam, length_penalty, prefix: self.prefix.clone(), word_level, languages, prompt, encoder_layers }
    }

    pub fn with_decoding(&self, decoding: &Decoding) -> Result<Self> {
        let Decoding { beam, length_penalty, prefix, word_level, languages, prompt, encoder_layers } = decoding.clone();
        if self.model.is_language_model() {
            ensure!(prefix.is_empty(), "a language model takes no prefix");
            ensure!(
                word_level.is_none(),
                "--word-level does not apply to a language model, which has no cross-attention"
            );
        }
        let [source, target] = languages.map_or([None, None], |tags| tags.map(Some));
        let setup = self
            .with_word_level(word_level.unwrap_or(self.model.is_trained_word_level))
            .with_encoder_layers(encoder_layers)?
            .with_tags(&Languages { source, target })?;
        let setup = match prompt {
            Some(prompt) => setup.with_prompt(prompt)?,
            None => setup,
        };
        Ok(Self { beam: beam.clamp(1, Self::WIDEST_BEAM), length_penalty, prefix, ..setup })
    }

    /// Another model, such as a pruned copy or the same one on the CPU, that decodes as this one does.
    pub fn with_model(&self, model: Translator) -> Result<Self> {
        Self { model: Arc::new(model), ..self.clone() }.with_decoding(&self.decoding())
    }

    /// Chooses the languages of a model that translates between many.
    pub fn with_tags(&self, languages: &Languages) -> Result<Self> {
        let model = Translator::clone(&self.model).with_languages(languages)?;
        Ok(if model.tags == self.model.tags { self.clone() } else { Self { model: Arc::new(model), ..self.clone() } })
    }

    pub fn languages(&self) -> Languages {
        if let Some(Prompt { languages: [source, target], .. }) = self.prompt() {
            return Languages { source: Some(source.clone()), target: Some(target.clone()) };
        }
        let known = self.model.languages(&self.prefix);
        if self.model.tags.is_some() { known } else { self.stated_languages.clone().or(known) }
    }

    /// The languages that the new task names replace those that the user stated.
    pub fn set_prefix(&mut self, prefix: String) {
        let named = PrefixTask::from_prefix(&prefix).languages;
        self.stated_languages.source.take_if(|_| named.source.is_some());
        self.stated_languages.target.take_if(|_| named.target.is_some());
        self.prefix = prefix;
    }

    /// Names the stated languages that neither reach the model nor are known to be its own.
    pub fn label_note(&self) -> Option<String> {
        if self.model.is_language_model() {
            return None;
        }
        let known = self.model.languages(&self.prefix);
        let stated = self.languages();
        let only_a_label = |stated: Option<String>, known: Option<String>| {
            stated.filter(|stated| known.is_none_or(|known| !language::is_same_language(stated, &known)))
        };
        let labels = [only_a_label(stated.source, known.source), only_a_label(stated.target, known.target)];
        let names: Vec<_> = labels.iter().flatten().map(|code| language::described(code)).collect();
        (!names.is_empty())
            .then(|| format!("naming {} only labels the text, and does not steer this model", names.join(" and ")))
    }

    /// The model's input for `text`. For a language model, its tokens are the whole prompt.
    pub fn source(&self, text: &str) -> Result<Tokenized> {
        let Some(prompter) = &self.prompter else { return self.model.source(&self.prefix, text) };
        self.model.ensure_known(self.model.within_limit(text, || prompter.source(text))?)
    }

    /// The tokens that the model would have to write to translate `source` as `text`.
    pub fn target(&self, source: &str, text: &str) -> Result<Tokenized> {
        let Some(prompter) = &self.prompter else { return self.model.target(text) };
        let source = self.source(source)?;
        let target = self.model.within_limit(text, || prompter.target(&source, text))?;
        let count = source.tokens.len() + target.tokens.len();
        let most = self.model.network.max_shared_positions();
        ensure!(count <= most + 1, "the prompt and the translation have {count} tokens, but this model takes {most}");
        self.model.ensure_known(target)
    }

    /// Each translation ends with the token that ended it, such as `</s>`, unless it reached the length cap.
    pub fn translate(&self, requests: &[ToTranslate<'_>], control: &dyn Control) -> Result<Vec<Vec<TokenId>>> {
        let stopped = |layers| Vec::from_iter(requests.iter().map(|request| request.with_encoder_layers(layers)));
        let stopped = self.encoder_layers.map(stopped);
        let requests = stopped.as_deref().unwrap_or(requests);
        let network = &self.model.network;
        match self.beam {
            0 | 1 => greedy::translate(network, requests, Ending(self), Watch::Nothing, control, |_, output, _| output),
            width => Queue::answer(network, requests, |queue| {
                beam::search(network, queue, Ending(self), width, self.length_penalty, control)
            }),
        }
    }

    /// Translates requests that have no base. `read` gets each one's number, its output, and its cross-attention by step.
    pub fn watch<T: Send>(
        &self,
        requests: &[ToTranslate<'_>],
        is_norm_weighted: bool,
        control: &dyn Control,
        read: impl Fn(usize, &[TokenId], &[f32]) -> T + Sync,
    ) -> Result<Vec<T>> {
        self.ensure_whole_encoder()?;
        let network = &self.model.network;
        // Greedy search computes the very weights that a second pass would.
        if self.beam <= 1 && !is_norm_weighted {
            let finish = |number, output: Vec<_>, weights: &[f32]| read(number, &output, weights);
            return greedy::translate(network, requests, Ending(self), Watch::CrossAttention, control, finish);
        }
        let retrace = |(number, output): &(usize, Vec<TokenId>)| {
            let source = requests[*number].source;
            let recording = self.model.record(source.tokens, output, source.mask, Capture::CrossAttention, control)?;
            Ok(read(*number, output, &network.cross_attention(&recording, is_norm_weighted)?))
        };
        let outputs = Vec::from_iter(self.translate(requests, control)?.into_iter().enumerate());
        if network.layout().is_decoder_only() {
            // A recording of attention grows with the square of the prompt, so only one is held at a time.
            return outputs.iter().map(retrace).collect();
        }
        network.batching.map(&outputs, |outputs| outputs.iter().map(retrace).collect())
    }

    /// For what looks inside a translation.
    pub fn ensure_whole_encoder(&self) -> Result<()> {
        ensure!(self.encoder_layers.is_none(), "--encoder-layers is only for translating");
        Ok(())
    }

    pub fn translate_one(&self, request: ToTranslate<'_>, control: &dyn Control) -> Result<Vec<TokenId>> {
        Ok(self.translate(&[request], control)?.pop().unwrap_or_default())
    }
}
