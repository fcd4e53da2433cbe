//! A model's own generation settings: the few that Headscope offers, and the rest by name.

use serde::Deserialize;
use serde_json::{Map, Value, json};

/// Settings that decide nothing about the text, or that always apply.
const HANDLED: [&str; 14] = [
    "bos_token_id",
    "cache_implementation",
    "decoder_start_token_id",
    "eos_token_id",
    "forced_bos_token_id",
    "length_penalty",
    "num_beams",
    "output_attentions",
    "output_hidden_states",
    "output_scores",
    "pad_token_id",
    "renormalize_logits",
    "transformers_version",
    "use_cache",
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Generation {
    /// Its beam's width and its length penalty, unless it decodes greedily.
    pub preset: Option<(usize, f32)>,
    /// As `name=value`.
    pub unapplied: Vec<String>,
}

impl Generation {
    /// Older models keep these settings in `config`.
    pub(super) fn read(generation: &Value, config: &Value) -> Self {
        let defaults = json!({
            "bad_words_ids": null, "begin_suppress_tokens": null, "diversity_penalty": 0.0, "do_sample": false, "early_stopping": false,
            "encoder_no_repeat_ngram_size": 0, "forced_eos_token_id": null,
            "forced_decoder_ids": null, "exponential_decay_length_penalty": null, "length_penalty": 1.0, "max_length": 20, "min_length": 0,
            "no_repeat_ngram_size": 0, "num_beam_groups": 1, "num_beams": 1, "num_return_sequences": 1, "remove_invalid_values": false,
            "repetition_penalty": 1.0, "return_dict_in_generate": false, "suppress_tokens": null, "temperature": 1.0, "top_k": 50, "top_p": 1.0, "typical_p": 1.0,
        });
        let older = config.as_object().into_iter().flatten().filter(|(name, _)| defaults.get(name).is_some());
        let stated = older.chain(generation.as_object().into_iter().flatten());
        let mut settings: Map<_, _> = stated.map(|(name, value)| (name.clone(), value.clone())).collect();
        settings.retain(|name, value| !value.is_null() && !name.starts_with('_') && defaults[name] != *value);
        let bans_only_padding = settings.get("bad_words_ids") == Some(&json!([[config["pad_token_id"]]]));
        if config["model_type"] == "marian" && bans_only_padding {
            settings.remove("bad_words_ids");
        }
        // The end is forced only at `max_length`.
        if !settings.contains_key("max_length") {
            settings.remove("forced_eos_token_id");
        }
        let penalty = settings.get("length_penalty").and_then(|value| f32::deserialize(value).ok()).unwrap_or(1.0);
        let beam = settings.get("num_beams").and_then(|value| usize::deserialize(value).ok());
        settings.retain(|name, _| !HANDLED.contains(&name.as_str()));
        let mut unapplied: Vec<_> = settings.iter().map(|(name, value)| format!("{name}={value}")).collect();
        unapplied.sort();
        Self { preset: beam.map(|beam| (beam, penalty)), unapplied }
    }

    pub fn note(&self) -> Option<String> {
        (!self.unapplied.is_empty())
            .then(|| format!("These generation settings of the model are not applied: {}", self.unapplied.join(", ")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newer_file_can_switch_a_setting_off() {
        let older = json!({"num_beams": 4, "no_repeat_ngram_size": 3, "min_length": 5});
        let read = Generation::read(&json!({"num_beams": 1, "no_repeat_ngram_size": 0}), &older);
        assert_eq!(read, Generation { preset: None, unapplied: vec!["min_length=5".to_owned()] });
    }
}
