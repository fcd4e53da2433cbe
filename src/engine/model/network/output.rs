//! From the decoder's states to logits and tokens.

use std::ops::Range;

use anyhow::Result;
use candle_core::Tensor;

use super::Network;
use crate::common::control::Control;
use crate::engine::kernels::{Anchors, Candidate, Logits, pick, rows_of};
use crate::engine::model::body::Recording;

/// Logits are made for this many rows at a time, so that they stay in cache.
const LOGIT_ROWS: usize = 96;
/// On a GPU memory bounds them: this many values, times the scale of its batches.
const LOGIT_VALUES: usize = 1 << 19;

impl Network {
    /// Calls `read` with the logits of some of the rows of `states` at a time, and joins its answers.
    pub fn read_logits<T>(
        &self,
        states: &Tensor,
        control: &dyn Control,
        read: impl Fn(Range<usize>, &Logits) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let count = states.dim(0)?;
        let most_on_gpu = (LOGIT_VALUES * self.batching.scale()).div_ceil(self.vocabulary_size());
        let most = if self.is_tuned() { LOGIT_ROWS } else { most_on_gpu };
        let at_once = count.div_ceil(count.div_ceil(most).max(1)).max(1);
        let mut answers = Vec::with_capacity(count);
        for rows in (0..count).step_by(at_once).map(|first| first..count.min(first + at_once)) {
            control.proceed()?;
            let logits = self.output.logits(&rows_of(states, &rows)?)?;
            answers.extend(read(rows, &logits)?);
        }
        Ok(answers)
    }

    /// The `count` likeliest tokens after each row of `states`, best first.
    pub fn top_candidates(&self, states: &Tensor, count: usize, control: &dyn Control) -> Result<Vec<Vec<Candidate>>> {
        match self.output.top_candidates(states, count, &|| control.proceed())? {
            Some(candidates) => Ok(candidates),
            None => self.read_logits(states, control, |_, logits| logits.top_candidates(count)),
        }
    }

    /// The log-probability of one token after each row of `states`. On a CPU, the logits never leave the cache.
    pub(super) fn log_probs_of(&self, states: &Tensor, tokens: &[u32], control: &dyn Control) -> Result<Vec<f64>> {
        let scores = self.scores_of(states, tokens, control)?;
        Ok(match self.output.log_normalisers(states, &|| control.proceed())? {
            Some(normalisers) => scores.iter().zip(normalisers).map(|(logit, normaliser)| logit - normaliser).collect(),
            None => scores,
        })
    }

    /// As [`Network::log_probs_of`], but on a CPU not normalised. That is enough to compare tokens after the same state.
    pub(super) fn scores_of(&self, states: &Tensor, tokens: &[u32], control: &dyn Control) -> Result<Vec<f64>> {
        let scores = match self.output.logits_of(states, tokens)? {
            Some(logits) => logits,
            None => self.read_logits(states, control, |rows, logits| logits.log_probs_of(&tokens[rows]))?,
        };
        Ok(scores.into_iter().map(f64::from).collect())
    }

    /// As [`Network::read_logits`], for a recording's own states. Passes that vary it are quicker afterwards.
    pub fn read_recorded_logits<T>(
        &self,
        recording: &Recording,
        control: &dyn Control,
        read: impl Fn(Range<usize>, &Logits) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let anchors = vec![Some(&recording.anchors); recording.target.len()];
        self.read_anchoring(&recording.decoder.output, &anchors, control, read)
    }

    /// The likeliest token after each row of `states`. `bases` has, for each row, any recording of its sentence.
    pub fn best_tokens(
        &self,
        states: &Tensor,
        bases: &[Option<&Recording>],
        control: &dyn Control,
    ) -> Result<Vec<u32>> {
        let anchors: Vec<_> = bases.iter().map(|base| base.map(|base| &base.anchors)).collect();
        let screened = self.output.screened_best(states, &anchors, &|| control.proceed())?;
        // The rows that no screen could settle go through the whole layer.
        let (open, anchors): (Vec<u32>, Vec<_>) =
            (0..).zip(anchors).filter(|&(row, _)| screened[row as usize].is_none()).unzip();
        if open.is_empty() {
            return Ok(screened.into_iter().flatten().collect());
        }
        let states = pick(states, open)?;
        let mut computed =
            self.read_anchoring(&states, &anchors, control, |_, logits| logits.best_tokens())?.into_iter();
        Ok(screened.into_iter().filter_map(|token| token.or_else(|| computed.next())).collect())
    }

    /// Each state whose logits are computed becomes an anchor, from which the screen can bound later ones.
    fn read_anchoring<T>(
        &self,
        states: &Tensor,
        anchors: &[Option<&Anchors>],
        control: &dyn Control,
        read: impl Fn(Range<usize>, &Logits) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        self.read_logits(states, control, |rows, logits| {
            let answers = read(rows.clone(), logits)?;
            self.output.anchor(&rows_of(states, &rows)?, logits, &anchors[rows])?;
            Ok(answers)
        })
    }
}
