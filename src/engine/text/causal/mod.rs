//! A language model's tokenizer. Prompt and output are one text, and the output goes on until it breaks its line.

mod chat;
mod class;
mod converted;
mod output;

use anyhow::{Context, Result};

use super::pipeline::{Frame, Pipeline};
use super::settings::{Class, JSON_FILE, Settings};
use super::side::Side;
use super::splitter::Splitter;
use super::vocabulary::{Spelling, Vocabulary};
use super::{Framing, Token, TokenId, Tokenizer};
use crate::engine::checkpoint::{Checkpoint, Config};
use chat::ChatTemplate;
use class::CausalClass;

/// What a language model's [`Tokenizer`] has besides the usual.
pub struct Causal {
    side: Side,
    frame: Frame,
    /// The model's and the tokenizer's own.
    end_tokens: Vec<TokenId>,
    /// The piece that closes a turn of a chat.
    end_piece: String,
    /// Whether the text after each added token gets a space that nobody typed.
    prepends_space: bool,
    chat: Option<ChatTemplate>,
}

impl Tokenizer {
    pub(super) fn load_causal(checkpoint: &Checkpoint, config: &Config) -> Result<Self> {
        let has_json = checkpoint.has(JSON_FILE);
        let mut pipeline = if has_json { Pipeline::read(checkpoint)? } else { converted::pipeline(checkpoint)? };
        let class = CausalClass::of(checkpoint, &pipeline)?;
        let settings = Settings::read_as(checkpoint, Class::Own, class.usual_tokens())?;
        class.rebuild(&mut pipeline, &settings)?;
        // Beside a `tokenizer.json`, transformers ignores `add_bos_token` and `add_eos_token`.
        let frame = if has_json { pipeline.frame()? } else { converted::frame(&pipeline, &settings) };
        pipeline.take_flags_of(&settings)?;
        let added = pipeline.add(&settings.added)?;
        let spelling = pipeline.spelling()?;
        // Bytes spell everything, and the "unknown" token of such a vocabulary is its end token.
        let unknown = if matches!(spelling, Spelling::MappedBytes) { "" } else { settings.unknown_piece() };
        let vocabulary = Vocabulary::new(pipeline.0.get_vocab(true), spelling, &added, unknown).showing_newlines();

        let own_end = settings.named("eos_token").and_then(|piece| vocabulary.ids.get(piece).copied());
        let end_piece = vocabulary.piece(own_end.unwrap_or(config.end_token)).0.to_owned();
        let prepends_space = pipeline.prepends_to_each_part();
        let splitter = Splitter::Json(Box::new(pipeline.0));
        let side = Side { splitter: splitter.into(), vocabulary: vocabulary.into(), added: None };
        let causal = Causal {
            side: side.clone(),
            frame,
            end_tokens: config.end_tokens.iter().copied().chain(own_end).collect(),
            end_piece,
            prepends_space,
            chat: ChatTemplate::read(checkpoint, &settings)?,
        };
        Ok(Self {
            source: side.clone(),
            target: side,
            framing: Framing::End,
            frame: Frame::default(),
            language_tags: Vec::new(),
            end_token: config.end_token,
            causal: Some(causal),
        })
    }
}

impl Causal {
    /// Without the special tokens that the tokenizer adds.
    pub fn tokens(&self, text: &str) -> Result<Vec<Token>> {
        self.side.tokens(text, 0)
    }

    /// With those special tokens.
    pub fn framed_tokens(&self, text: &str) -> Result<Vec<Token>> {
        let vocabulary = &self.side.vocabulary;
        let before = self.frame.before.iter().map(|&id| vocabulary.token_of(id, 0..0));
        let after = self.frame.after.iter().map(|&id| vocabulary.token_of(id, text.len()..text.len()));
        Ok(before.chain(self.tokens(text)?).chain(after).collect())
    }

    /// The text that `ids` were made from, special tokens and all, as far as the tokenizer tells texts apart.
    pub fn spelled(&self, ids: &[TokenId]) -> Vec<u8> {
        let vocabulary = &self.side.vocabulary;
        let mut text = Vec::new();
        let mut follows_added = false;
        for &id in ids {
            let piece = vocabulary.piece(id).0;
            let bytes = Some(vocabulary.bytes(id)).filter(|bytes| !bytes.is_empty()).unwrap_or(piece.as_bytes());
            text.extend(bytes.strip_prefix(b" ").filter(|_| follows_added).unwrap_or(bytes));
            follows_added = self.prepends_space && vocabulary.added.contains(piece);
        }
        text
    }

    pub fn end_piece(&self) -> &str {
        &self.end_piece
    }

    pub fn has_chat_template(&self) -> bool {
        self.chat.is_some()
    }

    /// A chat of one message from the user, up to where the model answers.
    pub fn chat(&self, message: &str) -> Result<String> {
        self.chat.as_ref().context("this model has no chat template, which --chat needs")?.render(message)
    }
}
