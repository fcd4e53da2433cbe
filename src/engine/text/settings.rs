//! What a model's files say about its tokenizer, apart from the vocabulary: its class, and the tokens added to it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};

use super::TokenId;
use crate::engine::checkpoint::{Architecture, Checkpoint, Family, SMALL100_MARK};

const SETTINGS_FILE: &str = "tokenizer_config.json";
pub(super) const JSON_FILE: &str = "tokenizer.json";
pub(super) const NAMED_TOKENS: [&str; 7] =
    ["bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"];

/// A class of transformers. It decides how text is read, whatever the architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Marian,
    T5,
    ByT5,
    Bart,
    Fsmt,
    M2m100,
    Small100,
    Nllb,
    Mbart,
    Mbart50,
    /// Whatever `tokenizer.json` says.
    Own,
}

/// A token that is cut out of the text before the rest is split.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Added {
    pub content: String,
    #[serde(skip)]
    pub id: Option<TokenId>,
    /// A special token is left out of a translation's text.
    pub special: bool,
    /// Whether it takes in the spaces on that side.
    pub lstrip: bool,
    pub rstrip: bool,
    pub single_word: bool,
    pub normalized: bool,
}

impl Added {
    pub fn special(content: &str) -> Self {
        Self { content: content.to_owned(), special: true, ..Self::default() }
    }
}

pub(super) struct Settings {
    pub class: Class,
    pub fields: Value,
    /// Those with an id come first, in its order.
    pub added: Vec<Added>,
}

impl Settings {
    pub fn read(checkpoint: &Checkpoint, architecture: &Architecture) -> Result<Self> {
        Self::read_as(checkpoint, Class::of(checkpoint, architecture)?, &[])
    }

    /// `usual_tokens` fill the fields, such as `eos_token`, that the files leave out.
    pub fn read_as(checkpoint: &Checkpoint, class: Class, usual_tokens: &[(&str, &str)]) -> Result<Self> {
        let mut fields: serde_json::Map<String, Value> = checkpoint.optional_json(SETTINGS_FILE)?;
        // Before the settings listed the added tokens, two other files did.
        let added = match fields.get("added_tokens_decoder") {
            Some(listed) => listed_tokens(listed).with_context(|| format!("{SETTINGS_FILE} is damaged"))?,
            None => {
                fields.extend(checkpoint.optional_json::<serde_json::Map<_, _>>("special_tokens_map.json")?);
                let ids: BTreeMap<String, TokenId> = checkpoint.optional_json("added_tokens.json")?;
                let token = |(content, id)| Added { content, id: Some(id), normalized: true, ..Added::default() };
                ids.into_iter().map(token).collect()
            }
        };
        for &(field, piece) in usual_tokens {
            fields.entry(field).or_insert(piece.into());
        }
        let mut settings = Self { class, fields: fields.into(), added };
        settings.added.sort_by_key(|token| token.id);
        settings.add_special_tokens();
        settings.ensure_supported()?;
        Ok(settings)
    }

    /// The piece for one of [`NAMED_TOKENS`].
    pub fn named(&self, field: &str) -> Option<&str> {
        piece(&self.fields[field])
    }

    pub fn unknown_piece(&self) -> &str {
        self.named("unk_token").unwrap_or("<unk>")
    }

    /// In the order in which transformers gives ids to those that have none.
    fn add_special_tokens(&mut self) {
        let [named @ .., mask] = NAMED_TOKENS;
        let lists = ["additional_special_tokens", "extra_special_tokens"];
        let listed = lists.into_iter().filter_map(|field| self.fields[field].as_array()).flatten();
        let values = named.into_iter().map(|field| &self.fields[field]).chain(listed);
        for content in values.chain([&self.fields[mask]]).filter_map(piece) {
            match self.added.iter_mut().find(|token| token.content == content) {
                Some(token) => token.special = true,
                None => self.added.push(Added::special(content)),
            }
        }
        self.added.retain(|token| !token.content.is_empty());
    }

    fn ensure_supported(&self) -> Result<()> {
        let off = [Value::Null, json!(false), json!({})];
        let lowers = (self.class != Class::Fsmt && self.class != Class::Own).then_some("do_lower_case");
        let mut unsupported = ["sp_model_kwargs", "split_special_tokens"].into_iter().chain(lowers);
        match unsupported.find(|field| !off.contains(&self.fields[field])) {
            Some(field) => bail!("{SETTINGS_FILE} sets {field}, which is not supported"),
            None => Ok(()),
        }
    }
}

/// A token is named by its text, or by an object that holds it.
fn piece(value: &Value) -> Option<&str> {
    value.as_str().or(value["content"].as_str())
}

fn listed_tokens(listed: &Value) -> Result<Vec<Added>> {
    let by_id = BTreeMap::<String, Added>::deserialize(listed)?;
    by_id.into_iter().map(|(id, token)| Ok(Added { id: Some(id.parse()?), ..token })).collect()
}

impl Class {
    fn of(checkpoint: &Checkpoint, architecture: &Architecture) -> Result<Self> {
        let name = checkpoint.tokenizer_class()?;
        Ok(match name.trim_end_matches("Fast") {
            "" | "M2M100Tokenizer" if checkpoint.has(SMALL100_MARK) => Self::Small100,
            "" => Self::usual(checkpoint, architecture),
            "MarianTokenizer" => Self::Marian,
            "T5Tokenizer" | "MT5Tokenizer" => Self::T5,
            "ByT5Tokenizer" => Self::ByT5,
            "BartTokenizer" | "RobertaTokenizer" => Self::Bart,
            "FSMTTokenizer" => Self::Fsmt,
            "M2M100Tokenizer" => Self::M2m100,
            "SMALL100Tokenizer" => Self::Small100,
            "NllbTokenizer" => Self::Nllb,
            "MBartTokenizer" => Self::Mbart,
            "MBart50Tokenizer" => Self::Mbart50,
            "PreTrainedTokenizer" | "TokenizersBackend" => Self::Own,
            _ => bail!("its tokenizer_class, {name}, is not supported"),
        })
    }

    /// For a model whose files name none.
    fn usual(checkpoint: &Checkpoint, architecture: &Architecture) -> Self {
        let family = match architecture {
            Architecture::T5(_) => return Self::T5,
            Architecture::Lstm(_) => return Self::Marian,
            Architecture::Causal(_) => return Self::Own,
            Architecture::Bart(config) => config.model_type,
        };
        match family {
            Family::Marian if checkpoint.has(JSON_FILE) && !checkpoint.has("source.spm") => Self::Own,
            Family::Marian => Self::Marian,
            Family::Bart => Self::Bart,
            Family::Fsmt => Self::Fsmt,
            Family::Mbart => Self::Mbart,
            Family::M2m100 if checkpoint.has("vocab.json") && !checkpoint.has(JSON_FILE) => Self::M2m100,
            Family::M2m100 => Self::Nllb,
        }
    }
}
