//! What the families' loaders share. Each adds its own methods to the [`Loader`] of its config.

use std::sync::Arc;

use anyhow::{Result, ensure};
use candle_core::{DType, Tensor};
use rayon::prelude::*;

use crate::engine::checkpoint::Weights;
use crate::engine::heads::{HeadKind, HeadLayout, HeadMask, LayerId};
use crate::engine::kernels::{Attention, Backend, Linear, Norm, PositionBias};
use crate::engine::model::body::{Body, Embedding, Heads};
use crate::engine::model::transformer::{Attending, Block, BlockHeads};

/// Bounds a sentence's recorded attention to about 200 MB for an 18x8 model.
pub const MOST_POSITIONS: usize = 1024;

pub struct Loader<'a, C> {
    pub config: &'a C,
    pub removed: &'a HeadMask,
    pub weights: &'a Weights,
    pub backend: &'a Backend,
}

/// What a loader builds.
pub struct Parts {
    pub layout: HeadLayout,
    pub max_positions: usize,
    pub output: Arc<Linear>,
    /// A logit `x` becomes `cap * tanh(x / cap)`.
    pub logit_cap: Option<f32>,
    pub body: Arc<dyn Body>,
}

/// An attention block as it is with all of its heads. The names are without `.weight` or `.bias`.
pub struct Projections {
    pub queries: String,
    pub keys: String,
    pub values: String,
    pub output: String,
    pub has_biases: bool,
    pub width: usize,
    pub heads: usize,
    pub head_width: usize,
}

/// The tensors that read a block's heads, by their whole names.
pub struct Readers {
    /// The heads' columns are the last of each. The output projection is first.
    pub matrices: Vec<String>,
    /// The one that can stand in for a constant head, or why none can.
    pub bias: Result<String, &'static str>,
    pub head_width: usize,
}

impl Readers {
    pub fn of(Projections { output, head_width, .. }: Projections, has_output_bias: bool) -> Self {
        let why_not = "a mean is folded into the bias of the attention's output projection, and this model has none. \
                       Zero or scale the head instead";
        let bias = has_output_bias.then(|| format!("{output}.bias")).ok_or(why_not);
        Self { matrices: vec![format!("{output}.weight")], bias, head_width }
    }
}

impl<C> Loader<'_, C> {
    /// The named layers as one, with their outputs side by side.
    pub fn linear(&self, names: &[&str], shape: [usize; 2], has_bias: bool) -> Result<Linear> {
        let each = |part: &'static str| names.iter().map(move |name| format!("{name}.{part}"));
        let bias = has_bias.then(|| self.weights.stacked(each("bias"), &shape[..1])).transpose()?;
        self.weights.linear(&Vec::from_iter(each("weight")), shape, bias.as_ref(), self.backend)
    }

    /// A row for each token: embeddings, an output layer, or both. `name` is the tensor's whole name.
    pub fn table(&self, name: &str, shape: [usize; 2], bias: Option<&Tensor>) -> Result<Arc<Linear>> {
        self.weights.linear(&[name.to_owned()], shape, bias, self.backend).map(Arc::new)
    }

    pub fn layer_norm(&self, path: &str, width: usize) -> Result<Norm> {
        let part = |name: &str| self.weights.get(&format!("{path}.{name}"), &[width]);
        Norm::new(&part("weight")?, Some(&part("bias")?), 1e-5, self.backend)
    }

    /// With no positions and no norm.
    pub fn embedding(&self, tokens: Arc<Linear>, scale: f64) -> Embedding {
        Embedding { tokens, scale, positions: None, norm: None, dropout: self.backend.dropout() }
    }

    /// Those that have not been removed. `scale` multiplies their scores.
    pub fn heads(
        &self,
        layer: LayerId,
        names: Projections,
        scale: f32,
        bias: Option<&PositionBias>,
    ) -> Result<BlockHeads> {
        let Projections { queries, keys, values, output, has_biases, width, heads, head_width } = names;
        let kept: Vec<_> = (0..heads).filter(|&head| !self.removed.contains(layer.head(head))).collect();
        if kept.is_empty() {
            let bias = match has_biases {
                true => self.weights.get(&format!("{output}.bias"), &[width])?.to_device(self.backend.device())?,
                false => Tensor::zeros(width, DType::F32, self.backend.device())?,
            };
            return Ok(BlockHeads::OnlyBias(bias));
        }
        let bias = bias.map(|PositionBias { by_head, reach }| PositionBias {
            by_head: kept.iter().map(|&head| by_head[head].clone()).collect(),
            reach: *reach,
        });
        let is_causal = layer.kind == HeadKind::Decoder;
        let attention = Attention { is_causal, bias, ..Attention::new(kept.len(), head_width, scale, self.backend) };
        let inner = kept.len().saturating_mul(head_width);
        Ok(BlockHeads::Some(Box::new(Attending {
            queries: self.linear(&[&queries], [inner, width], has_biases)?,
            keys_and_values: self.linear(&[&keys, &values], [inner, width], has_biases)?,
            query_placing: None,
            key_placing: None,
            heads: Heads { layer, kept, attention, output: self.linear(&[&output], [width, inner], has_biases)? },
        })))
    }
}

pub fn check_layout(layout: HeadLayout, width: usize) -> Result<()> {
    ensure!(width > 0, "config.json gives a width of 0");
    layout.check_shape()
}

/// The stack that a kind of head is in, as checkpoints name it.
pub fn side(kind: HeadKind) -> &'static str {
    if kind == HeadKind::Encoder { "encoder" } else { "decoder" }
}

/// The encoder's blocks, or the decoder's with each cross block after its self-attention.
pub fn blocks(
    layout: HeadLayout,
    stack: HeadKind,
    load: impl Fn(LayerId) -> Result<Block> + Sync,
) -> Result<Vec<Block>> {
    let mut layers = Vec::from_iter(layout.layers().filter(|layer| side(layer.kind) == side(stack)));
    layers.sort_by_key(|layer| (layer.index, layer.kind));
    // All are tried, so that the error is that of the first damaged block whichever thread is quickest.
    let loaded: Vec<_> = layers.into_par_iter().map(&load).collect();
    loaded.into_iter().collect()
}

/// A bias for the logits that rules `token` out before the softmax.
pub fn banned(bias: &Tensor, token: Option<u32>) -> Result<Tensor> {
    let bans = (0..bias.elem_count() as u32).map(|other| if Some(other) == token { f32::NEG_INFINITY } else { 0.0 });
    Ok((bias.flatten_all()? + Tensor::from_iter(bans, bias.device())?)?)
}
