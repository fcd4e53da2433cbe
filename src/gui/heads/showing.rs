//! Decides which grid is on screen while its values are on their way.
//!
//! Most clicks are measured within a blink, so the grid before stays up for that long. After it, the cells show that
//! they are waiting. Another model's or another colouring's colours never stay.

use std::collections::BTreeMap;

use crate::analysis::figures::{Grid, Live};
use crate::analysis::run_context::Progress;
use crate::app::{MeasuredOn, State, Toggles};
use crate::common::by_address::ByAddress;
use crate::data::corpus::Corpus;
use crate::engine::heads::{Ablation, HeadId};

/// In seconds.
const BLINK: f64 = 0.3;
/// More dots than this tell nothing, so only a few are kept.
const MOST_DOTS: usize = 16;
const DOTS_KEPT: usize = 8;

#[derive(Default)]
pub struct Showing {
    /// For a low window. See [`Live::has_brief_key`].
    pub has_brief_key: bool,
    last: Option<Last>,
    /// When the work on the current grid was first seen.
    busy_since: Option<f64>,
}

pub struct Shown {
    /// What is drawn.
    pub grid: Grid,
    /// All that is known under the current mask, for tooltips.
    pub measured: Grid,
    /// Of work that takes longer than a blink.
    pub progress: Option<Progress>,
    /// The seconds after which it looks different, even without news.
    pub changes_in: Option<f32>,
}

struct Last {
    kind: Kind,
    subject: Subject,
    grid: Grid,
}

/// Colours of another kind are dropped at once.
#[derive(PartialEq)]
struct Kind {
    model_fingerprint: Option<String>,
    /// The user's choice, since a picked word gives way to the sentence while a click is translated.
    colouring: &'static str,
    measured_on: MeasuredOn,
    switch: Ablation,
}

/// Colours of another subject stay for a blink at most. Under another mask alone, they stay faintly until replaced.
#[derive(PartialEq)]
struct Subject {
    /// It names any picked word.
    title: String,
    decoding: String,
    source: Option<String>,
    corpus: Option<ByAddress<Corpus>>,
}

impl Showing {
    /// `now` is in seconds. There is nothing to show without a model or its results.
    pub fn update(&mut self, state: &State, now: f64) -> Option<Shown> {
        let coloured = state.grid()?;
        let colouring = state.colouring();
        let is_of_sentence = colouring.measured_on() == MeasuredOn::Sentence;
        let kind = Kind {
            model_fingerprint: state.setup().map(|setup| setup.model.fingerprint.clone()),
            colouring: state.chosen_colouring.name(),
            measured_on: colouring.measured_on(),
            switch: state.switch,
        };
        let subject = Subject {
            title: coloured.figure.title.clone(),
            decoding: coloured.figure.provenance.get("decoding").to_owned(),
            source: is_of_sentence.then(|| state.sentence.source.clone()),
            corpus: state.corpus.as_ref().map(|open| ByAddress::of(&open.corpus)),
        };
        let mut measured = *coloured.figure.into_picture::<Grid>()?;
        // A sweep's figure shows the mask that it was made under, and the window the current one.
        if let Some(setup) = state.setup() {
            measured.mask = setup.model.with_removed(state.mask.get());
        }
        let mut live = Live {
            meanings: colouring.meanings(),
            earlier: BTreeMap::new(),
            is_measuring: false,
            has_brief_key: self.has_brief_key,
        };

        if let Some(progress) = state.opening.clone() {
            self.last = None;
            self.busy_since = None;
            let grid = blank(measured, Live { is_measuring: true, ..live });
            return Some(Shown { measured: grid.clone(), grid, progress: Some(progress), changes_in: None });
        }

        let progress = if coloured.is_finished { None } else { colouring.progress(state) };
        self.busy_since = progress.as_ref().map(|_| self.busy_since.unwrap_or(now));
        let blink_left = self.busy_since.map(|since| since + BLINK - now).filter(|&left| left > 0.0);
        self.last
            .take_if(|last| last.kind != kind || progress.is_none() || colouring.measured_on() == MeasuredOn::Sweep);
        if let (Some(last), Some(left)) = (&self.last, blink_left) {
            let mut grid = Grid { mask: measured.mask.clone(), ..last.grid.clone() };
            if is_of_sentence {
                grid.switch_off_edited();
            }
            return Some(Shown { grid, measured, progress: None, changes_in: Some(left as f32) });
        }

        live.is_measuring = progress.is_some();
        if let Some(last) = self.last.as_ref().filter(|last| last.subject == subject) {
            live.earlier = strengths(&last.grid);
        }
        let mut grid = Grid { live: Some(live), ..measured.clone() };
        if is_of_sentence {
            grid.switch_off_edited();
            grid.refit_scale();
            if let Some(toggles) = state.toggles() {
                thin_dots(&mut grid, toggles);
            }
        }
        self.last = Some(Last { kind, subject, grid: grid.clone() });
        // With nothing before it, the unfinished grid is what there is, and no blink needs bridging.
        self.busy_since = self.busy_since.map(|since| since.min(now - BLINK));
        Some(Shown { grid, measured, progress, changes_in: None })
    }
}

fn blank(grid: Grid, live: Live) -> Grid {
    Grid {
        values: BTreeMap::new(),
        approximations: BTreeMap::new(),
        estimates: BTreeMap::new(),
        unmeasured: Vec::new(),
        dots: None,
        live: Some(live),
        ..grid
    }
}

/// Of every colour that the `grid` shows, be it faint.
fn strengths(grid: &Grid) -> BTreeMap<HeadId, f32> {
    let scale = grid.scale();
    let mut strengths = grid.live.as_ref().map(|live| live.earlier.clone()).unwrap_or_default();
    let values = grid.values.iter().chain(&grid.approximations);
    strengths.extend(values.map(|(&head, &value)| (head, scale.strength(value))));
    strengths
}

/// Where many heads change the text, keeps the dots of those that change the most words. Ties go to the larger effect.
fn thin_dots(grid: &mut Grid, toggles: &Toggles) {
    let Some((meaning, dotted)) = grid.dots.as_mut().filter(|(_, dotted)| dotted.len() > MOST_DOTS) else { return };
    let share = |head: &HeadId| toggles.changed_shares.get(head).copied().unwrap_or(0.0);
    let effect = |head: &HeadId| grid.values.get(head).map_or(0.0, |value| value.abs());
    dotted.sort_by(|a, b| share(b).total_cmp(&share(a)).then(effect(b).total_cmp(&effect(a))));
    *meaning = format!("top {DOTS_KEPT} of {} that change the text", dotted.len());
    dotted.truncate(DOTS_KEPT);
}
