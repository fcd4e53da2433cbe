//! One translation with its probabilities and attention.

use std::ops::Range;

use anyhow::Result;

use crate::common::control::Control;
use crate::engine::decode::{Setup, ToTranslate};
use crate::engine::heads::{Edit, HeadId, HeadMask};
use crate::engine::kernels::Candidate;
use crate::engine::model::{Capture, Recording};
use crate::engine::text::{TokenId, Tokenized};

const CANDIDATES: usize = 6;

/// From one teacher-forced pass over a finished translation.
pub struct Trace {
    pub setup: Setup,
    pub source: Tokenized,
    pub target: Tokenized,
    pub log_probs: Vec<f32>,
    /// The likeliest tokens at each step, best first.
    pub candidates: Vec<Vec<Candidate>>,
    pub recording: Recording,
}

impl Trace {
    pub fn new(
        setup: &Setup,
        source: Tokenized,
        target: &[TokenId],
        mask: &HeadMask,
        control: &dyn Control,
    ) -> Result<Self> {
        setup.ensure_whole_encoder()?;
        let model = &setup.model;
        let recording = model.record(&source.ids(), target, mask, Capture::Attention, control)?;
        let scored = model.network.read_recorded_logits(&recording, control, |rows, logits| {
            Ok(logits.log_probs_of(&target[rows])?.into_iter().zip(logits.top_candidates(CANDIDATES)?).collect())
        })?;
        let (log_probs, candidates) = scored.into_iter().unzip();
        let target = model.tokenizer.decode(target);
        Ok(Self { setup: setup.clone(), source, target, log_probs, candidates, recording })
    }

    /// Of the model's own translation of `text`.
    pub fn translating(setup: &Setup, text: &str, mask: &HeadMask, control: &dyn Control) -> Result<Self> {
        let source = setup.source(text)?;
        let target = setup.translate_one(ToTranslate::new(&source.ids(), mask), control)?;
        Self::new(setup, source, &target, mask, control)
    }

    /// Of a given `translation`, whose text it keeps even where the model has no token for it.
    pub fn forcing(
        setup: &Setup,
        text: &str,
        translation: &str,
        mask: &HeadMask,
        control: &dyn Control,
    ) -> Result<Self> {
        let target = setup.target(text, translation)?;
        let trace = Self::new(setup, setup.source(text)?, &target.ids(), mask, control)?;
        Ok(Self { target, ..trace })
    }

    pub fn log_prob(&self, tokens: Range<usize>) -> f64 {
        self.log_probs[tokens].iter().copied().map(f64::from).sum()
    }

    /// Whether what the head attends to reaches the output. It does if the head is only scaled.
    pub fn uses(&self, head: HeadId) -> bool {
        self.factor(head) != 0.0
    }

    /// By which the head's own output is multiplied.
    pub fn factor(&self, head: HeadId) -> f32 {
        if self.setup.model.network.removed.contains(head) {
            0.0
        } else {
            self.mask().get(head).map_or(1.0, Edit::factor)
        }
    }

    pub fn mask(&self) -> &HeadMask {
        &self.recording.mask
    }
}
