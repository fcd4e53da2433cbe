//! The config of a language model, as the mechanisms that it switches on.
//!
//! It may be in the spelling of transformers 4 or 5. Each family reads the fields that it reads in transformers, with
//! the same defaults.

mod fields;
mod rope;

pub use rope::Rope;

use anyhow::{Result, ensure};
use candle_nn::Activation;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use self::fields::Fields;
use super::CONFIG_FILE;
use crate::engine::heads::HeadLayout;

pub struct CausalConfig {
    pub layout: HeadLayout,
    pub vocab_size: usize,
    pub width: usize,
    /// Of a feed-forward block.
    pub hidden_width: usize,
    pub head_width: usize,
    /// The heads of keys and values, each of which serves a run of query heads.
    pub key_heads: usize,
    pub max_positions: usize,
    pub activation: Activation,
    pub norm_epsilon: f32,
    pub biases: Biases,
    /// Whether the output layer is the embedding table.
    pub is_tied: bool,
    /// Gemma scales its embeddings, has a norm on each side of a block, and stores each norm's scale less 1.
    pub is_gemma: bool,
    /// Whether each head's queries and keys are normalised.
    pub has_head_norms: bool,
    /// Whether it is the text part of a checkpoint that also reads pictures.
    pub is_multimodal: bool,
    pub score_scale: f32,
    pub score_cap: Option<f32>,
    pub logit_cap: Option<f32>,
    /// For each layer: how many of the latest tokens a query sees, unless it sees all.
    pub windows: Vec<Option<usize>>,
    pub rope: Rope,
    /// That of the layers with a window.
    pub window_rope: Rope,
    /// Its `eos_token_id`, or the family's.
    pub(super) end_tokens: Value,
}

