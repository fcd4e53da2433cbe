//! From the decoder's state to a token: the output layer, and what is read from its logits.
//!
//! Greedy search wants only the best token, so two *screens* prove most of the vocabulary worse without computing it.

mod bf16_screen;
mod cap;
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

use self::bf16_screen::Bf16Screen;
use self::cap::Cap;
use self::normaliser::{Summary, Wanted};
use self::screen::Screen;
use super::layers::{Finish, Linear};
use super::matrix::with_rows;
use super::product::GROUP;

/// Each screen is built when it is first of use.
pub struct OutputLayer {
    pub linear: Arc<Linear>,
    cap: Cap,
    screen: OnceLock<Screen>,
    bf16_screen: OnceLock<Bf16Screen>,
}

impl OutputLayer {
    /// `cap` is a soft cap on the logits.
    pub fn new(linear: Arc<Linear>, cap: Option<f32>) -> Self {
        Self { linear, cap: Cap(cap), screen: OnceLock::new(), bf16_screen: OnceLock::new() }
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
        let summaries = self.summaries(states, Wanted::Normaliser, proceed)?;
        Ok(summaries.map(|summaries| summaries.iter().map(|summary| summary.log_normaliser).collect()))
    }

    /// As [`Logits::predictions`], in the tuned form, whose logits never leave the cache.
    pub fn predictions(
        &self,
        states: &Tensor,
        tokens: &[u32],
        proceed: &(dyn Fn() -> Result<()> + Sync),
    ) -> Result<Option<Vec<Prediction>>> {
        let Some(summaries) = self.summaries(states, Wanted::AlsoBest, proceed)? else { return Ok(None) };
        let prediction = |(Summary { log_normaliser, best: (token, top) }, logit): (Summary, f32)| {
            let log_prob = |logit: f32| (f64::from(logit) - log_normaliser) as f32;
            Prediction { best: Candidate { token, log_prob: log_prob(top) }, log_prob: log_prob(logit) }
        };
        Ok(self.logits_of(states, tokens)?.map(|logits| summaries.into_iter().zip(logits).map(prediction).collect()))
    }

    fn summaries(
        &self,
        states: &Tensor,
        wanted: Wanted,
        proceed: &(dyn Fn() -> Result<()> + Sync),
    ) -> Result<Option<Vec<Summary>>> {
        let Some(layer) = self.linear.packed() else { return Ok(None) };
        with_rows(states, |states| normaliser::summaries(layer, self.cap, states, wanted, proceed))?.map(Some)
    }

    /// The best token after each state for which a screen can tell it. `anchors` has those of each state's sentence.
    pub fn screened_best(&self, states: &Tensor, anchors: &[Option<&Anchors>]) -> Result<Vec<Option<u32>>> {
        match self.linear.packed() {
            Some(layer) if anchors.iter().any(Option::is_some) => with_rows(states, |states| {
                let screen = self.screen.get_or_init(|| Screen::new(layer, self.cap));
                let rows = anchors.par_iter().enumerate().with_min_len(8);
                rows.map(|(row, &anchors)| screen.best_token(layer, states.row(row), anchors?)).collect()
            }),
            Some(layer) if Bf16Screen::is_worth_it(layer, anchors.len()) => with_rows(states, |states| {
                let states = Vec::from_iter((0..states.count).map(|row| states.row(row)));
                self.bf16_screen.get_or_init(|| Bf16Screen::new(layer)).best_tokens(layer, self.cap, &states)
            }),
            _ => Ok(vec![None; anchors.len()]),
        }
    }

    /// Adds each state, whose `logits` have been computed, to the anchors of its sentence.
    pub fn anchor(&self, states: &Tensor, logits: &Logits, anchors: &[Option<&Anchors>]) -> Result<()> {
        let Some(layer) = self.linear.packed().filter(|_| anchors.iter().any(Option::is_some)) else { return Ok(()) };
        self.screen.get_or_init(|| Screen::new(layer, self.cap)).anchor(states, &logits.values, anchors)
    }
}
