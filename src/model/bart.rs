//! Loads BART and the families that name their weights as it does: Marian, mBART, M2M100, NLLB and FSMT.

use std::sync::Arc;

use anyhow::{Result, ensure};
use candle_core::{DType, Device, Tensor};
use rayon::prelude::*;

use super::embedding::Embedding;
use super::heads::{Projections, joined_linear};
use super::network::{Body, Parts};
use super::stack::{Block, FeedForward, Residual, Stack};
use super::transformer::Transformer;
use super::{MOST_POSITIONS, banned, check_layout, layers_in_running_order};
use crate::checkpoint::{BartConfig, Family, Weights};
use crate::heads::{HeadKind, HeadLayout, HeadMask, LayerId};
use crate::kernels::{Activation, Attention, Backend, Linear, Norm};

const SHARED: &str = "model.shared.weight";
const ENCODER_TOKENS: &str = "model.encoder.embed_tokens.weight";
const DECODER_TOKENS: &str = "model.decoder.embed_tokens.weight";
const OUTPUT: &str = "lm_head.weight";
const FSMT_OUTPUT: &str = "model.decoder.output_projection.weight";
/// The first rows of a learnt table of positions are not used.
const LEARNT_OFFSET: usize = 2;
const OUTPUT_BIAS: &str = "final_logits_bias";

struct Loader<'a> {
    config: &'a BartConfig,
    removed: &'a HeadMask,
    weights: &'a Weights,
    backend: &'a Backend,
    layout: HeadLayout,
    max_positions: usize,
}

pub(super) fn load(config: &BartConfig, removed: &HeadMask, weights: &Weights, backend: &Backend) -> Result<Parts> {
    let layout = HeadLayout {
        encoder_layers: config.encoder_layers,
        encoder_heads: config.encoder_attention_heads,
        decoder_layers: config.decoder_layers,
        decoder_heads: config.decoder_attention_heads,
        is_cross_only: false,
    };
    check_layout(layout, config.d_model)?;
    let max_positions = config.max_position_embeddings.unwrap_or(MOST_POSITIONS).clamp(1, MOST_POSITIONS);
    let loader = Loader { config, removed, weights, backend, layout, max_positions };

    let is_shared = config.share_encoder_decoder_embeddings != Some(false);
    let target_size = config.decoder_vocab_size.filter(|_| !is_shared).unwrap_or(config.vocab_size);
    let table = |name: &str, size: usize, bias| {
        Linear::new(&weights.get(name, &[size, config.d_model])?, bias, backend).map(Arc::new)
    };
    let source_name = weights.first_of(&[SHARED, ENCODER_TOKENS]);
    let target_name = weights.first_of(&[SHARED, DECODER_TOKENS]);
    let output_name = weights.first_of(&[OUTPUT, FSMT_OUTPUT, target_name]);
    weights.check(target_name, &[target_size, config.d_model])?;
    let bias = loader.output_bias(target_size)?;
    let target_tokens = table(target_name, target_size, Some(&bias))?;
    let own_or_targets =
        |name: &str, size, bias| if name == target_name { Ok(target_tokens.clone()) } else { table(name, size, bias) };
    let source_tokens = own_or_targets(source_name, config.vocab_size, None)?;
    Ok(Parts {
        layout,
        max_positions,
        output: own_or_targets(output_name, target_size, Some(&bias))?,
        body: Body::Transformer(Box::new(Transformer {
            encoder: loader.stack("encoder", HeadKind::Encoder, &source_tokens)?,
            decoder: loader.stack("decoder", HeadKind::Decoder, &target_tokens)?,
        })),
    })
}