/// Which layers have one.
#[derive(Clone, Copy)]
pub struct Biases {
    pub attention_inputs: bool,
    pub attention_output: bool,
    pub feed_forward: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Family {
    Llama,
    Mistral,
    Qwen2,
    Qwen3,
    Gemma2,
    #[serde(alias = "gemma3_text")]
    Gemma3,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
enum LayerType {
    #[serde(rename = "full_attention")]
    Full,
    #[serde(rename = "sliding_attention")]
    Sliding,
}

impl CausalConfig {
    /// `None` if `config` is of no family of language models.
    pub(super) fn read(config: &Map<String, Value>) -> Result<Option<Self>> {
        let whole = Fields(config.clone());
        let Ok(family) = whole.get::<Family>("model_type") else { return Ok(None) };
        let is_multimodal = config["model_type"] == "gemma3";
        let text = if is_multimodal { whole.object("text_config")? } else { whole };
        let fields = family.defaults().into_iter().fold(text, Fields::or);
        family.ensure_supported(&fields)?;
        if is_multimodal {
            // transformers applies it in the text model alone, and not in this one.
            fields.ensure_idle("final_logit_softcapping", &Value::Null)?;
        }
        Self::of_fields(family, &fields, is_multimodal).map(Some)
    }

    fn of_fields(family: Family, fields: &Fields, is_multimodal: bool) -> Result<Self> {
        let heads = fields.count("num_attention_heads")?;
        let layout = HeadLayout::decoder_only(fields.count("num_hidden_layers")?, heads);
        layout.check_shape()?;
        let width = fields.count("hidden_size")?;
        let head_width = fields.optional_count("head_dim")?.unwrap_or(width / heads);
        ensure!(head_width % 2 == 0, "its head_dim, {head_width}, is odd, and rotary positions turn pairs");
        let key_heads = fields.optional_count("num_key_value_heads")?.unwrap_or(heads);
        ensure!(heads % key_heads == 0, "its num_key_value_heads, {key_heads}, does not divide its {heads} heads");
        let is_gemma = family.is_gemma();
        let squared_divisor = if is_gemma { fields.positive("query_pre_attn_scalar")? } else { head_width as f64 };
        let cap = |name| fields.optional_positive(name).map(|cap| cap.map(|cap| cap as f32));
        let [rope, window_rope] = family.ropes(fields)?;
        Ok(Self {
            layout,
            vocab_size: fields.count("vocab_size")?,
            width,
            hidden_width: fields.count("intermediate_size")?,
            head_width,
            key_heads,
            max_positions: fields.count("max_position_embeddings")?,
            activation: activation(fields, if is_gemma { "hidden_activation" } else { "hidden_act" })?,
            norm_epsilon: fields.get("rms_norm_eps")?,
            biases: family.biases(fields)?,
            is_tied: fields.is_on("tie_word_embeddings")?,
            is_gemma,
            has_head_norms: matches!(family, Family::Qwen3 | Family::Gemma3),
            is_multimodal,
            score_scale: squared_divisor.sqrt().recip() as f32,
            score_cap: cap("attn_logit_softcapping")?,
            logit_cap: cap("final_logit_softcapping")?,
            windows: family.windows(fields, layout.decoder_layers)?,
            rope,
            window_rope,
            end_tokens: fields.get("eos_token_id")?,
        })
    }
}

fn activation(fields: &Fields, name: &str) -> Result<Activation> {
    use Activation::{Gelu, GeluPytorchTanh, NewGelu, Relu, Silu, Swish};
    match fields.get(name)? {
        known @ (Gelu | GeluPytorchTanh | NewGelu | Relu | Silu | Swish) => Ok(known),
        _ => Err(fields.refusal(name)),
    }
}

impl Family {
    fn is_gemma(self) -> bool {
        matches!(self, Self::Gemma2 | Self::Gemma3)
    }

    /// An earlier one wins over a later.
    fn defaults(self) -> [Value; 3] {
        let own = match self {
            Self::Llama => json!({"intermediate_size": 11008, "max_position_embeddings": 2048, "eos_token_id": 2}),
            Self::Mistral => json!({
                "intermediate_size": 14336, "num_key_value_heads": 8, "sliding_window": 4096, "eos_token_id": 2,
            }),
            Self::Qwen2 => json!({}),
            Self::Qwen3 => json!({"head_dim": 128}),
            Self::Gemma2 => json!({
                "vocab_size": 256_000, "max_position_embeddings": 8192,
                "attn_logit_softcapping": 50, "final_logit_softcapping": 30,
            }),
            Self::Gemma3 => json!({
                "vocab_size": 262_208, "sliding_window_pattern": 6,
                "rope_theta": 1_000_000, "rope_local_base_freq": 10_000,
            }),
        };
        let of_its_maker = match self {
            Self::Llama | Self::Mistral => json!({"vocab_size": 32000}),
            Self::Qwen2 | Self::Qwen3 => json!({
                "vocab_size": 151_936, "intermediate_size": 22016, "num_key_value_heads": 32,
                "max_position_embeddings": 32768, "sliding_window": 4096, "max_window_layers": 28,
            }),
            Self::Gemma2 | Self::Gemma3 => json!({
                "hidden_size": 2304, "intermediate_size": 9216, "num_hidden_layers": 26, "num_attention_heads": 8,
                "num_key_value_heads": 4, "head_dim": 256, "query_pre_attn_scalar": 256, "sliding_window": 4096,
                "hidden_activation": "gelu_pytorch_tanh", "tie_word_embeddings": true, "eos_token_id": 1,
            }),
        };
        let of_all = json!({
            "hidden_size": 4096, "num_hidden_layers": 32, "num_attention_heads": 32, "hidden_act": "silu",
            "max_position_embeddings": 131_072, "rms_norm_eps": 1e-6, "rope_theta": 10_000,
        });
        [own, of_its_maker, of_all]
    }

    /// Refuses the mechanisms that we lack, and those that transformers would leave out of this family.
    fn ensure_supported(self, fields: &Fields) -> Result<()> {
        let idle = [
            ("attention_chunk_size", Value::Null),
            ("is_causal", json!(true)),
            ("partial_rotary_factor", json!(1)),
            ("per_layer_config", json!({})),
            ("rope_interleaved", json!(false)),
            ("use_bidirectional_attention", json!(false)),
        ];
        let of_other_families = [
            ("attn_logit_softcapping", self != Self::Gemma2),
            ("final_logit_softcapping", !self.is_gemma()),
            ("sliding_window", self == Self::Llama),
        ];
        let absent = of_other_families.into_iter().filter(|&(_, is_foreign)| is_foreign);
        let absent = absent.map(|(name, _)| (name, Value::Null));
        idle.into_iter().chain(absent).try_for_each(|(name, idle)| fields.ensure_idle(name, &idle))
    }

    fn biases(self, fields: &Fields) -> Result<Biases> {
        let in_attention = !matches!(self, Self::Mistral | Self::Qwen2) && fields.is_on("attention_bias")?;
        Ok(Biases {
            attention_inputs: in_attention || self == Self::Qwen2,
            attention_output: in_attention,
            feed_forward: self == Self::Llama && fields.is_on("mlp_bias")?,
        })
    }

    fn windows(self, fields: &Fields, layers: usize) -> Result<Vec<Option<usize>>> {
        let is_switched_off = matches!(self, Self::Qwen2 | Self::Qwen3) && !fields.is_on("use_sliding_window")?;
        let window = if is_switched_off { None } else { fields.optional_count("sliding_window")? };
        let usual_type = |layer: usize| -> Result<LayerType> {
            let slides = match self {
                Self::Llama | Self::Mistral => window.is_some(),
                Self::Qwen2 | Self::Qwen3 => window.is_some() && layer >= fields.get("max_window_layers")?,
                Self::Gemma2 => layer.is_multiple_of(2),
                Self::Gemma3 => !(layer + 1).is_multiple_of(fields.count("sliding_window_pattern")?),
            };
            Ok(if slides { LayerType::Sliding } else { LayerType::Full })
        };
        let usual = || (0..layers).map(usual_type).collect::<Result<Vec<_>>>();
        let types = fields.get::<Option<Vec<LayerType>>>("layer_types")?.map_or_else(usual, Ok)?;
        let are_all_alike = matches!(self, Self::Llama | Self::Mistral);
        if types.len() != layers || (are_all_alike && types != usual()?) {
            return Err(fields.refusal("layer_types"));
        }
        ensure!(
            window.is_some() || !types.contains(&LayerType::Sliding),
            "{CONFIG_FILE} has layers of sliding attention, but no sliding_window in use"
        );
        Ok(types.into_iter().map(|kind| window.filter(|_| kind == LayerType::Sliding)).collect())
    }

    /// For the layers that see all tokens, and for those with a window.
    fn ropes(self, fields: &Fields) -> Result<[Rope; 2]> {
        let (older, newer) = (fields.object("rope_scaling")?, fields.object("rope_parameters")?);
        let base = fields.positive("rope_theta")?;
        if self != Self::Gemma3 {
            return Ok([Rope::read(if older.0.is_empty() { newer } else { older }, base, fields)?; 2]);
        }
        if newer.0.keys().any(|name| !["full_attention", "sliding_attention"].contains(&name.as_str())) {
            return Err(fields.refusal("rope_parameters"));
        }
        let mut full = newer.object("full_attention")?;
        full.0.extend(older.0);
        let sliding = newer.object("sliding_attention")?;
        Ok([Rope::read(full, base, fields)?, Rope::read(sliding, fields.positive("rope_local_base_freq")?, fields)?])
    }
}
