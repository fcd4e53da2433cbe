//! Loads T5: norms before each block, no biases, and attention biased by distance.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::loader::{Loader, MOST_POSITIONS, Parts, Projections, blocks, check_layout, side};
use crate::engine::checkpoint::T5Config;
use crate::engine::heads::{HeadKind, HeadLayout, LayerId};
use crate::engine::kernels::{Linear, Norm, PositionBias};
use crate::engine::model::transformer::{Block, FeedForward, Residual, Stack, Transformer};

const SHARED: &str = "shared.weight";
const ENCODER_TOKENS: &str = "encoder.embed_tokens.weight";
const DECODER_TOKENS: &str = "decoder.embed_tokens.weight";
const OUTPUT: &str = "lm_head.weight";
const HAS_BIASES: bool = false;

impl Loader<'_, T5Config> {
    pub fn load(&self) -> Result<Parts> {
        let Self { config, weights, .. } = *self;
        let layout = HeadLayout {
            encoder_layers: config.num_layers,
            encoder_heads: config.num_heads,
            decoder_layers: config.num_decoder_layers.unwrap_or(config.num_layers),
            decoder_heads: config.num_heads,
            is_cross_only: false,
        };
        check_layout(layout, config.d_model.min(config.d_kv))?;
        let shape = [config.vocab_size, config.d_model];
        let table = |name| self.table(name, shape, None);
        let target_tokens = table(weights.first_of(&[SHARED, DECODER_TOKENS]))?;
        let own_or_targets = |name| if weights.has(name) { table(name) } else { Ok(target_tokens.clone()) };
        let is_tied =
            config.model_type != "mt5" && config.scale_decoder_outputs.or(config.tie_word_embeddings).unwrap_or(true);
        let output_scale = if is_tied { (config.d_model as f64).sqrt().recip() } else { 1.0 };
        let output = own_or_targets(OUTPUT)?;
        let encoder = self.stack(layout, HeadKind::Encoder, own_or_targets(ENCODER_TOKENS)?, 1.0)?;
        let decoder = self.stack(layout, HeadKind::Decoder, target_tokens, output_scale)?;
        Ok(Parts {
            layout,
            max_positions: MOST_POSITIONS,
            output,
            logit_cap: None,
            body: Arc::new(Transformer { encoder, decoder }),
        })
    }

    fn stack(&self, layout: HeadLayout, kind: HeadKind, tokens: Arc<Linear>, output_scale: f64) -> Result<Stack> {
        let bias = self.position_bias(kind)?;
        let final_norm = Some(self.norm(&format!("{}.final_layer_norm", side(kind)), output_scale)?);
        let blocks = blocks(layout, kind, |layer| self.block(layer, &bias))?;
        Ok(Stack { embedding: self.embedding(tokens, 1.0), blocks, final_norm })
    }

    fn block(&self, layer: LayerId, bias: &PositionBias) -> Result<Block> {
        let bias = (layer.kind != HeadKind::Cross).then_some(bias);
        let feed_forward = || self.feed_forward(&sublayer(layer, 1));
        Ok(Block {
            layer,
            residual: self.residual(&sublayer(layer, 0))?,
            heads: self.heads(layer, projections(self.config, layer), 1.0, bias)?,
            feed_forward: (layer.kind != HeadKind::Decoder).then(feed_forward).transpose()?,
        })
    }

    fn feed_forward(&self, path: &str) -> Result<FeedForward> {
        let T5Config { d_model: width, d_ff: hidden, feed_forward_proj: kind, .. } = self.config;
        let linear = |name: &str, shape| self.linear(&[&format!("{path}.DenseReluDense.{name}")], shape, HAS_BIASES);
        let up = |name: &str| linear(name, [*hidden, *width]);
        let is_gated = self.config.is_gated_act.unwrap_or(kind.gated);
        Ok(FeedForward {
            residual: self.residual(path)?,
            up: up(if is_gated { "wi_0" } else { "wi" })?,
            activation: self.config.dense_act_fn.unwrap_or(kind.activation).try_into()?,
            linear_up: is_gated.then(|| up("wi_1")).transpose()?,
            down: linear("wo", [*width, *hidden])?,
        })
    }

    /// The first layer's table serves every layer.
    fn position_bias(&self, kind: HeadKind) -> Result<PositionBias> {
        let looks_ahead = kind == HeadKind::Encoder;
        let buckets = self.config.relative_attention_num_buckets.unwrap_or(32);
        ensure!(buckets >= 4, "it has only {buckets} position buckets");
        let name = format!("{}.block.0.layer.0.SelfAttention.relative_attention_bias.weight", side(kind));
        let table: Vec<Vec<f32>> = self.weights.get(&name, &[buckets, self.config.num_heads])?.t()?.to_vec2()?;
        let farthest = self.config.relative_attention_max_distance.unwrap_or(128);
        let reach = MOST_POSITIONS as isize;
        let chosen: Vec<_> = (-reach..=reach).map(|offset| bucket(offset, buckets, farthest, looks_ahead)).collect();
        let by_head = table.iter().map(|head| chosen.iter().map(|&bucket| head[bucket]).collect()).collect();
        Ok(PositionBias { by_head, reach: MOST_POSITIONS })
    }

    fn residual(&self, path: &str) -> Result<Residual> {
        self.norm(&format!("{path}.layer_norm"), 1.0).map(Residual::NormBefore)
    }

    fn norm(&self, name: &str, factor: f64) -> Result<Norm> {
        let scale = (self.weights.get(&format!("{name}.weight"), &[self.config.d_model])? * factor)?;
        Norm::new(&scale, None, self.config.layer_norm_epsilon.unwrap_or(1e-6), self.backend)
    }
}

/// The path of a layer's attention, or of what lies `after` places past it.
fn sublayer(layer: LayerId, after: usize) -> String {
    format!("{}.block.{}.layer.{}", side(layer.kind), layer.index, usize::from(layer.kind == HeadKind::Cross) + after)
}

pub fn projections(config: &T5Config, layer: LayerId) -> Projections {
    let attention = if layer.kind == HeadKind::Cross { "EncDecAttention" } else { "SelfAttention" };
    let [queries, keys, values, output] =
        ["q", "k", "v", "o"].map(|name| format!("{}.{attention}.{name}", sublayer(layer, 0)));
    let T5Config { d_model: width, num_heads: heads, d_kv: head_width, .. } = *config;
    Projections { queries, keys, values, output, has_biases: HAS_BIASES, width, heads, head_width }
}

/// Near keys have a bucket each, and far ones share buckets on a logarithmic scale.
fn bucket(key_offset: isize, buckets: usize, farthest: usize, looks_ahead: bool) -> usize {
    let per_side = if looks_ahead { buckets / 2 } else { buckets };
    let (first, distance) = match key_offset {
        ..=0 => (0, key_offset.unsigned_abs()),
        _ if looks_ahead => (per_side, key_offset.unsigned_abs()),
        _ => (0, 0),
    };
    let exact = per_side / 2;
    if distance < exact {
        return first + distance;
    }
    // In float32, as in transformers, since distances such as 16 and 64 lie on a bucket's edge.
    let along = (distance as f32 / exact as f32).ln() / (farthest as f64 / exact as f64).ln() as f32;
    first + exact.saturating_add((along * (per_side - exact) as f32) as usize).min(per_side - 1)
}
