//! Loads BART and the families that name their weights as it does: Marian, mBART, M2M100, NLLB and FSMT.

use std::sync::Arc;

use anyhow::{Result, ensure};
use candle_core::{DType, Device, Tensor};

use super::loader::{Loader, MOST_POSITIONS, Parts, Projections, banned, blocks, check_layout, side};
use crate::engine::checkpoint::{BartConfig, Family};
use crate::engine::heads::{HeadKind, HeadLayout, LayerId};
use crate::engine::kernels::{Activation, Linear};
use crate::engine::model::body::Embedding;
use crate::engine::model::transformer::{Block, FeedForward, Residual, Stack, Transformer};

const SHARED: &str = "model.shared.weight";
const ENCODER_TOKENS: &str = "model.encoder.embed_tokens.weight";
const DECODER_TOKENS: &str = "model.decoder.embed_tokens.weight";
const OUTPUT: &str = "lm_head.weight";
const FSMT_OUTPUT: &str = "model.decoder.output_projection.weight";
const OUTPUT_BIAS: &str = "final_logits_bias";
const HAS_BIASES: bool = true;
/// The first rows of a learnt table of positions are not used.
const LEARNT_OFFSET: usize = 2;

impl Loader<'_, BartConfig> {
    pub fn load(&self) -> Result<Parts> {
        let Self { config, weights, .. } = *self;
        let layout = layout(config);
        check_layout(layout, config.d_model)?;
        let is_shared = config.share_encoder_decoder_embeddings != Some(false);
        let target_size = config.decoder_vocab_size.filter(|_| !is_shared).unwrap_or(config.vocab_size);
        let table = |name: &str, size: usize, bias| self.table(name, [size, config.d_model], bias);
        let source_name = weights.first_of(&[SHARED, ENCODER_TOKENS]);
        let target_name = weights.first_of(&[SHARED, DECODER_TOKENS]);
        let output_name = weights.first_of(&[OUTPUT, FSMT_OUTPUT, target_name]);
        weights.check(target_name, &[target_size, config.d_model])?;
        let bias = self.output_bias(target_size)?;
        let target_tokens = table(target_name, target_size, Some(&bias))?;
        let own_or_targets =
            |name, size, bias| if name == target_name { Ok(target_tokens.clone()) } else { table(name, size, bias) };
        let source_tokens = own_or_targets(source_name, config.vocab_size, None)?;
        let output = own_or_targets(output_name, target_size, Some(&bias))?;
        let encoder = self.stack(HeadKind::Encoder, source_tokens)?;
        let decoder = self.stack(HeadKind::Decoder, target_tokens)?;
        Ok(Parts {
            layout,
            max_positions: self.max_positions(),
            output,
            logit_cap: None,
            body: Arc::new(Transformer { encoder, decoder }),
        })
    }

    fn max_positions(&self) -> usize {
        self.config.max_position_embeddings.unwrap_or(MOST_POSITIONS).clamp(1, MOST_POSITIONS)
    }

    fn output_bias(&self, size: usize) -> Result<Tensor> {
        let bias = match self.weights.has(OUTPUT_BIAS) {
            true => self.weights.get(OUTPUT_BIAS, &[1, size])?,
            false => Tensor::zeros(size, DType::F32, &Device::Cpu)?,
        };
        // Marian never learned to avoid `<pad>`.
        banned(&bias, Some(self.config.pad_token_id).filter(|_| self.config.model_type == Family::Marian))
    }

    fn stack(&self, kind: HeadKind, tokens: Arc<Linear>) -> Result<Stack> {
        let BartConfig { d_model: width, model_type: family, .. } = *self.config;
        let path = format!("model.{}", side(kind));
        let stored = format!("{path}.embed_positions.weight");
        let count = self.config.max_position_embeddings.unwrap_or(MOST_POSITIONS);
        let positions = match family {
            Family::Bart | Family::Mbart => {
                self.weights.get(&stored, &[count + LEARNT_OFFSET, width])?.narrow(0, LEARNT_OFFSET, count)?
            }
            Family::Marian if self.weights.has(&stored) => self.weights.get(&stored, &[count, width])?,
            Family::Marian => sinusoids(0..self.max_positions(), width, width as f64 / 2.0)?,
            Family::M2m100 | Family::Fsmt => {
                // fairseq counts positions from just past its padding token.
                let first = self.config.pad_token_id as usize + 1;
                sinusoids(first..first + self.max_positions(), width, (width / 2) as f64 - 1.0)?
            }
        };
        let is_scaled = self.config.scale_embedding.unwrap_or(self.is_from_fairseq());
        let norm = |name: &str| self.layer_norm(&format!("{path}.{name}"), width);
        Ok(Stack {
            embedding: Embedding {
                positions: Some(positions.to_device(self.backend.device())?),
                norm: matches!(family, Family::Bart | Family::Mbart)
                    .then(|| norm("layernorm_embedding"))
                    .transpose()?,
                ..self.embedding(tokens, if is_scaled { (width as f64).sqrt() } else { 1.0 })
            },
            blocks: blocks(layout(self.config), kind, |layer| self.block(layer))?,
            final_norm: self.norms_first().then(|| norm("layer_norm")).transpose()?,
        })
    }

    fn block(&self, layer: LayerId) -> Result<Block> {
        let projections = projections(self.config, layer);
        let Projections { width, heads, head_width, .. } = projections;
        ensure!(width % heads == 0, "its width, {width}, does not divide among {heads} heads");
        Ok(Block {
            layer,
            residual: self.residual(&format!("{}_layer_norm", attention_path(layer)))?,
            heads: self.heads(layer, projections, (head_width as f32).sqrt().recip(), None)?,
            feed_forward: (layer.kind != HeadKind::Decoder).then(|| self.feed_forward(layer)).transpose()?,
        })
    }

    fn feed_forward(&self, layer: LayerId) -> Result<FeedForward> {
        let BartConfig { d_model: width, encoder_ffn_dim, decoder_ffn_dim, activation_function, .. } = *self.config;
        let hidden = if layer.kind == HeadKind::Encoder { encoder_ffn_dim } else { decoder_ffn_dim };
        let usual = if self.is_from_fairseq() { Activation::Relu } else { Activation::Gelu };
        let path = layer_path(layer);
        Ok(FeedForward {
            residual: self.residual(&format!("{path}.final_layer_norm"))?,
            up: self.linear(&[&format!("{path}.fc1")], [hidden, width], HAS_BIASES)?,
            activation: activation_function.map_or(Ok(usual), Activation::try_from)?,
            linear_up: None,
            down: self.linear(&[&format!("{path}.fc2")], [width, hidden], HAS_BIASES)?,
        })
    }

    /// Where their configs are silent, these scale their embeddings and use ReLU, as fairseq does.
    fn is_from_fairseq(&self) -> bool {
        matches!(self.config.model_type, Family::M2m100 | Family::Fsmt)
    }

    fn norms_first(&self) -> bool {
        matches!(self.config.model_type, Family::M2m100 | Family::Mbart)
    }

    fn residual(&self, path: &str) -> Result<Residual> {
        let norm = self.layer_norm(path, self.config.d_model)?;
        Ok(if self.norms_first() { Residual::NormBefore(norm) } else { Residual::NormAfter(norm) })
    }
}

