//! ALTI+ (Ferrando et al. 2022): follows each step of the output down through the blocks, to the tokens that were read.
//!
//! A step begins wholly on its own position. Self-attention spreads its shares over positions, and cross-attention
//! hands some to the encoder's output, from where they go down the encoder in the same way.

use anyhow::{Result, ensure};
use candle_core::{DType, Device, Tensor};
use rayon::prelude::*;

use super::Network;
use crate::common::control::Control;
use crate::engine::heads::{HeadKind, LayerId};
use crate::engine::kernels::{Mixing, product};
use crate::engine::model::body::{BlockRecord, Recording};

impl Network {
    /// An LSTM has none: it mixes its tokens in its recurrence, which cannot be taken apart.
    pub fn has_contributions(&self) -> bool {
        self.layout.layer_count(HeadKind::Decoder) > 0
    }

    /// Steps x (the source's tokens, then the decoder's inputs), on the CPU. Each row sums to 1.
    /// A language model's columns are its prompt, and then its output but for the last token.
    pub fn contributions(&self, recording: &Recording, control: &dyn Control) -> Result<Tensor> {
        let steps = recording.target.len();
        ensure!(steps > 0, "an empty translation comes from nowhere");
        let earlier = self.prompt_rows(&recording.source);
        let mut on_inputs = Tensor::eye(steps, DType::F32, &Device::Cpu)?.pad_with_zeros(1, earlier, 0)?;
        let mut on_source = Tensor::zeros((steps, recording.source.len()), DType::F32, &Device::Cpu)?;
        for (layer, Mixing { of_keys, of_residual }) in self.mixings(recording, control)?.into_iter().rev() {
            control.proceed()?;
            match layer.kind {
                HeadKind::Decoder => on_inputs = product(&on_inputs, &of_keys)?,
                HeadKind::Cross => {
                    let on_keys = self.on_all_keys(product(&on_inputs, &of_keys)?, layer, &recording.source)?;
                    on_source = (on_source + on_keys)?;
                    on_inputs = on_inputs.broadcast_mul(&Tensor::new(of_residual, &Device::Cpu)?)?;
                }
                HeadKind::Encoder => on_source = product(&on_source, &of_keys)?,
            }
        }
        if self.layout.is_decoder_only() { Ok(on_inputs) } else { Ok(Tensor::cat(&[on_source, on_inputs], 1)?) }
    }

    /// Of the blocks that have heads, from the encoder's first to the decoder's last.
    fn mixings(&self, recording: &Recording, control: &dyn Control) -> Result<Vec<(LayerId, Mixing)>> {
        let stacks = recording.encoder.iter().chain([&recording.decoder]);
        let blocks = Vec::from_iter(stacks.flat_map(|stack| &stack.blocks));
        let of_block = |record: &BlockRecord| {
            control.proceed()?;
            Ok(self.body.mixing(record, &recording.mask, control)?.map(|mixing| (record.layer, mixing)))
        };
        // All threads would share a GPU's one stream.
        let mixings: Result<Vec<_>> = match self.is_tuned() {
            true => blocks.into_par_iter().map(of_block).collect(),
            false => blocks.into_iter().map(of_block).collect(),
        };
        Ok(mixings?.into_iter().flatten().collect())
    }
}
