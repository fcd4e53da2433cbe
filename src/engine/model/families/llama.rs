//! Loads Llama and the language models that name their weights as it does: Mistral, Qwen and Gemma.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::loader::{Loader, MOST_POSITIONS, Parts, Projections, blocks, check_layout};
use crate::engine::checkpoint::{CausalConfig, Rope};
use crate::engine::heads::{HeadKind, LayerId};
use crate::engine::kernels::{Attention, Norm, Rotary};
use crate::engine::model::body::Heads;
use crate::engine::model::language_model::LanguageModel;
use crate::engine::model::transformer::{Attending, Block, BlockHeads, FeedForward, Placing, Residual, Stack};

impl Loader<'_, CausalConfig> {
    pub fn load(&self) -> Result<Parts> {
        let Self { config, weights, .. } = *self;
        let CausalConfig { layout, width, vocab_size, .. } = *config;
        check_layout(layout, width)?;
        ensure!(self.removed.is_empty(), "its config lists removed_heads, which a language model cannot have");
        let root = root(config);
        let table = |name: &str| self.table(name, [vocab_size, width], None);
        let tokens = table(&format!("{root}model.embed_tokens.weight"))?;
        let output_name = format!("{root}lm_head.weight");
        let output = if config.is_tied && !weights.has(&output_name) { tokens.clone() } else { table(&output_name)? };

        // The tables of angles grow with the heads' width, so the weights must vouch for it first.
        let first = projections(config, LayerId { kind: HeadKind::Decoder, index: 0 });
        weights.check(&format!("{}.weight", first.queries), &[first.heads * first.head_width, width])?;
        let (rotary, window_rotary) = (self.rotary(&config.rope)?, self.rotary(&config.window_rope)?);
        let block = |layer: LayerId| {
            self.block(layer, if config.windows[layer.index].is_some() { &window_rotary } else { &rotary })
        };
        let stack = Stack {
            embedding: self.embedding(tokens, if config.is_gemma { (width as f64).sqrt() } else { 1.0 }),
            blocks: blocks(layout, HeadKind::Decoder, block)?,
            final_norm: Some(self.norm(&format!("{root}model.norm"), width)?),
        };
        Ok(Parts {
            layout,
            max_positions: config.max_positions.min(2 * MOST_POSITIONS),
            output,
            logit_cap: config.logit_cap,
            body: Arc::new(LanguageModel::new(stack)),
        })
    }

    /// With room for the longest prompt and the longest output after it.
    fn rotary(&self, rope: &Rope) -> Result<Arc<Rotary>> {
        let rates = rope.rates(self.config.head_width);
        Rotary::new(&rates, rope.amplitude, 2 * MOST_POSITIONS, self.backend).map(Arc::new)
    }

    fn block(&self, layer: LayerId, rotary: &Arc<Rotary>) -> Result<Block> {
        Ok(Block {
            layer,
            residual: self.residual(layer, "input_layernorm", "post_attention_layernorm")?,
            heads: BlockHeads::Some(Box::new(self.attending(layer, rotary)?)),
            feed_forward: Some(self.feed_forward(layer)?),
        })
    }

    fn attending(&self, layer: LayerId, rotary: &Arc<Rotary>) -> Result<Attending> {
        let CausalConfig { key_heads, biases, score_scale, score_cap, has_head_norms, .. } = *self.config;
        let Projections { queries, keys, values, output, has_biases, width, heads, head_width } =
            projections(self.config, layer);
        let attention = Attention {
            key_heads,
            is_causal: true,
            window: self.config.windows[layer.index],
            score_cap,
            ..Attention::new(heads, head_width, score_scale, self.backend)
        };
        let placing = |norm: &str| -> Result<_> {
            let path = format!("{}.self_attn.{norm}", layer_path(self.config, layer));
            let norm = has_head_norms.then(|| self.norm(&path, head_width)).transpose()?;
            Ok(Some(Placing { norm, rotary: rotary.clone() }))
        };
        let output = self.linear(&[&output], [width, heads * head_width], biases.attention_output)?;
        Ok(Attending {
            queries: self.linear(&[&queries], [heads * head_width, width], has_biases)?,
            keys_and_values: self.linear(&[&keys, &values], [key_heads * head_width, width], has_biases)?,
            query_placing: placing("q_norm")?,
            key_placing: placing("k_norm")?,
            heads: Heads { layer, kept: (0..heads).collect(), attention, output },
        })
    }

    fn feed_forward(&self, layer: LayerId) -> Result<FeedForward> {
        let CausalConfig { width, hidden_width, activation, biases, is_gemma, .. } = *self.config;
        let path = layer_path(self.config, layer);
        let linear = |name: &str, shape| self.linear(&[&format!("{path}.mlp.{name}")], shape, biases.feed_forward);
        // Llama names this norm for what it follows, and Gemma has another of that name.
        let before = if is_gemma { "pre_feedforward_layernorm" } else { "post_attention_layernorm" };
        Ok(FeedForward {
            residual: self.residual(layer, before, "post_feedforward_layernorm")?,
            up: linear("gate_proj", [hidden_width, width])?,
            activation: activation.try_into()?,
            linear_up: Some(linear("up_proj", [hidden_width, width])?),
            down: linear("down_proj", [width, hidden_width])?,
        })
    }

    /// Only Gemma has the norm `after`.
    fn residual(&self, layer: LayerId, before: &str, after: &str) -> Result<Residual> {
        let norm = |name: &str| self.norm(&format!("{}.{name}", layer_path(self.config, layer)), self.config.width);
        Ok(match self.config.is_gemma {
            true => Residual::Sandwich { before: norm(before)?, after: norm(after)? },
            false => Residual::NormBefore(norm(before)?),
        })
    }

    fn norm(&self, path: &str, width: usize) -> Result<Norm> {
        let stored = self.weights.get(&format!("{path}.weight"), &[width])?;
        let scale = if self.config.is_gemma { (stored + 1.0)? } else { stored };
        Norm::new(&scale, None, self.config.norm_epsilon, self.backend)
    }
}

/// What the name of each of its tensors starts with.
fn root(config: &CausalConfig) -> &'static str {
    if config.is_multimodal { "language_model." } else { "" }
}

fn layer_path(config: &CausalConfig, layer: LayerId) -> String {
    format!("{}model.layers.{}", root(config), layer.index)
}

/// Its keys and values may have fewer heads than these, so a head can be zeroed but not removed.
pub fn projections(config: &CausalConfig, layer: LayerId) -> Projections {
    let path = layer_path(config, layer);
    let [queries, keys, values, output] = ["q", "k", "v", "o"].map(|name| format!("{path}.self_attn.{name}_proj"));
    let CausalConfig { layout, width, head_width, biases, .. } = *config;
    let (heads, has_biases) = (layout.decoder_heads, biases.attention_inputs);
    Projections { queries, keys, values, output, has_biases, width, heads, head_width }
}
