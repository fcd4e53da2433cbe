//! The attention pictures of the open sentence.

use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::figures::Traces;
use super::links::Links;
use super::request::{AttentionRequest, AttentionView};
use crate::analysis::contributions::Contributions;
use crate::analysis::figures::MapsForm;
use crate::analysis::trace::Trace;
use crate::app::{
    Action, Exportable, Feature, Jobs, Latest, Replaced, Restoring, Saved, Slot, Snapshot, State, Urgency,
};
use crate::common::by_address::ByAddress;
use crate::engine::heads::HeadId;
use crate::plot::Figure;

#[derive(Default)]
pub struct Attention {
    pub view: AttentionView,
    picture: Slot<PictureKey, Arc<Figure>>,
    links: Slot<LinksKey, BothLinks>,
    forced: Slot<ForcedKey, Traces>,
    contributions: Slot<ByAddress<Trace>, Arc<Contributions>>,
    /// Whether another tab's picture waits for them.
    pub are_contributions_pictured: bool,
    is_touring: bool,
}

#[derive(Clone, PartialEq)]
pub struct PictureKey {
    traces: Traces,
    request: AttentionRequest,
}

#[derive(Clone, PartialEq)]
struct LinksKey {
    traces: Traces,
    pinned: HeadId,
}

#[derive(Clone, PartialEq)]
struct ForcedKey {
    traces: Traces,
    reference: String,
}

pub struct BothLinks {
    pub full: Links,
    pub masked: Links,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Settings {
    attention: AttentionView,
}

impl Saved for Settings {}

pub fn view_attention(view: AttentionView) -> Action {
    Action::on(move |attention: &mut Attention| attention.view = view)
}

/// Of the open sentence, once both are there.
pub fn traces(state: &State) -> Option<Traces> {
    let full = ByAddress::of(state.full_answer()?.trace.as_ref()?);
    Some(Traces { full, masked: ByAddress::of(state.trace()?), origin: state.origin() })
}

impl Attention {
    pub fn picture(&self, state: &State) -> Option<Latest<'_, PictureKey, Arc<Figure>>> {
        state.results.traced.as_ref()?;
        self.picture.latest(self.picture_key(state))
    }

    /// Those of another head stay until the pinned one's are there.
    pub fn links(&self, state: &State) -> Option<&BothLinks> {
        let latest = self.links.latest(None)?;
        (latest.key.traces == traces(state)?).then_some(latest.value)
    }

    /// Under the mask, for the bars below the source's words.
    pub fn contributions(&self, state: &State) -> Option<&Arc<Contributions>> {
        self.contributions.current(state.trace().map(ByAddress::of))
    }

    /// The translation with and without the mask, and then the picture.
    pub fn sentence_figures(&self, state: &State) -> Vec<Exportable> {
        let (Some(traces), Some(request)) = (traces(state), self.request(state)) else { return Vec::new() };
        let trace = state.sentence_command("trace");
        let mut figures = Exportable::all([traces.diff(&state.sentence.reference)], &trace);
        let picture = self.picture.current(self.picture_key(state));
        figures.extend(Exportable::all(picture.cloned(), &request.command(trace)));
        figures
    }

    fn request(&self, state: &State) -> Option<AttentionRequest> {
        let mut view = self.view;
        view.reading.shows_whole_prompt &= state.layout()?.is_decoder_only();
        view.reading.is_of_reference &= !state.sentence.reference.trim().is_empty();
        Some(AttentionRequest { head: state.preview.or(state.pinned)?, view })
    }

    fn picture_key(&self, state: &State) -> Option<PictureKey> {
        let mut request = self.request(state)?;
        // Small multiples stay the same while the pointer moves among their heads.
        request.head = match request.view.form {
            MapsForm::Heatmap | MapsForm::Lines => request.head,
            MapsForm::Layer => request.head.layer.head(0),
            MapsForm::AllHeads => state.layout()?.heads().next()?,
        };
        let is_forced = request.view.reading.is_of_reference;
        let traces = if is_forced { self.forced.current(self.forced_key(state))?.clone() } else { traces(state)? };
        Some(PictureKey { traces, request })
    }

    fn forced_key(&self, state: &State) -> Option<ForcedKey> {
        let is_forced = self.request(state)?.view.reading.is_of_reference;
        let reference = is_forced.then(|| state.sentence.reference.trim().to_owned())?;
        Some(ForcedKey { traces: traces(state)?, reference })
    }
}

impl Feature for Attention {
    fn follow(&mut self, state: &State, jobs: &Jobs) -> Vec<Action> {
        // The tour speaks of the plain heatmap.
        if state.tour.is_some() && !self.is_touring {
            self.view = AttentionView::default();
        }
        self.is_touring = state.tour.is_some();
        self.forced.follow(jobs, Urgency::View, self.forced_key(state), |key, reporter| {
            key.traces.forcing(&key.reference, reporter)
        });
        self.picture.follow(jobs, Urgency::View, self.picture_key(state), |key, reporter| {
            key.traces.attention(key.request, reporter).map(Arc::new)
        });
        let links_key = traces(state).zip(state.pinned).map(|(traces, pinned)| LinksKey { traces, pinned });
        self.links.follow(jobs, Urgency::View, links_key, |LinksKey { traces, pinned }, reporter| {
            let full = Links::measure(&traces.full, pinned, reporter)?;
            let is_masked = traces.masked != traces.full;
            let masked = if is_masked { Links::measure(&traces.masked, pinned, reporter)? } else { full.clone() };
            Ok(BothLinks { full, masked })
        });
        // The bars wait for the text and the pictures, so that they slow neither.
        let urgency = if self.are_contributions_pictured { Urgency::View } else { Urgency::Rows };
        self.contributions.follow(jobs, urgency, state.trace().map(ByAddress::of), |trace, reporter| {
            Contributions::of(&trace, reporter).map(Arc::new)
        });
        Vec::new()
    }

    fn forget(&mut self, replaced: Replaced) {
        if replaced == Replaced::Model {
            *self = Self { view: self.view, is_touring: self.is_touring, ..Self::default() };
        }
    }

    fn save(&self, _: &State, snapshot: &mut Snapshot) {
        snapshot.add_settings(Settings { attention: self.view });
    }

    fn restore(&mut self, file: &mut Restoring<'_>) -> Result<()> {
        self.view = file.settings::<Settings>()?.attention;
        Ok(())
    }
}
