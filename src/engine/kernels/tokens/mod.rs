//! From the decoder's state to a token: the output layer, and what is read from its logits.
//!
//! Greedy search wants only the best token, so two *screens* prove most of the vocabulary worse without computing it.
//! The first starts from nearby states of the same sentence. The second, in bytes, takes the rows that are left.

mod byte_screen;
mod cap;
mod columns;
mod contest;
mod leaders;
mod logits;
mod loss;
mod normaliser;
mod screen;

pub use logits::{Candidate, Logits, Prediction};
pub use loss::cross_entropy;
pub use screen::Anchors;

use std::sync::{Arc, OnceLock};

use anyhow::Result;
use candle_core::Tensor;
use rayon::prelude::*;

use self::byte_screen::{ByteScreen, Dot, HasRoom, LazyByteScreen, Settled};
use self::cap::Cap;
use self::contest::FEW_GROUPS;
use self::normaliser::Summary;
use self::screen::Screen;
use super::layers::{Finish, Linear};
use super::matrix::{Rows, even_ranges, with_both, with_rows};
use super::product::{GROUP, Packed};

/// The byte screen takes this many rows at a time, which stay in cache with their bounds.
const SCREENED_ROWS: usize = 96;
/// In place of [`FEW_GROUPS`]: the anchors give up on a row sooner where the byte screen comes next.
const FEW_GROUPS_BEFORE_BYTES: usize = 32;

/// Each screen is built when it is first of use.
pub struct OutputLayer {
    pub linear: Arc<Linear>,
    cap: Cap,
    screen: OnceLock<Screen>,
    byte_screen: LazyByteScreen,
    has_room: HasRoom,
}

impl OutputLayer {
    /// `cap` is a soft cap on the logits.
    pub fn new(linear: Arc<Linear>, cap: Option<f32>) -> Self {
        Self {
            linear,
            cap: Cap(cap),
            screen: OnceLock::new(),
            byte_screen: LazyByteScreen::default(),
            has_room: |_| true,
        }
    }

    /// Does without the byte screen's copy of the weights if `has_room` refuses it.
    pub fn within_memory(self, has_room: HasRoom) -> Self {
        Self { has_room, ..self }
    }

    pub fn logits(&self, states: &Tensor) -> Result<Logits> {
        let is_tuned = self.linear.is_tuned();
        Ok(Logits { values: self.cap.apply(self.linear.forward(states, Finish::Nothing)?, is_tuned)?, is_tuned })
    }

    /// The logit of one token after each state. Only the tuned form can compute it alone.
    pub fn logits_of(&self, states: &Tensor, tokens: &[u32]) -> Result<Option<Vec<f32>>> {
        let Some(layer) = self.linear.packed() else { return Ok(None) };
        with_rows(states, |states| {
            let logit = |(row, &token): (usize, &u32)| {
                let token = token as usize;
                self.cap.logits_of_group(layer, states.row(row), token / GROUP)[token % GROUP]
            };
            Some(tokens.iter().enumerate().map(logit).collect())
        })
    }

    /// What each state's logits exceed its log-probabilities by, in the tuned form. `proceed` may stop the work.
    pub fn log_normalisers(
        &self,
        states: &Tensor,
        proceed: &(dyn Fn() -> Result<()> + Sync),
    ) -> Result<Option<Vec<f64>>> {
        let summaries = self.summaries(states, 0, proceed)?;
        Ok(summaries.map(|summaries| summaries.iter().map(|summary| summary.log_normaliser).collect()))
    }

    /// As [`Logits::predictions`], in the tuned form, whose logits never leave the cache.
    pub fn predictions(
        &self,
        states: &Tensor,
        tokens: &[u32],
        proceed: &(dyn Fn() -> Result<()> + Sync),
    ) -> Result<Option<Vec<Prediction>>> {
        let Some(summaries) = self.summaries(states, 1, proceed)? else { return Ok(None) };
        let prediction = |(summary, logit): (Summary, f32)| Prediction {
            best: summary.candidates()[0],
            log_prob: summary.log_prob(logit),
        };
        Ok(self.logits_of(states, tokens)?.map(|logits| summaries.into_iter().zip(logits).map(prediction).collect()))
    }