fn layout(config: &BartConfig) -> HeadLayout {
    HeadLayout {
        encoder_layers: config.encoder_layers,
        encoder_heads: config.encoder_attention_heads,
        decoder_layers: config.decoder_layers,
        decoder_heads: config.decoder_attention_heads,
        is_cross_only: false,
    }
}

fn layer_path(layer: LayerId) -> String {
    format!("model.{}.layers.{}", side(layer.kind), layer.index)
}

fn attention_path(layer: LayerId) -> String {
    layer_path(layer) + if layer.kind == HeadKind::Cross { ".encoder_attn" } else { ".self_attn" }
}

pub fn projections(config: &BartConfig, layer: LayerId) -> Projections {
    let path = attention_path(layer);
    let [queries, keys, values, output] = ["q", "k", "v", "out"].map(|name| format!("{path}.{name}_proj"));
    let width = config.d_model;
    let heads = layout(config).head_count(layer.kind);
    Projections { queries, keys, values, output, has_biases: HAS_BIASES, width, heads, head_width: width / heads }
}

/// All sines, then all cosines. The rate falls to 1/10,000 over `steps` of them.
fn sinusoids(positions: std::ops::Range<usize>, width: usize, steps: f64) -> Result<Tensor> {
    let rates: Vec<_> = (0..width.div_ceil(2)).map(|index| 10_000f64.powf(-(index as f64) / steps)).collect();
    let values = positions.flat_map(|position| {
        let angles = rates.iter().map(move |rate| position as f64 * rate);
        angles.clone().map(f64::sin).chain(angles.map(f64::cos)).take(width).map(|value| value as f32)
    });
    Ok(Tensor::from_iter(values, &Device::Cpu)?.reshape(((), width))?)
}
