//! `bench --explain`: the time of ALTI+, and from a click to the Explain tab's results.

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::analysis::contributions::Contributions;
use crate::analysis::trace::Trace;
use crate::app::{Action, MaskAction, State, Workspace};
use crate::common::control::Uninterrupted;
use crate::data::metrics::quantile;
use crate::engine::decode::Setup;
use crate::engine::heads::HeadMask;
use crate::features::explain::depth::Depths;
use crate::features::explain::lens::Lens;
use crate::features::explain::{self, Choices, Explain, ExplainPage, view_explain};

/// The sentences share these between them.
const REPEATS: usize = 15;
const CLICKS_PER_PAGE: usize = 15;
const PAGES: [ExplainPage; 4] =
    [ExplainPage::Sources, ExplainPage::Confidence, ExplainPage::Layers, ExplainPage::EncoderDepth];

/// Medians, over the sentences and their repeats.
#[derive(Serialize)]
pub struct ExplainReport {
    alti_ms: f64,
    /// With the forward pass that it reads.
    trace_and_alti_ms: f64,
    /// Those that the model has.
    pages: Vec<PageReport>,
}

#[derive(Serialize)]
struct PageReport {
    page: ExplainPage,
    click_ms: f64,
    longest_click_ms: f64,
}

pub fn measure(workspace: &mut Workspace, setup: &Setup, sources: &[&str], mask: &HeadMask) -> Result<ExplainReport> {
    ensure!(!sources.is_empty(), "there is no sentence to time");
    let mut alone = Vec::new();
    let mut with_pass = Vec::new();
    for source in sources {
        let Trace { source, recording, .. } = Trace::translating(setup, source, mask, &Uninterrupted)?;
        for _ in 0..REPEATS.div_ceil(sources.len()) {
            let started = Instant::now();
            let trace = Trace::new(setup, source.clone(), &recording.target, mask, &Uninterrupted)?;
            let traced = Instant::now();
            black_box(Contributions::of(&trace, &Uninterrupted)?);
            alone.push(milliseconds_since(traced));
            with_pass.push(milliseconds_since(started));
        }
    }
    workspace.dispatch(Action::ShowTab(explain::TAB));
    let applies = |page: &ExplainPage| match page {
        ExplainPage::Layers => Lens::check(setup).is_ok(),
        ExplainPage::EncoderDepth => Depths::check(setup).is_ok(),
        _ => true,
    };
    let pages = PAGES.into_iter().filter(applies).map(|page| time_page(workspace, page, setup, sources));
    let pages = pages.collect::<Result<_>>()?;
    Ok(ExplainReport { alti_ms: quantile(&alone, 0.5), trace_and_alti_ms: quantile(&with_pass, 0.5), pages })
}

/// Clicks heads from all over the grid, each from the full model.
fn time_page(workspace: &mut Workspace, page: ExplainPage, setup: &Setup, sources: &[&str]) -> Result<PageReport> {
    let has_followed = |state: &State| state.feature::<Explain>().has_followed(state);
    let heads = Vec::from_iter(setup.model.layout().heads());
    workspace.dispatch(view_explain(Choices { page, ..Choices::default() }));
    let mut times = Vec::new();
    for (click, &source) in sources.iter().cycle().take(CLICKS_PER_PAGE).enumerate() {
        workspace.dispatch(Action::Mask(MaskAction::Set(HeadMask::default())));
        workspace.dispatch(Action::EditSource(source.to_owned()));
        workspace.wait_until(has_followed);
        let started = Instant::now();
        workspace.dispatch(Action::Mask(MaskAction::Toggle(vec![heads[click * heads.len() / CLICKS_PER_PAGE]])));
        ensure!(workspace.wait_until(has_followed), "the page {page:?} did not follow a click");
        times.push(milliseconds_since(started));
    }
    let longest_click_ms = times.iter().copied().fold(0.0, f64::max);
    Ok(PageReport { page, click_ms: quantile(&times, 0.5), longest_click_ms })
}

fn milliseconds_since(start: Instant) -> f64 {
    1000.0 * start.elapsed().as_secs_f64()
}
