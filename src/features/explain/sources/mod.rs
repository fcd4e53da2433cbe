//! Where the words of the open translation came from: the request, and its two figures.

mod heatmap;
mod shares;

use std::sync::Arc;

use anyhow::Result;

use crate::analysis::command_line::CommandLine;
use crate::analysis::contributions::{Contributions, Method};
use crate::analysis::figures::provenance;
use crate::analysis::trace::Trace;
use crate::common::control::Control;
use crate::plot::Figure;

/// The figures' names.
pub const HEATMAP: &str = "sources";
pub const SHARES: &str = "source-shares";

/// Why an LSTM has no [`Sources::shares`], and what its heatmap shows.
const ONLY_ATTENTION: &str =
    "An LSTM mixes its words in its recurrence, which ALTI+ cannot follow. This is its attention.";

/// With a trace, it decides the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourcesRequest {
    /// Whether the figures show words, not tokens.
    pub by_word: bool,
}

pub struct Sources {
    pub contributions: Arc<Contributions>,
    /// The output against the source. Its picture is a `Maps` of one map, whose units hold their tokens' positions.
    pub heatmap: Arc<Figure>,
    /// The source against the earlier words. Its picture is a `Chart`. An LSTM has none.
    pub shares: Option<Arc<Figure>>,
}

impl SourcesRequest {
    /// `origin` says where the sentence comes from.
    pub fn run(&self, trace: &Trace, origin: &str, control: &dyn Control) -> Result<Sources> {
        Ok(self.draw(trace, Contributions::of(trace, control)?.into(), origin))
    }

    /// The same, where the trace's contributions are known.
    pub fn draw(&self, trace: &Trace, contributions: Arc<Contributions>, origin: &str) -> Sources {
        let provenance = || provenance::of_setup(&trace.setup, origin, trace.mask());
        let heatmap = heatmap::figure(trace, &contributions, self.by_word, provenance()).into();
        let has_shares = contributions.method == Method::Alti;
        let shares = has_shares.then(|| shares::figure(trace, &contributions, self.by_word, provenance()).into());
        Sources { contributions, heatmap, shares }
    }

    /// Adds its flags to a `trace` command, which writes both figures.
    pub fn command(&self, trace: CommandLine) -> CommandLine {
        trace.with("with", ["sources"]).switch("words", self.by_word)
    }
}
