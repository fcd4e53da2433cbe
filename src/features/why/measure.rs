//! Why this word: what the model might have written, and which heads favour one translation over another.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;

use super::Known;
use crate::analysis::effects::approximate_effects;
use crate::analysis::trace::Trace;
use crate::common::control::Control;
use crate::engine::decode::{Setup, ToTranslate};
use crate::engine::heads::{Edit, HeadId, HeadMask};
use crate::engine::text::Word;

/// Another word for a place in the translation.
#[derive(Clone, Debug, PartialEq)]
pub struct Alternative {
    pub word: String,
    /// Of all the word's pieces.
    pub probability: f64,
    /// How the model goes on from there.
    pub translation: String,
}

/// The likeliest other first pieces for `word`, each completed by greedy search; likeliest first.
pub fn alternatives(trace: &Trace, word: &Word, control: &dyn Control) -> Result<Vec<Alternative>> {
    let (base, model) = (&trace.recording, &trace.setup.model);
    let is_separator = |position: &usize| trace.target.tokens[*position].is_bare_separator();
    let step = word.tokens.clone().find(|position| !is_separator(position)).unwrap_or(word.tokens.start);
    let others = trace.candidates[step].iter().filter(|candidate| candidate.token != base.target[step]);
    let starts: Vec<_> = others.map(|candidate| [&base.target[..step], &[candidate.token]].concat()).collect();
    let same_sentence = ToTranslate::varying(base, &base.mask);
    let requests: Vec<_> = starts.iter().map(|start| same_sentence.starting_with(start)).collect();
    let outputs = Setup { beam: 1, ..trace.setup.clone() }.translate(&requests, control)?;
    let log_probs =
        model.score(&outputs.iter().map(|output| same_sentence.scoring(output)).collect::<Vec<_>>(), control)?;

    let described = outputs.iter().zip(log_probs).filter_map(|(output, log_probs)| {
        let translation = model.tokenizer.decode(output);
        let other = translation.words().into_iter().find(|other| other.tokens.contains(&step))?;
        let probability = f64::from(log_probs[word.tokens.start..other.tokens.end].iter().sum::<f32>()).exp();
        Some(Alternative { word: other.label, probability, translation: translation.text })
    });
    let mut found: Vec<_> = described.collect();
    found.sort_by(|a, b| b.probability.total_cmp(&a.probability));
    Ok(found)
}

/// The two translations that are compared. Neither follows the mask, so that a mask can tip the balance.
#[derive(Clone, Debug, PartialEq)]
pub struct Rivals {
    /// Without it, A is the full model's translation.
    pub a: Option<String>,
    pub b: String,
}

impl Rivals {
    /// `full` is the full model's translation. `None` if A and B are the same.
    pub fn contrast(
        &self,
        full: &Trace,
        mask: &HeadMask,
        ablation: &Edit,
        known: &Known,
        control: &dyn Control,
    ) -> Result<Option<Contrast>> {
        let a = self.trace_a(full, mask, known, control)?;
        Contrast::measure(&a, &self.b, ablation, known, control)
    }

    pub(super) fn trace_a(
        &self,
        full: &Trace,
        mask: &HeadMask,
        known: &Known,
        control: &dyn Control,
    ) -> Result<Arc<Trace>> {
        let tokens = match &self.a {
            Some(text) => full.setup.target(&full.source.text, text)?.ids(),
            None => full.target.ids(),
        };
        known.trace_of(full, &tokens, mask, control)
    }
}

/// A translation A against another, B, under one mask.
#[derive(Clone, Debug, PartialEq)]
pub struct Contrast {
    /// The pieces of A and of B where they first differ.
    pub fork: [String; 2],
    pub at_fork: Margin,
    pub overall: Margin,
}

/// log P(A) − log P(B), and its change when each head is toggled: given the ablation, or restored if it is edited.
#[derive(Clone, Debug, PartialEq)]
pub struct Margin {
    pub now: f64,
    pub changes: BTreeMap<HeadId, f64>,
}

impl Contrast {
    pub fn margin(&self, is_at_fork: bool) -> &Margin {
        if is_at_fork { &self.at_fork } else { &self.overall }
    }

    /// `trace` is A and `other` is B. `None` if they are the same.
    pub fn measure(
        trace: &Trace,
        other: &str,
        ablation: &Edit,
        known: &Known,
        control: &dyn Control,
    ) -> Result<Option<Self>> {
        let heads = Vec::from_iter(trace.setup.model.layout().heads());
        let rival = Rival::of(trace, other, known, control)?;
        rival.map(|rival| rival.contrast(trace, &heads, ablation, known, control)).transpose()
    }

    /// Adds the changes of `more` heads.
    pub(super) fn extend(&mut self, more: Self) {
        self.at_fork.changes.extend(more.at_fork.changes);
        self.overall.changes.extend(more.overall.changes);
    }
}

/// Translation B, under the same mask as the A that it was made for.
pub(super) struct Rival {
    trace: Arc<Trace>,
    /// The first token that differs from A's.
    fork: usize,
}

impl Rival {
    /// `None` if `text` is A itself.
    pub fn of(a: &Trace, text: &str, known: &Known, control: &dyn Control) -> Result<Option<Self>> {
        let tokens = a.setup.target(&a.source.text, text)?.ids();
        let fork = a.recording.target.iter().zip(&tokens).position(|(a, b)| a != b);
        let Some(fork) = fork.filter(|_| text.trim() != a.target.text) else { return Ok(None) };
        Ok(Some(Self { trace: known.trace_of(a, &tokens, a.mask(), control)?, fork }))
    }

    /// With the changes of only these `heads`.
    pub fn contrast(
        &self,
        a: &Trace,
        heads: &[HeadId],
        ablation: &Edit,
        known: &Known,
        control: &dyn Control,
    ) -> Result<Contrast> {
        let b = &*self.trace;
        let on_a = known.effects_on(a, heads, ablation, control)?;
        let on_b = known.effects_on(b, heads, ablation, control)?;
        let margin = |is_at_fork| {
            let [in_a, in_b] = [a, b].map(|side| self.reach(side, is_at_fork));
            let now = a.log_prob(in_a.clone()) - b.log_prob(in_b.clone());
            Margin { now, changes: difference(on_a.on(in_a), on_b.on(in_b)) }
        };
        let fork = [a, b].map(|side| side.target.tokens[self.fork].piece.clone());
        Ok(Contrast { fork, at_fork: margin(true), overall: margin(false) })
    }

    /// Every head's change of the margin, to first order.
    pub fn approximate(
        &self,
        a: &Trace,
        is_at_fork: bool,
        ablation: &Edit,
        control: &dyn Control,
    ) -> Result<BTreeMap<HeadId, f64>> {
        let on = |side| approximate_effects(side, self.reach(side, is_at_fork), ablation, control);
        Ok(difference(on(a)?, on(&self.trace)?))
    }

    /// The tokens of `side` that a margin is taken over.
    fn reach(&self, side: &Trace, is_at_fork: bool) -> Range<usize> {
        if is_at_fork { self.fork..self.fork + 1 } else { 0..side.log_probs.len() }
    }
}

/// Both have the same heads.
fn difference(a: BTreeMap<HeadId, f64>, b: BTreeMap<HeadId, f64>) -> BTreeMap<HeadId, f64> {
    a.into_iter().zip(b).map(|((head, a), (_, b))| (head, a - b)).collect()
}
