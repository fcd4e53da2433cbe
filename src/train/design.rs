//! The shape of a new model, and the files that describe it.

use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Architecture {
    Marian,
    Lstm,
}

#[derive(Clone, Debug, Serialize)]
pub struct Design {
    pub architecture: Architecture,
    pub width: usize,
    pub encoder_layers: usize,
    pub decoder_layers: usize,
    /// These two are the Transformer's.
    pub heads: usize,
    pub ffn: usize,
    pub word_attention: bool,
}

impl Design {
    /// For a vocabulary that begins with `</s>` and ends with `<pad>`.
    pub(super) fn config(&self, vocabulary: usize, reads_characters: bool) -> Result<Value> {
        let Self { architecture, width, encoder_layers, decoder_layers, heads, ffn, word_attention } = *self;
        ensure!(width % 2 == 0, "the width must be even");
        let mut config = match architecture {
            Architecture::Lstm => {
                json!({"model_type": "deep-lstm", "unit": if reads_characters { "char" } else { "subword" }})
            }
            Architecture::Marian => json!({
                "architectures": ["MarianMTModel"], "model_type": "marian", "is_encoder_decoder": true, "decoder_vocab_size": vocabulary,
                "encoder_attention_heads": heads, "decoder_attention_heads": heads, "encoder_ffn_dim": ffn, "decoder_ffn_dim": ffn,
                "activation_function": "swish", "max_position_embeddings": 512, "scale_embedding": true,
                "share_encoder_decoder_embeddings": true, "forced_eos_token_id": 0,
            }),
        };
        let pad = vocabulary - 1;
        config["vocab_size"] = vocabulary.into();
        config["d_model"] = width.into();
        config["encoder_layers"] = encoder_layers.into();
        config["decoder_layers"] = decoder_layers.into();
        config["eos_token_id"] = 0.into();
        config["pad_token_id"] = pad.into();
        config["decoder_start_token_id"] = pad.into();
        config["word_attention"] = word_attention.into();
        Ok(config)
    }
}
