//! transformers' classes take only the vocabulary and the frame from a `tokenizer.json`, and bring their own steps.

use anyhow::{Context, Result, anyhow, bail};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokenizers::{DecoderWrapper, ModelWrapper, NormalizerWrapper, PreTokenizerWrapper};

use crate::engine::checkpoint::{CONFIG_FILE, Checkpoint};
use crate::engine::text::SEPARATOR;
use crate::engine::text::pipeline::Pipeline;
use crate::engine::text::settings::{JSON_FILE, Settings};

const QWEN_WORDS: &str =
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
const END_OF_TEXT: &str = "<|endoftext|>";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CausalClass {
    Llama,
    Gemma,
    Gpt2,
    Qwen2,
    /// Whatever `tokenizer.json` says.
    Own,
}

impl CausalClass {
    /// As `AutoTokenizer` chooses, which distrusts the class that some families name.
    pub fn of(checkpoint: &Checkpoint, pipeline: &Pipeline) -> Result<Self> {
        let config: Value = checkpoint.json(CONFIG_FILE)?;
        let name = checkpoint.tokenizer_class()?;
        Ok(match (config["model_type"].as_str().unwrap_or_default(), name.trim_end_matches("Fast")) {
            ("mistral", _) => Self::Own,
            ("qwen2", _) | ("qwen3", "") | (_, "Qwen2Tokenizer") => Self::Qwen2,
            ("gemma2" | "gemma3" | "gemma3_text", "") | (_, "GemmaTokenizer") => Self::Gemma,
            (_, "LlamaTokenizer") if pipeline.splitting_step("ByteLevel").is_none() => Self::Llama,
            (_, "GPT2Tokenizer") => Self::Gpt2,
            (_, "" | "LlamaTokenizer" | "PreTrainedTokenizer" | "TokenizersBackend") => Self::Own,
            _ => bail!("its tokenizer_class, {name}, is not supported"),
        })
    }

    /// The special tokens that it has where the settings name none.
    pub fn usual_tokens(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Llama => &[("bos_token", "<s>"), ("eos_token", "</s>"), ("unk_token", "<unk>")],
            Self::Gemma => &[
                ("bos_token", "<bos>"),
                ("eos_token", "<eos>"),
                ("unk_token", "<unk>"),
                ("pad_token", "<pad>"),
                ("mask_token", "<mask>"),
            ],
            Self::Gpt2 => &[("bos_token", END_OF_TEXT), ("eos_token", END_OF_TEXT), ("unk_token", END_OF_TEXT)],
            Self::Qwen2 => &[("eos_token", END_OF_TEXT), ("unk_token", END_OF_TEXT), ("pad_token", END_OF_TEXT)],
            Self::Own => &[],
        }
    }

    /// Puts the class's steps in place of the file's.
    pub fn rebuild(self, pipeline: &mut Pipeline, settings: &Settings) -> Result<()> {
        let adds_space = settings.fields["add_prefix_space"].as_bool().unwrap_or(self == Self::Llama);
        let bytes = |splits_words: bool| json!({"type": "ByteLevel", "add_prefix_space": adds_space, "trim_offsets": false, "use_regex": splits_words});
        let (normalizer, splitting) = match self {
            Self::Own => return Ok(()),
            Self::Llama => {
                let after_special_tokens = if settings.fields["legacy"] == true { "always" } else { "first" };
                let scheme = if adds_space { after_special_tokens } else { "never" };
                (
                    Value::Null,
                    json!({"type": "Metaspace", "replacement": SEPARATOR, "prepend_scheme": scheme, "split": false}),
                )
            }
            Self::Gemma => (json!({"type": "Replace", "pattern": {"String": " "}, "content": SEPARATOR}), Value::Null),
            Self::Gpt2 => (Value::Null, bytes(true)),
            Self::Qwen2 => {
                let words =
                    json!({"type": "Split", "pattern": {"Regex": QWEN_WORDS}, "behavior": "Isolated", "invert": false});
                (json!({"type": "NFC"}), json!({"type": "Sequence", "pretokenizers": [words, bytes(false)]}))
            }
        };
        let falls_back = matches!(self, Self::Llama | Self::Gemma);
        let decoder = if falls_back { json!({"type": "ByteFallback"}) } else { bytes(true) };
        pipeline.0.with_normalizer(step::<NormalizerWrapper>(&normalizer)?).map_err(|error| anyhow!(error))?;
        pipeline.0.with_pre_tokenizer(step::<PreTokenizerWrapper>(&splitting)?);
        pipeline.0.with_decoder(step::<DecoderWrapper>(&decoder)?);

        let ModelWrapper::BPE(model) = pipeline.0.get_model() else {
            bail!("{JSON_FILE} does not hold the BPE model that its tokenizer_class expects")
        };
        if model.ignore_merges || model.byte_fallback != falls_back {
            let mut model = model.clone();
            model.ignore_merges = false;
            model.byte_fallback = falls_back;
            pipeline.0.with_model(model);
        }
        Ok(())
    }
}

fn step<T: DeserializeOwned>(written: &Value) -> Result<Option<T>> {
    serde_json::from_str(&written.to_string()).context("a step of its tokenizer_class cannot be built")
}
