//! What `trace --with` adds to a sentence's line and to its figures.

use std::sync::Arc;

use anyhow::{Result, ensure};

use crate::analysis::trace::Trace;
use crate::cli::record::{Array, Record};
use crate::common::control::Control;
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

    /// A row that has no trace gets empty arrays.
    pub fn add_values(self, trace: Option<&Trace>, record: &mut Record, control: &dyn Control) -> Result<()> {
        let alti =
            |trace: &Trace| Array::of_tensor(&trace.setup.model.network.contributions(&trace.recording, control)?);
        let lens = |trace: &Trace| anyhow::Ok(Array::of_rows(&Lens::of(trace, &[], control)?.log_probs()));
        let empty = || Ok(Array::of_rows(&[]));
        if self.has(Extra::Alti) {
            record.add_array("alti", trace.map_or_else(empty, alti)?);
        }
        if self.has(Extra::Lens) {
            record.add_array("lens", trace.map_or_else(empty, lens)?);
        }
        Ok(())
    }

    pub fn figures(
        self,
        Traces { full, masked, origin }: &Traces,
        by_word: bool,
        control: &dyn Control,
    ) -> Result<Vec<Arc<Figure>>> {
        let mut figures = Vec::new();
        if self.has(Extra::Alti) || self.has(Extra::Sources) {
            let sources = SourcesRequest { by_word }.run(masked, origin, control)?;
            figures.extend([sources.heatmap].into_iter().chain(sources.shares));
        }
        if self.has(Extra::Lens) {
            let of_full = Lens::of(full, &[], control)?;
            let of_masked = Lens::of(masked, &[&of_full], control)?;
            figures.push(lens::figure(&of_full, &of_masked, origin).into());
        }
        if self.has(Extra::Confidence) {
            figures.push(Confidence::of(masked, control)?.figure(masked, origin).into());
        }
        Ok(figures)
    }

    fn has(self, extra: Extra) -> bool {
        self.0.contains(&extra)
    }
}
