//! What a model's JSON files say about it.

use anyhow::{Context, Result, bail, ensure};
use candle_transformers::models::t5::{ActivationWithOptionalGating, deserialize_feed_forward_proj_activation};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::task::{PrefixTask, tasks};
use super::{CONFIG_FILE, CausalConfig, Checkpoint, GENERATION_FILE, Generation};
use crate::common::language::Languages;
use crate::engine::heads::HeadMask;

/// Where an exported model's config says what was done to it.
pub const PRUNING_FIELD: &str = "headscope_pruning";
pub const PRUNING_VERSION: u64 = 1;

pub struct Config {
    pub architecture: Architecture,
    /// A language model has none, and never reads this.
    pub start_token: u32,
    /// The first of `end_tokens`.
    pub end_token: u32,
    /// Only a language model may have several.
    pub end_tokens: Vec<u32>,
    pub forced_first_token: Option<u32>,
    pub languages: Languages,
    pub generation: Generation,
    /// Translation tasks come first.
    pub tasks: Vec<PrefixTask>,
    /// Heads whose weights are not in the file.
    pub removed: HeadMask,
    /// In tokens, where the model says.
    pub longest_trained: Option<usize>,
    /// Whether it was trained with word-level attention.
    pub is_word_level: bool,
}

pub enum Architecture {
    /// BART and the families that share its names for weights.
    Bart(BartConfig),
    T5(T5Config),
    Lstm(LstmConfig),
    /// A language model: Llama and the families that share its names for weights.
    Causal(Box<CausalConfig>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    Marian,
    Bart,
    Mbart,
    /// NLLB too.
    #[serde(rename = "m2m_100")]
    M2m100,
    Fsmt,
}

/// Missing fields take transformers' defaults.
#[derive(Deserialize)]
pub struct BartConfig {
    pub model_type: Family,
    pub d_model: usize,
    pub encoder_layers: usize,
    pub decoder_layers: usize,
    pub encoder_attention_heads: usize,
    pub decoder_attention_heads: usize,
    pub encoder_ffn_dim: usize,
    pub decoder_ffn_dim: usize,
    pub vocab_size: usize,
    pub decoder_vocab_size: Option<usize>,
    pub max_position_embeddings: Option<usize>,
    pub activation_function: Option<candle_nn::Activation>,
    pub scale_embedding: Option<bool>,
    pub share_encoder_decoder_embeddings: Option<bool>,
    pub pad_token_id: u32,
}

#[derive(Deserialize)]
pub struct T5Config {
    pub model_type: String,
    pub d_model: usize,
    pub d_kv: usize,
    pub d_ff: usize,
    pub num_layers: usize,
    pub num_decoder_layers: Option<usize>,
    pub num_heads: usize,
    pub vocab_size: usize,
    pub relative_attention_num_buckets: Option<usize>,
    pub relative_attention_max_distance: Option<usize>,
    pub layer_norm_epsilon: Option<f32>,
    #[serde(deserialize_with = "deserialize_feed_forward_proj_activation")]
    pub feed_forward_proj: ActivationWithOptionalGating,
    /// These two follow from `feed_forward_proj`, but win over it where a config has them.
    pub dense_act_fn: Option<candle_nn::Activation>,
    pub is_gated_act: Option<bool>,
    pub tie_word_embeddings: Option<bool>,
    /// Where transformers 5 keeps what 4 says by `tie_word_embeddings`.
    pub scale_decoder_outputs: Option<bool>,
}

#[derive(Deserialize)]
pub struct LstmConfig {
    pub d_model: usize,
    pub vocab_size: usize,
    pub encoder_layers: usize,
    pub decoder_layers: usize,
    pub pad_token_id: u32,
}

impl Architecture {
    pub(super) fn read(checkpoint: &Checkpoint) -> Result<Self> {
        checkpoint.ensure_converted()?;
        let mut fields: Map<String, Value> = checkpoint.json(CONFIG_FILE)?;
        ensure_supported_fields(&Value::Object(fields.clone()))?;
        if let Some(config) = CausalConfig::read(&fields)? {
            return Ok(Self::Causal(Box::new(config)));
        }
        fields.retain(|_, value| !value.is_null());
        // FSMT has a vocabulary for each side, under names of its own.
        if let [Some(source), Some(target)] = ["src_vocab_size", "tgt_vocab_size"].map(|n| fields.get(n).cloned()) {
            fields.insert("vocab_size".into(), source);
            fields.insert("decoder_vocab_size".into(), target);
            fields.insert("share_encoder_decoder_embeddings".into(), false.into());
        }
        let is_mt5 = fields.get("model_type").is_some_and(|family| family == "mt5");
        fields.entry("feed_forward_proj").or_insert(if is_mt5 { "gated-gelu" } else { "relu" }.into());
        let config = Value::Object(fields);
        ensure_sane_size(&config)?;
        match config["model_type"].as_str() {
            Some("marian" | "bart" | "mbart" | "m2m_100" | "fsmt") => BartConfig::deserialize(&config).map(Self::Bart),
            Some("t5" | "mt5") => T5Config::deserialize(&config).map(Self::T5),
            Some("deep-lstm") => LstmConfig::deserialize(&config).map(Self::Lstm),
            Some(other) => {
                bail!("its architecture, {other}, is not supported: Headscope opens Marian, T5, M2M100, NLLB, BART, mBART, FSMT, deep-lstm, Llama, Mistral, Qwen 2 and 3, and Gemma 2 and 3")
            }
            None => bail!("{CONFIG_FILE} names no model_type"),
        }
        .with_context(|| format!("{CONFIG_FILE} is damaged"))
    }
}

/// Refuses the fields that would change the output and that no loader reads.
fn ensure_supported_fields(config: &Value) -> Result<()> {
    let is_filled = |field: &str| config[field].as_object().is_some_and(|entries| !entries.is_empty());
    let has_own_code =
        config["auto_map"].as_object().into_iter().flat_map(Map::keys).any(|class| class.starts_with("AutoModel"));
    let norms_first = ["mbart", "m2m_100"].iter().any(|family| config["model_type"] == *family);
    let (field, meaning) = if is_filled("quantization_config") {
        ("quantization_config", "quantised weights")
    } else if has_own_code {
        ("auto_map", "a model with code of its own")
    } else if is_filled("pruned_heads") {
        ("pruned_heads", "heads removed by transformers")
    } else if config["normalize_before"] == true && !norms_first {
        ("normalize_before", "norms before each block, in this family")
    } else {
        return Ok(());
    };
    bail!("{CONFIG_FILE} sets {field}, and Headscope does not support {meaning}")
}

fn ensure_sane_size(config: &Value) -> Result<()> {
    const MOST_GIGABYTES: f64 = 128.0;
    let largest = |names: &[&str]| names.iter().filter_map(|name| config[name].as_f64()).fold(0.0, f64::max);
    let width = largest(&["d_model"]);
    let hidden = largest(&["d_ff", "encoder_ffn_dim", "decoder_ffn_dim"]);
    let layers = 2.0 * largest(&["num_layers", "num_decoder_layers", "encoder_layers", "decoder_layers"]);
    let embeddings = largest(&["vocab_size", "decoder_vocab_size"]) + largest(&["max_position_embeddings"]);
    let gigabytes = 4e-9 * width * (embeddings + layers * (6.0 * width + 2.0 * hidden));
    ensure!(
        gigabytes <= MOST_GIGABYTES,
        "{CONFIG_FILE} asks for about {gigabytes:.0} GB of memory, and Headscope opens models of up to {MOST_GIGABYTES} GB"
    );
    Ok(())
}

impl Config {
    pub fn read(checkpoint: &Checkpoint) -> Result<Self> {
        let architecture = Architecture::read(checkpoint)?;
        let config: Value = checkpoint.json(CONFIG_FILE)?;
        let generation: Value = checkpoint.optional_json(GENERATION_FILE)?;
        let token = |field: &str| {
            [&generation[field], &config[field]].into_iter().find_map(|value| match value {
                Value::Array(tokens) => u32::deserialize(tokens.first()?).ok(),
                value => u32::deserialize(value).ok(),
            })
        };
        let (is_language_model, usual_ends) = match &architecture {
            Architecture::Causal(causal) => (true, &causal.end_tokens),
            _ => (false, &Value::Null),
        };
        let end_tokens = end_tokens([&generation["eos_token_id"], &config["eos_token_id"], usual_ends])?;
        ensure!(
            is_language_model || end_tokens.len() == 1,
            "its eos_token_id lists several tokens, and Headscope ends a translation at one"
        );
        let required = |field: &str| token(field).with_context(|| format!("{CONFIG_FILE} gives no {field}"));
        // Other programs write a file of this name too.
        let training: Value = checkpoint.optional_json("training.json").unwrap_or_default();
        let last_bucket = training["buckets"].as_array().and_then(|buckets| buckets.last());
        let settings: Value = checkpoint.optional_json("tokenizer_config.json")?;
        let language = |[long, short]: [&str; 2], side: usize| {
            let places = [&settings[long], &settings[short], &config["langs"][side]];
            places.into_iter().find_map(Value::as_str).map(str::to_owned)
        };
        let languages = Languages {
            source: language(["source_lang", "src_lang"], 0),
            target: language(["target_lang", "tgt_lang"], 1),
        };
        Ok(Self {
            architecture,
            // mBART may name none, since it starts from the target language.
            start_token: if config["model_type"] == "mbart" || is_language_model {
                token("decoder_start_token_id").unwrap_or(0)
            } else {
                required("decoder_start_token_id")?
            },
            generation: Generation::read(&generation, &config),
            end_token: end_tokens[0],
            end_tokens,
            forced_first_token: token("forced_bos_token_id"),
            languages,
            tasks: tasks(&config),
            longest_trained: usize::deserialize(last_bucket.unwrap_or(&training["longest"])).ok(),
            is_word_level: config["word_attention"] == true,
            removed: removed_heads(&config[PRUNING_FIELD])?,
        })
    }

    pub fn is_language_model(&self) -> bool {
        matches!(self.architecture, Architecture::Causal(_))
    }
}

/// Those of the first place that gives any, each once.
fn end_tokens(places: [&Value; 3]) -> Result<Vec<u32>> {
    let listed = match places.into_iter().find(|ends| !ends.is_null()) {
        Some(Value::Array(ends)) => ends.as_slice(),
        Some(end) => std::slice::from_ref(end),
        None => &[],
    };
    let mut tokens = Vec::new();
    for end in listed {
        let token = u32::deserialize(end).ok().with_context(|| format!("its eos_token_id, {end}, is no token"))?;
        if !tokens.contains(&token) {
            tokens.push(token);
        }
    }
    ensure!(!tokens.is_empty(), "{CONFIG_FILE} gives no eos_token_id");
    Ok(tokens)
}

fn removed_heads(pruning: &Value) -> Result<HeadMask> {
    ensure!(pruning["version"].as_u64().unwrap_or(0) <= PRUNING_VERSION, "it was pruned by a later Headscope");
    let removed =
        Option::deserialize(&pruning["removed_heads"]).with_context(|| format!("{CONFIG_FILE} is damaged"))?;
    Ok(removed.unwrap_or_default())
}
