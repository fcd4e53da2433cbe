//! The logit lens: what the model would write if its decoder ended after each layer.
//!
//! The states come from a trace's recording, so only the output layer runs again.

mod figure;
mod table;

use anyhow::Result;

use crate::analysis::trace::Trace;
use crate::common::control::Control;
use crate::engine::decode::Setup;
use crate::engine::heads::{HeadId, HeadKind, HeadMask};
use crate::engine::kernels::Prediction;
use crate::engine::model::common_length;
use crate::engine::text::{TokenId, Tokenized};
pub use figure::figure;
pub use table::{LensSpot, LensTable};

pub const FIGURE: &str = "lens";

/// One translation, as each decoder layer predicts it.
pub struct Lens {
    setup: Setup,
    mask: HeadMask,
    source: Vec<TokenId>,
    target: Tokenized,
    /// Decoder layers x target tokens.
    pub layers: Vec<Vec<Prediction>>,
}

impl Lens {
    /// Fails, with the reason, for a model that has no logit lens.
    pub fn check(setup: &Setup) -> Result<()> {
        setup.model.network.ensure_logit_lens()
    }

    /// `earlier` lenses, of any sentence or mask, save work and change no result.
    pub fn of(trace: &Trace, earlier: &[&Self], control: &dyn Control) -> Result<Self> {
        let Trace { setup, recording, .. } = trace;
        let known_in = |layer: usize| {
            let shared = earlier.iter().map(|lens| lens.shared_with(trace, layer));
            shared.max_by_key(|predictions| predictions.len()).unwrap_or_default().to_vec()
        };
        let early_layers = setup.model.layout().decoder_layers.saturating_sub(1);
        let known = (0..early_layers).map(known_in).collect();
        let mut layers = setup.model.network.early_predictions(recording, known, control)?;
        // The last layer's are the trace's own.
        let last = trace.log_probs.iter().zip(&trace.candidates);
        layers.push(last.map(|(&log_prob, candidates)| Prediction { best: candidates[0], log_prob }).collect());
        let (mask, source) = (trace.mask().clone(), recording.source.clone());
        Ok(Self { setup: setup.clone(), mask, source, target: trace.target.clone(), layers })
    }

    /// Decoder layers x target tokens: the log-probability of the token that was written.
    pub fn log_probs(&self) -> Vec<Vec<f32>> {
        self.layers.iter().map(|layer| layer.iter().map(|prediction| prediction.log_prob).collect()).collect()
    }

    /// The first predictions of `layer` that hold for `trace` too: no edit up to there differs, nor any token so far.
    fn shared_with(&self, trace: &Trace, layer: usize) -> &[Prediction] {
        let reaches_layer = |head: HeadId| head.layer.kind == HeadKind::Encoder || head.layer.index <= layer;
        let is_alike = self.setup == trace.setup
            && self.source == trace.recording.source
            && !self.mask.differences(trace.mask()).any(reaches_layer);
        if is_alike { &self.layers[layer][..common_length(&self.target.ids(), &trace.recording.target)] } else { &[] }
    }
}
