//! Loads the deep LSTM, whose weights have the names that PyTorch's LSTMs give them.

use std::sync::Arc;

use anyhow::{Result, ensure};
use candle_core::Tensor;

use super::loader::{Loader, MOST_POSITIONS, Parts, Readers, banned};
use crate::engine::checkpoint::LstmConfig;
use crate::engine::heads::{HeadKind, HeadLayout, LayerId};
use crate::engine::kernels::{Attention, Linear, LstmCell};
use crate::engine::model::body::Heads;
use crate::engine::model::lstm::{Layer, Lstm};

impl Loader<'_, LstmConfig> {
    pub fn load(&self) -> Result<Parts> {
        let Self { weights, backend, .. } = *self;
        let LstmConfig { d_model: width, vocab_size, encoder_layers, decoder_layers, pad_token_id: pad } = *self.config;
        ensure!(width > 0 && width % 2 == 0, "its width must be an even number above 0");
        let table = weights.get("shared.weight", &[vocab_size, width])?;
        ensure!((pad as usize) < vocab_size, "its config names token {pad}, but it has only {vocab_size}");
        // The start token is `<pad>`, which reads as zero.
        let is_read = (0..vocab_size as u32).map(|token| f32::from(token != pad));
        let table = table.broadcast_mul(&Tensor::from_iter(is_read, table.device())?.unsqueeze(1)?)?;
        let bias = banned(&weights.get("final_logits_bias", &[1, vocab_size])?, Some(pad))?;
        let tokens = Arc::new(Linear::new(&table, Some(&bias), backend)?);

        let root_of_width = (width as f64).sqrt();
        let scale = root_of_width.recip() as f32;
        let attention = Attention::new(1, width, scale, backend);
        let layer = LayerId { kind: HeadKind::Cross, index: 0 };
        let lstm = Lstm {
            embedding: self.embedding(tokens.clone(), root_of_width),
            forward: self.cell("encoder_forward", "_l0", width, width / 2)?,
            backward: self.cell("encoder_backward", "_l0", width, width / 2)?,
            encoder: self.upper_layers("encoder", encoder_layers)?,
            encoder_norm: self.layer_norm("encoder_norm", width)?,
            bottom: self.cell("decoder_bottom", "", 2 * width, width)?,
            keys: self.linear(&["key"], [width, width], false)?,
            head: Heads { layer, kept: vec![0], attention, output: self.linear(&["context"], [width, width], true)? },
            decoder: self.upper_layers("decoder", decoder_layers)?,
            decoder_norm: self.layer_norm("decoder_norm", width)?,
        };
        Ok(Parts {
            layout: HeadLayout::ONE_HEAD,
            max_positions: MOST_POSITIONS,
            output: tokens,
            logit_cap: None,
            body: Arc::new(lstm),
        })
    }

    fn upper_layers(&self, side: &str, depth: usize) -> Result<Vec<Layer>> {
        let width = self.config.d_model;
        let layer = |index| {
            let norm = self.layer_norm(&format!("{side}.{index}.norm"), width)?;
            Ok(Layer { norm, cell: self.cell(&format!("{side}.{index}.lstm"), "_l0", width, width)? })
        };
        (0..depth.saturating_sub(1)).map(layer).collect()
    }

    fn cell(&self, path: &str, ending: &str, inputs: usize, outputs: usize) -> Result<LstmCell> {
        let get = |name: &str, shape: &[usize]| self.weights.get(&format!("{path}.{name}{ending}"), shape);
        let bias = (get("bias_ih", &[4 * outputs])? + get("bias_hh", &[4 * outputs])?)?;
        let linear = |name: &str, inputs, bias| {
            self.weights.linear(&[format!("{path}.{name}{ending}")], [4 * outputs, inputs], bias, self.backend)
        };
        Ok(LstmCell {
            input: linear("weight_ih", inputs, Some(&bias))?,
            recurrent: linear("weight_hh", outputs, None)?,
        })
    }
}

/// The head's output is also the last part of the next step's input.
pub fn readers(config: &LstmConfig) -> Readers {
    Readers {
        matrices: ["context.weight", "decoder_bottom.weight_ih"].map(str::to_owned).into(),
        bias: Err("an LSTM feeds its head's output to every step but the first, which no bias can do"),
        head_width: config.d_model,
    }
}