    /// As [`Logits::top_candidates`], in the tuned form, whose logits never leave the cache.
    pub fn top_candidates(
        &self,
        states: &Tensor,
        count: usize,
        proceed: &(dyn Fn() -> Result<()> + Sync),
    ) -> Result<Option<Vec<Vec<Candidate>>>> {
        let summaries = self.summaries(states, count, proceed)?;
        Ok(summaries.map(|summaries| summaries.iter().map(Summary::candidates).collect()))
    }

    fn summaries(
        &self,
        states: &Tensor,
        candidates: usize,
        proceed: &(dyn Fn() -> Result<()> + Sync),
    ) -> Result<Option<Vec<Summary>>> {
        let Some(layer) = self.linear.packed() else { return Ok(None) };
        with_rows(states, |states| normaliser::summaries(layer, self.cap, states, candidates, proceed))?.map(Some)
    }

    /// The best token after each state for which a screen can tell it. `anchors` has those of each state's sentence.
    pub fn screened_best(
        &self,
        states: &Tensor,
        anchors: &[Option<&Anchors>],
        proceed: &dyn Fn() -> Result<()>,
    ) -> Result<Vec<Option<u32>>> {
        let Some(layer) = self.linear.packed() else { return Ok(vec![None; anchors.len()]) };
        with_rows(states, |states| {
            let mut tokens = self.best_by_anchors(layer, states, anchors);
            let open = Vec::from_iter((0..tokens.len()).filter(|&row| tokens[row].is_none()));
            let dot = Dot::quickest();
            let is_wanted = !open.is_empty() && ByteScreen::is_worth_it(layer, open.len(), dot);
            let Some(bytes) = is_wanted.then(|| self.byte_screen.get(layer, self.has_room)).flatten() else {
                return Ok(tokens);
            };
            for rows in even_ranges(open.len(), SCREENED_ROWS).map(|block| &open[block]) {
                proceed()?;
                let block = Vec::from_iter(rows.iter().map(|&row| states.row(row)));
                for (&row, settled) in rows.iter().zip(bytes.settle(layer, self.cap, &block, dot)) {
                    let Some(Settled { token, peaks }) = settled else { continue };
                    tokens[row] = Some(token);
                    if let Some(anchors) = anchors[row] {
                        self.screen(layer).anchor(states.row(row), peaks, anchors);
                    }
                }
            }
            Ok(tokens)
        })?
    }

    fn best_by_anchors(&self, layer: &Packed, states: Rows<'_>, anchors: &[Option<&Anchors>]) -> Vec<Option<u32>> {
        if anchors.iter().all(Option::is_none) {
            return vec![None; anchors.len()];
        }
        let wants_bytes = ByteScreen::is_worth_it(layer, anchors.len(), Dot::quickest());
        let has_bytes = wants_bytes && !self.byte_screen.is_refused();
        let most_rivals = layer.groups() / if has_bytes { FEW_GROUPS_BEFORE_BYTES } else { FEW_GROUPS };
        let screen = self.screen(layer);
        let rows = anchors.par_iter().enumerate().with_min_len(8);
        rows.map(|(row, &anchors)| screen.best_token(layer, states.row(row), anchors?, most_rivals)).collect()
    }

    /// Adds each state, whose `logits` have been computed, to the anchors of its sentence.
    pub fn anchor(&self, states: &Tensor, logits: &Logits, anchors: &[Option<&Anchors>]) -> Result<()> {
        let Some(layer) = self.linear.packed().filter(|_| anchors.iter().any(Option::is_some)) else { return Ok(()) };
        let screen = self.screen(layer);
        with_both(states, &logits.values, |states, logits| {
            for (row, anchors) in anchors.iter().enumerate() {
                let Some(anchors) = anchors else { continue };
                screen.anchor(states.row(row), screen.peaks_of(logits.row(row)), anchors);
            }
        })
    }

    fn screen(&self, layer: &Packed) -> &Screen {
        self.screen.get_or_init(|| Screen::new(layer, self.cap))
    }
}
