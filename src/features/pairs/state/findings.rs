//! Each request's result with the sums, orders and charts that the tab draws. They are made off the window's thread.

use anyhow::Result;

use crate::analysis::run_context::RunContext;
use crate::app::{SoFar, Work};
use crate::data::metrics::bootstrap::{LIVE_RESAMPLES, RESAMPLES};
use crate::engine::decode::Setup;
use crate::features::pairs::{
    AccuracyRequest, Fewest, FewestRequest, FirstLook, Group, HeadFindings, HeadsRequest, Positions, PositionsRequest,
    Preferences,
};
use crate::plot::Figure;

pub struct Scored {
    pub preferences: Preferences,
    pub groups: Vec<Group>,
    /// The scored rows, by their margin under the mask.
    pub worst_first: Vec<usize>,
    pub left_out: Vec<String>,
}

impl Scored {
    fn of(preferences: Preferences) -> Self {
        let mut scored = Vec::from_iter(preferences.rows.scored());
        scored.sort_by(|(_, a), (_, b)| a.masked.total_cmp(&b.masked));
        let worst_first = scored.into_iter().map(|(row, _)| row).collect();
        let left_out = preferences.basis.left_out_notes(&preferences.rows);
        Self { groups: preferences.groups(), worst_first, left_out, preferences }
    }
}

impl Work for AccuracyRequest {
    type Findings = Scored;

    fn setup(&self) -> &Setup {
        &self.basis.setup
    }

    fn carry_out(&self, context: RunContext<'_>, so_far: &mut SoFar<'_, Scored>) -> Result<Scored> {
        self.run(context, |preferences| so_far.show_if_due(|| Scored::of(preferences.clone()))).map(Scored::of)
    }
}

pub struct Swept {
    pub heads: HeadFindings,
    pub left_out: Vec<String>,
}

impl Swept {
    fn of(heads: HeadFindings) -> Self {
        Self { left_out: heads.sweep.basis.left_out_notes(&heads.sweep.rows), heads }
    }
}

impl Work for HeadsRequest {
    type Findings = Swept;

    fn setup(&self) -> &Setup {
        &self.basis.setup
    }

    fn carry_out(&self, context: RunContext<'_>, so_far: &mut SoFar<'_, Swept>) -> Result<Swept> {
        let sweep = self.run(context, |sweep| {
            // A finished sweep is never shown with the rough intervals.
            if !sweep.rows.is_finished() {
                so_far.show_if_due(|| Swept::of(HeadFindings::of(sweep, LIVE_RESAMPLES)));
            }
        })?;
        Ok(Swept::of(HeadFindings::of(&sweep, RESAMPLES)))
    }
}

/// Asks for estimates of what its request measures.
#[derive(Clone, PartialEq)]
pub struct FirstLookRequest(pub HeadsRequest);

impl Work for FirstLookRequest {
    type Findings = FirstLook;

    fn setup(&self) -> &Setup {
        &self.0.basis.setup
    }

    fn carry_out(&self, context: RunContext<'_>, so_far: &mut SoFar<'_, FirstLook>) -> Result<FirstLook> {
        self.0.first_look(context, |look| so_far.show_if_due(|| look.clone()))
    }
}

pub struct Patched {
    pub positions: Positions,
    /// By part for the set, and by token for one pair.
    pub chart: Option<Figure>,
    /// Only the set has it.
    pub by_word: Option<Figure>,
    pub left_out: Vec<String>,
}

impl Patched {
    fn of(positions: Positions) -> Self {
        let left_out = positions.basis.left_out_notes(&positions.rows);
        Self { chart: positions.chart(), by_word: positions.words_chart(), left_out, positions }
    }
}

impl Work for PositionsRequest {
    type Findings = Patched;

    fn setup(&self) -> &Setup {
        &self.basis.setup
    }

    fn carry_out(&self, context: RunContext<'_>, so_far: &mut SoFar<'_, Patched>) -> Result<Patched> {
        self.run(context, |positions| so_far.show_if_due(|| Patched::of(positions.clone()))).map(Patched::of)
    }
}

pub struct Searched {
    pub fewest: Fewest,
    pub chart: Figure,
    pub left_out: Vec<String>,
}

impl Searched {
    fn of(fewest: Fewest) -> Self {
        Self { chart: fewest.chart(), left_out: fewest.basis.left_out_notes(&fewest.rows), fewest }
    }
}

impl Work for FewestRequest {
    type Findings = Searched;

    fn setup(&self) -> &Setup {
        &self.basis.setup
    }

    fn carry_out(&self, context: RunContext<'_>, so_far: &mut SoFar<'_, Searched>) -> Result<Searched> {
        self.run(context, |fewest| so_far.show(Searched::of(fewest.clone()))).map(Searched::of)
    }
}
