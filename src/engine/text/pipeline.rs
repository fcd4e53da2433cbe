//! A `tokenizer.json`: the steps that the tokenizers crate runs, and what they tell about a model's text.

use anyhow::{Result, anyhow, bail};
use serde::Serialize;
use serde_json::Value;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::{AddedToken, Encoding, ModelWrapper};

use super::settings::{Added, JSON_FILE, Settings};
use super::vocabulary::Spelling;
use super::{SEPARATOR, TokenId};
use crate::engine::checkpoint::Checkpoint;

pub(super) struct Pipeline(pub tokenizers::Tokenizer);

/// The tokens that go around a sentence.
#[derive(Default)]
pub(super) struct Frame {
    pub before: Vec<TokenId>,
    pub after: Vec<TokenId>,
}

impl Pipeline {
    pub fn read(checkpoint: &Checkpoint) -> Result<Self> {
        let mut tokenizer = tokenizers::Tokenizer::from_bytes(checkpoint.bytes(JSON_FILE)?)
            .map_err(|error| anyhow!("{JSON_FILE} is damaged: {error}"))?;
        // transformers never pads or cuts unless it is asked to, whatever the file says.
        tokenizer.with_padding(None).with_truncation(None).map_err(|error| anyhow!(error))?;
        if matches!(tokenizer.get_model(), ModelWrapper::BPE(model) if model.dropout > Some(0.0)) {
            bail!("{JSON_FILE} sets a dropout, which splits text at random: that is not supported");
        }
        Ok(Self(tokenizer))
    }

    /// The step that splits text into words, if it has one of this kind.
    pub fn splitting_step(&self, kind: &str) -> Option<Value> {
        steps(self.0.get_pre_tokenizer()).into_iter().find(|step| step["type"] == kind)
    }

    /// Whether its normalizer puts a space before each stretch of text between added tokens.
    pub fn prepends_to_each_part(&self) -> bool {
        steps(self.0.get_normalizer()).iter().any(|step| step["type"] == "Prepend")
    }

    pub fn frame(&self) -> Result<Frame> {
        const SENTENCE: TokenId = TokenId::MAX;
        let sentence = Encoding::from_tokens(vec![tokenizers::Token::new(SENTENCE, "a".to_owned(), (0, 1))], 0);
        let framed = self.0.post_process(sentence, None, true).map_err(|error| anyhow!(error))?;
        match framed.get_ids().split(|&id| id == SENTENCE).collect::<Vec<_>>()[..] {
            [before, after] => Ok(Frame { before: before.to_vec(), after: after.to_vec() }),
            _ => bail!("the post_processor in {JSON_FILE} does not hold the sentence once"),
        }
    }

    /// From its decoder or, if it has none, from how it splits.
    pub fn spelling(&self) -> Result<Spelling> {
        let mut decoding = steps(self.0.get_decoder());
        if decoding.is_empty() {
            decoding.extend(self.splitting_step("ByteLevel").or(self.splitting_step("Metaspace")));
        }
        let separator = SEPARATOR.to_string();
        let mut spelling = None;
        for step in &decoding {
            match step["type"].as_str().unwrap_or_default() {
                "ByteLevel" => spelling = Some(Spelling::MappedBytes),
                "ByteFallback" => spelling = Some(Spelling::SeparatorsAndBytes),
                "Metaspace" if step["replacement"] == separator => spelling = spelling.or(Some(Spelling::Separators)),
                "Replace" if step["pattern"]["String"] == separator => {
                    spelling = spelling.or(Some(Spelling::Separators))
                }
                "Fuse" | "Strip" => {}
                other => bail!("{JSON_FILE} has a decoder of the kind {other}, which is not supported"),
            }
        }
        spelling.ok_or_else(|| anyhow!("{JSON_FILE} has no decoder to say where the spaces go"))
    }

    /// Where the settings list an added token with other flags than the file, transformers goes by the settings.
    pub fn take_flags_of(&mut self, settings: &Settings) -> Result<()> {
        if settings.fields["added_tokens_decoder"].is_null() {
            return Ok(());
        }
        let own = self.0.get_added_tokens_decoder();
        let differs = |token: &&Added| token.id.and_then(|id| own.get(&id)).is_some_and(|own| *own != to_add(token));
        self.0.add_tokens(settings.added.iter().filter(differs).map(to_add)).map_err(|error| anyhow!(error))?;
        Ok(())
    }

    /// Adds those of `added` that it lacks, and returns all that it then has.
    pub fn add(&mut self, added: &[Added]) -> Result<Vec<Added>> {
        let known = self.0.get_added_vocabulary().get_vocab().clone();
        let new = added.iter().filter(|token| !known.contains_key(&token.content)).map(to_add);
        self.0.add_tokens(new).map_err(|error| anyhow!(error))?;
        // The frame is put on later, and this step would also trim the spaces off each token's place.
        self.0.with_post_processor(None::<ByteLevel>);
        let is_named_special = |content: &str| added.iter().any(|token| token.special && token.content == content);
        let described = |(id, token): (TokenId, AddedToken)| Added {
            id: Some(id),
            special: token.special || is_named_special(&token.content),
            content: token.content,
            ..Added::default()
        };
        Ok(self.0.get_added_tokens_decoder().into_iter().map(described).collect())
    }
}

fn to_add(token: &Added) -> AddedToken {
    let Added { special, lstrip, rstrip, single_word, normalized, .. } = *token;
    AddedToken { content: token.content.clone(), single_word, lstrip, rstrip, normalized, special }
}

/// The steps of one stage as the file writes them, be it a sequence or a single step.
fn steps(stage: Option<&impl Serialize>) -> Vec<Value> {
    let stage = serde_json::to_value(stage).unwrap_or_default();
    let sequence =
        ["normalizers", "pretokenizers", "decoders"].into_iter().find_map(|field| stage[field].as_array().cloned());
    sequence.unwrap_or_else(|| Vec::from_iter(Some(stage).filter(Value::is_object)))
}
