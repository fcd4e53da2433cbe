//! What each page asks for, and the way from that to its figure.

use std::sync::Arc;

use anyhow::Result;

use super::confidence::Confidence;
use super::depth::{self, DepthRequest, Depths};
use super::lens::{self, Lens};
use super::sources::{Sources, SourcesRequest};
use crate::analysis::contributions::Contributions;
use crate::analysis::run_context::RunContext;
use crate::analysis::trace::Trace;
use crate::app::{SoFar, Work};
use crate::common::by_address::ByAddress;
use crate::common::control::Control;
use crate::engine::decode::Setup;
use crate::engine::text::Word;
use crate::features::attention::figures::Traces;
use crate::plot::Figure;

/// A kept request holds its traces, which are large, and no later mask or sentence asks for the same again.
const KEPT_OF_SENTENCE: usize = 1;

#[derive(Clone, PartialEq)]
pub struct SourcesWork {
    pub trace: ByAddress<Trace>,
    /// The trace's, if the window has them for the bars under the source.
    pub known: Option<ByAddress<Contributions>>,
    pub origin: String,
    pub request: SourcesRequest,
}

/// The sources of one translation, with the words that they are between.
pub struct Flow {
    pub sources: Sources,
    pub source_words: Vec<Word>,
    pub output_words: Vec<Word>,
    pub has_prompt: bool,
}

impl Work for SourcesWork {
    type Findings = Flow;
    const KEPT: usize = KEPT_OF_SENTENCE;

    fn setup(&self) -> &Setup {
        &self.trace.setup
    }

    fn carry_out(&self, context: RunContext<'_>, _: &mut SoFar<'_, Flow>) -> Result<Flow> {
        let sources = match &self.known {
            Some(known) => self.request.draw(&self.trace, known.0.clone(), &self.origin),
            None => self.request.run(&self.trace, &self.origin, context.control)?,
        };
        let Trace { setup, source, target, .. } = &**self.trace;
        let has_prompt = setup.model.layout().is_decoder_only();
        Ok(Flow { sources, source_words: source.words(), output_words: target.words(), has_prompt })
    }
}

#[derive(Clone, PartialEq)]
pub struct ConfidenceWork(pub Traces);

impl Work for ConfidenceWork {
    type Findings = Arc<Figure>;
    const KEPT: usize = KEPT_OF_SENTENCE;

    fn setup(&self) -> &Setup {
        &self.0.masked.setup
    }

    fn carry_out(&self, context: RunContext<'_>, _: &mut SoFar<'_, Arc<Figure>>) -> Result<Arc<Figure>> {
        let Traces { masked, origin, .. } = &self.0;
        Ok(Confidence::of(masked, context.control)?.figure(masked, origin).into())
    }
}

/// A figure of the full model beside the masked one, with what was measured for it, which saves work on the next.
pub struct SideBySide<T> {
    pub figure: Arc<Figure>,
    full: T,
    /// `None` if no head is masked.
    masked: Option<T>,
}

impl<T> SideBySide<T> {
    fn of(
        traces: &Traces,
        earlier: &[Arc<Self>],
        measure: impl Fn(&Trace, &[&T]) -> Result<T>,
        draw: fn(&T, &T, &str) -> Figure,
    ) -> Result<Self> {
        let mut known = Vec::from_iter(earlier.iter().flat_map(|both| both.masked.iter().chain([&both.full])));
        let full = measure(&traces.full, &known)?;
        known.push(&full);
        let is_masked = !traces.masked.mask().is_empty();
        let masked = is_masked.then(|| measure(&traces.masked, &known)).transpose()?;
        let figure = draw(&full, masked.as_ref().unwrap_or(&full), &traces.origin).into();
        Ok(Self { figure, full, masked })
    }
}

impl SideBySide<Depths> {
    pub fn of_depths(traces: &Traces, earlier: &[Arc<Self>], control: &dyn Control) -> Result<Self> {
        Self::of(traces, earlier, |trace, known| Depths::of(trace, known, control), depth::figure)
    }
}

#[derive(Clone, PartialEq)]
pub struct LayersWork(pub Traces);

impl Work for LayersWork {
    type Findings = SideBySide<Lens>;
    const KEPT: usize = KEPT_OF_SENTENCE;

    fn setup(&self) -> &Setup {
        &self.0.masked.setup
    }

    fn carry_out(&self, context: RunContext<'_>, so_far: &mut SoFar<'_, Self::Findings>) -> Result<Self::Findings> {
        let measure = |trace: &Trace, known: &[&Lens]| Lens::of(trace, known, context.control);
        SideBySide::of(&self.0, so_far.earlier, measure, lens::figure)
    }
}

#[derive(Clone, PartialEq)]
pub struct DepthsWork(pub Traces);

impl Work for DepthsWork {
    type Findings = SideBySide<Depths>;
    const KEPT: usize = KEPT_OF_SENTENCE;

    fn setup(&self) -> &Setup {
        &self.0.masked.setup
    }

    fn carry_out(&self, context: RunContext<'_>, so_far: &mut SoFar<'_, Self::Findings>) -> Result<Self::Findings> {
        SideBySide::of_depths(&self.0, so_far.earlier, context.control)
    }
}

impl Work for DepthRequest {
    type Findings = Arc<Figure>;

    fn setup(&self) -> &Setup {
        &self.basis.setup
    }

    fn carry_out(&self, context: RunContext<'_>, _: &mut SoFar<'_, Arc<Figure>>) -> Result<Arc<Figure>> {
        Ok(self.run(context)?.figure().into())
    }
}