impl Loader<'_> {
    fn output_bias(&self, size: usize) -> Result<Tensor> {
        let bias = if self.weights.has(OUTPUT_BIAS) {
            self.weights.get(OUTPUT_BIAS, &[1, size])?
        } else {
            Tensor::zeros(size, DType::F32, &Device::Cpu)?
        };
        // Marian never learned to avoid `<pad>`.
        banned(&bias, Some(self.config.pad_token_id).filter(|_| self.config.model_type == Family::Marian))
    }

    fn stack(&self, side: &str, kind: HeadKind, tokens: &Arc<Linear>) -> Result<Stack> {
        let (width, device) = (self.config.d_model, self.backend.device());
        let (family, stored) = (self.config.model_type, format!("model.{side}.embed_positions.weight"));
        let count = self.config.max_position_embeddings.unwrap_or(MOST_POSITIONS);
        let positions = match family {
            Family::Bart | Family::Mbart => {
                self.weights.get(&stored, &[count + LEARNT_OFFSET, width])?.narrow(0, LEARNT_OFFSET, count)?
            }
            Family::Marian if self.weights.has(&stored) => self.weights.get(&stored, &[count, width])?,
            Family::Marian => sinusoids(0..self.max_positions, width, width as f64 / 2.0)?,
            Family::M2m100 | Family::Fsmt => {
                // fairseq counts positions from just past its padding token.
                let first = self.config.pad_token_id as usize + 1;
                sinusoids(first..first + self.max_positions, width, (width / 2) as f64 - 1.0)?
            }
        };
        let scale =
            if self.config.scale_embedding.unwrap_or(self.is_from_fairseq()) { (width as f64).sqrt() } else { 1.0 };
        let norm_if =
            |is_there: bool, name: &str| is_there.then(|| self.norm(&format!("model.{side}.{name}"))).transpose();
        let blocks = layers_in_running_order(self.layout, kind).into_par_iter().map(|layer| self.block(side, layer));
        Ok(Stack {
            embedding: Embedding {
                tokens: tokens.clone(),
                scale,
                positions: Some(positions.to_device(device)?),
                norm: norm_if(matches!(family, Family::Bart | Family::Mbart), "layernorm_embedding")?.map(Arc::new),
                dropout: self.backend.dropout(),
            },
            blocks: blocks.collect::<Vec<_>>().into_iter().collect::<Result<_>>()?,
            final_norm: norm_if(self.norms_first(), "layer_norm")?,
        })
    }

    fn block(&self, side: &str, layer: LayerId) -> Result<Block> {
        let (width, heads) = (self.config.d_model, self.layout.head_count(layer.kind));
        ensure!(width % heads == 0, "its width, {width}, does not divide among {heads} heads");
        let path = format!("model.{side}.layers.{}", layer.index);
        let hidden =
            if layer.kind == HeadKind::Encoder { self.config.encoder_ffn_dim } else { self.config.decoder_ffn_dim };
        let linear = |name, shape| joined_linear(self.weights, &[&format!("{path}.{name}")], shape, true, self.backend);
        let usual = if self.is_from_fairseq() { Activation::Relu } else { Activation::Gelu };
        let feed_forward = || -> Result<_> {
            Ok(FeedForward {
                residual: self.residual(&format!("{path}.final_layer_norm"))?,
                up: linear("fc1", [hidden, width])?,
                activation: self.config.activation_function.map_or(Ok(usual), Activation::try_from)?,
                linear_up: None,
                down: linear("fc2", [width, hidden])?,
            })
        };
        let attention = Attention {
            heads,
            head_width: width / heads,
            scale: ((width / heads) as f32).sqrt().recip(),
            is_causal: layer.kind == HeadKind::Decoder,
            bias: None,
            backend: self.backend.clone(),
        };
        Ok(Block {
            layer,
            residual: self.residual(&format!("{}_layer_norm", attention_path(layer)))?,
            heads: projections(self.config, layer).load(layer, attention, self.removed, self.weights, self.backend)?,
            feed_forward: (layer.kind != HeadKind::Decoder).then(feed_forward).transpose()?,
        })
    }

    /// These have other defaults.
    fn is_from_fairseq(&self) -> bool {
        matches!(self.config.model_type, Family::M2m100 | Family::Fsmt)
    }

    fn norms_first(&self) -> bool {
        matches!(self.config.model_type, Family::M2m100 | Family::Mbart)
    }

    fn residual(&self, norm: &str) -> Result<Residual> {
        self.norm(norm).map(if self.norms_first() { Residual::NormBefore } else { Residual::NormAfter })
    }

    fn norm(&self, path: &str) -> Result<Norm> {
        let part = |name: &str| self.weights.get(&format!("{path}.{name}"), &[self.config.d_model]);
        Norm::new(&part("weight")?, Some(&part("bias")?), 1e-5, self.backend)
    }
}

fn attention_path(layer: LayerId) -> String {
    let side = if layer.kind == HeadKind::Encoder { "encoder" } else { "decoder" };
    format!(
        "model.{side}.layers.{}.{}",
        layer.index,
        if layer.kind == HeadKind::Cross { "encoder_attn" } else { "self_attn" }
    )
}

pub(super) fn projections(config: &BartConfig, layer: LayerId) -> Projections {
    let [queries, keys, values, output] =
        ["q", "k", "v", "out"].map(|name| format!("{}.{name}_proj", attention_path(layer)));
    let heads =
        if layer.kind == HeadKind::Encoder { config.encoder_attention_heads } else { config.decoder_attention_heads };
    Projections {
        queries,
        keys,
        values,
        output,
        has_biases: true,
        width: config.d_model,
        head_width: config.d_model / heads,
    }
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
