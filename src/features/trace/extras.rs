//! What `trace --with` adds to a sentence's line and to its figures.

use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::analysis::trace::Trace;
use crate::common::control::Uninterrupted;
use crate::engine::decode::Setup;
use crate::features::attention::figures::Traces;
use crate::features::explain::confidence::{self, Confidence};
use crate::features::explain::lens::{self, Lens};
use crate::features::explain::sources::{self, SourcesRequest};
use crate::plot::Figure;

/// Of every figure that an extra can write.
pub const FIGURE_NAMES: [&str; 4] = [sources::HEATMAP, sources::SHARES, lens::FIGURE, confidence::FIGURE];

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Extra {
    /// ALTI+, as target tokens x (source tokens, then decoder inputs), and the figures of `sources`
    Alti,
    /// Only the figures of where the words came from. For an LSTM they show its attention
    Sources,
    /// The logit lens, as decoder layers x target tokens: the written token's log-probability. And its figure
    Lens,
    /// Only the figure of each token's probability, with the probability of ending
    Confidence,
}

/// Those that were asked for.
#[derive(Clone, Copy)]
pub struct Extras<'a>(pub &'a [Extra]);

/// The line's fields.
#[derive(Default, Serialize)]
pub struct Values {
    #[serde(skip_serializing_if = "Option::is_none")]
    alti: Option<Vec<Vec<f32>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lens: Option<Vec<Vec<f32>>>,
}

impl Extras<'_> {
    pub fn check(self, setup: &Setup, writes_figures: bool) -> Result<()> {
        ensure!(
            setup.model.network.has_contributions() || !self.has(Extra::Alti),
            "--with alti is for Transformers, and this model is an LSTM: --with sources pictures its attention"
        );
        for (extra, name) in [(Extra::Sources, "sources"), (Extra::Confidence, "confidence")] {
            ensure!(writes_figures || !self.has(extra), "--with {name} only writes figures, so it needs --out");
        }
        if self.has(Extra::Lens) { Lens::check(setup) } else { Ok(()) }
    }

    /// For a row that has no translation.
    pub fn empty_values(self) -> Values {
        Values { alti: self.has(Extra::Alti).then(Vec::new), lens: self.has(Extra::Lens).then(Vec::new) }
    }

    pub fn values(self, trace: &Trace) -> Result<Values> {
        let mut values = Values::default();
        if self.has(Extra::Alti) {
            let network = &trace.setup.model.network;
            values.alti = Some(network.contributions(&trace.recording, &Uninterrupted)?.to_vec2()?);
        }
        if self.has(Extra::Lens) {
            values.lens = Some(Lens::of(trace, &[], &Uninterrupted)?.log_probs());
        }
        Ok(values)
    }

    pub fn figures(self, Traces { full, masked, origin }: &Traces, by_word: bool) -> Result<Vec<Figure>> {
        let mut figures = Vec::new();
        if self.has(Extra::Alti) || self.has(Extra::Sources) {
            let sources = SourcesRequest { by_word }.run(masked, origin, &Uninterrupted)?;
            figures.extend([sources.heatmap].into_iter().chain(sources.shares).filter_map(Arc::into_inner));
        }
        if self.has(Extra::Lens) {
            let of_full = Lens::of(full, &[], &Uninterrupted)?;
            let of_masked = Lens::of(masked, &[&of_full], &Uninterrupted)?;
            figures.push(lens::figure(&of_full, &of_masked, origin));
        }
        if self.has(Extra::Confidence) {
            figures.push(Confidence::of(masked, &Uninterrupted)?.figure(masked, origin));
        }
        Ok(figures)
    }

    fn has(self, extra: Extra) -> bool {
        self.0.contains(&extra)
    }
}
