//! The loss of translations, as a function of the weights or of the heads' gates.

use anyhow::{Context, Result};
use candle_core::{Tensor, Var};

use super::heads::Attending;
use super::network::{Body, Parts};
use super::stack::{Segment, Stack};
use super::{Network, Source, Step};
use crate::control::Control;
use crate::heads::{HeadMask, LayerId};
use crate::kernels::{Finish, KeyValues, cross_entropy};

impl Network {
    /// The derivative of the summed loss of `target` by each head's gate, in grid order. The backend must carry gradients.
    pub fn gate_gradients(
        &self,
        source: &[u32],
        target: &[u32],
        mask: &HeadMask,
        control: &dyn Control,
    ) -> Result<Vec<f32>> {
        let gates: Vec<_> = self.layout().heads().map(|head| f32::from(!mask.contains(head))).collect();
        let gates = Var::new(gates, self.parts.output.device())?;
        let gradients = self.gated_loss(source, target, &gates, control)?.backward()?;
        Ok(gradients.get(&gates).context("the loss does not depend on any head")?.to_vec1()?)
    }

    /// With each head's output multiplied by its entry of `gates`.
    pub fn gated_loss(&self, source: &[u32], target: &[u32], gates: &Tensor, control: &dyn Control) -> Result<Tensor> {
        let Parts { body, output, layout, .. } = &*self.parts;
        let gate = |layer: LayerId, heads: &Attending, context: Tensor| {
            let first = layout.heads().take_while(|head| head.layer != layer).count();
            let columns = heads
                .kept
                .iter()
                .flat_map(|head| std::iter::repeat_n((first + head) as u32, heads.attention.head_width));
            Ok(context.broadcast_mul(&gates.index_select(&Tensor::from_iter(columns, gates.device())?, 0)?)?)
        };
        let run = |stack: &Stack, tokens: &[u32], memories: &mut [KeyValues]| {
            let segment = Segment { tokens, first_position: 0, mask: HeadMask::NONE, memories, resume: None };
            stack.forward_gated(vec![segment], None, &gate, control)
        };
        let encoded = match body {
            Body::Transformer(transformer) => {
                run(&transformer.encoder, source, &mut vec![KeyValues::default(); transformer.encoder.blocks.len()])?
            }
            Body::Lstm(lstm) => lstm.encode(&[source], control)?,
        };
        let (mut state, inputs) =
            (self.state_for(&Source { tokens: source, mask: HeadMask::NONE, base: None }), &self.inputs_for(target));
        self.remember(&encoded, &[source], vec![&mut state])?;
        let decoded = match body {
            Body::Transformer(transformer) => run(&transformer.decoder, inputs, &mut state.memories)?,
            Body::Lstm(lstm) => lstm.decode(
                vec![Step { state: &mut state, inputs }],
                None,
                &|context| Ok(context.broadcast_mul(gates)?),
                control,
            )?,
        };
        let logits = output.forward(&decoded.output, Finish::Nothing)?;
        cross_entropy(&logits, target, 0.0, output.is_tuned())
    }

    /// The summed loss of some targets after their sources, for training.
    pub fn loss(
        &self,
        pairs: &[[&[u32]; 2]],
        mask: &HeadMask,
        smoothing: f32,
        control: &dyn Control,
    ) -> Result<Tensor> {
        let sources: Vec<_> = pairs.iter().map(|[tokens, _]| Source { tokens, mask, base: None }).collect();
        let (mut states, inputs) =
            (self.encode(&sources, control)?, Vec::from_iter(pairs.iter().map(|[_, target]| self.inputs_for(target))));
        let decoded = self
            .advance(states.iter_mut().zip(&inputs).map(|(state, inputs)| Step { state, inputs }).collect(), control)?;
        let (output, targets) = (&self.parts.output, Vec::from_iter(pairs.iter().map(|pair| pair[1])).concat());
        cross_entropy(&output.forward(&decoded, Finish::Nothing)?, &targets, smoothing, output.is_tuned())
    }
}
