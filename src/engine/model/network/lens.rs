//! The two lenses: reading the decoder's earlier layers through the output layer, and stopping the encoder early.

use anyhow::{Result, ensure};
use candle_core::Tensor;

use super::Network;
use crate::common::control::Control;
use crate::engine::kernels::{Prediction, join_rows, rows_of};
use crate::engine::model::body::{Capture, Recording, ToScore};

impl Network {
    pub fn ensure_logit_lens(&self) -> Result<()> {
        ensure!(!self.layout.is_cross_only, "the logit lens is for Transformers, and this model is an LSTM");
        Ok(())
    }

    /// Whether a source's `encoder_layers` may be set.
    pub fn ensure_encoder_lens(&self) -> Result<()> {
        ensure!(!self.layout.is_cross_only, "the encoder lens is for Transformers, and this model is an LSTM");
        ensure!(!self.layout.is_decoder_only(), "the encoder lens needs an encoder, and a language model has none");
        Ok(())
    }

    /// A base for the same sentence and depth under other masks, where one saves time: a GPU computes it all again.
    pub fn stopped_base(&self, sentence: ToScore<'_>, control: &dyn Control) -> Result<Option<Recording>> {
        if !self.is_tuned() {
            return Ok(None);
        }
        let base = self.record_sentences(&[sentence], Capture::States, control)?.pop();
        if let Some(base) = &base {
            // Reading the logits once leaves them in the recording, to screen by.
            self.read_recorded_logits(base, control, |_, _| Ok(Vec::<()>::new()))?;
        }
        Ok(base)
    }

    /// For each decoder layer but the last, a prediction for each token of the recording's target.
    /// `layers` has those of each layer's first tokens that are known already, and the rest are added.
    pub fn early_predictions(
        &self,
        recording: &Recording,
        mut layers: Vec<Vec<Prediction>>,
        control: &dyn Control,
    ) -> Result<Vec<Vec<Prediction>>> {
        self.ensure_logit_lens()?;
        let steps = recording.target.len();
        // All layers go in one product, which reads the output layer's weights once.
        let mut states = Vec::new();
        let mut tokens = Vec::new();
        for (output, known) in self.body.early_outputs(&recording.decoder)?.iter().zip(&layers) {
            if known.len() < steps {
                states.push(rows_of(output, &(known.len()..steps))?);
                tokens.extend(&recording.target[known.len()..]);
            }
        }
        if !tokens.is_empty() {
            let mut computed = self.predictions(&join_rows(&states)?, &tokens, control)?.into_iter();
            for layer in &mut layers {
                layer.extend(computed.by_ref().take(steps - layer.len()));
            }
        }
        Ok(layers)
    }

    /// After each row of `states`, with the log-probability of that row's token.
    fn predictions(&self, states: &Tensor, tokens: &[u32], control: &dyn Control) -> Result<Vec<Prediction>> {
        match self.output.predictions(states, tokens, &|| control.proceed())? {
            Some(predictions) => Ok(predictions),
            None => self.read_logits(states, control, |rows, logits| logits.predictions(&tokens[rows])),
        }
    }
}
