//! How fast rotary positions turn each pair of a head's dimensions.
//!
//! The rates fall geometrically from 1 radian a token. A *scaling* slows some of them, to fit a longer text.

use std::f64::consts::TAU;

use anyhow::Result;
use serde_json::json;

use super::fields::Fields;

/// `finetuned` is in some YaRN configs, and decides nothing.
const KNOWN_FIELDS: [&str; 15] = [
    "attention_factor",
    "beta_fast",
    "beta_slow",
    "factor",
    "finetuned",
    "high_freq_factor",
    "low_freq_factor",
    "mscale",
    "mscale_all_dim",
    "original_max_position_embeddings",
    "partial_rotary_factor",
    "rope_theta",
    "rope_type",
    "truncate",
    "type",
];
const TRAINED_LENGTH: &str = "original_max_position_embeddings";

#[derive(Clone, Copy)]
pub struct Rope {
    base: f64,
    scaling: Scaling,
    /// How many times slower a fully slowed pair turns.
    factor: f64,
    /// Multiplies the turned queries and keys.
    pub amplitude: f64,
}

/// Which pairs are slowed. Those that make `few` turns or fewer over the trained length are slowed fully, and those
/// that make `many` or more not at all.
#[derive(Clone, Copy)]
enum Scaling {
    All,
    /// In between, the share goes by the number of turns.
    Llama3 {
        trained_length: f64,
        few: f64,
        many: f64,
    },
    /// In between, the share goes by the pair's place.
    Yarn {
        trained_length: f64,
        few: f64,
        many: f64,
        rounds_places: bool,
    },
}

impl Rope {
    /// `rope` is the object that describes it, in `config`. `base` serves if it gives none.
    pub(super) fn read(rope: Fields, base: f64, config: &Fields) -> Result<Self> {
        let name = if rope.0.contains_key("type") && !rope.0.contains_key("rope_type") { "type" } else { "rope_type" };
        let longest = config.positive("max_position_embeddings")?;
        let rope =
            rope.or(json!({"rope_type": "default", "rope_theta": base, TRAINED_LENGTH: longest, "truncate": true}));
        let trained_length = config.optional_positive(TRAINED_LENGTH)?.unwrap_or(rope.positive(TRAINED_LENGTH)?);
        let unscaled = Self { base: rope.positive("rope_theta")?, scaling: Scaling::All, factor: 1.0, amplitude: 1.0 };
        let read = match rope.get::<String>(name)?.as_str() {
            "default" => unscaled,
            "linear" => Self { factor: rope.positive("factor")?, ..unscaled },
            "llama3" => {
                let (few, many) = (rope.positive("low_freq_factor")?, rope.positive("high_freq_factor")?);
                let scaling = Scaling::Llama3 { trained_length, few, many };
                Self { scaling, factor: rope.positive("factor")?, ..unscaled }
            }
            "yarn" => {
                let factor = rope.optional_positive("factor")?.unwrap_or(longest / trained_length);
                let scaling = Scaling::Yarn {
                    trained_length,
                    few: rope.optional_positive("beta_slow")?.unwrap_or(1.0),
                    many: rope.optional_positive("beta_fast")?.unwrap_or(32.0),
                    rounds_places: rope.is_on("truncate")?,
                };
                Self { scaling, factor, amplitude: yarn_amplitude(&rope, factor)?, ..unscaled }
            }
            _ => return Err(rope.refusal(name)),
        };
        rope.ensure_idle("partial_rotary_factor", &json!(1))?;
        for unknown in rope.0.keys().filter(|name| !KNOWN_FIELDS.contains(&name.as_str())) {
            rope.ensure_idle(unknown, &json!(null))?;
        }
        Ok(read)
    }

    /// In radians a token, for each pair of a head.
    pub fn rates(&self, head_width: usize) -> Vec<f32> {
        let scaled = |pair: usize| {
            let rate = self.base.powf(-2.0 * pair as f64 / head_width as f64);
            let share = self.slowed_share(pair, rate, head_width).clamp(0.0, 1.0);
            (share * rate / self.factor + (1.0 - share) * rate) as f32
        };
        (0..head_width / 2).map(scaled).collect()
    }

    fn slowed_share(&self, pair: usize, rate: f64, head_width: usize) -> f64 {
        match self.scaling {
            Scaling::All => 1.0,
            Scaling::Llama3 { trained_length, few, many } => (many - trained_length * rate / TAU) / (many - few),
            Scaling::Yarn { trained_length, few, many, rounds_places } => {
                let width = head_width as f64;
                let place = |turns: f64| width * (trained_length / (turns * TAU)).ln() / (2.0 * self.base.ln());
                let (first, last) = (place(many), place(few));
                let (first, last) = if rounds_places { (first.floor(), last.ceil()) } else { (first, last) };
                let (first, last) = (first.max(0.0), last.min(width - 1.0));
                (pair as f64 - first) / if first == last { 0.001 } else { last - first }
            }
        }
    }
}

/// YaRN sharpens attention as it stretches the positions.
fn yarn_amplitude(rope: &Fields, factor: f64) -> Result<f64> {
    let sharpened = |weight: f64| 1.0 + 0.1 * weight * factor.max(1.0).ln();
    let weight = |name| rope.get::<Option<f64>>(name).map(|weight| weight.filter(|&weight| weight != 0.0));
    let usual = match (weight("mscale")?, weight("mscale_all_dim")?) {
        (Some(above), Some(below)) => sharpened(above) / sharpened(below),
        _ => sharpened(1.0),
    };
    Ok(rope.optional_positive("attention_factor")?.unwrap_or(usual))
}
